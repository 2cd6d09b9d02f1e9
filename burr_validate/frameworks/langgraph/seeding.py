"""The state with which a run of a LangGraph graph starts."""

import dataclasses

from burr_validate.diagnostics.diagnostic import UNKNOWN_KEYS, note
from burr_validate.frameworks.langgraph.schemas import Schemas
from burr_validate.model.scenario import Scenario
from burr_validate.model.workflow import Workflow
from burr_validate.terms.logic import spread
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, Term, origin_of

_UNKNOWN_KEYS = note(
    UNKNOWN_KEYS,
    "The initial keys are not known, so any key of the input schema may have been passed in, and "
    "the rules on absent keys stay silent for those. Give {option} to switch them on.",
    option="initial_state_keys",
)
_STUBBED_SCHEMA = note(
    UNKNOWN_KEYS,
    "A schema of the graph comes from a stub, so any key may be there from the start, and the "
    "rules on absent keys stay silent.",
)


def seeded(workflow: Workflow, schemas: Schemas, scenario: Scenario) -> Workflow:
    """A copy of the workflow that starts as the scenario says."""
    given, accepted = scenario.state, workflow.input_keys
    initial, notes = schemas.defaults(), []
    if schemas.is_partial:
        given, initial = None, {}
        notes.append(_STUBBED_SCHEMA)
    elif given is None:
        initial.update({n: schemas.unknown(n, Origin.PERHAPS_GIVEN) for n in accepted or ()})
        if all(call.state is None for call in scenario.calls):
            notes.append(_UNKNOWN_KEYS)
    elif accepted is None:
        initial = dict(given)
    else:
        initial.update({n: _passed(schemas, n, v) for n, v in given.items() if n in accepted})
        dropped = [name for name in given if name not in accepted]
        if dropped and not (scenario.is_sample or scenario.calls):
            message = "The input schema lacks {names}, so LangGraph drops them on the way in."
            notes.append(note("dropped-input", message, dropped))
    workflow = dataclasses.replace(workflow, initial=initial, notes=notes, scenario=scenario)
    workflow.others = "unknown" if given is None and schemas.takes_any_key else "absent"
    return workflow


def _passed(schemas: Schemas, name: str, value: Term) -> Term:
    """The caller's input is a write like any other, so it goes through the key's reducer."""
    channel = schemas.channels[name]

    def stored(option: Term) -> Term:
        if option is ABSENT:
            return channel.empty
        if option.op == "symbol" and (option.kind is None or channel.reduce):
            origin = origin_of(option)
            return schemas.unknown(name, Origin.GIVEN if origin is Origin.OPAQUE else origin)
        option = schemas.as_read(name, option)
        if channel.reduce is None or option.op in ("call", "attr", "item", "method", "lost"):
            return option
        return channel.reduce(channel.empty, option)

    return spread(value, stored)
