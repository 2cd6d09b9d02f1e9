"""What LangGraph does with the updates that a node returns."""

from langchain_core.messages import BaseMessage

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.effects import Effects, differences
from burr_validate.frameworks.langgraph import versions
from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.frameworks.langgraph.returns import NodeOutcome, handed_back
from burr_validate.frameworks.langgraph.schemas import ROOT, Schemas
from burr_validate.frameworks.langgraph.trimming import undone_trims
from burr_validate.interpreter.api import Record, freeze, mutations, record_of, shadow
from burr_validate.model.workflow import Fault, Gap, Hazard, Write
from burr_validate.project.files import library_of
from burr_validate.terms.algebra import is_absent, mutated, truthy
from burr_validate.terms.logic import cases, choose, negate, spread
from burr_validate.terms.term import ABSENT, FALSE, TRUE, PathCondition, Term, key, leaves, lost

# The place of a key that an invoked graph gave. To pass its private keys on is no mistake.
HANDED_ON = Span("<sub-graph>", 0)


class Updates:
    """Gathers a node's returns into its effect on the state."""

    def __init__(self, effects: Effects, schemas: Schemas, state: Term | None) -> None:
        self._effects = effects
        self._schemas = schemas
        self._state = state  # The object that the node is given.
        self._assigned: dict[tuple[str, Span | None], list[PathCondition] | None] = {}
        # The values in each dict that the node returns as it is. Its routers see those.
        self.raw: dict[str, list[Term]] = {}

    def apply(self, outcome: NodeOutcome) -> None:
        effects, schemas, execution = self._effects, self._schemas, self._effects.execution
        own = self._own_state()
        # A model is built from copies of the state's lists, so a change in place may be lost.
        changes = {
            name: mutated(key(name)) if own and own.style == "model" else value
            for name, value in mutations(execution).entries.items()
        }
        clears = opens = FALSE
        returned: dict[str, Term] = {}
        raw_entries: dict[str, Term] = {}
        for record in () if outcome.to_parent or schemas.is_opaque else outcome.updates:
            if self._is_lost_message(record, outcome):
                continue
            values = handed_back(execution, record)
            raw_entries.update(record.entries)
            for name, value in values.items():
                place = record.places.get(name) or outcome.place
                is_own = place is not HANDED_ON
                place = place if is_own else outcome.place
                if outcome.is_bare and record.style == "dict":
                    self.raw.setdefault(name, []).append(value)
                earlier = returned.get(name, ABSENT)
                returned[name] = shadow(value, earlier)
                if name in schemas.channels and name not in schemas.reducers:
                    twice = negate(is_absent(earlier)), negate(is_absent(value))
                    effects.hazard(Fault.CLASH, name, outcome.conditions + twice, place)
                if name in schemas.channels or schemas.is_root:
                    old = changes.get(name) or key(name)
                    changes[name] = self._write(name, old, value, outcome.conditions, place)
                elif schemas.is_partial:
                    changes[name] = self._write_inherited(name, place)
                elif is_own and name in record.entries and _is_named(record, name):
                    for when in differences(value, ABSENT, outcome.conditions):
                        effects.hazard(Fault.DROPPED_WRITE, name, when, place, "LangGraph drops it")
            opens = choose(record.open, TRUE, opens)
            if schemas.is_root:
                clears = negate(record.shared)
                effects.writes.append(Write(ROOT, lost(), outcome.conditions, outcome.place))
        if opens is not FALSE and not execution.findings.gaps:
            fix = "name each key in the dict that it returns"
            reason = "it returns keys that cannot be named"
            execution.findings.gaps[Gap(reason, outcome.place, fix)] = None
        if schemas.is_root and own and not outcome.updates:
            changes.update(handed_back(execution, own))  # The one dict is the state itself.
        elif not schemas.is_root:
            self.note_assignments(outcome.conditions, returned, raw_entries)
        effects.end(outcome.conditions, changes, clears, opens)

    def _is_lost_message(self, record: Record, outcome: NodeOutcome) -> bool:
        """LangGraph takes a bare message's fields for keys, which few states have."""
        schemas = self._schemas
        if schemas.is_root or "content" in schemas.channels:
            return False
        if not issubclass(record.cls or object, BaseMessage):
            return False
        name = min(schemas.message_lists, default="messages")
        detail = "returns a message in place of an update, so the message is lost"
        fix = f'return `{{"{name}": [message]}}`'
        self._effects.execution.findings.hazards.append(
            Hazard(Fault.INVALID_RETURN, "", outcome.conditions, outcome.place, detail, fix=fix)
        )
        return True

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
            if option.op == "key" or option.op == "mutated":
                when += (negate(is_absent(option)),)
            whole = _overwritten(option) if reduce else None
            write = Write(name, whole or option, when, place, whole is not None)
            effects.writes.append(write)
            if channel := schemas.channels.get(name):
                effects.execution.findings.hazards += undone_trims(write, channel)
                if write.replaces and channel.keeps_first_overwrite:
                    effects.execution.findings.hazards.append(_kept_overwrite(write))
            if name in schemas.adding and _repeats(option, name):
                effects.hazard(Fault.ECHO, name, (*when, truthy(key(name))), place)

        def stored(option: Term) -> Term:
            if option is ABSENT:
                return ABSENT if schemas.is_root else old
            if reduce and (whole := _overwritten(option)):
                return schemas.as_read(name, whole)
            option = schemas.as_read(name, option)
            return reduce(old, option) if reduce else option

        return spread(value, stored)

    def _write_inherited(self, name: str, place: Span | None) -> Term:
        reason = f"it writes `{name}`, which only a stubbed part of its schema could declare"
        fix = "install the library that the schema comes from"
        self._effects.execution.findings.gaps[Gap(reason, place, fix)] = None
        return lost()

    def note_assignments(self, conditions: PathCondition, *returned: dict[str, Term]) -> None:
        """`returned` holds the node's update, as values or as references to them."""
        own, execution = self._own_state(), self._effects.execution
        for name, raw in own.entries.items() if own else ():
            assert own is not None
            mark, value = (name, own.places.get(name)), freeze(execution, raw)
            lost = differences(value, own._replace(entries={}).value(name), conditions)
            assigned = {raw, *leaves(value)} - {*leaves(own._replace(entries={}).value(name))}
            handed = (each.get(name, ABSENT) for each in returned)
            if lost and any(it in (value, raw) or assigned & {*leaves(it)} for it in handed):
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


