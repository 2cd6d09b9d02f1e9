"""Symbols: unknown values, each with its origin and its shape."""

import ast
import enum
import itertools
from typing import Any, NamedTuple

from burr_validate.terms.shapes import ANY, Shape

_LONGEST_TEXT = 60
_serial = itertools.count().__next__


class Origin(enum.Enum):
    """Who supplies an unknown value."""

    OPAQUE = "code that is not read"
    DEMANDED = "a person or program that must supply it for the run to go on"
    OPTIONAL_INPUT = "a caller that may leave it out"
    PERHAPS_GIVEN = "a caller that is not seen, and may not have passed it"
    GIVEN = "whoever starts the run, in its first state or its environment"
    REPLY = "a model, as its text or as a field of its parsed reply"
    STAND_IN = "the loader, in place of something that was not available"
    LOST = "code that is read, but in which we lost track of it"

    __hash__ = object.__hash__  # Enum's own is written in Python, and slow.

    @property
    def is_chosen(self) -> bool:
        """Whether a witness may give the value anything that its shape allows."""
        return self not in (Origin.OPAQUE, Origin.STAND_IN, Origin.LOST)


class Source(NamedTuple):
    """The expression or the name that an unknown value comes from."""

    what: ast.AST | str
    file: str | None = None

    @property
    def line(self) -> int | None:
        return getattr(self.what, "lineno", None)

    @property
    def text(self) -> str:
        what = self.what
        if isinstance(what, str):
            return what
        text = ast.unparse(what)
        if len(text) > _LONGEST_TEXT and isinstance(what, ast.Call):
            return f"{ast.unparse(what.func)[-_LONGEST_TEXT:]}(...)"
        return text[:_LONGEST_TEXT]


class Symbol:
    """One unknown value. Two are the same only if they are one object."""

    __slots__ = ("serial", "origin", "shape", "source", "parts")

    def __init__(self, origin: Origin, shape: Shape = ANY, source: Source | None = None) -> None:
        self.serial = _serial()
        self.origin = origin
        self.shape = shape
        self.source = source
        # The terms of its independent parts, each made when it is first asked for.
        self.parts: dict[object, Any] | None = None

    def __repr__(self) -> str:
        return f"{self.origin.name.lower()} {self.serial}"


class Callee:
    """Unread code that is asked about the state, and repeats its answer to the same question."""

    __slots__ = ("identity", "shape", "source")

    def __init__(self, identity: object, shape: Shape = ANY, source: Source | None = None) -> None:
        self.identity = identity
        self.shape = shape
        self.source = source

    def __hash__(self) -> int:
        return hash(self.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Callee) and other.identity == self.identity
