"""Turns the options of a check, and the calls that were seen, into its entries."""

from collections.abc import Sequence

from burr_validate.model.entry import Entry
from burr_validate.options import Options, names_of
from burr_validate.terms.term import symbol


def entries_of(options: Options, calls: Sequence[Entry] = ()) -> list[Entry]:
    keys = names_of(options, "initial_state_keys")
    given = Entry(
        entrypoint=options.get("entrypoint"),
        state=None if keys is None else {name: symbol() for name in keys},
        inputs=names_of(options, "inputs"),
        halt_before=names_of(options, "halt_before"),
        halt_after=names_of(options, "halt_after"),
        caller_writes=names_of(options, "caller_writes"),
    )
    return list(calls) or [given]
