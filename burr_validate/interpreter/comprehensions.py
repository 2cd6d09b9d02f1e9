"""Comprehensions and generator expressions."""

import ast
import contextlib
from typing import Any

from burr_validate.interpreter import iteration, lazy, methods, variables
from burr_validate.interpreter.assignment import assign
from burr_validate.interpreter.frames import Frame
from burr_validate.interpreter.lazy import NO_ITEMS, Consumer, Kind, Suspended
from burr_validate.interpreter.libraries import sets
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.passes import Unrolling
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import freeze, needs_value, present, record_of, test
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, any_of, choose, negate
from burr_validate.terms.term import ABSENT, FALSE, TRUE, Term, const, leaves, live, lost, sequence

_ANY_OTHER_KEY = "any other key"


def generator(m: Interpreter, node: ast.GeneratorExp) -> Term:
    """Only its first source is evaluated where it is written."""
    source, home = m.value_of(node.generators[0].iter), m.frame
    needs_value(m, source, node.generators[0].iter, "iterates over it")
    home.is_captured = True

    def produce(on_yield: Consumer | None) -> Term:
        caller = m.frame
        if caller is not home:
            m.frame = Frame(home.file, home.function, home)
            m.frame.shared, m.frame.site = home.shared, home.site
        try:
            with m.doubting(m.source(node)) if on_yield else contextlib.nullcontext():
                return _scoped(m, node, source, None)
        finally:
            m.frame = caller

    return live(Suspended(m, Kind.ITERATOR, produce, node))


def run(m: Interpreter, node: Any, taker: object = None) -> Term:
    """`taker` is the built-in that it feeds, if that stops as soon as it has its answer."""
    if type(node) is not ast.DictComp:
        items = _scoped(m, node, m.value_of(node.generators[0].iter), taker)
        is_set = type(node) is ast.SetComp and items.op == "list"
        return m.allocate(sets.of_items(items.args) if is_set else items)
    if copied := _copy_of_state(m, node):
        return m.allocate(copied)
    items = _scoped(m, node, m.value_of(node.generators[0].iter), None)
    return m.allocate(methods.from_pairs(m, items, node))


class _OwnNames:
    """Keeps a comprehension's names from those of the function around it."""

    def __init__(self, m: Interpreter, node: Any) -> None:
        self._frame = m.frame
        targets = (each for generator in node.generators for each in ast.walk(generator.target))
        self._names = [each.id for each in targets if isinstance(each, ast.Name)]

    def __enter__(self) -> None:
        frame = self._frame
        self._hidden = {n: frame.variables[n] for n in self._names if n in frame.variables}
        self._shared = frame.shared
        frame.shared = frame.shared.difference(self._names)

    def __exit__(self, *error: object) -> None:
        frame = self._frame
        for name in self._names:
            frame.variables.pop(name, None)
        frame.variables.update(self._hidden)
        frame.shared = self._shared


def _scoped(m: Interpreter, node: Any, source: Term, taker: object) -> Term:
    with _OwnNames(m, node):
        return _generate(m, node, 0, lazy.consume(m, source, taker is not None), taker)


