"""Checks the example apps in the installed apache-burr wheel, with no API key and no network.

1. `Graph.validate` passes each app.
2. Each initial key and each declared write is removed in turn. Every removal that leaves a declared
   read unset must be caught, and no other.
3. `burr-validate check --stub-missing-imports` on the folder finds each app, with no error, and
   reads at least 90% of their actions in full.

It exits with 1 on any miss.
"""

import copy
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.loading import scratch
from burr_validate.loading.child import ChildProcess
from burr_validate.loading.jobs import Job, Named
from burr_validate.loading.retrying import load
from burr_validate.loading.steps import Steps

APPS = (
    "deep-researcher",
    "email-assistant",
    "hello-world-counter",
    "multi-modal-chatbot",
    "streaming-fastapi",
)
SHARE_READ_IN_FULL = 0.9
SECONDS = 300


class Trial(NamedTuple):
    actions: list[str]
    removals: int
    harmful: int  # The removals that leave a read unset.
    misses: list[str]


def _without_write(action: Any, key: str) -> Any:
    changed = copy.copy(action)
    writes = [written for written in action.writes if written != key]
    changed.__class__ = type(type(action).__name__, (type(action),), {"writes": writes})
    return changed


def _removals(actions: list[Any], keys: list[str]) -> Iterator[tuple[str, str, list, list]]:
    for key in keys:
        yield f"initial key `{key}`", key, actions, [other for other in keys if other != key]
    for action in actions:
        for key in action.writes:
            changed = [_without_write(a, key) if a is action else a for a in actions]
            yield f"write of `{key}` in `{action.name}`", key, changed, keys


def in_child(job: Job) -> Trial | Diagnostic:
    """The loader patches Burr, and confines the process that it runs in."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        process = multiprocessing.Process(target=_serve, args=(job, theirs, folder))
        process.start()
        theirs.close()
        trial = ours.recv()
        process.join()
    return trial


def _serve(job: Job, pipe: Connection, folder: str) -> None:
    os.environ[scratch.VARIABLE] = folder
    pipe.send(try_declarations(ChildProcess(job, pipe.fileno(), is_confined=True)))


def try_declarations(child: ChildProcess) -> Trial | Diagnostic:
    loaded = load(child.job, Steps(lambda step: None, SECONDS, {}), child.confinement)
    if loaded.failures:
        return loaded.failures[0]

    from burr_validate import Graph
    from burr_validate.frameworks.burr.setup import setup_of

    app = setup_of(loaded.apps[0].target)
    actions, transitions, keys = app.graph.actions, app.graph.transitions, list(app.state or ())
    read = {
        key for reader in [*actions, *(t.condition for t in transitions)] for key in reader.reads
    }
    misses = Graph(actions, transitions).validate(keys)
    removals = list(_removals(actions, keys))
    harmful = 0
    for removed, key, left, seeded in removals:
        is_unset = key in read and key not in seeded and not any(key in a.writes for a in left)
        said = Graph(left, transitions).validate(seeded)
        harmful += is_unset
        if is_unset and not any(repr(key) in entry for entry in said):
            misses.append(f"removing the {removed} was not caught")
        elif said and not is_unset:
            misses.append(f"removing the {removed} is harmless, but gave: {said[0]}")
    return Trial([action.name for action in actions], len(removals), harmful, misses)


def try_command(folder: Path, actions: dict[str, list[str]]) -> Iterator[str]:
    command = ["-m", "burr_validate", "check", "--stub-missing-imports", "--no-cache"]
    done = subprocess.run(
        [sys.executable, *command, "--format", "json", "--timeout", str(SECONDS), str(folder)],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        yield f"the command exited with {done.returncode}. {done.stderr}"
    results = json.loads(done.stdout or '{"apps": [], "failures": []}')
    yield from (f"the command failed on {failure}" for failure in results["failures"])
    apps = {"/".join(app["target"].split("/")[-2:]): app for app in results["apps"]}
    print(f"\nThe command found {len(apps)} apps.")
    for target, app in apps.items():
        print(f"  {target}")
        for problem in app["problems"]:
            print(f"    {problem['severity']}[{problem['rule']}] {problem['message']}")
        for gap in app["unchecked"]:
            print(f"    unchecked: `{gap['action']}`: {gap['reason']}")
    total = sum(map(len, actions.values()))
    in_full = 0
    for name, its_actions in actions.items():
        if app := apps.get(f"{name}/application.py:application"):
            in_full += len(set(its_actions) - {gap["action"] for gap in app["unchecked"]})
        else:
            yield f"the command did not find {name}"
    print(f"Read in full: {in_full} of the five apps' {total} actions ({in_full / total:.0%}).")
    if in_full < SHARE_READ_IN_FULL * total:
        yield f"less than {SHARE_READ_IN_FULL:.0%} of the actions were read in full"


def main() -> int:
    folder = Path(find_spec("burr").origin).resolve().parent / "examples"
    jobs = [
        Job(
            folder / name / "application.py",
            name,
            names=[Named("application", name)],
            stub_missing_imports=True,
        )
        for name in APPS
    ]
    misses, actions = [], {}
    for name, trial in zip(APPS, map(in_child, jobs)):
        if isinstance(trial, Diagnostic):
            misses.append(f"{name} did not load: {trial.message}")
            continue
        actions[name] = trial.actions
        misses += [f"{name}: {miss}" for miss in trial.misses]
        print(
            f"{name}: {len(trial.actions)} actions; {trial.harmful} of {trial.removals} removals"
            f" leave a read unset; {len(trial.misses)} misses"
        )
    if actions:
        misses += try_command(folder, actions)
    for miss in misses:
        print(f"MISS: {miss}", file=sys.stderr)
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
