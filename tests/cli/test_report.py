"""The report says what was covered, and tells each mistake once, at the line to edit."""

import json
import re
from pathlib import Path

import pytest

from tests.projects.runner import cases_of

PAGE = Path(__file__).parents[1] / "projects" / "messages.md"
FILES = {case.name: case.files for case in cases_of(PAGE)}
# What the first release wrote into a baseline for these projects.
RELEASED = {
    "order": ["0f813aa7c149ca302d34bb4fc4aa8de3", "b52dba8441c286f604770b995315991d"],
    "end": ["ddc1433d14650790f83d270389d535b8", "4eb1b34040dea01be4e07168861aa66a"],
    "expr": ["0be62ac4daaede6d41fed5aa8cf109a8"],
}
TWO_APPS = "$STEPS\none = $BAD.with_state(a=1).build()\ntwo = $BAD.with_state(b=1).build()"


def concise(project, *arguments):
    return project.run("check", "--format", "concise", *arguments).out.splitlines()


def baseline(project, marks):
    entry = {"file": "app.py", "rule": "", "action": "", "keys": []}
    problems = [{**entry, "fingerprint": mark} for mark in marks]
    project.write({"known.json": json.dumps({"version": 1, "problems": problems})})
    return "--baseline", "known.json"


@pytest.mark.parametrize(
    "name, start",
    [
        ("order", "app.py:17:13: error[undeclared-write] `write` writes `darft`"),
        ("end", "app.py:15:5: error[unhandled-value] the router after `attempt` returns `END`"),
        ("expr", "app.py:7:40: error[unset-key] the condition from `rate` to `keep`"),
    ],
)
def test_one_mistake_is_one_problem_at_the_line_to_edit(project, name, start):
    project.write(FILES[name])

    (line,) = concise(project)

    assert line.startswith(start)


def test_a_name_in_an_agents_options_is_reported_where_it_is_written(project):
    pytest.importorskip("langchain")
    gate = 'middleware=[HumanInTheLoopMiddleware({"lend": True})],'
    source = (
        FILES["tool"]["app.py"]
        .replace("membr", "member")
        .replace("state_schema", f"\n{gate}\nstate_schema")
    )
    imports = "from langchain.agents.middleware import HumanInTheLoopMiddleware\n"
    project.write({"app.py": imports + source})

    (line,) = (line for line in concise(project) if "[unknown-name]" in line)

    assert line.startswith("app.py:24:39: ")


def test_a_stored_future_is_called_that(project):
    project.write(FILES["task"])

    (problem,) = project.check().data["apps"][0]["problems"]

    assert "`Future`" in problem["message"] and ".result()" in problem["fix"]


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_baseline_still_hides_its_problems(project, name):
    project.write(FILES[name])

    run = project.check(*baseline(project, RELEASED[name]))

    assert (run.code, run.data["apps"][0]["problems"]) == (0, [])
    assert run.data["notes"][0].startswith("The baseline known.json leaves out 1 known problem.")


def test_a_new_read_is_not_hidden_by_a_known_misspelt_write(project):
    project.write(FILES["order"])

    (line,) = concise(project, *baseline(project, RELEASED["order"][:1]))

    assert "error[unset-key]" in line


@pytest.mark.parametrize("level, lines", [("off", 1), ("warning", 2)])
def test_a_symptom_shows_when_its_cause_is_turned_down(project, level, lines):
    project.write(FILES["order"])

    found = concise(project, "--severity", f"undeclared-write={level}")

    assert len(found) == lines and "error[unset-key]" in found[0]


@pytest.mark.parametrize("file, after", [("actions.py", "-> State:"), ("app.py", "default))")])
def test_a_condition_is_suppressed_on_its_line_or_its_actions(project, file, after):
    marked = FILES["expr"][file].replace(after, f"{after}  # burr-validate: ignore[unset-key]", 1)
    project.write({**FILES["expr"], file: marked})

    assert concise(project) == []


def test_a_condition_is_found_in_a_file_that_only_holds_the_graph(project):
    transitions = "('classify', 'compose', when(knid='faq')), ('compose', 'reply')"
    graph = f"GraphBuilder().with_actions(*ACTIONS).with_transitions({transitions}).build()"
    app = "ApplicationBuilder().with_graph(graph).with_entrypoint('classify').build()"
    project.write(
        {
            "steps.py": "$STEPS",
            "wiring.py": f"from burr.core import *\nfrom steps import ACTIONS\ngraph = {graph}",
            "app.py": f"from burr.core import *\nfrom wiring import graph\napp = {app}",
        }
    )

    (line,) = concise(project, "app.py")

    assert line.startswith("wiring.py:3:") and "error[unset-key]" in line


def test_a_dropped_write_and_the_reads_that_miss_it_are_one_problem(project):
    graph = "StateGraph(Order).add_node('a', lambda s: {'colour': 1}).add_edge(START, 'a')"
    graph += ".add_node('b', lambda s: {'item': s['colour']}).add_edge('a', 'b').compile()"
    call = "def main():\n    print(graph.invoke({'item': 'x'})['colour'])"
    project.write({"app.py": f"$NODES\ngraph = {graph}\n{call}"})

    (line,) = concise(project)

    assert "error[undeclared-write] `a` writes `colour`" in line


