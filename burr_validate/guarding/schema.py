"""What each state key may hold."""

import dataclasses
import sys
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, PydanticUndefinedAnnotation, ValidationError
from pydantic.errors import PydanticUserError
from pydantic_core import SchemaError, SchemaValidator
from typing_extensions import NotRequired, ReadOnly, Required, is_typeddict

from burr_validate.guarding.core_schema import Node, describe, fields_of
from burr_validate.guarding.shims import hints_of
from burr_validate.guarding.strict import CheckContext, Parsing, Translator, is_plain
from burr_validate.guarding.values import ABSENT, same
from burr_validate.guarding.violation import shortened

_BOUNDS = frozenset(
    "assertion_error greater_than greater_than_equal less_than less_than_equal missing multiple_of "
    "string_pattern_mismatch string_too_short too_long too_short value_error".split()
)


class Complaint(NamedTuple):
    text: str
    may_pass_later: bool = False  # It is about the whole, which another write may yet change.


class Items(NamedTuple):
    """The check of a list whose items do not depend on each other."""

    validator: SchemaValidator  # Of any number of them.
    lengths: range


class Field(NamedTuple):
    key: str
    annotation: Any
    validator: SchemaValidator
    is_plain: bool  # Its check runs no code of ours or of the user's.
    defaults: Mapping[str, Any]  # Of all the fields of its class; ABSENT where there is none.
    items: Items | None

    @property
    def expected(self) -> str:
        return _type_name(self.annotation)

    def takes(self, items: list[Any], length: int, state: Mapping[str, Any]) -> bool:
        """Whether it is sure to take a list of this length, in which just these items are new."""
        if self.items is None or length not in self.items.lengths:
            return False
        try:
            self.items.validator.validate_python(items, strict=True, context=self._context(state))
        except Exception:
            return False
        return True

    def complaint(self, value: Any, state: Mapping[str, Any], old: list[Any]) -> Complaint | None:
        """Why the field cannot hold the value, if it cannot. Items that are `old` are excused."""
        try:
            self.validator.validate_python(value, strict=True, context=self._context(state))
        except ValidationError as error:
            entries = error.errors(include_url=False)
            if old and self.items:
                is_old = _among(old, value)
                entries = [each for each in entries if not (each["loc"] and is_old(each["loc"][0]))]
            is_of_whole = all(
                each["type"] in _BOUNDS and len(each["loc"]) <= (each["type"] == "missing")
                for each in entries
            )
            return Complaint(_reason(self.key, value, entries), is_of_whole) if entries else None
        except Exception as error:
            return Complaint(f"its validator raised {type(error).__name__}: {error}")
        return None

    def _context(self, state: Mapping[str, Any]) -> CheckContext:
        def others() -> dict[str, Any]:
            held = {key: state.get(key, default) for key, default in self.defaults.items()}
            return {key: v for key, v in held.items() if v is not ABSENT and key != self.key}

        return CheckContext(others, self.key)


def _among(old: list[Any], value: list[Any]) -> Callable[[Any], bool]:
    """Whether the item at a position is an old one, or a copy of the one that was there."""
    known = set(map(id, old))
    return lambda at: type(at) is int and (
        id(value[at]) in known or (at < len(old) and same(old[at], value[at]))
    )


def is_schema(candidate: object) -> bool:
    cls = get_origin(candidate) or candidate
    if not isinstance(cls, type):
        return False
    return issubclass(cls, BaseModel) or is_typeddict(cls) or dataclasses.is_dataclass(cls)


def fields_in(schemas: Iterable[Any], stage: Parsing = Parsing.KEPT) -> dict[str, Field]:
    """The fields of all the schemas. Of several with one name, the first counts."""
    united: dict[str, Field] = {}
    for schema in schemas:
        try:
            united = _fields(schema, stage) | united
        except (NameError, PydanticUndefinedAnnotation, PydanticUserError, SchemaError) as error:
            cause = str(error).partition("\n\n")[0]
            raise ValueError(f"cannot guard by `{_type_name(schema)}`: {cause}") from error
    return united


def _fields(schema: Any, stage: Parsing) -> dict[str, Field]:
    cls = get_origin(schema) or schema
    described = describe(schema)
    if issubclass(cls, BaseModel):
        hints = {key: field.annotation for key, field in cls.model_fields.items()}
    else:
        hints = hints_of(cls)
        stage = stage if hasattr(cls, "__pydantic_validator__") else Parsing.KEPT
    nodes, config = fields_of(described)
    translator = Translator(described.definitions, stage)
    defaults = {key: node.get("default", ABSENT) for key, node in nodes.items()}
    return {
        key: Field(
            key,
            hints.get(key, Any),
            translator.validator(node, config),
            is_plain(node),
            defaults,
            _items(node, translator, config),
        )
        for key, node in nodes.items()
    }


def _items(node: Node, translator: Translator, config: Any) -> Items | None:
    while node["type"] in ("default", "nullable"):
        node = node["schema"]
    if node["type"] == "json-or-python":  # Pydantic describes a `Sequence` in this way.
        first = node["python_schema"].get("steps", [node["python_schema"]])[0]
        node = node["json_schema"] if first.get("cls") in (Sequence, typing.Sequence) else node
    if node["type"] != "list":
        return None
    lengths = range(node.get("min_length", 0), node.get("max_length", sys.maxsize - 1) + 1)
    any_number = {"type": "list", "items_schema": node.get("items_schema", {"type": "any"})}
    return Items(translator.validator(any_number, config), lengths)


def _type_name(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Annotated, NotRequired, ReadOnly, Required):
        return _type_name(arguments[0])
    if origin in (Union, types.UnionType):
        return " | ".join(map(_type_name, arguments))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin and arguments:
        return f"{_type_name(origin)}[{', '.join(map(_type_name, arguments))}]"
    if hint is type(None):
        return "None"
    if isinstance(hint, list):
        return f"[{', '.join(map(_type_name, hint))}]"
    return "..." if hint is ... else getattr(hint, "__name__", None) or str(hint)


def _reason(key: str, value: Any, entries: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's deepest complaint, with its place in the value."""
    found = [(_place(value, entry), entry) for entry in entries]
    steps, entry = max(found, key=lambda pair: len(pair[0]))
    if steps:
        held = "" if entry["type"] == "missing" else f" is {shortened(entry['input'])}"
        return f"{key}{''.join(steps)}{held}: {entry['msg']}"
    # Each member of a union complains, and no one of them speaks for the field.
    messages = dict.fromkeys(entry["msg"] for _, entry in found)
    return "; ".join(messages).replace("; Input should be", ", or")


def _place(value: Any, entry: Mapping[str, Any]) -> list[str]:
    """An error's location as Python writes it, without the labels of union members."""
    steps = []
    for index, part in enumerate(entry["loc"], 1):
        missing = entry["type"] == "missing" and index == len(entry["loc"])
        if isinstance(value, Mapping):
            if part in value or missing:
                steps.append(f"[{part!r}]")
                value = value.get(part)
        elif isinstance(part, int):
            steps.append(f"[{part}]")
            value = value[part] if isinstance(value, (list, tuple)) and part < len(value) else None
        elif missing or (is_schema(type(value)) and hasattr(value, part)):
            steps.append(f".{part}")
            value = getattr(value, part, None)
    return steps
