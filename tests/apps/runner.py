"""Checks one app, runs it on the real framework, and compares both with its markers."""

import inspect
import logging
import os
import re
import traceback
from importlib import import_module
from typing import NamedTuple

from burr_validate import check
from tests.apps.markers import differences


class Outcome(NamedTuple):
    """The report as text, and all that is wrong. Both name lines of the page."""

    report: str
    faults: list[str]

    def __str__(self):
        return "\n\n".join(filter(None, ["\n".join(self.faults), self.report]))


def run_app(app):
    markers, page = app.markers, os.path.relpath(app.page)
    silenced = logging.root.manager.disable
    logging.disable(logging.CRITICAL)  # Burr logs each failure that an app sets out to show.
    try:
        with app.imported() as module:
            folder = os.path.dirname(module.__file__)
            report, untruths = _check_and_run(app.framework, module)
            text = str(report)
    except BaseException as error:
        error.add_note(f"{page}:{_last_line(error, app)}: in the app {app.name!r}")
        raise
    finally:
        logging.disable(silenced)
    faults = [*differences(markers, report, folder), *((0, each) for each in untruths)]
    return Outcome(
        re.sub(rf"[^\s(]*{re.escape(os.path.basename(folder))}[/\\]\w+\.py", lambda _: page, text),
        [f"{page}:{line or app.line}: {fault}" for line, fault in faults],
    )


def _check_and_run(framework, module):
    """The report, and the sentences that say where real runs contradict it."""
    graph = module.builder() if inspect.isfunction(vars(module).get("builder")) else module.graph
    options, demonstrate = getattr(module, "OPTIONS", {}), getattr(module, "demonstrate", None)
    if demonstrate and not inspect.signature(demonstrate).parameters:
        report = check(graph, **options)
        _finish(demonstrate())
        return report, []
    driver = import_module(f"tests.apps.{framework}_runs")
    show = demonstrate and (lambda runs: _finish(demonstrate(runs)))
    return driver.check_and_run(module, graph, options, show)


def _finish(result):
    """A coroutine or a returned comparison would pass with nothing shown."""
    assert result is None, "demonstrate must be a plain function that asserts and returns nothing"


def _last_line(error, app):
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_globals.get("__name__") in app.blocks]
    return lines[-1] if lines else app.line
