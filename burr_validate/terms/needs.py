"""What a read needs of the value that it looks into, and whether a value can fall short of it."""

from collections import OrderedDict, deque
from functools import cached_property
from types import FunctionType
from typing import Literal, NamedTuple

from burr_validate.terms.functions import PureFunction, class_of
from burr_validate.terms.logic import spread
from burr_validate.terms.names import is_unjudged, shown
from burr_validate.terms.predicates import is_absent
from burr_validate.terms.shapes import defines
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    Term,
    const,
    is_ground,
    node,
    origin_of,
)
from burr_validate.terms.unknowns import PROJECTIONS, shape_of

_LONGEST_PATH = 16
_LITERALS = ("const", "format", "list", "tuple", "dict")
_SEQUENCES = (list, tuple, set, deque, range)
_HELD_AS: dict[type, tuple[type, ...]] = {
    list: _SEQUENCES,
    tuple: _SEQUENCES,
    dict: (OrderedDict, type({}.keys())),
}


class FieldNeed(NamedTuple):
    """A key or an attribute of this name, or else any value but None."""

    what: Literal["key", "attribute", "value"]
    name: str = ""
    converted: bool = False  # The value is first made a dict, or a declared class.
    subject: str = ""  # How the body spells a value that is not in the state, for messages.


A_VALUE = FieldNeed("value")


def root_key(term: Term) -> str | None:
    """The state key that the term is, or that it lies inside at a known place."""
    if term.flags or term.size > _LONGEST_PATH:
        return None
    while term.op == "mutated" or (
        term.op in PROJECTIONS
        and (term.op != "method" or (term.tag == "get" and len(term.args) > 1))
        and all(map(is_ground, term.args[1:]))
    ):
        term = term.args[0]
    return term.tag if term.op == "key" and not is_unjudged(term.tag) else None


def path_text(term: Term) -> str:
    """A place inside a state value, as `ticket["lines"][0].text`. Empty for any other term."""
    if root_key(term) is None:
        return ""
    if term.op == "key":
        return shown(term.tag)
    outer = path_text(term.args[0])
    if term.op in ("mutated", "attr"):
        return f"{outer}.{term.tag}" if term.op == "attr" else outer
    index = term.args[1].tag if term.args[1].op == "const" else ...
    text = f'"{index}"' if isinstance(index, str) else "..." if index is ... else repr(index)
    return f"{outer}[{text}]" if term.op == "item" else f"{outer}.get({text})"


def names_in(term: Term | None) -> tuple[list[str], bool]:
    """The names that a value has, and whether they are keys rather than attributes."""
    if term is None:
        return [], False
    if term.op == "put":
        return [*names_in(term.args[0])[0], str(term.tag)], True
    shape = shape_of(term)
    fields = [name for name, value in term.fields.items() if value is not ABSENT]
    names = [name for name in (*fields, *shape.keys, *shape.attributes) if isinstance(name, str)]
    return names, term.kind is dict


def lacks(term: Term, need: FieldNeed) -> Term:
    """Whether the value, as it was written, surely falls short. An unknown never does."""
    if term.op == "ite":
        return spread(term, lambda each: lacks(each, need))
    if term.keys and root_key(term) is not None:
        return node("lacks", (term,), bool, need)
    if need.what == "value":
        return TRUE if term is NONE else FALSE
    if need.what == "key":
        return _lacks_key(term, need)
    return const(_lacks_attribute(term, need))


def _is_literal(term: Term) -> bool:
    return term.op in _LITERALS and term.kind in (str, int, float, bool, list, tuple, dict)


def _lacks_key(term: Term, need: FieldNeed) -> Term:
    if term.op == "dict":
        return is_absent(term.fields[need.name]) if need.name in term.tag else TRUE
    if term.op == "put":
        is_set = term.tag == need.name
        return FALSE if is_set else lacks(term.args[0], need._replace(converted=True))
    if need.converted and class_of(term) is not dict:
        return FALSE  # `dict()` takes a model or a list of pairs too.
    if term.op == "object":
        return const(term.cls is not None and not defines(term.cls, "__getitem__"))
    shape = shape_of(term)
    if shape.cls not in (None, object) and origin_of(term) is Origin.REPLY and shape.attributes:
        return const(not defines(shape.cls or object, "__getitem__"))
    if not shape.closed or shape.cls is None:
        return const(_is_literal(term) and not need.converted)
    if shape.cls is dict:
        return const(need.name not in shape.keys)
    return const(shape.exact and not defines(shape.cls, "__getitem__"))


def _lacks_attribute(term: Term, need: FieldNeed) -> bool:
    name = need.name
    if name.startswith("_"):
        return False
    if term.op == "object":
        is_there = name in term.tag.names or defines(term.cls or object, name)
        return term.tag.closed and not is_there and not _set_by_a_getter(term.cls, name)
    shape = shape_of(term)
    if shape.closed and shape.cls is not None and shape.cls is not dict:
        return name not in shape.attributes and not defines(shape.cls, name)
    if origin_of(term) is Origin.REPLY and not shape.parsed and not shape.nullable:
        if shape.cls is str:  # A message's text, taken for the message.
            return not need.converted and not defines(str, name)
        if shape.cls not in (None, object) and shape.attributes:  # And the other way round.
            is_there = name in shape.attributes or defines(shape.cls or object, name)
            return defines(str, name) and not is_there
    is_data = _is_literal(term) or shape.closed
    return is_data and not need.converted and not could_have(term.kind or dict, name)


def could_have(kind: type, name: str) -> bool:
    """Whether a value that is held as this kind of container may have the attribute."""
    return any(defines(each, name) for each in _HELD_AS.get(kind, (kind,)))


def _set_by_a_getter(cls: type, name: str) -> bool:
    """Whether a property of the class names the attribute, and so may set it when it is read."""
    members = [each for base in cls.__mro__ for each in vars(base).values()]
    getters = [each.fget for each in members if type(each) is property]
    getters += [each.func for each in members if type(each) is cached_property]
    return any(type(each) is FunctionType and name in each.__code__.co_names for each in getters)


class HasAttribute(PureFunction):
    """`hasattr`, with the name for its second argument."""

    def __call__(self, *values: object) -> bool:
        return hasattr(values[0], str(values[1]))

    def simplify(self, args: tuple[Term, ...]) -> Term | None:
        value, name = args[0], args[1].tag
        if value.op == "object" or value.op in _LITERALS:
            cls = value.cls or value.kind or object
            if name in (value.tag.names if value.op == "object" else ()) or defines(cls, name):
                return TRUE
        shape = shape_of(value)
        if not shape.nullable and name in shape.attributes:
            return TRUE
        return (
            FALSE
            if value is NONE or _lacks_attribute(value, FieldNeed("attribute", name))
            else None
        )


HAS_ATTRIBUTE = HasAttribute()
