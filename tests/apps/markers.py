"""The comments that say what an app's report must hold, and the comparison with a report."""

import io
import re
import shlex
import tokenize
from typing import NamedTuple

SEVERITIES = ("error", "warning")
_MARKER = re.compile(r"# (error|warning|unchecked|maybe-unchecked):([^#]*)")


class Marker(NamedTuple):
    kind: str
    action: str
    rule: str = ""
    keys: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    line: int = 0
    pinned: bool = False  # Whether the problem must be reported at `line`.

    def __str__(self):
        words = [self.rule] * bool(self.rule) + [self.action]
        words += [",".join(self.keys)] * bool(self.keys) + ["via", *self.path] * bool(self.path)
        return f"# {self.kind}: {shlex.join(words)}"

    def matches(self, found):
        return (
            (self.kind, self.rule, self.action, self.keys)
            == (found.kind, found.rule, found.action, found.keys)
            and self.path in ((), found.path)
            and (not self.pinned or self.line == found.line)
        )


def markers_in(source, page, first_line):
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            line, pinned = first_line + token.start[0] - 1, not token.line.lstrip().startswith("#")
            for kind, text in _MARKER.findall(token.string):
                try:
                    marker = _parse(kind, shlex.split(text))
                except ValueError as error:
                    raise ValueError(f"{page}:{line}: bad marker: {error}") from None
                yield marker._replace(line=line, pinned=pinned)


def _parse(kind, words):
    if kind not in SEVERITIES:
        if len(words) != 1:
            raise ValueError(f"expected `# {kind}: ACTION`")
        return Marker(kind, words[0])
    cut = words.index("via", 2) if "via" in words[2:] else len(words)
    if cut not in (2, 3):
        raise ValueError(f"expected `# {kind}: RULE ACTION [KEY,...] [via ACTION...]`")
    keys = words[2].split(",") if cut == 3 else ()
    return Marker(kind, words[1], words[0], tuple(keys), tuple(words[cut + 1 :]))


def marker_for(problem, folder):
    """The fullest marker of a problem. It has a line only if that is in a file of `folder`."""
    at = problem.location
    line = at.line if at and at.file.startswith(folder) else 0
    keys, path = tuple(problem.keys), tuple(problem.path)
    return Marker(problem.severity, problem.action, problem.rule, keys, path, line, bool(line))


def differences(markers, report, folder):
    """Yields a line, or 0, and a sentence for each way in which the report is not as marked."""
    found = [marker_for(problem, folder) for problem in report.problems]
    expected = [marker for marker in markers if marker.kind in SEVERITIES]
    for marker in sorted(expected, key=lambda each: (not each.pinned, not each.path)):
        if match := next(filter(marker.matches, found), None):
            found.remove(match)
        else:
            yield marker.line, f"marked, but not reported: {marker}"
    for marker in found:
        yield marker.line, f"reported, but not marked: {marker}"

    gaps = {gap.action for gap in report.unchecked}
    for marker in markers:
        if marker.kind == "unchecked" and marker.action not in gaps:
            yield marker.line, f"marked, but not reported: {marker}"
    for action in sorted(gaps - {each.action for each in markers if each.kind not in SEVERITIES}):
        yield 0, f"reported, but not marked: {Marker('unchecked', action)}"
