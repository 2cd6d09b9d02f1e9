"""Comparisons of a counter in the state with a limit."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from burr_validate.analysis.ranges import ValueRanges
from burr_validate.model.workflow import Workflow
from burr_validate.terms.algebra import ONE, ZERO
from burr_validate.terms.names import RunConstant
from burr_validate.terms.rewriting import rebuild, substitute
from burr_validate.terms.term import ABSENT, Term, const, is_ground, parts, sequence

_USUAL_LIMIT = const(2)  # Stands for one that has no default.
_TWO_ITEMS = const("ab")  # Stands for a list. Unlike one, no unread code can change its length.
_FAR = 10**6
_LONGEST_LIST = 50
_LARGEST_TEST = 400


class CounterTrial(NamedTuple):
    """A counter, the values that it stands at, and one that it would get to if it moved."""

    key: str
    starts: Sequence[Term]
    end: Term
    limits: Mapping[str, Term]  # The keys that it is compared with.

    def at(self, test: Term, value: Term) -> Term:
        values = {**self.limits, self.key: value}
        return substitute(with_limits(test, self.key), values.get)


class Counters:
    """The keys that hold a count, and that a loop leaves as they are or only resets."""

    def __init__(
        self,
        workflow: Workflow,
        ranges: ValueRanges,
        moving: Collection[str],
        escaped: Collection[str],
        written: Collection[str],
    ) -> None:
        self._workflow = workflow
        self._ranges = ranges
        self._moving = moving
        self._written = written  # In the loop, by code that was read.
        self._escaped = escaped  # To unread code, which may add to a list.

    def starts(self, name: str) -> list[Term]:
        """The counts that the key is set to. ABSENT if only a caller that is not seen sets it."""
        if name in self._moving or isinstance(name, RunConstant):
            return []
        written = [each for each in self._ranges.written(name) if name not in each.keys]
        if not all(map(_is_count, written)):
            return []  # It holds a result.
        given = [
            call.state.get(name, ABSENT) for call in self._workflow.scenario.calls if call.state
        ]
        first = [*given, *(each for each in self._ranges.ever(name) if name not in each.keys)]
        counts = list(dict.fromkeys(filter(_is_count, first)))
        if name in self._escaped and any(each.kind is list for each in counts):
            return []
        is_other = any(is_ground(each) and each is not ABSENT for each in first)
        return counts or ([] if is_other else [ABSENT])

    def trials(self, test: Term, names: Sequence[str]) -> Iterator[CounterTrial]:
        """Counting up comes first, since a limit of 3 could be taken for a count down."""
        down = []
        for name in names:
            compared = [each for each in comparisons(test) if name in each.keys]
            numbers = [p for each in compared for p in parts(each) if p.op == "const"]
            others = {other for each in compared for other in each.keys} - {name}
            others -= {other for other in others if isinstance(other, RunConstant)}
            if not compared or any(each.kind is float for each in numbers):
                continue
            measured = {k for c in compared for p in parts(c) if p.op == "len" for k in p.keys}
            # An index that starts at 0 is limited by the length of a list that stays as it is.
            fixed = (others & measured).difference(self._written) if self._is_index(name) else set()
            if not all(map(self.starts, others - fixed)):
                continue
            limits = {other: self._value(other, test, _USUAL_LIMIT) for other in others - fixed}
            limits.update(dict.fromkeys(fixed, _TWO_ITEMS))
            is_list = name in measured
            starts = self.starts(name)
            if starts == [ABSENT]:
                if is_list and not _has_default(test, name):
                    continue
                starts = [self._value(name, test, ZERO)]
            sizes = [each.tag for each in (*numbers, *limits.values()) if each.kind is int]
            lowest = max((each.tag for each in starts if each.kind is int), default=0)
            for end in sorted({_LONGEST_LIST if is_list else _FAR, *sizes}, reverse=True):
                if lowest < end <= (_LONGEST_LIST if is_list else _FAR):
                    value = sequence("list", (ONE,) * end) if is_list else const(end)
                    yield CounterTrial(name, starts, value, limits)
            if not is_list and not limits:
                down += [CounterTrial(name, starts, end, {}) for end in (ZERO, const(-1))]
        yield from (each for each in down if ZERO not in each.starts)

    def _is_index(self, name: str) -> bool:
        return self.starts(name) == [ZERO]

    def _value(self, name: str, test: Term, usual: Term) -> Term:
        """One value that the key holds. An absent one gets the default that the test gives it."""
        first = self.starts(name)[0]
        return usual if first is ABSENT and not _has_default(test, name) else first


def _is_count(value: Term) -> bool:
    """A whole number, or a list that is yet to be filled."""
    return (value.op == "const" and value.kind is int) or (value.op == "list" and not value.args)


def _has_default(test: Term, name: str) -> bool:
    return any(p.op == "holds" and p.tag is ABSENT and name in p.keys for p in parts(test))


def comparisons(test: Term) -> list[Term]:
    """The comparisons of size in a condition."""
    if test.size > _LARGEST_TEST or not test.keys:
        return []
    sized = (p for p in parts(test) if p.op == "<" or (p.op == "==" and p.args[1].kind is int))
    return [part for part in sized if part.keys]


def with_limits(test: Term, counter: str | None = None) -> Term:
    """The test, with a number in the place of each limit that comes from the run's config.

    Such a limit stays the same for a whole run. If a counter never gets to one value of it, there
    is a config for which it never does. Any unknown that `counter` is compared with counts too.
    """
    if counter not in test.keys and not any(isinstance(name, RunConstant) for name in test.keys):
        return test
    args = tuple([with_limits(arg, counter) for arg in test.args])
    if test.op == "<":
        for at, (limit, other) in enumerate((test.args, test.args[::-1])):
            if (_is_limit(limit) and _is_of_state(other)) or (
                counter in other.keys and limit.flags and not _is_of_state(limit)
            ):
                args = (_number(limit), args[1]) if at == 0 else (args[0], _number(limit))
    return test if args == test.args else rebuild(test, args)


def _is_of_state(term: Term) -> bool:
    return any(not isinstance(name, RunConstant) for name in term.keys)


def _is_limit(term: Term) -> bool:
    is_fixed = not _is_of_state(term)
    return bool(term.keys) and is_fixed and not term.flags and not any(map(_may_vary, parts(term)))


def _may_vary(term: Term) -> bool:
    """An object in the config, such as a clock, may give another answer each time."""
    return term.op == "mutated" or (term.op == "method" and term.kind is None and term.tag != "get")


def _number(limit: Term) -> Term:
    """Its default, if it has one."""
    gets = (part for part in parts(limit) if part.op == "ite" or part.op == "method")
    defaults = (part.args[-1] for part in gets)
    numbers = (each for each in defaults if each.op == "const" and each.kind in (int, float))
    return next(numbers, _USUAL_LIMIT)
