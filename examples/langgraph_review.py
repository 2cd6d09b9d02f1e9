"""A LangGraph review loop, first broken and then mended: python examples/langgraph_review.py

    write -> proofread (a sub-graph: count_words -> judge) -> review -> publish
      ^---------------------- changes wanted ------------------'

`review` pauses for a person with `interrupt()`. LangGraph compiles both versions without a word.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Literal, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, interrupt

from burr_validate import check


class Article(TypedDict):
    topic: str
    draft: str
    remark: str
    feedback: str
    published: str


class Proof(TypedDict):
    draft: str
    remark: str
    words: int  # Only the sub-graph sees this key.


def write_broken(state: Article) -> dict:
    # Mistake 1: on the first turn, nobody has written `feedback`.
    return {"draft": f"All about {state['topic']}. {state['feedback']}".strip()}


def write(state: Article) -> dict:
    return {"draft": f"All about {state['topic']}. {state.get('feedback', '')}".strip()}


def count_words(state: Proof) -> dict:
    return {"words": len(state["draft"].split())}


def judge(state: Proof) -> dict:
    return {"remark": "too short" if state["words"] < 5 else "long enough"}


def review(state: Article) -> dict:
    return {"feedback": interrupt({"draft": state["draft"], "remark": state["remark"]})}


def after_review(state: Article) -> Literal["publish", "write"]:
    return "publish" if state["feedback"] == "ok" else "write"


def publish_broken(state: Article) -> dict:
    # Mistake 2: the key is misspelt, and LangGraph drops it silently.
    return {"publised": state["draft"]}


def publish(state: Article) -> dict:
    return {"published": state["draft"]}


def _wired(write_node, publish_node) -> StateGraph:
    proofread = StateGraph(Proof).add_sequence([count_words, judge])
    proofread.add_edge(START, "count_words")

    graph = StateGraph(Article)
    graph.add_sequence([("write", write_node), ("proofread", proofread.compile()), review])
    graph.add_node("publish", publish_node)
    graph.add_edge(START, "write")
    graph.add_conditional_edges("review", after_review)
    graph.add_edge("publish", END)
    return graph


def broken() -> CompiledStateGraph:
    # Mistake 3: with no checkpointer, the pause at `review` cannot be resumed.
    return _wired(write_broken, publish_broken).compile()


def mended(connection: sqlite3.Connection) -> CompiledStateGraph:
    return _wired(write, publish).compile(checkpointer=SqliteSaver(connection))


def main() -> None:
    print("== Broken ==")
    print(check(broken(), initial_state_keys=["topic"]))

    print("\n== Mended ==")
    thread = {"configurable": {"thread_id": "article-1"}}
    turns = [{"topic": "owls"}, Command(resume="They hunt at night."), Command(resume="ok")]
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "review.sqlite")
        with closing(sqlite3.connect(database, check_same_thread=False)) as connection:
            print(check(mended(connection), initial_state_keys=["topic"]))
        for turn in turns:
            # Each turn has a new connection and a new graph, as a new process would.
            with closing(sqlite3.connect(database, check_same_thread=False)) as connection:
                state = mended(connection).invoke(turn, thread)
            for pause in state.get("__interrupt__", []):
                print(f"paused for review: {pause.value['draft']} ({pause.value['remark']})")
    print(f"published: {state['published']}")


if __name__ == "__main__":
    main()
