"""Works out the Python value of a term whose unknowns have all been given values."""

import enum
import itertools
import operator
import os
import re
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from burr_validate.terms.immutables import has_own_operators, is_immutable_class
from burr_validate.terms.shapes import defines
from burr_validate.terms.term import ABSENT, MOST_ITEMS, SEQUENCES, Term, is_ground, is_scalar

_LARGEST = 100_000
_HIGHEST_POWER = 64
_TEXTS = (str, bytes)
_DATA = (*_TEXTS, list, tuple, frozenset, dict)
_WIDTH = re.compile(r"[:%.<>^=][-+ #]?\d{6}|^\D?\d{6}")  # In a format, of 100,000 or more.
# What the classes of constants and of pure results have that looks at the world, or changes it.
_IMPURE = frozenset("astimezone now timestamp today utcnow".split())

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


def is_pure_method(cls: type | None, name: str) -> bool:
    """Whether this method or property of a known value of the class can be worked out."""
    if cls is None or name.startswith("_") or name in _IMPURE or not defines(cls, name):
        return False
    if issubclass(cls, enum.Enum):  # Only what a text gives it.
        return name in PURE_METHODS and all(name not in vars(each) for each in cls.__mro__[:1])
    if is_immutable_class(cls) and issubclass(cls, os.PathLike):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        return owner.__name__.startswith("Pure")  # The other bases touch the disk.
    # Any other value is made anew from its term, by the standard library, each time it is needed.
    return cls not in (list, dict) or name in PURE_METHODS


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
        _refuse_users_code(values)
        return _OPERATIONS[op](*values)
    if op == "holds" and is_ground(term.tag):
        return _same(values[0], value_of(term.tag, {}))
    if op in SEQUENCES:
        return SEQUENCES[op](values)
    if op == "dict":
        return {name: value for name, value in zip(term.tag, values) if value is not ABSENT.tag}
    if op == "pure":
        return called(term.tag, values)
    if op == "method" and is_pure_method(type(values[0]), name := str.__str__(term.tag)):
        return called(getattr(type(values[0]), name), values)
    if op == "attr" and is_pure_method(type(values[0]), term.tag):
        if not callable(found := getattr(values[0], term.tag)):
            return _listed(found)
    if op == "mutated" and is_scalar(values[0]):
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


def called(function: Callable[..., Any], values: list[Any], /, **keywords: Any) -> Any:
    """The result of a pure function, unless it would be huge."""
    given = [*values, *keywords.values()]
    _refuse_users_code(given)
    if _is_huge(function, given):
        raise NotConcrete
    return _listed(function(*values, **keywords))


def _listed(value: Any) -> Any:
    """What can be iterated only once, or only shows another value, as a list."""
    if not isinstance(value, (Iterator, KeysView, ValuesView, ItemsView)):
        return value
    items = list(itertools.islice(value, MOST_ITEMS + 1))
    if len(items) > MOST_ITEMS:
        raise NotConcrete
    return items


def _refuse_users_code(values: list[Any]) -> None:
    """The only objects of the user's in a known value are members of their enums."""
    for value in values:
        if isinstance(value, enum.Enum):
            if has_own_operators(type(value)):
                raise NotConcrete
        elif type(value) in (list, tuple, frozenset, dict):
            _refuse_users_code([*value.values()] if type(value) is dict else [*value])


def _is_huge(function: Any, values: list[Any]) -> bool:
    numbers = [abs(value) for value in values if isinstance(value, int)]
    sizes = [len(value) for value in values if isinstance(value, _DATA)]
    highest = max(numbers, default=0)
    if function in (operator.pow, operator.lshift, pow):
        return len(numbers) > 1 and (numbers[1] > _HIGHEST_POWER or highest > _LARGEST**4)
    if function is operator.mul:
        return bool(sizes) and sizes[0] * highest > _LARGEST
    if function in (format, operator.mod, str.format):
        texts = values[1:] if function is format else values[:1]
        return any(isinstance(each, str) and _WIDTH.search(each) for each in texts)
    if function in (str.replace, str.join) and len(sizes) > 1:
        return sizes[0] * sizes[-1] > 100 * _LARGEST
    # Any other function that is given a count beside a container may make that many of them.
    return highest > _LARGEST and (bool(sizes) or function in (range, bytes, round))
