import subprocess
import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

pytestmark = pytest.mark.slow

NODES = """\
from typing import TypedDict

class Order(TypedDict):
    item: str
    total: int
    line: str

def price(state: Order):
    return {"total": len(state["item"])}

def bill(state: Order):
    return {"line": "\N{OWL} %s" % state["total"]}
"""
GRAPH = """\
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from nodes import Order, bill, price

builder = StateGraph(Order).add_node("pricing", price).add_node("bill", bill)
graph = builder.add_edge(START, "pricing").add_edge("pricing", "bill").compile()

if __name__ == "__main__":
    print(graph.invoke({"item": "tea"}, {"configurable": {"thread_id": "1"}})["total"])
"""
LANGGRAPH = {"nodes.py": NODES, "app.py": GRAPH}
BURR = """\
from burr.core import ApplicationBuilder, action, expr

@action(reads=["total"], writes=["total"])
def add(state):
    return state.update(total=state["total"] + 1)

@action(reads=[], writes=[])
def stop(state):
    return state

builder = ApplicationBuilder().with_actions(add, stop).with_entrypoint("add").with_state(total=0)
app = builder.with_transitions(("add", "add", expr("total < 3")), ("add", "stop")).build()

if __name__ == "__main__":
    print(app.run(halt_after=["stop"])[2]["total"])
"""


def at(editor, name, text):
    return {"text_document": editor.document(name), "position": editor.position(name, text, 1)}


def rename(editor, name, text, new_name):
    return editor.ask("rename", types.RenameParams(**at(editor, name, text), new_name=new_name))


def output():
    return subprocess.check_output([sys.executable, "-B", "app.py"], text=True)


def test_hover_definition_and_references(editor):
    editor = editor(LANGGRAPH)
    read = at(editor, "nodes.py", 'total"]')

    def places(locations):
        return [(editor.name_of(each.uri), each.range.start.line + 1) for each in locations]

    hover = editor.ask("hover", types.HoverParams(**read))
    assert hover.contents.value.splitlines() == [
        "State key total: int",
        "Written by: pricing",
        "Read by: the calling code, bill",
    ]
    assert editor.split("nodes.py", hover.range)[1] == "total"
    assert places(editor.ask("definition", types.DefinitionParams(**read))) == [("nodes.py", 5)]
    references = types.ReferenceParams(types.ReferenceContext(False), **read)
    expected = [("app.py", 9), ("nodes.py", 9), ("nodes.py", 12)]
    assert places(editor.ask("references", references)) == expected
    edge = types.DefinitionParams(**at(editor, "app.py", 'pricing", "bill'))
    assert places(editor.ask("definition", edge)) == [("app.py", 5)]
    assert editor.ask("hover", types.HoverParams(**at(editor, "nodes.py", "typing"))) is None


@pytest.mark.parametrize(
    "files, step",
    [(LANGGRAPH, 'pricing", "bill'), ({"app.py": BURR}, 'add", "stop')],
    ids=["langgraph", "burr"],
)
def test_a_renamed_key_and_step_run_as_before(editor, files, step):
    editor = editor(files)
    editor.open("app.py")
    editor.type("app.py", "builder =", "# Not saved yet.\nbuilder =")

    edits = [
        rename(editor, "app.py", 'total"])', "amount"),
        rename(editor, "app.py", step, "tally"),
    ]
    both = {
        uri: [it for edit in edits for it in edit.changes.get(uri, ())] for uri in edits[0].changes
    }
    editor.apply(types.WorkspaceEdit(both))

    assert not any("total" in editor.text(name) for name in files)
    assert '"tally", "' in editor.text("app.py")
    assert output() == "3\n" and editor.client.messages == []


def test_rename_says_why_it_refuses_and_warns_of_saved_runs(editor):
    editor = editor(LANGGRAPH)
    editor.open("nodes.py")
    editor.open("app.py")

    with pytest.raises(JsonRpcException, match="has a key of that name"):
        rename(editor, "nodes.py", "total", "item")
    for text, reason in [("eval(input())(state)", "may use it"), ("(", "does not parse")]:
        editor.type("nodes.py", '    return {"line"', f'    {text}\n    return {{"line"')
        with pytest.raises(JsonRpcException, match=reason):
            rename(editor, "app.py", "total", "amount")
        editor.type("nodes.py", f"    {text}\n", "")

    editor.type("app.py", "compile()", "compile(InMemorySaver())")
    assert rename(editor, "app.py", "total", "amount").changes
    assert "saved runs still hold the old name `total`" in editor.client.messages[-1].message


def test_rename_refuses_while_an_app_that_shares_the_file_fails(editor):
    editor = editor({**LANGGRAPH, "other.py": "print(no_such_name)\n" + GRAPH})

    with pytest.raises(JsonRpcException, match="other.py could not be checked"):
        rename(editor, "nodes.py", "total", "amount")
