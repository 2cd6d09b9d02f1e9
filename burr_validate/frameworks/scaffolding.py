"""What each framework's scaffold is written from."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class EmptyAction(NamedTuple):
    """An action whose body is still to be written."""

    name: str
    function: str  # An identifier that nothing else in the module has.
    following: str | None = None  # None where the run ends.
    decision: str | None = None  # Only a gate has one.
    on_reject: str | None = None  # None where a rejection just ends the run.


class Scaffolder(Protocol):
    @property
    def TAKEN(self) -> frozenset[str]:
        """The identifiers that the module itself uses."""

    def refusals(self, stubs: Sequence[EmptyAction]) -> list[str]:
        """A sentence for each name that the framework does not allow."""

    def module(self, name: str, stubs: Sequence[EmptyAction]) -> str:
        """The source of a module. Its run starts with the first stub."""


def literal(text: str) -> str:
    """Python source for any text, in ASCII."""
    source = ascii(text)
    return source if "'" in text or '"' in text else f'"{source[1:-1]}"'


def lines(items: Sequence[str], indent: int) -> str:
    return "\n".join(" " * indent + item for item in items)
