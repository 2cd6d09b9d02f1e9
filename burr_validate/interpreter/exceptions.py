"""The statements that raise and catch: `try`, `raise` and `assert`."""

import ast
import contextlib
from collections.abc import Callable

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter import imports, variables
from burr_validate.interpreter.frames import Handler, Heap, PathEnds, Raised, Snapshot, TryBlock
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.values import content, record_of, test
from burr_validate.model.workflow import Cause, Fault
from burr_validate.terms.logic import all_of, any_of, choose
from burr_validate.terms.symbols import Origin, Source
from burr_validate.terms.term import NONE, TRUE, Term, leaves, lost, symbol

Errors = tuple[type, ...]
_UNFORESEEN = Source("except")  # Whether an error comes that nothing is known to raise.
EVERYTHING: Errors = (BaseException,)
# What a read becomes when a handler for every error hides its failure.
_HIDDEN = {
    Fault.ABSENT_READ: Fault.OPTIONAL_READ,
    Fault.HIDDEN_READ: Fault.HIDDEN_OPTIONAL_READ,
    Fault.MISREAD: Fault.HIDDEN_OPTIONAL_READ,
    Fault.UNFILLED_VARIABLE: Fault.UNFILLED_VARIABLE,
    Fault.BROKEN_TEMPLATE: Fault.BROKEN_TEMPLATE,
}


class _Foreign(Exception):
    """Stands for a class that cannot be resolved, such as a stub. It is none of Python's own."""


def error_classes(m: Interpreter, value: Term) -> Errors:
    """The classes that an `except` clause names, on any path."""
    found: list[type] = []
    for option in leaves(content(m, value)):
        if option.op in ("tuple", "list"):
            found += [each for item in option.args for each in error_classes(m, item)]
        elif option.op == "live" and issubclass(type(option.tag.held), type):
            found.append(option.tag.held)
        else:
            found.append(_Foreign)
    return tuple(found)


def attempt(
    m: Interpreter,
    body: Callable[[], object],
    handlers: list[Handler],
    orelse: Callable[[], object] | None = None,
    tells_apart: bool = False,
) -> None:
    """Runs a `try`. With `tells_apart`, a handler's error has the class that each path raised."""
    conditions, mark = m.conditions, len(m.exits)
    before = m.copy()._replace(conditions=conditions + (lost(bool, _UNFORESEEN),))
    ends = []
    m.attempts.append(TryBlock(m.frame, handlers))
    with contextlib.suppress(PathEnds):
        try:
            body()
        finally:
            m.attempts.pop()
        if orelse is not None:
            orelse()
        ends.append(m.snapshot())
    for handler in handlers:
        if not handler.caught and handler.place is None:
            continue
        # Where nothing is known to raise, a clause is still read, but proves nothing.
        first_exit = len(m.exits)
        m.resume_copy(m.join(handler.caught or [before]))
        if len(handler.caught) > 1:
            m.conditions = m.any_path(conditions, handler.caught)
        if end := run_handler(m, handler, _error(handler, len(conditions), tells_apart)):
            ends.insert(0, end)
        if not handler.caught:
            del m.exits[first_exit:]
        elif handler.catches_all and not handler.raises_again:
            _note_hidden(m, handler)
    m.settle(conditions, mark, *(handler.caught for handler in handlers))
    settled = m.conditions
    m.resume(m.join(ends)._replace(conditions=settled))


def run_handler(m: Interpreter, handler: Handler, error: Term) -> Snapshot | None:
    m.catchers.update(dict.fromkeys(leaves(error), handler))
    m.handling.append(handler)
    try:
        handler.run(error)
        return m.snapshot()
    except PathEnds:
        return None
    finally:
        m.handling.pop()


def _error(handler: Handler, shared: int, tells_apart: bool) -> Term:
    # What an error says is the world's to choose, unless the code that was read raises each one.
    is_own = handler.raised and len(handler.raised) == len(handler.caught)
    origin = Origin.LOST if is_own else Origin.OPAQUE
    error = symbol(Exception, origin)
    known = dict.fromkeys(each.error for each in handler.raised) if tells_apart else {}
    for at, cls in enumerate(known):
        when = any_of(all_of(each.path[shared:]) for each in handler.raised if each.error is cls)
        is_last = not at and len(handler.raised) == len(handler.caught)
        own = symbol(cls, Origin.LOST)
        error = own if is_last else choose(when, own, error)
    return error


def _note_hidden(m: Interpreter, handler: Handler) -> None:
    m.findings.hazards += [
        each._replace(fault=_HIDDEN[each.fault], cause=Cause.CAUGHT)
        for raised in handler.raised
        for each in raised.faults
        if each.fault in _HIDDEN and each.cause is Cause.BODY
    ]


def value_or(
    m: Interpreter, work: Callable[[], Term], handler: Handler, fallback: Callable[[], Term]
) -> Term:
    """What the work gives, or the fallback where the handler takes its error."""
    cell = m.allocate(NONE).tag

    def keep(value: Term) -> None:
        m.heap[cell] = value

    handler.run = lambda error: keep(fallback())
    attempt(m, lambda: keep(work()), [handler])
    value = m.heap.pop(cell)
    assert isinstance(value, Term)
    return value


def _clause(m: Interpreter, node: ast.ExceptHandler) -> Handler:
    def run(error: Term) -> None:
        if node.name:
            variables.bind(m, node.name, error)
        m.run_block(node.body)

    errors = EVERYTHING if node.type is None else error_classes(m, m.value_of(node.type))
    return Handler(errors, run, m.place(node.type or node) or Span("", node.lineno))


