"""Generators and coroutines, whose code runs where they are consumed and not where they are made.

A generator runs in one go, and gives the list of what it yields. Where its consumer may stop early,
what it does after its first `yield` proves nothing.
"""

import ast
import contextlib
import enum
from collections.abc import Callable
from types import CoroutineType, GeneratorType

from burr_validate.interpreter.frames import Call, Heap, Snapshot
from burr_validate.interpreter.machine import Interpreter, Modelled, Pending
from burr_validate.interpreter.records import Record
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, choose
from burr_validate.terms.symbols import Source
from burr_validate.terms.term import ABSENT, LOST, NONE, Term, leaves, live, lost, sequence

YIELDS = "<yields>"  # The variable in which a generator collects what it yields.
NO_ITEMS = sequence("list", ())
Consumer = Callable[[Term], object]


class Kind(enum.Enum):
    COROUTINE = enum.auto()
    GENERATOR = enum.auto()
    ITERATOR = enum.auto()  # A generator expression, or what `map` and its like give.


class Suspended(Modelled):
    """`run` is given what to do at each `yield`. It gives the items, or a coroutine's result."""

    def __init__(
        self, m: Interpreter, kind: Kind, run: Callable[[Consumer | None], Term], at: ast.AST | None
    ) -> None:
        self.source = m.source(at)
        self.kind = kind
        self.stands_for = {Kind.COROUTINE: CoroutineType, Kind.GENERATOR: GeneratorType}.get(kind)
        self.conditions = m.conditions
        self.returns: list[Snapshot] = []  # Those of its body, once that has run.
        self._run = run
        # The items that are left, or ABSENT on a path where it has not been run.
        self.cell = None if kind is Kind.COROUTINE else m.allocate(ABSENT).tag
        m.has_lazy_values = True
        m.pending[self] = Pending(lambda: run(None), self.source)

    def run(self, m: Interpreter, on_yield: Consumer | None = None) -> Term:
        m.pending.pop(self, None)
        return self._run(on_yield)

    def items(self, m: Interpreter, in_part: bool = False) -> Term:
        """The items that are left. They stay there."""
        assert self.cell is not None
        left = m.heap.get(self.cell, ABSENT)
        assert isinstance(left, Term)
        if ABSENT in leaves(left):
            run = self._run_in_part if in_part else self.run
            m.heap[self.cell] = left = m.each_case(left, lambda v: run(m) if v is ABSENT else v)
        return left

    def _run_in_part(self, m: Interpreter) -> Term:
        heaps: list[Heap] = []

        def note(item: Term) -> None:
            if not heaps:
                heaps.append(m.heap.copy())
                after_first.enter_context(m.doubting(self.source))

        with contextlib.ExitStack() as after_first:
            items = self.run(m, note)
        if heaps:
            may_stop_at(m, heaps[0], self.source)
        return items

    def leave(self, m: Interpreter, left: Term) -> None:
        assert self.cell is not None
        m.heap[self.cell] = left

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name in ("close", "aclose"):
            if self.kind is Kind.COROUTINE:
                m.pending.pop(self, None)
            elif ABSENT is not m.heap.get(self.cell or 0):
                m.perhaps(lambda: self.run(m), self.source)  # Its `finally` blocks run now.
            return NONE
        if self.kind is Kind.COROUTINE:
            return m.perhaps(lambda: self.run(m), self.source)
        if name in ("__iter__", "__aiter__"):
            return live(self)
        if name in ("__next__", "__anext__"):
            return algebra.item(first_only(m, live(self)), algebra.ZERO)
        # It is sent a value or an error.
        m.perhaps(lambda: self.run(m, lambda item: lost()), self.source)
        self.leave(m, lost(list))
        return lost()


def put_off(m: Interpreter, kind: Kind, value: Term, at: ast.AST | None) -> Term:
    """A coroutine that gives this value, or a generator that yields the items of this list."""
    return live(Suspended(m, kind, lambda on_yield: value, at))


def may_stop_at(m: Interpreter, earlier: Heap, source: Source | None) -> None:
    """What has changed since this heap may never have happened."""
    goes_on, now = lost(bool, source), Snapshot((), {}, m.heap)
    m.heap = m.merge(now, now._replace(heap=earlier), lambda a, b: choose(goes_on, a, b)).heap


