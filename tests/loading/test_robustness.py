"""The command gives a report, whatever one app or one file does."""

import json
import sys
import time

import pytest

from burr_validate.engine import checking as checker
from burr_validate.loading import messages
from burr_validate.loading.newer_python import needed_version
from burr_validate.project import versions

pytestmark = pytest.mark.slow

DROPPED = ["undeclared-write"]


def test_a_factory_that_hangs_or_ends_the_process_loses_no_other_app(project):
    source = """
        $NODES
        import os, time
        first = $TYPO.compile()

        def hangs():
            time.sleep(60)
            return $PRICE.compile()

        def dies():
            os._exit(3)
            return $PRICE.compile()

        def last():
            return $TYPO.compile()
    """
    project.write({"app.py": source, "server.py": "$NODES\ng = $TYPO.compile()\nwhile True: pass"})

    run = project.check(".", "--timeout=2")

    assert run.checked == dict.fromkeys(["app.py:first", "app.py:last", "server.py:g"], DROPPED)
    assert "code 3" in run.failures["app.py:dies"]
    assert all("still loading" in run.failures[name] for name in ("app.py:hangs", "server.py"))


def test_a_slow_analysis_is_called_that_and_loses_no_other_app(project, monkeypatch):
    stock = checker.check_app

    def check_app(target, *arguments):
        time.sleep(60 * ("slow" in target.nodes))
        return stock(target, *arguments)

    monkeypatch.setattr(checker, "check_app", check_app)
    slow = "$PRICE.add_node('slow', price).compile()"
    project.write({"app.py": f"$NODES\nslow = {slow}\nquick = $TYPO.compile()"})

    run = project.check(".", "--timeout=2")

    assert run.checked == {"app.py:quick": DROPPED}
    assert "its analysis took" in run.failures["app.py:slow"] and "still loading" not in run.out


def test_the_parent_builds_only_our_own_records():
    with pytest.raises(ValueError, match="no record"):
        messages.decode(json.dumps({"kind": "pathlib:Path", "of": []}).encode())


@pytest.mark.parametrize(
    "line, minor",
    [("def first[T](a: T): ...", 12), ("type Id = int", 12), ("try: ...\nexcept A, B: ...", 14)],
)
def test_newer_syntax_names_its_version(tmp_path, line, minor):
    try:
        compile(line, "app.py", "exec")
    except SyntaxError as error:
        assert needed_version(error, tmp_path / "app.py") == f"3.{minor}"
    else:
        assert sys.version_info.minor >= minor


def test_a_syntax_error_names_the_python_that_the_project_asks_for(project):
    files = {"pyproject.toml": "[project]\nrequires-python = '>=3.99'", "app.py": "StateGraph("}
    project.write(files)

    assert "needs Python 3.99 or newer" in project.check(".").failures["app.py"]


def test_a_second_check_in_one_process_sees_an_edit(project):
    project.write({"app.py": "$NODES\nimport re\nre.compile('')"})
    assert "no app" in project.check(".").failures["."]

    project.write({"app.py": "$NODES\ngraph = $TYPO.compile()"})
    assert project.check(".").rules == {"app.py:graph": DROPPED}


def test_the_command_parses_a_file_once(project, monkeypatch, tmp_path):
    stock = versions.parse

    def parse(text, path):
        with open(tmp_path / "parsed", "a") as log:
            print(path, file=log)
        return stock(text, path)

    monkeypatch.setattr(versions, "parse", parse)
    project.write({"app.py": "$NODES\ngraph = $TYPO.compile()\ngraph.invoke({'item': 'tea'})"})

    assert project.check(".", "--unconfined").rules == {"app.py:graph": DROPPED}
    assert (tmp_path / "parsed").read_text().split().count(str(project.folder / "app.py")) == 1


def test_the_project_is_imported_the_way_it_imports_itself(project):
    graph = "\n$NODES\ngraph = $TYPO.compile()"
    project.write(
        {
            # A cycle that works from one side only.
            "shop/__init__.py": "",
            "shop/core/__init__.py": "from shop.agent import graph",
            "shop/core/names.py": "",
            "shop/agent.py": "import shop.core.names, shop.tools" + graph,
            # A neighbour in a package does not hide a library, even a missing one.
            "shop/tools.py": "try: import core\nexcept ImportError: core = None\nassert not core",
            # A package of another distribution in the repository.
            "libs/common/pyproject.toml": "",
            "libs/common/src/common/__init__.py": "",
            "member.py": "import common" + graph,
            # A folder with the name of its file.
            "flow/state.py": "x = 1",
            "flow/flow.py": "from flow.state import x" + graph,
            # A module that tries out its own graph.
            "demo.py": "$NODES\ntrial = $PRICE.compile()\nprint(trial.invoke({})['total'])\nx = 1",
            "after.py": "from demo import x" + graph,
        }
    )
    files = ["shop/agent.py", "member.py", "flow/flow.py", "after.py"]

    run = project.check(".")

    assert run.rules == {"demo.py:trial": [], **{f"{name}:graph": DROPPED for name in files}}
    assert project.new_files() == set()


AGENT = """
    from langchain.agents import create_agent
    from langchain_core.tools import tool

    @tool
    def weigh(parcel: str) -> int:
        "Weighs a parcel."
        return len(parcel)

    agent = create_agent("openai:small", [weigh])
"""


def test_an_agent_of_langchain_is_an_app(project, with_clients):
    project.write({"app.py": AGENT})

    run = project.check(".")

    assert run.rules == {"app.py:agent": []} and "`OPENAI_API_KEY`" in run.notes


def test_an_agent_of_a_stubbed_library_is_a_failure(project, without_clients):
    project.write({"agent.py": AGENT})
    project.write({"app.py": "$NODES\ngraph = $PRICE.compile()"})
    run = project.check(".", "--stub-missing-imports")
    assert (run.code, run.checked) == (2, {"app.py:graph": []})
    ((target, failure),) = run.failures.items()
    assert target.startswith("agent.py") and "install `langchain`" in failure


def test_an_entrypoint_is_an_app_under_any_target(project):
    flow = "from langgraph.func import entrypoint\n@entrypoint()\ndef flow(text): ..."
    project.write({"flow.py": flow, "other.py": "from flow import flow"})

    for target in (".", "flow.py:flow", "other.py:flow"):
        assert list(project.check(target).rules.values()) == [[]]
