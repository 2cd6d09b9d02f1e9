"""Turns pydantic's schemas, which parse input, into checks of a value that stays as it is.

A model or dataclass must be an instance, and its fields are checked again. The user's validators
get a copy. What a validator, or even strict parsing, would convert does not count as converted.
"""

import enum
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel, EncodedBytes, EncodedStr
from pydantic_core import PydanticKnownError, SchemaValidator, core_schema

from burr_validate.guarding.core_schema import Described, Node, describe, fields_of
from burr_validate.guarding.shims import original_of
from burr_validate.guarding.values import ABSENT, detached, same

_CHILDREN = frozenset(
    "arguments_schema choices extras_schema fields items_schema json_schema keys_schema "
    "lax_schema python_schema schema steps strict_schema values_schema".split()
)
_PLAIN = frozenset(
    "any bool bytes default dict float int list literal none nullable set str tuple union".split()
)


class Parsing(enum.Enum):
    """Where a value stands with regard to the validators that parse it."""

    KEPT = enum.auto()  # Readers get the value as it is.
    TO_PARSE = enum.auto()  # Readers get what the validators make of it.
    PARSED = enum.auto()  # It is a field of an instance, so they have run.


@dataclass(slots=True)
class CheckContext:
    """What one check carries along."""

    others: Callable[[], dict[str, Any]]  # The other fields, for a validator's `info.data`.
    key: str
    open: set[int] = field(default_factory=set)  # Instances being checked: they may form a cycle.


class Translator:
    def __init__(self, definitions: Mapping[str, Node], stage: Parsing) -> None:
        self._originals = definitions
        self._stage = stage
        self._definitions = [self._node(node) for node in definitions.values()]

    def validator(self, node: Node, config: Any = None) -> SchemaValidator:
        schema: Any = self._node(node)
        schema.pop("ref", None)
        if self._definitions:
            schema = {"type": "definitions", "schema": schema, "definitions": self._definitions}
        return SchemaValidator(schema, config)

    def _child(self, child: Any) -> Any:
        if isinstance(child, (list, tuple)):
            return type(child)(map(self._child, child))
        if not isinstance(child, dict):
            return child
        if isinstance(child.get("type"), str):
            return self._node(child)
        return {name: self._child(value) for name, value in child.items()}

    def _node(self, node: Node) -> Node:
        made = {key: value for key, value in self._unnamed(node).items() if key != "ref"}
        return {**made, "ref": node["ref"]} if "ref" in node else made

    def _unnamed(self, node: Node) -> Mapping[str, Any]:
        kind = node["type"]
        if kind in ("model", "dataclass"):
            check = _InstanceCheck(Described(node, self._originals))
            return core_schema.with_info_plain_validator_function(check)
        made = {
            key: self._child(value) if key in _CHILDREN else value
            for key, value in node.items()
            if key not in ("validation_alias", "serialization")
        }
        if kind == "json" and self._stage is Parsing.PARSED:
            return _inner(made)
        if kind == "float":  # Pydantic takes all that can become one, such as a Decimal.
            is_number = core_schema.is_instance_schema((int, float), cls_repr="float")
            return core_schema.chain_schema(
                [core_schema.custom_error_schema(is_number, "float_type"), made]
            )
        if _has_numbers(made):
            return core_schema.no_info_before_validator_function(_exactly(made["expected"]), made)
        if kind == "generator":  # Pydantic leaves the items for whoever iterates.
            listed: Any = {**made, "type": "list"}
            return core_schema.no_info_wrap_validator_function(_each_item, listed)
        return self._function(made) if kind.startswith("function-") else made

    def _function(self, node: Node) -> Mapping[str, Any]:
        function, mode = node["function"]["function"], node["type"].removeprefix("function-")
        if mode == "after" and (members := self._members_held_as_values(node)):
            # Under `use_enum_values`, a model holds values and not members.
            values = [getattr(member, "value", member) for member in members]
            return core_schema.union_schema([node["schema"], core_schema.literal_schema(values)])
        if not _is_pydantics(function):
            if self._stage is Parsing.PARSED and mode != "after":
                return _inner(node)
            call = _on_a_copy(node["function"], mode, self._stage is Parsing.KEPT)
            return {**node, "function": {**node["function"], "type": "with-info", "function": call}}
        decodes = isinstance(getattr(function, "__self__", None), (EncodedBytes, EncodedStr))
        return _inner(node) if decodes and self._stage is Parsing.PARSED else node

    def _members_held_as_values(self, node: Node) -> list[Any]:
        function, inner = node["function"]["function"], node["schema"]
        if not (isinstance(function, attrgetter) or _is_pydantics(function)):
            return []
        if inner["type"] == "definition-ref":
            inner = self._originals[inner["schema_ref"]]
        members = inner.get("members") or inner.get("expected", [])
        is_lambda = getattr(function, "__name__", "<lambda>") == "<lambda>"
        return members if is_lambda else []


