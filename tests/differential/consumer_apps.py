"""Apps with code that reads their streams and answers their pauses, against real runs of it."""

import json
import subprocess
import sys
from pathlib import Path
from random import Random
from textwrap import indent

from tests.differential.comparison import Tally, imported
from tests.differential.truth import quiet

TARGET = 0.9

_LANGGRAPH = """\
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

class Order(TypedDict, total=False):
    rush: bool
    weight: int
    cost: int
    label: str

def weigh(state):
    return {weigh}

def price(state):
{price}

def stamp(state):
    return {{"label": "paid"}}

builder = StateGraph(Order).add_sequence([weigh, price, stamp]).add_edge(START, "weigh")
app = builder.compile(InMemorySaver(){halt})

{helpers}
def handle(rush, thread):
    config = {{"configurable": {{"thread_id": thread}}}}
{body}
"""
_WEIGHS = ['{"weight": 2}'] * 3 + ["None", '{"weight": 2} if state["rush"] else {}']
_PLAIN = 'return {"cost": 6}'
_PAUSES = [
    'interrupt({"question": "Pay?"})\nreturn {"cost": 6}',
    'answer = interrupt({"question": "Pay?"})\nreturn {"cost": answer["cost"]}',
    'answer = interrupt("Pay?")\nreturn {"cost": len(answer.strip())}',
    'answer = interrupt("Pay?")\nreturn {"cost": answer["cost"] if type(answer) is dict else 0}',
    'if state["rush"]:\n    interrupt({"prompt": "Pay?"})\nreturn {"cost": 6}',
]
_ANSWERS = ['{"cost": 6}', '{"price": 6}', '"yes"', "True"]
# The options of a stream, and the targets that take its items apart.
_FORMATS = [
    ("", "data"),
    (', stream_mode="values"', "data"),
    (', stream_mode=["updates"]', "mode, data"),
    (", subgraphs=True", "space, data"),
    (', stream_mode=["updates"], subgraphs=True', "space, mode, data"),
]
_OF_CHUNKS = [
    'print(data["weight"])',
    'print(data.get("cost"))',
    'if "weigh" in data:\n    print(data["weigh"]["weight"])',
    'if "price" in data:\n    print(data["price"]["weight"])',
    'if "cost" in data:\n    print(data["weight"])',
    'if "label" in data:\n    print(data["cost"])',
    'if data.get("weigh"):\n    print(data["weigh"]["weight"])',
    'if "__interrupt__" in data:\n    print(data["__interrupt__"][0].value["question"])',
    'for pause in data.get("__interrupt__", ()):\n    print(pause.value)',
    'for it in data.values():\n    if isinstance(it, dict):\n        print(it.get("cost"))',
    'try:\n    print(data["price"])\nexcept (KeyError, TypeError):\n    pass',
    'print(data["weigh"] if "weigh" in data else None)\nbreak',
]
_OF_UPDATES = [
    'for name, update in data.items():\n    print(update.get("cost"))',
    'for name, update in data.items():\n    if update:\n        print(update.get("cost"))',
    'for name, update in data.items():\n    if name != "__interrupt__":\n        update.keys()',
    'for name, update in data.items():\n    if name == "stamp":\n        print(update["label"])',
    'print(data["weigh"])\nbreak',
]
_OF_RESULTS = [
    'print(result["label"])',
    'print(result.get("label"))',
    "print(result.label)",
    'if "__interrupt__" not in result:\n    print(result["cost"])',
    'if "__interrupt__" in result:\n    print(result["__interrupt__"][0].value["question"])',
    'if "__interrupt__" in result:\n    print(result["__interrupt__"].value)',
    "print(app.get_state(config).next)",
    'print(app.get_state(config)["next"])',
]

