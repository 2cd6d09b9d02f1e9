"""What crosses between a graph and one that runs inside it."""

from burr_validate.frameworks.langgraph.messages import as_messages
from burr_validate.frameworks.langgraph.schemas import Payload, Schemas
from burr_validate.frameworks.langgraph.updates import HANDED_ON
from burr_validate.interpreter.api import Record, shadow
from burr_validate.model.workflow import Child, Step, Workflow
from burr_validate.terms.logic import choose, spread
from burr_validate.terms.names import ScopedName, shown
from burr_validate.terms.shapes import ANY
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, FALSE, NONE, TRUE, Term, key, leaves, lost, symbol
from burr_validate.terms.unknowns import shape_of, unknown


def hand_in(inner: Workflow, schemas: Schemas, outer: Schemas, state: Record | None) -> None:
    """Only the keys of its input schema reach a sub-graph. One with no schema takes them all."""
    if schemas.is_partial:
        inner.initial, inner.others = {}, "unknown"
        return
    if not schemas.is_root:
        names = schemas.keys_of(schemas.graph.input_schema)
    elif state is None or state.open is not FALSE:
        inner.others = "unknown"
        return
    else:
        view = state.view
        names = [*state.entries, *((view.visible or ()) if view else ())]
        if view is not None and view.visible is None and state.shared is not FALSE:
            inner.others = "unknown" if isinstance(view.special, Payload) else "inherited"
    given = {}
    for name in names:
        value = state.value(name) if state else symbol()
        value = spread(value, lambda each: _taken_in(each, name, schemas, outer))
        given[name] = shadow(value, inner.initial.get(name, ABSENT))
    inner.initial = {**inner.initial, **given}


def with_memory(inner: Workflow, schemas: Schemas, checkpointer: object) -> None:
    """A sub-graph may opt out of its parent's store, or keep its state from one run to the next."""
    if checkpointer is False:
        inner.store = "none"
    elif checkpointer is not None:
        kept = {name: choose(lost(bool), lost(), ABSENT) for name in schemas.channels}
        inner.initial = {
            **inner.initial,
            **{name: shadow(inner.initial_value(name), value) for name, value in kept.items()},
        }


def _taken_in(value: Term, name: str, schemas: Schemas, outer: Schemas) -> Term:
    """An input is a write like any other, so it goes through the key's reducer."""
    channel = schemas.channels.get(name)
    if value is ABSENT or channel is None:
        return value
    if channel.merges_messages and channel.empty is not ABSENT:
        return as_messages(value, outer.message_lists)
    value = schemas.as_read(name, value)
    if channel.reduce is None or channel.adds or channel.empty is ABSENT or value.keys:
        return value
    return channel.reduce(channel.empty, value)


def _outputs(inner: Workflow) -> list[str]:
    if inner.output_keys is not None:
        return list(inner.output_keys)
    names = [*inner.initial]
    for step in inner.steps.values():
        names += [*step.changes, *(name for child in step.children for name in child.outputs or ())]
    return [name for name in dict.fromkeys(names) if not isinstance(name, ScopedName)]


def _is_open(inner: Workflow) -> bool:
    return any(step.open is not FALSE for step in inner.steps.values())


def as_node(step: Step, inner: Workflow, outer: Schemas) -> None:
    """Makes a step of a whole graph. What that hands back replaces a state with no schema."""
    outputs = [name for name in _outputs(inner) if outer.is_root or name in outer.channels]
    step.children = [Child(inner, (), outputs)]
    has_more = inner.output_keys is None and (_is_open(inner) or inner.others == "unknown")
    if has_more or outer.is_partial:
        step.open = TRUE
    if outer.is_root:
        clears = {each.clears for each in inner.steps.values()}
        if inner.output_keys is not None or clears == {TRUE}:
            step.clears = TRUE
        elif clears - {FALSE}:
            step.clears = lost(bool)


def result_of(inner: Workflow) -> Record:
    """What `invoke` gives the node that runs a graph."""
    steps = inner.steps.values()
    written = {name for each in steps for name in each.changes}
    is_open = _is_open(inner) or any(map(is_graph, steps))
    values = {
        name: _reply(inner, name) if is_open or name in written else inner.initial_value(name)
        for name in _outputs(inner)
    }
    has_more = inner.output_keys is None and (is_open or inner.others != "absent")
    opens = TRUE if has_more else FALSE
    return Record("dict", values, open=opens, places=dict.fromkeys(values, HANDED_ON))


def _reply(inner: Workflow, name: str) -> Term:
    """What a key holds in the end. Its class is known if only one parsed reply is put there."""
    changes = (step.after(name) or key(name) for step in inner.steps.values())
    written = {each for value in changes for each in leaves(value)} - {key(name), NONE}
    is_known = len(written) == 1 and inner.initial_value(name) is ABSENT
    is_known = is_known and not any(map(is_graph, inner.steps.values()))
    shape = shape_of(written.pop()) if is_known else ANY
    return unknown(shape, Origin.REPLY) if shape.parsed else symbol()


def is_graph(step: Step) -> bool:
    return any(child.outputs is not None for child in step.children)


def jumps_out(inner: Workflow) -> list[str]:
    """The nodes of the graph around it to which a sub-graph jumps."""
    routes = (r for step in inner.steps.values() for fork in step.forks for r in fork.routes)
    return [shown(name) for route in routes if route.exit for name in route.exit.targets]
