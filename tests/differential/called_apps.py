"""Writes, for each seed, an app whose actions pass records on, and a module that calls it.

Every app is `intake`, `enrich` if `rush` is given, `answer`, and then perhaps a pause and `review`.
About half hold one slip, so no failure hides another. Real runs say whether the slip matters.
"""

from enum import Enum, auto
from random import Random
from typing import NamedTuple

from tests.differential import nested_values as values
from tests.differential.vocabulary import indented

_IMPORTS = """\
import json
from dataclasses import dataclass
from typing import Any, TypedDict

from pydantic import BaseModel"""
_BURR = """\
from burr.core import ApplicationBuilder, action, default, when


@action(reads=[], writes=["ticket", "rush"])
def intake(state, text: str, rush: bool):
    return state.update(ticket={made}, rush=rush)


@action(reads=[], writes=["extra", "ticket"])
def enrich(state):
    return state.update(extra=1{rewritten})


@action(reads=["ticket", "rush"], writes=["reply"])
def answer(state):
    ticket = state["ticket"]
    return state.update(reply={used})


@action(reads=["approved"] if {pauses} else [], writes=["done"])
def review(state, verdict: str):
    return state.update(done=state["approved"] if {pauses} else verdict)


def build():
    return (
        ApplicationBuilder()
        .with_actions(intake, enrich, answer, review)
        .with_transitions(
            ("intake", "enrich", when(rush=True)),
            (["intake", "enrich"], "answer", default),
            ("answer", "review"),
        )
        .with_entrypoint("intake")
        .build()
    )"""
_LANGGRAPH = """\
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph


class State(TypedDict):
    text: str
    rush: bool
    ticket: Any
    extra: int
    reply: Any
    approved: bool
    done: bool


def intake(state):
    text = state["text"]
    return dict(ticket={made})


def enrich(state):
    return dict(extra=1{rewritten})


def answer(state):
    ticket = state["ticket"]
    return dict(reply={used})


def review(state):
    return dict(done=state["approved"] if {pauses} else True)


def build():
    graph = StateGraph(State).add_node(intake).add_sequence([enrich, answer, review])
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("intake", lambda state: "enrich" if state["rush"] else "answer")
    return graph.compile({compiled})"""
# How a caller comes by the app: what stands before it, its first lines, and the app.
_HOLDERS = (
    ("", ["app = build()"], "app"),
    ("", ['app, label = build(), "desk"'], "app"),
    ("", ['apps = {"desk": build()}'], 'apps["desk"]'),
    ("def fresh():\n    return build()", ["app = fresh()"], "app"),
    (
        "class Desk:\n    def __init__(self):\n        self.app = build()",
        ["desk = Desk()"],
        "desk.app",
    ),
)


class Slip(Enum):
    WRONG_FIELD = auto()
    FIELD_DROPPED = auto()
    OPTIONAL_UNTESTED = auto()
    INPUT_LEFT_OUT = auto()
    RESULT_KEY_WRONG = auto()
    RESULT_KEY_OPTIONAL = auto()
    RESULT_FIELD_WRONG = auto()
    NOTHING_WRITTEN_AT_PAUSE = auto()


class CalledApp(NamedTuple):
    app: str
    caller: str  # Each of its `handle_N(text, rush)` runs the app.
    key: str | None  # The key or input that the slip concerns.


