"""`saved`: checks the latest state of each run in a store."""

import contextlib
import os
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from burr_validate.diagnostics.diagnostic import COMPARED, Diagnostic, note
from burr_validate.diagnostics.plain import counted
from burr_validate.frameworks.databases import Database, ForeignStore
from burr_validate.frameworks.saved_runs import RunLoader, Runs, SavedRuns
from burr_validate.model.saved import CorruptRun
from burr_validate.project.files import Sources
from burr_validate.saved.causes import Causes, Tally
from burr_validate.saved.grouping import Grouper
from burr_validate.saved.resuming import Fate, Judgement, Resumer
from burr_validate.support.progress import progress

MOST_KINDS = 2_000  # Of run that are searched.
_ROWS_FOR_A_BAR = 2_000
_MOST_CORRUPT = 20  # That are listed one by one.
_STORE = "(saved runs)"  # In place of an action's name.


@dataclass(slots=True)
class _Group:
    judgement: Judgement | None  # None past the limit.
    ids: list[str]
    count: int = 0


@contextlib.contextmanager
def runs_from(source: Any, framework: SavedRuns, target: object) -> Iterator[Runs]:
    found = Database(source) if isinstance(source, (str, os.PathLike)) else source
    if not isinstance(found, Database):
        found = framework.runs_of(source, target)
    if isinstance(found, Database):
        with found.opened():
            yield framework.runs_in(found)
    else:
        yield found


def check_store(
    opened: AbstractContextManager[Runs], loaded: RunLoader, resumer: Resumer, sources: Sources
) -> list[Diagnostic]:
    groups: dict[Hashable, _Group] = {}
    corrupt: list[CorruptRun] = []
    too_many = _Group(None, [])
    likeness = Grouper(resumer, sources).likeness
    with opened as runs:
        with progress("Reading", runs.total, "saved runs", _ROWS_FOR_A_BAR) as update:
            for number, row in enumerate(runs.each):
                if not number % _ROWS_FOR_A_BAR:
                    update(number)
                if isinstance(row, CorruptRun):
                    corrupt.append(row)
                    continue
                run = loaded(row)
                if (group := groups.get(mark := likeness(run))) is None:
                    group = too_many
                    if len(groups) < MOST_KINDS:
                        group = groups[mark] = _Group(resumer.judge(run), [])
                group.count += 1
                if group.count <= 3:
                    group.ids.append(run.id)
    return _findings(list(groups.values()), too_many, corrupt)


def _with_none_of_ours(foreign: int, corrupt: list[CorruptRun]) -> list[Diagnostic]:
    if not (foreign or corrupt):
        return [note(COMPARED, "The store has no saved runs yet.")]
    parts = [f"{foreign} of another graph"] if foreign else []
    parts += [f"{len(corrupt)} that cannot be read ({each.cause})" for each in corrupt[:1]]
    raise ForeignStore(f"none of the store's runs could be checked: it has {' and '.join(parts)}")


def _findings(
    groups: list[_Group], too_many: _Group, corrupt: list[CorruptRun]
) -> list[Diagnostic]:
    causes, fates = Causes(), Counter[Fate]()
    unproved: list[Diagnostic] = []
    for group in groups:
        if group.judgement:
            fates[group.judgement.fate] += group.count
            causes.add(group.judgement.strandings, group.count, group.ids)
            unproved += group.judgement.unproved
    unread = [
        _unread(f"the run `{run.id:.80}` cannot be read: {run.cause}", fix="mend its row")
        for run in corrupt[:_MOST_CORRUPT]
    ]
    if rest := corrupt[_MOST_CORRUPT:]:
        tally = Tally(len(rest), [run.id for run in rest[:3]])
        unread.append(_unread(f"another {tally} cannot be read"))
    if too_many.count:
        tally = Tally(too_many.count, too_many.ids)
        unread.append(_unread(f"{tally} are of more than {MOST_KINDS:,} kinds"))
    if not (fates[Fate.GOES_ON] or fates[Fate.FINISHED]):
        return _with_none_of_ours(fates[Fate.FOREIGN] + too_many.count, corrupt)
    tallies = (
        f"Checked {counted(fates[Fate.GOES_ON], 'saved run')}. Left out: "
        f"{fates[Fate.FINISHED]} finished, and {fates[Fate.FOREIGN]} of other graphs."
    )
    return [*causes.of_store(), *unread, *unproved, note(COMPARED, tallies)]


def _unread(reason: str, fix: str = "") -> Diagnostic:
    return Diagnostic("unread-run", "unchecked", reason, action=_STORE, fix=fix)