def is_plain(part: Any) -> bool:
    """Whether pydantic checks a node all by itself, without calling back."""
    if isinstance(part, (list, tuple)):
        return all(map(is_plain, part))
    if not isinstance(part, dict):
        return True
    if _has_numbers(part):
        return False
    return part["type"] in _PLAIN and all(is_plain(part[key]) for key in _CHILDREN & part.keys())


def _has_numbers(node: Node) -> bool:
    return node["type"] == "literal" and any(
        type(v) in (bool, int, float) for v in node["expected"]
    )


def _exactly(expected: list[Any]) -> Callable[[Any], Any]:
    """To pydantic's `Literal`, True and 1.0 are 1."""

    def check(value: Any) -> Any:
        if type(value) in (bool, int, float) and not any(same(value, each) for each in expected):
            *others, last = map(repr, expected)
            listed = f"{', '.join(others)} or {last}" if others else last
            raise PydanticKnownError("literal_error", {"expected": listed})
        return value

    return check


def _each_item(value: Any, check: Callable[[list[Any]], Any]) -> Any:
    """Only a collection is looked into: any other iterable may be used up, or never end."""
    if isinstance(value, Collection) and not isinstance(value, Iterator):
        check(list(value))
    elif not isinstance(value, Iterable):
        raise PydanticKnownError("iterable_type")
    return value


def _inner(node: Node) -> Node:
    inner: Node = node.get("schema", {"type": "any"})
    return inner


def _is_pydantics(function: Any) -> bool:
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.partition(".")[0] == "pydantic"


def _on_a_copy(validator: Node, mode: str, kept: bool) -> Callable[..., Any]:
    """A validator of the user's, which may refuse a value but cannot touch it."""
    function, takes_info = validator["function"], validator["type"] == "with-info"

    def call(value: Any, *rest: Any) -> Any:
        *arguments, info = rest  # A wrap validator has its handler in between.
        if takes_info:
            data = detached(info.context.others() if info.data is None else info.data)
            name = info.field_name or info.context.key
            arguments.append(
                SimpleNamespace(
                    data=data, field_name=name, config=info.config, mode=info.mode, context=None
                )
            )
        try:
            result = function(detached(value), *arguments)
        except KeyError as error:
            if not (takes_info and info.data is None and error.args and error.args[0] not in data):
                raise
            result = value  # It compares with a field that is not written yet.
        if kept and mode == "wrap":
            return arguments[0](value)
        return value if kept and mode == "before" else result

    return call


class _InstanceCheck:
    """Demands an instance, and checks its fields as they are now."""

    def __init__(self, described: Described) -> None:
        self._described = described
        self._cls = original_of(described.node["cls"])
        # `Box(item=1)` serves as a `Box[int]`, although that is a class of its own.
        self._origin = described.node.get("generic_origin") or self._cls
        self.__name__ = self._cls.__name__

    @cached_property
    def _fields(self) -> tuple[SchemaValidator, dict[str, Any]]:
        """The check of a dict of the fields, and each field's default."""
        fields, config = fields_of(self._described)
        as_dict: Any = core_schema.typed_dict_schema(
            {name: {"type": "typed-dict-field", "schema": node} for name, node in fields.items()},
            config=config,
        )
        validator = Translator(self._described.definitions, Parsing.PARSED).validator(
            as_dict, config
        )
        return validator, {name: node.get("default", ABSENT) for name, node in fields.items()}

    def __call__(self, value: Any, info: Any) -> Any:
        context = info.context
        if not isinstance(value, self._origin):
            raise PydanticKnownError("is_instance_of", {"class": self.__name__})
        cls: Any = type(value)
        if cls is not self._cls and isinstance(value, self._cls):
            if validator := _subclass_validator(cls):
                validator.validate_python(value, strict=True, context=context)
                return value
        if id(value) in context.open:
            return value
        validator, defaults = self._fields
        if isinstance(value, BaseModel):
            held = vars(value)
        else:
            held = {name: getattr(value, name) for name in defaults if hasattr(value, name)}
        # Pydantic takes a default on trust, so `name: str = None` is no fault of the writer.
        given = {name: part for name, part in held.items() if defaults.get(name, part) is not part}
        context.open.add(id(value))
        try:
            validator.validate_python(given, strict=True, context=context)
        finally:
            context.open.discard(id(value))
        return value


@lru_cache(maxsize=1024)
def _subclass_validator(cls: type) -> SchemaValidator | None:
    """The check of an instance by its own class, if that class declares fields."""
    if not (issubclass(cls, BaseModel) or "__dataclass_fields__" in vars(cls)):
        return None
    node, definitions = describe(cls)
    return Translator(definitions, Parsing.PARSED).validator(node)
