"""Whether simple tests can all hold at once, found by trying the values that they mention.

Comparisons with constants cut a value's range into a few pieces, so one trial from each piece
settles them. Any other test is shown to hold by finding values that pass it, or counts as free if
it is the only thing asked of an unknown.
"""

import contextlib
import enum
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from burr_validate.terms.concrete import NotConcrete, value_of
from burr_validate.terms.term import ABSENT, LOST, Term, is_ground, parts

_UNKNOWNS = ("key", "symbol", "lost", "call", "live")
_PROJECTIONS = ("attr", "fails", "in", "item", "method", "pure", "touched")
_BOUNDED = (abs, max, min, range, round, slice)
_OTHER = "zq"  # A string that no test mentions.
_LONGEST = 20_000
_MOST_TRIALS = 2_000
# What Python raises where a test cannot take a value.
_REFUSALS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, re.error)


class Answer(enum.IntEnum):
    UNSAT = 0
    UNKNOWN = 1
    SAT = 2


class Trials:
    """Counts the values that are tried for one question."""

    made = 0


def core(atom: Term) -> Term:
    return atom.args[0] if atom.op == "not" else atom


def emptied(atom: Term) -> Term | None:
    """The value that the atom needs to be None or empty, if it does."""
    if atom.op == "not":
        return atom.args[0].args[0] if atom.args[0].op == "truthy" else None
    if atom.op in ("is", "==") and atom.args[1].op == "const" and atom.args[1].tag in (None, ""):
        return atom.args[0]
    return None


def identity(value: Term) -> object:
    """What stays the same in the result of a call, as its arguments are worked out."""
    if value.op != "call":
        return value
    return value.tag[0] if isinstance(value.tag, tuple) else value.tag


def unknowns(term: Term) -> list[Term]:
    """The unknowns in a term. The result of unread code is one, whatever its arguments."""
    found, pending = [], [term]
    while pending:
        term = pending.pop()
        if term.op in _UNKNOWNS:
            found.append(term)
        elif term.keys or term.flags:
            pending += term.args
    return found


def connected(terms: Iterable[Term], links: Any) -> list[list[Term]]:
    """Groups of terms, such that no two groups share one of a term's `links`."""
    owners: dict[Any, list[Term]] = {}
    groups: dict[int, list[Term]] = {}
    for term in terms:
        group = [term]
        own = links(term)
        for other in [owners.get(link) for link in own]:
            if other is not None and groups.pop(id(other), None) is not None:
                if len(other) > len(group):
                    group, other = other, group
                group += other
                owners.update((each, group) for member in other for each in links(member))
        owners.update(dict.fromkeys(own, group))
        groups[id(group)] = group
    return list(groups.values())


def _subject(atom: Term) -> Term:
    """What an atom compares with constants. One that does something else is its own subject."""
    test = core(atom)
    if test.op == "truthy" or (test.op == "holds" and is_ground(test.tag)):
        return test.args[0]
    if test.op in ("==", "<", "is"):
        open_sides = [side for side in test.args if not is_ground(side)]
        if len(open_sides) == 1:
            return open_sides[0].args[0] if open_sides[0].op == "len" else open_sides[0]
    return test


