"""What LangGraph does with the value that a node returns."""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.frameworks.effects import Effects, differences
from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.frameworks.langgraph.routing import Choice, choices
from burr_validate.frameworks.langgraph.schemas import ROOT, Schemas
from burr_validate.frameworks.langgraph.versions import Overwrite
from burr_validate.interpreter.api import (
    Execution,
    Record,
    Snapshot,
    content,
    freeze,
    from_pairs,
    known_items,
    mutated,
    record_of,
)
from burr_validate.interpreter.libraries.constructors import field_defaults
from burr_validate.model.span import Span
from burr_validate.model.workflow import Fault, Write
from burr_validate.syntax.files import library_of
from burr_validate.terms.algebra import is_absent, touched, truthy
from burr_validate.terms.logic import all_of, cases, choose, negate, spread
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    key,
    lost,
)
from langgraph.types import Command, Send

_PARENT = const(Command.PARENT)
# The place of a key that an invoked graph gave. To pass its private keys on is no mistake.
HANDED_ON = Span("<sub-graph>", 0)
_UNKNOWN = Record("dict", loose=TRUE)


class NodeOutcome(NamedTuple):
    """One way for a node to return."""

    conditions: PathCondition
    place: Span | None
    updates: list[Record]
    gotos: list[Choice]
    to_parent: bool = False


def outcomes(execution: Execution, end: Snapshot) -> Iterator[NodeOutcome]:
    whole = record_of(execution, end.value)
    if whole is not None:
        yield NodeOutcome(end.conditions, end.place, [whole], [])
        return
    for conditions, value in cases(content(execution, end.value), end.conditions):
        items = known_items(execution, value) if value.kind in (list, tuple) else [(TRUE, value)]
        found = NodeOutcome(conditions, end.place, [], [])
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


def _as_update(execution: Execution, value: Term, there: Term) -> Iterator[Record]:
    for conditions, option in (
        cases(value) if record_of(execution, value) is None else [((), value)]
    ):
        record = record_of(execution, option)
        if record is None and content(execution, option).op in ("list", "tuple"):
            record = from_pairs(execution, option, None)
        if record is None and option.kind in (str, int, bool):
            execution.gap("it returns a plain value on some path, which LangGraph refuses")
        elif option is not NONE:
            record, when = record or _UNKNOWN, all_of((there, *conditions))
            if when is not TRUE:
                entries = {name: choose(when, v, ABSENT) for name, v in record.entries.items()}
                shared, loose = all_of((when, record.shared)), all_of((when, record.loose))
                record = record._replace(entries=entries, shared=shared, loose=loose)
            yield record


def handed_back(execution: Execution, record: Record) -> dict[str, Term]:
    """The keys that an update gives, each with a value that may be ABSENT."""
    names = list(record.entries)
    if record.shared is not FALSE and record.view is not None:
        names += sorted(set(record.view.visible or record.view.special) - set(names))
    values = {name: freeze(execution, record._replace(loose=FALSE).value(name)) for name in names}
    if record.style == "model":  # A None that is only the field's default is left out.
        defaults = field_defaults(record.cls) or {}
        for name, value in values.items():
            if defaults.get(name) is NONE and name not in record.places:
                values[name] = spread(value, lambda each: ABSENT if each is NONE else each)
    return {str.__str__(n): value for n, value in values.items() if isinstance(n, str)}


