"""Compares what the bare command says of apps and their callers with real calls of them."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from types import ModuleType

from tests.differential.called_apps import generate
from tests.differential.comparison import Tally, imported
from tests.differential.nested_values import TEXTS
from tests.differential.truth import OracleError, quiet

# The least share of real failures that the command must find.
TARGET = 0.9


def fails(caller: ModuleType, key: str | None) -> bool:
    """Whether any call of any handler raises. Only the slip, which concerns `key`, can do that."""
    handlers = [each for name, each in vars(caller).items() if name.startswith("handle_")]
    for handler, text, rush in product(handlers, TEXTS, (False, True)):
        try:
            with quiet():
                handler(text, rush)
        except (KeyError, AttributeError, TypeError, ValueError) as error:
            words = ("title", "tittle", "NoneType") if key == "ticket" else (key,)
            if not any(word and word in str(error) for word in words):
                raise OracleError(f"{caller.__name__} fails, and not by its slip") from error
            return True
    return False


def survey(framework: str, seeds: range, folder: Path) -> Tally:
    """Writes every app and caller into the folder, and checks it with one command."""
    failures = {}
    for seed in seeds:
        made = generate(framework, seed, f"app_{seed}")
        with imported(made.app, folder / f"app_{seed}.py"):
            with imported(made.caller, folder / f"caller_{seed}.py") as caller:
                failures[seed] = {("", made.key)} if fails(caller, made.key) else set()
    command = [sys.executable, "-m", "burr_validate", "check", ".", "--format", "json"]
    report = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    if report["failures"]:
        raise OracleError(f"the command could not load {report['failures']}")
    tally = Tally()
    for seed in seeds:
        names = (f"app_{seed}.py", f"caller_{seed}.py")
        errors = {
            ("", key): problem["rule"]
            for app in report["apps"]
            if app["target"].startswith(names)
            for problem in app["problems"]
            if problem["severity"] == "error"
            for key in problem["keys"] or [None]
        }
        tally.count(seed, failures[seed], errors)
    return tally
