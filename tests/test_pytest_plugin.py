"""`pytest --burr-validate`, run for real on small suites."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from tests.apps.pages import find_app

pytestmark = pytest.mark.slow

CHAT = """
from burr.core import ApplicationBuilder, State, action, default, expr, when

@action(reads=[], writes=["kind"])
def classify(state: State, kind: str) -> State:
    return state.update(kind=kind)

@action(reads=[], writes=["draft"])
def compose(state: State) -> State:
    return state.update(draft="Hello")

@action(reads=["draft"], writes=["answer"])
def reply(state: State) -> State:
    return state.update(answer=state["draft"])

@action(reads=[], writes=[])
def close(state: State, reason: str) -> State:
    return state

def chat(builder=ApplicationBuilder):
    return (
        builder()
        .with_actions(classify, compose, reply, close)
        .with_transitions(
            ("classify", "reply", when(kind="faq")),
            ("classify", "close", when(kind="spam")),
            ("classify", "compose", default),
            ("compose", "reply"),
        )
        .with_entrypoint("classify")
    )
"""

NOTES = """
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class Note(TypedDict):
    text: str
    author: str
    signed: str

def route(state: Note):
    return "sign" if state["text"] else "__end__"

def sign(state: Note):
    return {"signed": state["text"] + state["author"]}

def notes():
    return StateGraph(Note).add_node(sign).add_conditional_edges(START, route, ["sign", "__end__"])
