"""Names for problems that survive moved lines, reformatting and another checkout path.

A fingerprint is made of the rule, the action, the keys and the file's path inside its project. Of
problems that agree in all those, it also says which one this is, in the order of the file. Stored
baselines depend on this recipe, so a change to it needs a new baseline version.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path, PurePath

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import Span, file_and_cell
from burr_validate.project.layout import project_root


def project_path(file: str) -> str:
    """The file's path from the root of its project, or else from the working folder."""
    path = Path(os.path.realpath(file_and_cell(file)[0]))
    root = project_root(path.parent) or Path.cwd()
    return PurePath(path.relative_to(root) if path.is_relative_to(root) else path.name).as_posix()


def fingerprints(problems: Iterable[Diagnostic]) -> dict[Diagnostic, str]:
    """One mistake that several apps share has one fingerprint."""
    alike: dict[str, list[Diagnostic]] = {}
    for problem in problems:
        file = project_path(span.file) if (span := problem.anchor or problem.span) else ""
        traits = problem.code, problem.action, sorted(problem.keys), problem.subject, file
        alike.setdefault(json.dumps(traits), []).append(problem)
    found = {}
    for traits_text, group in alike.items():
        numbers = {place: n for n, place in enumerate(sorted(set(map(_place, group))))}
        for problem in group:
            text = f"{traits_text} {numbers[_place(problem)]}"
            found[problem] = hashlib.sha256(text.encode()).hexdigest()[:32]
    return found


def _place(problem: Diagnostic) -> tuple[int, int, int, str]:
    """The message tells apart only problems that have no keys."""
    file, line, column = (problem.anchor or problem.span or Span("", 0, 0)).start
    return file_and_cell(file)[1] or 0, line, column, "" if problem.keys else problem.message