def _tests_its_error(node: ast.ExceptHandler) -> bool:
    """Whether a clause branches on the error that it was given."""
    tests = [
        each.subject if isinstance(each, ast.Match) else each.test
        for each in (ast.walk(node) if node.name else ())
        if isinstance(each, (ast.If, ast.IfExp, ast.Match))
    ]
    return any(getattr(each, "id", None) == node.name for it in tests for each in ast.walk(it))


def run_try(m: Interpreter, node: ast.Try | ast.TryStar) -> None:
    def body() -> None:
        own = m.attempts[-1].handlers if node.handlers else ()
        expects = any(each.catches(ModuleNotFoundError) and not each.catches_all for each in own)
        if not (expects and imports.lacks_module(node.body)):
            m.run_block(node.body)
            return
        with m.doubting(m.source(node.body[0])):  # Here it never gets past that import.
            m.run_block(node.body)

    def main() -> None:
        if not node.handlers:
            return body()
        handlers = [_clause(m, each) for each in node.handlers]
        for handler in handlers:
            handler.opens_groups = type(node) is ast.TryStar
        tells_apart = any(map(_tests_its_error, node.handlers))
        attempt(m, body, handlers, lambda: m.run_block(node.orelse), tells_apart)

    def dropping_errors() -> None:
        attempt(m, main, [Handler(EVERYTHING, lambda error: None, m.place(node.finalbody[-1]))])

    if not node.finalbody:
        return main()
    leaves_it = isinstance(node.finalbody[-1], (ast.Return, ast.Break, ast.Continue))
    with_finally(m, dropping_errors if leaves_it else main, lambda: m.run_block(node.finalbody))


def with_finally(m: Interpreter, main: Callable[[], object], final: Callable[[], object]) -> None:
    """Runs `final` on each way out of `main` that the step goes on from."""
    frame = m.frame
    handlers = [(h.caught, each.frame) for each in m.attempts for h in each.handlers]
    takers = [(way, frame) for way in (frame.returns, *frame.loop)] + handlers
    ways_out = [(way, len(way), owner is frame) for way, owner in takers]
    start, end = frame.variables.copy(), None
    with contextlib.suppress(PathEnds):
        main()
        end = m.snapshot()
    left = [(way, each, is_own) for way, known, is_own in ways_out for each in way[known:]]
    for way, known, _ in ways_out:
        del way[known:]
    last: tuple[Heap, Heap] | None = None
    for way, each, is_own in left:
        if not is_own and last is not None and each.heap == last[0]:
            way.append(each._replace(heap=last[1].copy()))
            continue
        # An error on its way to a caller carries the caller's variables, not ours.
        m.resume_copy(each if is_own else each._replace(variables=start))
        with contextlib.suppress(PathEnds):
            final()
            way.append(m.snapshot(each.value, each.place) if is_own else each._replace(heap=m.heap))
            last = None if is_own else (each.heap, m.heap)
    if end is None:
        raise PathEnds
    m.resume(end)
    final()


def run_raise(m: Interpreter, node: ast.Raise) -> None:
    if node.exc is None:
        return raise_again(m, m.handling[-1:])
    called = node.exc if isinstance(node.exc, ast.Call) else None
    raised = m.value_of(called.func if called else node.exc)
    if called and raised.op == "live" and issubclass(type(raised.tag.held), type):
        for each in (*called.args, *(keyword.value for keyword in called.keywords)):
            m.value_of(each.value if isinstance(each, ast.Starred) else each)
    elif called:
        raised = m.value_of(called)
    if again := _catchers(m, raised):
        return raise_again(m, again)
    causes = m.handling[-1:] or (_catchers(m, m.value_of(node.cause)) if node.cause else [])
    # A new error in place of one that was expected is the action's own refusal.
    causes = [each for each in causes if each.catches_all]
    m.each_case(raised, lambda each: _raise_new(m, _class_of(m, each), causes))


def _class_of(m: Interpreter, error: Term) -> type:
    if error.op == "live":
        held = error.tag.held
        return held if issubclass(type(held), type) else type(held)
    record = record_of(m, error)
    return (record.cls if record else error.kind) or Exception


def _raise_new(m: Interpreter, error: type, causes: list[Handler]) -> Term:
    for cause in causes:
        cause.raises_again = True
        for _, path, faults in cause.raised:
            kept = [each for each in faults if each.fault is not Fault.SWALLOWED_INTERRUPT]
            _pass_on(m, Raised(error, path, kept))
    m.throw(error, TRUE)
    m.fail()
    return NONE


def raise_again(m: Interpreter, causes: list[Handler]) -> None:
    for cause in causes:
        cause.raises_again = True
        for raised in cause.raised:
            _pass_on(m, raised)
    is_named = causes and causes[0].errors and not causes[0].catches_all
    m.throw(causes[0].errors[0] if is_named else Exception, TRUE)
    m.fail()


def _pass_on(m: Interpreter, raised: Raised) -> None:
    error, path, faults = raised
    if faults or m.attempts:
        m.spend(1)
        when = all_of(each for each in path if each not in m.conditions)
        m.throw(error, when, [each._replace(when=each.when + m.conditions) for each in faults])


def _catchers(m: Interpreter, error: Term) -> list[Handler]:
    found = (m.catchers.get(each) for each in leaves(error) if each.op == "symbol")
    return list(dict.fromkeys(filter(None, found)))


def run_assert(m: Interpreter, node: ast.Assert) -> None:
    def refuse() -> Term:
        if node.msg:
            m.value_of(node.msg)
        return _raise_new(m, AssertionError, [])

    m.branch(test(m, m.value_of(node.test)), lambda: NONE, refuse)
