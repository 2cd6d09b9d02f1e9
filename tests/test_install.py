"""`install()` changes Burr for good, so each test has a process of its own. So has mypy."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import burr_validate

APP = """
import asyncio
import inspect

from burr.core import ApplicationBuilder, State, action
from burr.core.graph import Graph, GraphBuilder
from burr.core.persistence import InMemoryPersister

@action(reads=["challenges"], writes=["won"])
def win(state: State) -> State:
    return state.update(won=len(state["challenges"]))

def game(builder=ApplicationBuilder):
    return builder().with_actions(win).with_entrypoint("win")

def outcome(attempt):
    try:
        return type(attempt()).__name__
    except Exception as error:
        return type(error).__name__

def members():
    return [dict(vars(each)) for each in (ApplicationBuilder, Graph, GraphBuilder)]
"""

USER_CHAIN = """
from typing import assert_type

import pydantic
from burr.core import Application, State, action
from burr.core.persistence import InMemoryPersister
from burr.integrations.pydantic import PydanticTypingSystem

from burr_validate import ApplicationBuilder, Graph, GraphBuilder


class Game(pydantic.BaseModel):
    won: bool = False


@action(reads=[], writes=["won"])
def win(state: State) -> State:
    return state.update(won=True)


graph = GraphBuilder().with_actions(win).with_transitions(("win", "win")).build()
assert_type(graph, Graph)
assert_type(graph.validate(["won"]), list[str])
ApplicationBuilder().with_state(won=False).build(validate=True)
(
    ApplicationBuilder()
    .with_actions(win)
    .with_transitions(("win", "win"))
    .with_entrypoint("win")
    .with_identifiers(app_id="game")
    .with_hooks()
    .with_tracker("local", project="game")
    .with_state_persister(InMemoryPersister())
    .with_validation(halt_after=["win"])
    .build(validate="deep")
)
typed = ApplicationBuilder().with_typing(PydanticTypingSystem(Game)).with_state(Game())
assert_type(typed.with_graph(graph).build(validate=True), Application[Game])


async def resume() -> None:
    saved = InMemoryPersister()
    await ApplicationBuilder().initialize_from(saved, True, {}, "win").abuild(validate=True)


# Mistakes are still mistakes: mypy complains of an ignore that is not needed.
ApplicationBuilder().with_state(won=False).build(validate="shallow")  # type: ignore[arg-type]
ApplicationBuilder().with_entrypoint(7)  # type: ignore[arg-type]
"""


def printed_by(code, folder):
    script = folder / "app.py"
    script.write_text(APP + dedent(code))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_importing_and_using_the_package_changes_nothing_in_burr(tmp_path):
    code = """
        before = members()
        import burr_validate
        print(outcome(lambda: game(burr_validate.ApplicationBuilder).build(validate=True)))
        print(outcome(lambda: game().build(validate=True)))
        print(members() == before)
    """
    assert printed_by(code, tmp_path) == ["GraphValidationError", "TypeError", "True"]


def test_install_gives_the_classes_of_burr_the_same_methods(tmp_path):
    code = """
        early, graph = game(), GraphBuilder().with_actions(win).build()
        import burr_validate
        burr_validate.install()
        for flag in ({}, {"validate": False}, {"validate": True}, {"validate": "deep"}):
            print(outcome(lambda: early.build(**flag)), end=" ")
            print(outcome(lambda: asyncio.run(game().abuild(**flag))))
        print(outcome(lambda: game().build(validate="yes")))
        print(outcome(lambda: game().with_validation(ignore=["unset-key"]).build(validate="deep")))
        print(early.with_state(challenges=[1]).build(validate=True).step()[2]["won"])
        print(len(graph.validate()), graph.validate(["challenges"]))
        print(inspect.signature(game().build).parameters["validate"].default)
        print(inspect.iscoroutinefunction(ApplicationBuilder.abuild))
    """
    assert printed_by(code, tmp_path) == [
        *["Application Application"] * 2,
        *["GraphValidationError GraphValidationError"] * 2,
        "ValueError",
        "Application",
        "1",
        "1 []",
        "False",
        "True",
    ]


def test_a_second_install_changes_nothing_and_our_classes_still_work(tmp_path):
    code = """
        import burr_validate
        burr_validate.install()
        before = members()
        burr_validate.install()
        print(members() == before)

        class Announcing(InMemoryPersister):
            def save(self, *args, **kwargs):
                print("saved")

        for kind in (ApplicationBuilder, burr_validate.ApplicationBuilder):
            builder = game(kind).with_state_persister(Announcing())
            print(outcome(lambda: builder.build(validate="deep")))
            builder.with_state(challenges=[]).build(validate="deep").step()
    """
    assert printed_by(code, tmp_path) == ["True", *["GraphValidationError", "saved"] * 2]


def test_a_users_chain_passes_mypy(tmp_path):
    package = Path(burr_validate.__file__).parent
    (tmp_path / "app.py").write_text(USER_CHAIN)
    # mypy cannot follow every kind of editable install, and refuses site-packages on this path.
    in_checkout = (package.parent / "pyproject.toml").exists()
    path = {"MYPYPATH": str(package.parent)} if in_checkout else {}

    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy",
            "--warn-unused-ignores",
            "--follow-imports=silent",
            "app.py",
        ],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env={**os.environ, **path},
    )

    assert (package / "py.typed").exists()
    assert done.returncode == 0, done.stdout + done.stderr
