"""What is left of a call that may run the app, or another."""

from collections.abc import Sequence
from dataclasses import replace

from burr_validate.callers.ordering import SeenCall
from burr_validate.callers.ties import LoadedApp
from burr_validate.diagnostics.diagnostic import note
from burr_validate.diagnostics.plain import short_path
from burr_validate.model.scenario import Does, RunCall

_DOUBTFUL = "The call at {names} may run another app, so it is not judged."
_PIPED = "The call at {names} runs the app as part of a chain, so it is not judged."
_TAG = "@tag:"


def fits(call: RunCall, app: LoadedApp) -> bool:
    names = {name for name, _ in app.fingerprint.actions}
    halts = (*(call.halt_before or ()), *(call.halt_after or ()))
    return all(halt in names or halt.startswith(_TAG) or halt == "*" for halt in halts)


def pass_the_same_keys(calls: Sequence[SeenCall]) -> bool:
    """Whether calls that may each run several graphs would start them all alike."""
    states = [call.run.state for call in calls if call.run.state is not None]
    if any(call.run.is_open or (call.site and call.site.reading.is_steered) for call in calls):
        return False
    # A value is lost where the dict is one of several.
    is_chosen = any(value.op == "lost" for state in states for value in state.values())
    return len(set(map(frozenset, states))) == 1 and not is_chosen


def doubt(call: SeenCall, sure: Sequence[SeenCall]) -> SeenCall:
    """A call that may run the app, or another. It says only what can no longer be known."""
    run = call.run
    if run.method is None:  # It is refused, whichever app it is made on.
        return SeenCall(run if call.site and call.site.apps else RunCall(), None)
    assert run.location is not None
    doubt = RunCall(caller_writes=run.caller_writes)
    if run.method.does in (Does.READ_SAVED, Does.WRITE_SAVED):
        return SeenCall(replace(doubt, method=run.method, brings_store=True), None)
    before = {name for each in sure for name in each.run.halt_before or ()}
    after = {name for each in sure for name in each.run.halt_after or ()}
    is_named = bool(run.halt_before or run.halt_after)
    if is_named and before >= {*(run.halt_before or ())} and after >= {*(run.halt_after or ())}:
        doubt = replace(doubt, halt_before=run.halt_before, halt_after=run.halt_after)
    elif call.site and (call.site.apps or sure):
        place = f"{short_path(run.location.file)}:{run.location.line}"
        message = _PIPED if call.site.is_piped else _DOUBTFUL
        doubt = replace(doubt, notes=[note("doubtful-call", message, [place])])
    return SeenCall(doubt, None)
