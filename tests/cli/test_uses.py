import pytest

SHOP = """
    from enum import Enum
    from typing import Annotated, Literal, TypedDict
    from langchain_core.prompts import PromptTemplate
    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Command

    TOTAL = "total"
    PROMPT = PromptTemplate.from_template("Say {total}, not {{total}}.")

    class Node(str, Enum):
        BILL = "bill"

    class Order(TypedDict):
        item: str
        total: Annotated[int, "cents"]

    def price(state: Order) -> Command[Literal["bill"]]:
        if False:
            print(state.get("total"))
        return Command(update={TOTAL: 3}, goto=Node.BILL)

    def bill(state):
        PROMPT.invoke(state)
        return {"item": {"total": 1}["total"]}

    def route(state):
        return "bill" if state[TOTAL] < 0 else END

    builder = StateGraph(Order).add_node(price).add_node(Node.BILL.value, bill)
    builder.add_edge(START, "price").add_conditional_edges("bill", route)
    graph = builder.compile()
"""
CALLER = """
    from shop import graph

    def main():
        print(graph.invoke({"item": "tea", "total": 0})["total"])
        for chunk in graph.stream({"item": "tea"}):
            if "bill" in chunk:
                print(chunk["bill"]["item"])
"""
DESK = """
    from burr.core import ApplicationBuilder, action, expr, when

    @action(reads=["tries"], writes=["tries"])
    def ask(state):
        return state.increment(tries=1)

    @action(reads=[], writes=[])
    def stop(state):
        return state

    app = (
        ApplicationBuilder()
        .with_actions(ask, done=stop)
        .with_transitions(
            ("ask", "ask", expr("tries < 3 and 'tries' != ''")),
            ("ask", "done", when(tries__gte=3)),
        )
        .with_entrypoint("ask")
        .with_state(tries=0)
        .build()
    )

    def main():
        last, _, state = app.run(halt_after=["done"])
        return last.name == "done" and state["tries"]
"""


def listed(project, name):
    """Each use as its kind, its action, its place and the text that starts there."""
    run = project.run("uses", name, "--format", "json")
    assert run.code == 0 and run.data["version"] == 1 and run.data["unread"] == []
    found = set()
    for use in run.data["uses"]:
        line = (project.folder / use["file"]).read_text().split("\n")[use["line"] - 1]
        text = line[use["column"] - 1 :][: len(name)]
        found.add((use["kind"], use["action"], f"{use['file']}:{use['line']}", text))
    return found


@pytest.fixture
def shop(project):
    project.write({"shop.py": SHOP, "main.py": CALLER})
    return project


def test_the_uses_of_a_langgraph_key(shop):
    assert listed(shop, "total") == {
        ("declare", None, "shop.py:16", "total"),
        ("read", "price", "shop.py:20", "total"),
        ("write", "price", "shop.py:21", "TOTAL"),
        ("read", "bill", "shop.py:9", "total"),
        ("read", "bill", "shop.py:28", "TOTAL"),
        ("write", None, "main.py:5", "total"),
        ("read", None, "main.py:5", "total"),
    }


def test_the_uses_of_a_node(shop):
    assert listed(shop, "bill") == {
        ("declare", "bill", "shop.py:30", "Node"),
        ("mention", "price", "shop.py:18", "bill"),
        ("mention", "price", "shop.py:21", "Node"),
        ("mention", "bill", "shop.py:28", "bill"),
        ("mention", None, "shop.py:31", "bill"),
        ("mention", None, "main.py:7", "bill"),
        ("mention", None, "main.py:8", "bill"),
    }


def test_the_uses_of_a_burr_key_and_of_an_action(project):
    project.write({"desk.py": DESK})

    assert listed(project, "tries") == {
        ("declare", "ask", "desk.py:4", "tries"),
        ("write", "ask", "desk.py:6", "tries"),
        ("read", "ask", "desk.py:16", "tries"),
        ("read", "ask", "desk.py:17", "tries"),
        ("write", None, "desk.py:20", "tries"),
        ("read", None, "desk.py:26", "tries"),
    }
    assert listed(project, "done") == {
        ("declare", "done", "desk.py:14", "done"),
        *(("mention", None, f"desk.py:{line}", "done") for line in (17, 25, 26)),
    }


def test_the_text_gives_the_type_and_each_line(shop):
    first, second, *_ = shop.run("uses", "total", "shop.py").out.splitlines()

    assert first == '`total` is a key of type Annotated[int, "cents"], with 7 uses.'
    assert second.split()[:3] == ["shop.py:16:5", "declare", "total:"]


@pytest.mark.parametrize("targets", [(), ("shop.py:graph",)])
def test_with_no_name_it_prints_a_table_of_the_keys(shop, targets):
    assert shop.run("uses", *targets).out.splitlines() == [
        "key    written by       read by",
        "item   (caller), bill   (caller)",
        "total  (caller), price  (caller), bill, price",
    ]


def test_an_unknown_name_gets_the_nearest_one(shop):
    run = shop.run("uses", "totl")

    assert run.code == 2 and "did you mean `total`?" in run.err


def test_it_says_where_a_body_could_not_be_read(project):
    hidden = (
        "$NODES\nspace = {}\nexec('def price(state): return {}', space)\nprice = space['price']"
    )
    project.write({"app.py": hidden + "\ngraph = $PRICE"})

    out = project.run("uses", "total").out

    assert "not read: in `price`: its source is not available" in out
