"""The values that each key can ever hold, in any order of steps.

A key holds a few constants, or is a counter that moves one way from them, or is unknown. This is
what ends a backward search through a counting loop, and what makes a setting a constant.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from burr_validate.analysis.solver import Solver
from burr_validate.analysis.theory import core
from burr_validate.model.workflow import Step, Workflow
from burr_validate.terms.algebra import equal, holds, less
from burr_validate.terms.logic import any_of, negate
from burr_validate.terms.names import ScopedName
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    TRUE,
    Term,
    const,
    is_ground,
    key,
    leaves,
    lost,
    symbol,
)

_MOST_VALUES = 200
_DEEPEST_COPY = 20


class ValueRange(NamedTuple):
    values: tuple[Term, ...]
    direction: int = 0  # 1 or -1 for a counter.

    def test(self, name: str) -> Term:
        """What is always true of the key."""
        subject = key(name)
        tests = [holds(subject, v) if v is ABSENT else equal(subject, v) for v in self.values]
        numbers = [value.tag for value in self.values if value.kind in (int, float)]
        if self.direction and numbers:
            ends = (subject, const(min(numbers))), (const(max(numbers)), subject)
            tests.append(negate(less(*ends[self.direction < 0])))
        return any_of(tests)

    def trials(self, test: Term) -> tuple[Term, ...] | None:
        """Values that between them give the test each answer that it can have, if that is plain."""
        if not self.direction:
            return self.values
        sides = core(test).args
        bounds = [side.tag for side in sides if side.op == "const" and side.kind is int]
        starts = [value.tag for value in self.values if value.kind is int]
        if core(test).op not in ("<", "==") or not bounds or "key" not in (s.op for s in sides):
            return None
        if any(value.kind is float for value in self.values):
            return None
        near = [bounds[0] + step for step in (-1, 0, 1)]
        reached = [n for n in near if any((n - start) * self.direction > 0 for start in starts)]
        usable = [v for v in self.values if core(test).op == "==" or v.kind in (int, bool)]
        return (*usable, *map(const, reached), *(const(n + self.direction) for n in starts))


class ValueRanges:
    def __init__(self, workflow: Workflow, solver: Solver, outer: "ValueRanges | None") -> None:
        self._workflow = workflow
        self._solver = solver
        self._outer = outer
        self._known: dict[str, ValueRange | None] = {}
        self._settled: dict[Term, Term] = {}
        self._written: dict[str, list[Term]] = {}
        self._depth = 0
        self.changers: dict[str, list[Step]] = {}
        self.havocking: list[Step] = []  # Steps that may change keys which they do not name.
        for step in workflow.steps.values():
            for name in step.changes:
                self.changers.setdefault(name, []).append(step)
            if step.clears is not FALSE or step.open is not FALSE:
                self.havocking.append(step)

    @cached_property
    def sent(self) -> dict[str, list[Term]]:
        """The values that payloads give to private keys, and that a caller gives at a pause."""
        found = {name: [symbol()] for name in self._workflow.scenario.caller_writes or ()}
        start = [self._workflow.start] if self._workflow.start else []
        for step in (*start, *self._workflow.steps.values()):
            for route in (route for fork in step.forks for route in fork.routes):
                for name, value in (each for payload in route.payloads for each in payload.items()):
                    found.setdefault(name, []).append(value)
        return found

    def changing(self, name: str) -> list[Step]:
        """The steps that may change the key, whether or not they name it."""
        return [*self.changers.get(name, ()), *self.havocking]

    def written(self, name: str) -> list[Term]:
        """Each value that some step gives the key."""
        found = self._written.get(name)
        if found is None:
            given = name in (self._workflow.scenario.caller_writes or ())
            values = [value for step in self.changing(name) if (value := step.after(name))]
            values += self.sent.get(name, ()) if isinstance(name, ScopedName) or given else ()
            options = (each for value in values for each in leaves(value))
            new = (each for each in options if each.op != "key" or each.tag != name)
            found = self._written[name] = list(dict.fromkeys(new))
        return found

    def ever(self, name: str) -> list[Term]:
        """Each value that the key starts with or is given, here or in a graph around this one."""
        found = list(self.written(name))
        for value in leaves(self._workflow.initial_value(name)):
            found += self._outer.ever(value.tag) if self._outer and value.op == "key" else [value]
        return found

    def of(self, name: str) -> ValueRange | None:
        if name not in self._known:
            self._known[name] = None  # Keys that are copied from each other stay unknown.
            if self._depth < _DEEPEST_COPY:
                self._depth += 1
                first = [self._initial(each) for each in leaves(self._workflow.initial_value(name))]
                initial = [value for values in first for value in values]
                self._known[name] = self.collect(name, [*initial, *self.written(name)])
                self._depth -= 1
        return self._known[name]

    def _initial(self, value: Term) -> Iterable[Term]:
        """A sub-graph's initial values speak of the keys of the graph around it."""
        if not value.keys:
            return [value]
        value_range = self._outer.of(value.tag) if self._outer and value.op == "key" else None
        return value_range.values if value_range and not value_range.direction else [lost()]

    def collect(self, name: str, options: Iterable[Term]) -> ValueRange | None:
        values: dict[Term, None] = {}
        directions, mutated = set(), False
        for option in options:
            if is_ground(option):
                values[option] = None
            elif option.kind is bool:
                values[TRUE] = values[FALSE] = None
            elif option.op == "mutated" and option.args[0] == key(name):
                mutated = True
            elif option.op == "+" and option.args[0] == key(name) and option.args[1].kind is int:
                if option.args[1].op != "const":
                    return None
                directions.add(1 if option.args[1].tag > 0 else -1)
            elif option.op == "key" and (source := self.of(option.tag)) and not source.direction:
                values.update(dict.fromkeys(source.values))
            else:
                return None
        if len(directions) > 1 or len(values) > _MOST_VALUES:
            return None
        if mutated and any(value.op != "const" for value in values):
            return None
        return ValueRange(tuple(values), sum(directions))

    def settle(self, test: Term) -> Term:
        """The test, with settings filled in. TRUE or FALSE if no value of its key changes it."""
        settled = self._settled.get(test)
        if settled is None:
            settled = self._settled[test] = self._settle(test)
        return settled

    def is_ruled_out(self, test: Term) -> bool:
        """Whether the test is on settings alone, and they fail it."""
        is_setting = not self.havocking and self.changers.keys().isdisjoint(test.keys)
        return is_setting and self.settle(test) is FALSE

    def _constant(self, name: str) -> Term | None:
        value_range = self.of(name)
        is_fixed = (
            value_range is not None and len(value_range.values) == 1 and not value_range.direction
        )
        return value_range.values[0] if value_range and is_fixed else None

    def _settle(self, test: Term) -> Term:
        if any(map(self._constant, test.keys)):
            test = substitute(test, self._constant)
        if len(test.keys) != 1 or test.flags:
            return test
        (name,) = test.keys
        value_range = self.of(name)
        if value_range is None:
            return test
        values = value_range.trials(test)
        if values is None:
            always = value_range.test(name)
            if not self._solver.possible((always, test)):
                return FALSE
            return test if self._solver.possible((always, negate(test))) else TRUE
        answers = {substitute(test, {name: value}.get) for value in values}
        return answers.pop() if answers in ({TRUE}, {FALSE}) else test
