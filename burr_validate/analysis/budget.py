"""How much work the searches in one app may do. It is counted, so it is the same on any machine.

A unit is about the work of following one edge with small conditions. The solver counts its own
work, and that on large terms, in the same units.
"""

from burr_validate.analysis.solver import Solver

# Each has a fixed part, and a part for each superstep.
ONE_SEARCH = (8_000, 10)
ALL_SEARCHES = (60_000, 100)
LAST_SEARCHES = 150  # For each search after that, so that a plain mistake is still found.


class OutOfBudget(Exception):
    pass


class Budget:
    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._total = solver.work + ALL_SEARCHES[0]

    def add(self, supersteps: int) -> None:
        """Makes room for one more graph."""
        self._total += ALL_SEARCHES[1] * supersteps

    def limit(self, supersteps: int) -> int:
        """The count of work at which a search that begins now must stop."""
        work = self.solver.work
        allowed = min(ONE_SEARCH[0] + ONE_SEARCH[1] * supersteps, self._total - work)
        return work + max(allowed, min(LAST_SEARCHES, ONE_SEARCH[0], ALL_SEARCHES[0]))

    def spend(self, units: int, limit: int) -> None:
        self.solver.work += units
        if self.solver.work > limit:
            raise OutOfBudget
