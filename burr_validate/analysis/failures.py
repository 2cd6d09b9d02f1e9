"""The sites at which a run can first fail. Later questions are about runs that get past these."""

from collections.abc import Callable, Sequence

from burr_validate.analysis.paths import Reachability
from burr_validate.analysis.sites import Site
from burr_validate.analysis.supersteps import Superstep, Supersteps
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import NOT_FOUND, Limits, Witness
from burr_validate.model.workflow import Step
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.term import PathCondition, Term


class Failures:
    """It judges the sites in the order in which a run meets them."""

    def __init__(
        self,
        sites: Sequence[Site],
        supersteps: Supersteps,
        paths: Reachability,
        is_unset: Callable[[Site], bool],
        is_own: Callable[[str], bool],
    ) -> None:
        """`is_own` tells the keys that the graph fills, rather than this one caller or setting."""
        self._is_own = is_own
        self._paths = paths
        self._is_unset = is_unset
        self._proved: dict[Step, list[Site]] = {}
        self.survival: dict[Superstep, list[Term]] = {}  # What holds if a superstep does not fail.

        def when_met(site: Site) -> tuple[list[int], tuple[int, int]]:
            return [each.depth for each in supersteps.of.get(site.step, ())[:1]], site.rank

        results: list[tuple[Site, Witness]] = []
        last_failure: dict[Superstep, int] = {}
        for site in sorted(sites, key=when_met):
            found = self._as_first(site)
            if found.answer is Answer.SAT:
                self._proved.setdefault(site.step, []).append(site)
                for superstep in site.supersteps or supersteps.of.get(site.step, ()):
                    self.survival.setdefault(superstep, []).append(_avoided(site))
                    last_failure[superstep] = len(results)
            results.append((site, found))
        for index, (site, found) in enumerate(results):
            # A failure that was found later may lie on this path.
            if found.answer and any(last_failure.get(e.source, -1) > index for e in found.edges):
                results[index] = site, self._as_first(site)
        # Each site that can be a run's first failure, or for which that is unproved.
        self.found = [(site, self._narrowed(found)) for site, found in results if found.answer]

    def survived(self, step: Step) -> PathCondition:
        """The conditions under which none of the step's known failures happens."""
        return tuple(_avoided(site) for site in self._proved.get(step, ()) if not site.supersteps)

    def _narrowed(self, found: Witness) -> Witness:
        """A doubt may only be about whether a run gets to some step, and not about what follows."""
        doubt = found.doubt if found.answer is Answer.UNKNOWN else None
        place = doubt.edge.target if doubt and doubt.edge else None
        if doubt is None or place is None or len(place.tasks) > 1:
            return found
        if not all(self._is_own(name) for test in doubt.wanted for name in test.keys):
            return found
        otherwise = (negate(all_of(doubt.wanted)),)
        if self._paths.to_any([place], otherwise, Limits(), self.survival).answer is Answer.UNSAT:
            return found._replace(sure_from=place)
        return found

    def _as_first(self, site: Site) -> Witness:
        earlier = [each for each in self._proved.get(site.step, ()) if each.rank < site.rank]
        if self._is_unset(site):  # Each key that nothing sets is a mistake of its own.
            earlier = [e for e in earlier if e.rank[0] < site.rank[0] or not self._is_unset(e)]
        if any(self._is_unset(each) and len(each.goal) == 1 for each in earlier):
            return NOT_FOUND  # Every run has failed by then.
        if site.supersteps:  # It needs every task of its superstep to return.
            earlier = [e for task in site.supersteps[0].tasks for e in self._proved.get(task, ())]
        goal = (*site.goal, *(_avoided(each) for each in earlier if not each.supersteps))
        if site.supersteps:
            return self._paths.to_any(site.supersteps, goal, Limits(), self.survival)
        return self._paths.to_step(site.step, goal, Limits(), self.survival)


def _avoided(site: Site) -> Term:
    return negate(all_of(site.goal))
