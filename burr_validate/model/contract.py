"""A workflow as a team wrote it down."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Gate:
    decision: str  # The state key that holds the decision.
    on_reject: str  # The action that a rejection leads to.


@dataclass(frozen=True)
class Contract:
    name: str
    steps: tuple[str, ...]
    gates: Mapping[str, Gate]
