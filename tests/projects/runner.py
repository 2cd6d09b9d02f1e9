"""Small projects with a known truth. docs/contributing/testing.md describes their pages."""

import contextlib
import io
import json
import multiprocessing
import re
import runpy
import sys
import traceback
from importlib import import_module
from typing import NamedTuple

import pytest

_BLOCK = re.compile(r"(?ms)^```\w+ ?(\S*)\n(.*?)^```")
_LIBRARIES = {
    "langchain.agents": "langchain.agents",
    "create_react_agent": "langgraph.prebuilt",
    "deepagents": "deepagents",
    "langgraph_supervisor": "langgraph_supervisor",
    "langgraph_swarm": "langgraph_swarm",
    "fastapi": "fastapi",
    "jinja2": "jinja2",
}


class Case(NamedTuple):
    name: str
    expected: dict
    files: dict


def cases_of(page):
    for section in page.read_text("utf-8").split("\n## ")[1:]:
        (_, expected), *files = _BLOCK.findall(section)
        yield Case(section.partition("\n")[0], json.loads(expected), dict(files))


def preload_for(case):
    """Imported here once, the libraries cost the forked children nothing."""
    for word, library in _LIBRARIES.items():
        if any(word in text for text in case.files.values()):
            pytest.importorskip(library.partition(".")[0])
            import_module(library)


def assert_report(project, case):
    expected = case.expected
    run = project.check(*expected.get("targets", ["."]), *expected.get("args", []))

    assert (run.code == 2) == (expected.get("exit") == 2), run.out + run.err
    apps = run.data["apps"]
    assert expected["apps"] in (None, len(apps)), [app["target"] for app in apps]
    problems = [problem for app in apps for problem in app["problems"]]
    said = json.dumps(problems or apps, indent=1, ensure_ascii=False)
    if expected["problems"] == []:
        assert problems == [], said
    for wanted in expected["problems"] or ():
        assert any(_matches(problem, *wanted) for problem in problems), said
    if "mentions" in expected:
        assert expected["mentions"] in json.dumps(problems, ensure_ascii=False), said
    if expected.get("unchecked") == []:
        assert [entry for app in apps for entry in app["unchecked"]] == []
    assert project.new_files() == set()


def _matches(problem, rule, action, key):
    return (
        rule in (None, problem["rule"])
        and action in (None, problem["action"])
        and key in (None, *problem["keys"])
    )


def assert_truth(folder, case):
    """Runs `app.py` on the real framework, in a process of its own."""
    if "crashes" not in case.expected:
        return
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_run_app, args=(folder, theirs))
    process.start()
    theirs.close()
    try:
        assert ours.poll(120), "app.py did not end"
        crashed, output = ours.recv()
    finally:
        process.kill()
        process.join()
    assert crashed == case.expected["crashes"], output
    assert case.expected.get("prints", "") in output


def _run_app(folder, pipe):
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    sys.argv = ["app.py"]
    crashed, output = False, io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            runpy.run_path(str(folder / "app.py"), run_name="__main__")
        except Exception:
            crashed = True
            traceback.print_exc()
    pipe.send((crashed, output.getvalue()))
