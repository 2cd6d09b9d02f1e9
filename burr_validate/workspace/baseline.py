"""A baseline: the problems that a project had when it switched the checker on."""

import json
import os
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from burr_validate.diagnostics.plain import counted
from burr_validate.diagnostics.results import Results
from burr_validate.output.fingerprints import fingerprints, project_path
from burr_validate.project.layout import project_root, shown
from burr_validate.support.documents import (
    UnreadableDocument,
    read_document,
    versioned_json,
    write_atomically,
)
from burr_validate.support.errors import UsageError
from burr_validate.workspace.selection import keeping

VERSION = 1
MAX_BYTES = 32 * 1024 * 1024


class KnownProblem(BaseModel):
    """Only the fingerprint is matched. The rest is for those who review the file."""

    model_config = ConfigDict(strict=True)

    file: str
    rule: str
    action: str
    keys: list[str]
    fingerprint: str = Field(pattern="^[0-9a-f]{32}$")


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


def baseline_of(results: Results) -> Baseline:
    known = {
        mark: KnownProblem(
            file=project_path(problem.location.file) if problem.location else "",
            rule=problem.rule,
            action=problem.action,
            keys=sorted(problem.keys),
            fingerprint=mark,
        )
        for problem, mark in fingerprints(results.problems).items()
    }
    return Baseline(problems=sorted(known.values(), key=lambda each: [*vars(each).values()]))


def require_writable(path: Path) -> None:
    """With the file's name forgotten, the flag would take a target for it."""
    if not path.parent.is_dir():
        raise UsageError(f"the baseline cannot be written: there is no folder {shown(path.parent)}")
    try:
        # One that is damaged or in UTF-16 is still a baseline.
        old = read_document(path, lambda raw: raw.replace(b"\0", b""), MAX_BYTES)
    except UnreadableDocument as cause:
        if os.path.lexists(path):
            raise UsageError(f"{shown(path)} is not overwritten: {cause}") from None
        return
    if old.strip() and not (b'"problems"' in old and b'"version"' in old):
        raise UsageError(f"{shown(path)} is not a baseline, so it is not overwritten")


def save_baseline(baseline: Baseline, path: Path) -> None:
    text = json.dumps(baseline.model_dump(), indent=2, sort_keys=True) + "\n"
    try:
        write_atomically(path, text.encode())
    except OSError as error:
        raise UsageError(f"{shown(path)} cannot be written: {error.strerror}") from None


def without_baseline(results: Results, baseline: Baseline, path: Path) -> Results:
    marks = fingerprints(results.problems)
    known = {each.fingerprint: each.file for each in baseline.problems}
    found = known.keys() & marks.values()
    mended = _mended([file for mark, file in known.items() if mark not in found], results)
    note = f"The baseline {shown(path)} leaves out {counted(len(found), 'known problem')}."
    if mended:
        have = "has" if mended == 1 else "have"
        note += f" {mended} more in it {have} been mended; --write-baseline brings it up to date."
    kept = keeping(results, lambda problem: marks[problem] not in known)
    return replace(kept, notes=[*results.notes, note], fingerprints=marks)


def _mended(files: list[str], results: Results) -> int:
    """A problem in a file that this run did not check may well be there still."""
    places = (hop.location for app in results.apps for hop in app.report._coverage.actions)
    checked = {place.file for place in places if place}
    checked.update(app.target.rpartition(":")[0] or app.target for app in results.apps)
    seen = set(map(project_path, checked))
    roots = {Path.cwd(), *(project_root(Path(file).absolute().parent) for file in checked)}
    return sum(
        file in seen or not any(os.path.exists(root / file) for root in roots if root)
        for file in files
    )
