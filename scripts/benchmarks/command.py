"""What the command costs beside importing the app that it checks."""

import os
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


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text(APP)
        # Both sides run from compiled bytecode, as they do once installed.
        environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(Path(folder, ".bytecode"))}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def python(*arguments: str, code: int = 0) -> subprocess.CompletedProcess[str]:
            command = [sys.executable, *arguments]
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True
            )
            if done.returncode != code:
                raise RuntimeError(f"{command} gave {done.returncode}: {done.stdout}{done.stderr}")
            return done

        def check() -> None:
            if (
                "read-before-write"
                not in python("-m", "burr_validate", "check", "app.py", code=1).stdout
            ):
                raise RuntimeError("the command missed the app's mistake")

        importing, checking = best_times(lambda: python("-c", "import app"), check, rounds=8)
        trace = python("-X", "importtime", "-m", "burr_validate", "--version").stderr
    modules = [line.rpartition("|")[2].strip() for line in trace.splitlines()]
    of_burr = sum(module.partition(".")[0] == "burr" for module in modules)
    return [
        Figure("burr-validate check app.py / python -c 'import app'", checking / importing, 1.5),
        Figure("Burr's modules that --version imports", of_burr, 0, ""),
    ]
