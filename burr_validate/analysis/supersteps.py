"""The graph of supersteps. A superstep is the set of steps that run at the same time.

Where steps run one by one, the supersteps are just the steps. Where they run in parallel, a
superstep also remembers what joins and deferred steps wait for. Either way a run is a single path
through this graph, so one search serves both. Branches that cannot affect each other take turns.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from burr_validate.analysis.lanes import Turns, turns_of
from burr_validate.model.workflow import Fork, Route, Step, Workflow
from burr_validate.terms.logic import negate
from burr_validate.terms.names import SentStep, shown
from burr_validate.terms.rewriting import compact, substitute
from burr_validate.terms.term import FALSE, TRUE, PathCondition, Term, symbol

MOST_EDGES = 512  # Out of one superstep with parallel choices.
SPARE_SUPERSTEPS = 3_000  # Beyond four for each step.
SPARE_EDGES = 12_000  # Beyond eight for each step. After that, a few ways on are followed.
_FEW_EDGES = 8
_LARGEST_COMPACTED = 600


class BranchChoice(NamedTuple):
    """A step's choice at one fork. A position past the last route means that none is taken."""

    step: Step
    fork: Fork
    position: int

    @property
    def route(self) -> Route | None:
        return self.fork.routes[self.position] if self.position < len(self.fork.routes) else None

    def passed(self) -> PathCondition:
        """The conditions under which this route is tried."""
        return self.on_entry(self._untaken())

    def taken(self, given: Mapping[str, Term] | None = None) -> PathCondition:
        """`given` is what a caller writes between the step and its choice."""
        route = self.route
        tests: PathCondition = () if route is None or route.test is TRUE else (route.test,)
        if self.position:
            tests = self._untaken() + tests
        if given and self.fork.after:
            tests = tuple([substitute(test, given.get) for test in tests])
        return self.on_entry(tests)

    def _untaken(self) -> PathCondition:
        earlier = self.fork.routes[: self.position] if self.fork.ordered else ()
        return tuple([negate(route.test) for route in earlier])

    def on_entry(self, tests: PathCondition) -> PathCondition:
        """The fork's conditions, as conditions on the state that the step was given."""
        if not self.fork.after or not tests:
            return tests
        moved = [substitute(test, self.step.after) for test in tests]
        return tuple([compact(test) if test.size < _LARGEST_COMPACTED else test for test in moved])


_Taken = dict[tuple[Step, int, int], PathCondition]  # Shared by the supersteps of a graph.


class Superstep:
    __slots__ = (
        "tasks",
        "edges",
        "incoming",
        "depth",
        "halts_before",
        "halts_after",
        "cut",
        "aside",
        "_after",
        "_taken",
    )

    def __init__(self, tasks: Sequence[Step], depth: int, taken: _Taken) -> None:
        self.tasks = tasks
        self._taken = taken
        self.edges: list[Edge] = []
        self.incoming: list[Edge] = []
        self.depth = depth  # The least number of supersteps before it.
        self.halts_before = self.halts_after = False
        self.cut = False  # Some of its edges were left out, for their number.
        self.aside: Collection[str] = ()  # Steps that are due, and wait for their turn.
        self._after: dict[str, Term | None] | None = None

    def taken(self, choice: BranchChoice) -> PathCondition:
        """As `choice.taken()`. One choice is a part of many edges of a parallel graph."""
        if (mark := (choice.step, id(choice.fork), choice.position)) not in self._taken:
            self._taken[mark] = choice.taken()
        return self._taken[mark]

    def after(self, name: str) -> Term | None:
        """The key's value after all the tasks, or None if they leave it alone."""
        first = self.tasks[0]
        if len(self.tasks) == 1 and first.open is FALSE:
            return first.after(name)
        if self._after is None:
            self._after = {}
        if name not in self._after:
            value = None
            for task in self.tasks:
                if (change := task.after(name)) is not None:
                    value = change if value is None else substitute(change, {name: value}.get)
            self._after[name] = value
        return self._after[name]


