"""How much work the searches in one app may do. It is counted, so it is the same on any machine.

A unit is about the work of following one edge with small conditions. The solver counts its own
work, and that on large terms, in the same units.
"""

import contextlib
from collections.abc import Iterator

from burr_validate.analysis.solver import Solver
from burr_validate.support.budget import OutOfBudget

# Each has a fixed part, and a part for each superstep.
ONE_SEARCH = (8_000, 10)
ALL_SEARCHES = (60_000, 100)
LAST_SEARCHES = 400  # For each search after that, so that a plain mistake is still found.


class SearchAllowance:
    """Shares the solver's budget out among the searches."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._total = solver.budget.spent + ALL_SEARCHES[0]

    def add(self, supersteps: int) -> None:
        """Makes room for one more graph."""
        self._total += ALL_SEARCHES[1] * supersteps

    @contextlib.contextmanager
    def one_search(self, supersteps: int) -> Iterator[None]:
        """Leaves the block early if its work runs out. It may be inside another."""
        budget = self.solver.budget
        allowed = min(ONE_SEARCH[0] + ONE_SEARCH[1] * supersteps, self._total - budget.spent)
        least = min(LAST_SEARCHES, ONE_SEARCH[0], ALL_SEARCHES[0])
        with budget.limited_to(max(allowed, least)), contextlib.suppress(OutOfBudget):
            yield
