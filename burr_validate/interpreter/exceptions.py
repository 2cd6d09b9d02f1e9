"""The statements that raise and catch: `try`, `with`, `raise` and `assert`."""

import ast
import contextlib
from collections.abc import Callable
from types import FunctionType

from burr_validate.interpreter import methods, objects
from burr_validate.interpreter.expressions import assign, evaluate
from burr_validate.interpreter.iteration import nothing
from burr_validate.interpreter.machine import (
    NO_KEYWORDS,
    Call,
    Frame,
    Handler,
    Interpreter,
    PathEnds,
    Snapshot,
    TryBlock,
)
from burr_validate.interpreter.values import needs_value, record_of, test
from burr_validate.syntax.files import Unreadable, library_of
from burr_validate.terms.logic import all_of
from burr_validate.terms.term import NONE, TRUE, Term, leaves, lost, symbol

Errors = tuple[type, ...]
Clause = tuple[Errors, str | None, list[ast.stmt]]  # Its classes, its name for the error, its body.
_EVERYTHING: Errors = (BaseException,)


class _Foreign(Exception):
    """Stands for a class that cannot be resolved, such as a stub. It is none of Python's own."""


def _classes(value: Term) -> Errors | None:
    found = [each.tag.held if each.op == "live" else None for each in value.args or (value,)]
    return tuple(found) if all(isinstance(each, type) for each in found) else None  # type: ignore


def _caught(m: Interpreter, node: ast.expr | None) -> Errors:
    return _EVERYTHING if node is None else _classes(evaluate(m, node)) or (_Foreign,)


def _attempt(
    m: Interpreter, body: Callable[[], object], clauses: list[Clause], orelse: list[ast.stmt]
) -> None:
    frame, conditions, mark = m.frame, m.conditions, len(m.exits)
    before = Snapshot(conditions + (lost(bool),), frame.variables.copy(), m.heap.copy())
    handlers = [Handler(errors, [], []) for errors, _, _ in clauses]
    ends = []
    m.attempts.append(TryBlock(frame, handlers))
    with contextlib.suppress(PathEnds):
        try:
            body()
        finally:
            m.attempts.pop()
        m.run_block(orelse)
        ends.append(m.snapshot())
    for handler, (_, name, block) in zip(handlers, clauses):
        # Where nothing is known to raise, the handler is still read, but proves nothing.
        first_exit = len(m.exits)
        start = m.join(handler.caught or [before])
        m.resume(start._replace(variables=start.variables.copy(), heap=start.heap.copy()))
        if len(handler.caught) > 1:
            m.conditions = m.any_path(conditions, handler.caught)
        if name:
            frame.variables[name] = error = symbol(Exception)
            m.memo["caught by", error] = handler
        m.handling.append(handler)
        try:
            with contextlib.suppress(PathEnds):
                m.run_block(block)
                ends.insert(0, m.snapshot())
        finally:
            m.handling.pop()
        if not handler.caught:
            del m.exits[first_exit:]
    m.settle(conditions, mark, *(handler.caught for handler in handlers))
    settled = m.conditions
    m.resume(m.join(ends)._replace(conditions=settled))


def run_try(m: Interpreter, node: ast.Try) -> None:
    clauses = [(_caught(m, each.type), each.name, each.body) for each in node.handlers]

    def main() -> None:
        _attempt(m, lambda: m.run_block(node.body), clauses, node.orelse)

    if not node.finalbody:
        return main()
    around = [h.caught for each in m.attempts if each.frame is m.frame for h in each.handlers]
    ways_out = [(each, len(each)) for each in (m.frame.returns, *m.frame.loop, *around)]
    end = None
    with contextlib.suppress(PathEnds):
        if isinstance(node.finalbody[-1], ast.Return):  # That drops any exception.
            _attempt(m, main, [(_EVERYTHING, None, [])], [])
        else:
            main()
        end = m.snapshot()
    left = [(way, each) for way, known in ways_out for each in way[known:]]
    for way, known in ways_out:
        del way[known:]
    for way, each in left:
        m.resume(each._replace(variables=each.variables.copy(), heap=each.heap.copy()))
        with contextlib.suppress(PathEnds):
            m.run_block(node.finalbody)
            way.append(m.snapshot(each.value, each.place))
    if end is None:
        raise PathEnds
    m.resume(end)
    m.run_block(node.finalbody)


