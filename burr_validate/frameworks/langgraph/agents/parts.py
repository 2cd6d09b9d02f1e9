"""A node of an agent runs several functions of the user's. Each is read on a budget of its own."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph.overlay import LangGraphOverlay
from burr_validate.frameworks.langgraph.returns import NodeOutcome
from burr_validate.interpreter.api import (
    BodyFindings,
    Execution,
    Extent,
    Record,
    mutations,
)
from burr_validate.model.workflow import FATAL_EARLY, Fault, Hazard, Step
from burr_validate.terms.algebra import mutated
from burr_validate.terms.term import PathCondition, Term, key, symbol


class NodeReading(NamedTuple):
    """A node as it is being read."""

    step: Step
    execution: Execution
    overlay: LangGraphOverlay
    state: Record | None  # None if it has no known keys.
    take: Callable[[NodeOutcome], None]  # Is given each way for the node to return.

    @contextlib.contextmanager
    def part(self, title: str, conditions: PathCondition) -> Iterator[Execution]:
        """An execution for one tool or wrapper. What is found meanwhile bears its title."""
        findings = self.execution.findings
        before, part = findings.extent(), Execution(self.execution.sources, self.overlay)
        part.findings, part.conditions = findings, conditions
        yield part
        hazards, gaps = findings.hazards[before.hazards :], list(findings.gaps)[before.gaps :]
        findings.forget_hazards(before)
        findings.forget_gaps(before)
        findings.hazards += [each._replace(within=each.within or title) for each in hazards]
        findings.gaps.update(
            {gap._replace(reason=f"in {title}, {gap.reason}"): None for gap in gaps}
        )

    def keep_mutations(self, part: Execution) -> None:
        """What a part changes inside a value of the state, later nodes see."""
        for name, value in mutations(part).entries.items():
            if value != mutated(key(name)):  # More than that a library has had it.
                self.overlay.mutated.add(name)

    def refuse(
        self,
        fault: Fault,
        title: str,
        when: PathCondition,
        place: Span | None,
        detail: str,
        fix: str = "",
        name: str = "",
    ) -> None:
        hazard = Hazard(fault, name, when, place, detail, fix=fix, within=title)
        self.execution.findings.hazards.append(hazard)


def given(part: Execution, state: Record | None) -> Term:
    return symbol() if state is None else part.allocate(state)


def forgive(findings: BodyFindings, since: Extent) -> None:
    """Forgets the failures that were found since then, as something catches them."""
    met = findings.hazards[since.hazards :]
    findings.forget_hazards(since)
    findings.hazards += [each for each in met if each.fault not in FATAL_EARLY]
