"""The review example: each reported mistake really bites, and the mended graph really runs."""

import runpy
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import burr_validate

EXAMPLE = Path(__file__).parents[1] / "examples" / "langgraph_review.py"
THREAD = {"configurable": {"thread_id": "1"}}
SEEDED = {"topic": "owls", "feedback": ""}


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(str(EXAMPLE)))


def test_the_broken_graph_has_exactly_its_three_mistakes(example):
    report = burr_validate.check(example.broken(), initial_state_keys=["topic"])

    assert Counter((p.rule, p.severity, p.action, tuple(p.keys)) for p in report.problems) == {
        ("read-before-write", "error", "write", ("feedback",)): 1,
        ("undeclared-write", "error", "publish", ("publised",)): 1,
        ("missing-checkpointer", "warning", "review", ()): 1,
    }


def test_the_broken_graph_crashes_on_its_first_turn(example):
    with pytest.raises(KeyError, match="feedback"):
        example.broken().invoke({"topic": "owls"})


def test_the_broken_graph_pauses_but_cannot_resume(example):
    graph = example.broken()

    assert "__interrupt__" in graph.invoke(SEEDED, THREAD)
    with pytest.raises(RuntimeError, match="checkpointer"):
        graph.invoke(Command(resume="ok"), THREAD)


def test_the_broken_graph_loses_the_article(example):
    graph = example.broken().builder.compile(checkpointer=InMemorySaver())
    graph.invoke(SEEDED, THREAD)

    assert set(graph.invoke(Command(resume="ok"), THREAD)) == {*SEEDED, "draft", "remark"}


def test_the_mended_graph_is_read_in_full_and_has_no_problem(example, tmp_path):
    with closing(
        sqlite3.connect(tmp_path / "review.sqlite", check_same_thread=False)
    ) as connection:
        report = burr_validate.check(example.mended(connection), initial_state_keys=["topic"])

    assert (report.problems, report.unchecked) == ([], [])


def test_the_script_shows_the_mistakes_then_goes_round_the_cycle_and_publishes(example, capsys):
    example.main()

    broken, mended = capsys.readouterr().out.split("== Mended ==")
    assert "error[read-before-write]" in broken
    assert "error[" not in mended
    assert mended.splitlines()[-3:] == [
        "paused for review: All about owls. (too short)",
        "paused for review: All about owls. They hunt at night. (long enough)",
        "published: All about owls. They hunt at night.",
    ]
