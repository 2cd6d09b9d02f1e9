"""Python's operations on terms. Each constructor simplifies, and folds what is constant."""

import enum
import json
import operator
from collections.abc import Callable
from typing import Any

from burr_validate.terms.concrete import PURE_METHODS, value_of
from burr_validate.terms.logic import all_of, any_of, choose, negate, spread
from burr_validate.terms.names import RunConstant
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    FREE,
    LOCAL,
    LOST,
    NONE,
    SEQUENCES,
    TRUE,
    Term,
    const,
    is_ground,
    is_scalar,
    leaves,
    lift,
    lost,
    mapping,
    node,
    sequence,
    symbol,
)

_LARGEST = 200  # A larger computation becomes lost.
_SMALL = 40  # A choice up to this size is worked out for each of its values.
_LONGEST_CALL = 12
_NUMBERS = (bool, int, float)
_FAMILIES = (_NUMBERS, (str,), (bytes,), (list,), (tuple,), (dict,), (frozenset,))
_SIZED = (list, tuple, set, frozenset, dict, range)
ZERO, ONE = const(0), const(1)


def compute(op: str, args: tuple[Term, ...], kind: type | None = None, tag: Any = None) -> Term:
    """An operation with no algebra of its own."""
    term = node(op, args, kind, tag)
    if not (term.keys or term.flags):
        try:
            return lift(value_of(term, {}))
        except Exception:  # It fails at run time too, or is beyond us.
            return lost(kind)
    if term.size > _LARGEST and not term.flags & LOCAL:
        return lost(kind)
    if term.size <= _SMALL:
        choices = [index for index, arg in enumerate(args) if not is_ground(arg)]
        if len(choices) == 1 and args[at := choices[0]].op == "ite":
            return spread(
                args[at], lambda a: compute(op, (*args[:at], a, *args[at + 1 :]), kind, tag)
            )
    return term


def _is_solid(term: Term) -> bool:
    """Whether it is an object that is always true, such as an error or a time, or its text."""
    if term.op == "format" or (term.op == "pure" and term.tag in (str, repr)):
        return any(map(_is_solid, term.args))
    if term.op not in ("symbol", "call") or term.kind is None:
        return False
    return not hasattr(term.kind, "__bool__") and not hasattr(term.kind, "__len__")


def truthy(term: Term) -> Term:
    if term.kind is bool:
        return term
    op = term.op
    if op == "const":
        return TRUE if term.tag else FALSE
    if op == "key" or (op == "symbol" and term.kind is None):
        return node("truthy", (term,), bool)
    if op == "ite":
        return spread(term, truthy)
    if op in SEQUENCES:
        return TRUE if term.args else FALSE
    if op == "dict":
        return any_of(negate(is_absent(value)) for value in term.args)
    if op in ("append", "object", "put") or _is_solid(term):
        return TRUE
    if op in ("each", "len"):
        return truthy(term.args[0])
    if op == "format" or (op == "+" and term.kind in (list, str, tuple)):
        if any(arg.op == "const" and arg.tag != "" for arg in term.args):
            return TRUE
        if op == "+":
            return any_of(map(truthy, term.args))
    if op == "+" and term.args[1].kind in _NUMBERS and term.args[1].op == "const":
        return negate(equal(term, ZERO))
    if op == "pure" and term.tag is range and len(term.args) == 1:
        return less(ZERO, term.args[0])
    if op == "live":
        cls = type(term.tag.held)
        if cls in _SIZED:
            return const(bool(term.tag.held))
        if not hasattr(cls, "__bool__") and not hasattr(cls, "__len__"):
            return TRUE
    return compute("truthy", (term,), bool)


def holds(term: Term, value: Term) -> Term:
    """Whether the term is this very value, as it was written. An unknown never is."""
    op = term.op
    if op == "key":
        return FALSE if isinstance(term.tag, RunConstant) else node("holds", (term,), bool, value)
    if op == "ite":
        return spread(term, lambda each: holds(each, value))
    if op == "touched":
        return holds(term.args[0], value)
    return TRUE if term == value else FALSE


