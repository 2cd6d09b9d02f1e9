"""Laws of the value domain, with Python as the oracle, and of the graph code, with networkx."""

import itertools
import operator

import networkx
from hypothesis import example, given, settings
from hypothesis import strategies as st

from burr_validate.analysis.cycles import components
from burr_validate.analysis.dominators import Dominators
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.supersteps import Edge, Superstep
from burr_validate.analysis.theory import connected
from burr_validate.terms import algebra, logic
from burr_validate.terms.concrete import value_of
from burr_validate.terms.rewriting import assume, compact, substitute
from burr_validate.terms.term import NONE, key, lift, lost, symbol

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

LEAVES = {
    **{name: key(name) for name in ("count", "mode", "items")},
    "number": symbol(int),
    "flag": symbol(bool),
    "lost": lost(bool),
}
# `number` is only ever compared with small constants, so these values show all that it can do.
STATE = {"count": [-1, 0, 1, 2], "mode": [None, "", "a", "b"], "items": [[], [1], [0, 2]]}
FREE = {"number": range(-3, 5), "flag": [False, True]}
LOST = {"lost": [False, True]}

# An expression is a tuple that starts with an operation: how we build it, and what Python does.
OPERATIONS = {
    "not": (logic.negate, operator.not_),
    "and": (lambda *tests: logic.all_of(tests), lambda *tests: all(tests)),
    "or": (lambda *tests: logic.any_of(tests), lambda *tests: any(tests)),
    "if": (logic.choose, lambda test, yes, no: yes if test else no),
    "bool": (algebra.truthy, bool),
    "==": (algebra.equal, operator.eq),
    "<": (algebra.less, operator.lt),
    "is None": (lambda term: algebra.identical(term, NONE), lambda value: value is None),
    "contains": (algebra.contains, operator.contains),
    "+": (algebra.add, operator.add),
    "len": (algebra.length, len),
    "append": (algebra.append, lambda items, item: [*items, item]),
}


def term_of(expression):
    op, *args = expression
    if op in OPERATIONS:
        return OPERATIONS[op][0](*map(term_of, args))
    return lift(args[0]) if op == "const" else LEAVES[op]


def python_value(expression, world):
    op, *args = expression
    if op in OPERATIONS:
        return OPERATIONS[op][1](*(python_value(arg, world) for arg in args))
    return args[0] if op == "const" else world[op]


def our_value(term, world):
    return value_of(term, {LEAVES[name]: value for name, value in world.items()})


def worlds(ranges):
    return [dict(zip(ranges, values)) for values in itertools.product(*ranges.values())]


def call(op, *args):
    return st.tuples(st.just(op), *args)


def constants(*values):
    return call("const", st.sampled_from(values))


def expressions(depth):
    """Well-typed conditions, numbers, modes and lists."""
    small = constants(-1, 0, 1, 2)
    numbers, modes = call("count") | small, call("mode") | constants(*STATE["mode"])
    lists = call("items") | constants(*STATE["items"])
    tests = st.one_of(
        call("flag"),
        call("lost"),
        call("<", call("number"), small),
        call("<", small, call("number")),
        call("==", call("number"), small),
        call("==", call("mode"), modes),
        call("<", call("count"), small),
        constants(True, False),
    )
    for _ in range(depth):
        tests, numbers, modes, lists = (
            st.one_of(
                tests,
                call("not", tests),
                call("and", tests, tests),
                call("or", tests, tests),
                call("if", tests, tests, tests),
                call("bool", numbers | modes | lists),
                call("<", numbers, numbers),
                *(call("==", each, each) for each in (tests, numbers, modes, lists)),
                call("is None", modes),
                call("contains", lists, numbers),
            ),
            numbers | call("+", numbers, numbers) | call("len", lists) | choice(tests, numbers),
            modes | choice(tests, modes),
            lists | call("+", lists, lists) | call("append", lists, numbers) | choice(tests, lists),
        )
    return tests, numbers, modes, lists


def choice(tests, values):
    return call("if", tests, values, values)


TESTS, NUMBERS, MODES, LISTS = expressions(3)
VALUES = TESTS | NUMBERS | MODES | LISTS
SOME_WORLDS = st.lists(st.sampled_from(worlds(STATE | FREE | LOST)), min_size=6, max_size=6)
CONDITIONS = st.lists(expressions(2)[0], min_size=1, max_size=5)
# A further condition on both unknowns must join the groups of the two.
IN_RANGE = [("flag",), ("<", ("number",), ("const", 2)), ("<", ("const", 0), ("number",))]


