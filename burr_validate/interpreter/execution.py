"""The way into the interpreter: runs a function, and gives each of its returns."""

import ast
import contextlib
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any

from burr_validate.interpreter import calls, expressions, statements
from burr_validate.interpreter.machine import (
    FUEL,
    Call,
    Frame,
    Interpreter,
    PathEnds,
    Snapshot,
    TooComplex,
)
from burr_validate.interpreter.wrappers import innermost
from burr_validate.model.span import Span
from burr_validate.syntax.files import FunctionNode, SourceFile, Sources, Unreadable, library_of
from burr_validate.terms.logic import all_of
from burr_validate.terms.term import Term, lift

# Tests switch this on, so that a fault of ours fails them instead of becoming a gap.
STRICT = False


class Execution(Interpreter):
    def run_body(self, node: Any) -> None:
        statements.run_function(self, node)

    def run_block(self, body: list[ast.stmt]) -> Term:
        return statements.run(self, body)

    def invoke(self, callee: Term, call: Call) -> Term:
        return calls.invoke(self, callee, call)

    def returns(self, function: Any, call: Call) -> list[Snapshot]:
        """Runs the function. Afterwards the path condition says when it has not raised."""
        callee = lift(function)
        while type(function) is not FunctionType:
            simpler = calls.unwrap(self, function, call) if callee.op == "live" else None
            if simpler is None or simpler[0].op != "live":
                raise Unreadable(f"it is a {type(function).__name__}, which has no source to read")
            callee, call = simpler
            function = callee.tag.held
        wrapped = function.__dict__.get("__wrapped__")
        if wrapped is not None and library_of(function.__code__.co_filename):
            return self._through_library(function, wrapped, call)
        return self._run(function, call)

    def _run(self, function: FunctionType, call: Call) -> list[Snapshot]:
        conditions, mark = self.conditions, len(self.exits)
        frame, node, defaults, is_generator = calls.prepare(self, function)
        found = calls.run_frame(self, frame, node, defaults, call, is_generator)
        self.settle(conditions, mark, frame.returns)
        return found

    def _through_library(self, wrapper: FunctionType, wrapped: Any, call: Call) -> list[Snapshot]:
        """A library's wrapper that cannot be read in full is taken to pass the call on."""
        before = self.checkpoint()
        with contextlib.suppress(Unreadable, PathEnds, TooComplex):
            found = self._run(wrapper, call)
            if not self.findings.gaps and found and all(self._is_plain(each) for each in found):
                return found
        self.roll_back(before)
        self.fuel = FUEL
        return self.returns(wrapped, call)

    def _is_plain(self, end: Snapshot) -> bool:
        return end.value.op != "lost" and not any(test.op == "lost" for test in end.conditions)

    def result(self, function: Any, call: Call) -> Term:
        """Runs the function, and goes on after it with its returns joined."""
        found = self.returns(function, call)
        end = self.join([each._replace(variables={}) for each in found])
        self.heap = end.heap
        return end.value

    def evaluate(self, expression: ast.expr, variables: Mapping[str, Term]) -> Term:
        """The value of an expression that stands alone, given its names."""
        self.frame.variables.update(variables)
        return expressions.evaluate(self, expression)

    def run_definition(self, file: SourceFile, node: FunctionNode, call: Call) -> Term:
        """Runs a function that was never imported, to its end and without its decorators."""
        self.frame = Frame(file, None)
        return self.invoke(expressions.closure(self, node), call)

    def run_statements(self, file: SourceFile, body: list[ast.stmt]) -> None:
        """Runs statements of a module that was never imported."""
        self.frame = Frame(file, None)
        statements.run(self, body)

    def at_each(self, returns: list[Snapshot]) -> Iterator[Snapshot]:
        """Puts the interpreter at each return in turn."""
        conditions = self.conditions
        for each in returns:
            self.conditions, self.heap = each.conditions, each.heap
            yield each
        self.conditions = conditions

    @property
    def completes(self) -> Term:
        return all_of(self.conditions)


def attempt(read: Callable[[], object]) -> str | None:
    """Runs an execution. Gives the reason if it had to be given up."""
    try:
        read()
    except Unreadable as reason:
        return str(reason)
    except PathEnds:
        return "it raises on every path"
    except (TooComplex, RecursionError):
        return f"it is too complex: it nests too deeply, or runs more than {FUEL:,} statements"
    except Exception as error:
        if STRICT:
            raise
        return f"burr-validate failed to read it: {type(error).__name__}: {error}"
    return None


def definition(sources: Sources, function: Any) -> Span | None:
    """Where the user wrote a function, under whatever wraps it."""
    function = innermost(function)
    if type(function) is not FunctionType:
        return None
    try:
        file, node = sources.find(function)
    except Unreadable:
        code = function.__code__
        is_file = not code.co_filename.startswith("<")
        return Span(code.co_filename, code.co_firstlineno) if is_file else None
    return file.locate(node)
