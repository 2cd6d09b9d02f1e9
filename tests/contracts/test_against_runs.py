"""On random graphs with loops and parallel branches, a breach is what a run shows."""

import itertools
import random
from typing import TypedDict

import pytest
from langgraph.config import get_config
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph

from tests.contracts.workflows import breaches

NAMES = ["gate", "x", "y", "z"]
MOST_COINS, MOST_STEPS = 5, 9


class Flags(TypedDict):
    approved: bool


class Tape:
    """The coins of one run, and each node that it passes, with the time."""

    def __init__(self):
        self.coins, self.passed = [], {}

    def note(self, name, approved):
        self.passed.setdefault(get_config()["metadata"]["langgraph_step"], {})[name] = approved


def opaque(source, tape):
    """A function without source, so that the check knows nothing of its result."""
    return eval(source, {"tape": tape})


def random_graph(seed, tape):
    choose = random.Random(seed)
    flip = opaque("lambda: tape.coins.pop(0)", tape)
    note = opaque("lambda *event: tape.note(*event)", tape)

    def node(name):
        def gate(state):
            approved = bool(flip())
            note(name, approved)
            return {"approved": approved}

        def work(state):
            note(name, None)
            return {}

        return gate if name == "gate" else work

    def router(on_decision, yes, no):
        if on_decision:
            return lambda state: yes if state.get("approved") else no
        return lambda state: yes if flip() else no

    names = choose.sample(NAMES, len(NAMES))
    graph = StateGraph(Flags).add_edge(START, names[0])
    for at, name in enumerate(names):
        graph.add_node(name, node(name))
        later = [*names[at + 1 :], END]
        ends = [later[0], choose.choice([*names, END])]
        choose.shuffle(ends)
        if (kind := choose.random()) < 0.65:
            graph.add_conditional_edges(name, router(kind < 0.3, *ends), ends)
        else:
            for target in {later[0], choose.choice(later)}:
                graph.add_edge(name, target)
    return graph.compile()


def real_runs(app, tape):
    """Each run as its supersteps, and whether it came to its end."""
    waiting = [()]
    for coins in waiting:
        tape.coins, tape.passed, ended = list(coins), {}, False
        try:
            app.invoke({}, {"max_concurrency": 1, "recursion_limit": MOST_STEPS})
            ended = True
        except GraphRecursionError:
            pass
        except IndexError:
            waiting += [(*coins, coin) for coin in (True, False) if len(coins) < MOST_COINS]
        yield list(tape.passed.values()), ended


def is_unapproved(steps, name):
    approved = False
    for step in steps:
        if name in step and not approved:
            return True
        approved = name not in step and step.get("gate", approved)
    return False


def is_skipped(steps, name, other):
    return any(name in s and not any(other in e for e in steps[:at]) for at, s in enumerate(steps))


def disagreements(seed, folder):
    tape = Tape()
    app = random_graph(seed, tape)
    runs = list(real_runs(app, tape))

    def is_reported(**fields):
        found = breaches(app, folder, {"initial_state_keys": []}, **fields)
        return any(problem.rule in ("gate-bypass", "contract-mismatch") for problem in found)

    for name in NAMES[1:]:
        shown = any(is_unapproved(steps, name) for steps, _ in runs)
        if shown != is_reported(gates={"gate": {"decision": "approved", "protects": [name]}}):
            yield "protects", name, shown
    for name, other in itertools.permutations(NAMES[1:], 2):
        shown = any(is_skipped(steps, name, other) for steps, _ in runs)
        if shown != is_reported(requires={name: [other]}):
            yield "requires", name, other, shown
        shown = any(ended and is_skipped(steps[::-1], name, other) for steps, ended in runs)
        if shown != is_reported(leads_to={name: [other]}):
            yield "leads_to", name, other, shown


@pytest.mark.parametrize("seed", range(6))
def test_a_breach_is_reported_just_where_a_real_run_shows_it(seed, tmp_path):
    assert list(disagreements(seed, tmp_path)) == []
