"""Reads the nodes of one LangGraph graph, and of the graphs inside it."""

from collections.abc import Collection, Iterable
from typing import Any

from langgraph.constants import END, START
from langgraph.graph.state import CompiledStateGraph

from burr_validate.frameworks.langgraph import chats, lifetimes, runtime, subgraphs, versions
from burr_validate.frameworks.langgraph.agents import delegation, offers
from burr_validate.frameworks.langgraph.agents.functional import (
    PREVIOUS,
    builder_of,
    is_entrypoint,
    stands_for_entrypoint,
)
from burr_validate.frameworks.langgraph.agents.tools import invoked_tools
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.expectations import expectations
from burr_validate.frameworks.langgraph.handlers import with_default_handler
from burr_validate.frameworks.langgraph.nodes import NodeBody, NodeReader
from burr_validate.frameworks.langgraph.overlay import GraphCall, Host
from burr_validate.frameworks.langgraph.routing import Routes, Target, allowed, frozen
from burr_validate.frameworks.langgraph.schemas import Payload, Schemas
from burr_validate.frameworks.langgraph.semantics import SEMANTICS
from burr_validate.frameworks.langgraph.wiring import Parent, Wiring
from burr_validate.interpreter.api import Interpreter, Record, View, field_defaults, record_of
from burr_validate.model.workflow import Child, Gap, Halt, Join, Step, Workflow, Write
from burr_validate.project.files import Sources
from burr_validate.terms.algebra import equal
from burr_validate.terms.logic import all_of
from burr_validate.terms.names import SentStep, shown
from burr_validate.terms.term import FALSE, TRUE, Term, const, key, lost, symbol

_MOST_VARIANTS = 8  # Of one node, each for a different `Send`. Further ones share the last.
_DEEPEST = 12


class _Reading:
    """What is learnt about one node from the graphs that it runs."""

    def __init__(self, destinations: Collection[str] = ()) -> None:
        self.destinations = destinations  # As declared for it.
        self.jumps_anywhere = False  # One of its sub-graphs jumps to a place not known.
        self.called: list[Child] = []


