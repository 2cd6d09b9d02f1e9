import subprocess
import sys

import pytest

SCRIPT = """
import sys
from burr.core import State, action
import burr_validate

@action(reads=["name"], writes=[])
def greet(state: State) -> State:
    print(state["name"])
    return state

builder = burr_validate.ApplicationBuilder().with_actions(greet).with_entrypoint("greet")
report = burr_validate.check(builder.with_transitions())
assert [problem.rule for problem in report.problems] == ["unset-key"], report
str(report), report.draw()
assert not [name for name in sys.modules if name.startswith("langgraph")]

from langgraph.graph import START, StateGraph

graph = StateGraph(dict).add_node("a", lambda state: state["name"]).add_edge(START, "a")
assert not burr_validate.check(graph, initial_state_keys=[]).ok
"""


@pytest.mark.slow
def test_nothing_imports_langgraph_until_such_a_graph_is_met(tmp_path):
    script = tmp_path / "app.py"
    script.write_text(SCRIPT)

    done = subprocess.run([sys.executable, script], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
