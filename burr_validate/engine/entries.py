"""Turns the options of a check, and the calls that were seen, into its entries."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from burr_validate.config.options import Options, names_of
from burr_validate.diagnostics.diagnostic import Diagnostic, note
from burr_validate.model.entry import Does, Entry
from burr_validate.terms.term import NONE, Term, is_ground, symbol

MOST_SAMPLES = 12  # Starting states that are judged one by one.
_LEFT_OUT = note(
    "too-many-starts",
    f"Its callers start it in over {MOST_SAMPLES} ways. The later ones were not judged.",
)


def entries_of(options: Options, calls: Sequence[Entry] = ()) -> list[Entry]:
    """Each call, with what the options add to it. With no call, the options alone."""
    keys = names_of(options, "initial_state_keys")
    given = Entry(
        entrypoint=options.get("entrypoint"),
        state=None if keys is None else {name: symbol() for name in keys},
        inputs=names_of(options, "inputs"),
        halt_before=names_of(options, "halt_before"),
        halt_after=names_of(options, "halt_after"),
        caller_writes=names_of(options, "caller_writes"),
    )
    if not any(map(_runs, calls)):
        calls = [*calls, Entry()]
    entries = [_with(call, given) for call in calls]
    if given.state is not None and not any(entry.method is None for entry in entries):
        entries.append(replace(_NOTHING, entrypoint=given.entrypoint, state=given.state))
    return entries


# Says only what it is given to say, and leaves nothing unknown.
_NOTHING = Entry(halt_before=(), halt_after=(), caller_writes=())


def _runs(entry: Entry) -> bool:
    return entry.method is None or entry.method.does in (Does.RUN, Does.STEP)


def _with(call: Entry, given: Entry) -> Entry:
    state = call.state
    if given.state is not None and (state is not None or call.method is None):
        state = {**given.state, **(state or {})}
    return replace(
        call,
        entrypoint=given.entrypoint,
        state=state,
        follows=[_with(earlier, given) for earlier in call.follows],
        inputs=_both(call.inputs, given.inputs),
        halt_before=_both(call.halt_before, given.halt_before),
        halt_after=_both(call.halt_after, given.halt_after),
        caller_writes=_both(call.caller_writes, given.caller_writes),
    )


def _both(one: Sequence[str] | None, other: Sequence[str] | None) -> Sequence[str] | None:
    return None if one is None and other is None else _all_of([one, other])


def _all_of(lists: Iterable[Iterable[str] | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names or ()))


def united(entries: Sequence[Entry]) -> Entry:
    """One entry for every run that any of these may make.

    The values that calls pass are no part of it, since other calls may pass others. Its keys and
    inputs are known only where an entry that is no call, such as that of the options, says so.
    """
    runs = [entry for entry in entries if _runs(entry)]
    stated = [entry for entry in entries if entry.method is None]
    whole = Entry(
        entrypoint=entries[0].entrypoint,
        chooses_steps=any(entry.chooses_steps for entry in entries),
        brings_store=any(entry.brings_store for entry in stated),
        calls=entries,
        notes=[*(each for entry in entries for each in entry.notes), *_unknowns(entries)],
    )
    if any(entry.state is not None for entry in stated):
        whole = replace(whole, state={name: symbol() for name in _all_of(e.state for e in entries)})
    if any(entry.inputs is not None for entry in stated):
        whole = replace(whole, inputs=_all_of(entry.inputs for entry in runs))
    if all(entry.caller_writes is not None for entry in entries):
        whole = replace(whole, caller_writes=_all_of(entry.caller_writes for entry in entries))
    if any(entry.halts_known for entry in runs):
        whole = replace(
            whole,
            halt_before=_all_of(entry.halt_before for entry in runs),
            halt_after=_all_of(entry.halt_after for entry in runs),
            has_other_halts=not all(entry.halts_known for entry in runs),
        )
    if len(_starts(whole)) > MOST_SAMPLES:
        whole = replace(whole, notes=[*whole.notes, _LEFT_OUT])
    return whole


def _unknowns(calls: Sequence[Entry]) -> Iterator[Diagnostic]:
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


def samples_of(whole: Entry) -> list[Entry]:
    """One entry for each state on which a call is known to start a run."""
    starts = _starts(whole)
    resumes = [call for call in whole.calls if call.starts is False]
    # Where every run starts alike, that is the run which a resume goes on with.
    runs = filter(_runs, whole.calls)
    is_only = len(starts) == 1 and not any(call.is_open or call.starts is None for call in runs)
    return [
        replace(whole, state=calls[0].state, calls=calls + resumes * is_only, is_sample=True)
        for calls in starts[:MOST_SAMPLES]
    ]


def _starts(whole: Entry) -> list[list[Entry]]:
    alike: dict[Hashable, list[Entry]] = {}
    for call in whole.calls:
        if call.method and call.starts and call.state is not None and not call.is_for_variant:
            is_covered = whole.state is not None and whole.state.keys() == call.state.keys()
            if not is_covered or NONE in call.state.values():
                alike.setdefault(state_print(call), []).append(call)
    return list(alike.values())


def call_print(call: Entry) -> Hashable:
    """Equal for calls that the rules would judge alike, if they passed the same values."""
    return (
        (call.method, call.starts, call.thread is NONE, call.brings_store, call.chooses_steps),
        (None if call.state is None else frozenset(call.state), call.inputs, call.caller_writes),
        tuple((each.halt_before, each.halt_after) for each in (call, *call.follows)),
    )


def state_print(call: Entry) -> Hashable:
    """Equal for calls that pass the same keys and the same constants."""
    if call.state is None:
        return None
    return frozenset((name, _constant(value)) for name, value in call.state.items())


def _constant(value: Term) -> Term | None:
    return value if is_ground(value) else None
