"""The way into this room: `saved`, `against`, and the making of a snapshot."""

import os
from collections.abc import Iterable
from typing import Any

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.frameworks.databases import ForeignStore
from burr_validate.frameworks.protocol import Framework
from burr_validate.frameworks.saved_runs import RunLoader
from burr_validate.model.saved import SavedScenario
from burr_validate.project.files import Sources
from burr_validate.rules import unreachable_action
from burr_validate.rules.catalog import rule_named
from burr_validate.saved.resuming import Resumer
from burr_validate.saved.stores import check_store, runs_from
from burr_validate.saved.turns import NextTurns


class DeployCheck:
    """`facts` and `problems` are those of a first run. A mismatch raises `ForeignStore`."""

    def __init__(
        self,
        framework: Framework,
        target: object,
        facts: Facts,
        problems: Iterable[Diagnostic],
        sources: Sources,
    ) -> None:
        self._framework, self._target, self._facts, self._sources = (
            framework,
            target,
            facts,
            sources,
        )
        first = facts.workflow.scenario
        scenario = SavedScenario(
            entrypoint=first.entrypoint,
            state={},
            halt_before=first.halt_before,
            halt_after=first.halt_after,
            caller_writes=first.caller_writes,
        )
        workflow = framework.reader.read(target, scenario, sources)
        alike = (each for each in problems if rule_named(each.code).traits.is_of_values)
        known = {(problem.action, key) for problem in alike for key in problem.keys}
        self._resumer = Resumer(workflow, framework.saved_runs, sources, known)

    def with_store(self, source: Any) -> list[Diagnostic]:
        opened = runs_from(source, self._framework.saved_runs, self._target)
        return check_store(opened, self._loader(), self._resumer, self._sources)

    def against(self, path: str | os.PathLike[str]) -> list[Diagnostic]:
        from burr_validate.saved.document import load_snapshot
        from burr_validate.saved.snapshots import check_against

        snapshot = load_snapshot(path)
        if snapshot.framework != self._framework.name:
            raise ForeignStore(
                f"the snapshot is of a graph of another framework than {self._framework.name}"
            )
        if len(snapshot.steps) > 1 and self._resumer.layout.names.isdisjoint(snapshot.steps):
            raise ForeignStore("the snapshot is of another graph: the two share no step")
        return check_against(snapshot, self._loader(is_any_thread=True), self._resumer)

    def _loader(self, is_any_thread: bool = False) -> RunLoader:
        loaded = self._framework.saved_runs.as_loaded(self._target)
        turns = NextTurns(self._facts.workflow)
        return lambda run: turns.of(loaded(run), is_any_thread)

    def still_stands(self, problem: Diagnostic) -> bool:
        """A step that no new run reaches may be kept for the saved ones."""
        return problem.code != unreachable_action.NAME or problem.action not in self._resumer.ahead

    def snapshot(self) -> str:
        from burr_validate.saved.document import snapshot_text
        from burr_validate.saved.snapshots import describe

        name, saved_runs = self._framework.name, self._framework.saved_runs
        return snapshot_text(describe(name, self._facts, saved_runs, self._resumer, self._sources))
