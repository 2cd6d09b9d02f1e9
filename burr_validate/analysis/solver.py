"""Whether conditions can hold together, and what they ask of the state once unknowns are chosen."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis import theory
from burr_validate.analysis.theory import Answer, connected, core, unknowns
from burr_validate.terms.algebra import truthy
from burr_validate.terms.logic import all_of, any_of, conjuncts, negate
from burr_validate.terms.rewriting import assume, compact
from burr_validate.terms.term import FALSE, LOST, TRUE, Term, origin_of, parts
from burr_validate.terms.unknowns import shape_of

_MOST_BRANCHES = 600  # For one group of conditions. One on large terms counts as several.
_SIZE_OF_A_UNIT = 12  # Rewriting this many nodes is one unit of work.
_MOST_WAYS = 24
_SMALL, _LARGEST_COMPACTED = 60, 600


class Precondition(NamedTuple):
    """Conditions on the state alone. If not `exact`, they are needed but may not be enough."""

    tests: tuple[Term, ...]
    exact: bool


class _Spent(Exception):
    pass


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


def _locals(term: Term) -> list[Term]:
    return [each for each in unknowns(term) if each.flags]


def _exposed(term: Term) -> bool:
    """Whether the term's value depends on the state other than through unread code."""
    return bool(term.keys) and any(each.op == "key" for each in unknowns(term))


def _mixed(atom: Term, cube: Sequence[Term]) -> Term | None:
    """What a test of state against an unknown asks of the state. None if we cannot say."""
    test = core(atom)
    if test.op not in ("==", "<", "in"):
        return None
    free = [side for side in test.args if not side.keys]
    if len(free) != 1 or any(side.flags for side in test.args if side.keys):
        return None
    others = {each for other in cube if other is not atom for each in _locals(other)}
    if free[0].op not in ("symbol", "call", "attr", "item") or others & set(_locals(free[0])):
        return None
    return truthy(test.args[1]) if atom.op == "in" and test.args[1].keys else TRUE


