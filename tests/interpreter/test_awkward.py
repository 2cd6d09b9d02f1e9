"""Sound but awkward Python gives no error, and hides no mistake that follows it."""

from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph

from burr_validate import check
from tests.interpreter import awkward

# The check still takes these for false on some run.
NOT_KNOWN = """frozenset_is_no_set view_follows_its_dict keys_are_no_dict methodcaller
item_changed_through_attrgetter tuple_plus_tuple copy_is_another_object
deque_is_no_list deep_copy_keeps_sharing iterator_is_used_up iterator_is_true
zip_of_one_iterator range_is_no_tuple member_of_its_own_list key_of_its_own_dict
filtered_list_is_not_longer text_starts_with_nothing sum_of_lengths time_goes_on
identifier_has_its_length global_set_by_name counter_goes_up cached_list empty_error
model_converts int_of_digits_does_not_raise validation_does_not_raise
missing_module_raises""".split()
NAMES = [name.removeprefix("holds_") for name in vars(awkward) if name.startswith("holds_")]
FACTS = [
    pytest.param(
        getattr(awkward, f"holds_{name}"),
        id=name,
        marks=[pytest.mark.xfail(strict=True)] * (name in NOT_KNOWN),
    )
    for name in NAMES
]
STATES = [
    {"text": "", "n": 0, "items": [], "doc": {}},
    {"text": " Ab, c", "n": -3, "items": ["a", "", "a"], "doc": {"a": 1}},
]


class Given(TypedDict, total=False):
    text: str
    n: int
    items: list[str]
    doc: dict
    later: str


def problems(node):
    steps = [("act", node), ("finish", lambda state: {"later": "set"})]
    graph = StateGraph(Given).add_sequence(steps).add_edge(START, "act")
    return [(each.rule, *each.keys) for each in check(graph, initial_state_keys=STATES[0]).problems]


@pytest.mark.parametrize("fact", FACTS)
def test_a_fact_is_never_shown_to_be_false(fact):
    def sound(state):
        return {} if fact(state) else {"text": state["later"]}

    def broken(state):
        fact(state)
        return {"text": state["later"]}

    found, planted = problems(sound), problems(broken)

    assert all(fact(dict(state)) for state in STATES)
    assert found == []
    assert planted == [("read-before-write", "later")]
