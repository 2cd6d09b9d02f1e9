"""The way into the interpreter: runs a function, and gives each of its returns."""

import ast
import contextlib
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter import (
    calls,
    expressions,
    functions,
    lazy,
    managers,
    statements,
    tasks,
)
from burr_validate.interpreter.functions import Body
from burr_validate.interpreter.libraries.registry import LIBRARIES
from burr_validate.interpreter.libraries.tenacity import has_fallback
from burr_validate.interpreter.machine import (
    FUEL,
    Call,
    Frame,
    Interpreter,
    PathEnds,
    Snapshot,
)
from burr_validate.interpreter.wrappers import innermost
from burr_validate.model.workflow import Fault, Gap
from burr_validate.project.files import FunctionNode, SourceFile, Sources, Unreadable, library_of
from burr_validate.support.budget import OutOfBudget
from burr_validate.terms.logic import all_of
from burr_validate.terms.stand_in import kind_of_object
from burr_validate.terms.term import PathCondition, Term, live

# Tests switch this on, so that a fault of ours fails them instead of becoming a gap.
STRICT = False
_PENDING_FUEL = 2_000
_SHORTEN = "move its long parts into helpers that are given values, not the state"
_READS = (Fault.ABSENT_READ, Fault.HIDDEN_READ, Fault.MISREAD, Fault.NONE_USE)