@seeded
@given(VALUES, SOME_WORLDS)
def test_simplifying_keeps_the_value(expression, some_worlds):
    term = term_of(expression)

    for world in some_worlds:
        expected = python_value(expression, world)
        assert our_value(term, world) == our_value(compact(term), world) == expected
        assert term.kind in (None, type(expected))


@seeded
@given(VALUES, st.fixed_dictionaries(dict(zip(STATE, expressions(1)[1:]))), SOME_WORLDS)
def test_substituting_is_reading_after_the_writes(expression, writes, some_worlds):
    term = substitute(term_of(expression), {k: term_of(v) for k, v in writes.items()}.get)

    for world in some_worlds:
        after = world | {name: python_value(write, world) for name, write in writes.items()}
        assert our_value(term, world) == python_value(expression, after)


@seeded
@given(TESTS, TESTS, TESTS, SOME_WORLDS)
def test_assuming_a_true_answer_keeps_the_value(test, yes, no, some_worlds):
    expression = ("or", ("and", no, ("not", test)), ("if", test, yes, no))

    for world in some_worlds:
        term = assume(term_of(expression), term_of(test), python_value(test, world))
        assert our_value(term, world) == python_value(expression, world)


def passes(conditions, world):
    return all(python_value(each, world) for each in conditions)


@seeded
@given(CONDITIONS)
def test_the_solver_never_refutes_what_can_hold(conditions):
    if not Solver().possible(map(term_of, conditions)):
        assert not any(passes(conditions, world) for world in worlds(STATE | FREE | LOST))


@seeded
@given(st.lists(expressions(0)[0], min_size=1, max_size=6))
@example(IN_RANGE)
def test_the_solver_refutes_a_condition_beside_its_opposite(conditions):
    opposite = ("not", ("and", *conditions))

    assert not Solver().possible(map(term_of, [*conditions, opposite]))


@seeded
@given(CONDITIONS, st.lists(st.sampled_from(worlds(STATE)), min_size=4, max_size=4))
@example([*IN_RANGE, ("or", ("not", ("flag",)), ("<", ("const", 2), ("number",)))], worlds(STATE))
def test_demands_miss_no_state_and_an_exact_one_is_enough(conditions, states):
    preconditions = Solver().preconditions(map(term_of, conditions))

    for state in states:
        met = [each for each in preconditions if all(our_value(test, state) for test in each.tests)]
        # The outside values are ours to choose. A lost one may be anything.
        can_hold = [
            any(passes(conditions, state | free | lost) for free in worlds(FREE))
            for lost in worlds(LOST)
        ]
        assert met or not any(can_hold)
        assert all(can_hold) or not any(each.exact for each in met)


NODES = "abcdefgh"
EDGES = st.lists(st.tuples(st.sampled_from(NODES), st.sampled_from(NODES)), max_size=20)


def graph_of(edges):
    graph = networkx.DiGraph(edges)
    graph.add_nodes_from(NODES)
    return graph


@seeded
@given(EDGES, st.lists(st.sampled_from(NODES), unique=True, min_size=4))
def test_components_are_those_of_networkx_that_hold_a_cycle(edges, inside):
    supersteps = {name: Superstep([name], 0, {}) for name in NODES}
    for source, target in edges:
        supersteps[source].edges.append(Edge(supersteps[source], supersteps[target], ()))
    graph = graph_of(edges).subgraph(inside)

    found = components([supersteps[name] for name in inside])

    assert sorted(sorted(superstep.tasks[0] for superstep in part) for part in found) == sorted(
        sorted(part)
        for part in networkx.strongly_connected_components(graph)
        if graph.subgraph(part).edges
    )


@seeded
@given(st.lists(st.text(NODES, min_size=1, max_size=3), unique=True, max_size=8))
def test_connected_groups_are_the_components_of_what_shares_a_link(words):
    graph = networkx.Graph((a, b) for a in words for b in words if set(a) & set(b))

    groups = connected(words, list)

    assert sorted(map(sorted, groups)) == sorted(map(sorted, networkx.connected_components(graph)))


@seeded
@given(EDGES)
def test_a_dominator_is_a_node_without_which_there_is_no_path(edges):
    graph = graph_of(edges)

    dominators = Dominators(networkx.to_dict_of_lists(graph), "a")

    for earlier, later in itertools.product(NODES, repeat=2):
        rest = graph.subgraph(set(NODES) - {earlier})
        way_around = earlier not in ("a", later) and networkx.has_path(rest, "a", later)
        assert dominators.precedes(earlier, later) == (not way_around)