def is_absent(term: Term) -> Term:
    return holds(term, ABSENT)


def _unlike(kind: type | None, value: Term) -> bool:
    """Whether no value of this type equals the constant."""
    if kind is None or value.kind is None:
        return False
    return any(kind in family and not issubclass(value.kind, family) for family in _FAMILIES)


def _offset(term: Term) -> tuple[Term, Any]:
    """Splits `x + 1`. A number cannot have been changed in place."""
    if term.op == "+" and term.args[1].op == "const" and term.args[1].kind in _NUMBERS:
        return term.args[0], term.args[1].tag
    return _untouched(term), 0


def _untouched(term: Term) -> Term:
    return term.args[0] if term.op == "touched" else term


def identical(term: Term, other: Term) -> Term:
    if term.op == "const" and other.op != "const":
        term, other = other, term
    if term.op == "ite":
        return spread(term, lambda each: identical(each, other))
    if other.op != "const":
        if term.op == other.op == "live" or term.op == other.op == "ref":
            return const(term == other)
        # A sentinel object is none of the values that state or the outside provide.
        return FALSE if "live" in (term.op, other.op) else lost(bool)
    if term.op == "const":
        return const(term == other)
    if term.kind is bool and other.kind is bool:
        return term if other.tag else negate(term)
    if (
        term.op in ("live", "object", "+")
        or term.flags & LOCAL
        or term.kind not in (None, other.kind)
    ):
        return FALSE
    return compute("is", (_untouched(term), other), bool)


def equal(term: Term, other: Term) -> Term:
    if is_ground(term) and not is_ground(other):
        term, other = other, term
    if not is_ground(other):
        return TRUE if term == other else compute("==", (term, other), bool)
    if other is NONE:
        return identical(term, other)
    if term.op == "ite":
        return spread(term, lambda each: equal(each, other))
    if term.op == other.op == "const":
        return TRUE if term.tag == other.tag else FALSE
    if _unlike(term.kind, other) or (term.op == "live" and callable(term.tag.held)):
        return FALSE
    if other.op == "const":
        if term.kind is bool:
            return term if other.tag == 1 else negate(term) if other.tag == 0 else FALSE
        term, offset = _offset(term) if other.kind in _NUMBERS else (_untouched(term), 0)
        if offset:
            return equal(term, const(other.tag - offset))
        if term.op == "len" and other.kind in _NUMBERS and other.tag < 0:
            return FALSE
    elif not other.args and term.kind is other.kind:
        return negate(truthy(term))
    return compute("==", (term, other), bool)


def less(left: Term, right: Term) -> Term:
    if left.op == "ite" and is_ground(right):
        return spread(left, lambda each: less(each, right))
    if right.op == "ite" and is_ground(left):
        return spread(right, lambda each: less(left, each))
    if right.op == "const" and right.kind in _NUMBERS:
        left, offset = _offset(left)
        if offset:
            return less(left, const(right.tag - offset))
        if left.op == "len" and right.tag <= 0:
            return FALSE
    elif left.op == "const" and left.kind in _NUMBERS:
        right, offset = _offset(right)
        if offset:
            return less(const(left.tag - offset), right)
        if right.op == "len" and left.tag < 0:
            return TRUE
    return compute("<", (left, right), bool)


def contains(container: Term, member: Term) -> Term:
    if container.op == "ite":
        return spread(container, lambda each: contains(each, member))
    if container.op in SEQUENCES:
        return any_of(equal(member, item) for item in container.args)
    if container.op == "dict":
        pairs = zip(container.tag, container.args)
        return any_of(all_of((equal(member, const(k)), negate(is_absent(v)))) for k, v in pairs)
    if container.op == "put":
        return any_of((equal(member, const(container.tag)), contains(container.args[0], member)))
    if container.op == "append":
        return any_of((equal(member, container.args[1]), contains(container.args[0], member)))
    return compute("in", (member, container), bool)


