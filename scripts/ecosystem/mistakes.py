"""The places where a realistic mistake can be made in a project's apps, and the edit for each."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from .sources import ADDS_ACTIONS, Function, Source, Sources, calls, last_name

RUNS = ("invoke", "ainvoke", "stream", "astream", "astream_events")
UPDATES = ("update", "append", "extend", "increment")


class Kind(StrEnum):
    READ = "misspelt read"
    GET = "misspelt get"
    WRITE = "misspelt write"
    LABEL = "misspelt label"
    INPUT = "misspelt input"
    NO_WRITE = "removed write"
    NO_EDGE = "removed edge"
    NO_REDUCER = "removed reducer"


Position = tuple[int, int]  # A line, and an offset in its bytes.


@dataclass(frozen=True)
class Mistake:
    kind: Kind
    source: Source
    start: Position
    end: Position
    text: bytes

    @property
    def before(self) -> bytes:
        return self.source.content[self._offset(self.start) : self._offset(self.end)]

    def made(self) -> bytes:
        """The file with the mistake in it. Every other line keeps its number."""
        content, start, end = self.source.content, self._offset(self.start), self._offset(self.end)
        rest, blank = content[end:], b"\n" * (self.before.count(b"\n") - self.text.count(b"\n"))
        if not self.text and rest.lstrip().startswith(b","):
            rest = rest.replace(b",", b"", 1)
        return content[:start] + self.text + blank + rest

    def _offset(self, position: Position) -> int:
        lines = self.source.content.splitlines(keepends=True)
        return sum(map(len, lines[: position[0] - 1])) + position[1]


def mistakes(checkout: Path, app_files: Iterable[str]) -> list[Mistake]:
    """Every mistake that can be made in the apps of these files, and in their callers."""
    sources = Sources(checkout)
    roots = [sources.files[name] for name in app_files if name in sources.files]
    reached = sources.reached_from(roots)
    wiring = [source for source in reached if any(calls(source.tree, *ADDS_ACTIONS))]
    found: list[Mistake] = []
    for source in wiring:
        actions = list(sources.actions_of(source))
        schemas = list(_schemas(source, sources.reached_from([source])))
        found += [*_in_wiring(source), *_in_actions(actions), *_in_schemas(schemas)]
        fields = {last_name(field.target) for _, field in schemas}
        inside = {node for _, function in actions for node in ast.walk(function)}
        for caller in [source, *sources.importers_of([source])]:
            found += _in_caller(caller, fields, inside)
    return list(dict.fromkeys(found))


def _span(first: ast.AST, last: ast.AST | None = None) -> tuple[Position, Position]:
    last = last or first
    return (first.lineno, first.col_offset), (last.end_lineno, last.end_col_offset)


def _is_word(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) > 2


def _misspelt(kind: Kind, source: Source, node: ast.AST) -> Mistake:
    """Doubles the middle letter of a text, a keyword's name or an attribute's name."""
    start, end = _span(node)
    word = node.value if isinstance(node, ast.Constant) else getattr(node, "arg", None) or node.attr
    wrong = word[: len(word) // 2 + 1] + word[len(word) // 2 :]
    if isinstance(node, ast.keyword):
        end = start[0], start[1] + len(word.encode())
    elif isinstance(node, ast.Attribute):
        start = end[0], end[1] - len(word.encode())
    else:  # The same quotes, which matters inside an f-string.
        wrong = Mistake(kind, source, start, end, b"").before.decode().replace(word, wrong)
    return Mistake(kind, source, start, end, wrong.encode())


def _in_actions(actions: list[tuple[Source, Function]]) -> Iterator[Mistake]:
    reads = [(source, function, read) for source, function in actions for read in _reads(function)]
    for source, _, (kind, _, node) in reads:
        yield _misspelt(kind, source, node)
    for source, function in actions:
        needed = {key for _, reader, (_, key, _) in reads if reader is not function}
        for key, name, value in _writes(function):
            yield _misspelt(Kind.WRITE, source, name)
            if key in needed:  # To drop a write that nothing reads is no mistake.
                yield Mistake(Kind.NO_WRITE, source, *_span(name, value), b"")
        yield from (_misspelt(Kind.LABEL, source, label) for label in _labels(function))


def _state_of(function: Function) -> str | None:
    names = [argument.arg for argument in function.args.args]
    return next((name for name in names if name.endswith("state")), None)


def _is_state(node: ast.AST, function: Function) -> bool:
    while isinstance(node, ast.Call) and last_name(node.func) in UPDATES:
        node = getattr(node.func, "value", None)
    return isinstance(node, ast.Name) and node.id == _state_of(function)


def _reads(function: Function) -> Iterator[tuple[Kind, str, ast.AST]]:
    called = {node.func for node in ast.walk(function) if isinstance(node, ast.Call)}
    for node in ast.walk(function):
        match node:
            case ast.Subscript(holder, key, ast.Load()) if _is_word(key):
                if _is_state(holder, function):
                    yield Kind.READ, key.value, key
            case ast.Attribute(holder, name, ast.Load()) if node not in called:
                if _is_state(holder, function):
                    yield Kind.READ, name, node
            case ast.Call(ast.Attribute(holder, "get"), [key, *_]) if _is_word(key):
                if _is_state(holder, function):
                    yield Kind.GET, key.value, key


def _returned(function: Function) -> Iterator[ast.expr]:
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Return) and node.value:
            yield node.value
        elif not isinstance(node, Function):
            waiting += ast.iter_child_nodes(node)


def _writes(function: Function) -> Iterator[tuple[str, ast.AST, ast.expr]]:
    for call in calls(function, *UPDATES):
        if _is_state(call, function):
            yield from ((each.arg, each, each.value) for each in call.keywords if each.arg)
    if _state_of(function) and function.name not in ("run", "stream_run"):
        for update in [*_returned(function), *_passed(calls(function, "Command"), "update")]:
            if isinstance(update, ast.Dict):
                pairs = zip(update.keys, update.values)
                yield from ((key.value, key, value) for key, value in pairs if _is_word(key))


def _labels(function: Function) -> Iterator[ast.Constant]:
    if _state_of(function):
        for label in [*_returned(function), *_passed(calls(function, "Command"), "goto")]:
            sides = [label.body, label.orelse] if isinstance(label, ast.IfExp) else [label]
            yield from filter(_is_word, sides)


def _passed(some_calls: Iterable[ast.Call], *names: str) -> list[ast.expr]:
    return [each.value for call in some_calls for each in call.keywords if each.arg in names]


def _in_wiring(source: Source) -> Iterator[Mistake]:
    for node in ast.walk(source.tree):
        match node:
            case ast.Expr(
                ast.Call(ast.Attribute(ast.Name() | ast.Attribute(), "add_edge")) as call
            ):
                # LangGraph ends a run at a node with no edge, so an edge to END changes nothing.
                if not {"END", "'__end__'"} & {ast.unparse(each) for each in call.args}:
                    yield Mistake(Kind.NO_EDGE, source, *_span(node), b"pass")
    for call in calls(source.tree, "with_transitions"):
        for transition in call.args:
            if isinstance(transition, ast.Tuple):
                yield Mistake(Kind.NO_EDGE, source, *_span(transition), b"")
        for when in calls(call, "when"):
            labels = filter(_is_word, (keyword.value for keyword in when.keywords))
            yield from (_misspelt(Kind.LABEL, source, label) for label in labels)


def _schemas(wiring: Source, reached: list[Source]) -> Iterator[tuple[Source, ast.AnnAssign]]:
    """The fields of the classes that a file gives to `StateGraph`."""
    names = {last_name(call.args[0]) for call in calls(wiring.tree, "StateGraph") if call.args}
    for source in reached:
        for node in reversed(source.tree.body):  # A base class stands before its subclass.
            if isinstance(node, ast.ClassDef) and node.name in names:
                names = names - {node.name} | {last_name(base) for base in node.bases}
                yield from ((source, each) for each in node.body if isinstance(each, ast.AnnAssign))


def _in_schemas(fields: list[tuple[Source, ast.AnnAssign]]) -> Iterator[Mistake]:
    for source, field in fields:
        match field.annotation:
            case ast.Subscript(outer, ast.Tuple([plain, ast.Name() | ast.Attribute()])):
                if last_name(outer) == "Annotated":
                    text = ast.unparse(plain).encode()
                    yield Mistake(Kind.NO_REDUCER, source, *_span(field.annotation), text)


def _in_caller(source: Source, fields: set[str | None], inside: set[ast.AST]) -> Iterator[Mistake]:
    outside = [n for n in ast.walk(source.tree) if isinstance(n, ast.Call) and n not in inside]
    given = _passed(
        (call for call in outside if _passed([call], "halt_after", "halt_before")), "inputs"
    )
    for call in outside:
        if last_name(call.func) in RUNS and call.args and isinstance(call.args[0], ast.Dict):
            if {getattr(key, "value", None) for key in call.args[0].keys} <= {*fields, "messages"}:
                given.append(call.args[0])
    for inputs in given:
        keys = filter(_is_word, getattr(inputs, "keys", ()))
        yield from (_misspelt(Kind.INPUT, source, key) for key in keys)
