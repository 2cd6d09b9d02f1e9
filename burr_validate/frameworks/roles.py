"""What a value is to an app, as far as the names of keys and steps go. It imports no framework."""

from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from burr_validate.diagnostics.uses import Namespace, UseKind


@dataclass(frozen=True)
class Names:
    """A name, or a list of them."""

    namespace: Namespace | None  # None for a router's label, which a path map turns into a step.
    kind: UseKind
    is_sure: bool = True  # False where the value may well be something else.
    obstacle: str = ""
    is_condition: bool = False  # A transition's condition names them.


@dataclass(frozen=True)
class Each:
    """Something to iterate over."""

    item: "Role"


@dataclass(frozen=True)
class Row:
    """A tuple."""

    parts: "tuple[Role | None, ...]"
    starts_with_step: bool = False  # The other parts belong to the step that the first one names.


@dataclass(frozen=True)
class Table:
    keys: Names | None
    values: "Role | None"


@dataclass(frozen=True)
class Fields:
    """An object, or a dict, with fixed names."""

    parts: "tuple[tuple[str, Role], ...]"


@dataclass(frozen=True)
class Callback:
    """A function that is given the state, or an object whose methods are."""

    returns: "Role | None" = None
    takes_state_first: bool = True  # Else only the names of its parameters tell.


class Plain(Enum):
    STATE = "a state, an update, an input or a result: anything that is keyed by the state's keys"
    SCHEMA = "a class whose fields are keys"
    EXPRESSION = "the text of a condition, whose variables are keys"
    TEMPLATE = "a prompt, or its text, that is filled from the state"
    JINJA = "the same, where variables stand in double braces"
    RUNNER = "an app that is being run"


Role: TypeAlias = Names | Each | Row | Table | Fields | Callback | Plain

STATE, SCHEMA, EXPRESSION, TEMPLATE, JINJA, RUNNER = Plain
DECLARED_KEYS = Names(Namespace.KEY, UseKind.DECLARE)
READ_KEYS = Names(Namespace.KEY, UseKind.READ)
TESTED_KEYS = Names(Namespace.KEY, UseKind.READ, is_condition=True)
WRITTEN_KEYS = Names(Namespace.KEY, UseKind.WRITE)
DECLARED_STEP = Names(Namespace.STEP, UseKind.DECLARE)
STEPS = Names(Namespace.STEP, UseKind.MENTION)
LABELS = Names(None, UseKind.MENTION)
ANY_VALUE = Fields(())  # It matters only for the commands in it.


def fields(**parts: Role) -> Fields:
    return Fields(tuple(parts.items()))