class Solver:
    def __init__(self, strict: bool = False) -> None:
        self._strict = strict  # Even a flag from outside may be neither true nor false.
        self.work = 0  # Grows with each question that is worked out, for the search's budget.
        # For each graph, whether a result of unread code is only tested to see if it is there.
        self.presumptions: list[Callable[[Term], bool]] = []
        self._possible: dict[frozenset[Term], bool] = {}
        self._options: dict[Term, list[Term] | None] = {}
        self._compacted: dict[Term, Term] = {}
        self._eliminated: dict[tuple[Term, ...], tuple[Term, Term]] = {}
        self._ways: dict[Term, list[list[Term]] | None] = {}

    def possible(self, tests: Iterable[Term]) -> bool:
        """False only if the conditions contradict each other."""
        tests = conjuncts(tests)
        if FALSE in tests:
            return False
        self.work += sum([test.size for test in tests]) // (2 * _SIZE_OF_A_UNIT)
        return theory.read_once(tests) or all(map(self._group, connected(tests, unknowns)))

    def charge(self, term: Term) -> None:
        """Counts one pass over the term."""
        self.work += term.size // _SIZE_OF_A_UNIT

    def compact(self, term: Term) -> Term:
        """A smaller form of the term, where looking for one is not too costly."""
        if term.size <= _SMALL or term.size > _LARGEST_COMPACTED:
            return term
        if term not in self._compacted:
            self.work += term.size // 2
            self._compacted[term] = compact(term)
        return self._compacted[term]

    def _spend(self, fuel: list[int], units: int) -> None:
        fuel[0] -= units
        self.work += units
        if fuel[0] < 0:
            raise _Spent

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
                cubes = self._cubes([self.compact(test)], {}, [_MOST_BRANCHES])
                found = list(itertools.islice(filter(self._atoms, cubes), _MOST_WAYS + 1))
                self._ways[test] = found if len(found) <= _MOST_WAYS else None
            except (_Spent, RecursionError):
                self._ways[test] = None
        return self._ways[test]

    def _group(self, tests: list[Term]) -> bool:
        if all(self.options(test) is None for test in tests):
            return self._atoms(tests)
        question = frozenset(tests)
        answer = self._possible.get(question)
        if answer is None:
            try:
                answer = any(map(self._atoms, self._cubes(tests, {}, [_MOST_BRANCHES])))
            except (_Spent, RecursionError):
                answer = True
            self._possible[question] = answer
        return answer

    def _atoms(self, tests: list[Term]) -> bool:
        for subject, group in theory.by_subject(tests).items():
            if len(group) > 1:
                question = frozenset(group)
                if question not in self._possible:
                    self.work += 2
                    self._possible[question] = theory.agree(subject, group)
                if not self._possible[question]:
                    return False
        return True

    def _cubes(
        self, pending: Iterable[Term], chosen: dict[Term, None], fuel: list[int]
    ) -> Iterator[list[Term]]:
        """Sets of atoms, one of which must hold."""
        compound, before = [], self.work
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
        fuel[0] -= (self.work - before) // 4
        self._spend(fuel, 1 + len(compound) // 10)
        if not self._atoms(list(chosen)):
            return
        compound.sort(key=lambda each: sum(negate(option) not in chosen for option in each[1]))
        rest = [term for term, _ in compound[1:]]
        for option in compound[0][1]:
            yield from self._cubes([option, *rest], dict(chosen), fuel)

    def answer(self, tests: Iterable[Term]) -> Answer:
        """Whether the tests can hold in some state, with no thought of how a run gets there."""
        for precondition in self.preconditions(tests):
            if self.possible(precondition.tests):
                return Answer.SAT if precondition.exact else Answer.UNKNOWN
        return Answer.UNSAT

    def preconditions(self, tests: Iterable[Term]) -> list[Precondition]:
        """What the state must be like for some choice of the unknowns to pass the tests.

        The exact demand comes first. An inexact one follows where more states might do.
        """
        kept: list[Term] = []
        local: list[Term] = []
        for test in conjuncts(tests):
            if test is FALSE:
                return []
            (local if test.flags else kept).append(test)
        if not local:
            return [Precondition(tuple(kept), True)]
        exact, loose = list(kept), list(kept)
        for group in connected(local, _locals) if len(local) > 1 else [local]:
            sure, possible = self._eliminate(group)
            if possible is FALSE:
                return []
            exact.append(sure)
            loose.append(possible)
        found = [] if FALSE in exact else [Precondition(tuple(conjuncts(exact)), True)]
        return found if exact == loose else [*found, Precondition(tuple(conjuncts(loose)), False)]

    def _eliminate(self, group: list[Term]) -> tuple[Term, Term]:
        """The states for which the group surely can hold, and those for which it possibly can."""
        if len(group) == 1 and theory.is_open(group[0]) and not self._is_far_fetched(group[0]):
            return TRUE, TRUE
        if (question := tuple(group)) not in self._eliminated:
            try:
                self._eliminated[question] = self._decide(all_of(group), [], [_MOST_BRANCHES])
            except (_Spent, RecursionError):
                self._eliminated[question] = FALSE, TRUE
        return self._eliminated[question]

    def _is_far_fetched(self, atom: Term) -> bool:
        """Whether it needs unread code to give None or nothing, and nothing suggests it can."""
        value = theory.emptied(atom)
        if value is None or value.op not in ("symbol", "call") or self._strict:
            return False
        if origin_of(value).is_chosen or shape_of(value).nullable:
            return False
        return any(is_presumed(value) for is_presumed in self.presumptions)

    def _decide(self, test: Term, chosen: list[Term], fuel: list[int]) -> tuple[Term, Term]:
        """Gives the atoms on unknowns each answer in turn, until only the state is left."""
        while plain := [each for each in conjuncts([test]) if _is_choice(each)]:
            chosen = chosen + plain
            for atom in plain:
                self._spend(fuel, test.size // (4 * _SIZE_OF_A_UNIT))
                test = assume(test, core(atom), atom.op != "not")
        self._spend(fuel, 1 + test.size // (2 * _SIZE_OF_A_UNIT))
        if test is FALSE or not self._atoms(chosen):
            return FALSE, FALSE
        if not test.flags:
            trials = theory.Trials()
            answer, rest = _judge(chosen, self._strict, trials)
            self._spend(fuel, trials.made // 10)
            if answer is Answer.SAT and any(map(self._is_far_fetched, chosen)):
                answer = Answer.UNKNOWN
            rest = all_of((rest, test)) if answer else FALSE
            return rest if answer is Answer.SAT else FALSE, rest
        atom = min(_atoms_in(test), key=lambda each: each.flags & LOST)
        is_lost = bool(atom.flags & LOST)
        yes = self._decide(assume(test, atom, True), chosen + [atom] * (not is_lost), fuel)
        if yes[0] is TRUE and not is_lost:
            return yes
        no = self._decide(assume(test, atom, False), chosen + [negate(atom)] * (not is_lost), fuel)
        # A lost atom is not ours to choose, so only what holds for both its answers is sure.
        return (all_of if is_lost else any_of)((yes[0], no[0])), any_of((yes[1], no[1]))


def _first_choice(atom: Term) -> Term | None:
    return next((part.args[0] for part in parts(atom) if part.op == "ite"), None)


def _is_choice(test: Term) -> bool:
    """Whether it is a plain atom on an unknown."""
    return bool(test.flags) and core(test).op not in ("and", "or") and not _first_choice(test)


def _atoms_in(test: Term) -> Iterator[Term]:
    """The atoms on unknowns, and the tests that choose which unknown an atom is about."""
    pending = [test]
    while pending:
        test = pending.pop()
        if test.op in ("and", "or", "not") or (test.op == "ite" and test.kind is bool):
            pending += [arg for arg in reversed(test.args) if arg.flags]
        elif (choice := _first_choice(test)) and choice.flags:
            pending.append(choice)
        else:
            yield choice or test


def _judge(cube: list[Term], strict: bool, trials: theory.Trials) -> tuple[Answer, Term]:
    """Whether the cube's unknowns can be chosen, and what is left for the state."""
    rest = [atom for atom in cube if not atom.flags]
    local = [atom for atom in cube if atom.flags]
    answer = theory.judge([atom for atom in local if not _exposed(atom)], strict, trials)
    for atom in filter(_exposed, local):
        left = _mixed(atom, local)
        if left is None or theory.judge([atom], strict, trials) is not Answer.SAT:
            answer = min(answer, Answer.UNKNOWN)
        else:
            rest.append(left)
    return answer, all_of(rest)
