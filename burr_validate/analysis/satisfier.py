"""Whether conditions can hold together. Compound ones are split into sets of plain atoms."""

import itertools
from collections.abc import Iterable, Iterator

from burr_validate.analysis import theory
from burr_validate.analysis.theory import connected, core, unknowns
from burr_validate.support.budget import Budget
from burr_validate.terms.logic import all_of, conjuncts, negate
from burr_validate.terms.rewriting import assume, compact
from burr_validate.terms.term import FALSE, Term, parts

MOST_BRANCHES = 600  # For one group of conditions. One on large terms counts as several.
SIZE_OF_A_UNIT = 12  # Rewriting this many nodes is one unit of work.
LARGE = 1_000
_MOST_WAYS = 24
_SMALL, _LARGEST_COMPACTED = 60, 600


class OutOfFuel(Exception):
    """One question has taken too long. It gets the answer that claims least."""


def _options(term: Term) -> list[Term] | None:
    """The ways in which a compound condition can hold. None for an atom."""
    inner, negated = core(term), term.op == "not"
    if inner.op == ("and" if negated else "or"):
        return [negate(arg) for arg in inner.args] if negated else list(inner.args)
    if inner.size > 3:
        for part in parts(inner):
            if part.op == "ite":
                test = part.args[0]
                return [
                    all_of((test, assume(term, test, True))),
                    all_of((negate(test), assume(term, test, False))),
                ]
    return None


class Satisfier:
    def __init__(self) -> None:
        self.budget = Budget()  # Each search gives it a limit.
        self.count = self.budget.spend
        self._possible: dict[frozenset[Term], bool] = {}
        self._options: dict[Term, list[Term] | None] = {}
        self._compacted: dict[Term, Term] = {}
        self._ways: dict[Term, list[list[Term]] | None] = {}

    def possible(self, tests: Iterable[Term]) -> bool:
        """False only if the conditions contradict each other."""
        tests = conjuncts(tests)
        if FALSE in tests:
            return False
        self.count(sum([test.size for test in tests]) // (2 * SIZE_OF_A_UNIT))
        return theory.read_once(tests) or all(map(self._group, connected(tests, unknowns)))

    def charge(self, term: Term) -> None:
        """Counts one pass over the term."""
        self.count(term.size // SIZE_OF_A_UNIT)

    def charge_if_large(self, size: int) -> None:
        """Counts a pass that, on terms of an ordinary size, is a part of other work."""
        if size > LARGE:
            self.count(size // SIZE_OF_A_UNIT)

    def compact(self, term: Term) -> Term:
        """A smaller form of the term, where looking for one is not too costly."""
        if term.size <= _SMALL or term.size > _LARGEST_COMPACTED:
            return term
        if term not in self._compacted:
            self.count(term.size // 2)
            self._compacted[term] = compact(term)
        return self._compacted[term]

    def _spend(self, fuel: Budget, units: int) -> None:
        self.count(units)
        if not fuel.allows(units):
            raise OutOfFuel

    def options(self, term: Term) -> list[Term] | None:
        if term.size <= 3 and term.op != "or":
            return None
        if term not in self._options:
            self.charge(term)
            self._options[term] = _options(term)
        return self._options[term]

    def ways(self, test: Term) -> list[list[Term]] | None:
        """The sets of atoms, one of which must hold for the test to. None if there are many."""
        if test not in self._ways:
            try:
                cubes = self._cubes([self.compact(test)], {}, Budget(MOST_BRANCHES))
                found = list(itertools.islice(filter(self._atoms, cubes), _MOST_WAYS + 1))
                self._ways[test] = found if len(found) <= _MOST_WAYS else None
            except (OutOfFuel, RecursionError):
                self._ways[test] = None
        return self._ways[test]

    def _group(self, tests: list[Term]) -> bool:
        if all(self.options(test) is None for test in tests):
            return self._atoms(tests)
        question = frozenset(tests)
        answer = self._possible.get(question)
        if answer is None:
            try:
                answer = any(map(self._atoms, self._cubes(tests, {}, Budget(MOST_BRANCHES))))
            except (OutOfFuel, RecursionError):
                answer = True
            self._possible[question] = answer
        return answer

    def _atoms(self, tests: list[Term]) -> bool:
        for subject, group in theory.by_subject(tests).items():
            if len(group) > 1:
                question = frozenset(group)
                if question not in self._possible:
                    self.budget.allows(2)
                    self._possible[question] = theory.agree(subject, group)
                if not self._possible[question]:
                    return False
        return True

    def _cubes(
        self, pending: Iterable[Term], chosen: dict[Term, None], fuel: Budget
    ) -> Iterator[list[Term]]:
        """Sets of atoms, one of which must hold."""
        compound, before = [], self.budget.spent
        for term in conjuncts(pending):
            if term is FALSE or negate(term) in chosen:
                return
            options = self.options(term)
            if options is None:
                chosen[term] = None
            else:
                compound.append((term, options))
        compound = [each for each in compound if not any(option in chosen for option in each[1])]
        if not compound:
            yield list(chosen)
            return
        fuel.allows((self.budget.spent - before) // 4)
        self._spend(fuel, 1 + len(compound) // 10)
        if not self._atoms(list(chosen)):
            return
        compound.sort(key=lambda each: sum(negate(option) not in chosen for option in each[1]))
        rest = [term for term, _ in compound[1:]]
        for option in compound[0][1]:
            yield from self._cubes([option, *rest], dict(chosen), fuel)
