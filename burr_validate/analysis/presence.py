"""A cheap pass that clears most reads: where can a key still be absent, or None?

It is a dataflow over bit sets that ignores conditions. Bits are only ever added to a superstep, so
it ends. Supersteps are taken in reverse postorder, so a graph without loops needs one visit to
each.
"""

import heapq
from collections.abc import Iterable

from burr_validate.analysis.dominators import reverse_postorder
from burr_validate.analysis.supersteps import Superstep, Supersteps
from burr_validate.model.workflow import Workflow
from burr_validate.terms.algebra import holds
from burr_validate.terms.names import ScopedName
from burr_validate.terms.term import FALSE, TRUE, Term, leaves

Question = tuple[str, Term]  # A key, and the value that it may hold.


class Presence:
    def __init__(
        self, workflow: Workflow, supersteps: Supersteps, questions: Iterable[Question]
    ) -> None:
        self._bits: dict[str, dict[Term, int]] = {}
        self._entering: dict[Superstep, int] = {}
        count = start = 0
        for name, value in questions:
            bits = self._bits.setdefault(name, {})
            if value not in bits:
                bits[value] = count
                if holds(workflow.initial_value(name), value) is not FALSE:
                    start |= 1 << count
                count += 1
        if count:
            self._solve(supersteps.all[0], start)

    def may_hold(self, superstep: Superstep, name: str, value: Term) -> bool:
        return isinstance(name, ScopedName) or bool(
            self._entering[superstep] >> self._bits[name][value] & 1
        )

    def _solve(self, first: Superstep, start: int) -> None:
        order = reverse_postorder(first, lambda s: [each.target for each in s.edges if each.target])
        rank = {superstep: index for index, superstep in enumerate(order)}
        entering = self._entering
        entering[first] = start
        pending, queued = [0], {0}
        while pending:
            queued.remove(index := heapq.heappop(pending))
            leaving = self._through(order[index], entering[order[index]])
            for edge in order[index].edges:
                if (target := edge.target) is not None:
                    old = entering.get(target)
                    new = leaving if old is None else old | leaving
                    if new != old:
                        entering[target] = new
                        if rank[target] not in queued:
                            queued.add(rank[target])
                            heapq.heappush(pending, rank[target])

    def _through(self, superstep: Superstep, bits: int) -> int:
        for task in superstep.tasks:
            for name in task.changes if task.wipes is FALSE else self._bits:
                asked = self._bits.get(name)
                if asked is not None and (change := task.after(name)) is not None:
                    for value, bit in asked.items():
                        answer = _effect(name, change, value)
                        if answer is not None and answer != bits >> bit & 1:
                            bits ^= 1 << bit
        return bits


def _effect(name: str, change: Term, value: Term) -> bool | None:
    """Whether the key may hold the value after the change. None if that stays as it was."""
    effect: bool | None = False
    for option in leaves(change) if change.op == "ite" else (change,):
        answer = holds(option, value)
        if answer is not FALSE:
            if answer is TRUE or answer.args[0].tag != name:
                return True
            effect = None
    return effect
