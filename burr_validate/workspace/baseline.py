"""A baseline: the problems that a project had when it switched the checker on."""

import enum
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from burr_validate.diagnostics.diagnostic import note
from burr_validate.diagnostics.plain import counted
from burr_validate.diagnostics.results import Results
from burr_validate.output.fingerprints import fingerprints, project_path
from burr_validate.project.layout import has_py_suffix, is_notebook, project_root, shown
from burr_validate.support.documents import (
    UnreadableDocument,
    read_document,
    versioned_json,
    write_safely,
)
from burr_validate.support.errors import UsageError
from burr_validate.workspace.selection import keeping

VERSION = 1
MAX_BYTES = 32 * 1024 * 1024


class Reach(enum.Enum):
    """How much a run's targets cover."""

    APPS = enum.auto()  # Some target names one app, and not all those of its file.
    FILES = enum.auto()
    PROJECT = enum.auto()

    @classmethod
    def of(cls, targets: Sequence[str], folder: Path) -> "Reach":
        root = (project_root(folder) or folder).resolve()
        if not targets or any(root.is_relative_to(Path(each).resolve()) for each in targets):
            return cls.PROJECT
        return cls.FILES if all(map(os.path.exists, targets)) else cls.APPS


class KnownProblem(BaseModel):
    """Only the fingerprint is matched. `apps` tells when the entry may be dropped."""

    model_config = ConfigDict(strict=True)

    file: str
    rule: str
    action: str
    keys: list[str]
    fingerprint: str = Field(pattern="^[0-9a-f]{32}$")
    apps: list[str] = []  # Those that have the problem. A file need not say.


class Baseline(BaseModel):
    model_config = ConfigDict(strict=True)

    version: int = VERSION
    problems: list[KnownProblem]


def load_baseline(path: Path) -> Baseline:
    try:
        return read_document(path, _parse, MAX_BYTES)
    except UnreadableDocument as cause:
        advice = "make it with --write-baseline"
        raise UsageError(f"{shown(path)} is not a usable baseline: {cause}; {advice}") from None


def _parse(raw: bytes) -> Baseline:
    try:
        return Baseline.model_validate(versioned_json(raw, VERSION))
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"`{'.'.join(map(str, first['loc']))}`: {first['msg'].lower()}") from None


def renewed(old: Baseline, results: Results, reach: Reach) -> Baseline:
    """Today's problems, and the old ones of the apps that this run did not check."""
    known = {each.fingerprint: each for each in _unsettled(old, results, reach)}
    marks = fingerprints(results.with_symptoms)
    for app in results.apps:
        for problem in app.with_symptoms:
            earlier = known.get(mark := marks[problem])
            known[mark] = KnownProblem(
                file=project_path(problem.span.file) if problem.span else "",
                rule=problem.code,
                action=problem.action,
                keys=sorted(problem.keys),
                fingerprint=mark,
                apps=sorted({_portable(app.target), *(earlier.apps if earlier else ())}),
            )
    return Baseline(problems=sorted(known.values(), key=lambda each: [*vars(each).values()]))


def _file_of(target: str) -> str:
    return target.rpartition(":")[0] or target


def _portable(target: str) -> str:
    """The same from each working folder."""
    file = _file_of(target)
    return project_path(file) + target.removeprefix(file) if os.path.exists(file) else target


def _unsettled(baseline: Baseline, results: Results, reach: Reach) -> Iterator[KnownProblem]:
    """The entries that may stand although this run did not meet them, each with those apps."""
    checked = {_portable(app.target) for app in results.apps}
    failed = {_file_of(_portable(failure.target)) for failure in results.failures}
    searched = set(map(_file_of, checked)) - failed if reach is not Reach.APPS else set()
    places = [hop.location for app in results.apps for hop in app.coverage.actions]
    files = {place.file for place in places if place} | {_file_of(a.target) for a in results.apps}
    roots = {Path.cwd(), *(project_root(Path(file).absolute().parent) for file in files)}
    # With no apps named, an entry is settled only by a run that could have met any app of its file.
    seen = set(map(project_path, files)) if reach is Reach.PROJECT and not failed else set()

    def is_gone(file: str) -> bool:
        is_module = not (has_py_suffix(file) or is_notebook(file))
        return not (is_module or any(os.path.exists(root / file) for root in roots if root))

    for entry in baseline.problems:
        others = (app for app in entry.apps if app not in checked)
        apps = [app for app in others if not (_file_of(app) in searched or is_gone(_file_of(app)))]
        if not is_gone(entry.file) and (apps or not (entry.apps or entry.file in seen)):
            yield entry.model_copy(update={"apps": apps})


def replaceable(path: Path) -> Baseline:
    """What the file holds now. With its name forgotten, the flag would take a target for it."""
    if not path.parent.is_dir():
        raise UsageError(f"the baseline cannot be written: there is no folder {shown(path.parent)}")
    try:
        # One that is damaged or in UTF-16 is still a baseline.
        old = read_document(path, lambda raw: raw.replace(b"\0", b""), MAX_BYTES)
    except UnreadableDocument as cause:
        if os.path.lexists(path):
            raise UsageError(f"{shown(path)} is not overwritten: {cause}") from None
        return Baseline(problems=[])
    if old.strip() and not (b'"problems"' in old and b'"version"' in old):
        raise UsageError(f"{shown(path)} is not a baseline, so it is not overwritten")
    try:
        return read_document(path, _parse, MAX_BYTES)
    except UnreadableDocument:  # To write it anew is how a merge conflict in it is resolved.
        return Baseline(problems=[])


def save_baseline(baseline: Baseline, path: Path) -> None:
    text = json.dumps(baseline.model_dump(), indent=2, sort_keys=True) + "\n"
    try:
        write_safely(path, text.encode())
    except OSError as error:
        raise UsageError(f"{shown(path)} cannot be written: {error.strerror}") from None


def without_baseline(results: Results, baseline: Baseline, path: Path, reach: Reach) -> Results:
    marks = fingerprints(results.with_symptoms)
    known = {each.fingerprint for each in baseline.problems}
    found = known.intersection(marks.values())
    hidden = len(found.intersection(marks[problem] for problem in results.problems))
    mended = len(
        known - found - {each.fingerprint for each in _unsettled(baseline, results, reach)}
    )
    text = f"The baseline {shown(path)} leaves out {counted(hidden, 'known problem')}."
    if mended:
        have = "has" if mended == 1 else "have"
        text += f" {mended} more in it {have} been mended; --write-baseline brings it up to date."
    kept = keeping(results, lambda problem: marks[problem] not in known)
    return replace(kept.noting(note("baseline", text)), fingerprints=marks)
