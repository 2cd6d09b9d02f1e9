"""The exact text of a name: in a literal, a keyword, an attribute, a condition or a template."""

import ast
import re
from collections.abc import Iterator

from burr_validate.diagnostics.span import Span
from burr_validate.engine.uses.sites import At

_OPENING = re.compile(r"""[a-zA-Z]*('''|\"\"\"|['"])""")
# Each of these has a name in its one group, and passes over what only looks like one.
VARIABLES = re.compile(r"""'[^']*'|"[^"]*"|\{[^}]*\}|\.\s*\w+|\\.|\b([^\W\d]\w*)""")
PLACEHOLDERS = re.compile(r"\{\{|\{([^\W\d]\w*)(?=[}.!:\[])")
DOUBLED_PLACEHOLDERS = re.compile(r"\{\{\{\{|\{\{([^\W\d]\w*)")  # Or those of an f-string.
TAGGED = re.compile(r"""(?<![.\w'"|\\])([^\W\d]\w*)(?=[^{}]*[}%]\})""")
QUOTED = re.compile(r"""['"]([^'"]+)['"]""")


def source_of(at: At) -> str:
    span = at.span
    lines = at.scope.file.lines[span.line - 1 : span.end_line]
    lines[-1] = lines[-1][: span.end_column - 1]
    return "\n".join(lines)[span.column - 1 :]


def _part(whole: Span, source: str, start: int, length: int) -> Span:
    before = source[:start]
    line = whole.line + before.count("\n")
    column = start - before.rfind("\n") if "\n" in before else whole.column + start
    return Span(whole.file, line, column, line, column + length)


def inside_quotes(at: At) -> Span | None:
    """The text of a string literal, unless it is written with escapes or in several pieces."""
    source, value = source_of(at), at.node.value
    opening = _OPENING.match(source)
    if opening and source[opening.end() :] == value + opening[1] and "\n" not in value:
        return _part(at.span, source, opening.end(), len(value))
    return None


def names_inside(at: At, pattern: re.Pattern[str]) -> Iterator[tuple[str, Span]]:
    """The names in the text of a string literal."""
    source = source_of(at)
    if opening := _OPENING.match(source):
        for found in pattern.finditer(source, opening.end(), len(source) - len(opening[1])):
            if found[1]:
                yield found[1], _part(at.span, source, found.start(1), len(found[1]))


def identifier(at: At) -> tuple[str, Span]:
    """That of an attribute, a keyword, a parameter or a variable."""
    node, span = at.node, at.span
    if isinstance(node, ast.Attribute):
        return node.attr, span._replace(line=span.end_line, column=span.end_column - len(node.attr))
    name = node.id if isinstance(node, ast.Name) else node.arg
    return name, span._replace(end_line=span.line, end_column=span.column + len(name))


def holds(outer: Span, inner: Span) -> bool:
    return outer.file == inner.file and outer[1:3] <= inner[1:3] and inner[3:] <= outer[3:]