class Execution(Interpreter):
    libraries = LIBRARIES

    def run_body(self, node: Any) -> None:
        statements.run_function(self, node)

    def run_block(self, body: list[ast.stmt]) -> Term:
        return statements.run(self, body)

    def value_of(self, node: ast.expr) -> Term:
        return expressions.evaluate(self, node)

    def invoke(self, callee: Term, call: Call) -> Term:
        return calls.invoke(self, callee, call)

    def hand_over(self, call: Call) -> Call:
        return lazy.hand_over(self, call)

    def returns(self, function: Any, call: Call, awaited: bool = True) -> list[Snapshot]:
        """Runs the function. Afterwards the path condition says when it has not raised.

        A coroutine function or a generator is run to its end. With `awaited`, so is a coroutine or
        a generator that a plain function returns.
        """
        callee = live(function)
        while type(function) is not FunctionType:
            simpler = calls.unwrap(self, function, call)
            if simpler is None or simpler[0].op != "live":
                raise Unreadable(f"it is {kind_of_object(function)}, which has no source to read")
            callee, call = simpler
            function = callee.tag.held
        conditions = self.conditions
        wrapped = function.__dict__.get("__wrapped__")
        if wrapped is not None and library_of(function.__code__.co_filename):
            found = self._through_library(function, wrapped, call, awaited)
        else:
            found = self._run(functions.body_of(self, function), call, awaited)
        if self.pending and found:
            self._run_pending(conditions, found[0])
        if self.is_rough:
            reason = "it is so long that some of its values and tests are not followed"
            self.findings.gaps[Gap(reason, fix=_SHORTEN)] = None
        return found

    def _run(self, body: Body, call: Call, awaited: bool) -> list[Snapshot]:
        conditions, mark = self.conditions, len(self.exits)
        frame, found = functions.run_frame(self, body, call)
        if frame.is_captured and found:
            frame.variables = found[-1].variables
        if self.has_lazy_values and awaited and not body.is_generator:
            found = [end for each in found for end in self._finished(frame, each, body)]
        self.settle(conditions, mark, frame.returns)
        return found

    def _finished(self, frame: Frame, end: Snapshot, body: Body) -> list[Snapshot]:
        """A return whose value has been consumed or awaited. None is left if that raises."""
        self.conditions, self.heap, frame.variables = end.conditions, end.heap, end.variables
        try:
            value = lazy.consume(self, end.value)
            value = value if body.is_lazy else tasks.wait_for(self, value)
        except PathEnds:
            return []
        return [end._replace(conditions=self.conditions, heap=self.heap, value=value)]

    def _through_library(
        self, wrapper: FunctionType, wrapped: Any, call: Call, awaited: bool
    ) -> list[Snapshot]:
        """A library's wrapper is taken to pass the call on.

        One that names a parameter knows what it wraps, and is read if that is quick and complete.
        """
        place = definition(self.sources, wrapped)
        if has_fallback(wrapper) or managers.own_decorator(self, wrapper):
            return [self.snapshot(tasks.wait_for(self, self.invoke(live(wrapper), call)), place)]
        if wrapper.__code__.co_argcount:
            before = self.checkpoint()
            with contextlib.suppress(Unreadable, PathEnds, OutOfBudget):
                body = functions.body_of(self, wrapper)
                body.frame.site = place
                with self.budget.limited_to(self.budget.left // 4):
                    found = self._run(body, call, True)
                if not self.findings.gaps and found and all(map(_is_plain, found)):
                    return found
            self.roll_back(before)
        return self.returns(wrapped, call, awaited)

    def _run_pending(self, conditions: PathCondition, end: Snapshot) -> None:
        """Code that was made and not seen to run may have run where we lost track of it.

        Only its reads count, and they prove nothing.
        """
        before = self.checkpoint()
        pending, hazards = list(self.pending.values()), []
        with self.budget.limited_to(_PENDING_FUEL):
            for run, source in pending:
                self.conditions, self.heap = conditions, end.heap.copy()
                with contextlib.suppress(PathEnds, OutOfBudget), self.doubting(source):
                    run()
                hazards += self.findings.hazards[before.findings.hazards :]
                self.roll_back(before)
        self.findings.hazards += [each for each in hazards if each.fault in _READS]
        self.pending = {}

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
        with self._in_module(file):
            body = functions.closure_body(functions.closure(self, node).tag.held)
            return functions.enter(self, body, call)

    def run_statements(self, file: SourceFile, body: list[ast.stmt]) -> None:
        """Runs statements of a module that was never imported."""
        with self._in_module(file):
            statements.run(self, body)

    @contextlib.contextmanager
    def _in_module(self, file: SourceFile) -> Iterator[None]:
        caller, self.frame = self.frame, Frame(file, None)
        try:
            yield
        finally:
            self.frame = caller

    def at_each(self, returns: list[Snapshot]) -> Iterator[Snapshot]:
        """Puts the interpreter at each return in turn."""
        conditions = self.conditions
        for each in returns:
            self.conditions, self.heap = each.conditions, each.heap
            yield each
        self.conditions = conditions

    @contextlib.contextmanager
    def aside(self, conditions: PathCondition) -> Iterator[None]:
        """Runs one of several alternatives under these conditions. Only its findings are kept."""
        before = self.conditions, self.heap
        self.conditions, self.heap = conditions, self.heap.copy()
        try:
            yield
        finally:
            self.conditions, self.heap = before

    @property
    def completes(self) -> Term:
        return all_of(self.conditions)


def _is_plain(end: Snapshot) -> bool:
    return end.value.op != "lost" and not any(test.op == "lost" for test in end.conditions)


def given_up(read: Callable[[], object]) -> Gap | None:
    """Runs an execution. If it had to be given up, says why and what would get it read."""
    try:
        read()
    except Unreadable as reason:
        return Gap(str(reason), fix="define it as a function in a saved file, and import that anew")
    except PathEnds:
        return Gap("it raises on every path", fix="let it return on some path")
    except (OutOfBudget, RecursionError):
        why = f"it is too complex: it nests too deeply, or is more work than {FUEL:,} statements"
        return Gap(why, fix=_SHORTEN)
    except Exception as error:
        if STRICT:
            raise
        fault = f"burr-validate failed to read it: {type(error).__name__}: {error}"
        return Gap(fault, fix="report this as a fault of burr-validate")
    return None


def attempt(read: Callable[[], object]) -> str | None:
    """As `given_up`, where only the reason is wanted."""
    gap = given_up(read)
    return None if gap is None else gap.reason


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
