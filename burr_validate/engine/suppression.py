"""`# burr-validate: ignore[rule]` on the line that a problem is reported at."""

import io
import os
import re
import tokenize
from collections.abc import Iterable

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import Span
from burr_validate.project.files import SourceFile, first_line
from burr_validate.rules.catalog import rule_named

_COMMENT = re.compile(r"#\s*burr-validate\s*:\s*ignore\b\s*(?:\[([^\]]*)\])?")
_NO_RULE = ""  # Stands for the rule of a comment that names none.


class Suppressions:
    def __init__(self, files: Iterable[SourceFile]) -> None:
        self._rules: dict[tuple[str, int], list[str]] = {}
        self._used: set[tuple[str, int, str]] = set()
        self._definitions: dict[tuple[str, int], range] = {}
        self._bodies: list[tuple[str, range]] = []
        for file in files:
            if "burr-validate" in file.text and _COMMENT.search(file.text):
                self._read(file)

    def _read(self, file: SourceFile) -> None:
        for token in tokenize.generate_tokens(io.StringIO(file.text).readline):
            for listed in _COMMENT.findall(token.string) if token.type == tokenize.COMMENT else ():
                names = [name.strip() for name in listed.split(",") if name.strip()]
                for name in names:
                    try:
                        rule_named(name)
                    except ValueError as error:
                        raise ValueError(f"{file.path}:{token.start[0]}: {error}") from None
                self._rules.setdefault((file.path, token.start[0]), []).extend(names or [_NO_RULE])
        for node in file.definitions():
            self._definitions[file.path, node.lineno] = range(first_line(node), node.lineno + 1)
        self._bodies += [
            (file.path, range(first_line(node), (node.end_lineno or 0) + 1)) for node in file.read
        ]

    def covers(self, problem: Diagnostic) -> bool:
        """A problem at a definition may also be suppressed on one of its decorators."""
        for file, line, *_ in filter(None, (problem.span, problem.anchor)):
            for number in self._definitions.get((file, line), (line,)):
                if problem.code in self._rules.get((file, number), ()):
                    self._used.add((file, number, problem.code))
                    return True
        return False

    def unused(self) -> list[Diagnostic]:
        """A note on each comment in the functions that were read which has suppressed nothing."""
        return [
            Diagnostic(
                "unused-suppression",
                "note",
                f"The comment at {os.path.basename(file)}:{line} {_complaint(rule)}.",
                Span(file, line),
            )
            for (file, line), rules in self._rules.items()
            for rule in rules
            if (file, line, rule) not in self._used
            and any(file == path and line in lines for path, lines in self._bodies)
        ]


def _complaint(rule: str) -> str:
    if rule == _NO_RULE:
        return "names no rule, so it suppresses nothing: write ignore[rule]"
    return f"suppresses no {rule} here"
