"""Takes apart what a node returns: its updates, its jumps, and what LangGraph refuses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from langgraph.types import Command, Send
from pydantic import BaseModel

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.effects import unrun_code
from burr_validate.frameworks.langgraph.messages import is_message
from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.frameworks.langgraph.routing import Choice, choices
from burr_validate.interpreter.api import (
    Execution,
    Record,
    Snapshot,
    class_annotations,
    content,
    field_defaults,
    freeze,
    from_pairs,
    is_coroutine,
    known_items,
    record_of,
    samples,
)
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms.algebra import attribute
from burr_validate.terms.functions import class_of
from burr_validate.terms.logic import all_of, cases, choose, spread
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    leaves,
    lost,
)

_PARENT = const(Command.PARENT)
_PLAIN = (str, bytes, int, float, set, frozenset)
_AS_A_DICT = "return a dict of the keys that change"
_AS_A_COMMAND = "return `Command(update={...}, goto=...)`"


class NodeOutcome(NamedTuple):
    """One way for a node to return."""

    conditions: PathCondition
    place: Span | None
    updates: list[Record]
    gotos: list[Choice]
    to_parent: bool = False
    is_bare: bool = False  # Its update stands alone, in no command.


def outcomes(execution: Execution, end: Snapshot, is_root: bool = False) -> Iterator[NodeOutcome]:
    """Where the state `is_root`, any value may be written to it."""
    whole = record_of(execution, end.value)
    if whole is not None and (is_root or not _lacks_fields(whole)):
        yield NodeOutcome(end.conditions, end.place, [whole], [], is_bare=True)
        return
    for conditions, value in cases(content(execution, end.value), end.conditions):
        is_many = value.kind in (list, tuple) and record_of(execution, value) is None
        items = known_items(execution, value) if is_many else [(TRUE, value)]
        if not is_root and (refusal := _refusal(execution, value, is_many)):
            execution.findings.hazards.append(
                Hazard(Fault.INVALID_RETURN, "", conditions, end.place, refusal[0], fix=refusal[1])
            )
            items = []
        is_bare = not (is_many or is_a(value, Command))
        found = NodeOutcome(conditions, end.place, [], [], is_bare=is_bare)
        for there, item in items if items is not None else [(TRUE, lost())]:
            if is_a(item, Send):
                found.gotos.extend(choices(execution, item, conditions, end.place, there))
            elif is_a(item, Command):
                graph, update, goto = item.args
                found = found._replace(to_parent=found.to_parent or graph == _PARENT)
                found.gotos.extend(choices(execution, goto, conditions, end.place, there))
                found.updates.extend(_as_update(execution, update, there))
            else:
                found.updates.extend(_as_update(execution, item, there))
        yield found


def _refusal(execution: Execution, value: Term, is_many: bool) -> tuple[str, str] | None:
    """Why LangGraph refuses a value that is no record, and what to return in its place."""
    refused = "where LangGraph takes only an update or a `Command`"
    if is_coroutine(value):
        fix = "make the function `async def`, and `await` the call"
        return "returns a coroutine that nothing awaits", fix
    if code := unrun_code(value):
        return f"returns {code}, {refused}", _AS_A_DICT
    if (record := record_of(execution, value)) and _lacks_fields(record):
        return f"returns an object with no annotated fields, {refused}", _AS_A_DICT
    if value.op == "attr" and value.tag == "content" and is_message(value.args[0]):
        return f"returns the content of a message, {refused}", _AS_A_DICT
    if is_many:
        members = list(_members(execution, value))
        if any(_may_be_command(execution, each) for each in members):
            return None
        if any(is_a(each, Send) for each in members):
            return f"returns a list of `Send`s, {refused}", "return `Command(goto=[Send(...)])`"
        has_update = any(record_of(execution, each) for each in members)
        is_labelled = has_update and any(each.kind is str for each in members)
        noun = "a tuple" if value.kind is tuple else "a list"
        return f"returns {noun}, {refused}", _AS_A_COMMAND if is_labelled else _AS_A_DICT
    cls = class_of(value)
    if cls is None or not issubclass(cls, _PLAIN):
        return None
    shown = repr(value.tag)[:60] if value.op == "const" else f"a value of type `{cls.__name__}`"
    fix = _AS_A_DICT
    if issubclass(cls, str):
        fix += "; to choose the next node, return `Command(goto=...)`"
    return f"returns {shown}, {refused}", fix


def _lacks_fields(record: Record) -> bool:
    """LangGraph takes an object for an update only if its class says which fields it has."""
    if record.style != "model" or record.cls is None or record.view is not None:
        return False
    return not class_annotations(record.cls)


def _members(execution: Execution, items: Term) -> Iterator[Term]:
    """What a list may hold, but for what it has from the state."""
    if items.op in ("+", "mutated"):
        for each in items.args:
            yield from _members(execution, each)
    elif items.op == "append":
        yield from _members(execution, items.args[0])
        yield from leaves(items.args[1])
    elif items.op != "key":
        yield from (each for _, item in samples(execution, items, ()) for each in leaves(item))


def _may_be_command(execution: Execution, value: Term) -> bool:
    is_known = (
        not issubclass(Command, class_of(value) or object)
        or record_of(execution, value) is not None
    )
    return is_a(value, Command) or not is_known


def last_yielded(execution: Execution, values: Term) -> Term:
    """Dicts cannot be added up, so of all that a generator yields the last is its update."""
    values = content(execution, values)
    if values.op == "append":  # Whatever came before it.
        return values.args[1]
    items = known_items(execution, values)
    last = lost() if items is None else NONE
    for there, item in items or ():
        last = choose(there, item, last)
    return last


def _as_update(execution: Execution, value: Term, there: Term) -> Iterator[Record]:
    is_record = record_of(execution, value) is not None
    for conditions, option in [((), value)] if is_record else cases(value):
        record = record_of(execution, option)
        if record is None and content(execution, option).op in ("list", "tuple"):
            record = from_pairs(execution, option, None)
        if option is not NONE:
            record, when = record or _partly_known(content(execution, option)), all_of(
                (there, *conditions)
            )
            if when is not TRUE:
                entries = {name: choose(when, v, ABSENT) for name, v in record.entries.items()}
                shared, opens = all_of((when, record.shared)), all_of((when, record.open))
                record = record._replace(entries=entries, shared=shared, open=opens)
            yield record


def _partly_known(value: Term) -> Record:
    """A dict from outside, with the items that the node has set in it."""
    if is_message(value):  # LangGraph takes its fields for keys.
        return Record("model", {"content": attribute(value, "content")}, cls=class_of(value))
    entries: dict[Any, Term] = {}
    while value.op == "put":
        entries.setdefault(value.tag, value.args[1])
        value = value.args[0]
    return Record("dict", entries, open=TRUE)


def handed_back(execution: Execution, record: Record) -> dict[str, Term]:
    """The keys that an update gives, each with a value that may be ABSENT."""
    names = list(record.entries)
    if record.shared is not FALSE and record.view is not None:
        names += sorted(set(record.view.visible or record.view.special) - set(names))
    values = {name: freeze(execution, record._replace(open=FALSE).value(name)) for name in names}
    if record.style == "model" and _is_pydantic(record.cls):
        defaults = field_defaults(record.cls) or {}
        for name, value in values.items():  # A None that is only the field's default is left out.
            if defaults.get(name) is NONE and name not in record.places:
                values[name] = spread(value, lambda each: ABSENT if each is NONE else each)
    return {str.__str__(n): value for n, value in values.items() if isinstance(n, str)}


def _is_pydantic(cls: Any) -> bool:
    return issubclass(cls or object, BaseModel)
