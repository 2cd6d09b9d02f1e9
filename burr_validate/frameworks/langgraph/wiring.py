"""Gives each step its forks: its edges, its jumps, its routers and its error handler."""

from collections import UserDict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langgraph.constants import END

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph import runnables, versions
from burr_validate.frameworks.langgraph.agents.spec import is_factorys
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.handlers import DEFAULT_HANDLER, divert_failures
from burr_validate.frameworks.langgraph.nodes import Leaving, NodeBody, NodeReader
from burr_validate.frameworks.langgraph.routing import Choice, ForkMaker, Routes, Target
from burr_validate.frameworks.langgraph.schemas import Schemas
from burr_validate.frameworks.langgraph.subgraphs import is_graph
from burr_validate.interpreter.api import Record
from burr_validate.model.workflow import Exit, Fault, Fork, Gap, Hazard, Route, Step, UnknownName
from burr_validate.terms.algebra import holds
from burr_validate.terms.logic import all_of, one_of
from burr_validate.terms.term import ABSENT, FALSE, NONE, Term, leaves, symbol


class Parent(NamedTuple):
    """What a command for the graph around this one can refer to."""

    keys: Collection[str]
    takes_any_key: bool
    landings: Callable[[Step, Target], list[tuple[Term, tuple[str, ...]]]]


class _BareUpdate(UserDict[str, Term]):
    """The keys in no schema that a node hands to its router. It notes which are asked for."""

    def __init__(self, values: Mapping[str, Term]) -> None:
        super().__init__(values)
        self._asked: set[str] = set()

    def __getitem__(self, name: str) -> Term:
        self._asked.add(name)
        return self.data[name]

    def misses(self, hazards: Iterable[Hazard], place: Span | None) -> Iterator[Hazard]:
        """A read for each dropped key that a router with a schema of its own has asked for."""
        dropped = {each.key for each in hazards if each.fault is Fault.DROPPED_WRITE}
        for name in sorted(dropped & self._asked):
            yield Hazard(Fault.HIDDEN_OPTIONAL_READ, name, (), place)

    def softened(self, hazard: Hazard) -> Hazard:
        """A dropped key that the router has read did its work first."""
        if hazard.fault is Fault.DROPPED_WRITE and hazard.key in self._asked & self.data.keys():
            detail = "its router sees the key, and then LangGraph drops it"
            return hazard._replace(fault=Fault.UNDECLARED_WRITE, detail=detail)
        return hazard


