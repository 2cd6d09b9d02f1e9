"""Each project in projects.md gives what it says, with and without the usual client libraries."""

import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

class Item(TypedDict):
    weight: int
    postage: int
    price: int

def price(state: Item):
    return {"%s": state["weight"] * 2}

graph = StateGraph(Item).add_node(price).add_edge(START, "price").compile()
"""
USES_CLIENTS = re.compile(r"langchain\.|openai|pydantic_settings")


def projects():
    page = Path(__file__).with_name("projects.md").read_text(encoding="utf-8")
    for section in page.split("\n## ")[1:]:
        (_, expected), *files = re.findall(r"(?ms)^```\w+ ?(\S*)\n(.*?)^```", section)
        for clients in ["with_clients"] * bool(USES_CLIENTS.search(section)) + ["without_clients"]:
            name = section.partition("\n")[0]
            yield pytest.param(dict(files), json.loads(expected), clients, id=f"{name}, {clients}")


@pytest.mark.parametrize("files, expected, clients", list(projects()))
def test_it_gives_what_is_expected(project, request, dead_port, files, expected, clients):
    request.getfixturevalue(clients)
    words = {"$PARCEL": GRAPH % "postag", "$ORDER": GRAPH % "prize", "$PORT": str(dead_port)}
    for word, text in words.items():
        files = {name: source.replace(word, text) for name, source in files.items()}
    project.write(files)
    arguments = [*expected.get("targets", ["."]), *expected.get("args", [])]

    if expected.get("new interpreter"):
        run = project.shell("check", "--format=json", *arguments)
    else:
        run = project.check(*arguments)

    apps = run.data["apps"]
    problems = [problem for app in apps for problem in app["problems"]]
    shown = [p for p in problems if p["severity"] == "error" or not expected["problems"]]
    found = [(each["rule"], each["action"], *each["keys"][:1]) for each in shown]
    assert run.code == expected.get("exit", int(bool(expected["problems"]))), run.failures
    assert len(apps) == expected["apps"]
    assert len(found) == len(expected["problems"]), found
    for problem, wanted in zip(found, expected["problems"]):
        assert all(part in (real, None) for part, real in zip(wanted, problem)), found
    if "unchecked" in expected:
        assert [entry for app in apps for entry in app["unchecked"]] == []
    assert project.new_files() == set()
