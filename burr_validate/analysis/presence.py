"""A cheap pass that clears most reads: where can a key still be absent, or None?

It is a dataflow over bit sets that ignores conditions, and is about runs that have not failed. Bits
are only ever added to a superstep, so it ends. Supersteps are taken in reverse postorder, so a
graph without loops needs one visit to each.
"""

import heapq
from collections.abc import Callable, Collection, Iterable

from burr_validate.analysis.dominators import reverse_postorder
from burr_validate.analysis.supersteps import Superstep, Supersteps
from burr_validate.model.workflow import FATAL, Step, Workflow
from burr_validate.terms.algebra import holds
from burr_validate.terms.names import ScopedName
from burr_validate.terms.term import FALSE, TRUE, Term, leaves

Question = tuple[str, Term]  # A key, and the value that it may hold.


# Of some questions about the state that a sub-graph's step is given, those that may hold.
Around = Callable[[list[Question]], Collection[Question]]


class Presence:
    def __init__(
        self,
        workflow: Workflow,
        supersteps: Supersteps,
        questions: Iterable[Question],
        around: Around | None,
    ) -> None:
        self._bits: dict[str, dict[Term, int]] = {}
        self._entering: dict[Superstep, int] = {}
        pending = list(questions) if supersteps.all else []
        sources = _sources(workflow) if pending else {}
        first: list[Term] = []  # When each holds as the run starts.
        for name, value in pending:  # A key that is copied from adds its own question.
            bits = self._bits.setdefault(name, {})
            if value not in bits:
                bits[value] = len(first)
                first.append(holds(workflow.initial_value(name), value))
                pending += [(source, value) for source in sources.get(name, ())]
        if around and (asked := {test: q for test in first if (q := question_in(test))}):
            possible = around(list(asked.values()))
            first = [FALSE if t in asked and asked[t] not in possible else t for t in first]
        if first:
            start = "".join(["0" if test is FALSE else "1" for test in reversed(first)])
            self._solve(supersteps.all[0], int(start, 2))

    def may_hold(self, superstep: Superstep, question: Question) -> bool:
        """False only if no run enters the superstep with this value in the key."""
        name, value = question
        bit = self._bits[name].get(value) if name in self._bits else None
        if bit is None or isinstance(name, ScopedName):
            return True
        return bool(self._entering[superstep] >> bit & 1)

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
            bits = self._survived(task, bits)
        given = bits
        for task in superstep.tasks:
            for name in task.changes if task.clears is FALSE else self._bits:
                asked = self._bits.get(name)
                if asked is not None and (change := task.after(name)) is not None:
                    for value, bit in asked.items():
                        was = bits >> bit & 1
                        if self._may_become(change, name, value, was, given) != was:
                            bits ^= 1 << bit
        return bits

    def _survived(self, task: Step, bits: int) -> int:
        """A value on which the step always fails is not there in a run that goes on."""
        for hazard in task.hazards:
            if len(hazard.when) == 1 and (test := hazard.when[0]).op == "holds":
                asked = self._bits.get(hazard.key)
                if asked and hazard.fault in FATAL and test.args[0].tag == hazard.key:
                    if (bit := asked.get(test.tag)) is not None and bits >> bit & 1:
                        bits ^= 1 << bit
        return bits

    def _may_become(self, change: Term, name: str, value: Term, was: int, given: int) -> bool:
        for option in leaves(change):
            answer = holds(option, value)
            if answer is FALSE:
                continue
            source = None if answer is TRUE else _copied(option)
            if source is None or isinstance(source, ScopedName):
                return True
            if was if source == name else given >> self._bits[source][value] & 1:
                return True
        return False


def question_in(test: Term) -> Question | None:
    is_plain = test.op == "holds" and test.args[0].op == "key"
    return (test.args[0].tag, test.tag) if is_plain else None


def _copied(value: Term) -> str | None:
    value = value.args[0] if value.op == "mutated" else value
    return value.tag if value.op == "key" else None


def _sources(workflow: Workflow) -> dict[str, list[str]]:
    """For each key, the others that are copied into it."""
    found: dict[str, list[str]] = {}
    for step in workflow.steps.values():
        for name, change in step.changes.items():
            for option in leaves(change) if change.keys else ():
                if (source := _copied(option)) is not None and source != name:
                    found.setdefault(name, []).append(source)
    return found
