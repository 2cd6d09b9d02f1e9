"""What Burr's own functions do when an action calls them."""

from typing import Any

from burr.core import State
from burr.core.graph import GraphBuilder

from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    Overlay,
    Record,
    as_list,
    as_mapping,
    call_method,
    content,
    freeze,
    known_items,
    needs_value,
    or_default,
    peek,
)
from burr_validate.interpreter.libraries.models import model_view
from burr_validate.terms import algebra
from burr_validate.terms.concrete import NotConcrete
from burr_validate.terms.logic import choose, spread
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.term import ABSENT, FALSE, NONE, Term, const, leaves, live, lost, sequence

_EMPTY = sequence("list", ())
_STARTS = {"append": _EMPTY, "extend": _EMPTY, "increment": const(0)}
# Calls that only put a graph together. With known arguments they are carried out.
_ASSEMBLY = frozenset(
    "Action.with_name Condition.expr Condition.safe_expr Condition.when GraphBuilder "
    "GraphBuilder.build GraphBuilder.with_actions GraphBuilder.with_graph Input Result "
    "GraphBuilder.with_transitions RunnableGraph RunnableGraph.create bind create_action".split()
)


class BurrOverlay(Overlay):
    def __init__(self, schema: type | None) -> None:
        self._schema = schema

    def method(self, m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
        if record.style != "immutable":
            return _dump(m, record, name, call)
        if name == "update":
            return _new_state(m, record, call.keywords, call)
        if name in _STARTS:
            grown = {
                each: _grown(m, name, record.value(each), value, call)
                for each, value in call.keywords.entries.items()
            }
            return _new_state(m, record, call.keywords._replace(entries=grown), call)
        if name == "wipe":
            return _wipe(m, record, call)
        if name == "subset":
            names = sequence("tuple", tuple(call.args)) if call.complete else lost()
            return m.allocate(_keep(m, record, names, call))
        if name == "merge" and call.args:
            other = as_mapping(m, call.args[0], call.node)
            return _new_state(m, record, other._replace(style="dict"), call)
        if name in ("get_all", "serialize"):
            return m.allocate(record._replace(style="dict"))
        return m.allocate(record) if name == "with_typing_system" else None

    def attribute(self, m: Interpreter, record: Record, name: str) -> Term | None:
        if record.style != "immutable":
            return None
        if name != "data":
            return None if name.startswith("_") or hasattr(State, name) else ABSENT
        if self._schema is None or record.view is None:
            return m.allocate(record._replace(style="dict"))
        view = model_view(self._schema)
        return m.allocate(record._replace(style="model", view=view, cls=self._schema))

    def call(self, m: Interpreter, callee: Any, call: Call) -> Term | None:
        if callee is State:
            given = call.get(0, "initial_values")
            record = as_mapping(m, given, call.node) if given else NO_KEYWORDS
            return m.allocate(record._replace(style="immutable"))
        if str(getattr(callee, "__module__", "")).startswith(("burr.core.", "burr_validate.")):
            if getattr(callee, "__qualname__", "") in _ASSEMBLY:
                return _assemble(m, callee, call)
        return None


def _dump(m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
    """A typed action's `model_dump` gives a few known fields, which are no longer the state."""
    if name != "model_dump" or record.style != "model" or record.view is None:
        return None
    fields = {each: peek(m, record, each) for each in sorted(record.view.visible or ())}
    copy = m.allocate(Record("model", fields, cls=record.cls))
    return call_method(m, copy, name, call)


def _new_state(m: Interpreter, record: Record, changes: Record, call: Call) -> Term:
    place = m.place(call.node)
    simple = changes.closed and not any(
        value.op == "ite" and ABSENT in leaves(value) for value in changes.entries.values()
    )
    new = record.written(changes.entries, place) if simple else record.updated(changes, place)
    m.findings.add_update(changes.entries, m.conditions, place)
    return m.allocate(new._replace(lineage=new.lineage | {len(m.findings.updates) - 1}))


def _grown(m: Interpreter, how: str, old: Term, value: Term, call: Call) -> Term:
    needs_value(m, old, call.node, f"calls `{how}` for it", ValueError)
    start = or_default(content(m, old), _STARTS[how])

    def grow(given: Term) -> Term:
        if given is ABSENT:
            return ABSENT
        if how == "append":
            return algebra.append(start, given)
        given = as_list(m, given, call.node) if how == "extend" else freeze(m, given)
        return algebra.add(start, given)

    return spread(value, grow) if algebra.is_absent(value) is not FALSE else grow(value)


def _named(m: Interpreter, names: Term, call: Call) -> list[tuple[Term, str]] | None:
    items = known_items(m, names)
    if items is None or any(name.op != "const" for _, name in items):
        m.gap("it deletes keys that are computed at run time", call.node)
        return None
    return [(there, name.tag) for there, name in items]


def _wipe(m: Interpreter, record: Record, call: Call) -> Term:
    delete, keep = call.get(0, "delete") or NONE, call.get(1, "keep") or NONE
    names = None if delete is NONE else _named(m, delete, call)
    if delete is NONE:
        new = _keep(m, record, keep, call)
    elif names is None:
        new = record.loosened()
    else:
        gone = {name: choose(there, ABSENT, record.value(name)) for there, name in names}
        new = record.written(gone, m.place(call.node))
    m.findings.add_update([name for _, name in names or ()], m.conditions, m.place(call.node))
    return m.allocate(new._replace(lineage=new.lineage | {len(m.findings.updates) - 1}))


def _keep(m: Interpreter, record: Record, keep: Term, call: Call) -> Record:
    names = _named(m, keep, call)
    if names is None:
        return record.loosened()
    entries = {name: choose(there, record.value(name), ABSENT) for there, name in names}
    return record._replace(entries=entries, shared=FALSE, loose=FALSE)


def _concrete(m: Interpreter, value: Term) -> Any:
    value = freeze(m, value)
    if value.op in ("const", "live"):
        held = value.tag.held if value.op == "live" else value.tag
        if type(held).__module__.startswith("burr_validate.interpreter"):
            raise NotConcrete
        return held
    if value.op in ("list", "tuple"):
        return (value.kind or list)(_concrete(m, item) for item in value.args)
    raise NotConcrete


def _assemble(m: Interpreter, function: Any, call: Call) -> Term | None:
    def keyword(value: Term) -> Any:
        try:
            return _concrete(m, value)
        except NotConcrete:
            if function.__qualname__ != "bind":
                raise
            return StandIn()

    try:
        args = [_concrete(m, arg) for arg in call.args]
        keywords = {name: keyword(value) for name, value in call.keywords.entries.items()}
        if args and isinstance(args[0], GraphBuilder) and function.__name__ != "build":
            if m.memo.get(live(args[0])) != m.conditions:  # The user's own, or changed on one path.
                return None
        result = function(*args, **keywords) if call.complete and call.keywords.closed else None
    except (NotConcrete, ValueError, TypeError, AttributeError):
        return None
    if result is None:
        return None
    m.memo.setdefault(live(result), m.conditions)
    return live(result)
