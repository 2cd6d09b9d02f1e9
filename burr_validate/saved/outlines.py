"""The outline of a value as a snapshot records it: what the code shows, or else its type."""

import dataclasses
import enum
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any

from burr_validate.saved.document import KINDS, ValueRecord
from burr_validate.saved.exploring import EMPTY_LIST, Rough
from burr_validate.terms.term import ABSENT, NONE, Term

_DEEPEST = 3
_ANY = ValueRecord(type="any")


class Outliner:
    """`keeps` says whether the store saves the objects of a class under that class's name."""

    def __init__(self, keeps: Callable[[type], bool]) -> None:
        self._keeps = keeps

    def records(self, options: frozenset[Rough], annotation: Any = None) -> list[ValueRecord]:
        records: list[ValueRecord] = []
        for constant, kind, fields in options:
            if constant is not None:
                records.append(self._constant(constant))
            elif fields is not None:
                inner = {name: self.records(each) for name, each in fields}
                records.append(ValueRecord(type="dict", fields=inner))
            else:
                first, *others = declared = self._declared(annotation)
                is_vague = not others and first.value is None and first.item is None
                records += self._declared(kind) if kind is not None and is_vague else declared
        unique = {record.model_dump_json(): record for record in records}
        return [unique[text] for text in sorted(unique)]

    def _constant(self, constant: Term) -> ValueRecord:
        if constant in (ABSENT, NONE):
            return ValueRecord(type="absent" if constant is ABSENT else "null")
        return (
            ValueRecord(type="empty list") if constant == EMPTY_LIST else self._label(constant.tag)
        )

    def _label(self, value: Any) -> ValueRecord:
        if not isinstance(value, enum.Enum):
            return ValueRecord.model_validate({"type": type(value).__name__, "value": value})
        if type(value.value) not in (str, int):
            return _ANY
        if self._keeps(type(value)):
            return ValueRecord(type="object", class_name=_name(type(value)), value=value.value)
        return (
            self._label(value.value) if isinstance(value, (str, int)) else ValueRecord(type="str")
        )

    def _declared(self, annotation: Any, around: tuple[type, ...] = ()) -> list[ValueRecord]:
        """`around` holds the classes of the objects that it lies in, the innermost last."""
        origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if origin in (typing.Annotated, typing.Required, typing.NotRequired):
            return self._declared(arguments[0], around)
        if origin in (typing.Union, UnionType) and arguments[1:] == (NoneType,):
            held = self._declared(arguments[0], around)
            return held if held[0].fields or held[0].item else [_ANY]
        if around and (origin is typing.Literal or isinstance(origin, enum.EnumType)):
            return [_ANY]
        if origin is typing.Literal and all(type(each) in (str, int, bool) for each in arguments):
            return list(map(self._label, arguments))
        if (
            origin is list
            and arguments
            and (item := self._declared(arguments[0], around)[0]).fields
        ):
            return [ValueRecord(type="list", item=item)]
        if not isinstance(origin, type) or not self._keeps(origin) or len(around) == _DEEPEST:
            return [_plain(origin)]
        if issubclass(origin, enum.Enum):
            return [self._label(each) for each in origin] or [_ANY]
        if dataclasses.is_dataclass(origin):
            types = {each.name: each.type for each in dataclasses.fields(origin)}
        elif fields := vars(origin).get("__pydantic_fields__"):
            types = {name: each.annotation for name, each in fields.items()}
        else:
            return [_plain(origin)]
        inner = {name: self._declared(it, (*around, origin)) for name, it in types.items()}
        if around and not dataclasses.is_dataclass(around[-1]):  # A model saves it as a dict.
            return [ValueRecord(type="dict", fields=inner)]
        return [ValueRecord(type="object", class_name=_name(origin), fields=inner)]


def _name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def _plain(origin: Any) -> ValueRecord:
    is_plain = any(origin is kind for kind in KINDS.values())
    return ValueRecord(type=origin.__name__) if is_plain else _ANY
