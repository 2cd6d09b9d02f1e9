"""A check runs none of the user's code, and does a bounded amount of work on any body."""

import functools
import sys

import pytest

from burr_validate import check
from burr_validate.interpreter import wrappers
from burr_validate.interpreter.api import NO_KEYWORDS, Call, Execution, Overlay
from burr_validate.project.files import Sources

SPY = """
import contextlib
from typing import TypedDict
from burr.core import ApplicationBuilder, action
from langgraph.graph import START, StateGraph

RAN = []

def spy(name, answer):
    return lambda *args: RAN.append(name) or answer

class Meta(type):
    __eq__, __hash__ = spy("class ==", False), type.__hash__
    __instancecheck__ = spy("isinstance", False)
    __subclasscheck__ = spy("issubclass", False)

class Spy:
    __class__ = property(spy("__class__", object))
    __len__, __bool__, __eq__ = spy("len", 1), spy("bool", True), spy("==", False)
    __getattr__, __getitem__ = spy("getattr", None), spy("getitem", 1)
    __iter__, __contains__ = spy("iter", iter(())), spy("in", True)
    __repr__, __str__, __hash__ = spy("repr", ""), spy("str", ""), object.__hash__
    __enter__, __exit__ = spy("enter", 1), spy("exit", False)

    def __init_subclass__(cls):
        RAN.append("subclass")

    def __call__(self, state):
        return {{"out": 1}}

class Refusal(Exception, metaclass=Meta):
    pass

it = Spy()

def body(state):
{body}
    return 1

@action(reads=[], writes=["out"])
def act(state):
    return state.update(out=body(state))

class State(TypedDict):
    out: int

burr = ApplicationBuilder().with_actions(act).with_entrypoint("act")
graph = StateGraph(State).add_node("a", it).add_edge(START, "a").compile()
"""
USES = """
    print(it["model"], it.model, len(it), it == 1, 1 in it, f"{it}", [*it], it or 2, it(state))
    for each in it:
        print(isinstance(each, Refusal), isinstance(it, Spy), hasattr(it, "model"))
    with it, contextlib.suppress(Refusal):
        print(state.get("out"), {"a": it}, [it, it].count(it))
    @it
    def inner():
        pass
    class Child(Spy):
        pass
    class Holder:
        held = it
    match it:
        case Spy(1) | [1] | {"a": 1}:
            pass
    try:
        if state.get("out"):
            raise Refusal()
        int(it)
    except (Refusal, it):
        pass
"""


def test_a_check_runs_no_special_method_of_an_object_that_a_body_uses(load):
    app = load(SPY.format(body=USES))
    app.RAN.clear()
    check(app.burr)
    assert app.RAN == []


def test_a_check_runs_no_special_method_of_a_node_that_is_an_object(load):
    app = load(SPY.format(body=""))
    app.RAN.clear()
    report = check(app.graph)
    assert (app.RAN, report.problems, report.unchecked) == ([], [], [])


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14 on")
def test_a_lazy_annotation_is_not_evaluated_and_hides_no_read(load):
    app = load("""
        from typing import TypedDict
        from langgraph.graph import START, StateGraph

        RAN = []

        class State(TypedDict):
            draft: str

        def text(state, client: NotImported | None = None) -> RAN.append("annotation"):
            return state["draft"]

        graph = StateGraph(State).add_node("a", lambda s: text(s) and {}).add_edge(START, "a")
        """)
    report = check(app.graph, initial_state_keys=[])
    assert ([p.rule for p in report.problems], app.RAN) == (["unset-key"], [])


def test_each_kind_of_wrapper_is_looked_under():
    class Worker:
        def work(self):
            pass

        def __call__(self):
            pass

    wrapped = functools.lru_cache(functools.partial(Worker().work))
    assert wrappers.innermost(wrapped) is Worker.work
    assert wrappers.innermost(Worker()) is Worker.__call__
    assert wrappers.innermost(Worker) is Worker


def test_a_wrapper_of_itself_is_not_followed_for_ever():
    def function():
        pass

    function.__wrapped__ = function
    assert wrappers.innermost(function) is function


def test_a_long_helper_that_state_cannot_reach_takes_little_of_the_budget(load):
    calls = "".join(f"    total += part({number}, text)\n" for number in range(2000))
    app = load(
        "def part(number, text):\n    return number if text else 0\n"
        f"def score(text):\n    total = 0\n{calls}    return total\n"
        "def body():\n    return [score(input()) for _ in range(20)]\n"
    )
    execution = Execution(Sources(), Overlay())
    execution.returns(app.body, Call([], NO_KEYWORDS))
    assert execution.budget.spent < 1000 and not execution.findings.gaps


def test_a_helper_too_long_to_read_leaves_a_key_that_may_be_none_unchecked(load):
    lines = "    count = 1\n" * 3000
    app = load(
        "from burr.core import ApplicationBuilder, action\n"
        f"def shout(text):\n{lines}    return text.upper()\n"
        "@action(reads=['note'], writes=['out'])\n"
        "def act(state):\n    return state.update(out=shout(state['note']))\n"
        "builder = lambda: ApplicationBuilder().with_actions(act).with_entrypoint('act')\n"
    )
    with_none, with_text = (check(app.builder().with_state(note=v)) for v in (None, "text"))
    assert [each.action for each in with_none.unchecked] == ["act"]
    assert not (with_none.problems or with_text.problems or with_text.unchecked)


def test_a_read_inside_a_library_is_reported_at_the_line_that_calls_it(load, tmp_path, monkeypatch):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "drafting.py").write_text("def draft_of(state):\n    return state['draft']\n")
    monkeypatch.syspath_prepend(installed)
    monkeypatch.delitem(sys.modules, "drafting", raising=False)
    app = load(
        "from burr.core import ApplicationBuilder, action\n"
        "from drafting import draft_of\n"
        "@action(reads=['draft'], writes=['out'])\n"
        "def act(state):\n"
        "    return state.update(out=draft_of(state))\n"
        "builder = ApplicationBuilder().with_actions(act).with_entrypoint('act')\n"
    )
    (problem,) = check(app.builder).problems
    assert (problem.location.file, problem.location.line) == (app.__file__, 5)
