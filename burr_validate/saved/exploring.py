"""What the state can hold at each superstep, found by running the workflow forwards on outlines.

States that differ in which keys are there are kept apart, so a flag stays tied to the key that is
written with it. All else is merged, which keeps the number of states small.
"""

from collections.abc import Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.inputs import inputs_of
from burr_validate.analysis.supersteps import Edge, Superstep
from burr_validate.terms.functions import class_of
from burr_validate.terms.logic import cases, conjuncts, negate, one_of
from burr_validate.terms.rewriting import assume, substitute
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    key,
    leaves,
    mapping,
    parts,
    sequence,
    symbol,
)

_MOST_VARIANTS = 8  # For each superstep.
_MOST_OPTIONS = 12  # For each key.
_MOST_SPLITS = 4
_DEEPEST = 3


class Rough(NamedTuple):
    """A value's outline: a constant that matters, or else a type."""

    constant: Term | None = None
    kind: type | None = None
    fields: tuple[tuple[str, frozenset["Rough"]], ...] | None = None


Variant = Mapping[str, frozenset[Rough]]
MISSING = frozenset({Rough(ABSENT)})
EMPTY_LIST = sequence("list", ())


def _term(options: frozenset[Rough]) -> Term:
    def term(rough: Rough) -> Term:
        if rough.fields is not None and rough.kind is dict:
            return mapping({name: _term(inner) for name, inner in rough.fields})
        return rough.constant or symbol(rough.kind, Origin.GIVEN)

    return one_of(map(term, sorted(options, key=repr)), lambda: symbol(bool))