class _Writer:
    def __init__(self, framework: str, seed: int) -> None:
        rng = self.rng = Random(f"called {framework} {seed}")
        self.is_burr = framework == "burr"
        self.slip = rng.choice(list(Slip)) if rng.random() < 0.6 else None
        self.pauses = self.slip is Slip.NOTHING_WRITTEN_AT_PAUSE or rng.random() < 0.3
        self.left_out = rng.choice(["text", "rush", *["verdict"] * (self.is_burr and self.pauses)])
        needed = {Slip.FIELD_DROPPED: values.PLAIN, Slip.OPTIONAL_UNTESTED: values.REPLY}
        self.record = needed.get(self.slip) or rng.choice(values.RECORDS)

    def key(self) -> str | None:
        return {
            None: None,
            Slip.INPUT_LEFT_OUT: self.left_out,
            Slip.RESULT_KEY_WRONG: "repply",
            Slip.RESULT_KEY_OPTIONAL: "extra",
            Slip.NOTHING_WRITTEN_AT_PAUSE: "approved",
        }.get(self.slip, "ticket")

    def title(self, wrong: bool) -> str:
        return self.record.title.replace("title", "tittle") if wrong else self.record.title

    def app(self) -> str:
        rng, used = self.rng, f"ticket{self.title(self.slip is Slip.WRONG_FIELD)}"
        if self.slip is Slip.OPTIONAL_UNTESTED:
            used = rng.choice(values.CARELESS_USES)
        elif self.record is values.REPLY and self.slip is not Slip.WRONG_FIELD:
            used = rng.choice(values.CAREFUL_USES)
        elif rng.random() < 0.4:
            used = f"""{used} if {rng.choice(["", "not "])}state["rush"] else None"""
        text = (_BURR if self.is_burr else _LANGGRAPH).format(
            made=self.record.made,
            rewritten=', ticket={"size": 2}' * (self.slip is Slip.FIELD_DROPPED),
            used=used,
            pauses=self.pauses,
            compiled='InMemorySaver(), interrupt_before=["review"]' * self.pauses,
        )
        return f"{_IMPORTS}\n\n\n{values.CLASSES}\n\n\n{text}\n"

    def inputs(self, names: list[str], careless: bool) -> str:
        dropped = self.left_out if careless and self.slip is Slip.INPUT_LEFT_OUT else None
        given = {"text": "text", "rush": "rush", "verdict": '"yes"'}
        pairs = [(name, given[name]) for name in names if name != dropped]
        if self.rng.random() < 0.3:
            return f"dict({', '.join(f'{name}={value}' for name, value in pairs)})"
        return "{" + ", ".join(f'"{name}": {value}' for name, value in pairs) + "}"

    def runs(self, app: str, careless: bool) -> list[str]:
        lines = [f"given = {self.inputs(['text', 'rush'], careless)}"]
        if self.is_burr:
            halt = self.rng.choice(['halt_after=["answer"]', 'halt_before=["review"]'])
            lines += [f"_, _, result = {app}.run({halt}, inputs=given)"]
            write = f"{app}.update_state(result.update(approved=True))"
            inputs = self.inputs(["verdict"], careless)
            resume = f'_, _, result = {app}.run(halt_after=["review"], inputs={inputs})'
        else:
            lines += ['config = {"configurable": {"thread_id": "1"}}']
            lines += [f"result = {app}.invoke(given, config)"]
            write = f'{app}.update_state(config, {{"approved": True}})'
            resume = f"result = {app}.invoke(None, config)"
        if self.pauses:
            lines += [write] * (self.slip is not Slip.NOTHING_WRITTEN_AT_PAUSE) + [resume]
        return lines

    def result(self, careless: bool) -> str:
        sound = ['result["reply"]', 'result.get("extra")', 'result["extra"] if rush else None']
        sound += ['"extra" in result and result["extra"]', f'result["ticket"]{self.title(False)}']
        wrong = {
            Slip.RESULT_KEY_WRONG: 'result["repply"]',
            Slip.RESULT_KEY_OPTIONAL: 'result["extra"]',
            Slip.RESULT_FIELD_WRONG: f'result["ticket"]{self.title(True)}',
        }
        return careless and wrong.get(self.slip) or self.rng.choice(sound)

    def caller(self, module: str) -> str:
        before, first, app = self.rng.choice(_HOLDERS)
        parts, handlers = [f"from {module} import build", before], self.rng.choice([1, 2])
        careless = self.rng.randrange(handlers)
        for number in range(handlers):
            head = f"def handle_{number}(text: str, rush: bool):"
            last = f"return {self.result(number == careless)}"
            if self.rng.random() < 0.3:
                helper = [*self.runs("app", number == careless), "return result"]
                parts.append("\n".join([f"def ask_{number}(app, text, rush):", *indented(helper)]))
                runs = [f"result = ask_{number}({app}, text, rush)"]
            else:
                runs = self.runs(app, number == careless)
            parts.append("\n".join([head, *indented([*first, *runs, last])]))
        return "\n\n\n".join(filter(None, parts)) + "\n"


def generate(framework: str, seed: int, module: str) -> CalledApp:
    """`module` is the name under which the caller imports the app."""
    writer = _Writer(framework, seed)
    return CalledApp(writer.app(), writer.caller(module), writer.key())
