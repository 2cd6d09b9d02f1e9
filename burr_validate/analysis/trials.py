"""Tries values on tests: which values to try, and whether some pass them all."""

import contextlib
import enum
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from burr_validate.terms.concrete import NotConcrete, value_of
from burr_validate.terms.term import ABSENT, Term, is_ground, parts

OTHER = "zq"  # A string that no test mentions.
LONGEST = 20_000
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


def candidates(subject: Term, atoms: Sequence[Term], wide: bool = False) -> list[Any]:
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
    if not any(part.tag is operator.mod for atom in atoms for part in parts(atom)):
        near += [(a + b) / 2 for a, b in itertools.pairwise(numbers)]
    found = [OTHER, *mentioned, *near, None, True, False, "", [], [OTHER], "\U0010ffff"]
    found += [text + "\0" for text in texts]
    if measured:
        sizes = {int(n) + step for n in numbers if 0 <= n <= LONGEST for step in (0, 1, 2)}
        found += [each * size for size in sorted(sizes) for each in ("z", [OTHER])]
        found += [each * (size - 1) for size in sorted(sizes) if size for each in ("z", [OTHER])]
    if wide:
        found += [*range(2, 13), *(n * m for n in numbers for m in numbers), " ".join(texts), texts]
        found += [OTHER + text for text in texts] + [text + OTHER for text in texts]
        found += [[each] for each in (*near, *texts)] + [dict.fromkeys(texts, OTHER), {}]
        found += [f"{OTHER} " * int(n + 1) for n in numbers if 0 < n <= LONGEST]
        found += ["1", "A", " ", "\n".join(texts), *_texts_made_of(texts[:4], numbers)]
    if subject.op == "key":
        found.append(ABSENT.tag)
    if subject.kind in (int, str):
        return [each for each in found if isinstance(each, subject.kind)]
    if subject.kind in (list, dict, tuple):
        return [each for each in found if isinstance(each, (list, dict, tuple))]
    return found


def _texts_made_of(texts: list[str], numbers: list[Any]) -> list[str]:
    """Texts in which one of these marks off another, or stands so many times."""
    joined = [text for a, b in itertools.permutations(texts, 2) for text in (a + b, a + b + a)]
    counts = [int(n) + 1 for n in numbers if 0 < n <= LONGEST]
    return joined + [(OTHER + text) * count for text in (*texts, "\n") for count in counts]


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


def passes(atoms: Iterable[Term], given: dict[Term, Any]) -> bool:
    return _outcome(atoms, given) is Answer.SAT


def may_pass(atoms: Iterable[Term], given: dict[Term, Any]) -> bool:
    return _outcome(atoms, given) is not Answer.UNSAT


def has_model(
    atoms: Sequence[Term], variables_of: Callable[[Term], list[Term]], trials: Trials
) -> bool:
    needs = {atom: set(variables_of(atom)) for atom in atoms}
    order = list(dict.fromkeys(v for atom in atoms for v in variables_of(atom)))
    options = [candidates(variable, atoms, wide=True) for variable in order]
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
            if passes(ready[at], given) and extend(at + 1):
                return True
        given.pop(order[at], None)
        return False

    return all(needs.values()) and len(order) < 50 and all(options) and extend(0)
