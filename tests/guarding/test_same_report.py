"""`check` sees through the guard."""

from typing import TypedDict

import pytest
from burr.core import Result
from langgraph.graph.state import CompiledStateGraph, StateGraph

import burr_validate
from burr_validate import check, guard
from burr_validate.frameworks.langgraph.guarded import has_no_keys
from tests.apps.pages import apps_with_builder


class Unrelated(TypedDict):
    """The guard's schema is no part of the graph, so any will do."""

    unrelated: int


def everything_in(report):
    return str(report), list(report.problems), list(report.unchecked), list(report.notes)


@pytest.fixture(params=apps_with_builder(), ids=lambda app: app.id)
def case(request):
    with request.param.imported() as module:
        yield module


def test_a_guarded_graph_gets_the_report_of_the_plain_one(case):
    plain, options = case.builder(), getattr(case, "OPTIONS", {})
    if isinstance(plain, CompiledStateGraph):
        plain = plain.builder
    if isinstance(plain, StateGraph) and has_no_keys(plain):
        pytest.skip("the guard refuses a state that is one value")

    guarded = guard(plain, Unrelated)

    graphs = plain, guarded, guard(guarded, Unrelated)
    expected, once, twice = (everything_in(check(each, **options)) for each in graphs)
    assert once == expected and twice == expected


def test_a_guarded_builder_keeps_its_validation_options():
    builder = (
        burr_validate.ApplicationBuilder()
        .with_actions(done=Result())
        .with_entrypoint("done")
        .with_validation(halt_after=["dnoe"])
    )

    with pytest.raises(burr_validate.GraphValidationError, match="dnoe"):
        guard(builder, Unrelated).build(validate="deep")
