import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from burr_validate.cli.main import main
from burr_validate.workspace.pool import preload

# `reply` reads `draft`, which only `compose` writes. An action that runs leaves a file behind.
STEPS = """
from pathlib import Path
from burr.core import ApplicationBuilder, GraphBuilder, State, action, default, expr, when

@action(reads=[], writes=["kind"])
def classify(state: State, kind: str) -> State:
    Path("an-action-ran").touch()
    return state.update(kind=kind)

@action(reads=[], writes=["draft"])
def compose(state: State) -> State:
    return state.update(draft="Hello")

@action(reads=["draft"], writes=["sent"])
def reply(state: State) -> State:
    return state.update(sent=state["draft"])

KIND = {"kind": "faq"}
ACTIONS = classify, compose, reply
SOUND = ("classify", "compose"), ("compose", "reply")
SKIPPING = ("classify", "reply", when(kind="faq")), *SOUND
"""

NODES = """
from pathlib import Path
from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class Order(TypedDict):
    item: str
    total: int

def price(state: Order):
    Path("an-action-ran").touch()
    return {"total": 3}

def misspelt(state: Order):
    return {"totl": 3}
"""

# The shorthands that the tests' sources may use.
_SHORTHANDS = {
    "$STEPS": STEPS,
    "$NODES": NODES,
    "$GOOD": "$BUILDER.with_transitions(*SOUND).with_entrypoint('classify')",
    "$BAD": "$BUILDER.with_transitions(*SKIPPING).with_entrypoint('classify')",
    "$BUILDER": "ApplicationBuilder().with_actions(*ACTIONS)",
    "$PRICE": "StateGraph(Order).add_node('price', price).add_edge(START, 'price')",
    "$TYPO": "StateGraph(Order).add_node('price', misspelt).add_edge(START, 'price')",
}


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)

    @property
    def rules(self):
        """Each app's target, with the rules that it breaks. Nothing may have failed."""
        assert self.data["failures"] == []
        return self.checked

    @property
    def checked(self):
        apps = self.data["apps"]
        assert len({app["target"] for app in apps}) == len(apps)
        return {app["target"]: [problem["rule"] for problem in app["problems"]] for app in apps}

    @property
    def failures(self):
        return {failure["target"]: json.dumps(failure) for failure in self.data["failures"]}

    @property
    def notes(self):
        return "\n".join(note for app in self.data["apps"] for note in app["notes"])


class Project:
    """A project in the working folder, and the command to run on it."""

    def __init__(self, folder: Path, capsys):
        self.folder, self._capsys = folder, capsys
        self._written = set()

    def write(self, files):
        for name, text in files.items():
            text = textwrap.dedent(text)
            for shorthand, source in _SHORTHANDS.items():
                text = text.replace(shorthand, source)
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")
            self._written.add(name)

    def new_files(self):
        files = (path for path in self.folder.parent.rglob("*") if path.is_file())
        return {Path(os.path.relpath(f, self.folder)).as_posix() for f in files} - self._written

    def run(self, *arguments):
        """In this process, where the frameworks are imported already, which is quick."""
        try:
            code = main(arguments)
        except SystemExit as exit:
            code = exit.code
        return Run(code, *self._capsys.readouterr())

    def check(self, *arguments):
        return self.run("check", "--format", "json", *arguments)

    def shell(self, *arguments, python=(), **options):
        """In a new interpreter, as a user runs it."""
        command = [sys.executable, *python, "-m", "burr_validate", *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(command, text=True, timeout=120, **options)
        return Run(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    preload(["burr", "langgraph"])
    for name in ("home", "temporary", "project/.git"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.chdir(tmp_path / "project")
    return Project(tmp_path / "project", capsys)