class Wiring:
    def __init__(
        self, schemas: Schemas, nodes: NodeReader, routes: Routes, parent: Parent | None
    ) -> None:
        self._graph = graph = schemas.graph
        self._schemas = schemas
        self._nodes = nodes
        self._routes = routes
        self._parent = parent
        self.orphans: list[UnknownName] = []  # The jumps to a parent, where there is none.
        self._edges: dict[str, list[str]] = {}
        for source, target in sorted(graph.edges):
            self._edges.setdefault(source, []).append(target)
        self._last = {name for names, to in graph.waiting_edges if to == END for name in names}

    def wire(self, name: str, step: Step, body: NodeBody) -> None:
        graph, spec, edges = self._graph, self._graph.nodes.get(name), self._edges.get(name, ())
        step.finishes = END in edges or name in self._last
        forks: list[Fork] = []
        if targets := [target for target in edges if target != END]:
            unknown = next((target for target in targets if target not in graph.nodes), None)
            known = tuple(target for target in targets if target in graph.nodes)
            forks.append(Fork((Route(known, unknown=unknown),), kind="edge"))
        if spec and (spec.ends or body.exits or any(choice.targets for choice in body.gotos)):
            jumps = self._commands(step, body, {end: end for end in spec.ends or ()})
            forks += [fork._replace(kind="jump") for fork in jumps]
            if step.gaps and step.open is not FALSE:  # What unread code returns may be a jump.
                declared = (end for end in spec.ends or () if end in graph.nodes)
                step.may_reach = [*step.may_reach, *declared]
        for branch in graph.branches.get(name, {}).values():
            forks += self._branch(step, spec, body, branch)
        step.forks = forks
        if spec and (
            ignored := [*self._nodes.agent.ignored_jumps(step, bare(spec.runnable), edges)]
        ):
            step.hazards = [*step.hazards, *ignored]
        if spec and not versions.is_error_handler(spec):
            if (handler := versions.error_handler_of(spec) or DEFAULT_HANDLER) in graph.nodes:
                divert_failures(step, handler)

    def _branch(self, step: Step, spec: Any, body: NodeBody, branch: Any) -> list[Fork]:
        router = bare(branch.path)
        # No node has written anything when the first router runs.
        routes = self._routes if spec else self._routes._replace(written=lambda name: [])
        maker = ForkMaker(routes, branch.ends, True)
        if branch.ends and is_factorys(function := runnables.function_of(router)):
            return maker.forks(self._nodes.agent.choices(function, step, branch.ends), False)
        seen = self._seen(step, spec, body, branch)
        found, hazards = self._nodes.router(step, router, seen)
        if seen and seen.view and isinstance(update := seen.view.special, _BareUpdate):
            if branch.input_schema:
                hazards += update.misses(step.hazards, self._nodes.place(router))
            else:
                step.hazards = list(map(update.softened, step.hazards))
        first, *others = self._forks(step, maker, found, True)
        if spec is None and branch.ends and None not in branch.ends:
            hazards += _given_none(found, self._nodes.place(router))
        if place := self._nodes.place(router):  # For the routes that it never returns.
            routes_at = [each._replace(location=each.location or place) for each in first.routes]
            first = first._replace(routes=routes_at)
        return [first._replace(hazards=hazards), *others]

    def _seen(self, step: Step, spec: Any, body: NodeBody, branch: Any) -> Record | None:
        """A router with no schema of its own sees its node's keys, and the update under them."""
        schemas = self._schemas
        raw = {n: _any_like(values) for n, values in body.raw.items() if n not in schemas.channels}
        if branch.input_schema:  # It misses a dropped key, but that mistake is the writer's.
            state = schemas.state(branch.input_schema, raw)
        elif spec is None:
            state = schemas.state(self._graph.state_schema, schemas.channels)
        else:
            also = [*body.raw, *(name for child in step.children for name in child.outputs or ())]
            also += () if step.open is FALSE else schemas.channels
            state = schemas.state(spec.input_schema, also)
        if not raw or schemas.is_root or not (state and state.view and state.style == "dict"):
            return state
        special = _BareUpdate({**state.view.special, **raw})
        return state._replace(view=state.view._replace(special=special))

    def _forks(
        self, step: Step, maker: ForkMaker, found: Sequence[Choice], after: bool
    ) -> list[Fork]:
        forks = maker.forks(found, after)
        if (
            step.configured
            and not maker.has_ends
            and (after or any(each.targets for each in found))
        ):
            named = [name for name in self._graph.nodes if name in step.other_labels]
            step.may_reach = [*step.may_reach, *named]
        if maker.is_open:
            step.may_reach = list(self._graph.nodes)
            fix = "give it a path map" if after else "annotate it as `Command[Literal[...]]`"
            place = next((choice.place for choice in found if choice.targets), None)
            step.gaps = [*step.gaps, Gap("where it leads is not known", place, fix)]
        return forks

    def _commands(self, step: Step, body: NodeBody, ends: dict[str, str]) -> list[Fork]:
        gotos = body.gotos
        if ends and step.open is not FALSE:  # What it returns is not known.
            gotos = [Choice((), [Target(symbol())], None)]
        if is_graph(step):
            declared = (Route((name,), FALSE) for name in ends if name in self._graph.nodes)
            return [Fork([Route(()), *declared])]
        first, *others = self._forks(step, ForkMaker(self._routes, ends, False), gotos, False)
        exits = [route for leaving in body.exits for route in self._exits(step, leaving)]
        return [first._replace(routes=[*exits, *first.routes]), *others]

    def _exits(self, step: Step, leaving: Leaving) -> list[Route]:
        """A command for the parent names its nodes and keys."""
        choice, parent = leaving.choice, self._parent
        options: list[tuple[Term, tuple[str, ...]]] = [(all_of(choice.conditions), ())]
        updates = {}
        if parent is None:
            self.orphans += _orphans(step, choice, self._graph.nodes)
        else:
            for target in choice.targets:
                options = [
                    (all_of((when, test)), names + more)
                    for when, names in options
                    for test, more in parent.landings(step, target)
                ]
            for name, value in leaving.updates.items():
                if parent.takes_any_key or name in parent.keys:
                    updates[name] = value
                elif choice.place and name not in (*self._schemas.channels, *self._graph.managed):
                    dropped = Hazard(
                        Fault.DROPPED_WRITE, name, choice.conditions, choice.place, "it is dropped"
                    )
                    step.hazards = [*step.hazards, dropped]
        return [
            Route((), when, "", choice.place, exit=Exit(names, updates)) for when, names in options
        ]


def _orphans(step: Step, choice: Choice, nodes: Collection[str]) -> Iterator[UnknownName]:
    for label in (target.label for target in choice.targets if target.label.op == "const"):
        if label.tag != END and label.tag not in nodes and FALSE not in choice.conditions:
            claim = f"`{step.name}` hands over to"
            effect = "and no graph is around it, so the call raises `ParentCommand`"
            yield UnknownName(
                str(label.tag), "node", [*nodes], claim, effect, choice.place, True, step.name
            )


def _given_none(found: Sequence[Choice], place: Span | None) -> Iterator[Hazard]:
    """The first router takes its label from the input, where a caller may have put None."""
    for choice in found:
        for label in (target.label for target in choice.targets if target.label.op == "key"):
            when = (*choice.conditions, holds(label, NONE))
            detail = "takes it for the name of the first node"
            yield Hazard(Fault.NONE_USE, label.tag, when, place and choice.place, detail)


def _any_like(values: Sequence[Term]) -> Term:
    options = [each for value in values for each in leaves(value) if each is not ABSENT]
    if options and all(each.op == "const" for each in options):
        return one_of(dict.fromkeys(options), lambda: symbol(bool))
    return symbol()
