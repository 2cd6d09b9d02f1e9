"""Finds the parts of a file that fixes change, and spells the changes in the file's own style."""

import ast
from collections.abc import Iterator, Sequence
from typing import Literal

from burr_validate.diagnostics.span import Edit, Span
from burr_validate.project.files import SourceFile
from burr_validate.project.index import Function

Declared = Literal["reads", "writes"]
Listing = ast.List | ast.Tuple


def holds(file: SourceFile, node: ast.AST, span: Span) -> bool:
    """A definition's decorators count as its own."""
    whole = file.locate(node)
    first = min(map(file.locate, [node, *getattr(node, "decorator_list", ())]))
    start = span.line, span.column
    return span.file == file.path and first[1:3] <= start <= (whole.end_line, whole.end_column)


def around(file: SourceFile, span: Span) -> list[ast.stmt]:
    """The statements that hold the span, outermost first."""
    statements = (node for node in ast.walk(file.tree) if isinstance(node, ast.stmt))
    near = (node for node in statements if span.line <= (node.end_lineno or 0))
    return [node for node in near if holds(file, node, span)]


def declaration(
    owners: Sequence[ast.stmt], which: Declared, names: Sequence[str]
) -> Listing | None:
    """The literal list that declares just these names, on the innermost function or its class."""
    for node in _declarations(owners, which):
        if isinstance(node, Listing):
            listed = [each.value if isinstance(each, ast.Constant) else each for each in node.elts]
            if listed == list(names):
                return node
    return None


def _declarations(owners: Sequence[ast.stmt], which: Declared) -> Iterator[ast.expr | None]:
    for call in getattr(owners[-1], "decorator_list", ()):
        if isinstance(call, ast.Call):
            yield from (each.value for each in call.keywords if each.arg == which)
            yield from call.args[which == "writes" :][:1]
    for member in owners[-2].body if owners[1:] and isinstance(owners[-2], ast.ClassDef) else ():
        if isinstance(member, Function) and member.name == which:
            returns = [each for each in ast.walk(member) if isinstance(each, ast.Return)]
            yield from (each.value for each in returns if len(returns) == 1)
        elif isinstance(member, (ast.Assign, ast.AnnAssign)):
            targets = member.targets if isinstance(member, ast.Assign) else [member.target]
            if [getattr(target, "id", None) for target in targets] == [which]:
                yield member.value


def additions(file: SourceFile, listing: Listing, names: Sequence[str]) -> list[Edit]:
    """Adds names to a literal, each on a line of its own where the last one has one."""
    whole = file.locate(listing)
    if not listing.elts:
        texts = ", ".join(literal(name, '"') for name in names) + "," * (
            isinstance(listing, ast.Tuple)
        )
        return [Edit(_point(whole.file, whole.line, whole.column + 1), texts)]
    last = file.locate(listing.elts[-1])
    line = file.lines[last.end_line - 1]
    quoted = [literal(name, like=line[last.end_column - 2]) for name in names]
    indent, rest = file.lines[last.line - 1][: last.column - 1], line[last.end_column - 1 :]
    after_last = _point(last.file, last.end_line, last.end_column)
    code = rest.partition("#")[0].strip()
    if whole.end_line == last.end_line or whole.line == last.line or code not in ("", ","):
        return [Edit(after_last, "".join(f", {text}" for text in quoted))]
    margin = indent[: len(indent) - len(indent.lstrip())]
    lines = ",".join(f"\n{margin}{text}" for text in quoted) + code
    line_end = _point(last.file, last.end_line, len(line) + 1)
    if code or not rest:
        return [Edit(line_end, "," * (not code) + lines)]
    return [Edit(after_last, ","), Edit(line_end, lines)]


def literal(name: str, like: str) -> str:
    """The name as a string literal, in the quotes of `like` where it needs no escapes."""
    plain = name.isprintable() and not {"'", '"', "\\"} & set(name)
    return f"{like}{name}{like}" if plain else ascii(name)


def respellings(file: SourceFile, scope: ast.AST, at: Span, wrong: str, right: str) -> list[Edit]:
    """Each place in the scope that spells a name which has no uses, as a value or a field."""
    edits = []
    for node in ast.walk(scope):
        if isinstance(node, ast.Constant) and node.value == wrong:
            span = file.locate(node)
            text = file.lines[span.line - 1][span.column - 1 : span.end_column - 1]
            if text[1:-1] == wrong and literal(right, '"') == f'"{right}"':
                edits.append(Edit(span, f"{text[0]}{right}{text[0]}"))
        elif isinstance(node, ast.keyword) and node.arg == wrong and right.isidentifier():
            span = file.locate(node)
            if span[:3] >= at[:3] and (span.line, span.column) <= at[3:]:
                name = span._replace(end_line=span.line, end_column=span.column + len(wrong))
                edits.append(Edit(name, right))
        elif isinstance(node, ast.Attribute) and node.attr == wrong and right.isidentifier():
            if holds(file, node, at):
                span = file.locate(node)
                name = span._replace(line=span.end_line, column=span.end_column - len(wrong))
                edits.append(Edit(name, right))
    return sorted(edits)


def assignment(file: SourceFile, statement: ast.stmt) -> list[Edit]:
    """Turns `state.update(...)` into `state = state.update(...)`."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
        if isinstance(receiver := call.func.value, ast.Name):
            span = file.locate(statement)
            return [Edit(_point(span.file, span.line, span.column), f"{receiver.id} = ")]
    return []


def _point(file: str, line: int, column: int) -> Span:
    return Span(file, line, column, line, column)
