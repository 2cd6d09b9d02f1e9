"""Exact types, keys outside the schema, and long lists of which only the new part is validated."""

import operator
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal, TypedDict

import pytest
import typing_extensions
from burr.core import ApplicationBuilder, action
from langchain_core.messages import AIMessage, AnyMessage
from langgraph.graph import START, StateGraph, add_messages
from pydantic import AfterValidator, BaseModel, Field

from burr_validate import StateViolation, guard


def on_burr(schema, bodies, given, **options):
    """Each body takes the state, and gives the keys to replace."""
    builder = ApplicationBuilder().with_state(**given).with_entrypoint("n0").with_transitions()
    for at, body in enumerate(bodies):
        step = action(reads=[], writes=[])(lambda state, body: state.update(**body(state) or {}))
        builder.with_actions(**{f"n{at}": step.bind(body=body)})
        builder.with_transitions(*[(f"n{at - 1}", f"n{at}")] * bool(at))
    app = guard(builder, schema, **options).build()
    return app.run(halt_after=[f"n{len(bodies) - 1}"])[2]


def on_langgraph(schema, bodies, given, own=None, **options):
    keys = own or TypedDict("Keys", dict.fromkeys([*given, "v", "other"], object))
    graph = StateGraph(keys).add_edge(START, "n0")
    graph.add_sequence([(f"n{at}", body) for at, body in enumerate(bodies)])
    return guard(graph, schema, **options).compile().invoke(given)


@pytest.fixture(params=[on_burr, on_langgraph])
def run(request):
    return request.param


def schema_of(hint):
    return typing_extensions.TypedDict("Schema", {"v": hint})


@pytest.mark.parametrize(
    "hint, good, bad",
    [
        (float, [1.5, 2], [Decimal("1.5"), Fraction(1, 2), True]),
        (list[float | None], [[None, 1]], [[Decimal(1)]]),
        (Iterable[int], [[1], {1}, (n for n in [1])], [["a"], {"a": 1}, 1]),
        (Collection[int], [[1], (1,), {1: "a"}], [["a"], iter([1])]),
        (dict[str, Collection[str]], [{"a": {"b"}}], [{"a": [1]}]),
        (Literal[1, "a"], [1, "a"], [True, 1.0, 2]),
        (Literal[True] | list[Literal[0]], [True, [0]], [1, [False]]),
    ],
)
def test_a_value_that_only_resembles_its_type_is_refused(hint, good, bad):
    for value in good:
        assert on_langgraph(schema_of(hint), [lambda state: {"v": value}], {})["v"] is value
    for value in bad:
        with pytest.raises(StateViolation):
            on_langgraph(schema_of(hint), [lambda state: {"v": value}], {})


def test_an_iterable_that_can_be_used_up_is_left_whole():
    stored = on_langgraph(schema_of(Iterable[int]), [lambda state: {"v": iter([1, 2])}], {})

    assert list(stored["v"]) == [1, 2]


def test_extra_keys_may_be_allowed(run):
    def writing(**update):
        return schema_of(int), [lambda state: update], {}

    assert run(*writing(v=1, other=[]), extra="allow")["other"] == []
    with pytest.raises(StateViolation, match="expects int"):
        run(*writing(v="1", other=[]), extra="allow")
    with pytest.raises(StateViolation, match="not in the schema"):
        run(*writing(v=1, other=[]))
    with pytest.raises(ValueError, match='extra must be "forbid" or "allow", not \'ignore\''):
        run(*writing(), extra="ignore")


def test_with_extra_keys_allowed_a_sub_graph_answers_only_for_those_of_the_schema():
    def with_inner(**update):
        inner = StateGraph(TypedDict("Inner", {"v": int, "own": int})).add_edge(START, "inner")
        body = inner.add_node("inner", lambda state: update).compile()
        return on_langgraph(schema_of(int), [body], {}, extra="allow")

    assert with_inner(v=1, own="1")["v"] == 1
    with pytest.raises(StateViolation, match="`inner`"):
        with_inner(v="1")