def test_a_misspelt_write_that_burr_keeps_is_as_grave_as_what_follows(project):
    project.write({"app.py": "$STEPS\napp = $GOOD.build()"})
    app = project.folder / "app.py"
    app.write_text(app.read_text().replace('update(draft="', 'update(darft="'))

    (line,) = concise(project)

    assert "error[undeclared-write] `compose` writes `darft`" in line


@pytest.mark.parametrize(
    "more, severity",
    [
        ("", "warning"),
        ("graph.add_node('b', lambda s: {'item': s.get('colour')}).add_edge('a', 'b')", "error"),
        ("graph.add_conditional_edges('a', lambda s: END if s['item'] else 'a')", "warning"),
        ("def main():\n    print(graph.compile().invoke({'item': 'x'}).get('colour'))", "error"),
    ],
    ids=["nobody", "a node", "a router on another key", "the caller"],
)
def test_a_dropped_write_is_an_error_if_the_key_is_wanted(project, more, severity):
    graph = "StateGraph(Order).add_node('a', lambda s: {'colour': 1}).add_edge(START, 'a')"
    project.write({"app.py": f"$NODES\ngraph = {graph}\n{more}"})

    assert any(f" {severity}[undeclared-write] " in line for line in concise(project))


def test_a_mistake_that_apps_share_is_told_once_and_names_them(project):
    project.write({"app.py": TWO_APPS})

    text = project.run("check").out

    assert text.count("error[read-before-write]") == text.count("The halts are not known") == 1
    assert "\n  apps: app.py:one and app.py:two\n" in text
    assert text.endswith("Checked 2 apps: 1 error. Read 6 of 6 actions in full, and 0 calls.\n")
    assert [len(app["problems"]) for app in project.check().data["apps"]] == [1, 1]


def test_a_habit_is_one_entry_that_names_each_place(project):
    steps = "".join(f"def step{n}(state):\n    return {{'log{n}': 1}}\n" for n in range(15))
    names = ", ".join(f"step{n}" for n in range(15))
    graph = f"StateGraph(Order).add_sequence([{names}]).add_edge(START, 'step0').compile()"
    project.write({"app.py": f"$NODES\n{steps}\ngraph = {graph}"})

    text = project.run("check").out

    assert text.count("warning[undeclared-write]") == 1 and "15 warnings" in text
    assert len(re.findall(r"`step\d+` with `log\d+` \(line \d+\)", text)) == 14
    assert project.run("check", "--verbose").out.count("warning[undeclared-write]") == 15


def test_quiet_gives_only_problems_failures_and_the_last_line(project):
    project.write({"app.py": TWO_APPS, "broken.py": "$NODES\n1 / 0\ngraph = $PRICE.compile()"})

    lines = project.run("check", "--quiet").out.splitlines()

    heads = [line.split()[0] for line in lines if line[:1].strip()]
    assert [re.sub(r"\d", "", head) for head in heads] == ["app.py:::", "error:", "Checked"]


def test_a_note_that_asks_for_nothing_needs_verbose_and_a_key_is_no_flag(project):
    source = "$NODES\nclass Deal(Order):\n    contract: str\ngraph = StateGraph(Deal)"
    source += ".add_node('a', lambda s: {'item': s['contract']}).add_edge(START, 'a').compile()"
    project.write({"app.py": source})

    assert "must be given" not in project.run("check").out
    assert "A run must be given `contract`," in project.run("check", "--verbose").out


def test_coverage_counts_what_was_read_and_names_the_rules_that_were_off(project):
    source = """$STEPS
@action(reads=[], writes=["x"])
def hidden(state: State) -> State:
    return eval("state")
seen = $GOOD.build()
blind = ApplicationBuilder().with_actions(hidden, compose).with_entrypoint("hidden")
blind = blind.with_transitions(("hidden", "compose")).build()
def main():
    seen.run(halt_after=["reply"], inputs={"kind": "faq"})
"""
    project.write({"app.py": source})

    seen, blind = (app["coverage"] for app in project.check("--ignore=unused-input").data["apps"])

    assert seen == {"actions": 3, "read_in_full": 3, "calls": 1, "rules_off": ["unused-input"]}
    assert (blind["actions"], blind["read_in_full"], blind["calls"]) == (2, 1, 0)
    assert "dead-end" in blind["rules_off"]
    assert project.run("check").out.endswith("Read 4 of 5 actions in full, and 1 call.\n")


def test_concise_gives_scripts_nothing_but_lines_with_a_place(project):
    project.write({"app.py": TWO_APPS, "broken.py": "$NODES\n1 / 0\ngraph = $PRICE.compile()"})

    run = project.run("check", "--format", "concise")

    shape = r"(\w+\.py):\d+:\d+: error\[([\w-]+)\] .+"
    assert [re.fullmatch(shape, line).groups() for line in run.out.splitlines()] == [
        ("app.py", "read-before-write"),
        ("broken.py", "not-checked"),
    ]
    assert "\nbroken.py:17:1: " in run.out
    assert run.code == 2 and run.err.endswith("1 target could not be checked.\n")
