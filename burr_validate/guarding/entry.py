"""`guard`: the way in."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, TypeVar

from burr_validate.config.options import names
from burr_validate.frameworks.guard_protocol import Guarder
from burr_validate.frameworks.registry import imported
from burr_validate.guarding.policy import FieldPolicy
from burr_validate.guarding.schema import fields_in, is_schema
from burr_validate.guarding.strict import Parsing
from burr_validate.support.spelling import Speller

Target = TypeVar("Target")

_KINDS = "a pydantic model, a TypedDict or a dataclass"


def guard(
    target: Target,
    schema: Any = None,
    *,
    only: Iterable[str] | None = None,
    extra: Literal["forbid", "allow"] = "forbid",
) -> Target:
    """A copy of a Burr builder or a LangGraph `StateGraph`, whose actions' writes are checked.

    An action that writes what `schema` does not allow raises `StateViolation`, and its write does
    not take effect. `schema` is a pydantic model, a TypedDict or a dataclass, by default the
    graph's own. `only` names the actions to guard, by default all of them. With `extra="allow"`,
    a key outside the schema may hold anything.
    """
    if schema is not None and not is_schema(schema):
        raise TypeError(f"schema must be a class, {_KINDS}, not {_described(schema)}")
    if extra not in ("forbid", "allow"):
        raise ValueError(f'extra must be "forbid" or "allow", not {extra!r}')
    chosen = None if only is None else names("only", only)
    guarder = _guarder_of(target)
    twin: Target = guarder.copy_of(target)
    own = guarder.schemas(twin)
    if schema is None and not any(map(is_schema, own)):
        raise ValueError(
            f"guard needs a schema, and {guarder.NO_SCHEMA}: pass {_KINDS} as `schema`"
        )
    _require_known(chosen, guarder.action_names(twin))
    if schema is None and guarder.PARSES:
        rules = FieldPolicy(None, own, extra == "allow")
    else:
        first = next(iter(own), None)
        stage = Parsing.TO_PARSE if guarder.PARSES and schema is first else Parsing.KEPT
        rules = FieldPolicy(fields_in([schema or first], stage), (), extra == "allow")
    guarder.install(twin, rules, chosen)
    return twin


def _guarder_of(target: object) -> Guarder:
    advice = ""
    for framework in imported():
        if framework.guarder.is_builder(target):
            return framework.guarder
        if framework.guarder.is_built(target):
            advice = ": guard it before `build()` or `compile()`"
    raise TypeError(
        f"guard takes a Burr builder or a LangGraph StateGraph, not {_described(target)}{advice}"
    )


def _described(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}"
    return f"an object of type {type(value).__name__}"


def _require_known(only: tuple[str, ...] | None, known: Collection[str]) -> None:
    for name in only or ():
        if not isinstance(name, str):
            raise TypeError(f"only takes the names of actions as strings, not {_described(name)}")
    if unknown := [name for name in dict.fromkeys(only or ()) if name not in known]:
        listed = ", ".join(f"`{name}`" for name in unknown)
        hint = Speller(known).hint(unknown[0])
        raise ValueError(f"`only` names {listed}, but the graph has no such action{hint}")
