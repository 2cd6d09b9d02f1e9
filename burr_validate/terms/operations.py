"""What code does with a value, and whether Python refuses that for a value that is known."""

import enum
from typing import NamedTuple

from burr_validate.terms.functions import class_of
from burr_validate.terms.predicates import is_absent
from burr_validate.terms.shapes import defines
from burr_validate.terms.term import FALSE, TRUE, Term
from burr_validate.terms.unknowns import shape_of

_JSON = (dict, list, tuple, str, int, float, type(None))
_DATA = (*_JSON, bool)
_EXACT = ("const", "format", "list", "each", "tuple", "dict")


class Operation(enum.Enum):
    """Beside each stands its operand, if it has one."""

    ITEM = enum.auto()  # The index.
    ASK = enum.auto()  # The key that `get` is given.
    ATTRIBUTE = enum.auto()  # The name.
    CALL = enum.auto()
    UNPACK = enum.auto()  # The number of targets, unless one has a star.
    ITERATE = enum.auto()
    ITERATE_ASYNC = enum.auto()
    AWAIT = enum.auto()
    SEARCH = enum.auto()  # What `in` looks for in it.
    COMPARE = enum.auto()  # The other side, or the container that it is looked for in.
    TEST = enum.auto()
    PASS = enum.auto()  # It is an argument of a call.
    DECLARE = enum.auto()  # What stands for it from here on, in the shape of an annotation.
    SERIALISE = enum.auto()  # To JSON.


_NEEDS = {
    Operation.ITEM: ("__getitem__",),
    Operation.CALL: ("__call__",),
    Operation.UNPACK: ("__iter__", "__getitem__"),
    Operation.ITERATE: ("__iter__", "__getitem__"),
    Operation.ITERATE_ASYNC: ("__aiter__",),
    Operation.AWAIT: ("__await__",),
    Operation.SEARCH: ("__contains__", "__iter__", "__getitem__"),
}


class Raises(NamedTuple):
    error: type[Exception]
    when: Term = TRUE


def raises(operation: Operation, value: Term, operand: Term | None = None) -> Raises | None:
    """What the operation surely raises. The value holds no references, and is no choice."""
    if operation is Operation.SERIALISE:
        return Raises(TypeError) if unserialisable_in(value) else None
    cls = _exact_class(value)
    if cls is None:
        return None
    given = operand.tag if operand and operand.op == "const" else None
    if operation is Operation.ATTRIBUTE:
        names = value.tag.names if value.op == "object" else ()
        is_there = given in names or defines(cls, str(given)) or str(given).startswith("_")
        return None if is_there else Raises(AttributeError)
    if operation in _NEEDS and not any(defines(cls, name) for name in _NEEDS[operation]):
        return Raises(TypeError)
    length = _length(value)
    if operation is Operation.UNPACK and None not in (given, length) and given != length:
        return Raises(ValueError)
    if operation is not Operation.ITEM or operand is None:
        return None
    if issubclass(cls, (list, tuple, str)):
        if operand.kind is str:
            return Raises(TypeError)
        is_outside = type(given) is int and length is not None and not -length <= given < length
        return Raises(IndexError) if is_outside else None
    if value.op == "dict" and operand.op == "const":
        when = is_absent(value.fields[given]) if given in value.tag else TRUE
        return None if when is FALSE else Raises(KeyError, when)
    return None


def unserialisable_in(value: Term) -> type | None:
    """The class of something that the value surely holds, and that `json` cannot write."""
    if value.op in ("list", "tuple", "dict", "append"):
        return next(filter(None, map(unserialisable_in, value.args)), None)
    shape = shape_of(value)
    cls = value.cls or (None if shape.nullable or shape.cls is object else shape.cls)
    is_model = cls is not None and (value.op == "object" or defines(cls, "model_dump"))
    return cls if cls and is_model and not issubclass(cls, _JSON) else None


def _exact_class(value: Term) -> type | None:
    if value.op == "object":
        return value.cls if value.tag.closed else None
    cls = class_of(value)
    is_exact = value.op in _EXACT or value.op in ("symbol", "lost", "put") and value.kind is cls
    return cls if is_exact and cls in _DATA else None


def _length(value: Term) -> int | None:
    if value.op == "dict":
        is_fixed = all(is_absent(each) is FALSE for each in value.args)
        return len(value.args) if is_fixed else None
    is_listed = value.op in ("list", "tuple") or issubclass(value.cls or object, tuple)
    return len(value.args) if is_listed else None
