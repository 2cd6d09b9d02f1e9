"""The command on LangGraph projects."""

import json

import pytest

DROPPED = ["undeclared-write"]


def test_a_compile_returns_and_the_first_run_stops_the_import(project):
    source = """
        $NODES
        import sqlite3
        from langgraph.checkpoint.sqlite import SqliteSaver

        saver = SqliteSaver(sqlite3.connect("state.db", check_same_thread=False))
        saver.setup()
        builder = $PRICE
        good = builder.compile(checkpointer=saver).with_config(tags=["a"])
        assert "price" in good.nodes
        bad = $TYPO.compile()

        async def make(config):
            return $TYPO.compile()

        good.invoke({"item": "tea"}, {"configurable": {"thread_id": "1"}})
        Path("after-the-run").touch()
    """
    project.write({"app.py": source})

    run = project.shell("check", "--format=json")

    assert run.rules == {"app.py:good": [], "app.py:bad": DROPPED, "app.py:make": DROPPED}
    assert project.new_files() == set()


@pytest.mark.parametrize(
    "call", ["list(it.stream({}))", "asyncio.run(it.ainvoke({}))", "it.batch([{}, {}])"]
)
def test_main_stops_at_any_kind_of_run(project, call):
    main = f"if __name__ == '__main__':\n  it = $PRICE.compile()\n  {call}\n  open('after', 'w')"
    project.write({"app.py": f"$NODES\nimport asyncio\n{main}"})

    assert project.check(".", "--unconfined").rules == {"app.py:__main__": []}
    assert project.new_files() == set()


def test_a_sub_graph_is_checked_only_inside_its_parent(project):
    parent = """
        from child import *
        graph = StateGraph(Order).add_node("a", inner).add_node("b", make().compile())
        graph = graph.add_edge(START, "a").add_edge("a", "b").compile()
    """
    child = "$NODES\ninner = $TYPO.compile()\ndef make():\n    return $PRICE"
    project.write({"child.py": child, "parent.py": parent})

    assert project.check(".").rules == {"parent.py:graph": DROPPED}


def test_a_node_that_builds_a_graph_is_not_called(project):
    source = """
        $NODES
        def delegate(order):
            Path("an-action-ran").touch()
            return $TYPO.compile().invoke(order)

        graph = StateGraph(Order).add_node(delegate).add_edge(START, "delegate").compile()
    """
    project.write({"app.py": source})

    assert project.check(".", "--unconfined").rules == {"app.py:graph": []}
    assert project.new_files() == set()


def test_a_folder_honours_its_manifest(project):
    graphs = {
        "a": "./src/agent/graph.py:graph",
        "b": {"path": "extra:make"},
        "web": "./web/graph.ts:graph",
    }
    project.write(
        {
            "one/langgraph.json": "\ufeff"
            + json.dumps({"dependencies": ["lib"], "graphs": graphs}),
            "one/lib/nodes.py": "$NODES\ndef by_name(name):\n    return eval(name)(Order)",
            "one/lib/extra.py": "from agent.graph import *\nmake = lambda config: wire(price)",
            "one/src/agent/graph.py": """
                from nodes import *
                def wire(node):
                    return by_name("State" "Graph").add_node("a", node).add_edge(START, "a")
                graph = wire(misspelt).compile()
            """,
        }
    )

    assert project.check(".").rules == {"one/src/agent/graph.py:graph": DROPPED, "extra:make": []}


@pytest.mark.parametrize("manifest", ["{", "[]", '{"graphs": {"a": "./gone.py:graph"}}'])
def test_a_bad_manifest_is_a_failure(project, manifest):
    project.write({"langgraph.json": manifest, "app.py": "$NODES\ngraph = $PRICE.compile()"})

    run = project.check(".")

    assert (run.code, list(run.failures)) == (2, ["langgraph.json"])
    assert run.checked == {"app.py:graph": []}


def test_stubs_serve_as_models_tools_nodes_and_checkpointers(project):
    source = """
        $NODES
        from langchain_acme import Chat, Search
        from langgraph.checkpoint.acme import Saver
        from langgraph.prebuilt import ToolNode, create_react_agent

        ToolNode([Search()])
        builder = $TYPO.add_node("tools", Search()).add_node("chat", Chat())
        builder.add_edge("price", "chat").add_edge("chat", "tools")
        graph = builder.compile(Saver.from_url("x"), interrupt_before=["tools"])
        agent = create_react_agent(Chat(), [Search()])
    """
    project.write({"app.py": source})

    run = project.check(".", "--stub-missing-imports")

    assert run.rules == {"app.py:graph": DROPPED, "app.py:agent": []}


def test_a_burr_project_does_not_import_langgraph(project):
    source = "$STEPS\nimport sys\napp = $GOOD.build()\nassert 'langgraph' not in sys.modules"
    project.write(dict.fromkeys(["a.py", "b.py", "c.py"], source))

    assert len(project.shell("check", "--format=json").rules) == 3


def test_a_guarded_graph_is_reported_once(project):
    source = """
        $NODES
        from burr_validate import guard
        inner = $TYPO.compile()
        builder = StateGraph(Order).add_node("inner", inner).add_edge(START, "inner")
        graph = guard(builder).compile()
    """
    project.write({"app.py": source})

    assert project.check(".").rules == {"app.py:graph": DROPPED}
