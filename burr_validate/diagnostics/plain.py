"""Plain text: what `str()` gives for a problem, a report and a refusal."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary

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


def place_text(location: Span) -> str:
    file = _kernel_cell(location.file) or short_path(location.file)
    return printable(f"{file}:{location.line}:{location.column}")


def _kernel_cell(file: str) -> str | None:
    """`Cell In[3]`, for the temporary file by which a running notebook knows that cell."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    name = shell.compile.format_code_name(file) if shell else None
    return " ".join(name) if name else None


def path_text(hops: Sequence[Hop]) -> str:
    """A path with its conditions: `classify -[kind == "faq"]-> reply`."""
    conditions = [hop.condition * (hop.condition != hop.action) for hop in hops]
    parts = [
        (f"-[{condition}]-> " if condition else "-> " if index else "") + hop.action
        for index, (hop, condition) in enumerate(zip(hops, conditions))
    ]
    if any(conditions[:1]):  # A router chose the first action.
        parts[0] = f"(start) {parts[0]}"
    if len(parts) > _LONGEST_PATH:
        end = _LONGEST_PATH // 2
        parts[end:-end] = [f"-> ({len(parts) - 2 * end} more)"]
    return printable(" ".join(parts))


def details(problem: Diagnostic) -> list[tuple[str, str]]:
    """The labelled lines under a problem's first line."""
    path = path_text(problem.hops)
    lines = [("path", path), ("note", problem.note), ("fix", problem.fix)]
    return [(label, printable(text)) for label, text in lines if text]


def headline(problem: Diagnostic) -> str:
    place = f"{place_text(problem.span)}: " if problem.span else ""
    return f"{place}{problem.kind}[{problem.code}] {printable(problem.text)}"


def problem_text(problem: Diagnostic) -> str:
    extras = (f"  {label}: {text}" for label, text in details(problem))
    return "\n".join([headline(problem), *extras])


def some_of(names: Iterable[str], most: int | None, last: str = "and") -> str:
    """`a, b and 3 more`. One name is never left out, since it is as short as its count."""
    listed = list(names)
    if most is not None and len(listed) > most + 1:
        listed[most:] = [f"{len(listed) - most} more"]
    return f"{', '.join(listed[:-1])} {last} {listed[-1]}" if listed[1:] else "".join(listed)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def tally_text(problems: Sequence[Diagnostic], unchecked: int) -> str:
    kinds = Counter(problem.kind for problem in problems)
    found = [counted(kinds[kind], kind) for kind in sorted(kinds)] or ["No problems"]
    return ", ".join(found + [f"{unchecked} unchecked"] * bool(unchecked))


def gap_text(gap: Diagnostic) -> str:
    place = f" ({place_text(gap.span)})" if gap.span else ""
    fix = f"; to have it checked, {gap.fix}" if gap.fix else ""
    return printable(f"`{gap.action}`: {gap.text}{fix}") + place


def app_remarks(app: AppSummary) -> list[tuple[str, str]]:
    """The labelled lines that are no problems: what went unchecked, and the notes."""
    return [
        *(("unchecked", gap_text(gap)) for gap in app.unchecked),
        *(("note", printable(note.text)) for note in app.notes),
    ]


def report_text(app: AppSummary) -> str:
    return "\n".join(
        [
            *map(problem_text, app.problems),
            *(f"{label}: {text}" for label, text in app_remarks(app)),
            tally_text(app.problems, len(app.unchecked)) + ".",
        ]
    )


def refusal_text(problems: Iterable[Diagnostic]) -> str:
    """Problems found on declarations alone have no place or path: one sentence each says it all."""
    entries = [
        problem_text(problem) if problem.span or problem.path else printable(problem.text)
        for problem in problems
    ]
    return "\n  - ".join(["Graph validation failed:", *(e.replace("\n", "\n  ") for e in entries)])