"""


class Run(NamedTuple):
    status: int
    problems: list[str]
    summary: str


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    env = {**os.environ, "NO_COLOR": "1"}
    if env.pop("PYTHONDONTWRITEBYTECODE", None):  # Or each run would compile the frameworks anew.
        env["PYTHONPYCACHEPREFIX"] = str(tmp_path_factory.mktemp("bytecode"))
    return env


@pytest.fixture
def suite(tmp_path, environment):
    def run(*parts, flags=("--burr-validate",), autoload=False):
        (tmp_path / "test_app.py").write_text("\n".join(map(dedent, parts)))
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *(() if autoload else ("-pburr_validate",)), *flags],
            cwd=tmp_path,
            env={**environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "" if autoload else "1"},
            capture_output=True,
            text=True,
        )
        assert re.search(r"= \d+ passed[^=]*=+\n$", done.stdout), done.stdout + done.stderr
        summary = done.stdout.partition("= burr-validate =")[2]
        return Run(done.returncode, re.findall(r"(?:error|warning)\[[\w-]+\]", summary), summary)

    return run


def test_without_the_flag_nothing_is_imported(suite):
    test = """
        import sys
        def test():
            ours = {name for name in sys.modules if name.startswith(("burr", "langgraph"))}
            assert ours == {"burr_validate", "burr_validate.pytest_plugin"}
    """

    assert suite(test, flags=(), autoload=True) == (0, [], "")


def test_an_error_on_a_path_that_no_test_takes_fails_the_run_once(suite):
    run = suite(
        CHAT,
        """
        import sys, pytest
        @pytest.mark.parametrize("number", range(3))
        def test(number):
            app = chat().with_state(number=number).build()
            app.run(halt_after=["reply", "close"], inputs={"kind": "order", "reason": ""})
            assert "langgraph" not in sys.modules
        """,
    )

    assert (run.status, run.problems) == (1, ["error[read-before-write]"])
    assert "Checked 1 app: 1 error." in run.summary


def test_halts_are_united_across_builds_and_with_the_apps_own(suite):
    run = suite(
        CHAT,
        """
        import asyncio, burr_validate
        def ours():
            builder = chat(burr_validate.ApplicationBuilder).with_state(draft="")
            return builder.with_validation(halt_after=["close"])
        def test_sync():
            ours().build().step(inputs={"kind": "order"})
            ours().build().run(halt_before=["compose"], inputs={"kind": "order", "reason": ""})
        def test_async():
            async def main():
                app = await ours().abuild()
                await app.arun(halt_after=["reply"], inputs={"kind": "faq", "reason": ""})
            asyncio.run(main())
        """,
    )

    assert (run.status, run.problems) == (0, [])
    assert "Checked 1 app: no problems." in run.summary and "note:" not in run.summary


def test_burrs_calls_to_itself_add_no_halts(suite):
    run = suite(
        CHAT,
        """
        def test():
            app = chat().with_state(draft="").build()
            list(app.stream_iterate(["reply"], None, {"kind": "spam", "reason": ""}))
        """,
    )

    assert (run.status, run.problems) == (0, ["warning[dead-end]"])


def test_stopping_early_gives_only_warnings(suite):
    run = suite(
        CHAT,
        """
        def test_input():
            app = chat().with_state(draft="").build()
            app.run(halt_after=["reply", "close"], inputs={"kind": "faq"})
        def test_loop():
            builder = ApplicationBuilder().with_actions(compose).with_entrypoint("compose")
            next(builder.with_transitions(("compose", "compose")).build().iterate())
        """,
    )

    assert (run.status, run.problems) == (0, ["warning[missing-input]", "warning[endless-loop]"])


def test_an_app_is_checked_as_it_was_built(suite):
    run = suite(
        CHAT,
        """
        def test():
            queue = []
            builder = (
                ApplicationBuilder()
                .with_actions(compose, reply, close)
                .with_transitions(("close", "reply", expr("len(queue) > 0")), ("close", "compose"))
                .with_state(queue=queue)
                .with_entrypoint("close")
            )
            builder.build()
            queue.append("sends a run past compose")
            builder.with_actions(classify).with_transitions(("compose", "reply"), ("reply", "x"))
        """,
    )

    assert (run.status, run.problems) == (0, [])


@pytest.mark.parametrize("first_step, status", [("pass", 0), ("app.step({'kind': 'faq'})", 1)])
def test_state_set_before_the_first_step_is_starting_state(suite, first_step, status):
    test = f"""
        def test():
            app = chat().build()
            {first_step}
            app.update_state(app.state.update(draft=""))
    """

    assert suite(CHAT, test).status == status


def test_an_app_built_as_conftest_is_imported_is_checked(suite, tmp_path):
    (tmp_path / "conftest.py").write_text(
        CHAT + "import burr_validate; burr_validate.install(); APP = chat().build(validate=True)"
    )

    run = suite("def test(): pass")

    assert (run.status, run.problems) == (1, ["error[read-before-write]"])


def test_a_bad_start_is_found_past_the_limit_on_starts(suite):
    run = suite(
        CHAT,
        """
        def test():
            for number in range(200):
                chat().with_state(draft=str(number)).build()
            chat().build()
        """,
    )

    assert (run.status, run.problems) == (1, ["error[read-before-write]"])
    assert "over 50 ways" in run.summary


def test_an_app_that_cannot_be_checked_fails_the_run(suite):
    run = suite(
        CHAT,
        """
        import burr_validate
        def test():
            chat(burr_validate.ApplicationBuilder).with_validation(contract="gone.json").build()
        """,
    )

    assert run.status == 1
    assert re.search(r"test_app.py:\d+ could not be checked: .*gone.json", run.summary)


def test_a_sub_graph_is_checked_only_inside_its_parent(suite, tmp_path):
    apps = [
        find_app("burr/parallel.md", "parallel subgraph"),
        find_app("langgraph/subgraphs.md", "unset key subgraph schema"),
        find_app("langgraph/subgraphs.md", "subgraph inherits checkpointer"),
    ]
    files = [str(tmp_path / f"case{number}.py") for number in range(len(apps))]
    for app, file in zip(apps, files):
        Path(file).write_text(app.blocks["app"].source, "utf-8")

    run = suite(f"""
        from runpy import run_path
        def test():
            for file in {files!r}:
                run_path(file)["demonstrate"]()
    """)

    assert (run.status, run.problems) == (1, ["error[unset-key]"])
    assert "Checked 3 apps:" in run.summary


@pytest.mark.parametrize(
    "more, problems",
    [
        ("pass", ["error[unset-key]"]),
        ("asyncio.run(graph.with_config(tags=[]).ainvoke({'text': 'a', 'author': 'b'}, on))", []),
        ("graph.update_state({'configurable': {'thread_id': 'new'}}, {'author': 'b'}, 'sign')", []),
    ],
    ids=["never given", "given by another run", "put on a new thread"],
)
def test_langgraphs_initial_keys_come_from_the_real_calls(suite, more, problems):
    test = f"""
        import asyncio
        on = {{"configurable": {{"thread_id": "1"}}}}
        def test_one():
            notes().compile(InMemorySaver()).invoke({{"text": ""}}, on)
        def test_another():
            graph = notes().compile(InMemorySaver())
            {more}
    """

    run = suite(NOTES, test)

    assert (run.status, run.problems) == (len(problems), problems)


def test_a_callers_checkpointer_and_a_runs_interrupts_count(suite):
    run = suite(
        NOTES,
        """
        def ask(state: Note):
            return {"author": interrupt("Who?")}
        def test():
            inner = StateGraph(Note).add_node(ask).add_edge(START, "ask").compile()
            waiting = iter([inner])  # Out of sight of the check of `outer`.
            outer = StateGraph(Note).add_node("call", lambda state: next(waiting).invoke({}))
            outer.add_edge(START, "call")
            outer.compile(InMemorySaver()).invoke({}, {"configurable": {"thread_id": "1"}})
            outer.add_node("added_after_compile", sign)
        def test_an_interrupt_given_to_the_run_is_a_halt():
            loop = StateGraph(Note).add_node(sign).add_edge(START, "sign").add_edge("sign", "sign")
            on = {"configurable": {"thread_id": "1"}}
            graph = loop.compile(InMemorySaver())
            graph.invoke({"text": "", "author": ""}, on, interrupt_after="*")
        """,
    )

    assert (run.status, run.problems) == (0, [])


def test_the_command_and_the_plugin_agree_and_junit_shows_the_errors(suite, tmp_path, environment):
    app = """
        def main():
            graph = notes().compile()
            graph.invoke({"text": "a", "author": "b"})
            graph.invoke({"text": "a", "writer": "b"})
        if __name__ == "__main__":
            main()
    """
    (tmp_path / "app.py").write_text(NOTES + dedent(app))
    test = """
        import app, pytest
        def test():
            with pytest.raises(KeyError, match="author"):
                app.main()
    """
    command = [sys.executable, "-m", "burr_validate", "check", "app.py", "--format", "json"]

    run = suite(test, flags=("--burr-validate", "--junitxml=junit.xml"))
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)

    problems = [each for app in json.loads(done.stdout)["apps"] for each in app["problems"]]
    assert run.problems == sorted(f"{each['severity']}[{each['rule']}]" for each in problems)
    assert sorted(run.problems) == ["error[unset-key]", "warning[unused-input]"]
    assert run.status == done.returncode == 1
    junit = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (junit.get("tests"), junit.get("failures")) == ("2", "1")
    assert "error[unset-key]" in junit.find("testcase/failure").text


def test_closures_are_as_they_were_at_the_build_and_the_settings_hold(suite, tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.burr-validate]\nseverity = {"read-before-write" = "warning"}'
    )
    run = suite(
        CHAT,
        """
        def test_a_name_is_used_again():
            name = "user"
            @action(reads=["user"], writes=["line"])
            def greet(state: State) -> State:
                return state.update(line=state[name])
            builder = ApplicationBuilder().with_actions(greet).with_state(user="Ann")
            state = builder.with_entrypoint("greet").build().run(halt_after=["greet"])[2]
            for name in ("user", "line"):
                assert state[name] == "Ann"
        def test_a_broken_app():
            chat().build()
        """,
    )

    assert (run.status, run.problems) == (0, ["warning[read-before-write]"])


def test_a_baseline_of_the_commands_holds_for_the_plugin(suite, tmp_path, environment):
    (tmp_path / "app.py").write_text(CHAT + "APP = chat().build()")
    command = [sys.executable, "-m", "burr_validate", "check", "app.py"]
    subprocess.run([*command, "--write-baseline", "known.json"], cwd=tmp_path, env=environment)

    flags = ("--burr-validate", "--burr-validate-baseline=known.json")
    run = suite("import app\ndef test(): pass", flags=flags)

    assert (run.status, run.problems) == (0, [])
    assert "baseline" in run.summary


def test_a_collection_frees_an_app_and_keeps_its_problems(suite):
    run = suite(
        CHAT,
        NOTES,
        """
        import gc, pytest, weakref
        class Client: ...
        def test_burr():
            client = Client()
            freed = weakref.ref(client)
            chat().with_state(client=client).build().step(inputs={"kind": "faq"})
            del client
            gc.collect()
            assert freed() is None
        def test_langgraph():
            saver, client = InMemorySaver(), Client()
            freed = [weakref.ref(saver), weakref.ref(client)]
            notes().compile(saver)
            notes().compile().invoke({"text": "", "author": client})
            del saver, client
            gc.collect()
            assert [each() for each in freed] == [None, None]
        def test_an_app_that_lives_on_is_still_watched():
            graph = notes().compile(interrupt_after=["sign"], checkpointer=InMemorySaver())
            gc.collect()
            with pytest.raises(KeyError):
                graph.invoke({"text": "a"}, {"configurable": {"thread_id": "1"}})
        """,
    )

    assert run.problems == ["error[read-before-write]", "error[unset-key]"]


def test_the_methods_of_a_local_class_see_their_variables_as_at_the_build(suite):
    run = suite(
        CHAT,
        """
        from burr.core.parallelism import MapStates
        def test():
            action = compose
            class Drafts(MapStates):
                reads, writes = [], ["drafts"]
                def action(self, state, inputs):
                    return action
                def states(self, state, context, inputs):
                    yield state
                def reduce(self, state, states):
                    return state.update(drafts=[each["draft"] for each in states])
            builder = ApplicationBuilder().with_actions(all=Drafts(), close=close.bind(reason=""))
            app = builder.with_transitions(("all", "close")).with_entrypoint("all").build()
            action, _, state = app.run(halt_after=["close"])
            assert state["drafts"] == ["Hello"]
        """,
    )

    assert (run.status, run.problems) == (0, [])
