"""Code that takes a run's results or answers its pauses. Each case is also run for real."""

import asyncio
import json
import subprocess
import sys
from textwrap import dedent, indent

import pytest

from tests.differential.comparison import imported
from tests.differential.truth import quiet

pytestmark = pytest.mark.slow
pytest.importorskip("langgraph.version", minversion="1.2")

GRAPH = """\
import asyncio, json
from typing import TypedDict
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

model = FakeListChatModel(responses=["Six."])
PAID = []

class Bill(MessagesState, total=False):
    approved: bool
    receipt: str

def draft(state):
    return {{"messages": [model.invoke(state["messages"])]}}

def pay(state):
    {pay}

def file(state):
    return {{"receipt": "filed"}}

builder = StateGraph(Bill).add_sequence([draft, pay]).add_node(file).add_edge(START, "draft")
builder.add_conditional_edges("pay", lambda state: "file" if state["approved"] else "__end__")
app = builder.compile(InMemorySaver())
start, config = {{"messages": ["Hello"]}}, {{"configurable": {{"thread_id": "1"}}}}

async def main():
{body}
"""
DESK = """\
from burr.core import ApplicationBuilder, action, default, expr

@action(reads=[], writes=["text"])
def draft(state):
    return state.update(text="Six.")

@action(reads=[], writes=["approved"])
def review(state, answer):
    {pay}

builder = ApplicationBuilder().with_actions(draft, review, send=draft, drop=draft)
builder.with_transitions(("draft", "review"), ("review", "send", expr("approved")))
builder.with_transitions(("review", "drop", default)).with_entrypoint("draft")

async def main():
    app = builder.build()
    app.run(halt_before=["review"])
{body}
"""
PLAIN = 'return {"approved": True}'
STORES = 'return {"approved": interrupt({"question": "Pay?"})}'
RESUME = "app.invoke(start, config)\napp.invoke(Command(resume={}), config)".format
REVIEW = 'app.run(halt_after=["send", "drop"], inputs={{"answer": {}}})'.format
EVENTS = "async for event in app.astream_events(start, config):\n    {}".format
TOKENS = 'for token, about in app.stream(start, config, stream_mode="messages"):\n    {}'.format
UPDATES = "for chunk in app.stream(start, config):\n    {}".format

