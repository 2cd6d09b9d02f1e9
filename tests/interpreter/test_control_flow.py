"""Generated bodies that nest every kind of block. What is read must be what Python does."""

import itertools
import random
import textwrap

import pytest
from burr.core import State

from burr_validate.frameworks.burr import workflow
from burr_validate.model.scenario import Scenario
from burr_validate.model.workflow import FATAL
from burr_validate.project.files import Sources
from burr_validate.terms.concrete import NotConcrete, value_of
from burr_validate.terms.term import ABSENT, key
from tests.apps.burr_kit import chain

_SEEDS = 120
_STATES = [
    {"a": a, "b": b, "out": 0, **doc}
    for a, b, doc in itertools.product([True, False], [True, False], [{}, {"doc": 7}])
]
_TESTS = ['state["a"]', 'not state["b"]', '"doc" in state', "x > 1", 'state["b"] or x == 1']
_TESTS += ['notes.get("n")', "len(seen) > 0"]


def _block(rng, depth, result, in_loop=False):
    def inner(loop=in_loop):
        return textwrap.indent(_block(rng, depth - 1, result, loop), "    ")

    def statement():
        test, number = rng.choice(_TESTS), rng.randrange(1, 4)
        error, caught = (rng.choice(["KeyError", "ValueError", "Exception"]) for _ in range(2))
        plain = [f"x += {number}", f"x = {number}", 'x += state["doc"]', f'notes["n"] = {number}']
        plain += ["seen.append(x)"] + ["x += helper(state, notes, seen)"] * (result != "x")
        leaving = [f"return {result}", f"raise {error}('no')"] + ["break", "continue"] * in_loop
        kinds = [
            lambda: rng.choice(plain),
            lambda: rng.choice(plain),
            lambda: f"if {test}:\n    {rng.choice(leaving)}",
            lambda: f"if {test}:\n{inner()}\nelse:\n{inner()}",
            lambda: f"try:\n{inner()}\nexcept {caught}:\n{inner()}",
            lambda: f"try:\n{inner()}\n    return {result}\nexcept {caught}:\n    return {result}",
            lambda: f"try:\n{inner()}\nexcept {caught}:\n    x += 1\nelse:\n{inner()}",
            lambda: f"try:\n{inner()}\nexcept {caught}:\n{inner()}\n    raise",
            lambda: f"try:\n{inner()}\nfinally:\n    {rng.choice(plain[:2] + plain[3:5])}",
            lambda: f"for _ in range(2):\n{inner(True)}",
            lambda: f"for _ in (1, 2):\n{inner(True)}\nelse:\n{inner()}",
            lambda: f"with contextlib.suppress({caught}):\n{inner()}",
        ]
        return rng.choice(kinds if depth else kinds[:3])()

    return "\n".join(statement() for _ in range(rng.randint(1, 2)))


def _source(seed):
    rng = random.Random(seed)
    result = 'state.update(out=(x, notes.get("n"), len(seen)))'
    helper = f"x = 0\n{_block(rng, 1, 'x')}\nreturn x"
    body = f"x, notes, seen = 0, {{}}, []\n{_block(rng, 3, result)}\nreturn {result}"
    return (
        "import contextlib\nfrom burr.core import action\n"
        f"def helper(state, notes, seen):\n{textwrap.indent(helper, '    ')}\n"
        f"@action(['a', 'b', 'doc'], ['out'])\ndef act(state):\n{textwrap.indent(body, '    ')}\n"
    )


def _predicted(step, state):
    given = {key(name): state.get(name, ABSENT.tag) for name in ("a", "b", "doc", "out")}
    for hazard in step.hazards:
        if hazard.fault in FATAL and all(value_of(test, given) for test in hazard.when):
            return "raises"
    return value_of(step.changes["out"], given) if value_of(step.completes, given) else "raises"


@pytest.mark.parametrize("first", range(0, _SEEDS, 40))
def test_a_reading_predicts_what_the_body_does(first, load):
    compared = 0
    for seed in range(first, first + 40):
        source = _source(seed)
        act = load(source, f"app{seed}").act
        step = workflow.read(chain(act), Scenario(), Sources()).steps["act"]
        for state in _STATES:
            try:
                real = act(State(state))["out"]
            except Exception:
                real = "raises"
            try:
                predicted = _predicted(step, state)
            except NotConcrete:  # It rests on something that the reading admits not to know.
                continue
            assert predicted == real, f"seed {seed}, state {state}\n{source}"
            compared += 1
    assert compared > 12 * len(_STATES)