def add(left: Term, right: Term) -> Term:
    if left.op == "const" and left.kind in _NUMBERS and right.op != "const":
        left, right = right, left
    if left.op == "ite" and is_ground(right) and left.size <= _SMALL:
        return spread(left, lambda each: add(each, right))
    if right.op == "const" and right.kind in _NUMBERS and left.op != "const":
        left, offset = _offset(left)
        if (right := const(right.tag + offset)) == ZERO:
            return left
        return compute("+", (left, right), left.kind if left.kind is right.kind else None)
    if left.op == right.op and left.op in ("list", "tuple"):
        return sequence(left.op, left.args + right.args)
    if right.op == "list" and len(right.args) <= 8:
        for item in right.args:
            left = append(left, item)
        return left
    if right.op == "ite" and right.kind is list and right.size <= _SMALL:
        return spread(right, lambda each: add(left, each))
    if left.op == "list" and not left.args:
        return right
    kinds = {left.kind, right.kind}
    kind = next((k for k in (list, str, tuple) if k in kinds), int if kinds == {int} else None)
    return compute("+", (left, right), kind)


def append(items: Term, item: Term) -> Term:
    items = _untouched(items)  # Whoever adds to a list does not rely on unread code to do so.
    if items.op == "list":
        return sequence("list", (*items.args, item))
    if items.size > _LARGEST and not items.flags & LOCAL:
        items = lost(list)
    return node("append", (items, item), list)


def each(items: Term, sample: Term) -> Term:
    """A list as long as `items`, whose first item is `sample`."""
    if truthy(items) is FALSE:
        return sequence("list", ())
    term = node("each", (items, sample), list)
    return term._replace(flags=term.flags | LOST) if is_ground(term) else term


def put(base: Term, name: Any, value: Term) -> Term:
    """A dict like `base`, with one item set."""
    if base.op == "dict":
        return mapping({**dict(zip(base.tag, base.args)), name: value})
    if base.op == "put" and base.tag == name:
        base = base.args[0]
    term = node("put", (lost(dict) if base.size > _LARGEST else base, value), dict, name)
    return term._replace(flags=LOST) if is_ground(term) else term


def length(term: Term) -> Term:
    op = term.op
    if op == "ite":
        return spread(term, length)
    if op in ("list", "tuple"):
        return const(len(term.args))
    if op == "append":
        return add(length(term.args[0]), ONE)
    if op == "each":
        return length(term.args[0])
    if op == "+" and term.kind in (list, str, tuple):
        return add(*map(length, term.args))
    if op == "pure" and term.tag is range and len(term.args) == 1:
        return choose(truthy(term), term.args[0], ZERO)
    if op == "live" and type(term.tag.held) in _SIZED:
        return const(len(term.tag.held))
    return compute("len", (term,), int)


def item(base: Term, index: Term) -> Term:
    if base.op == "ite":
        return spread(base, lambda each: item(each, index))
    if base.op == "dict":
        if index.op == "ite":
            return spread(index, lambda each: item(base, each))
        found = lost()
        for name, value in zip(reversed(base.tag), reversed(base.args)):
            found = choose(equal(index, const(name)), value, found)
        return found
    if base.op == "put" and index.op == "const":
        return base.args[1] if index.tag == base.tag else item(base.args[0], index)
    if index.op == "const" and index.kind is int:
        if base.op in ("list", "tuple"):
            return base.args[index.tag] if -len(base.args) <= index.tag < len(base.args) else lost()
        if (base.op, index.tag) in (("append", -1), ("each", 0)):
            return base.args[1]
    return lost() if base.flags & LOCAL else compute("item", (base, index))


def attribute(base: Term, name: str) -> Term:
    if base.op == "ite":
        return spread(base, lambda each: attribute(each, name))
    if base.op == "const" and isinstance(base.tag, enum.Enum) and name in ("name", "value"):
        return lift(getattr(base.tag, name))
    if base.op == "object" and name in base.tag[1]:
        return base.args[int(base.tag[1].index(name))]
    if base.op == "live" and type(base.tag.held).__dictoffset__:
        fields = object.__getattribute__(base.tag.held, "__dict__")
        return lift(fields[name]) if name in fields else lost()
    if name == "hex" and _is_solid(base):
        return pure(str, (base,), str)
    return compute("attr", (base,), None, name)


