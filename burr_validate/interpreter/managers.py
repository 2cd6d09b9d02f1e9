"""The `with` statement, and the context managers of `contextlib`.

The user's own managers are run. A library's is taken to let every error through.
"""

import ast
import contextlib
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter import classes, exceptions, lazy, methods, objects, turns, wrappers
from burr_validate.interpreter.exceptions import EVERYTHING, Errors
from burr_validate.interpreter.frames import NO_KEYWORDS, Call, Handler
from burr_validate.interpreter.machine import Interpreter, Modelled, ModelledFunction
from burr_validate.interpreter.models import lazily
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import needs_value, record_of, test
from burr_validate.project.files import Unreadable, library_of
from burr_validate.terms.term import NONE, Term, lift, live, lost, sequence, symbol

Block = Callable[[Term], object]  # It is given what `as` binds.


class Manager(Modelled):
    def around(self, m: Interpreter, block: Block) -> None:
        block(live(self))

    def call(self, m: Interpreter, call: Call) -> Term | None:
        """As a decorator."""
        if len(call.args) != 1:
            return None
        function = call.args[0]
        return live(ModelledFunction(lambda m, call: _call_within(m, live(self), function, call)))


class Giving(Manager):
    """It does nothing but give a value."""

    def __init__(self, value: Term) -> None:
        self._value = value

    def around(self, m: Interpreter, block: Block) -> None:
        block(self._value)


class Suppressing(Manager):
    def __init__(self, errors: Errors, place: Span | None) -> None:
        self.errors, self.place = errors, place

    def handler(self) -> Handler:
        return Handler(self.errors, lambda error: None, self.place)

    def around(self, m: Interpreter, block: Block) -> None:
        exceptions.attempt(m, lambda: block(NONE), [self.handler()])


class FromGenerator(Manager):
    """What `contextmanager` makes. The block is run in the place of the generator's `yield`."""

    def __init__(self, start: Callable[[], Term]) -> None:
        self._start = start

    def around(self, m: Interpreter, block: Block) -> None:
        generator = lazy.suspended(self._start())
        if generator is None:
            block(symbol())
        else:
            turns.run_inside(m, generator, block)


class Stack(Manager):
    """An `ExitStack`. What it enters on one path is taken to be entered on all."""

    def __init__(self) -> None:
        self._handlers: list[Handler] = []
        self._callbacks: list[tuple[Term, Call]] = []

    def around(self, m: Interpreter, block: Block) -> None:
        def finish() -> None:
            for callback, call in reversed(self._callbacks):
                lazy.awaited(m, m.invoke(callback, call))

        def main() -> None:
            exceptions.attempt(m, lambda: block(live(self)), self._handlers)

        exceptions.with_finally(m, main, finish)

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name in ("callback", "push_async_callback") and call.args:
            self._callbacks.append((call.args[0], call._replace(args=call.args[1:])))
            return call.args[0]
        if name not in ("enter_context", "enter_async_context") or not call.args:
            return None
        given, depth = [], len(m.attempts)

        def note(value: Term) -> None:
            given.append(value)
            for block in m.attempts[depth:]:
                for each in block.handlers:
                    self._handlers.insert(0, Handler(each.errors, lambda error: None))

        within(m, call.args[0], note, call.node, name != "enter_context")
        return given[0] if len(given) == 1 else lost()


def within(m: Interpreter, manager: Term, block: Block, at: Any, is_async: bool) -> None:
    """Runs a block inside a context manager."""
    needs_value(m, manager, at, "enters it in a `with`")
    if manager.op == "ite" and record_of(m, manager) is None and _holds_a_model(manager):

        def one(option: Term) -> Term:
            within(m, option, block, at, is_async)
            return NONE

        m.each_case(manager, one)
        return
    held = manager.tag.held if manager.op == "live" else None
    if issubclass(type(held), Manager):
        return cast(Manager, held).around(m, block)
    if type(held) is contextlib.suppress:
        return Suppressing(vars(held)["_exceptions"], m.place(at)).around(m, block)
    record = record_of(m, manager)
    prefix = "__a" if is_async else "__"
    leave = wrappers.class_function((record and record.cls) or type(held), f"{prefix}exit__")
    if leave is None or library_of(leave.__code__.co_filename):
        block(symbol())
    else:
        _within_own(m, manager, block, at, prefix, _may_answer_yes(m, leave))


def _holds_a_model(manager: Term) -> bool:
    if manager.op == "ite":
        return _holds_a_model(manager.args[1]) or _holds_a_model(manager.args[2])
    if manager.op == "live":
        cls = type(manager.tag.held)
        return issubclass(cls, Manager) and cls is not Giving or cls is contextlib.suppress
    return False


