"""What the command costs beside importing the app that it checks."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Figure, best_times

APP = """
import pydantic
from burr.core import ApplicationBuilder, State, action, when


class Ticket(pydantic.BaseModel):
    kind: str


@action(reads=[], writes=["kind"])
def classify(state: State, kind: str) -> State:
    return state.update(kind=Ticket(kind=kind).kind)


@action(reads=[], writes=["draft"])
def compose(state: State) -> State:
    return state.update(draft="Hello")


@action(reads=["draft"], writes=["sent"])
def reply(state: State) -> State:
    return state.update(sent=state["draft"])


app = (
    ApplicationBuilder()
    .with_actions(classify, compose, reply)
    .with_transitions(
        ("classify", "reply", when(kind="faq")), ("classify", "compose"), ("compose", "reply")
    )
    .with_entrypoint("classify")
    .build()
)
"""

# It needs a variable, a model's key, a data file and a service, and takes a try for each.
NEEDY = """
import json
import os
import socket
from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

if not os.getenv("COURIER_KEY"):
    raise RuntimeError("set COURIER_KEY")
model = ChatOpenAI(model="small")
with open(os.getenv("RATES", "no-rates.json")) as file:
    RATES = json.load(file)
database = socket.create_connection(("127.0.0.1", PORT))


class Parcel(TypedDict):
    weight: int
    postage: int


def price(state: Parcel):
    return {"postag": state["weight"] * RATES["kilo"]}


graph = StateGraph(Parcel).add_node(price).add_edge(START, "price").compile()
"""
KEYS = {"COURIER_KEY": "1", "OPENAI_API_KEY": "1", "RATES": "rates.json"}


def _python(folder: str, *arguments: str, code: int = 0, **variables: str) -> str:
    """Its output. It runs from compiled bytecode, as it does once installed."""
    unset = ("PYTHONDONTWRITEBYTECODE", *KEYS)
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {"PYTHONPYCACHEPREFIX": str(Path(folder, ".bytecode")), **variables}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != code:
        raise RuntimeError(f"{command} gave {done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def _ratio(folder: str, module: str, rule: str, rounds: int, **keys: str) -> float:
    """The command with no keys, over a plain import with them."""

    def check() -> None:
        command = "-m", "burr_validate", "check", "--no-cache", f"{module}.py"
        if rule not in _python(folder, *command, code=1):
            raise RuntimeError("the command missed the app's mistake")

    def plain() -> None:
        _python(folder, "-c", f"import {module}", **keys)

    importing, checking = best_times(plain, check, rounds=rounds)
    return checking / importing


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        Path(folder, "app.py").write_text(APP)
        Path(folder, "needy.py").write_text(NEEDY.replace("PORT", str(server.getsockname()[1])))
        Path(folder, "rates.json").write_text('{"kilo": 2}')
        plain = _ratio(folder, "app", "read-before-write", 8)
        needy = _ratio(folder, "needy", "undeclared-write", 3, **KEYS)
        trace = _python(folder, "-X", "importtime", "-m", "burr_validate", "--version")
    modules = [line.rpartition("|")[2].strip() for line in trace.splitlines()]
    of_burr = sum(module.partition(".")[0] == "burr" for module in modules)
    return [
        Figure("burr-validate check app.py / python -c 'import app'", plain, 1.5),
        Figure("a check with stand-ins and no keys / an import with its keys", needy, 2.5),
        Figure("Burr's modules that --version imports", of_burr, 0, ""),
    ]
