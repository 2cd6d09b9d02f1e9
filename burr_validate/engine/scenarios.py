"""Turns the options of a check, and the calls that were seen, into its scenarios."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from burr_validate.config.options import Options, names_of
from burr_validate.diagnostics.diagnostic import Diagnostic, note
from burr_validate.model.scenario import Does, RunCall, Scenario, Supplied
from burr_validate.terms.term import NONE, symbol

MOST_SAMPLES = 12  # Starting states that are judged one by one.
_LEFT_OUT = note(
    "too-many-starts",
    f"Its callers start it in over {MOST_SAMPLES} ways. The later ones were not judged.",
)


def scenario_of(options: Options, calls: Sequence[RunCall] = ()) -> Scenario:
    """Every run that the calls may make, with what the options add to each."""
    keys = names_of(options, "initial_state_keys")
    given = Supplied(
        state=None if keys is None else {name: symbol() for name in keys},
        inputs=names_of(options, "inputs"),
        halt_before=names_of(options, "halt_before"),
        halt_after=names_of(options, "halt_after"),
        caller_writes=names_of(options, "caller_writes"),
    )
    doubtful = [call for call in calls if call.is_doubtful]
    calls = [call for call in calls if not call.is_doubtful]
    if not any(call.runs for call in calls):
        calls = [*calls, RunCall()]
    calls = [_with(call, given) for call in calls]
    if given.state is not None and not any(call.method is None for call in calls):
        calls.append(RunCall(state=given.state, halt_before=(), halt_after=(), caller_writes=()))
    return replace(_united(calls, options.get("entrypoint")), doubtful_calls=doubtful)


def _with(call: RunCall, given: Supplied) -> RunCall:
    state = call.state
    if given.state is not None and (state is not None or call.method is None):
        state = {**given.state, **(state or {})}
    return replace(
        call,
        state=state,
        follows=[_with(earlier, given) for earlier in call.follows],
        previous=call.previous and _with(call.previous, given),
        inputs=_both(call.inputs, given.inputs),
        halt_before=_both(call.halt_before, given.halt_before),
        halt_after=_both(call.halt_after, given.halt_after),
        caller_writes=_both(call.caller_writes, given.caller_writes),
    )


def _both(one: Sequence[str] | None, other: Sequence[str] | None) -> Sequence[str] | None:
    return None if one is None and other is None else _all_of([one, other])


def _all_of(lists: Iterable[Iterable[str] | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names or ()))


def _united(calls: Sequence[RunCall], entrypoint: str | None) -> Scenario:
    """The values that calls pass are no part of it, since other calls may pass others.

    Its keys and inputs are known only where they are stated for the calls that are not in sight,
    as by the options.
    """
    runs = [call for call in calls if call.runs]
    stated = [call for call in calls if call.method is None]
    whole = Scenario(
        entrypoint=entrypoint,
        chooses_steps=any(call.chooses_steps for call in calls),
        brings_store=any(call.brings_store for call in stated),
        is_served=any(call.is_served for call in stated),
        calls=calls,
        notes=[*(each for call in calls for each in call.notes), *_unknowns(calls)],
    )
    if any(call.state is not None for call in stated):
        whole = replace(whole, state={name: symbol() for name in _all_of(c.state for c in calls)})
    if any(call.inputs is not None for call in stated):
        whole = replace(whole, inputs=_all_of(call.inputs for call in runs))
    if all(call.caller_writes is not None for call in calls):
        whole = replace(whole, caller_writes=_all_of(call.caller_writes for call in calls))
    if any(call.halts_known for call in runs):
        whole = replace(
            whole,
            halt_before=_all_of(call.halt_before for call in runs),
            halt_after=_all_of(call.halt_after for call in runs),
            has_other_halts=not all(call.halts_known for call in runs),
        )
    if len(_starts(whole)) > MOST_SAMPLES:
        whole = replace(whole, notes=[*whole.notes, _LEFT_OUT])
    return whole


def _unknowns(calls: Sequence[RunCall]) -> Iterator[Diagnostic]:
    for call in calls:
        if call.is_open and call.location and call.method:
            what, option = "inputs", "inputs"
            if call.method.takes_state:
                what, option = "keys", "initial_state_keys"
            elif call.method.does is Does.RUN and not call.halts_known:
                what, option = "halts", "halt_after"
            place = f"{os.path.basename(call.location.file)}:{call.location.line}"
            message = (
                f"The {what} that `{call.method.name}` is given at {{names}} are not known, so "
                "that call is not judged. Give {option} to name them."
            )
            yield note("open-call", message, [place], option=option)


def samples_of(whole: Scenario) -> list[Scenario]:
    """One scenario for each state on which a call is known to start a run."""
    starts = _starts(whole)
    resumes = [call for call in whole.calls if call.starts is False]
    # Where every run starts alike, that is the run which a resume goes on with.
    runs = (call for call in whole.calls if call.runs)
    is_only = len(starts) == 1 and not any(call.is_open or call.starts is None for call in runs)
    return [
        replace(
            whole,
            state=calls[0].state,
            calls=calls + resumes * is_only,
            doubtful_calls=(),
            is_sample=True,
        )
        for calls in starts[:MOST_SAMPLES]
    ]


def _starts(whole: Scenario) -> list[list[RunCall]]:
    alike: dict[Hashable, list[RunCall]] = {}
    for call in whole.calls:
        if call.is_known_start and call.state is not None:
            is_covered = whole.state is not None and whole.state.keys() == call.state.keys()
            if not is_covered or NONE in call.state.values():
                alike.setdefault(call.state_fingerprint, []).append(call)
    return list(alike.values())
