"""Works out the Python value of a term whose unknowns have all been given values."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from burr_validate.terms.term import ABSENT, SEQUENCES, Term, is_ground, is_scalar

_LARGEST = 100_000
_PLAIN = (str, bytes, int, float, list, tuple, frozenset, dict, re.Match)

# Methods of built-in values that change nothing, with the type of their result.
PURE_METHODS: dict[str, type | None] = {
    **dict.fromkeys("capitalize casefold format join lower lstrip removeprefix".split(), str),
    **dict.fromkeys("removesuffix replace rstrip strip swapcase title upper".split(), str),
    **dict.fromkeys("endswith isalnum isalpha isdecimal isdigit islower isnumeric".split(), bool),
    **dict.fromkeys("isspace isupper isdisjoint issubset issuperset startswith".split(), bool),
    **dict.fromkeys("rsplit split splitlines".split(), list),
    **dict.fromkeys("count find index rfind".split(), int),
    **dict.fromkeys("decode difference encode get group intersection items keys".split()),
    **dict.fromkeys("partition rpartition union values".split()),
}


class NotConcrete(Exception):
    """The term holds an unknown, or an operation that we do not carry out."""


def _same(left: Any, right: Any) -> bool:
    return bool(type(left) is type(right) and left == right)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "not": operator.not_,
    "truthy": bool,
    "==": operator.eq,
    "<": operator.lt,
    "is": _same,
    "in": lambda item, container: item in container,
    "+": operator.add,
    "len": len,
    "item": operator.getitem,
    "append": lambda items, item: items + [item],
    "format": lambda *pieces: "".join(map(format, pieces)),
}


def value_of(term: Term, given: Mapping[Term, Any]) -> Any:
    """The term's value. An operation that fails in Python raises its own error here."""
    op = term.op
    if op == "const":
        return term.tag
    if given and term in given:
        return given[term]
    if op == "and":
        return all(value_of(arg, given) for arg in term.args)
    if op == "or":
        return any(value_of(arg, given) for arg in term.args)
    if op == "ite":
        return value_of(term.args[1 if value_of(term.args[0], given) else 2], given)
    if op == "fails":
        return _fails(term.args[0], given)
    values = [value_of(arg, given) for arg in term.args]
    if op in _OPERATIONS:
        return _OPERATIONS[op](*values)
    if op == "holds" and is_ground(term.tag):
        return _same(values[0], value_of(term.tag, {}))
    if op in SEQUENCES:
        return SEQUENCES[op](values)
    if op == "dict":
        return {name: value for name, value in zip(term.tag, values) if value is not ABSENT.tag}
    if op == "pure":
        _refuse_huge(term.tag, values)
        return term.tag(*values)
    if op == "method" and term.tag in PURE_METHODS and isinstance(values[0], _PLAIN):
        result = getattr(values[0], term.tag)(*values[1:])
        return list(result) if term.tag in ("items", "keys", "values") else result
    if op == "touched" and is_scalar(values[0]):
        return values[0]
    raise NotConcrete


def _fails(term: Term, given: Mapping[Term, Any]) -> bool:
    try:
        value_of(term, given)
    except NotConcrete:
        raise
    except Exception:
        return True
    return False


def _refuse_huge(function: Any, values: list[Any]) -> None:
    numbers = [abs(value) for value in values if isinstance(value, int)]
    if function in (operator.pow, operator.lshift, pow) and max(numbers, default=0) > 64:
        raise NotConcrete
    if function in (operator.mul, range, bytes) and max(numbers, default=0) > _LARGEST:
        raise NotConcrete
