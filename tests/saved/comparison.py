"""Pauses a real run, changes the graph, asks the checker, and then really resumes."""

import contextlib
import importlib.util
import io
import logging
import random
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

from burr_validate import check
from burr_validate.config.options import Draft
from burr_validate.engine.checking import check_app
from tests.saved import burr_deploys, langgraph_deploys

DEPLOYS = {"burr": burr_deploys, "langgraph": langgraph_deploys}
_MODULE = "deployed_app"  # Both versions have one name, as a stored class keeps it.


class Trial(NamedTuple):
    change: str
    is_broken: bool
    saved: list  # The problems of `stranded-run`, by each of the two ways.
    against: list | None  # None for a failed run, which rests where no snapshot looks.
    of_itself: list  # What the old graph has against its own runs and its own snapshot.


@contextlib.contextmanager
def imported(file, source):
    file.write_text(source)
    spec = importlib.util.spec_from_file_location(_MODULE, file)
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(spec)
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            spec.loader.exec_module(module)
            yield module
    finally:
        logging.disable(logging.NOTSET)
        del sys.modules[_MODULE]


def snapshot_of(target, options):
    return check_app(target, {**options, "against": Draft.WANTED})[0].document


def trial(framework, seed):
    deploys = DEPLOYS[framework]
    change = list(deploys.CHANGES)[seed % len(deploys.CHANGES)]
    old, new = deploys.versions(random.Random(seed), change)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs, snapshot = folder / "runs.db", folder / "snapshot.json"
        store = deploys.open_store(runs)

        def stranded(module, **option):
            report = check(deploys.target(module, store), **module.OPTIONS, **option)
            return [each for each in report.problems if each.rule == "stranded-run"]

        with imported(folder / "old.py", old.source()) as module:
            deploys.pause(module, store)
            snapshot.write_text(snapshot_of(deploys.target(module, store), module.OPTIONS))
            of_itself = stranded(module, saved=runs, against=snapshot)
        with imported(folder / "new.py", new.source()) as module:
            saved = stranded(module, saved=runs)
            against = None if change.startswith("failed") else stranded(module, against=snapshot)
            is_broken = not deploys.resumes(module, store)
        deploys.close_store(store)
    return Trial(change, is_broken, saved, against, of_itself)
