"""Where each key can come from: a step, the initial state, a payload or a paused run's caller."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from burr_validate.analysis.ranges import ValueRanges
from burr_validate.model.workflow import Step, Workflow
from burr_validate.terms.names import ScopedName, shown
from burr_validate.terms.term import ABSENT, leaves


def _handed_up(step: Step) -> Iterator[str]:
    """The keys that its sub-graphs write as they jump out."""
    for inner in (each for child in step.children for each in child.workflow.steps.values()):
        for route in (route for fork in inner.forks for route in fork.routes):
            yield from route.exit.updates if route.exit else ()


class Providers:
    def __init__(self, workflow: Workflow, ranges: ValueRanges, outer: "Providers | None") -> None:
        self._workflow = workflow
        self._ranges = ranges
        self._outer = outer
        self._writers: dict[str, list[Step]] = {}
        for step in workflow.steps.values():
            names = {*step.declared_writes, *[write.key for write in step.writes]}
            for name in names.union(_handed_up(step)) if step.children else names:
                self._writers.setdefault(name, []).append(step)

    def writers(self, name: str) -> Sequence[Step]:
        return self._writers.get(name, ())

    def is_provided(self, name: str) -> bool:
        if name in self._writers or name in (self._workflow.scenario.caller_writes or ()):
            return True
        if isinstance(name, ScopedName):
            sent = (self._workflow.initial_value(name), *self._ranges.written(name))
            return any(value is not ABSENT for value in sent)
        for value in leaves(self._workflow.initial_value(name)):
            if value.op == "key" and self._outer:
                if self._outer.is_provided(value.tag):
                    return True
            elif value is not ABSENT:
                return True
        return False

    def is_only_source(self, step: Step, name: str) -> bool:
        """Whether the key is absent until this step writes it."""
        return self._workflow.initial_value(name) is ABSENT and list(self.writers(name)) == [step]

    def sent_to(self, step_id: object) -> list[str]:
        """The keys of the payloads that a step is sent."""
        sent = (name for name in self._ranges.sent if isinstance(name, ScopedName))
        return [shown(name) for name in sent if name.scope == step_id and self.is_provided(name)]

    @cached_property
    def provided(self) -> list[str]:
        """Every key that can be there, as far as keys can be named."""
        inherits = self._outer and self._workflow.others == "inherited"
        names = [*self._workflow.initial, *self._writers, *self._ranges.changers]
        names += self._outer.provided if self._outer and inherits else ()
        return [n for n in names if not isinstance(n, ScopedName) and self.is_provided(n)]
