"""Gives each problem a place in the user's source.

A live graph does not know where its halts were written, nor where an action with
no source of its own was added. So their names are looked for in the files around the app.
"""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from types import FrameType

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import Span
from burr_validate.project.files import SourceFile, Sources, Unreadable
from burr_validate.project.layout import is_installed

_OURS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")


def users_frame() -> Span | None:
    """The nearest line on the stack that is the user's."""
    frame: FrameType | None = sys._getframe(1)
    while frame and _is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return Span(frame.f_code.co_filename, frame.f_lineno) if frame else None


def _is_library(file: str) -> bool:
    return is_installed(file) or file.startswith(_OURS)


class Locator:
    def __init__(self, graph_tree: Sequence[Facts], sources: Sources, home: Span | None) -> None:
        self._graph_tree, self._sources, self._home = graph_tree, sources, home

    def placed(self, diagnostic: Diagnostic) -> Diagnostic:
        span = diagnostic.span
        if not self._is_users(span):
            span = self._mention(diagnostic.action) or self._home or span
        if span is None or not diagnostic.is_problem:
            return replace(diagnostic, span=span)
        lines = file.lines if (file := self._file(span.file)) else []
        source = lines[span.line - 1] if 0 < span.line <= len(lines) else ""
        return replace(diagnostic, span=span, source=source)

    def _is_users(self, span: Span | None) -> bool:
        """An app that is itself installed has its own source among the libraries."""
        if span is None or not span.line:
            return False
        return not _is_library(span.file) or bool(self._home and _is_library(self._home.file))

    def _file(self, path: str) -> SourceFile | None:
        try:
            return self._sources.file(path)
        except Unreadable:
            return None

    @cached_property
    def _mentions(self) -> dict[str, list[Span]]:
        """Each name that is given to a call or listed in a tuple."""
        steps = (step for facts in self._graph_tree for step in facts.workflow.steps.values())
        spans = [self._home, *(step.location for step in steps)]
        paths = dict.fromkeys(span.file for span in spans if span and self._is_users(span))
        found: dict[str, list[Span]] = {}
        for file in filter(None, map(self._file, paths)):
            for whole in ast.walk(file.tree):
                for name, node in _names_in(whole):
                    found.setdefault(name, []).append(file.locate(node))
        return found

    def _mention(self, name: str) -> Span | None:
        """The first in the file that builds the app, else the first of all."""
        home = self._home.file if self._home else None
        spans = self._mentions.get(name, ())
        return min(spans, key=lambda span: (span.file != home, span), default=None)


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