class Updates:
    """Gathers a node's returns into its effect on the state."""

    def __init__(self, effects: Effects, schemas: Schemas, state: Term | None) -> None:
        self._effects = effects
        self._schemas = schemas
        self._state = state  # The object that the node is given.
        self._assigned: dict[tuple[str, Span | None], list[PathCondition] | None] = {}

    def apply(self, outcome: NodeOutcome) -> None:
        effects, schemas, execution = self._effects, self._schemas, self._effects.execution
        own = self._own_state()
        # A model is built from copies of the state's lists, so a change in place may be lost.
        changes = {
            name: touched(key(name)) if own and own.style == "model" else value
            for name, value in mutated(execution).entries.items()
        }
        wipes = loose = FALSE
        returned: dict[str, Term] = {}
        for record in () if outcome.to_parent or schemas.is_opaque else outcome.updates:
            values = handed_back(execution, record)
            returned.update(values)
            for name, value in values.items():
                place = record.places.get(name) or outcome.place
                is_own = place is not HANDED_ON
                place = place if is_own else outcome.place
                if name in schemas.channels or schemas.is_root:
                    old = changes.get(name) or key(name)
                    changes[name] = self._write(name, old, value, outcome.conditions, place)
                elif is_own and name in record.entries and _is_named(record, name):
                    for when in differences(value, ABSENT, outcome.conditions):
                        effects.hazard(Fault.DROPPED_WRITE, name, when, place, "LangGraph drops it")
            loose = choose(record.loose, TRUE, loose)
            if schemas.is_root:
                wipes = negate(record.shared)
                effects.writes.append(Write(ROOT, lost(), outcome.conditions, outcome.place))
        if loose is not FALSE and not execution.findings.gaps:
            execution.gap("it returns keys that cannot be named")
        if schemas.is_root and own and not outcome.updates:
            changes.update(handed_back(execution, own))  # The one dict is the state itself.
        elif not schemas.is_root:
            self.note_assignments(outcome.conditions, returned)
        effects.end(outcome.conditions, changes, wipes, loose)

    def _own_state(self) -> Record | None:
        return record_of(self._effects.execution, self._state) if self._state else None

    def _write(
        self, name: str, old: Term, value: Term, conditions: PathCondition, place: Span | None
    ) -> Term:
        effects, schemas = self._effects, self._schemas
        reduce = schemas.reducers.get(name)
        value = schemas.narrowed(name, value)
        for when, option in cases(value, conditions):
            if option is ABSENT:
                continue
            if option.op == "key" or option.op == "touched":
                when += (negate(is_absent(option)),)
            replaces = is_a(option, Overwrite)
            new = option.args[0] if replaces else option
            effects.writes.append(Write(name, new, when, place, replaces))
            if name in schemas.adding and _repeats(option, name):
                effects.hazard(Fault.ECHO, name, (*when, truthy(key(name))), place)

        def stored(option: Term) -> Term:
            if option is ABSENT:
                return ABSENT if schemas.is_root else old
            if is_a(option, Overwrite):
                return option.args[0]
            return reduce(old, option) if reduce else option

        return spread(value, stored)

    def note_assignments(self, conditions: PathCondition, returned: dict[str, Term]) -> None:
        own, execution = self._own_state(), self._effects.execution
        for name, raw in own.entries.items() if own else ():
            assert own is not None
            mark, value = (name, own.places.get(name)), freeze(execution, raw)
            lost = differences(value, own._replace(entries={}).value(name), conditions)
            if lost and name in returned and returned[name] == value:
                self._assigned[mark] = None
            elif (known := self._assigned.setdefault(mark, [])) is not None:
                known += lost

    def note_discards(self) -> None:
        """What was assigned in place, and then neither returned nor read."""
        effects = self._effects
        for (name, place), paths in (
            self._assigned.items() if not effects.execution.findings.gaps else ()
        ):
            if place and library_of(place.file):
                continue
            if paths and name not in effects.execution.findings.read_back:
                redone = all(effects.always_writes(name, conditions) for conditions in paths)
                fault = Fault.DISCARDED_AND_REDONE if redone else Fault.DISCARDED
                for conditions in paths:
                    effects.hazard(fault, str(name), conditions, place)


def _is_named(record: Record, name: str) -> bool:
    """Whether the node itself gave this entry, and not a model's default."""
    return record.style == "dict" or record.view is not None or name in record.places


def _repeats(value: Term, name: str) -> bool:
    """Whether a value holds all that the key held before."""
    while value.op in ("append", "touched") or (value.op == "+" and value.kind is list):
        value = value.args[0]
    return value == key(name)