@pytest.mark.parametrize("size", [3, 100])
@pytest.mark.parametrize("kind", [list, Sequence])
def test_only_the_new_items_of_a_list_are_validated(run, kind, size):
    seen = []
    schema = schema_of(kind[Annotated[int, AfterValidator(lambda n: seen.append(n) or n)]])
    given = {"v": ["placeholder", *range(size)]}

    run(schema, [lambda s: {"v": [*s["v"], -1]}, lambda s: {"v": [-2, *s["v"][:2]]}], given)

    assert seen == [-1, -2]
    with pytest.raises(StateViolation, match=rf"v\[{size + 1}\] is 'new'"):
        run(schema, [lambda s: {"v": [*s["v"], "new"]}], given)


def test_the_length_of_a_list_still_counts_all_its_items(run):
    schema = schema_of(Annotated[list[int], Field(max_length=3)])

    with pytest.raises(StateViolation, match="`n1`.*at most 3"):
        run(schema, [lambda s: {"v": [*s["v"], 0]}] * 2, {"v": [1, 2]})


class Turn(BaseModel):
    text: str
    tokens: int = 1
    tags: list[str] = []
    more: dict[str, int] = {}


CHANGES = {
    "a text": lambda turns: setattr(turns[40], "text", None),
    "an equal value of another type": lambda turns: setattr(turns[40], "tokens", True),
    "an empty list": lambda turns: turns[40].tags.append(1),
    "an empty dict": lambda turns: turns[40].more.update(a="1"),
    "a new item": lambda turns: turns[-1].tags.append(1),
    "a field that is gone": lambda turns: setattr(turns[0], "__dict__", {"text": 1}),
    "the list itself": lambda turns: turns.insert(40, "text"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_in_place_deep_in_a_long_history_is_caught_and_taken_back(run, name):
    held = []

    def adds(state):
        return {"v": [*state["v"], Turn(text="new")]}

    def changes(state):
        held.extend([state["v"], repr(state["v"])])
        CHANGES[name](state["v"])

    with pytest.raises(StateViolation, match="`n2`"):
        run(
            schema_of(list[Turn]), [adds, adds, changes], {"v": [Turn(text="a") for _ in range(99)]}
        )
    assert repr(held[0]) == held[1]


def test_a_change_between_two_guarded_actions_is_not_laid_on_the_second(run):
    def reads(state):
        return {"v": [*state["v"], Turn(text="new")]}

    def unguarded(state):
        state["v"][40].text = None

    given = {"v": [Turn(text="a") for _ in range(99)]}

    stored = run(schema_of(list[Turn]), [reads, unguarded, reads], given, only=["n0", "n2"])

    assert stored["v"][40].text is None


@pytest.mark.parametrize("reducer", [add_messages, operator.add, lambda old, new: [*old, *new]])
def test_a_message_that_is_changed_in_place_is_caught_beside_a_reducer(reducer):
    def adds(state):
        return {"v": [AIMessage("new")]}

    def changes(state):
        state["v"][40].content = 1
        return adds(state)

    own, given = schema_of(Annotated[list[AnyMessage], reducer]), [
        AIMessage("a") for _ in range(99)
    ]

    assert len(on_langgraph(None, [adds, adds], {"v": given}, own)["v"]) == 101
    with pytest.raises(StateViolation, match=r"`n1`.*v\[40\].content"):
        on_langgraph(None, [adds, changes], {"v": given}, own)
    assert given[40].content == "a"


def test_burrs_copy_of_a_list_is_trusted_only_until_the_action_gets_it():
    def stepped(body):
        builder = ApplicationBuilder().with_actions(a=action(reads=[], writes=["v"])(body))
        builder.with_transitions().with_entrypoint("a").with_state(v=[Turn(text="a")])
        return guard(builder, schema_of(list[Turn])).build().step()[2]["v"]

    def changes_the_copy(state):
        state = state.append(v=Turn(text="b"))
        state["v"][0].text = 1
        return state

    def changes_the_old(state):
        state["v"][0].text = 1
        return state.append(v=Turn(text="b"))

    assert len(stepped(lambda state: state.append(v=Turn(text="b")))) == 2
    for body in (changes_the_copy, changes_the_old, lambda state: state.extend(v=["b"])):
        with pytest.raises(StateViolation):
            stepped(body)