_BURR = """\
from burr.core import ApplicationBuilder, action

@action(reads=[], writes=["weight"])
def weigh(state, rush: bool):
    return {weigh}state.update(weight=2)

@action(reads=["weight"], writes=["cost"])
def price(state):
    return {{"cost": 6}}, state.update(cost=6)

def make():
    builder = ApplicationBuilder().with_actions(weigh, price).with_entrypoint("weigh")
    return builder.with_transitions(("weigh", "price")).build()

def handle(rush, thread):
    app = make()
{body}
"""
_OF_STEPS = [
    'print(result["weight"])',
    'print(result.get("weight"))',
    'print(state["weight"])',
    'print(state["cost"])',
    "print(state.weight)",
    'if done.name == "price":\n    print(result["cost"], state["cost"])',
    'if done.name == "weigh":\n    print(result["weight"])',
    'if "cost" in state:\n    print(result["weight"] if "weight" in result else state["weight"])',
]


def _block(code: str, depth: int = 1) -> str:
    return indent(code, "    " * depth)


def _langgraph(random: Random) -> str:
    pauses, halts = random.choice([(True, False), (True, False), (False, True), (False, False)])
    helpers, start = "", '{"rush": rush}, config'
    if random.random() < 0.65:
        options, targets = random.choice(_FORMATS)
        use = random.choice(_OF_CHUNKS + _OF_UPDATES * 2 * ("values" not in options))
        if random.random() < 0.15:
            targets = random.choice(_FORMATS[2:] if "," in targets else _FORMATS[:1])[1]
        source = f"app.stream({start}{options})"
        if random.random() < 0.3:
            helpers = f"def follow(rush, config):\n    yield from {source}\n\n"
            source = "follow(rush, config)"
        if "break" not in use and random.random() < 0.3:
            helpers, use = f"{helpers}def show(data):\n{_block(use)}\n\n", "show(data)"
        body = f"for {targets} in {source}:\n{_block(use)}"
    elif pauses and random.random() < 0.6:
        resume = f"app.invoke(Command(resume={random.choice(_ANSWERS)}), config)"
        body = f'if "__interrupt__" in app.invoke({start}):\n    print({resume}["label"])'
    else:
        body = f"result = app.invoke({start})\n{random.choice(_OF_RESULTS)}"
    return _LANGGRAPH.format(
        weigh=random.choice(_WEIGHS),
        price=_block(random.choice(_PAUSES) if pauses else _PLAIN),
        halt=', interrupt_before=["price"]' * halts,
        helpers=helpers,
        body=_block(body),
    )


def _burr(random: Random) -> str:
    given = f'halt_after=["{random.choice(["weigh", "price"])}"], inputs={{"rush": rush}}'
    targets = random.choice(["done, result, state"] * 7 + ["result, state"])
    use = random.choice(_OF_STEPS if "done" in targets else _OF_STEPS[:3])
    body = f"{targets} = app.run({given})\n{use}"
    if random.random() < 0.5:
        body = f"for {targets} in app.iterate({given}):\n{_block(use)}"
    return _BURR.format(weigh=random.choice(["", '{"weight": 2}, ']), body=_block(body))


def generate(framework: str, seed: int) -> str:
    return (_burr if framework == "burr" else _langgraph)(Random(seed))


def _fails(text: str, path: Path) -> bool:
    with imported(text, path) as module:
        try:
            with quiet():
                for rush in (False, True):
                    module.handle(rush, str(rush))
        except (AttributeError, LookupError, TypeError, ValueError):
            return True
    return False


def survey(framework: str, seeds: range, folder: Path) -> Tally:
    """Writes every app into the folder, and checks them with one command."""
    failing = {n for n in seeds if _fails(generate(framework, n), folder / f"app_{n}.py")}
    command = [sys.executable, "-m", "burr_validate", "check", ".", "--format", "json"]
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    assert report["failures"] == []
    tally = Tally()
    for seed in seeds:
        errors = {
            ("", None): problem["rule"]
            for app in report["apps"]
            if app["target"].startswith(f"app_{seed}.py")
            for problem in app["problems"]
            if problem["severity"] == "error"
        }
        tally.count(seed, {("", None)} if seed in failing else set(), errors)
    return tally
