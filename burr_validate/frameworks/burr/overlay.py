"""What Burr's own functions do when an action calls them."""

from typing import NamedTuple

from burr.core import State

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.burr.assembly import Assembler
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    Overlay,
    Record,
    Rows,
    as_list,
    as_mapping,
    call_method,
    content,
    entry_hazards,
    freeze,
    known_items,
    model_view,
    needs_value,
    or_default,
    peek,
    record_of,
)
from burr_validate.model.workflow import Expectation, Fault, Hazard
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, cases, choose, spread
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    key,
    leaves,
    lost,
    sequence,
)

_EMPTY = sequence("list", ())
_STARTS = {"append": _EMPTY, "extend": _EMPTY, "increment": const(0)}

_TASK = "burr.core.parallelism:SubGraphTask"
_NEEDS = {"append": "a list", "extend": "a list", "increment": "a whole number"}
_DATA = (bool, int, float, str, bytes, list, tuple, frozenset, dict)


class Growth(NamedTuple):
    """A call of `append`, `extend` or `increment`, which Burr refuses for some stored values."""

    method: str
    key: str
    conditions: PathCondition
    place: Span | None

    def expectation(self, step: str) -> Expectation:
        """For values that are not known until a run is loaded."""
        text = f"`{self.method}` needs {_NEEDS[self.method]}"
        return Expectation(text, lambda value: text if self.refusal(value, ()) else None, step)

    def refusal(self, stored: Term, when: PathCondition) -> Hazard | None:
        kind = stored.kind
        if stored.op == "+" and stored.args[1].kind is float:
            kind = float
        if kind not in _DATA or kind in ((int, bool) if self.method == "increment" else (list,)):
            return None
        held = "set" if kind is frozenset else kind.__name__
        needed = _NEEDS[self.method]
        detail = (
            f"calls `{self.method}` for `{self.key}`, which holds a {held}; Burr needs {needed}"
        )
        by_hand = f"`state.update({self.key}=state[{self.key!r}] + ...)`"
        fix = f"keep {needed} in `{self.key}`, or write {by_hand}"
        when = self.conditions + when
        return Hazard(Fault.INVALID_UPDATE, self.key, when, self.place, detail, fix=fix)


class BurrOverlay(Overlay):
    def __init__(self, schema: type | None) -> None:
        self._schema = schema
        self._assembler = Assembler()
        self.growths: list[Growth] = []  # Of values that the step was given. Its reader takes them.

    def method(self, m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
        if record.style != "immutable":
            return _dump(m, record, name, call)
        if (name == "update" or name in _STARTS) and call.args:
            detail = f"gives `{name}` a value by position, and it takes only keywords"
            _refuse(
                m,
                TypeError,
                call,
                detail,
                f"write `state.{name}(key=...)`, or unpack a dict with `**`",
            )
            first, *rest = call.args
            if rest and first.op == "const":  # A key and its value.
                call = call._replace(keywords=Record("dict", {first.tag: rest[0]}))
            else:
                call = call._replace(keywords=as_mapping(m, first, call.node))
        if name == "update":
            return _new_state(m, record, call.keywords, call)
        if name in _STARTS:
            grown = {}
            for each, value in call.keywords.entries.items():
                old = record.value(each)
                self._note_growth(m, Growth(name, each, m.conditions, m.place(call.node)), old)
                grown[each] = _grown(m, name, old, value, call)
            return _new_state(m, record, call.keywords._replace(entries=grown), call)
        if name == "wipe":
            return _wipe(m, record, call)
        if name == "subset":
            names = sequence("tuple", tuple(call.args)) if call.complete else lost()
            return m.allocate(_keep(m, record, names, call))
        if name == "merge" and call.args:
            other = as_mapping(m, call.args[0], call.node)
            is_read = record_of(m, call.args[0]) is not None
            if other.style != "immutable" and (is_read or call.args[0].kind is dict):
                detail = "gives `merge` something that is not a `State`"
                _refuse(m, AttributeError, call, detail, "write `state.update(**values)`")
            return _new_state(m, record, other._replace(style="dict"), call)
        if name in ("get_all", "serialize"):
            return m.allocate(record._replace(style="dict"))
        return m.allocate(record) if name == "with_typing_system" else None

    def _note_growth(self, m: Interpreter, growth: Growth, old: Term) -> None:
        for when, stored in cases(content(m, old)):
            if stored == key(growth.key) and not m.handler_for(ValueError):
                self.growths.append(growth._replace(conditions=growth.conditions + when))
            elif hazard := growth.refusal(stored, when):
                m.throw(ValueError, all_of(when), (hazard,))

    def attribute(self, m: Interpreter, record: Record, name: str) -> Term | None:
        if record.style != "immutable":
            return None
        if name != "data":
            return None if name.startswith("_") or hasattr(State, name) else ABSENT
        if self._schema is None or record.view is None:
            return m.allocate(record._replace(style="dict"))
        for hazard in entry_hazards(self._schema, None):
            if hazard.fault is Fault.ABSENT_READ and not record.view.hides(hazard.key):
                missing = algebra.is_absent(record.value(hazard.key))
                detail = "`state.data` builds the whole model, which requires it"
                hazard = hazard._replace(when=(*m.conditions, missing), detail=detail)
                if missing is not FALSE:
                    m.throw(ValueError, missing, (hazard,))
        view = model_view(self._schema)
        return m.allocate(record._replace(style="model", view=view, cls=self._schema))

    def models(self) -> Rows:
        return {State: _state, _TASK: _task, **self._assembler.models()}


def _state(m: Interpreter, call: Call) -> Term:
    given = call.get(0, "initial_values")
    record = as_mapping(m, given, call.node) if given else NO_KEYWORDS
    return m.allocate(record._replace(style="immutable"))


def _task(m: Interpreter, call: Call) -> Term:
    names = enumerate(("graph", "inputs", "state"))
    fields = {name: call.get(at, name) or lost() for at, name in names}
    return m.allocate(Record("model", fields, open=TRUE, cls=call.callee))


def _refuse(m: Interpreter, error: type, call: Call, detail: str, fix: str) -> None:
    """With no handler, the body goes on as it was meant, so that this stays the one problem."""
    hazard = Hazard(Fault.INVALID_UPDATE, "", m.conditions, m.place(call.node), detail, fix=fix)
    m.throw(error, TRUE, (hazard,))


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
    if call.complete and call.keywords.closed and delete is NONE and keep is NONE:
        _refuse(m, TypeError, call, "calls `wipe` with no keys", "write `state.wipe(keep=[])`")
        keep = _EMPTY
    names = None if delete is NONE else _named(m, delete, call)
    if delete is NONE:
        new = _keep(m, record, keep, call)
    elif names is None:
        new = record.opened()
    else:
        gone = {name: choose(there, ABSENT, record.value(name)) for there, name in names}
        new = record.written(gone, m.place(call.node))
    m.findings.add_update([name for _, name in names or ()], m.conditions, m.place(call.node))
    return m.allocate(new._replace(lineage=new.lineage | {len(m.findings.updates) - 1}))


def _keep(m: Interpreter, record: Record, keep: Term, call: Call) -> Record:
    names = _named(m, keep, call)
    if names is None:
        return record.opened()
    entries = {name: choose(there, record.value(name), ABSENT) for there, name in names}
    return record._replace(entries=entries, shared=FALSE, open=FALSE)