class GraphReader:
    def __init__(
        self,
        target: Any,
        sources: Sources,
        is_async: bool,
        parent: "GraphReader | None" = None,
        outer_tools: Collection[int] = (),
    ) -> None:
        """`is_async` says which form to read of a hook or a tool that has both."""
        origin = builder_of(target)
        is_compiled = origin is not target
        self._before: list[str] = [*target.interrupt_before_nodes] if is_compiled else []
        self._after: list[str] = [*target.interrupt_after_nodes] if is_compiled else []
        self.graph: Any = with_default_handler(origin)
        self._sources = sources
        self._lineage: tuple[Any, ...] = (*(parent._lineage if parent else ()), origin)
        self.schemas = Schemas(self.graph, sources)
        keys, reducers = self.schemas.channels, self.schemas.reducers
        self._host = Host(
            keys, reducers, self._call_sub_graph, invoked_tools, is_async, outer_tools
        )
        self._nodes = NodeReader(sources, self.schemas, self._host)
        self._wiring = Wiring(
            self.schemas,
            self._nodes,
            Routes(self.graph.nodes, self._send, self._written, self.schemas.choices),
            (
                Parent(parent.schemas.channels, parent.schemas.is_root, parent._landings)
                if parent
                else None
            ),
        )
        self._outer_gates = parent._nodes.agent.gates() if parent else ()
        self._reading = _Reading()
        self._steps: dict[str, Step] = {}
        self._index: tuple[int, dict[str, list[Term]], bool] = (0, {}, False)
        self._unwired: list[tuple[Step, NodeBody]] = []
        self._variants: dict[tuple[str, Any], list[tuple[str, Payload]]] = {}
        self._payloads: list[tuple[dict[str, Term], Payload, Record]] = []

    def read(
        self, before: Iterable[str] = (), after: Iterable[str] = (), is_outermost: bool = False
    ) -> Workflow:
        """`before` and `after` are interrupts beside the graph's own.

        It `is_outermost` if some call is known to run it with no graph around it.
        """
        graph, schemas, steps = self.graph, self.schemas, self._steps
        self._before += before
        self._after += after
        steps.update({name: Step(name) for name in graph.nodes})
        for name, spec in graph.nodes.items():
            self._read_node(steps[name], schemas.state(spec.input_schema))
        has_start = graph.branches.get(START) or any(source == START for source, _ in graph.edges)
        start = Step("") if has_start else None
        if start:
            self._wiring.wire(START, start, NodeBody())
        for step, body in self._unwired:  # A `Send` adds to the list.
            self._wiring.wire(step.name, step, body)
        for step, body in self._unwired:
            step.hazards = [*step.hazards, *offers.unserved(step, body.offers, steps)]
        self._forget_unsent()
        for payload, asked, record in self._payloads:
            names = [*asked, *record.entries, *(() if record.closed else schemas.channels)]
            payload.update({asked[n].tag: record.value(n) for n in names if isinstance(n, str)})
        lifetimes.fade(steps.values(), start, schemas.channels)
        conversations = chats.conversations(schemas, steps.values())
        for step in steps.values():
            if {"*", step.name} & {*self._after}:
                lifetimes.lose_after(step, schemas.unsaved)
            step.chats = chats.completed(step, schemas, conversations)
        unknown = self._nodes.agent.unknown_gates(steps, self._outer_gates)
        return Workflow(
            steps,
            start,
            schemas.defaults(),
            halts=[*self._halts(self._before, True), *self._halts(self._after, False)],
            halts_known=True,
            joins=[
                Join(frozenset(s), to) for s, to in sorted(graph.waiting_edges) if to in graph.nodes
            ],
            reducers=schemas.reducers,
            adding=schemas.adding,
            unsaved=schemas.unsaved,
            conversations=conversations,
            expectations=expectations(schemas),
            unknown_names=[*unknown, *(self._wiring.orphans if is_outermost else ())],
            known_keys=list(schemas.channels),
            input_keys=None if schemas.takes_any_key else schemas.keys_of(graph.input_schema),
            output_keys=None if schemas.takes_any_key else schemas.keys_of(graph.output_schema),
            semantics=SEMANTICS,
            origin=self._lineage[-1],
        )

    def _halts(self, names: Iterable[str], is_before: bool) -> Iterable[Halt]:
        for name in names:
            steps = tuple(each for each in self._steps if name in ("*", shown(each)))
            yield Halt(name, steps, is_before, True)

    def _read_node(self, step: Step, state: Record | None) -> None:
        spec, unsaved = self.graph.nodes[step.name], self.schemas.unsaved
        step.deferred, step.internal = spec.defer, versions.is_error_handler(spec)
        # A pause loses what is not saved. After `interrupt`, the node runs again from its start.
        resumes = TRUE if unsaved and {"*", step.name} & {*self._before} else FALSE
        body = self._read_body(step, spec, lifetimes.resumed(state, unsaved, resumes))
        if unsaved and resumes is FALSE and body.pauses is not FALSE:
            resumes = lost(bool) if body.pauses.flags else body.pauses
            body = self._read_body(step, spec, lifetimes.resumed(state, unsaved, resumes))
        for name in unsaved if resumes is not FALSE else ():
            lifetimes.clear(step, name, resumes)
        if self.schemas.is_keyless:  # There is no key that unread code could miss.
            step.gaps = () if step.unread else step.gaps
        elif self.schemas.is_opaque:
            reason = "the state of its graph is one value, and has no keys to follow"
            step.gaps = [Gap(reason, fix="give the graph a schema with fields")]
        if stands_for_entrypoint(spec):
            step.changes = {**step.changes, PREVIOUS: symbol()}
            step.writes = [*step.writes, Write(PREVIOUS, step.changes[PREVIOUS], (), step.location)]
        self._unwired.append((step, body))

    def _read_body(self, step: Step, spec: Any, state: Record | None) -> NodeBody:
        around, reading = self._reading, _Reading(spec.ends or ())
        self._reading = reading
        runnable, body = delegation.worker_of(bare(spec.runnable)), NodeBody()
        if isinstance(runnable, CompiledStateGraph) and (inner := self._inner(runnable, state)):
            subgraphs.as_node(step, inner, self.schemas)
        else:
            body = self._nodes.node(step, runnable, state)
            step.children = reading.called
            if jumps := [n for c in step.children for n in subgraphs.jumps_out(c.workflow)]:
                step.may_reach = [name for name in jumps if name in self.graph.nodes]
                gap = Gap("a graph that it invokes jumps into this one", None, "add it as a node")
                step.gaps = [*step.gaps, gap]
        if reading.jumps_anywhere:
            step.may_reach = list(self.graph.nodes)
        self._reading = around
        return body

    def _inner(
        self, compiled: Any, state: Record | None, how: GraphCall = GraphCall()
    ) -> Workflow | None:
        """A sub-graph that is given this state."""
        if builder_of(compiled) in self._lineage or len(self._lineage) > _DEEPEST:
            return None
        is_async = self._host.is_async if how.is_async is None else how.is_async
        outer_tools = self._nodes.agent.tool_identities() if how.name else ()
        reader = GraphReader(compiled, self._sources, is_async, self, outer_tools)
        workflow = reader.read()
        subgraphs.hand_in(workflow, reader.schemas, self.schemas, state)
        subgraphs.with_memory(workflow, reader.schemas, compiled.checkpointer)
        inherited = [n for n in how.inherits if n != runtime.STORE or compiled.store is None]
        if is_entrypoint(compiled):
            workflow.initial = {**workflow.initial, PREVIOUS: symbol()}
        workflow.initial = {**workflow.initial, **{name: key(name) for name in inherited}}
        return workflow

    def _call_sub_graph(
        self, m: Interpreter, compiled: Any, given: Term, how: GraphCall
    ) -> tuple[Term, bool]:
        """The result of a graph that a node runs itself, and whether that can call `interrupt`."""
        record = record_of(m, given)
        inner = self._inner(compiled, record and frozen(m, record), how)
        if inner is None:
            m.gap("it invokes a graph that holds it, or one that is nested too deeply")
            return symbol(), False
        result = subgraphs.result_of(inner)
        child = Child(inner, m.conditions, None, how.place, how.is_async, how.name)
        self._reading.called.append(child._replace(result=result.entries))
        steps = inner.steps.values()
        interrupt = next((each.interrupt for each in steps if each.interrupt), None)
        m.findings.interrupt = m.findings.interrupt or interrupt
        m.findings.raises |= bool(inner.halts) or any(each.raises for each in steps)
        is_keyless = (
            is_entrypoint(compiled) or Schemas(builder_of(compiled), self._sources).is_opaque
        )
        return symbol() if is_keyless else m.allocate(result), bool(interrupt)

    def _send(self, name: str, target: Target) -> tuple[str, dict[str, Term]]:
        """A node that is sent a payload sees nothing else, so it is read anew as its own step."""
        record = target.payload
        variants = self._variants.setdefault((name, record and (record.cls or dict)), [])
        if len(variants) < (_MOST_VARIANTS if record else 1):
            step_id = SentStep(name, len(self._steps))
            variants.append((step_id, Payload(step_id)))
            step = self._steps[step_id] = Step(name)
            state = None
            if record is not None:
                fields = field_defaults(record.cls) if record.style == "model" else None
                view = View(fields and frozenset(fields), variants[-1][1])
                state = Record(record.style, {}, view, TRUE, cls=record.cls)
            self._read_node(step, state)
        last, asked = variants[-1]
        payload: dict[str, Term] = {}
        if record is not None:
            self._payloads.append((payload, asked, record))
        return last, payload

    def _forget_unsent(self) -> None:
        """A node that is only ever sent payloads is never given the state."""
        if not self._variants:
            return
        steps = [step for step, _ in self._unwired]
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
                    is_free = write.value.flags and write.when and write.value.kind is not list
                    values = allowed(write.value, all_of(write.when)) if is_free else None
                    by_key.setdefault(write.key, []).extend(values or [write.value])
            is_open = any(step.open is not FALSE or subgraphs.is_graph(step) for step in steps)
            self._index = len(steps), by_key, is_open
        return [*by_key.get(name, ()), *([lost()] if is_open else [])]

    def _landings(self, step: Step, target: Target) -> list[tuple[Term, tuple[str, ...]]]:
        """Where in this graph a jump out of a sub-graph's step lands, and when."""
        label = target.label
        if label.op == "const":
            names = [(TRUE, str(getattr(label.tag, "value", label.tag)))]
        else:
            names = [(equal(label, const(name)), name) for name in self._reading.destinations]
        if not names:
            fix = "pass `destinations` when its graph is added as a node"
            step.gaps = [*step.gaps, Gap("where it jumps is not known", None, fix)]
            self._reading.jumps_anywhere = True
            return [(TRUE, ())]
        found: list[tuple[Term, tuple[str, ...]]] = []
        for test, name in names:
            if target.sent and name in self.graph.nodes:
                name = self._send(name, Target(label, True))[0]
            found.append((test, () if name == END else (name,)))
        return found
