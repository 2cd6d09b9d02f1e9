"""pytest's hooks for a run with `--burr-validate`."""

import io
import os
import pickle
from collections.abc import Callable, Hashable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import pytest

from burr_validate.frameworks.interception import when_imported
from burr_validate.frameworks.observing import Taps
from burr_validate.output import terminal
from burr_validate.output.results import Results
from burr_validate.pytest_plugin.checking import check_all, once_each
from burr_validate.pytest_plugin.registry import Registry

# Each framework is watched from the moment that the suite imports it.
_WATCHES = {
    "burr.core": "burr_validate.frameworks.burr.watch",
    "langgraph.graph.state": "burr_validate.frameworks.langgraph.watch",
}
_FROM_WORKER = "burr_validate"
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._registry = Registry()
        self._taps = Taps(self._registry)
        self._shapes: list[Callable[[object], Hashable]] = []
        self._from_workers: dict[str, Results] = {}
        self._results: Results | None = None
        for framework, watch in _WATCHES.items():
            when_imported(framework, partial(self._watch, watch))
        config.add_cleanup(self._taps.close)

    def _watch(self, name: str, framework: ModuleType) -> None:
        if self._taps.open:  # The process may outlive the session.
            module = import_module(name)
            module.watch(self._registry, self._taps)
            self._shapes.append(module.shape)

    @pytest.hookimpl(trylast=True)  # After the last fixtures are torn down.
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._taps.close()
        if exitstatus not in _FINISHED and not session.shouldstop:
            return
        workers = [self._from_workers[name] for name in sorted(self._from_workers)]
        results = self._results = once_each([check_all(self._registry, self._shapes), *workers])
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput[_FROM_WORKER] = pickle.dumps(results)
        elif _fails(results) and exitstatus != pytest.ExitCode.INTERRUPTED:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Under pytest-xdist, each worker checks the apps that it built."""
        if sent := getattr(node, "workeroutput", {}).get(_FROM_WORKER):
            self._from_workers[node.gateway.id] = pickle.loads(sent)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if (results := self._results) is None:
            return
        lines = [
            line
            for app in results.apps
            if app.report.problems or app.report.unchecked or app.report.notes
            for line in terminal.app_lines(app)
        ]
        lines += terminal.closing_lines(results)
        if _fails(results):
            lines.append([("--burr-validate fails this run.", "bold red")])
        elif not results.apps:
            lines.append([("The tests built no Burr application and compiled no StateGraph.", "")])
        text = io.StringIO()
        colour = terminalreporter.hasmarkup and not os.environ.get("NO_COLOR")
        terminal.write(lines, text, colour=colour)
        terminalreporter.section("burr-validate")
        for line in text.getvalue().splitlines():
            terminalreporter.line(line)


def _fails(results: Results) -> bool:
    return bool(results.failures) or not all(app.report.ok for app in results.apps)
