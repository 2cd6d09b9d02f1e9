"""Plain text: what `str()` gives for a problem, a report and a refusal."""

import os
import sys
from collections.abc import Sequence

from burr_validate.diagnostics.report import Hop, Problem, Report, Unchecked
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Location

# A longer path is shown by its two ends.
_LONGEST_PATH = 24


def printable(text: str) -> str:
    """The text on one line, with control characters spelt out so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def short_path(file: str) -> str:
    """The file relative to the working folder, if it lies inside it."""
    try:
        inside = os.path.join(os.getcwd(), "")
        if os.path.isabs(file) and not file.startswith(inside):
            real = os.path.realpath(file)  # The working folder is spelt without links.
            return real.removeprefix(inside) if real.startswith(inside) else file
    except OSError:
        return file
    return file.removeprefix(inside)


def place_text(location: Location) -> str:
    file = _kernel_cell(location.file) or short_path(location.file)
    return printable(f"{file}:{location.line}:{location.column}")


def _kernel_cell(file: str) -> str | None:
    """`Cell In[3]`, for the temporary file by which a running notebook knows that cell."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    name = shell.compile.format_code_name(file) if shell else None
    return " ".join(name) if name else None


def path_text(hops: Sequence[Hop]) -> str:
    """A path with its conditions: `classify -[kind == "faq"]-> reply`."""
    parts = [
        (f"-[{hop.condition}]-> " if hop.condition else "-> " if index else "") + hop.action
        for index, hop in enumerate(hops)
    ]
    if hops and hops[0].condition:  # A router chose the first action.
        parts[0] = f"(start) {parts[0]}"
    if len(parts) > _LONGEST_PATH:
        end = _LONGEST_PATH // 2
        parts[end:-end] = [f"-> ({len(parts) - 2 * end} more)"]
    return printable(" ".join(parts))


def hops_of(problem: Problem) -> Sequence[Hop]:
    """The problem's path, with its conditions and places where they are known."""
    return problem._evidence.hops or [Hop(action) for action in problem.path]


def details(problem: Problem) -> list[tuple[str, str]]:
    """The labelled lines under a problem's first line."""
    path = path_text(hops_of(problem))
    lines = [("path", path), ("note", problem._evidence.note), ("fix", problem.fix)]
    return [(label, printable(text)) for label, text in lines if text]


def problem_text(problem: Problem) -> str:
    place = f"{place_text(problem.location)}: " if problem.location else ""
    first = f"{place}{problem.severity}[{problem.rule}] {printable(problem.message)}"
    return "\n".join([first, *(f"  {label}: {text}" for label, text in details(problem))])


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def tally_text(problems: Sequence[Problem], unchecked: int) -> str:
    errors = sum(problem.severity == "error" for problem in problems)
    found = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
    return (found if problems else "No problems") + (f", {unchecked} unchecked" * bool(unchecked))


def gap_text(gap: Unchecked) -> str:
    place = f" ({place_text(gap.location)})" if gap.location else ""
    fix = f"; to have it checked, {gap.fix}" if gap.fix else ""
    return printable(f"`{gap.action}`: {gap.reason}{fix}") + place


def remarks(report: Report) -> list[tuple[str, str]]:
    """The labelled lines that are no problems: what went unchecked, and the notes."""
    return [
        *(("unchecked", gap_text(gap)) for gap in report.unchecked),
        *(("note", printable(note)) for note in report.notes),
    ]


def summary_text(results: Results) -> str:
    """The last line of a run. It never reads as a pass when something could not be checked."""
    unchecked = sum(len(app.report.unchecked) for app in results.apps)
    tally = tally_text(results.problems, unchecked).lower()
    checked = f"Checked {counted(len(results.apps), 'app')}: {tally}."
    failed = f" {counted(len(results.failures), 'target')} could not be checked."
    return (checked if results.apps else "No app was checked.") + failed * bool(results.failures)


def report_text(report: Report) -> str:
    return "\n".join(
        [
            *map(problem_text, report.problems),
            *(f"{label}: {text}" for label, text in remarks(report)),
            tally_text(report.problems, len(report.unchecked)) + ".",
        ]
    )


def refusal_text(problems: Sequence[Problem]) -> str:
    """Problems found on declarations alone have no place or path: one sentence each says it all."""
    entries = [
        problem_text(problem) if problem.location or problem.path else printable(problem.message)
        for problem in problems
    ]
    return "\n  - ".join(["Graph validation failed:", *(e.replace("\n", "\n  ") for e in entries)])