def suspended(value: Term) -> Suspended | None:
    return value.tag.held if value.op == "live" and type(value.tag.held) is Suspended else None


def is_coroutine(value: Term) -> bool:
    """Whether the value is a coroutine that nothing has awaited."""
    return (found := suspended(value)) is not None and found.kind is Kind.COROUTINE


def is_generator(value: Term) -> bool:
    return (found := suspended(value)) is not None and found.kind is not Kind.COROUTINE


def _each(
    m: Interpreter, value: Term, wanted: Callable[[Term], bool], use: Callable[[Suspended], Term]
) -> Term:
    if not (m.has_lazy_values and value.flags & LOST and any(map(wanted, leaves(value)))):
        return value
    return m.each_case(value, lambda each: use(each.tag.held) if wanted(each) else each)


def peek(m: Interpreter, value: Term) -> Term:
    """The value, or a generator's items, which are not used up."""
    return _each(m, value, is_generator, lambda each: each.items(m))


def consume(m: Interpreter, value: Term, in_part: bool = False) -> Term:
    """The value, or a generator's items, which are used up. `in_part` if not all may be taken."""

    def take(generator: Suspended) -> Term:
        items = generator.items(m, in_part)
        generator.leave(m, lost(list) if in_part else NO_ITEMS)
        return items

    return _each(m, value, is_generator, take)


def first_only(m: Interpreter, value: Term) -> Term:
    """As `consume`, for `next`."""

    def take(generator: Suspended) -> Term:
        items = generator.items(m, in_part=True)
        generator.leave(m, sequence("list", items.args[1:]) if items.op == "list" else lost(list))
        return items

    return _each(m, value, is_generator, take)


def awaited(m: Interpreter, value: Term) -> Term:
    """The value, or a coroutine's result."""
    return _each(m, value, is_coroutine, lambda each: each.run(m))


def map_items(m: Interpreter, items: Term, use: Callable[[Term], Term]) -> Term:
    """A list with `use` run on each of its items that is a coroutine or a task."""
    if items.op == "ref" and isinstance(cell := m.heap[items.tag], Term):
        items = cell
    op, args = items.op, items.args
    if not items.flags & LOST:
        return items
    if op == "ite":
        return m.each_case(items, lambda each: map_items(m, each, use))
    if op in ("list", "tuple", "set"):
        return sequence("list", tuple(map(use, args)))
    if op == "append":
        return algebra.append(map_items(m, args[0], use), use(args[1]))
    if op == "+":
        return algebra.add(map_items(m, args[0], use), map_items(m, args[1], use))
    if op == "each":  # Its sample is only there on the path that made it.
        made = suspended(args[1])
        there = [each for each in (made.conditions if made else ()) if each not in m.conditions]
        results = []

        def run() -> Term:
            results.append(use(args[1]))
            return NONE

        m.branch(all_of([*there, algebra.truthy(args[0])]), run, lambda: NONE)
        return algebra.each(args[0], results[0] if results else lost())
    return items


def mapped(call: Call, change: Callable[[Term], Term]) -> Call:
    """The call with each argument changed."""
    if not any(value.flags & LOST for value in call.values()):
        return call
    args, keywords = [change(each) for each in call.args], call.keywords
    if keywords.entries:
        entries = {name: change(value) for name, value in keywords.entries.items()}
        keywords = Record._replace(keywords, entries=entries)
    return call._replace(args=args, keywords=keywords)


def consume_arguments(m: Interpreter, call: Call) -> Call:
    """The call as a library's function gets it: its generators have become lists."""
    return mapped(call, lambda each: consume(m, each)) if m.has_lazy_values else call


def hand_over(m: Interpreter, call: Call) -> Call:
    """Unread code is taken to consume a generator. It may run a coroutine, and hide its errors."""

    def run(coroutine: Suspended) -> Term:
        with m.doubting(m.source(call.node)):
            coroutine.run(m)
        return lost()

    if not m.has_lazy_values:
        return call
    return mapped(call, lambda each: _each(m, consume(m, each), is_coroutine, run))
