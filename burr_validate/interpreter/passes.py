"""Runs a loop's body over what is known of its items.

Known items are taken one by one. Otherwise the first pass is run exactly, and a second stands for
all later ones, with whatever the first changed made unknown.
"""

import ast
from collections.abc import Callable

from burr_validate.interpreter.iteration import (
    MOST_UNROLLED,
    Endless,
    as_list,
    first_of,
    is_from_outside,
    known_items,
    nothing,
)
from burr_validate.interpreter.machine import Interpreter, PathEnds
from burr_validate.interpreter.values import content
from burr_validate.terms import algebra
from burr_validate.terms.algebra import ONE
from burr_validate.terms.logic import spread
from burr_validate.terms.term import (
    FREE,
    LOCAL,
    LOST,
    NONE,
    SEQUENCES,
    TRUE,
    Term,
    const,
    leaves,
    lost,
    symbol,
)
from burr_validate.terms.unknowns import any_item, is_unknown

_SMALL_CHOICE = 30
# The fuel after which a loop's remaining items are taken in one pass. Texts may be keys.
_UNROLLING_FUEL = 250
_UNROLLING_FUEL_FOR_TEXTS = 4_000

LoopBody = Callable[[Term], object]


class Unrolling:
    """The budget of a loop that is run pass by pass."""

    def __init__(self, m: Interpreter, items: list[tuple[Term, Term]]) -> None:
        is_counting = all(item.kind is int for _, item in items[:1])
        self._budget = m.budget
        self._end = m.budget.spent + (_UNROLLING_FUEL if is_counting else _UNROLLING_FUEL_FOR_TEXTS)

    def is_spent(self) -> bool:
        return self._budget.spent > self._end


def for_each(
    m: Interpreter, value: Term, body: LoopBody, at: ast.AST | None, gives_up: bool = False
) -> Term:
    """A loop that `gives_up` raises on its last try, so that one stands for the later passes."""

    def run(item: Term) -> Term:
        body(item)
        return NONE

    items = known_items(m, value)
    if items is not None and len(items) <= MOST_UNROLLED:
        budget = Unrolling(m, items)
        for done, (there, item) in enumerate(items):
            if budget.is_spent() and done + 2 < len(items):
                return repeat(
                    m,
                    lambda: m.branch(there, lambda: run(item), nothing),
                    lambda: TRUE,
                    lambda: run(lost(item.kind, m.source(at))),
                )
            m.branch(there, lambda: run(item), nothing)
        if value.op == "ref" and content(m, value).kind is list and known_items(m, value) != items:
            # The body has added to the list that it goes through.
            m.perhaps(lambda: repeat(m, lambda: run(lost()), lambda: TRUE, lambda: run(lost())))
        return NONE
    if value.op == "live" and type(endless := value.tag.held) is Endless:
        repeat(m, lambda: run(endless.first), lambda: TRUE, lambda: run(lost(endless.first.kind)))
        raise PathEnds
    listed = as_list(m, value, at)
    if items is None and listed.op == "list":
        return for_each(m, listed, body, None)
    return _each_part(m, listed, run, gives_up)


def _each_part(m: Interpreter, listed: Term, run: Callable[[Term], Term], gives_up: bool) -> Term:
    """A key inside the list stands for its value before any change in place."""

    def go_on(part: Term) -> Term:
        if part.keys and part.op not in SEQUENCES:
            return _each_part(m, part, run, False)
        return for_each(m, part, run, None)

    if listed.op == "append":
        go_on(listed.args[0])
        run(listed.args[1])
    elif listed.op == "+" and listed.kind is list:
        for part in listed.args:
            go_on(part)
    elif listed.op == "ite" and (listed.size <= _SMALL_CHOICE or listed.flags & LOCAL):
        m.each_case(listed, go_on)
    else:
        free = is_from_outside(listed)
        more = symbol(bool) if free else algebra.less(ONE, algebra.length(listed))
        later = listed.args[1] if listed.op == "each" else any_item(listed) if free else lost()
        if later.keys or (listed.op == "each" and later.op == "const" and listed.flags & LOST):
            later = lost()
        if gives_up and listed.op == "pure" and listed.tag is range:
            later = algebra.item(listed, const(-1))
        first = first_of(listed)
        m.branch(
            algebra.truthy(listed),
            lambda: repeat(m, lambda: run(first), lambda: more, lambda: run(later)),
            nothing,
        )
    return NONE


def repeat(
    m: Interpreter, first: Callable[[], Term], again: Callable[[], Term], later: Callable[[], Term]
) -> Term:
    """One exact pass, then one that stands for all the others."""
    before = m.copy()
    first()

    def rest() -> Term:
        totals: set[Term] = set()  # The unknowns that stand for sums of lengths.

        def widen(now: Term, old: Term) -> Term:
            wide = _widen(now, old)
            if wide.op == "lost" and _is_total(now):
                totals.add(wide)
            return wide

        def narrow(now: Term, old: Term) -> Term:
            """A total that any pass only adds to is never negative, as a length is not."""
            is_kept = old in totals and _is_total(now, old)
            return algebra.length(lost(list)) if is_kept else now

        m.resume(m.merge(m.snapshot(), before, widen))
        widened = m.copy() if totals else None
        result = later()
        if widened is not None:
            m.resume(m.merge(m.snapshot(), widened, narrow))
        return result

    return m.branch(again(), rest, nothing)


def _is_total(term: Term, earlier: Term | None = None) -> bool:
    """Whether it is a sum of lengths, and perhaps of an earlier total."""
    if term.op == "+":
        return all(_is_total(each, earlier) for each in term.args)
    return term.op == "len" or term == earlier


def _widen(now: Term, before: Term) -> Term:
    """What a value may be after any number of passes, from what one pass did to it."""
    if now == before:
        return now
    options = list(leaves(now))
    unknown = symbol if now.flags & FREE and not now.flags & LOST else lost
    grown = [option for option in options if option.op == "append" or option.op == "list"]
    if samples := [option.args[-1] for option in grown if option.args and option != before]:
        sample = samples[0] if len(options) == 1 else algebra.likeness(samples[0])
        many = algebra.each(unknown(list), sample)
        return algebra.append(many, samples[0]) if len(options) == 1 else many
    if now.flags & LOCAL or all(each.kind in (bool, type(None)) for each in options):
        return now
    old = leaves(before)
    is_built_up = const("") in old

    def later(option: Term) -> Term:
        """A label or a fresh unknown stands for its like. A sum or a text may have grown."""
        is_label = option.op == "const" and option.kind not in (int, float) and not is_built_up
        return option if is_label or option in old or is_unknown(option) else lost(option.kind)

    return spread(now, later)
