"""A generated body, and the three-step app in which it runs: prepare, work and finish."""

import re
import sys
import textwrap
from dataclasses import dataclass
from enum import Enum
from random import Random

from tests.fuzzing import helpers
from tests.fuzzing.syntax import GRAMMAR, Tree, draw, holes

PREPARED = {
    "count": 3,
    "name": "Ada Lovelace",
    "items": [3, 1, 2],
    "record": {"a": 1, "b": 2},
    "blank": None,
}
_SUBMODULES = {"collections": "collections.abc", "urllib": "urllib.parse"}
_SUBMODULES["concurrent"] = "concurrent.futures"

_BURR = """\
from burr.core import ApplicationBuilder, action

OPTIONS = {{"inputs": ["flag", "text"]}}

@action(reads=[], writes={prepared_keys})
def prepare(state):
    return state.update(**{prepared})

@action(reads={reads}, writes={writes})
def work(state, flag: bool, text: str):
{body}
    return state.update(**updates)

@action(reads={writes}, writes=["late", "blank"])
def finish(state):
    return state.update(late={needed}, blank="x")

def builder():
    made = ApplicationBuilder().with_actions(prepare, work, finish).with_entrypoint("prepare")
    return made.with_transitions(("prepare", "work"), ("work", "finish"))

def run(**inputs):
    builder().build().run(halt_after=["finish"], inputs=inputs)
"""
_LANGGRAPH = """\
from typing import Any, TypedDict
from langgraph.graph import START, StateGraph

OPTIONS = {{"initial_state_keys": ["flag", "text"]}}

class State(TypedDict):
    flag: bool
    text: str
    count: int
    name: str
    items: list
    record: dict
    blank: str | None
    late: Any
    never: str
    made: int

def prepare(state: State):
    return {prepared}

def work(state: State):
    flag, text = state["flag"], state["text"]
{body}
    return updates

def finish(state: State):
    return {{"late": {needed}, "blank": "x"}}

def builder():
    return StateGraph(State).add_sequence([prepare, work, finish]).add_edge(START, "prepare")

def run(**inputs):
    builder().compile().invoke(inputs)
"""
FRAMEWORKS = {"burr": _BURR, "langgraph": _LANGGRAPH}


class Hazard(Enum):
    """What a body may get wrong: its key, and the sort of the code that does it."""

    EARLY_READ = "late", "Read"
    UNSET_READ = "never", "Read"
    NONE_USED = "blank", "Use"
    WRITE_SKIPPED = "made", "Write"
    WRITE_UNDONE = "made", "Erase"

    def __init__(self, key: str, sort: str) -> None:
        self.key, self.sort = key, sort

    def grammar(self) -> dict[str, list[str]]:
        step = self.sort if self.key == "made" else "Evaluate"
        grammar = GRAMMAR | {"Step": [f"<{step}>"], "Hazard": [f"<{self.sort}>"]}
        if self is Hazard.UNSET_READ:
            # To need a key that nothing sets is a mistake even behind a test that never holds.
            for sort in ("Block", "Maybe"):
                grammar[sort] = [each for each in GRAMMAR[sort] if {*holes(each)} <= {sort, "Step"}]
            grammar["Maybe"].insert(0, "<Hazard>")
        return grammar


class Unsound(Exception):
    """The program fails in a way that has nothing to do with its hazard."""


@dataclass(frozen=True)
class Program:
    framework: str
    hazard: Hazard
    tree: Tree

    @classmethod
    def of(cls, seed: int) -> "Program":
        rng = Random(f"fuzz {seed}")
        framework = rng.choice(list(FRAMEWORKS))
        (hazard,) = rng.choices(list(Hazard), [8, 1, 4, 4, 1])
        return cls(
            framework, hazard, draw(rng, hazard.grammar(), "Block", rng.choice([1, 1, 2, 3]))
        )

    def body(self) -> str:
        return self.tree.text(_evaluate).replace("KEY", self.hazard.key)

    def source(self) -> str:
        """A module with `builder()`, `OPTIONS` for `check`, and `run(flag=, text=)`."""
        body, key = self.body(), self.hazard.key
        updates = {"made": 1} if self.hazard is Hazard.WRITE_UNDONE else {}
        return _imports(body) + FRAMEWORKS[self.framework].format(
            prepared=PREPARED,
            prepared_keys=list(PREPARED),
            reads=[*PREPARED, *(each for each in ("late", "never") if each in body)],
            writes=["made"] * (key == "made"),
            needed='state["made"]' if key == "made" else '"x"',
            body=textwrap.indent(f"updates = {updates}\n{body}", "    "),
        )


def _imports(code: str) -> str:
    modules = {*re.findall(r"(?<![\w.])(\w+)\.\w", code)} & sys.stdlib_module_names
    own = {*re.findall(r"\w+", code)} & vars(helpers).keys() - sys.stdlib_module_names
    lines = [f"import {_SUBMODULES.get(module, module)}\n" for module in sorted(modules)]
    lines += [f"from {helpers.__name__} import {name}\n" for name in sorted(own) if name[0] != "_"]
    return "".join(lines)


def _evaluate(expression: str) -> object:
    names = {"state": PREPARED, "flag": True, "text": "abc"}
    try:
        exec(f"{_imports(expression)}value = {expression}", names)
    except Exception as error:
        raise Unsound(expression) from error
    return names["value"]
