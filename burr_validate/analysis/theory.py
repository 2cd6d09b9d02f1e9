"""Whether simple tests can all hold at once, found by trying the values that they mention.

Comparisons with constants cut a value's range into a few pieces, so one trial from each piece
settles them. Any other test is shown to hold by finding values that pass it, or counts as free if
it is the only thing asked of an unknown.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any

from burr_validate.analysis.trials import LONGEST, OTHER
from burr_validate.analysis.trials import Answer as Answer
from burr_validate.analysis.trials import Trials, candidates, has_model, may_pass, passes
from burr_validate.terms.concrete import PURE_METHODS
from burr_validate.terms.functions import PureFunction
from burr_validate.terms.term import LOST, Term, is_ground, leaves, parts

_UNKNOWNS = ("key", "symbol", "lost", "call", "live")
_PROJECTIONS = ("attr", "fails", "in", "item", "method", "pure", "mutated")
# The functions that may give any value of their type. So may one that knows more of itself.
_UNBOUNDED = (all, any, ast.literal_eval, float, int, list, max, min, sorted, str, sum)
_SEARCHES = (re.findall, re.finditer, re.fullmatch, re.match, re.search)
# The methods of built-in values that only look inside them. The others make a value of their own.
_LOOKS = ("decode", "get", "group", "items", "keys", "values")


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
    if value.op in ("attr", "item", "method"):
        return value.op, value.tag, identity(value.args[0]), *filter(is_ground, value.args[1:])
    if value.op != "call":
        return value
    return value.tag[0] if isinstance(value.tag, tuple) else value.tag


def subjects(term: Term) -> list[Term]:
    """The unknowns in a term, and those that unread code in it was asked about."""
    found = unknowns(term)
    return found + [arg for each in found for arg in _asked_about(each)]


def _asked_about(value: Term) -> list[Term]:
    is_call = value.op == "call" and isinstance(value.tag, tuple)
    args = value.tag[1] if is_call else ()
    return [each for arg in args for each in leaves(arg) if each.op == "symbol"]


def are_entangled(atoms: Sequence[Term]) -> bool:
    """Whether unread code gives a verdict on an unknown that is also judged in another way."""
    verdicts: dict[Term, set[Term]] = {}
    for atom in atoms:
        test = core(atom)
        value = test.args[0] if test.op in ("truthy", "is") else test
        for arg in _asked_about(value):
            verdicts.setdefault(arg, set()).add(value)
    pinned = (emptied(atom) or (atom.args[0] if atom.op == "==" else None) for atom in atoms)
    return any(len(each) > 1 for each in verdicts.values()) or any(v in verdicts for v in pinned)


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
                moved = (member for member in other if member is not term)
                owners.update((each, group) for member in moved for each in links(member))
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


def _is_free(term: Term) -> bool:
    """Whether the term may have any value, as long as nothing else is asked of its unknowns."""
    if term.op in _UNKNOWNS:
        return True
    if term.op == "each":
        return _is_free(term.args[0])
    if term.op not in _PROJECTIONS:
        return False
    return _only_looks(term) and all(is_ground(arg) or _is_free(arg) for arg in term.args)


def _only_looks(term: Term) -> bool:
    """Whether it can give any value. `split` and `lower` cannot, so values are tried on them."""
    op, tag, args = term.op, term.tag, term.args
    if op == "pure":
        if isinstance(tag, PureFunction):
            return tag.is_unbounded(args)
        return tag in _SEARCHES or (tag in _UNBOUNDED and (len(args) == 1 or tag is sorted))
    if op == "in":
        return args[0].op != "const" or args[0].tag != ""
    if op == "method" and not is_ground(args[0]):
        return tag in _LOOKS or not hasattr(str, tag) and tag not in PURE_METHODS
    if op == "item":
        return not is_ground(args[0]) and args[1].kind is not slice
    return op != "method"


def _variables(term: Term) -> list[Term]:
    """The largest free parts of a term."""
    if is_ground(term):
        return []
    if _is_free(term):
        return [term]
    return [variable for arg in term.args for variable in _variables(arg)]


def _independent(atoms: Sequence[Term], groups: dict[Term, list[Term]]) -> bool:
    """Whether no unknown is looked into twice, or both looked into and pinned down."""
    inside: set[Term] = set()
    for variable in dict.fromkeys(v for atom in atoms for v in _variables(atom)):
        if variable.op not in _UNKNOWNS:
            roots = set(unknowns(variable))
            if roots & inside:
                return False
            inside |= roots
    for atom in atoms:
        if _subject(atom).op not in _UNKNOWNS and not inside.isdisjoint(_variables(atom)):
            return False  # As in `len(some_of(items)) <= len(items)`.
    for root in inside:
        if tests := groups.get(root):
            roomy = [[OTHER] * 2, OTHER * 50, [OTHER], OTHER]
            if not any(passes(tests, {root: value}) for value in roomy):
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
            return may_pass(tests, {subject: test.tag.tag})
        if test.op in ("==", "is") and test.args[0] == subject and test.args[1].op == "const":
            if may_pass(tests, {subject: test.args[1].tag}):
                return True
            if all(core(each).op not in ("is", "holds") for each in tests):
                return False  # Only identity tells apart values that are equal.
    trials = candidates(subject, tests)
    return any(may_pass(tests, {subject: each}) for each in trials) or not all(
        map(_is_small, tests)
    )


def _is_small(atom: Term) -> bool:
    """Whether the trials cover the atom. They do not reach very great lengths."""
    found = list(parts(atom))
    return all(part.op != "len" for part in found) or all(
        part.tag <= LONGEST for part in found if part.op == "const" and part.kind in (int, float)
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
    return not any(may_pass(tests, {subject: answer}) for answer in (True, False))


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
        if not (_independent(group, groups) and has_model(group, _variables, trials)):
            if not has_model(group, unknowns, trials):
                return Answer.UNKNOWN
    return Answer.SAT