class Explorer:
    def __init__(self, facts: Facts, initial: Variant | None = None) -> None:
        self._facts = facts
        steps = facts.workflow.steps.values()
        tests = [route.test for step in steps for fork in step.forks for route in fork.routes]
        tests += [test for step in steps for hazard in step.hazards for test in hazard.when]
        # Any other constant is left out: an app's initial state may hold a secret.
        self._tested = {part for test in tests for part in parts(test) if part.op == "const"}
        self.entering: dict[Superstep, dict[object, Variant]] = {}
        self.along: dict[Edge, dict[object, Variant]] = {}
        if initial is None:
            initial = {name: self.options(value) for name, value in facts.workflow.initial.items()}
            # With no caller in sight, a run starts without a key that the graph means to write.
            for name in facts.doubtful_inputs.difference(inputs_of(facts).required):
                initial[name] |= MISSING if facts.writers(name) else frozenset()
        pending = [(superstep, initial) for superstep in facts.supersteps.all[:1]]
        for superstep, variant in pending:  # It grows on the way.
            for edge in (edge for edge in superstep.edges if edge.target):
                for after in self._follow(edge, variant):
                    _absorb(self.along.setdefault(edge, {}), after)
                    if (
                        edge.target
                        and (new := _absorb(self.entering.setdefault(edge.target, {}), after))
                        is not None
                    ):
                        pending.append((edge.target, new))

    def endings(self) -> Iterator[tuple[Superstep, Variant]]:
        """What the state can hold when a run ends, each with its last superstep."""
        for superstep, variants in self.entering.items():
            for edge in (edge for edge in superstep.edges if not edge.target):
                for variant in variants.values():
                    yield from ((superstep, after) for after in self._follow(edge, variant))

    def over(self, variant: Variant, term: Term) -> frozenset[Rough]:
        """What a term over this state may be."""
        return self.options(substitute(term, lambda name: self._held(variant, name)))

    def _held(self, variant: Variant, name: str) -> Term:
        return _term(variant[name]) if name in variant else self._absent(name)

    def _absent(self, name: str) -> Term:
        first = self._facts.workflow.initial_value(name)
        return ABSENT if first.keys or name in self._facts.workflow.initial else first

    def _follow(self, edge: Edge, variant: Variant) -> Iterator[Variant]:
        terms: dict[str, Term] = {}

        def now(term: Term) -> Term:
            for name in term.keys - terms.keys():
                terms[name] = self._held(variant, name)
            return substitute(term, terms.get)

        conditions = tuple(conjuncts(map(now, edge.conditions)))
        tasks = edge.source.tasks
        names = [*terms, *(name for task in tasks for name in task.changes), *(edge.payload or ())]
        if any(task.clears is not FALSE or task.open is not FALSE for task in tasks):
            names += [*variant, *self._facts.workflow.known_keys]
        values = {name: now(edge.after(name) or key(name)) for name in names}
        for when, split in self._splits(conditions, values, _MOST_SPLITS):
            after = {
                **variant,
                **{name: self.options(value, when) for name, value in split.items()},
            }
            if all(after.values()):
                yield {name: options for name, options in after.items() if options != MISSING}

    def _splits(
        self, when: PathCondition, values: dict[str, Term], depth: int
    ) -> Iterator[tuple[PathCondition, dict[str, Term]]]:
        if not self._facts.solver.possible(when):
            return
        doubtful = (v for v in values.values() if v.op == "ite" and {ABSENT, NONE} & {*leaves(v)})
        if not depth or (value := next(doubtful, None)) is None:
            yield when, values
            return
        test = value.args[0]
        for answer in (True, False):
            decided = {name: assume(each, test, answer) for name, each in values.items()}
            yield from self._splits((*when, test if answer else negate(test)), decided, depth - 1)

    def options(self, value: Term, when: PathCondition = (), depth: int = 0) -> frozenset[Rough]:
        found: set[Rough] = set()
        for conditions, option in cases(value, when):
            if option.kind is bool:
                answers = ((TRUE, option), (FALSE, negate(option)))
                found.update(
                    Rough(a) for a, t in answers if self._facts.solver.possible((*conditions, t))
                )
            elif len(conditions) == len(when) or self._facts.solver.possible(conditions):
                pinned = (
                    t.args[1] for t in conjuncts(conditions) if t.op == "==" and t.args[0] == option
                )
                found.add(
                    self._rough(
                        next((each for each in pinned if each.op == "const"), option), depth
                    )
                )
        return frozenset(found)

    def _rough(self, value: Term, depth: int) -> Rough:
        if value.op == "const":
            is_label = isinstance(value.tag, Enum) or (value.kind is str and value in self._tested)
            is_kept = is_label or value in (ABSENT, NONE, TRUE, FALSE)
            return Rough(value) if is_kept else Rough(kind=type(value.tag))
        if value == EMPTY_LIST:
            return Rough(value)
        if value.op == "dict" and depth < _DEEPEST and all(type(name) is str for name in value.tag):
            fields = (
                (name, self.options(each, (), depth + 1))
                for name, each in zip(value.tag, value.args)
            )
            return Rough(kind=dict, fields=tuple(sorted(fields, key=lambda each: each[0])))
        return Rough(kind=class_of(value))


def _absorb(known: dict[object, Variant], variant: Variant) -> Variant | None:
    """Adds a state to those that are known. Gives what has to be followed anew, if anything."""
    empty = {Rough(ABSENT), Rough(NONE)}
    mark: object = frozenset(
        (name, options & empty, options <= empty) for name, options in variant.items()
    )
    if mark not in known and len(known) >= _MOST_VARIANTS:
        mark = None
    old = known.get(mark)
    if old is not None:
        variant = {
            n: _union(old.get(n, MISSING), variant.get(n, MISSING)) for n in {**old, **variant}
        }
    known[mark] = variant
    return None if variant == old else variant


def _union(old: frozenset[Rough], new: frozenset[Rough]) -> frozenset[Rough]:
    both = old | new
    if len(both) > _MOST_OPTIONS:
        both |= {Rough(kind=dict) for each in both if each.fields is not None}
    return frozenset(each for each in both if each.fields is None or Rough(kind=dict) not in both)
