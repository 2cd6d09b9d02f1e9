"""An old LangGraph gets one sentence, and does not stand in the way of a Burr check."""

import pytest
from burr.core import ApplicationBuilder, Result
from langgraph.graph import START, StateGraph

from burr_validate import check
from burr_validate.frameworks.langgraph import versions


@pytest.fixture(params=["0.2.76", "0.5.4"])
def old_release(request, monkeypatch):
    monkeypatch.setattr(versions, "__version__", request.param)
    return request.param


def test_a_graph_of_an_old_release_is_refused_in_one_sentence(old_release):
    graph = StateGraph(dict).add_node("a", lambda state: state).add_edge(START, "a")

    with pytest.raises(ValueError) as raised:
        check(graph)

    assert str(raised.value) == (
        f"LangGraph {old_release} is installed, and burr-validate needs 0.6 or later"
    )


def test_a_burr_app_is_checked_beside_an_old_release(old_release):
    app = ApplicationBuilder().with_actions(done=Result()).with_entrypoint("done")

    assert check(app, halt_after=["done"]).ok
