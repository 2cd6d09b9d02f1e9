"""Puts the nodes, edges and sub-graphs of one LangGraph graph together."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from burr_validate.frameworks.langgraph import versions
from burr_validate.frameworks.langgraph.handlers import (
    DEFAULT_HANDLER,
    divert_failures,
    with_default_handler,
)
from burr_validate.frameworks.langgraph.nodes import Body, Leaving, NodeReader
from burr_validate.frameworks.langgraph.overlay import LangGraphOverlay
from burr_validate.frameworks.langgraph.routing import Choice, ForkMaker, Routes, Target
from burr_validate.frameworks.langgraph.runnables import bare
from burr_validate.frameworks.langgraph.schemas import Payload, Schemas
from burr_validate.frameworks.langgraph.updates import HANDED_ON
from burr_validate.interpreter.api import Interpreter, Record, View, freeze, record_of, shadow
from burr_validate.interpreter.libraries.constructors import field_defaults
from burr_validate.model.workflow import (
    Child,
    Exit,
    Fault,
    Fork,
    Gap,
    Halt,
    Hazard,
    Join,
    Route,
    Step,
    Words,
    Workflow,
)
from burr_validate.syntax.files import Sources
from burr_validate.terms.algebra import equal
from burr_validate.terms.logic import all_of
from burr_validate.terms.names import SentStep, shown
from burr_validate.terms.term import ABSENT, FALSE, TRUE, Term, const, key, lost, symbol
from langgraph.constants import END, START
from langgraph.graph.state import CompiledStateGraph

_WORDS = Words(
    reads="the schema of its state parameter",
    writes="any schema of the graph",
    keep_update="return the new value in the node's update",
    demand="the result of `interrupt()`",
    store="checkpointer",
)
_MOST_VARIANTS = 8  # Of one node, each for a different `Send`. Further ones share the last.
_DEEPEST = 12


class GraphReader:
    def __init__(self, target: Any, sources: Sources, parent: "GraphReader | None" = None) -> None:
        self._compiled = target if isinstance(target, CompiledStateGraph) else None
        origin = target.builder if self._compiled else target
        self.graph: Any = with_default_handler(origin)
        self._sources = sources
        self._parent = parent
        self._lineage: tuple[Any, ...] = (*(parent._lineage if parent else ()), origin)
        self.schemas = Schemas(self.graph, sources)
        self._nodes = NodeReader(sources, LangGraphOverlay(self._call_sub_graph), self.schemas)
        self._routes = Routes(self.graph.nodes, self._send, self._written)
        self._destinations: Collection[str] = ()  # As declared for the node being read.
        self._jumps_anywhere = False  # A sub-graph of that node jumps to a place not known.
        self._steps: dict[str, Step] = {}
        self._index: tuple[int, dict[str, list[Term]], bool] = (0, {}, False)
        self._unwired: list[tuple[str, Step, Body]] = []
        self._called: list[Child] = []
        self._variants: dict[tuple[str, Any], list[tuple[str, Payload]]] = {}
        self._payloads: list[tuple[dict[str, Term], Payload, Record]] = []

    def read(self) -> Workflow:
        graph, schemas = self.graph, self.schemas
        self._steps.update({name: Step(name) for name in graph.nodes})
        for name, spec in graph.nodes.items():
            self._read_node(name, None if schemas.is_opaque else schemas.state(spec.input_schema))
        edges: dict[str, list[str]] = {}
        for source, target in sorted(graph.edges):
            edges.setdefault(source, []).append(target)
        start = Step("") if START in edges or graph.branches.get(START) else None
        if start:
            self._wire(START, start, Body([], []), edges)
        for name, step, body in self._unwired:  # A `Send` adds to the list.
            self._wire(name, step, body, edges)
        self._forget_unsent()
        for payload, asked, record in self._payloads:
            payload.update({term.tag: record.value(name) for name, term in asked.items()})
        workflow = Workflow(
            self._steps,
            start,
            schemas.defaults(),
            halts_known=True,
            may_stop=True,
            joins=[
                Join(frozenset(s), to) for s, to in sorted(graph.waiting_edges) if to in graph.nodes
            ],
            reducers=schemas.reducers,
            adding=schemas.adding,
            expectations=schemas.expectations({n: s.input_schema for n, s in graph.nodes.items()}),
            known_keys=list(schemas.channels),
            words=_WORDS,
            origin=self._lineage[-1],
        )
        if compiled := self._compiled:
            self.add_halts(
                workflow, compiled.interrupt_before_nodes, compiled.interrupt_after_nodes
            )
        return workflow

    def add_halts(self, workflow: Workflow, before: Iterable[str], after: Iterable[str]) -> None:
        workflow.halts = [
            *workflow.halts,
            *(
                Halt(
                    name, tuple(s for s in self._steps if name in ("*", shown(s))), is_before, True
                )
                for names, is_before in ((before, True), (after, False))
                for name in names
            ),
        ]

    def _read_node(self, step_id: str, state: Record | None) -> None:
        step = self._steps[step_id]
        spec = self.graph.nodes[step.name]
        step.deferred, step.internal = spec.defer, versions.is_error_handler(spec)
        runnable, body = bare(spec.runnable), Body([], [])
        self._destinations, self._jumps_anywhere = spec.ends or (), False
        if isinstance(runnable, CompiledStateGraph) and (inner := self._inner(runnable, state)):
            outputs = [name for name in inner[1] if name in self.schemas.channels]
            step.children = [Child(inner[0], (), outputs)]
        else:
            self._called = []
            body = self._nodes.node(step, runnable, state)
            step.children = self._called
            if jumps := [name for child in step.children for name in _jumps(child.workflow)]:
                step.may_reach = [name for name in jumps if name in self.graph.nodes]
                step.gaps = [*step.gaps, Gap("a graph that it invokes jumps into this one")]
        if self._jumps_anywhere:
            step.may_reach = list(self.graph.nodes)
        if self.schemas.is_opaque:
            step.gaps = [Gap("its state is one value with a reducer, and has no keys to follow")]
        self._unwired.append((step.name, step, body))

    def _inner(self, compiled: Any, state: Record | None) -> tuple[Workflow, list[str]] | None:
        """A sub-graph that is given this state, and the keys that it hands back."""
        if compiled.builder in self._lineage or len(self._lineage) > _DEEPEST:
            return None
        reader = GraphReader(compiled, self._sources, self)
        if reader.schemas.is_root or self.schemas.is_root:
            return None
        workflow = reader.read()
        given = {
            name: (
                shadow(state.value(name), workflow.initial.get(name, ABSENT)) if state else symbol()
            )
            for name in reader.schemas.keys_of(reader.graph.input_schema)
        }
        workflow.initial = {**workflow.initial, **given}
        return workflow, reader.schemas.keys_of(reader.graph.output_schema)

    def _call_sub_graph(self, m: Interpreter, compiled: Any, given: Term) -> Term:
        """A graph that a node invokes itself."""
        record = record_of(m, given)
        if record is not None:
            record = record._replace(entries={n: freeze(m, v) for n, v in record.entries.items()})
        called = self._called
        inner = self._inner(compiled, record)
        if inner is None:
            m.gap("it invokes a graph that is not read")
            return symbol()
        workflow, outputs = inner
        called.append(Child(workflow, m.conditions))
        steps = workflow.steps.values()
        m.findings.interrupt = m.findings.interrupt or next(
            (each.interrupt for each in steps if each.interrupt), None
        )
        m.findings.raises |= bool(workflow.halts) or any(each.raises for each in steps)
        written = {name for each in steps for name in each.changes}
        is_open = any(each.children or each.loose is not FALSE for each in steps)
        values = {
            n: symbol() if is_open or n in written else workflow.initial_value(n) for n in outputs
        }
        return m.allocate(Record("dict", values, places=dict.fromkeys(values, HANDED_ON)))

    def _send(self, name: str, target: Target) -> tuple[str, dict[str, Term]]:
        """A node that is sent a payload sees nothing else, so it is read anew as its own step."""
        record = target.payload
        variants = self._variants.setdefault((name, record and (record.cls or dict)), [])
        if len(variants) < (_MOST_VARIANTS if record else 1):
            step_id = SentStep(name, len(self._steps))
            variants.append((step_id, Payload(step_id)))
            self._steps[step_id] = Step(name)
            state = None
            if record is not None:
                fields = field_defaults(record.cls) if record.style == "model" else None
                view = View(fields and frozenset(fields), variants[-1][1])
                state = Record(record.style, {}, view, TRUE, cls=record.cls)
            reading = self._called, self._destinations, self._jumps_anywhere
            self._read_node(step_id, state)
            self._called, self._destinations, self._jumps_anywhere = reading
        last, asked = variants[-1]
        payload: dict[str, Term] = {}
        if record is not None:
            self._payloads.append((payload, asked, record))
        return last, payload

    def _forget_unsent(self) -> None:
        """A node that is only ever sent payloads is never given the state."""
        if not self._variants:
            return
        steps = [step for _, step, _ in self._unwired]
        routes = [route for step in steps for fork in step.forks for route in fork.routes]
        given = {name for route in routes for name in route.targets}
        given.update(target for _, target in (*self.graph.edges, *self.graph.waiting_edges))
        for name, _ in self._variants:
            if name not in given and not any(step.may_reach for step in steps):
                self._steps[name].gaps = ()

    def _written(self, name: str) -> list[Term]:
        count, by_key, is_open = self._index
        if count != len(self._steps):  # A `Send` adds steps.
            steps, by_key = self._steps.values(), {}
            for write in (write for step in steps for write in step.writes):
                if write.value != key(write.key):
                    by_key.setdefault(write.key, []).append(write.value)
            is_open = any(step.loose is not FALSE or _is_graph(step) for step in steps)
            self._index = len(steps), by_key, is_open
        return [*by_key.get(name, ()), *([lost()] if is_open else [])]

    def _wire(self, name: str, step: Step, body: Body, edges: dict[str, list[str]]) -> None:
        graph, spec = self.graph, self.graph.nodes.get(name)
        forks: list[Fork] = []
        if targets := [target for target in edges.get(name, ()) if target != END]:
            unknown = next((target for target in targets if target not in graph.nodes), None)
            known = tuple(target for target in targets if target in graph.nodes)
            forks.append(Fork((Route(known, unknown=unknown),)))
        if spec and (spec.ends or body.exits or any(choice.targets for choice in body.gotos)):
            forks += self._commands(step, body, {end: end for end in spec.ends or ()})
        for branch in graph.branches.get(name, {}).values():
            schema = branch.input_schema or (spec.input_schema if spec else graph.state_schema)
            also = () if branch.input_schema else step.changes if spec else self.schemas.channels
            state = None if self.schemas.is_opaque else self.schemas.state(schema, also)
            found, hazards = self._nodes.router(step, bare(branch.path), state)
            # No node has written anything when the first router runs.
            routes = self._routes if spec else self._routes._replace(written=lambda name: [])
            first, *others = self._forks(step, ForkMaker(routes, branch.ends, True), found, True)
            forks += [first._replace(hazards=hazards), *others]
        step.forks = forks
        if spec and not versions.is_error_handler(spec):
            if (handler := versions.error_handler_of(spec) or DEFAULT_HANDLER) in graph.nodes:
                divert_failures(step, handler)

    def _forks(
        self, step: Step, maker: ForkMaker, found: Sequence[Choice], after: bool
    ) -> list[Fork]:
        forks = maker.forks(found, after)
        if maker.is_open:
            step.may_reach = list(self.graph.nodes)
            step.gaps = [
                *step.gaps,
                Gap("where it leads is not known: give it a path map or a Literal"),
            ]
        return forks

    def _commands(self, step: Step, body: Body, ends: dict[str, str]) -> list[Fork]:
        gotos = body.gotos
        if ends and step.loose is not FALSE:  # What it returns is not known.
            gotos = [Choice((), [Target(symbol())], None)]
        if _is_graph(step):
            return [Fork([Route(()), *(Route((n,), FALSE) for n in ends if n in self.graph.nodes)])]
        first, *others = self._forks(step, ForkMaker(self._routes, ends, False), gotos, False)
        exits = [route for leaving in body.exits for route in self._exits(step, leaving)]
        return [first._replace(routes=[*exits, *first.routes]), *others]

    def _exits(self, step: Step, leaving: Leaving) -> list[Route]:
        """A command for the parent names its nodes and keys."""
        choice, parent = leaving.choice, self._parent
        options: list[tuple[Term, tuple[str, ...]]] = [(all_of(choice.conditions), ())]
        for target in choice.targets if parent else ():
            assert parent is not None
            options = [
                (all_of((when, test)), names + more)
                for when, names in options
                for test, more in parent._landings(step, target)
            ]
        updates = {}
        for name, value in leaving.updates.items() if parent else ():
            assert parent is not None
            if name in parent.schemas.channels:
                updates[name] = value
            elif name not in self.schemas.channels:
                dropped = Hazard(
                    Fault.DROPPED_WRITE, name, choice.conditions, choice.place, "it is dropped"
                )
                step.hazards = [*step.hazards, dropped]
        return [
            Route((), when, "", choice.place, exit=Exit(names, updates)) for when, names in options
        ]

    def _landings(self, step: Step, target: Target) -> list[tuple[Term, tuple[str, ...]]]:
        """Where in this graph a jump out of a sub-graph's step lands, and when."""
        label = target.label
        if label.op == "const":
            names = [(TRUE, str(getattr(label.tag, "value", label.tag)))]
        else:
            names = [(equal(label, const(name)), name) for name in self._destinations]
        if not names:
            step.gaps = [
                *step.gaps,
                Gap("where it jumps is not known: give its graph `destinations`"),
            ]
            self._jumps_anywhere = True
            return [(TRUE, ())]
        found: list[tuple[Term, tuple[str, ...]]] = []
        for test, name in names:
            if target.sent and name in self.graph.nodes:
                name = self._send(name, Target(label, True))[0]
            found.append((test, () if name == END else (name,)))
        return found


def _is_graph(step: Step) -> bool:
    return any(child.outputs is not None for child in step.children)


def _jumps(workflow: Workflow) -> list[str]:
    """The nodes of the graph around it to which a sub-graph jumps."""
    routes = (r for step in workflow.steps.values() for fork in step.forks for r in fork.routes)
    return [shown(name) for route in routes if route.exit for name in route.exit.targets]
