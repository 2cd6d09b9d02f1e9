"""Scores the checker on bugs that projects really fixed: it must speak before the fix only."""

import csv
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from .runs import Project, check
from .sandbox import Sandbox
from .summary import share


class Bug(BaseModel):
    """A row of the table."""

    repository: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    fix: str = Field(pattern="^[0-9a-f]{7,64}$")
    target: str = Field(min_length=1)
    kind: str
    intent: Literal["yes", "no"]  # Yes, if the code alone cannot show that it is wrong.
    words: str = Field(min_length=1)

    @property
    def checkout(self) -> str:
        return self.repository.replace("/", "+")

    def __str__(self) -> str:
        return f"{self.repository} {self.fix} ({self.kind}{', by intent' * (self.intent == 'yes')})"

    def is_named_in(self, text: str) -> bool:
        words = (re.escape(word.strip()) for word in self.words.split(",") if word.strip())
        return any(re.search(rf"(?<!\w){word}(?!\w)", text) for word in words)


class Score(NamedTuple):
    bug: Bug
    before: Project
    found: list[str]  # What names the bug, and is gone at the fix.
    staying: list[str]  # What names it, and is still said at the fix.

    def lines(self) -> Iterator[str]:
        yield f"{'found' if self.found else 'MISSED'}: {self.bug}"
        yield from (f"    {text}" for text in self.found)
        if self.found:
            return
        apps = ", ".join(app.target for app in self.before.apps)
        yield f"    loaded: {apps}" if apps else "    no app loaded"
        yield from (f"    failure {each.target}: {each.cause}" for each in self.before.failures)
        yield from (f"    not gone at the fix: {text}" for text in self.staying)
        gaps = (gap for app in self.before.apps for gap in app.unchecked)
        yield from dict.fromkeys(f"    unchecked `{gap.action}`: {gap.reason}" for gap in gaps)


def read(table: Path) -> list[Bug]:
    bugs = []
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        for row in rows:
            try:
                bugs.append(Bug.model_validate({name: row.get(name) for name in Bug.model_fields}))
            except ValidationError as error:
                first = error.errors()[0]
                place = f"{table}:{rows.line_num}"
                raise OSError(f"{place}: `{first['loc'][0]}`: {first['msg'].lower()}") from None
    return bugs


def score(sandbox: Sandbox, checkout: Path, bug: Bug, flags: Sequence[str]) -> Score:
    before = _checked(sandbox, checkout, f"{bug.fix}^", bug, flags)
    said = _naming(bug, before)
    still = _naming(bug, _checked(sandbox, checkout, bug.fix, bug, flags)) if said else {}
    found = [text for mark, text in said.items() if mark not in still]
    return Score(bug, before, found, [text for mark, text in said.items() if mark in still])


def totals(scores: Sequence[Score]) -> Iterator[str]:
    found = Counter(each.bug.intent for each in scores if each.found)
    rows = Counter(each.bug.intent for each in scores)
    yield f"Found: {share(found.total(), rows.total())}."
    yield f"Found, of those that need no intent: {share(found['no'], rows['no'])}."
    yield f"Missed with no app loaded: {sum(not (s.found or s.before.apps) for s in scores)}."


def _naming(bug: Bug, project: Project) -> dict[object, str]:
    """Each is known by what stays the same when the fix moves its line or renames its app."""
    said: dict[object, str] = {
        (each.rule, each.portable_file, each.action, *each.keys): str(each)
        for _, each in project.problems()
        if bug.is_named_in(" ".join([each.message, each.action or "", *each.keys]))
    }
    for failure in project.failures:
        if bug.is_named_in(failure.cause):
            said[re.sub(r"\d+", "", failure.cause)] = f"failure {failure.target}: {failure.cause}"
    return said


def _checked(
    sandbox: Sandbox, checkout: Path, commit: str, bug: Bug, flags: Sequence[str]
) -> Project:
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        _write_out(checkout, commit, tree)
        return check(sandbox, tree, flags, targets=bug.target.split())


def _write_out(checkout: Path, commit: str, tree: Path) -> None:
    """Through an index of its own, so that the checkout stays as it is."""
    tree.mkdir()
    repository = checkout / ".git" if (checkout / ".git").exists() else checkout
    git = ["git", f"--git-dir={repository.absolute()}", f"--work-tree={tree}"]
    environment = {**os.environ, "GIT_INDEX_FILE": str(tree.with_name("index"))}
    environment["GIT_LFS_SKIP_SMUDGE"] = "1"
    done = subprocess.run([*git, "read-tree", commit], env=environment, capture_output=True)
    if done.returncode:
        raise OSError(f"{checkout} is not a git checkout that has the commit {commit}")
    # A partial clone may lack large files, and git then writes all the others.
    subprocess.run([*git, "checkout-index", "--all"], env=environment, capture_output=True)
