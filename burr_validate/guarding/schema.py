"""What each state key may hold."""

import dataclasses
import types
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, PydanticUndefinedAnnotation, ValidationError
from pydantic.errors import PydanticUserError
from pydantic_core import SchemaError, SchemaValidator
from typing_extensions import NotRequired, ReadOnly, Required, is_typeddict

from burr_validate.guarding.core_schema import describe, fields_of
from burr_validate.guarding.shims import hints_of
from burr_validate.guarding.strict import Context, Parsing, Translator, is_plain
from burr_validate.guarding.values import ABSENT
from burr_validate.guarding.violation import shortened


class Field(NamedTuple):
    key: str
    annotation: Any
    validator: SchemaValidator
    is_plain: bool  # Its check runs no code of ours or of the user's.
    defaults: Mapping[str, Any]  # Of all the fields of its class; ABSENT where there is none.

    @property
    def expected(self) -> str:
        return _type_name(self.annotation)

    def fault(self, value: Any, state: Mapping[str, Any]) -> str | None:
        """Why the field cannot hold the value, if it cannot."""

        def others() -> dict[str, Any]:
            held = {key: state.get(key, default) for key, default in self.defaults.items()}
            return {key: v for key, v in held.items() if v is not ABSENT and key != self.key}

        try:
            self.validator.validate_python(value, strict=True, context=Context(others, self.key))
        except ValidationError as error:
            return _reason(self.key, value, error)
        except Exception as error:
            return f"its validator raised {type(error).__name__}: {error}"
        return None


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
            key, hints.get(key, Any), translator.validator(node, config), is_plain(node), defaults
        )
        for key, node in nodes.items()
    }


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


def _reason(key: str, value: Any, error: ValidationError) -> str:
    """Pydantic's deepest complaint, with its place in the value."""
    found = [(_place(value, entry), entry) for entry in error.errors(include_url=False)]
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
