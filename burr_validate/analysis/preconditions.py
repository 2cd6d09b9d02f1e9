"""Carries conditions on the state backwards over one superstep."""

from collections.abc import Callable, Collection, Iterable, Iterator

from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.satisfier import LARGE
from burr_validate.analysis.solver import Precondition, Solver
from burr_validate.analysis.supersteps import Superstep
from burr_validate.analysis.theory import core
from burr_validate.terms.logic import conjuncts
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import ABSENT, FALSE, TRUE, Term, parts

_MOST_SPLITS = 32

Tests = dict[Term, None]  # Conditions that all hold, in a fixed order.


class WeakestPreconditions:
    def __init__(self, ranges: ValueRanges, solver: Solver) -> None:
        self._ranges = ranges
        self._solver = solver
        self.blamed: set[str] = set()  # The keys of the tests that have met a contradiction.

    def blame(self, tests: Iterable[Term]) -> None:
        for test in tests:
            self.blamed |= test.keys

    def move(
        self,
        tests: Tests,
        after: Callable[[str], Term | None],
        superstep: Superstep,
        payload: Collection[str] | None = None,
    ) -> tuple[Tests | None, list[Term]]:
        """The tests that a superstep leaves alone, and the others in terms of its old state."""
        task, kept, moved = superstep.tasks[0], tests, []
        simple = len(superstep.tasks) == 1 and task.clears is task.open is FALSE and not payload
        changed = task.changes
        for test in tests:
            if simple and test.keys.isdisjoint(changed):
                continue
            values = {name: after(name) for name in test.keys}
            if any(values.values()):
                self._solver.charge(test)
                self._charge_choices(test, values)
                new = self._solver.compact(substitute(test, values.get))
                if new is FALSE:
                    self.blame((test,))
                    return None, []
                if kept is tests:
                    kept = dict(tests)
                del kept[test]
                if new is not TRUE:
                    moved.append(new)
        return kept, moved

    def _charge_choices(self, test: Term, values: dict[str, Term | None]) -> None:
        """Each use of a key is worked out anew for every option of the value that it is given."""
        sizes = {name: v.size for name, v in values.items() if v and v.size > LARGE}
        for part in parts(test) if sizes else ():
            if part.op == "key":
                self._solver.charge_if_large(sizes.get(part.tag, 0))

    def narrow(
        self,
        tests: Tests,
        preconditions: list[Precondition],
        tracked: set[str] | None,
        split: bool = True,
    ) -> Iterator[tuple[Tests, bool]]:
        """The tests with each demand added, where that is no contradiction."""
        for precondition in preconditions:
            asked = precondition.tests
            if tracked is not None:  # A test on other keys matters only if it can never hold.
                asked = tuple(
                    test
                    for test in asked
                    if not tracked.isdisjoint(test.keys) or self._ranges.is_ruled_out(test)
                )
            settled = list(map(self._ranges.settle, asked))
            if any(test.flags for test in settled):  # A setting has met unread code.
                again = self._solver.preconditions(settled)
                again = [each._replace(exact=each.exact and precondition.exact) for each in again]
                yield from self.narrow(tests, again, tracked, split)
                continue
            for narrowed in self._add(tests, conjuncts(settled), tracked, split):
                yield narrowed, precondition.exact

    def _add(
        self, tests: Tests, new: list[Term], tracked: set[str] | None, split: bool
    ) -> list[Tests]:
        """Splitting tests into plain ones keeps them from growing with each round of a loop."""
        plain, compound = [], []
        for test in new:
            if test in tests:
                continue
            ways = self._solver.ways(test) if split and self._solver.options(test) else None
            if ways is not None:
                compound.append((test, ways))
            elif tracked is None or test.keys <= tracked:
                plain.append(test)
        found = self._with(tests, plain)
        for test, ways in compound:
            if len(found) * len(ways) > _MOST_SPLITS:
                ways = [[test]]
            settled = (conjuncts(map(self._ranges.settle, way)) for way in ways)
            kept = [[t for t in way if tracked is None or t.keys <= tracked] for way in settled]
            if all(kept) and not any(each.flags for way in kept for each in way):
                found = _weakest([n for old in found for w in kept for n in self._with(old, w)])
            elif all(kept):
                found = [narrowed for old in found for narrowed in self._with(old, [test])]
        return found

    def _with(self, tests: Tests, new: list[Term]) -> list[Tests]:
        new = [test for test in new if test not in tests]
        if not new:
            return [tests]
        names = frozenset().union(*(test.keys for test in new))
        related = [*new, *(test for test in tests if not names.isdisjoint(test.keys))]
        if self._solver.possible(related):
            joined = {**tests, **dict.fromkeys(new)}
            for test in _implied(related) if len(related) > 1 else ():
                joined.pop(test, None)
            return [joined]
        self.blame(related)
        return []


def on_absent_keys(tests: Iterable[Term], values: dict[str, Term]) -> list[Term]:
    """Tests that look at the value of an absent key. The run has failed at that read already."""
    return [
        test
        for test in tests
        if core(test).op in ("truthy", "==", "<", "is")
        and any(arg.op == "key" and values[arg.tag] is ABSENT for arg in core(test).args)
    ]


def _implied(tests: list[Term]) -> Iterator[Term]:
    """Of tests that agree, the bounds on a number that a tighter bound or its value makes needless.

    Without this, a counting loop would leave one behind in each round.
    """
    pinned = {
        t.args[0] for t in tests if t.op == "==" and t.args[1].kind is int and not t.args[1].keys
    }
    tightest: dict[tuple[Term, bool], tuple[float, bool, Term]] = {}
    for test in dict.fromkeys(tests):
        atom, negated = core(test), test.op == "not"
        if atom.op != "<" and not (atom.op == "==" and negated):
            continue
        subject, limit = atom.args if atom.args[0].keys else atom.args[::-1]
        if limit.op != "const" or limit.kind not in (int, float):
            continue
        if subject in pinned:
            yield test
        elif atom.op == "<":
            is_upper = (subject is atom.args[0]) != negated
            bound = (limit.tag if is_upper else -limit.tag, negated, test)
            other = tightest.setdefault((subject, is_upper), bound)
            if bound[:2] < other[:2]:
                tightest[subject, is_upper] = bound
            if other is not bound:
                yield other[2] if bound[:2] < other[:2] else test


def _weakest(options: list[Tests]) -> list[Tests]:
    """The options, without those that ask all that another asks."""
    kept: list[Tests] = []
    for option in sorted(options, key=len):
        if not any(other.keys() <= option.keys() for other in kept):
            kept.append(option)
    return kept
