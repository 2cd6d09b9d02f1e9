"""Puts the nodes, edges and sub-graphs of one LangGraph graph together."""

from collections.abc import Iterable, Sequence
from typing import Any

from langgraph.constants import END, START
from langgraph.graph.state import CompiledStateGraph

from burr_validate.frontends.langgraph.dialect import LangGraphDialect
from burr_validate.frontends.langgraph.handlers import divert_failures
from burr_validate.frontends.langgraph.nodes import Body, Leaving, NodeReader, bare
from burr_validate.frontends.langgraph.routing import Choice, ForkMaker, Routes, Target
from burr_validate.frontends.langgraph.schemas import Payload, Schemas
from burr_validate.model.logic import all_of, cases
from burr_validate.model.terms import ABSENT, FALSE, TRUE, Term, outside, shown
from burr_validate.model.workflow import (
    Child,
    Exit,
    Fault,
    Fork,
    Halt,
    Hazard,
    Join,
    Route,
    Step,
    Words,
    Workflow,
)
from burr_validate.source.files import Sources
from burr_validate.source.instances import field_defaults
from burr_validate.source.machine import Machine
from burr_validate.source.records import Record, View, overlay
from burr_validate.source.values import freeze, record_of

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
        self.graph: Any = target.builder if self._compiled else target
        self._sources = sources
        self._parent = parent
        self._lineage: tuple[Any, ...] = (*(parent._lineage if parent else ()), self.graph)
        self.schemas = Schemas(self.graph, sources)
        self._nodes = NodeReader(sources, LangGraphDialect(self._call_sub_graph), self.schemas)
        self._routes = Routes(self.graph.nodes, self._send, self._constants)
        self._steps: dict[str, Step] = {}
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
            origin=graph,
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
        step.deferred, step.internal = spec.defer, spec.is_error_handler
        runnable, body = bare(spec.runnable), Body([], [])
        if isinstance(runnable, CompiledStateGraph) and (inner := self._inner(runnable, state)):
            outputs = [name for name in inner[1] if name in self.schemas.channels]
            step.children = [Child(inner[0], (), outputs)]
        else:
            self._called = []
            body = self._nodes.node(step, runnable, state)
            step.children = self._called
        if self.schemas.is_opaque:
            step.gaps = ["its state is one value with a reducer, and has no keys to follow"]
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
                overlay(state.value(name), workflow.initial.get(name, ABSENT))
                if state
                else outside()
            )
            for name in reader.schemas.keys_of(reader.graph.input_schema)
        }
        workflow.initial = {**workflow.initial, **given}
        return workflow, reader.schemas.keys_of(reader.graph.output_schema)

    def _call_sub_graph(self, m: Machine, compiled: Any, given: Term) -> Term:
        """A graph that a node invokes itself."""
        record = record_of(m, given)
        if record is not None:
            record = record._replace(entries={n: freeze(m, v) for n, v in record.entries.items()})
        called = self._called
        inner = self._inner(compiled, record)
        if inner is None:
            m.gap("it invokes a graph that is not read")
            return outside()
        workflow, outputs = inner
        called.append(Child(workflow, m.guard))
        steps = workflow.steps.values()
        m.interrupt = m.interrupt or next(
            (each.interrupt for each in steps if each.interrupt), None
        )
        m.raises |= bool(workflow.halts) or any(each.raises for each in steps)
        written = {name for each in steps for name in each.changes}
        is_open = any(each.children or each.loose is not FALSE for each in steps)
        values = {
            n: outside() if is_open or n in written else workflow.initial_value(n) for n in outputs
        }
        return m.allocate(Record("dict", values))

    def _send(self, name: str, target: Target) -> tuple[str, dict[str, Term]]:
        """A node that is sent a payload sees nothing else, so it is read anew as its own step."""
        record = target.payload
        variants = self._variants.setdefault((name, record and (record.cls or dict)), [])
        if len(variants) < (_MOST_VARIANTS if record else 1):
            step_id = f"{name}\0{len(self._steps)}"
            variants.append((step_id, Payload(step_id)))
            self._steps[step_id] = Step(name)
            state = None
            if record is not None:
                fields = field_defaults(record.cls) if record.style == "model" else None
                view = View(fields and frozenset(fields), variants[-1][1])
                state = Record(record.style, {}, view, TRUE, cls=record.cls)
            called = self._called
            self._read_node(step_id, state)
            self._called = called
        step_id, asked = variants[-1]
        payload: dict[str, Term] = {}
        if record is not None:
            self._payloads.append((payload, asked, record))
        return step_id, payload

    def _constants(self, name: str) -> list[Term] | None:
        steps = self._steps.values()
        values = [write.value for step in steps for write in step.writes if write.key == name]
        if any(step.loose is not FALSE or step.children for step in steps):
            return None
        known = values and all(value.op == "const" for value in values)
        return list(dict.fromkeys(values)) if known else None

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
            first, *others = self._forks(
                step, ForkMaker(self._routes, branch.ends, True), found, True
            )
            forks += [first._replace(hazards=hazards), *others]
        step.forks = forks
        if spec and not spec.is_error_handler:
            default = getattr(getattr(graph, "_node_defaults", None), "error_handler", None)
            if spec.error_handler_node or default:
                divert_failures(step, spec.error_handler_node)

    def _forks(
        self, step: Step, maker: ForkMaker, found: Sequence[Choice], after: bool
    ) -> list[Fork]:
        forks = maker.forks(found, after)
        if maker.is_open:
            step.may_reach = list(self.graph.nodes)
            step.gaps = [*step.gaps, "where it leads is not known: give it a path map or a Literal"]
        return forks

    def _commands(self, step: Step, body: Body, ends: dict[str, str]) -> list[Fork]:
        gotos = body.gotos
        if ends and step.loose is not FALSE:  # What it returns is not known.
            gotos = [Choice((), [Target(outside())], None)]
        if step.children and step.children[0].outputs is not None:
            return [Fork([Route(()), *(Route((n,), FALSE) for n in ends if n in self.graph.nodes)])]
        first, *others = self._forks(step, ForkMaker(self._routes, ends, False), gotos, False)
        exits = [route for leaving in body.exits for route in self._exits(step, leaving)]
        return [first._replace(routes=[*exits, *first.routes]), *others]

    def _exits(self, step: Step, leaving: Leaving) -> list[Route]:
        """A command for the parent names its nodes and keys."""
        choice, parent = leaving.choice, self._parent
        names = []
        for target in choice.targets if parent else ():
            assert parent is not None
            for _, label in cases(target.label):
                name = str(getattr(label.tag, "value", label.tag))
                if label.op != "const" or label is not target.label:
                    step.gaps = [*step.gaps, "where it jumps in the parent graph is not known"]
                elif target.sent and name in parent.graph.nodes:
                    names.append(parent._send(name, Target(label, True))[0])
                elif name != END:
                    names.append(name)
        updates = {}
        for name, value in leaving.updates.items() if parent else ():
            assert parent is not None
            if name in parent.schemas.channels:
                updates[name] = value
            elif name not in self.schemas.channels:
                dropped = Hazard(
                    Fault.DROPPED_WRITE, name, choice.guard, choice.place, "it is dropped"
                )
                step.hazards = [*step.hazards, dropped]
        return [Route((), all_of(choice.guard), "", choice.place, exit=Exit(tuple(names), updates))]
