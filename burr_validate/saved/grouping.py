"""Tells which saved runs are alike, so that each kind is searched once.

Runs are alike if they rest at one place with the same keys and types, and their values give the
same answers to each test that the graph makes on them.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from burr_validate.model.saved import Instance, SavedRun
from burr_validate.model.workflow import Expectation, Step, Workflow
from burr_validate.project.files import Sources
from burr_validate.saved import questions
from burr_validate.saved.objects import is_member, opened
from burr_validate.saved.resuming import Resumer
from burr_validate.saved.values import term_of
from burr_validate.terms.concrete import NotConcrete, value_of
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import ABSENT, NONE, Term, key

_MOST_REMEMBERED = 5_000  # Values of one key whose answers are kept.
_MOST_TESTS = 40  # Of one key.
_PLAIN = frozenset({str, int, float, bool, type(None)})


def _atoms(term: Term) -> Iterator[Term]:
    """The plain tests of the state alone, apart from those that a value's type answers."""
    pending = [term]
    while pending:
        term = pending.pop()
        if not term.keys:
            continue
        is_plain = term.kind is bool and term.op not in ("and", "or", "not", "ite")
        if not is_plain or term.flags:
            pending += term.args
        elif term.op != "holds" or term.tag not in (ABSENT, NONE):
            yield term


def _tests(workflow: Workflow) -> list[Term]:
    steps = workflow.steps.values()
    terms = [route.test for step in steps for fork in step.forks for route in fork.routes]
    terms += [test for step in steps for hazard in step.hazards for test in hazard.when]
    terms += [term for step in steps for term in (step.completes, *step.changes.values())]
    found = dict.fromkeys(atom for term in terms for atom in _atoms(term))
    by_key: dict[str, list[Term]] = {}
    for test in found:
        for name in test.keys:
            by_key.setdefault(name, []).append(test)
    for step in steps:  # A saved value may be tested after a step has passed it on.
        for name, value in step.changes.items():
            for test in by_key.get(name, ())[:_MOST_TESTS] if value.keys else ():
                found.update(dict.fromkeys(_atoms(substitute(test, {name: value}.get))))
    return list(found)


def _answer(test: Term, given: dict[Term, Any]) -> bool | None:
    try:
        return bool(value_of(test, given))
    except (NotConcrete, TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        return None


def _outline(value: Any, depth: int = 0) -> Hashable:
    value = opened(value)
    cls: Any = type(value)
    if cls is dict and depth < 3 and len(value) <= 32:
        return tuple([(name, _outline(item, depth + 1)) for name, item in value.items()])
    if cls is Instance:
        member = value.argument if value.fields is None and is_member(value) else None
        return value.module, value.name, member, _outline(value.fields, depth)
    items = [_outline(value[0], depth + 1)] if cls is list and value and depth < 3 else []
    return cls, *items


def _stored_classes(value: Any) -> Hashable:
    """Cheaper than an outline, for a value that the graph does not look into."""
    if type(value) is list and value:
        value = value[0]
    return _outline(value) if type(value) is Instance else None


class Grouper:
    def __init__(self, resumer: Resumer, sources: Sources) -> None:
        self._resumer, self._sources = resumer, sources
        workflow = resumer.workflow
        self._alone: dict[str, list[Term]] = {}
        self._joint: list[tuple[Term, list[tuple[Term, str]]]] = []
        for test in _tests(workflow):
            if len(test.keys) == 1:
                self._alone.setdefault(min(test.keys), []).append(test)
            else:
                self._joint.append((test, [(key(name), name) for name in test.keys]))
        hazards = (hazard for step in workflow.steps.values() for hazard in step.hazards)
        self._looked_into = {name for each in hazards if each.probe for name in each.probe.keys}
        self._probes: dict[
            tuple[object, ...], tuple[int, list[tuple[str, Callable[[Any], Hashable]]]]
        ] = {}
        self._probe_of: dict[tuple[str, type], Callable[[Any], Hashable] | None] = {}
        self._asked: dict[Step, list[questions.Asking]] = {}
        self._inner: dict[Resumer, Grouper] = {}

    def likeness(self, run: SavedRun) -> Hashable:
        state = run.state
        layout = (*state, *map(type, state.values()))
        if (known := self._probes.get(layout)) is None:
            probes = ((name, self._probe(name, type(value))) for name, value in state.items())
            known = self._probes[layout] = len(self._probes), [(n, p) for n, p in probes if p]
        answers = [probe(state[name]) for name, probe in known[1]]
        for test, keys in self._joint:
            answers.append(
                _answer(test, {term: state.get(name, ABSENT.tag) for term, name in keys})
            )
        if run.payloads or run.pending or run.questions or run.inner:
            answers += self._rest(run)
        return run.place, known[0], *answers

    def _probe(self, name: str, cls: type) -> Callable[[Any], Hashable] | None:
        if (name, cls) not in self._probe_of:
            self._probe_of[name, cls] = self._new_probe(name, cls)
        return self._probe_of[name, cls]

    def _new_probe(self, name: str, cls: type) -> Callable[[Any], Hashable] | None:
        """What tells apart two values of this key and type. None if nothing can."""
        tests, subject = self._alone.get(name, [])[:_MOST_TESTS], key(name)
        expectations = self._resumer.workflow.expectations.get(name, ())
        if cls not in _PLAIN:
            is_typed = any(each.enforced for each in expectations)
            outline = _outline if is_typed or name in self._looked_into else _stored_classes
            if not tests:
                return None if cls is dict and outline is _stored_classes else outline
            return lambda value: (outline(value), *[_answer(t, {subject: value}) for t in tests])
        picky = [each for each in expectations if _is_picky(each, cls)]
        remembered: dict[Any, Hashable] = {}

        def probe(value: Any) -> Hashable:
            answers = remembered.get(value)
            if answers is None:
                given = {subject: value}
                answers = (
                    *[_answer(test, given) for test in tests],
                    *[not each.rejects(term_of(value)) for each in picky],
                )
                if len(remembered) < _MOST_REMEMBERED:
                    remembered[value] = answers
            return answers

        return probe if tests or picky else None

    def _rest(self, run: SavedRun) -> Iterator[Hashable]:
        yield frozenset((name, _outline(payload, 2)) for name, payload in run.payloads)
        yield _outline(dict(run.pending), 2) if run.pending else None
        for name in run.place.at if run.questions else ():
            if (step := self._resumer.workflow.steps.get(name)) and step.interrupt:
                if step not in self._asked:
                    self._asked[step] = questions.asked_in(step, self._sources)
                yield tuple(
                    (asked.number, questions.matches(asked, call.text))
                    for asked in run.questions
                    for call in self._asked[step]
                )
        for name, inner in run.inner.items():
            if resumer := self._resumer.inside(name, inner):
                if resumer not in self._inner:
                    self._inner[resumer] = Grouper(resumer, self._sources)
                yield name, self._inner[resumer].likeness(inner)


_SAMPLES: dict[type, tuple[Any, ...]] = {
    str: ("", "7", "true", "some text " * 1000),
    int: (-(10**9), 0, 1, 10**9),
    float: (-1e9, 0.5, 1e9),
}


def _is_picky(expected: Expectation, cls: type) -> bool:
    """Whether the declared type may take some values of this type and refuse others."""
    return any(expected.rejects(term_of(sample)) for sample in _SAMPLES.get(cls, ()))