# Each case has its app, the body of the step that decides, the caller, and what is reported.
RAISING = {
    "never awaited": (GRAPH, PLAIN, 'app.ainvoke(start, config)["receipt"]', "async-mismatch"),
    "sync call awaited": (GRAPH, PLAIN, "await app.invoke(start, config)", "async-mismatch"),
    "plain loop, async stream": (
        *(GRAPH, PLAIN, "for chunk in app.astream(start, config):\n    print(chunk)"),
        "async-mismatch",
    ),
    "last chunk taken for the state": (
        *(GRAPH, PLAIN, UPDATES('last = chunk\nprint(last["receipt"])'), "misread-result"),
    ),
    "pause written as JSON": (
        *(GRAPH, STORES, UPDATES("print(json.dumps(chunk.get('__interrupt__')))")),
        "misread-result",
    ),
    "pair taken for a message": (
        GRAPH,
        PLAIN,
        'for token in app.stream(start, config, stream_mode="messages"):\n    token.content',
        "misread-result",
    ),
    "token taken for a dict": (GRAPH, PLAIN, TOKENS('token["content"]'), "misread-result"),
    "node of the graph's own event": (
        *(GRAPH, PLAIN, EVENTS('event["metadata"]["langgraph_node"]'), "misread-result"),
    ),
    "chunk of an event that has none": (
        GRAPH,
        PLAIN,
        EVENTS('if event["event"] == "on_chat_model_end":\n        event["data"]["chunk"]'),
        "misread-result",
    ),
    "values called": (
        *(GRAPH, PLAIN, "app.invoke(start, config)\napp.get_state(config).values()"),
        "misread-result",
    ),
    "payload in a snapshot": (
        GRAPH,
        STORES,
        'app.invoke(start, config)\napp.get_state(config).tasks[0].interrupts[0].value["text"]',
        "misread-result",
    ),
    "app from a parameter": (
        GRAPH,
        PLAIN,
        dedent("""\
        def follow(graph):
            for chunk in graph.stream(start, config, stream_mode=["updates"]):
                chunk.items()
        [follow][len(PAID)](app)"""),
        "misread-result",
    ),
    "result read at a pause": (
        *(GRAPH, STORES, 'app.invoke(start, config)["receipt"]', "read-before-write"),
    ),
    "input of the wrong shape": (
        *(DESK, 'return state.update(approved=answer["ok"])', REVIEW('"yes"'), "invalid-resume"),
    ),
    "triple taken for the state": (
        *(DESK, "return state.update(approved=answer)", REVIEW(True) + '["text"]'),
        "misread-result",
    ),
}
SILENT = {
    "dropped coroutine": (GRAPH, PLAIN, "app.astream(start, config)", "async-mismatch"),
    "stored refusal": (GRAPH, STORES, RESUME('"no"'), "ignored-rejection"),
    "refusal made a bool": (
        *(GRAPH, 'return {"approved": bool(interrupt("Pay?"))}', RESUME('{"ok": False}')),
        "ignored-rejection",
    ),
    "annotated refusal": (
        GRAPH,
        'answer: bool = interrupt("Pay?")\n    return {"approved": answer}',
        RESUME('"reject"'),
        "ignored-rejection",
    ),
    "refusal as an input": (
        *(DESK, "return state.update(approved=answer)", REVIEW('"no"'), "ignored-rejection"),
    ),
    "next compared with a name": (
        *(GRAPH, STORES, 'app.invoke(start, config)\nprint(app.get_state(config).next == "pay")'),
        "misread-result",
    ),
    "stale name in next": (
        *(GRAPH, STORES, 'app.invoke(start, config)\nprint("ask" in app.get_state(config).next)'),
        "unknown-name",
    ),
    "stale name in a match": (
        GRAPH,
        PLAIN,
        UPDATES('for name in chunk:\n        match name:\n            case "write": pass'),
        "unknown-name",
    ),
    "misspelt kind of event": (
        *(GRAPH, PLAIN, EVENTS('print(event["event"] == "on_model_stream")'), "unknown-name"),
    ),
    "misspelt mode": (
        *(GRAPH, PLAIN, 'list(app.stream(start, config, stream_mode="update"))', "unknown-name"),
    ),
    "stale action": (
        DESK,
        "return state.update(approved=answer)",
        f'done, _, _ = {REVIEW(True)}\nprint(done.name == "mail")',
        "unknown-name",
    ),
    "null thread": (
        *(GRAPH, PLAIN, 'app.invoke(start, {"configurable": {"thread_id": None}})'),
        "missing-thread-id",
    ),
}
SOUND = {
    "false refusal": (GRAPH, STORES, RESUME(False)),
    "only a yes": (GRAPH, STORES, RESUME('"yes"')),
    "compared word": (GRAPH, 'return {"approved": interrupt("Pay?") == "yes"}', RESUME('"no"')),
    "guard and field": (
        GRAPH,
        'answer = interrupt("Pay?")\n    return {"approved": answer["ok"] if answer else False}',
        RESUME('{"ok": False}'),
    ),
    "either shape of answer": (
        GRAPH,
        'it = interrupt("Pay?")\n    return {"approved": it["ok"] if isinstance(it, dict) else it}',
        RESUME(True),
    ),
    "names of two releases": (
        GRAPH,
        PLAIN,
        TOKENS('about["langgraph_node"] in ("agent", "draft")'),
    ),
    "own labels beside the nodes": (
        GRAPH,
        PLAIN,
        'shown = [{"by": "desk"}]\n'
        + TOKENS('shown.append({"by": about["langgraph_node"]})\n    shown[-1]["by"] == "desk"'),
    ),
    "duck typing": (
        GRAPH,
        STORES,
        UPDATES('[it.get("receipt") for it in chunk.values() if hasattr(it, "get")]'),
    ),
    "flag from a test": (
        GRAPH,
        STORES,
        dedent("""\
        for chunk in app.stream(start, config):
            is_pause = False
            if "__interrupt__" in chunk:
                is_pause = True
            for update in chunk.values():
                if not is_pause:
                    update.get("receipt")"""),
    ),
    "earlier chunk kept": (
        GRAPH,
        PLAIN,
        dedent("""\
        first = None
        for chunk in app.stream(start, config):
            if "draft" in chunk:
                first = chunk["draft"]
            if "file" in chunk:
                first["messages"]
        first["messages"]"""),
    ),
    "first and last by place": (
        *(
            GRAPH,
            PLAIN,
            'seen = list(app.stream(start, config))\nseen[0]["draft"], seen[-1]["file"]',
        ),
    ),
    "first by next": (GRAPH, PLAIN, 'next(app.stream(start, config))["draft"]'),
    "last state": (
        GRAPH,
        PLAIN,
        'for it in app.stream(start, config, stream_mode="values"):\n    pass\nit["receipt"]',
    ),
    "updates merged": (
        GRAPH,
        PLAIN,
        "seen = {}\n" + UPDATES('seen.update(chunk)\nseen["draft"], seen["file"]["receipt"]'),
    ),
    "first pass by a count": (
        GRAPH,
        PLAIN,
        'for at, it in enumerate(app.stream(start, config)):\n    if at == 0:\n        it["draft"]',
    ),
    "stream after the resume": (
        GRAPH,
        STORES,
        dedent("""\
        app.invoke(start, config)
        for chunk in app.stream(Command(resume=True), config):
            for update in chunk.values():
                update.get("receipt")"""),
    ),
    "pause looked up in a snapshot": (
        GRAPH,
        STORES,
        dedent("""\
        result = app.invoke(start, config)
        if not app.get_state(config).next:
            result["receipt"]
        result["__interrupt__"][0].value["question"]"""),
    ),
    "tokens by kind": (
        GRAPH,
        PLAIN,
        EVENTS('if event["event"] == "on_chat_model_stream":\n        event["data"]["chunk"].text'),
    ),
    "awaited by gather": (
        *(GRAPH, PLAIN, '(await asyncio.gather(app.ainvoke(start, config)))[0]["receipt"]'),
    ),
    "second format": (
        GRAPH,
        PLAIN,
        'for part in app.stream(start, config, version="v2"):\n    part["type"], part["data"]',
    ),
}
CASES = {**RAISING, **SILENT, **{name: (*case, None) for name, case in SOUND.items()}}


def text_of(name):
    template, pay, body, _ = CASES[name]
    return template.format(pay=pay, body=indent(body, "    "))


def file_of(name):
    return f"case_{list(CASES).index(name)}.py"


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consumers")
    for name in CASES:
        (folder / file_of(name)).write_text(text_of(name))
    command = [sys.executable, "-m", "burr_validate", "check", ".", "--format", "json"]
    done = subprocess.run([*command, "--no-cache"], cwd=folder, capture_output=True)
    report = json.loads(done.stdout)
    assert report["failures"] == []
    return {app["target"].partition(":")[0]: app["problems"] for app in report["apps"]}


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("name", CASES)
def test_the_report_agrees_with_a_real_run(name, reported, tmp_path):
    error = None
    with imported(text_of(name), tmp_path / file_of(name)) as module, quiet():
        try:
            asyncio.run(module.main())
        except (AttributeError, LookupError, TypeError) as raised:
            error = repr(raised)

    problems, rule = reported[file_of(name)], CASES[name][-1]
    assert (error is not None) == (name in RAISING), error
    assert [each["rule"] for each in problems] == [rule] * bool(rule), problems