def _candidates(subject: Term, atoms: Sequence[Term], wide: bool = False) -> list[Any]:
    if subject.kind is bool:
        return [True, False]
    mentioned: list[Any] = []
    measured = False
    for part in (part for atom in atoms for part in parts(atom)):
        measured |= part.op == "len"
        for each in (part, part.tag) if part.op == "holds" else (part,):
            if each.op in ("const", "list", "tuple", "dict") and is_ground(each):
                with contextlib.suppress(NotConcrete, *_REFUSALS):
                    mentioned.append(value_of(each, {}))
    numbers = sorted({each for each in mentioned if isinstance(each, (int, float))} | {0})
    texts = [each for each in mentioned if isinstance(each, str)]
    near: list[Any] = [n + step for n in numbers for step in (0, 1, -1)]
    near += [(a + b) / 2 for a, b in itertools.pairwise(numbers)]
    found = [_OTHER, *mentioned, *near, None, True, False, "", [], [_OTHER], "\U0010ffff"]
    found += [text + "\0" for text in texts]
    if measured:
        sizes = {int(n) + step for n in numbers if 0 <= n <= _LONGEST for step in (0, 1, 2)}
        found += [each * size for size in sorted(sizes) for each in ("z", [_OTHER])]
        found += [each * (size - 1) for size in sorted(sizes) if size for each in ("z", [_OTHER])]
    if wide:
        found += [*range(2, 13), *(n * m for n in numbers for m in numbers), " ".join(texts), texts]
        found += [_OTHER + text for text in texts] + [text + _OTHER for text in texts]
        found += [[each] for each in (*near, *texts)] + [dict.fromkeys(texts, _OTHER), {}]
        found += [f"{_OTHER} " * int(n + 1) for n in numbers if 0 < n <= _LONGEST]
    if subject.op == "key":
        found.append(ABSENT.tag)
    if subject.kind in (int, str):
        return [each for each in found if isinstance(each, subject.kind)]
    if subject.kind in (list, dict, tuple):
        return [each for each in found if isinstance(each, (list, dict, tuple))]
    return found


def _outcome(atoms: Iterable[Term], given: dict[Term, Any]) -> Answer:
    """UNKNOWN if no test fails, and some test cannot be worked out."""
    outcome = Answer.SAT
    for atom in atoms:
        try:
            if not value_of(atom, given):
                return Answer.UNSAT
        except NotConcrete:
            outcome = Answer.UNKNOWN
        except _REFUSALS:
            return Answer.UNSAT
    return outcome


def _passes(atoms: Iterable[Term], given: dict[Term, Any]) -> bool:
    return _outcome(atoms, given) is Answer.SAT


def _may_pass(atoms: Iterable[Term], given: dict[Term, Any]) -> bool:
    return _outcome(atoms, given) is not Answer.UNSAT


def _is_free(term: Term) -> bool:
    """Whether the term may have any value, as long as nothing else is asked of its unknowns."""
    if term.op in _UNKNOWNS:
        return True
    if term.op == "each":
        return _is_free(term.args[0])
    if term.op not in _PROJECTIONS:
        return False
    if term.op in ("item", "method") and is_ground(term.args[0]) and term.tag != "join":
        return False
    if term.op == "pure" and getattr(term.tag, "__module__", "") == operator.add.__module__:
        return False
    if term.op == "pure" and term.tag in _BOUNDED and (len(term.args) > 1 or term.tag is abs):
        return False
    return all(is_ground(arg) or _is_free(arg) for arg in term.args)


def _variables(term: Term) -> list[Term]:
    """The largest free parts of a term."""
    if is_ground(term):
        return []
    if _is_free(term):
        return [term]
    return [variable for arg in term.args for variable in _variables(arg)]


def _has_model(
    atoms: Sequence[Term], variables_of: Callable[[Term], list[Term]], trials: Trials
) -> bool:
    needs = {atom: set(variables_of(atom)) for atom in atoms}
    order = list(dict.fromkeys(v for atom in atoms for v in variables_of(atom)))
    options = [_candidates(variable, atoms, wide=True) for variable in order]
    ready = [
        [atom for atom in atoms if variable in needs[atom] and needs[atom] <= set(order[: at + 1])]
        for at, variable in enumerate(order)
    ]
    given: dict[Term, Any] = {}
    limit = trials.made + _MOST_TRIALS

    def extend(at: int) -> bool:
        if at == len(order):
            return True
        for value in options[at]:
            trials.made += 1
            if trials.made > limit:
                return False
            given[order[at]] = value
            if _passes(ready[at], given) and extend(at + 1):
                return True
        given.pop(order[at], None)
        return False

    return all(needs.values()) and len(order) < 50 and all(options) and extend(0)


