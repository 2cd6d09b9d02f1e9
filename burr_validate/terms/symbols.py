"""Symbols: unknown values, each with its origin."""

import enum
from typing import NamedTuple


class Origin(enum.Enum):
    """Who supplies an unknown value."""

    OPAQUE = "code that is not read"
    DEMANDED = "a person or program that must supply it for the run to go on"
    OPTIONAL_INPUT = "a caller that may leave it out"
    PERHAPS_GIVEN = "a caller that is not seen, and may not have passed it"

    __hash__ = object.__hash__  # Enum's own is written in Python, and slow.


class Symbol(NamedTuple):
    serial: int
    origin: Origin