def _within_own(
    m: Interpreter, manager: Term, block: Block, at: Any, prefix: str, may_swallow: bool
) -> None:
    def call(name: str, *args: Term) -> Term:
        result = methods.call_method(m, manager, f"{prefix}{name}__", Call(args, NO_KEYWORDS, at))
        return lazy.awaited(m, result)

    def on_error(error: Term) -> None:
        def again() -> Term:
            exceptions.raise_again(m, m.handling[-1:])
            return NONE

        def leave(each: Term) -> Term:
            is_known = each.kind not in (None, Exception)
            cls = live(each.kind) if is_known else symbol(type)
            return test(m, call("exit", cls, each, symbol()))

        m.branch(m.each_case(error, leave), lambda: NONE, again)

    def main() -> None:
        exceptions.with_finally(m, lambda: block(given), lambda: call("exit", NONE, NONE, NONE))

    given = call("enter")
    if may_swallow:
        exceptions.attempt(m, main, [Handler(EVERYTHING, on_error, m.place(at))], tells_apart=True)
    else:
        main()


def _may_answer_yes(m: Interpreter, function: FunctionType) -> bool:
    try:
        inner = classes.local_function(function)
        node = inner.tag.held.node if inner else m.sources.find(function)[1]
    except (Unreadable, AttributeError):
        return True
    answers = [each.value for each in ast.walk(node) if isinstance(each, ast.Return)]
    return any(each and getattr(each, "value", True) not in (None, False) for each in answers)


def forgiving(m: Interpreter, work: Callable[[], Term], fallback: Callable[[], Term]) -> Term:
    """What the work gives, or the fallback if it fails."""
    return exceptions.value_or(m, work, Handler((Exception,), lambda error: None), fallback)


def _call_within(m: Interpreter, manager: Term, function: Term, call: Call) -> Term:
    cell = m.allocate(NONE).tag

    def block(given: Term) -> None:
        result = lazy.awaited(m, m.invoke(function, call))
        m.heap[cell] = result

    within(m, manager, block, call.node, False)
    result = m.heap.pop(cell)
    assert isinstance(result, Term)
    return result


def _from_generator(m: Interpreter, function: Term, call: Call) -> Term:
    return live(FromGenerator(lambda: m.invoke(function, call)))


def _inner_code(function: Any) -> Any:
    """The code of the wrapper that one of contextlib's decorators makes."""
    return next(each for each in function.__code__.co_consts if hasattr(each, "co_code"))


_MAKERS = (contextlib.contextmanager, contextlib.asynccontextmanager)
_MAKES_MANAGER = tuple(map(_inner_code, _MAKERS))
_DECORATORS = (contextlib.ContextDecorator, contextlib.AsyncContextDecorator)
_RUNS_WITHIN = tuple(_inner_code(each.__call__) for each in _DECORATORS)


def call_wrapped(m: Interpreter, wrapper: FunctionType, call: Call) -> Term | None:
    """A call of a function that contextlib has decorated. None for any other."""
    wrapped = wrapper.__dict__.get("__wrapped__")
    if wrapped is None:
        return None
    if wrapper.__code__ in _MAKES_MANAGER:
        return _from_generator(m, lift(wrapped), call)
    manager = own_decorator(m, wrapper)
    return manager and _call_within(m, manager, lift(wrapped), call)


def own_decorator(m: Interpreter, wrapper: FunctionType) -> Term | None:
    """The user's own context manager, if this is a function that it decorates."""
    if wrapper.__code__ not in _RUNS_WITHIN:
        return None
    held = wrappers.closed_over(wrapper, "self")
    if objects.is_users(m, type(held)):
        return live(held)
    function, args, keywords = (vars(held).get(name) for name in ("func", "args", "kwds"))
    if type(function) is not FunctionType or library_of(function.__code__.co_filename):
        return None
    named = Record("dict", {name: lift(value) for name, value in (keywords or {}).items()})
    return _from_generator(m, live(function), Call([lift(each) for each in args or ()], named))


def _suppress(m: Interpreter, call: Call) -> Term:
    errors = exceptions.error_classes(m, sequence("tuple", tuple(call.args)))
    return live(Suppressing(errors, m.place(call.node)))


def _maker(m: Interpreter, call: Call) -> Term | None:
    if len(call.args) != 1:
        return None
    generator = call.args[0]
    return live(ModelledFunction(lambda m, call: _from_generator(m, generator, call)))


def _giving(m: Interpreter, call: Call) -> Term:
    return live(Giving((call.values() or [NONE])[0]))


MODELS = lazily(
    {
        contextlib.suppress: _suppress,
        **dict.fromkeys(_MAKERS, _maker),
        **dict.fromkeys((contextlib.nullcontext, contextlib.closing, contextlib.aclosing), _giving),
        **dict.fromkeys(
            (contextlib.ExitStack, contextlib.AsyncExitStack), lambda m, call: live(Stack())
        ),
    }
)
