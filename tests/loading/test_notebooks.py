"""Notebooks as targets."""

import json

import pytest

from burr_validate.project.notebooks import read_cells
from tests.cli.conftest import NODES

DROPPED = ["undeclared-write"]
START = "StateGraph(Order).add_node('price', step).add_edge(START, 'price')"


def notebook(*sources):
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": ""}, *cells]})


@pytest.mark.parametrize(
    "cell, python",
    [
        ("%pip install x\n!rm a \\\n  b\nx = 1", "pass\npass\n\nx = 1"),
        ("if x:\n    !ls\n    y = !ls", "if x:\n    pass\n    y = get_ipython()"),
        ('x = """\n%s\n!\n""" % 1\ny = (2\n% 2)', 'x = """\n%s\n!\n""" % 1\ny = (2\n% 2)'),
        ("%%capture --no-stderr\n%time x = f()\r\nlen?", "\nx = f()\npass"),
        ("# Set up.\n%%bash\nx=1", ""),
        ("pip install langgraph", "pass"),
    ],
)
def test_magics_go_and_every_other_line_keeps_its_place(tmp_path, cell, python):
    (tmp_path / "a.ipynb").write_text(notebook(cell), encoding="utf-8-sig")

    assert [cell.text for cell in read_cells(tmp_path / "a.ipynb")] == [python + "\n"]


@pytest.mark.slow
def test_each_graph_is_checked_with_the_names_that_it_was_built_with(project):
    cells = [
        "!touch shell-ran\n%%nothing\nimport getpass, os\nos.environ['KEY'] = getpass.getpass()",
        "%%writefile written.py\nx = 1",
        NODES + "from IPython.display import Image, display",
        "def update():\n    return {'totl': 1}\n\ndef step(state):\n    return update()",
        f"graph = {START}.compile()\ndisplay(Image(graph.get_graph().draw_png()))",
        "result = await graph.ainvoke({'item': 'tea'})",
        "assert result['total'] == 3\nPath('after-a-run').touch()",
        "def update():\n    return {'total': 1}\n\nname = [*graph.config['history']][-1]",
        f"builder = {START}\ngraph = builder.compile(name=name)",
        "for event in graph.stream({'item': 'tea'}):\n    print(event)",
    ]
    project.write(
        {"lessons/shop.ipynb": notebook(*cells), "app.py": "$NODES\ng = $PRICE.compile()"}
    )

    run = project.check(".", "--notebooks")

    first, last = "lessons/shop.ipynb:cell6.1", "lessons/shop.ipynb:graph"
    assert run.rules == {"app.py:g": [], first: DROPPED, last: []}
    (problem,) = [problem for app in run.data["apps"] for problem in app["problems"]]
    assert (problem["file"], problem["cell"], problem["line"]) == ("lessons/shop.ipynb", 5, 2)
    assert project.new_files() == set()
    assert project.check(first).rules == {first: DROPPED}
    assert project.check(".").rules == {"app.py:g": []}


@pytest.mark.slow
def test_a_broken_notebook_is_a_failure_that_says_why(project):
    built = NODES + "step = misspelt\n" + f"graph = {START}.compile()"
    notebooks = {
        "cut.ipynb": (notebook(built)[:-20], "it is not JSON"),
        "old.ipynb": ('{"worksheets": []}', "no list of `cells`"),
        "odd.ipynb": ('{"cells": [{"cell_type": "code", "source": 3}]}', "cell 1 is no text"),
        "syntax.ipynb": (notebook(built, "x = 1\ndef ("), "syntax.ipynb:cell 3:2"),
        "bug.ipynb": (notebook(built, "grpah"), "NameError"),
        "empty.ipynb": (notebook("x = 1"), "no app"),
    }
    project.write({name: text for name, (text, _) in notebooks.items()})

    run = project.check(*notebooks)

    assert run.checked == {"syntax.ipynb:graph": DROPPED, "bug.ipynb:graph": DROPPED}
    for name, (_, cause) in notebooks.items():
        assert cause in run.failures[name]