def _independent(atoms: Sequence[Term], groups: dict[Term, list[Term]]) -> bool:
    """Whether no unknown is looked into twice, or both looked into and pinned down."""
    inside: set[Term] = set()
    for variable in dict.fromkeys(v for atom in atoms for v in _variables(atom)):
        if variable.op not in _UNKNOWNS:
            roots = set(unknowns(variable))
            if roots & inside:
                return False
            inside |= roots
    for root in inside:
        if tests := groups.get(root):
            roomy = [[_OTHER] * 2, _OTHER * 50, [_OTHER], _OTHER]
            if not any(_passes(tests, {root: value}) for value in roomy):
                return False
    return True


def by_subject(atoms: Iterable[Term]) -> dict[Term, list[Term]]:
    groups: dict[Term, list[Term]] = {}
    for atom in atoms:
        groups.setdefault(_subject(atom), []).append(atom)
    return groups


def agree(subject: Term, tests: Sequence[Term]) -> bool:
    """False only if these tests on one subject contradict each other."""
    if len(tests) == 1 and (subject.kind not in (int, str) or core(tests[0]).op == "truthy"):
        return True
    for test in tests:
        if test.op == "holds" and test.tag.op == "const":
            return _may_pass(tests, {subject: test.tag.tag})
        if test.op in ("==", "is") and test.args[0] == subject and test.args[1].op == "const":
            if _may_pass(tests, {subject: test.args[1].tag}):
                return True
            if all(core(each).op not in ("is", "holds") for each in tests):
                return False  # Only identity tells apart values that are equal.
    trials = _candidates(subject, tests)
    return any(_may_pass(tests, {subject: each}) for each in trials) or not all(
        map(_is_small, tests)
    )


def _is_small(atom: Term) -> bool:
    """Whether the trials cover the atom. They do not reach very great lengths."""
    found = list(parts(atom))
    return all(part.op != "len" for part in found) or all(
        part.tag <= _LONGEST for part in found if part.op == "const" and part.kind in (int, float)
    )


def is_open(atom: Term) -> bool:
    """Whether a lone test on an outside value can plainly go either way."""
    test = core(atom)
    if test.op == "truthy" or (test.op == "==" and test.args[1].op == "const"):
        test = test.args[0]
    elif test.kind is not bool or test.op in ("==", "<", "is"):
        return False
    return not test.keys and not test.flags & LOST and _is_free(test)


def read_once(tests: Iterable[Term]) -> bool:
    """Whether no unknown occurs twice, so that no test can stand in the way of another."""
    seen, pending = set(), list(tests)
    while pending:
        term = pending.pop()
        if term.op in _UNKNOWNS:
            if term.tag in seen:
                return False
            seen.add(term.tag)
        elif term.op == "ite":
            return False
        else:
            pending += term.args
    return True


def _defies_flag(subject: Term, tests: Sequence[Term]) -> bool:
    """Whether a value that is compared only with True or False would have to be neither."""
    compared = [core(test).args[1] for test in tests if core(test).op in ("==", "is")]
    if not compared or any(each.kind is not bool for each in compared):
        return False
    return not any(_may_pass(tests, {subject: answer}) for answer in (True, False))


def judge(atoms: Sequence[Term], strict: bool, trials: Trials) -> Answer:
    """Unless `strict`, a value that the code treats as a flag is taken to be one."""
    groups = by_subject(atoms)
    if not all(agree(*group) for group in groups.items()):
        return Answer.UNSAT
    if not strict and any(_defies_flag(*group) for group in groups.items()):
        return Answer.UNSAT
    if any(atom.flags & LOST for atom in atoms):
        return Answer.UNKNOWN
    if all(subject.op in _UNKNOWNS for subject in groups):
        return Answer.SAT
    for group in connected(atoms, unknowns):
        if all(_subject(atom).op in _UNKNOWNS for atom in group):
            continue
        if not (_independent(group, groups) and _has_model(group, _variables, trials)):
            if not _has_model(group, unknowns, trials):
                return Answer.UNKNOWN
    return Answer.SAT
