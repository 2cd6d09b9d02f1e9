"""Pydantic's own description of a class with fields, taken apart field by field."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, PydanticUndefinedAnnotation, TypeAdapter
from pydantic.errors import PydanticUserError
from pydantic_core import SchemaError

from burr_validate.guarding.shims import StandIns, hides_items

Node = dict[str, Any]  # One node of a pydantic-core schema.

_FIELD_LISTS = ("model-fields", "typed-dict", "dataclass-args")


class Described(NamedTuple):
    node: Node
    definitions: Mapping[str, Node]  # The nodes that others refer to, by their `ref`.


def describe(cls: Any) -> Described:
    if isinstance(cls, type) and issubclass(cls, BaseModel):
        cls.model_rebuild()  # Does nothing to a model that is complete.
        return _split(cls.__pydantic_core_schema__)
    try:
        described = _generate(cls)
        declared = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        is_read = described.node["type"] != "is-instance" and not hides_items(described)
        if is_read and all(field.init for field in declared):
            return described
    except (PydanticUserError, PydanticUndefinedAnnotation, SchemaError):
        pass
    return _generate(StandIns().record(cls))


def _generate(cls: Any) -> Described:
    # Inside a list, since pydantic takes no configuration for a class that could have its own.
    adapter = TypeAdapter(list[cls], config=ConfigDict(arbitrary_types_allowed=True))
    node, definitions = _split(adapter.core_schema)
    return Described(node["items_schema"], definitions)


def _split(schema: Any) -> Described:
    if schema["type"] != "definitions":
        return Described(schema, {})
    return Described(schema["schema"], {node["ref"]: node for node in schema["definitions"]})


def fields_of(described: Described) -> tuple[dict[str, Node], Any]:
    """The node of each field, and the class's configuration."""
    node, config = described.node, None
    while node["type"] not in _FIELD_LISTS:  # Past the class and the validators of the whole.
        config = node.get("config", config)
        if node.get("root_model"):
            return {"root": node["schema"]}, config
        if node["type"] == "definition-ref":
            node = described.definitions[node["schema_ref"]]
        elif "schema" in node:
            node = node["schema"]
        else:
            return {}, config  # The class has replaced its schema with one that shows no fields.
    fields = node["fields"]
    if isinstance(fields, list):
        fields = {field["name"]: field for field in fields if not field.get("init_only")}
    return {name: field["schema"] for name, field in fields.items()}, node.get("config", config)
