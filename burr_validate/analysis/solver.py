"""What conditions ask of the state, once the unknowns in them are chosen."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis import theory
from burr_validate.analysis.satisfier import MOST_BRANCHES, SIZE_OF_A_UNIT, OutOfFuel, Satisfier
from burr_validate.analysis.theory import Answer, connected, core, unknowns
from burr_validate.analysis.trials import Trials
from burr_validate.support.budget import Budget
from burr_validate.terms.algebra import truthy
from burr_validate.terms.logic import all_of, any_of, choose, conjuncts, negate
from burr_validate.terms.rewriting import assume
from burr_validate.terms.term import FALSE, LOST, TRUE, Term, parts
from burr_validate.terms.unknowns import is_unknown, shape_of, supplier


class Precondition(NamedTuple):
    """Conditions on the state alone. If not `exact`, they are needed but may not be enough."""

    tests: tuple[Term, ...]
    exact: bool


def _locals(term: Term) -> list[Term]:
    return [each for each in theory.subjects(term) if each.flags]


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


class Solver(Satisfier):
    def __init__(self, strict: bool = False) -> None:
        super().__init__()
        self._strict = strict  # Even a flag from outside may be neither true nor false.
        # For each graph, whether a result of unread code is only tested to see if it is there.
        self.presumptions: list[Callable[[Term], bool]] = []
        self._judged: dict[tuple[Term, ...], tuple[Answer, list[Term]]] = {}
        self._eliminated: dict[tuple[Term, ...], tuple[Term, Term]] = {}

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
        self.charge_if_large(sum([test.size for test in local]))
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
            test = all_of(group)
            self.charge(test)
            if test.flags & LOST and (lone := _lone_lost(test)):
                sure = self._decided(_settled(test, lone, False))[0]
                self._eliminated[question] = sure, self._decided(_settled(test, lone, True))[1]
            else:
                self._eliminated[question] = self._decided(test)
        return self._eliminated[question]

    def _decided(self, test: Term) -> tuple[Term, Term]:
        try:
            return self._decide(test, [], Budget(MOST_BRANCHES))
        except (OutOfFuel, RecursionError):
            return FALSE, TRUE

    def _judge(self, cube: list[Term], fuel: Budget) -> tuple[Answer, Term]:
        """Whether the cube's unknowns can be chosen, and what is left for the state."""
        self._spend(fuel, len(cube) // 3)
        answer, rest = Answer.SAT, [atom for atom in cube if not atom.flags]
        for group in connected([atom for atom in cube if atom.flags], _locals):
            if (question := tuple(group)) not in self._judged:
                trials = Trials()
                found, left = _judge_group(group, self._strict, trials)
                if any(map(self._is_far_fetched, group)) or theory.are_entangled(group):
                    found = min(found, Answer.UNKNOWN)
                self._judged[question] = found, left
                self._spend(fuel, len(group) + trials.made // 10)
            found, left = self._judged[question]
            answer = min(answer, found)
            rest += left
        return answer, all_of(rest)

    def _is_far_fetched(self, atom: Term) -> bool:
        """Whether it needs unread code to give None or nothing, and nothing suggests it can."""
        value = theory.emptied(atom)
        if value is None or not is_unknown(value) or self._strict:
            return False
        if supplier(value).is_chosen or shape_of(value).nullable:
            return False
        return any(is_presumed(value) for is_presumed in self.presumptions)

    def _decide(self, test: Term, chosen: list[Term], fuel: Budget) -> tuple[Term, Term]:
        """Gives the atoms on unknowns each answer in turn, until only the state is left."""
        while plain := [each for each in conjuncts([test]) if _is_choice(each)]:
            chosen = chosen + plain
            for atom in plain:
                self._spend(fuel, test.size // (4 * SIZE_OF_A_UNIT))
                test = assume(test, core(atom), atom.op != "not")
        self._spend(fuel, 1 + test.size // (2 * SIZE_OF_A_UNIT))
        if test is FALSE or not self._atoms(chosen):
            return FALSE, FALSE
        if not test.flags:
            answer, rest = self._judge(chosen, fuel)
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


def _lone_lost(test: Term) -> set[Term]:
    """The lost values that occur once. No other atom depends on the answer to such a one."""
    counts = Counter(each for each in unknowns(test) if each.op == "lost")
    return {each for each, count in counts.items() if count == 1}


def _settled(test: Term, lone: set[Term], helps: bool) -> Term:
    """The test, with each lone lost atom given the answer that helps it, or that harms it."""
    if not test.flags & LOST:
        return test
    if test.op == "not":
        return negate(_settled(test.args[0], lone, not helps))
    if test.op in ("and", "or"):
        join = all_of if test.op == "and" else any_of
        return join([_settled(arg, lone, helps) for arg in test.args])
    if test.op == "ite" and test.kind is bool:
        return choose(test.args[0], *(_settled(arg, lone, helps) for arg in test.args[1:]))
    is_lone = (test.args[0] if test.op == "truthy" else test) in lone
    return (TRUE if helps else FALSE) if is_lone else test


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


def _judge_group(local: list[Term], strict: bool, trials: Trials) -> tuple[Answer, list[Term]]:
    rest = []
    answer = theory.judge([atom for atom in local if not _exposed(atom)], strict, trials)
    for atom in filter(_exposed, local):
        left = _mixed(atom, local)
        if left is None or theory.judge([atom], strict, trials) is not Answer.SAT:
            answer = min(answer, Answer.UNKNOWN)
        else:
            rest.append(left)
    return answer, rest
