"""What the state guard and a framework's wrappers ask of each other."""

import enum
from collections.abc import Callable, Collection, Container, Mapping
from typing import Any, NamedTuple, Protocol


class Trial(enum.Enum):
    """How the guard learns what a reducer makes of a write."""

    ON_A_COPY = "it may work in place"
    HARMLESS = "it is known to leave the old value alone"
    REAL = "this is the framework's own call of it"


class Reduction(NamedTuple):
    key: str
    reduce: Callable[[dict[str, Any], list[Any]], Any]  # Of `{key: value}` or `{}`, and updates.
    updates: list[Any]
    trial: Trial
    has_company: bool = False  # Actions that run at the same time may write the key as well.


class Watch(Protocol):
    """One run of one action. A failed check takes back all changes made in place, and raises."""

    def note(self, key: str, value: Any) -> None:
        """Remembers what a key holds, before the action can change it in place."""

    def mutated(self) -> list[str]:
        """The noted keys whose values were changed in place. Ask this before any check."""

    def check(
        self,
        key: str,
        value: Any,
        state: Mapping[str, Any],
        given: Mapping[str, Any] | None = None,
        grown: bool = False,
    ) -> None:
        """Checks a key's new value. One that the action was `given` as it is, is not its fault.

        If `grown`, the value is a list that starts with untouched copies of the noted items.
        """

    def check_reduced(
        self, reduction: Reduction, state: Mapping[str, Any], given: Mapping[str, Any] | None = None
    ) -> bool:
        """Checks a reducer's result. False if only its real call can tell whether that is good."""

    def undo(self) -> None:
        """Takes back all changes made in place."""

    def abandon(self, state: Mapping[str, Any]) -> None:
        """The action stopped by itself: takes back its changes in place if one of them is bad."""


class Rules(Protocol):
    """What the keys of one graph may hold."""

    def watch(self, action: str) -> Watch: ...

    def inside(
        self, schemas: Collection[Any], shared: Container[str], reduced: Container[str]
    ) -> "Rules":
        """The rules of a sub-graph, which hands keys up as they are or to a reducer."""


class Guarder(Protocol):
    """Puts the guard around the actions of one framework's builders."""

    @property
    def NO_SCHEMA(self) -> str:
        """Why a builder has no schema, for a message."""

    @property
    def PARSES(self) -> bool:
        """Whether the framework builds its own schemas for each action, so that validators run."""

    def is_builder(self, target: object) -> bool: ...

    def is_built(self, target: object) -> bool: ...

    def copy_of(self, builder: Any) -> Any:
        """One that can be extended and built by itself, or a ValueError if it takes no guard."""

    def schemas(self, builder: Any) -> Collection[Any]:
        """Its own, that of the state first. They follow later additions."""

    def action_names(self, builder: Any) -> Collection[str]: ...

    def install(self, builder: Any, rules: Rules, only: Container[str] | None) -> None:
        """Guards the actions of a copy, also those that are added later."""