def run_with(m: Interpreter, node: ast.With | ast.AsyncWith) -> None:
    swallowed: Errors = ()
    for item in node.items:
        made = item.context_expr
        if isinstance(made, ast.Call) and isinstance(made.func, (ast.Name, ast.Attribute)):
            if getattr(made.func, "attr", getattr(made.func, "id", "")) == "suppress":
                swallowed += _caught(m, ast.Tuple(made.args))
                continue
        m.memo.pop(objects.LAST_GENERATOR, None)
        manager, given = evaluate(m, made), symbol()
        needs_value(m, manager, made, "enters it in a `with`")
        record = record_of(m, manager)
        cls = record.cls if record else type(manager.tag.held) if manager.op == "live" else None
        prefix = "__a" if isinstance(node, ast.AsyncWith) else "__"
        leave = objects.class_attribute(cls or object, f"{prefix}exit__")
        if isinstance(leave, FunctionType) and not library_of(leave.__code__.co_filename):
            swallowed += _EVERYTHING if _may_answer_yes(m, leave) else ()
            given = methods.call_method(m, manager, f"{prefix}enter__", Call([], NO_KEYWORDS, made))
        elif manager.kind is list and (generator := m.memo.get(objects.LAST_GENERATOR)):
            swallowed += _caught_at_yield(m, *generator)
            given = manager.args[0] if manager.op == "list" and manager.args else given
        if item.optional_vars:
            assign(m, item.optional_vars, given)
    if swallowed:
        _attempt(m, lambda: m.run_block(node.body), [(swallowed, None, [])], [])
    else:
        m.run_block(node.body)


def _may_answer_yes(m: Interpreter, function: FunctionType) -> bool:
    try:
        node = m.sources.find(function)[1]
    except Unreadable:
        return True
    answers = [each.value for each in ast.walk(node) if isinstance(each, ast.Return)]
    return any(each and getattr(each, "value", True) not in (None, False) for each in answers)


def _caught_at_yield(m: Interpreter, frame: Frame, node: ast.AST) -> Errors:
    """What a generator that is a context manager catches, and does not always raise again."""
    clauses = [
        clause.type
        for each in ast.walk(node)
        if isinstance(each, ast.Try)
        and any(isinstance(inner, ast.Yield) for part in each.body for inner in ast.walk(part))
        for clause in each.handlers
        if not isinstance(clause.body[-1], ast.Raise)
    ]
    caller, m.frame = m.frame, frame
    try:
        return tuple(error for clause in clauses for error in _caught(m, clause))
    finally:
        m.frame = caller


def run_raise(m: Interpreter, node: ast.Raise) -> None:
    error: type | None = None
    causes = m.handling[-1:]
    if node.exc is not None:
        called = node.exc if isinstance(node.exc, ast.Call) else None
        raised = evaluate(m, called.func if called else node.exc)
        for arg in called.args if called else ():
            if not isinstance(arg, ast.Starred):
                evaluate(m, arg)
        if again := _catchers(m, raised):
            causes = again
        else:
            causes = causes or (_catchers(m, evaluate(m, node.cause)) if node.cause else [])
            error = (_classes(raised) or (raised.kind or Exception,))[0]
            # A new error in place of one that was expected is the action's own refusal.
            causes = [
                each for each in causes if {Exception, BaseException} & {*(each.errors or ())}
            ]
    for cls, path, faults in [each for cause in causes for each in cause.raised]:
        m.throw(
            error or cls, all_of(path), [f._replace(when=f.when + m.conditions) for f in faults]
        )
    caught = causes[0].errors if causes and causes[0].errors != _EVERYTHING else None
    m.throw(error or (caught or (Exception,))[0], TRUE)
    m.fail()


def _catchers(m: Interpreter, error: Term) -> list[Handler]:
    return [m.memo[mark] for each in leaves(error) if (mark := ("caught by", each)) in m.memo]


def run_assert(m: Interpreter, node: ast.Assert) -> None:
    def refuse() -> Term:
        m.throw(AssertionError, TRUE)
        m.fail()
        return NONE

    m.branch(test(m, evaluate(m, node.test)), nothing, refuse)
