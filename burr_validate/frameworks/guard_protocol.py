"""What the framework wrappers ask of the state guard, which stands above them."""

from collections.abc import Callable, Collection, Container, Mapping
from typing import Any, Protocol


class Watch(Protocol):
    """One run of one action. A failed check takes back all changes made in place, and raises."""

    def note(self, key: str, value: Any) -> None:
        """Remembers what a key holds, before the action can change it in place."""

    def mutated(self) -> list[str]:
        """The noted keys whose values were changed in place."""

    def check(
        self, key: str, value: Any, state: Mapping[str, Any], given: Mapping[str, Any] | None = None
    ) -> None:
        """Checks a key's new value. One that the action was `given` as it is, is not its fault."""

    def check_reduced(
        self,
        key: str,
        reduce: Callable[[dict[str, Any], list[Any]], Any],
        updates: list[Any],
        state: Mapping[str, Any],
        given: Mapping[str, Any] | None = None,
    ) -> None:
        """Checks `reduce(held, updates)`, where `held` has a copy of the key's value, if any."""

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
