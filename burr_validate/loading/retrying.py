"""Loads a file as it is. If that fails for want of its environment, tries again with stand-ins."""

from types import ModuleType
from typing import NamedTuple

from burr_validate.loading.jobs import Job
from burr_validate.loading.loaded import Loaded
from burr_validate.loading.loader import load_once
from burr_validate.loading.missing import Missing
from burr_validate.loading.remedies import Proposal, Rank, Remedies, Remedy, StartOver
from burr_validate.loading.running import Runner
from burr_validate.loading.sandbox.confinement import Confinement
from burr_validate.loading.steps import Steps

_MOST_TRIES = 60
_MOST_FOR_OPTIONAL = 12  # After so many, what would only improve an app's arguments is given up.
_MOST_TO_SHRINK = 12  # Variables.


class _Try(NamedTuple):
    remedies: Remedies
    loaded: Loaded
    proposals: dict[object, list[Proposal]]  # By the symptom of each failure.
    past_errors: dict[object, list[Proposal]]  # What would go on past those, if they are real bugs.
    modules: dict[str, ModuleType]
    is_suspect: bool  # A library failed, and not the project's code.
    has_put_off: bool


def load(job: Job, steps: Steps, confinement: Confinement | None) -> Loaded:
    """It patches the process, and raises StartOver if it needs another."""
    runner = Runner(job, steps, confinement)
    if confinement:
        return _Search(job, runner).run()
    loaded = load_once(job, runner)  # Its effects are real, so it runs once and as it is.
    runner.finish(runner.own_modules())
    return loaded


class _Search:
    def __init__(self, job: Job, runner: Runner) -> None:
        self._job, self._runner = job, runner
        self._tried: set[Remedies] = set()
        self._goes_past_errors = False

    def run(self) -> Loaded:
        best = self._improved(first := self._try(self._job.remedies))
        # It may only have refused to do a thing twice, such as to register a table or a metric.
        if (
            best is not first
            and best.is_suspect
            and not best.proposals.keys() <= first.proposals.keys()
        ):
            raise StartOver(best.remedies)
        if best.has_put_off:
            self._runner.is_thorough = True
            best = self._improved(self._try(best.remedies))
            self._runner.is_thorough = False
        best = self._past_errors(best)
        self._runner.finish(best.modules)
        return best.loaded

    def _improved(self, best: _Try) -> _Try:
        hopeless: set[object] = set()
        while left := [symptom for symptom in best.proposals if symptom not in hopeless]:
            if better := self._without(left[0], best):
                best = better
            else:
                hopeless.add(left[0])
        return best

    def _past_errors(self, best: _Try) -> _Try:
        """An error of the project's own stays a failure. The apps behind it are checked too."""
        if not any(best.past_errors.values()):
            return best
        self._goes_past_errors = True
        further = self._improved(best._replace(proposals=best.past_errors))
        known = {build.fingerprint.graph for build in best.loaded.apps}
        if known.issuperset(build.fingerprint.graph for build in further.loaded.apps):
            return best
        return further._replace(loaded=further.loaded._replace(failures=best.loaded.failures))

    def _try(self, remedies: Remedies | None) -> _Try:
        if remedies is not None:
            self._tried.add(remedies)
            self._runner.start_again(remedies)
        loaded = load_once(self._job, self._runner)
        needed = [*loaded.failures, *(each.failure for each in loaded.refusals if each.builders)]
        optional = [each.failure for each in loaded.refusals if not each.builders]
        failures = needed + optional * (len(self._tried) < _MOST_FOR_OPTIONAL)
        proposals = dict(filter(None, map(self._runner.proposals, failures)))
        past = dict(filter(None, map(self._runner.past_error, needed)))
        if self._goes_past_errors:
            proposals = {
                symptom: [*proposals.get(symptom, ()), *last] for symptom, last in past.items()
            }
        is_suspect = any(map(self._runner.is_from_library, loaded.failures))
        return _Try(
            remedies or frozenset(),
            loaded,
            proposals,
            past,
            self._runner.own_modules(),
            is_suspect,
            self._runner.has_put_off,
        )

    def _is_new(self, remedies: Remedies) -> bool:
        return remedies not in self._tried and len(self._tried) < _MOST_TRIES

    def _without(self, symptom: object, best: _Try) -> _Try | None:
        """A try that gets past this failure."""
        for proposal in best.proposals[symptom]:
            if self._is_new(remedies := best.remedies | proposal.remedies):
                if symptom not in (found := self._try(remedies)).proposals:
                    is_guess = proposal.rank in (Rank.PROMPTED, Rank.GUESS)
                    new = proposal.remedies - best.remedies if is_guess else ()
                    return self._shrunk(found, [it for it in new if it.kind is Missing.VARIABLE])
        return None

    def _shrunk(self, found: _Try, guessed: list[Remedy]) -> _Try:
        """A variable that is made up for nothing could switch on an optional part of the graph."""
        for each in sorted(guessed) if 1 < len(guessed) <= _MOST_TO_SHRINK else ():
            fewer = found.remedies - {each}
            if (
                self._is_new(fewer)
                and (other := self._try(fewer)).proposals.keys() <= found.proposals.keys()
            ):
                found = other
        return found