def _overwritten(value: Term) -> Term | None:
    """What takes the place of a reducer's value, if this is an `Overwrite` or spells one."""
    if is_a(value, versions.Overwrite):
        return value.args[0]
    if value.op != "dict":
        return None
    fields = dict(zip(value.tag, value.args))
    if "type" in fields:
        fields["type"] = fields["type"].tag
    found: Term | None = versions.overwritten(fields)
    return found


def _kept_overwrite(write: Write) -> Hazard:
    name = write.key
    detail = f"writes an `Overwrite` to `{name}` before it has a value, so the wrapper is stored"
    fix = f"declare `{name}` with a type that has an empty value, such as a plain `list`"
    when = (*write.when, is_absent(key(name)))
    return Hazard(Fault.INVALID_UPDATE, name, when, write.location, detail, fix=fix)


def _is_named(record: Record, name: str) -> bool:
    """Whether the node itself gave this entry, and not a model's default."""
    return record.style == "dict" or record.view is not None or name in record.places


def _repeats(value: Term, name: str) -> bool:
    """Whether a value holds all that the key held before: a longer list, or a larger sum."""
    if value.op == "ite":
        return any(_repeats(each, name) for each in leaves(value))
    if value.op in ("append", "mutated", "+") or (value.op == "pure" and value.tag is list):
        return any(_repeats(each, name) for each in value.args[: 2 if value.op == "+" else 1])
    return value == key(name)
