"""What a person should read of a run: each mistake once, and the notes that they can act on."""

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeVar

from burr_validate.diagnostics.diagnostic import Diagnostic, of_kind
from burr_validate.diagnostics.plain import (
    counted,
    gap_text,
    place_text,
    printable,
    some_of,
    tally_text,
)
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.summary import AppSummary

_HABIT = 3  # So many like problems are one habit.
_MOST_LINES = 5  # Of notes, and of unchecked entries.
_MOST_NAMES = 6
_SEE_ALL = "(--verbose shows all)."

_Item = TypeVar("_Item")


class Verbosity(enum.IntEnum):
    QUIET = enum.auto()
    NORMAL = enum.auto()
    VERBOSE = enum.auto()


class Shared(NamedTuple):
    """A diagnostic, and the apps that have it."""

    diagnostic: Diagnostic
    apps: tuple[str, ...]


def mistakes(results: Results) -> list[Shared]:
    """One for each mistake. Of the accounts that several apps give of it, the gravest."""
    return _shared(results, lambda app: app.problems, lambda each: each.identity)


def gaps(results: Results) -> list[Shared]:
    return _shared(results, lambda app: app.unchecked, lambda it: (it.action, it.text, it.span))


def _shared(
    results: Results,
    diagnostics: Callable[[AppSummary], Iterable[Diagnostic]],
    identity: Callable[[Diagnostic], Hashable],
) -> list[Shared]:
    every = (Shared(each, (app.target,)) for app in results.apps for each in diagnostics(app))
    return [
        Shared(gravest(each for each, _ in group), _apps(group))
        for group in grouped(every, lambda each: identity(each.diagnostic))
    ]


def gravest(accounts: Iterable[Diagnostic]) -> Diagnostic:
    return min(accounts, key=lambda each: each.kind != "error")


def grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups: dict[Hashable, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _apps(group: Iterable[Shared]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(app for each in group for app in each.apps))


def habits(results: Results, verbosity: Verbosity) -> list[list[Shared]]:
    """The mistakes, with those together that one reading explains. Errors come first."""
    found = sorted(mistakes(results), key=lambda each: each.diagnostic.kind != "error")
    if verbosity is Verbosity.VERBOSE:
        return [[each] for each in found]
    patterns = [_pattern(each.diagnostic) for each in found]
    sizes = {group[0]: len(group) for group in grouped(patterns, lambda pattern: pattern)}

    def habit(pair: tuple[Shared, Hashable]) -> Hashable:
        (problem, _), pattern = pair
        if sizes[pattern] >= _HABIT:
            return pattern
        return pattern, problem.keys, problem.subject, problem.span or problem.action  # One line.

    return [[each for each, _ in group] for group in grouped(zip(found, patterns), habit)]


def _pattern(problem: Diagnostic) -> Hashable:
    """Errors on different keys are each worth their path. Warnings are not.

    Those on the wiring are alike if their fix is, since each message spells its own condition.
    """
    names = problem.action, *(problem.keys if problem.kind == "warning" else ())
    is_of_wiring = problem.kind == "warning" and problem.subject and not problem.keys
    texts = (problem.fix,) if is_of_wiring else (problem.text, problem.note, problem.fix)
    return problem.code, problem.kind, *(_without(text, names) for text in texts)


def _without(text: str, names: Iterable[str]) -> str:
    for name in names:
        text = text.replace(f"`{name}`", "")
    return text


def remarks(results: Results, verbosity: Verbosity) -> list[tuple[str, str]]:
    """The labelled lines that are no problems, for the whole run."""
    if verbosity is Verbosity.QUIET:
        return []
    own = dict.fromkeys(each.text for each in of_kind(results.notes, "note"))
    found = gaps(results)
    if verbosity is Verbosity.VERBOSE:
        unchecked = [[("unchecked", gap_text(gap) + _where(apps, results))] for gap, apps in found]
        notes = [each.text + _where(apps, results) for each, apps in _notes(results)]
        own = dict.fromkeys(each.text for each in results.notes)
    else:
        unchecked = [list(_gap_lines(group)) for group in grouped(found, _cure)]
        if rest := unchecked[_MOST_LINES:]:
            more = f"{counted(len(rest), 'more kind')} of entry {_SEE_ALL}"
            unchecked[_MOST_LINES:] = [[("unchecked", more)]]
        notes, room = list(_like_notes(results)), max(_MOST_LINES - len(own), 1)
        if len(notes) > room:
            notes[room - 1 :] = [f"{len(notes) - room + 1} more notes {_SEE_ALL}"]
    lines = [*chain.from_iterable(unchecked), *(("note", text) for text in (*notes, *own))]
    return [(label, printable(text)) for label, text in lines]


def _cure(entry: Shared) -> str:
    """Entries are alike if the same change would get them checked."""
    gap = entry.diagnostic
    return _without(gap.fix or gap.text, [gap.action])


def _gap_lines(group: Sequence[Shared]) -> Iterator[tuple[str, str]]:
    first, *rest = (each.diagnostic for each in group)
    place = f"{place_text(first.span)}: " if first.span else ""
    yield "unchecked", f"{place}`{first.action}`: {first.text}"
    if rest:
        actions = dict.fromkeys(f"`{each.action}`" for each in rest)
        yield "  also", f"{len(rest)} more like it, in {some_of(actions, _MOST_NAMES)}"
    if first.fix:
        yield "  to have it checked", first.fix


def _notes(results: Results) -> list[Shared]:
    """Notes that differ only in the names that they list are one."""
    every = (Shared(each, (app.target,)) for app in results.apps for each in app.notes)
    united = []
    for group in grouped(every, lambda each: replace(each.diagnostic, arguments=())):
        names = dict.fromkeys(name for each, _ in group for name in each.arguments)
        united.append(Shared(replace(group[0].diagnostic, arguments=tuple(names)), _apps(group)))
    return united


def _like_notes(results: Results) -> Iterator[str]:
    wanted = (each for each in _notes(results) if each.diagnostic.kind == "note")
    groups = grouped(wanted, lambda each: each.diagnostic.code)
    for (first, apps), *rest in sorted(groups, key=lambda group: -len(_apps(group))):
        text = first.worded(_MOST_NAMES) + (_where(apps, results, briefly=True) if not rest else "")
        if subjects := dict.fromkeys(each.subject for each, _ in rest if each.subject):
            text += f" Likewise {some_of(subjects, _MOST_NAMES)}."
        elif rest:
            text += f" {len(rest)} more like it {_SEE_ALL}"
        yield text


def _where(apps: Sequence[str], results: Results, briefly: bool = False) -> str:
    if len(apps) == len(results.apps):
        return ""
    return f" [{len(apps)} apps]" if briefly and apps[1:] else f" [{', '.join(apps)}]"


def last_line(results: Results) -> str:
    """It never reads as a pass when something could not be checked."""
    sentences = [_checked(results) if results.apps else "No app was checked."]
    if results.failures:
        sentences.append(f"{counted(len(results.failures), 'target')} could not be checked.")
    return " ".join(sentences)


def _checked(results: Results) -> str:
    tally = tally_text([each for each, _ in mistakes(results)], len(gaps(results))).lower()
    covered = [app.coverage for app in results.apps]
    actions = counted(sum(len(each.actions) for each in covered), "action")
    read = f"{sum(each.read_in_full for each in covered)} of {actions} in full"
    calls = counted(len({call for each in covered for call in each.judged_calls}), "call")
    return f"Checked {counted(len(results.apps), 'app')}: {tally}. Read {read}, and {calls}."
