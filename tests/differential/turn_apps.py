"""Apps that get two turns, and what real runs show of the second.

Each turn searches in a loop with a limit, and logs its text. A second turn is sound if it searches
as often as the first, and no text is in the log twice.
"""

import json
import subprocess
import sys
from pathlib import Path
from random import Random

from tests.differential.comparison import Tally, imported
from tests.differential.truth import OracleError, quiet
from tests.differential.vocabulary import indented

TARGET = 0.9
_RULES = ("stale-state", "duplicated-update")
_LANGGRAPH = """\
import operator
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

SEARCHED = []


class State(TypedDict, total=False):
    text: str
    tries: {kind}
    log: Annotated[list, operator.add]


def read(state):
    return dict({first})


def search(state):
    SEARCHED.append(state["text"])
    return dict(tries={count})


def answer(state):
    return dict(log=["done"], {last})


def route(state):
    return "search" if {test} else "answer"


graph = StateGraph(State).add_node(read).add_node(search).add_node(answer)
graph.add_edge(START, "read").add_conditional_edges("read", route)
app = graph.add_conditional_edges("search", route).compile({store})
"""
_BURR = """\
import uuid

from burr.core import ApplicationBuilder, action, expr
from burr.core.persistence import SQLitePersister

SEARCHED = []
store = SQLitePersister(":memory:")
store.initialize()


@action(reads=[], writes=["text", "tries"])
def read(state, text: str):
    return state.update(text=text, {first})


@action(reads=["text", "tries"], writes=["tries"])
def search(state):
    SEARCHED.append(state["text"])
    return {count}


@action(reads=[], writes=["tries"])
def answer(state):
    return state.update({last})


def build(name):
    return (
        ApplicationBuilder()
        .with_actions(read, search, answer)
        .with_transitions(
            (["read", "search"], "search", expr("{test}")),
            (["read", "search"], "answer"),
            {back}
        )
        .initialize_from(store, {resumes}, dict(tries=0), "read")
        .with_state_persister(store)
        .with_identifiers(app_id=name, partition_key="desk")
        .build()
    )
"""
_THREADS = ('"desk"', '"desk"', '"desk"', "str(uuid.uuid4())", "text")


def _resets(rng: Random, *places: str) -> dict[str, str]:
    chosen = rng.choice([*places, None, None])
    return {place: "tries=0" * (place == chosen) for place in places}


def _driven(rng: Random, turn: list[str], carried: bool) -> str:
    """`main`, which gives two texts to the turn. With `carried`, it hands the log on too."""
    style = rng.choice(["loop", "helper in a loop", "helper twice"])
    if style == "loop":
        lines = ["log = []", 'for text in ["a", "b"]:', *indented(turn), "return log"]
        return "\n".join(["def main():", *indented(lines)])
    helper = [f"def ask(text{', log' * carried}):", *indented([*turn, "return log"])]
    calls = [f"log = ask({text}{', log' * carried})" for text in ('"a"', '"b"', "text")]
    body = calls[:2] if style == "helper twice" else ['for text in "a", "b":', f"    {calls[2]}"]
    return "\n".join([*helper, "", "", "def main():", *indented(["log = []", *body, "return log"])])


def _langgraph(rng: Random) -> str:
    adds, limit = rng.random() < 0.3, rng.randint(1, 3)
    resets, tries = _resets(rng, "first", "last", "given"), 'state.get("tries", 0)'
    app = _LANGGRAPH.format(
        kind="Annotated[int, operator.add]" if adds else "int",
        count="1" if adds else f"{tries} + 1",
        test=rng.choice([f"{tries} < {limit}", f"not {tries} >= {limit}", f"{limit} > {tries}"]),
        store=rng.choice(["InMemorySaver()"] * 4 + [""]),
        **resets,
    )
    sent = rng.choice(["[text]", "[text]", "log + [text]", "[*log, text]"])
    turn = [
        f'config = {{"configurable": {{"thread_id": {rng.choice(_THREADS)}}}}}',
        f'log = app.invoke(dict(text=text, log={sent}, {resets["given"]}), config)["log"]',
    ]
    return f"{app}\n\n{_driven(rng, turn, 'log' in sent)}\n"


def _burr(rng: Random) -> str:
    app = _BURR.format(
        count=rng.choice(["state.increment(tries=1)", 'state.update(tries=state["tries"] + 1)']),
        test=f"tries < {rng.randint(1, 3)}",
        back=rng.choice(['("answer", "read"),'] * 2 + [""]),
        resumes=rng.random() < 0.7,
        **_resets(rng, "first", "last"),
    )
    turn = [
        f"app = build({rng.choice(_THREADS)})",
        'app.run(halt_after=["answer"], inputs={"text": text})',
        "log = []",
    ]
    return f"{app}\n\n{_driven(rng, turn, False)}\n"


def generate(framework: str, seed: int) -> str:
    rng = Random(f"turns {framework} {seed}")
    source = _burr(rng) if framework == "burr" else _langgraph(rng)
    return f'{source}\n\nif __name__ == "__main__":\n    main()\n'


def faults(source: str, file: Path) -> set[str]:
    """The rules that the real second turn calls for."""
    with imported(source, file) as module, quiet():
        log = module.main()
    is_stale = module.SEARCHED.count("b") < module.SEARCHED.count("a")
    return {rule for rule, is_met in zip(_RULES, (is_stale, log.count("a") > 1)) if is_met}


def survey(framework: str, seeds: range, folder: Path) -> Tally:
    """Writes every app into the folder, and checks it with one command."""
    truth = {seed: faults(generate(framework, seed), folder / f"turns_{seed}.py") for seed in seeds}
    command = [sys.executable, "-m", "burr_validate", "check", ".", "--format", "json"]
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    if report["failures"]:
        raise OracleError(f"the command could not load {report['failures']}")
    tally = Tally()
    for seed in seeds:
        apps = [app for app in report["apps"] if app["target"].startswith(f"turns_{seed}.py")]
        rules = {problem["rule"] for app in apps for problem in app["problems"]} & {*_RULES}
        tally.count(seed, {("", each) for each in truth[seed]}, {("", it): it for it in rules})
    return tally