class Edge:
    __slots__ = ("source", "target", "choices", "pauses", "given", "payload", "_conditions")

    def __init__(
        self, source: Superstep, target: Superstep | None, choices: Sequence[BranchChoice]
    ) -> None:
        self.source = source
        self.target = target  # None where the run ends.
        self.choices = choices
        self.pauses = False  # The caller may change the state on the way.
        self.given: dict[str, Term] | None = None  # What it then writes, if that is known.
        self.payload: dict[str, Term] | None = None  # With what is given.
        self._conditions: PathCondition | None = None

    @property
    def conditions(self) -> PathCondition:
        """When this edge is taken, as conditions on the state that its source was given."""
        if self._conditions is None:
            conditions = tuple([t.completes for t in self.source.tasks if t.completes is not TRUE])
            given = self.given if self.source.halts_after else None
            for choice in self.choices:
                conditions += choice.taken(given) if given else self.source.taken(choice)
            self._conditions = conditions
        return self._conditions

    def after(self, name: str) -> Term | None:
        return (self.payload and self.payload.get(name)) or self.source.after(name)


class _Place(NamedTuple):
    """All that decides how a run goes on, apart from its state."""

    tasks: tuple[str, ...]
    arrived: frozenset[tuple[int, str]]  # Each join, by its number, with a source that has run.
    deferred: tuple[str, ...] = ()
    turns: Turns | None = None


