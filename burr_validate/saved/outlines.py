"""The outline of a value as a snapshot records it: what the code shows, or else its type."""

import dataclasses
import enum
from collections.abc import Callable
from typing import Any

from burr_validate.interpreter.api import shape_for
from burr_validate.saved.document import KINDS, ValueRecord
from burr_validate.saved.exploring import EMPTY_LIST, Rough
from burr_validate.terms.shapes import Shape
from burr_validate.terms.term import ABSENT, NONE, Term

_DEEPEST = 3
_LABELS = (str, int, bool)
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
                first, *others = declared = self._declared(shape_for(annotation))
                is_vague = not others and first.value is None and first.item is None
                records += (
                    self._declared(shape_for(kind)) if kind is not None and is_vague else declared
                )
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

    def _declared(self, shape: Shape, around: tuple[type, ...] = ()) -> list[ValueRecord]:
        """`around` holds the classes of the objects that it lies in, the innermost last."""
        cls = shape.cls
        if shape.nullable:
            held = self._declared(dataclasses.replace(shape, nullable=False), around)
            return held if held[0].fields or held[0].item else [_ANY]
        if shape.choices and cls is object:
            is_kept = all(
                self._keeps(type(each)) if isinstance(each, enum.Enum) else type(each) in _LABELS
                for each in shape.choices
            )
            return list(map(self._label, shape.choices)) if is_kept and not around else [_ANY]
        if cls is list and shape.item and (item := self._declared(shape.item, around)[0]).fields:
            return [ValueRecord(type="list", item=item)]
        if cls is None or not (shape.attributes and self._keeps(cls)) or len(around) == _DEEPEST:
            return [_plain(cls)]
        if issubclass(cls, tuple):
            return [_ANY]
        inner = {name: self._declared(it, (*around, cls)) for name, it in shape.attributes.items()}
        if around and not dataclasses.is_dataclass(around[-1]):  # A model saves it as a dict.
            return [ValueRecord(type="dict", fields=inner)]
        return [ValueRecord(type="object", class_name=_name(cls), fields=inner)]


def _name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def _plain(origin: Any) -> ValueRecord:
    is_plain = any(origin is kind for kind in KINDS.values())
    return ValueRecord(type=origin.__name__) if is_plain else _ANY
