"""What the modules in `changes.md` start with."""

from dataclasses import dataclass  # noqa: F401
from enum import Enum  # noqa: F401
from typing import Annotated, TypedDict  # noqa: F401

import pytest  # noqa: F401
from burr.core import ApplicationBuilder, action  # noqa: F401
from langgraph.graph import START, StateGraph, add_messages  # noqa: F401
from langgraph.types import Command, interrupt  # noqa: F401
from pydantic import BaseModel  # noqa: F401

THREAD = {"configurable": {"thread_id": "paused"}}
OPTIONS = {}


def chain(schema, nodes):
    named = [each if type(each) is tuple else (each.__name__.strip("<>"), each) for each in nodes]
    return StateGraph(schema).add_sequence(named).add_edge(START, named[0][0])


def saving(store, actions, transitions):
    builder = ApplicationBuilder().with_actions(*actions).with_transitions(*transitions)
    builder.initialize_from(store, True, {}, actions[0].__name__).with_state_persister(store)
    return builder.with_identifiers("paused")
