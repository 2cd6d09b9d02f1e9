"""`check` sees through the guard."""

from importlib import import_module
from pathlib import Path
from typing import TypedDict

import pytest
from burr.core import Result
from langgraph.graph.state import CompiledStateGraph

import burr_validate
from burr_validate import check, guard

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*/[!_]*.py"))


class Unrelated(TypedDict):
    """The guard's schema is no part of the graph, so any will do."""

    unrelated: int


def everything_in(report):
    return str(report), list(report.problems), list(report.unchecked), list(report.notes)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_guarded_graph_gets_the_report_of_the_plain_one(path):
    case = import_module(f"tests.cases.{path.parent.name}.{path.stem}")
    plain, options = case.builder(), getattr(case, "OPTIONS", {})
    if isinstance(plain, CompiledStateGraph):
        plain = plain.builder

    guarded = guard(plain, Unrelated)

    expected = everything_in(check(plain, **options))
    assert everything_in(check(guarded, **options)) == expected
    assert everything_in(check(guard(guarded, Unrelated), **options)) == expected


def test_a_guarded_builder_keeps_its_validation_options():
    builder = (
        burr_validate.ApplicationBuilder()
        .with_actions(done=Result())
        .with_entrypoint("done")
        .with_validation(halt_after=["dnoe"])
    )

    with pytest.raises(burr_validate.GraphValidationError, match="dnoe"):
        guard(builder, Unrelated).build(validate="deep")