def _generate(m: Interpreter, node: Any, level: int, source: Term, taker: object = None) -> Term:
    """The list that the comprehension's generators make, from this one on."""
    clause, is_last = node.generators[level], level + 1 == len(node.generators)

    def produce(item: Term, tests: list[ast.expr]) -> Term:
        if tests is clause.ifs:
            m.spend(1)
            assign(m, clause.target, item)
        if tests:
            passes = test(m, m.value_of(tests[0]))
            return m.branch(passes, lambda: produce(item, tests[1:]), lambda: NO_ITEMS)
        if not is_last:
            inner = lazy.consume(m, m.value_of(node.generators[level + 1].iter))
            return _generate(m, node, level + 1, inner)
        if isinstance(node, ast.DictComp):
            pair = sequence("tuple", (m.value_of(node.key), m.value_of(node.value)))
            return sequence("list", (pair,))
        return sequence("list", (m.value_of(node.elt),))

    known = iteration.known_items(m, source)
    if known is not None and len(known) <= iteration.MOST_UNROLLED:
        parts, stopped, budget = [], FALSE, Unrolling(m, known)
        for there, item in known:
            if budget.is_spent():
                m.perhaps(lambda: produce(lost(item.kind), clause.ifs), m.source(node))
                parts.append(lost(list, m.source(node)))
                break
            wanted = all_of((negate(stopped), there))
            parts.append(m.branch(wanted, lambda: produce(item, clause.ifs), lambda: NO_ITEMS))
            for made, value in iteration.known_items(m, parts[-1]) or () if taker else ():
                truth = made if taker is next else test(m, value)
                ends = all_of((made, negate(truth) if taker is all else truth))
                stopped = any_of((stopped, ends))
        return iteration.concatenate(parts)
    items = iteration.as_list(m, source, clause.iter)
    first = iteration.first_of(items)
    made = m.branch(algebra.truthy(items), lambda: produce(first, clause.ifs), lambda: NO_ITEMS)
    samples = [option.args[-1] for option in leaves(made) if option.args]
    if clause.ifs or not is_last:
        items = algebra.some_of(freeze(m, items))
        samples = [algebra.likeness(each) for each in samples[:1]]
    return algebra.each(items, samples[0] if samples else lost())


def _copy_of_state(m: Interpreter, node: ast.DictComp) -> Record | None:
    """`{k: v for k, v in state.items() if ...}`, which stays a view of the state."""
    match node:
        case ast.DictComp(
            ast.Name(key),
            ast.Name(value),
            [
                ast.comprehension(
                    ast.Tuple([ast.Name(first), ast.Name(second)]),
                    ast.Call(ast.Attribute(ast.Name(holder), "items"), []),
                )
            ],
        ) if (key, value) == (first, second):
            pass
        case ast.DictComp(
            ast.Name(key),
            ast.Subscript(ast.Name(indexed), ast.Name(index)),
            [ast.comprehension(ast.Name(first), ast.Name(holder))],
        ) if (key, key, holder) == (first, index, indexed):
            pass
        case _:
            return None
    source = variables.find(m, m.frame, holder)
    record = record_of(m, source) if source else None
    if not source or record is None or record.view is None or record.style == "model":
        return None
    return _filtered(m, node, record._replace(style="dict"))


def _filtered(m: Interpreter, node: ast.DictComp, record: Record) -> Record:
    """The filter is tried on each key that is known, and on one that stands for the others."""
    clause = node.generators[0]

    def passes(name: object, value: Term) -> Term:
        pair = sequence("tuple", (const(name), value))
        with _OwnNames(m, node), m.doubting(m.source(node)):  # The key may not be there.
            assign(m, clause.target, pair if type(clause.target) is ast.Tuple else const(name))
            return all_of([test(m, m.value_of(each)) for each in clause.ifs])

    if record.view is not None and record.view.visible is not None:
        names = dict.fromkeys([*sorted(record.view.visible), *record.entries])
        tests = {name: passes(name, present(record.value(name))) for name in names}
        return _kept(record, tests, TRUE)
    parts = [part for each in clause.ifs for part in ast.walk(each)]
    named = [each.value for each in parts if isinstance(each, ast.Constant)]
    for each in parts:
        if isinstance(each, ast.Compare) and isinstance(side := each.comparators[0], ast.Name):
            items = iteration.known_items(m, m.value_of(side)) or ()
            named += [item.tag for _, item in items if item.op == "const"]
    names = dict.fromkeys([*record.entries, *(each for each in named if type(each) is str)])
    others = passes(_ANY_OTHER_KEY, lost())
    # A filter that is no plain comparison, such as one on a prefix, may let other keys through.
    if others is not TRUE and (others is not FALSE or any(type(p) is ast.Call for p in parts)):
        others = lost(bool)
    return _kept(record, {name: passes(name, lost()) for name in names}, others)


def _kept(record: Record, tests: dict[Any, Term], others: Term) -> Record:
    entries = {
        name: choose(passes, record.value(name), ABSENT)
        for name, passes in tests.items()
        if name in record.entries or not (passes is others is TRUE)
    }
    return record._replace(entries=entries, shared=all_of((record.shared, others)))
