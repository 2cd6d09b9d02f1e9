"""An allowance of work. Work is counted and never timed, so a result is the same on any machine."""

import contextlib
import sys
from collections.abc import Iterator


class OutOfBudget(Exception):
    """The work has gone past its allowance."""


class Budget:
    __slots__ = ("spent", "_limit")

    def __init__(self, allowance: int = sys.maxsize) -> None:
        self.spent = 0
        self._limit = allowance

    @property
    def left(self) -> int:
        return self._limit - self.spent

    @property
    def is_spent(self) -> bool:
        return self.spent > self._limit

    def allows(self, work: int) -> bool:
        """Counts the work, and says whether there was room for it."""
        self.spent += work
        return self.spent <= self._limit

    def spend(self, work: int) -> None:
        """Counts the work, and raises if there was no room for it."""
        self.spent += work
        if self.spent > self._limit:
            raise OutOfBudget

    @contextlib.contextmanager
    def limited_to(self, allowance: int) -> Iterator[None]:
        """Gives a block its own allowance, even one above what is left. Its work counts outside."""
        outer, self._limit = self._limit, self.spent + allowance
        try:
            yield
        finally:
            self.spent = min(self.spent, self._limit)  # What it was refused was not done.
            self._limit = outer