class Supersteps:
    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        self._taken: _Taken = {}
        self.all: list[Superstep] = []  # In order of depth.
        self.of: dict[Step, list[Superstep]] = {}
        if workflow.start is None:
            return
        self._rank = {name: index for index, name in enumerate(workflow.steps)}
        self._joins_of: dict[str, list[int]] = {}
        for index, join in enumerate(workflow.joins):
            for source in join.sources:
                self._joins_of.setdefault(source, []).append(index)
        self._known: dict[_Place, Superstep] = {}
        arrived = {(at, name) for at, join in enumerate(workflow.joins) for name in join.arrived}
        self._places = [_Place((), frozenset(arrived))]
        self._turns: dict[tuple[str, ...], Turns | None] = {}
        self._edges_left = 8 * len(workflow.steps) + SPARE_EDGES
        self.all.append(Superstep((workflow.start,), 0, self._taken))
        self.of[workflow.start] = self.all[:1]
        for superstep, place in zip(self.all, self._places):  # Both grow on the way.
            self._expand(superstep, place)
        self._mark_halts()

    def _expand(self, superstep: Superstep, place: _Place) -> None:
        options = [
            _choices(task, fork)
            for task in superstep.tasks
            if not task.final
            for fork in task.forks
        ]
        combinations: Iterator[tuple[BranchChoice, ...]] = itertools.product(*options)
        for number, choices in enumerate(combinations):
            self._edges_left -= 1
            if len(options) > 1 and number >= (MOST_EDGES if self._edges_left > 0 else _FEW_EDGES):
                superstep.cut = True
                break
            routes = [route for choice in choices if (route := choice.route)]
            following = self._next(place, [t for route in routes for t in route.targets])
            target = None
            if following.tasks and not any(route.exit for route in routes):
                if (target := self._superstep(following, superstep.depth + 1)) is None:
                    superstep.cut = True
                    continue
            edge = Edge(superstep, target, choices)
            for choice in choices:
                for payload in route.payloads if (route := choice.route) else ():
                    values = choice.on_entry(tuple(payload.values()))
                    edge.payload = {**dict(zip(payload, values)), **(edge.payload or {})}
            superstep.edges.append(edge)
            if target:
                target.incoming.append(edge)

    def _next(self, place: _Place, targets: list[str]) -> _Place:
        arrived = self._arrive(place, targets) if self._joins_of else place.arrived
        if len(targets) == 1 and not place.deferred and place.turns is None:
            return tuple.__new__(_Place, ((targets[0],), arrived, (), None))
        steps = self._workflow.steps
        # A step runs once however many edges reach it. One that is sent a payload runs for each.
        unique = {*targets, *place.deferred, *(place.turns.met if place.turns else ())}
        again = [name for name in unique if isinstance(name, SentStep) and targets.count(name) > 1]
        ordered = sorted(
            [*unique, *again], key=lambda name: (self._rank[shown(name)], self._rank[name])
        )
        now = tuple(name for name in ordered if not steps[name].deferred)
        later = tuple(name for name in ordered if steps[name].deferred)
        if place.turns is not None:
            if turn := _turn(_Place(now, arrived, later), place.turns):
                return turn
        if len(now) > 1 and not arrived:
            if now not in self._turns:
                self._turns[now] = turns_of(self._workflow, now)
            if turns := self._turns[now]:
                return _Place(now[:1], arrived, later, turns)
        return _Place(now, arrived, later) if now else _Place(later, arrived)

    def _arrive(self, place: _Place, targets: list[str]) -> frozenset[tuple[int, str]]:
        """The sources that still wait. It adds the target of each join that is complete."""
        done = [shown(name) for name in place.tasks]
        arrived = place.arrived | {
            (at, name) for name in done for at in self._joins_of.get(name, ())
        }
        for index in sorted({join for join, _ in arrived}):
            wanted = {(index, source) for source in self._workflow.joins[index].sources}
            if wanted <= arrived:
                arrived -= wanted
                targets.append(self._workflow.joins[index].target)
        return arrived

    def _superstep(self, place: _Place, depth: int) -> Superstep | None:
        superstep = self._known.get(place)
        if superstep is None and len(self.all) < 4 * len(self._rank) + SPARE_SUPERSTEPS:
            tasks = [self._workflow.steps[name] for name in place.tasks]
            superstep = self._known[place] = Superstep(tasks, depth, self._taken)
            if place.turns:
                superstep.aside = {*map(shown, (*place.turns.later, *place.turns.met))}
            self.all.append(superstep)
            self._places.append(place)
            for task in dict.fromkeys(tasks) if len(tasks) > 1 else tasks:
                self.of.setdefault(task, []).append(superstep)
        return superstep

    def _mark_halts(self) -> None:
        for halt in self._workflow.halts:
            for name in halt.steps:
                for superstep in self.of.get(self._workflow.steps[name], ()):
                    superstep.halts_before |= halt.before
                    superstep.halts_after |= not halt.before
                    for edge in superstep.incoming if halt.before else superstep.edges:
                        # A halt that is given to a run does not stop that run's first step.
                        if not edge.pauses and (halt.static or edge.source.depth > 0):
                            self._pause(edge)

    def _pause(self, edge: Edge) -> None:
        edge.pauses = True
        if (names := self._workflow.scenario.caller_writes) is not None:
            edge.given = {name: symbol() for name in names}
            edge.payload = {**(edge.payload or {}), **edge.given}


def _turn(place: _Place, turns: Turns) -> _Place | None:
    """The lane goes on, or the next begins. None when all have finished."""
    own = tuple(name for name in place.tasks if name not in turns.meeting)
    turns = turns._replace(met=turns.meeting.intersection(place.tasks))
    if own:
        return place._replace(tasks=own, turns=turns)
    if not turns.later:
        return None
    arrived = place.arrived
    if turns.ends_in_join and len(arrived) <= turns.done:
        arrived = frozenset()  # A lane has missed the join, so it no longer matters which did not.
    rest = turns._replace(later=turns.later[1:], done=turns.done + 1)
    return _Place(turns.later[:1], arrived, place.deferred, rest)


def _choices(step: Step, fork: Fork) -> list[BranchChoice]:
    choices = []
    for position, route in enumerate(fork.routes):
        if route.test is not FALSE:
            choices.append(BranchChoice(step, fork, position))
            if route.test is TRUE:
                return choices
    return (
        [*choices, BranchChoice(step, fork, len(fork.routes))]
        if fork.ordered or not choices
        else choices
    )
