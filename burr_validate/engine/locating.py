"""Gives each problem a place in the user's source.

A live graph does not know where its halts and transitions were written, nor where an action with
no source of its own was added. So their names are looked for in the files around the app.
"""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from types import FrameType

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.graph import Arrow
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.uses import AppUses
from burr_validate.project.files import SourceFile, Sources, Unreadable
from burr_validate.project.layout import is_installed


def users_frame() -> Span | None:
    """The nearest line on the stack that is the user's."""
    frame: FrameType | None = sys._getframe(1)
    while frame and is_installed(frame.f_code.co_filename):
        frame = frame.f_back
    return Span(frame.f_code.co_filename, frame.f_lineno) if frame else None


class Locator:
    def __init__(
        self,
        graph_tree: Sequence[Facts],
        sources: Sources,
        home: Span | None,
        uses: Callable[[], AppUses],
    ) -> None:
        """`uses` costs a pass over the project, so it is the last resort."""
        self._graph_tree, self._sources, self._home, self._uses = graph_tree, sources, home, uses
        self._steps = {step.name for facts in graph_tree for step in facts.workflow.steps.values()}

    def placed(self, diagnostic: Diagnostic) -> Diagnostic:
        span = diagnostic.span
        better = self._transition(diagnostic.transition) if diagnostic.transition else None
        if not self._is_users(span):
            span = self._first(self._mentions.get(diagnostic.action, ())) or self._home or span
            if not better and diagnostic.is_problem and diagnostic.action in self._steps:
                better = self._declaration(diagnostic.action)
            if not better and span is self._home and f"`{diagnostic.subject}`" in diagnostic.text:
                better = self._spelling(diagnostic.subject)
        if span is None or not diagnostic.is_problem:
            return replace(diagnostic, span=better or span)
        if better and better != span:
            diagnostic, span = replace(diagnostic, anchor=span), better
        lines = file.lines if (file := self._file(span.file)) else []
        source = lines[span.line - 1] if 0 < span.line <= len(lines) else ""
        return replace(diagnostic, span=span, source=source)

    def _is_users(self, span: Span | None) -> bool:
        """An app that is itself installed has its own source among the libraries."""
        if span is None or not span.line:
            return False
        return not is_installed(span.file) or bool(self._home and is_installed(self._home.file))

    def _file(self, path: str) -> SourceFile | None:
        try:
            return self._sources.file(path)
        except Unreadable:
            return None

    @cached_property
    def _files(self) -> list[SourceFile]:
        """The one that builds the app comes first."""
        workflows = [facts.workflow for facts in self._graph_tree]
        spans = [self._home, *(each.location for each in workflows)]
        spans += [step.location for each in workflows for step in each.steps.values()]
        paths = dict.fromkeys(span.file for span in spans if span and self._is_users(span))
        return list(filter(None, map(self._file, paths)))

    def _transition(self, arrow: Arrow) -> Span | None:
        if span := self._transition_in(self._files, arrow):
            return span
        paths = {use.span.file for use in self._uses().found if use.name == arrow.target}
        return self._transition_in(filter(None, map(self._file, sorted(paths))), arrow)

    def _transition_in(self, files: Iterable[SourceFile], arrow: Arrow) -> Span | None:
        """The condition of a tuple with its two ends, or else the text of its expression."""
        found = [
            (fit, file.locate(node))
            for file in files
            for whole in ast.walk(file.tree)
            for fit, node in _fits(whole, arrow)
        ]
        most = max((fit for fit, _ in found), default=0)
        best = [span for fit, span in found if fit == most]
        if best and self._home and best[0].file == self._home.file:  # It may build several apps.
            line = self._home.line
            return min(
                (s for s in best if s.file == best[0].file), key=lambda s: abs(s.line - line)
            )
        return next(iter(best), None)

    def _declaration(self, step: str) -> Span | None:
        """Where a call adds the step."""
        uses = (use for use in self._uses().found if use[:3] == (step, "step", "declare"))
        return self._first(use.span for use in uses if self._is_users(use.span))

    @cached_property
    def _mentions(self) -> dict[str, list[Span]]:
        """Each name that is given to a call or listed in a tuple. Fingerprints rest on it."""
        found: dict[str, list[Span]] = {}
        for file in self._files:
            for whole in ast.walk(file.tree):
                for name, node in _names_in(whole):
                    found.setdefault(name, []).append(file.locate(node))
        return found

    def _spelling(self, name: str) -> Span | None:
        """Where a name that the app lacks is written out."""
        nodes = ((file, node) for file in self._files for node in ast.walk(file.tree))
        return self._first(file.locate(node) for file, node in nodes if _holds(node, name))

    def _first(self, spans: Iterable[Span]) -> Span | None:
        """The first in the file that builds the app, else the first of all."""
        home = self._home.file if self._home else None
        return min(spans, key=lambda span: (span.file != home, span), default=None)


def _fits(whole: ast.AST, arrow: Arrow) -> Iterator[tuple[int, ast.AST]]:
    """The parts that may be the transition's condition, each with how much of it they spell."""
    if isinstance(whole, ast.Call) and any(_holds(each, arrow.condition) for each in whole.args):
        yield 0, whole.args[0]
    sizes = (2, 3) if arrow.condition in ("", "default") else (3,)
    if isinstance(whole, ast.Tuple) and len(whole.elts) in sizes:
        source, target, *rest = whole.elts
        sources = source.elts if isinstance(source, ast.List) else [source]
        if _holds(target, arrow.target) and any(_holds(each, arrow.source) for each in sources):
            node = rest[0] if rest else whole
            words = set(re.findall(r"\w+", arrow.condition))
            yield 1 + len(words.intersection(re.findall(r"\w+", ast.unparse(node)))), node


def _holds(node: ast.AST, text: str) -> bool:
    return bool(text) and isinstance(node, ast.Constant) and node.value == text


def _names_in(whole: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(whole, ast.Call):
        yield from ((each.arg, each) for each in whole.keywords if each.arg)
        pending = [*whole.args, *(each.value for each in whole.keywords)]
    else:
        pending = list(whole.elts) if isinstance(whole, ast.Tuple) else []
    for node in pending:  # It grows on the way.
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value, node
        elif isinstance(node, (ast.List, ast.Dict)):
            pending += node.elts if isinstance(node, ast.List) else node.values