def method(name: str, args: tuple[Term, ...]) -> Term:
    """A call of a method that changes nothing. The receiver is the first argument."""
    if name == "get" and args[0].op == "put" and args[1:] and args[1].op == "const":
        inner, value = args[0].args
        return value if args[1].tag == args[0].tag else method(name, (inner, *args[1:]))
    if name == "get" and args[0].op == "ite" and any(e.op == "put" for e in leaves(args[0])):
        return spread(args[0], lambda each: method(name, (each, *args[1:])))
    if name == "get" and len(args) == 2 and args[1].kind is str and is_ground(args[1]):
        if args[0].op == "ite" and args[0].size <= _SMALL:
            return spread(args[0], lambda each: method(name, (each, args[1])))
        if args[0].op in ("symbol", "pure") and not args[0].keys and args[0].flags == FREE:
            return item(*args)  # One unknown, however the field of a reply is asked for.
    if name in ("isoformat", "strftime") and _is_solid(args[0]):
        return pure(str, args[:1], str)
    if name == "get" and args[0].op == "dict" and len(args) in (2, 3):
        return choose(contains(*args[:2]), item(*args[:2]), args[2] if args[2:] else NONE)
    if name not in PURE_METHODS and not (args[0].keys or args[0].flags & FREE):
        return symbol()  # Such as a client that the state holds.
    return compute("method", args, PURE_METHODS.get(name), name)


def pure(function: Callable[..., Any], args: tuple[Term, ...], kind: type | None = None) -> Term:
    if function is operator.sub and args[1].op == "const" and args[1].kind in _NUMBERS:
        return add(args[0], const(-args[1].tag))
    if function is operator.mod and args[1].op == "const" and args[1].kind is int and args[1].tag:
        base, offset = _offset(args[0])
        if offset:  # So that a search through a counting loop meets the same test again.
            args = add(base, const(offset % args[1].tag)), args[1]
    if function is json.loads or hasattr(function, "of_class"):
        if args[0].op == "ite" and args[0].size <= _LARGEST:
            return spread(args[0], lambda each: pure(function, (each, *args[1:]), kind))
        if function is json.loads and args[0].op == "pure" and args[0].tag is json.dumps:
            return args[0].args[0]
        if function is not json.loads and args[0].op == "object":
            return const(getattr(function, "of_class")(args[0].tag[0].held or object))
    return compute("pure", args, kind, function)


def fails(term: Term) -> Term:
    """Whether working out the term raises an exception."""
    if term.op in ("pure", "method", "item"):
        return compute("fails", (term,), bool)
    return lost(bool) if term.op in ("lost", "ite") else FALSE


def opaque(callee: Any, args: tuple[Term, ...], kind: type | None = None) -> Term:
    """The result of unread code. It repeats its answer for as long as its keys stay the same."""
    term = node("call", args, kind, callee)
    if not term.keys or term.size > _LONGEST_CALL or term.flags & (FREE | LOCAL):
        return term._replace(keys=frozenset(), flags=FREE, args=(), tag=(callee, args), size=1)
    return term._replace(flags=0)


def touched(term: Term) -> Term:
    """The value, after code that may have changed it in place."""
    if term.op == "ite":
        return spread(term, touched)
    if term.op in ("touched", "symbol", "call", "lost") or term.kind in (*_NUMBERS, str):
        return term
    if term.op == "const" and is_scalar(term.tag):
        return term
    return node("touched", (term,)) if term.op == "key" else lost(term.kind)


def slice_of(ends: tuple[Term, ...]) -> Term:
    """A slice, which stays unfolded as it is no value of its own."""
    return node("pure", ends, slice, slice)


def some_of(items: Term) -> Term:
    """Those of the items that pass a test which we do not model."""
    if items.flags & LOST or is_ground(items):
        return lost(list)
    chosen = symbol(list) if not items.keys else compute("method", (items,), list, "<filter>")
    return choose(truthy(items), chosen, sequence("list", ()))
