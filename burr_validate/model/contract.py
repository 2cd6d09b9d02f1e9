"""A workflow as a team wrote it down."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Gate:
    decision: str  # The state key that holds the decision.
    on_reject: str | None = None  # The last action of a run that is rejected.
    protects: tuple[str, ...] = ()  # Each run of these actions needs an approval of its own.
    durable: bool = True  # A run that waits here must outlive a restart.


@dataclass(frozen=True)
class Contract:
    name: str
    steps: tuple[str, ...] = ()  # If there are any: all the actions, in order.
    gates: Mapping[str, Gate] = field(default_factory=dict)
    requires: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    leads_to: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def rejections(self) -> list[str]:
        return [gate.on_reject for gate in self.gates.values() if gate.on_reject]

    @property
    def actions(self) -> list[str]:
        """Every action that it names, once."""
        names = [*self.steps, *self.gates, *self.rejections]
        names += (name for gate in self.gates.values() for name in gate.protects)
        for table in (self.requires, self.leads_to):
            names += (name for action, others in table.items() for name in (action, *others))
        return list(dict.fromkeys(names))

    def after(self, step: str) -> tuple[str, ...]:
        """The later steps."""
        return self.steps[self.steps.index(step) + 1 :] if step in self.steps else ()
