"""`stamp` returns the whole state, which writes only the keys that are there. So `author` still
has no writer at all, and `sign` raises KeyError."""

from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph

EXPECTED = [("unset-key", "sign", "author")]
OPTIONS = {"initial_state_keys": ["text"]}


class Letter(TypedDict):
    text: str
    dated: bool
    author: str


def stamp(state: Letter):
    return {**state, "dated": True}


def sign(state: Letter):
    return {"text": f"{state['text']} Yours, {state['author']}"}


def builder():
    return StateGraph(Letter).add_sequence([stamp, sign]).add_edge(START, "stamp")


def demonstrate():
    with pytest.raises(KeyError, match="author"):
        builder().compile().invoke({"text": "Thank you."})
