"""pytest's hooks for a run with `--burr-validate`."""

import gc
import io
import os
import pickle
import sys
from collections.abc import Callable
from functools import partial, wraps
from threading import current_thread, main_thread
from types import ModuleType
from typing import Any

import pytest
from pytest import TestReport

from burr_validate.diagnostics.plain import problem_text
from burr_validate.diagnostics.results import Results
from burr_validate.frameworks.hooks import Policy
from burr_validate.frameworks.interception import Patches, when_imported
from burr_validate.frameworks.protocol import Framework
from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.output import terminal
from burr_validate.output.digest import Verbosity
from burr_validate.project.layout import library_of
from burr_validate.pytest_plugin.checking import check_all, check_new, once_each
from burr_validate.pytest_plugin.registry import Registry
from burr_validate.pytest_plugin.selection import Selection
from burr_validate.support.errors import UsageError

_FROM_WORKER = "burr_validate"
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Session:
    def __init__(self, config: pytest.Config) -> None:
        try:
            self._selection = Selection(config)
        except UsageError as error:
            raise pytest.UsageError(*(f"burr-validate: {each}" for each in error.args)) from None
        self._registry = Registry()
        self._patches = Patches(self._registry.lost)
        self._from_workers: dict[str, Results] = {}
        self._results: Results | None = None
        for framework in FRAMEWORKS:  # Each is watched from the moment that the suite imports it.
            when_imported(framework.module, partial(self._watch, framework))
        self._patches.replace(gc, "collect", self._collector(gc.collect))
        config.add_cleanup(self._patches.close)

    def _collector(self, collect: Callable[..., int]) -> Callable[..., int]:
        """A test that collects garbage looks at what is freed, so no app is kept alive past it."""

        @wraps(collect)
        def collect_apps_too(*args: Any, **keywords: Any) -> int:
            registry, caller = self._registry, sys._getframe(1).f_code.co_filename
            is_tests = current_thread() is main_thread() and not library_of(caller)
            if not (is_tests and self._patches.open):
                return collect(*args, **keywords)
            with registry.lock:
                check_new(registry, self._selection.options)
                with registry.letting_go():
                    return collect(*args, **keywords)

        return collect_apps_too

    def _watch(self, framework: Framework, _: ModuleType) -> None:
        if self._patches.open:  # The process may outlive the session.
            framework.hooks.install(self._patches, self._registry, Policy.OBSERVE)

    @pytest.hookimpl(tryfirst=True)  # Before the JUnit file is written.
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._patches.close()
        if exitstatus not in _FINISHED and not session.shouldstop:
            return
        workers = [self._from_workers[name] for name in sorted(self._from_workers)]
        results = once_each([check_all(self._registry, self._selection.options), *workers])
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput[_FROM_WORKER] = pickle.dumps(results)
            return
        results = self._results = self._selection.of(results)
        if _fails(results) and exitstatus != pytest.ExitCode.INTERRUPTED:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            _tell_junit(session.config, results)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Under pytest-xdist, each worker checks the apps that it built."""
        if sent := getattr(node, "workeroutput", {}).get(_FROM_WORKER):
            self._from_workers[node.gateway.id] = pickle.loads(sent)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if (results := self._results) is None:
            return
        verbosity = Verbosity.VERBOSE if terminalreporter.verbosity > 0 else Verbosity.NORMAL
        lines = terminal.report_lines(results, verbosity)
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
    return bool(results.failures) or any(app.errors for app in results.apps)


def _tell_junit(config: pytest.Config, results: Results) -> None:
    """Adds a failed case for each app. Only that report is told: no test of the user's failed."""
    texts = [(each.target, f"{each.message}; {each.fix}") for each in results.failures]
    for app in (app for app in results.apps if app.errors):
        texts.append((app.target, "\n".join(map(problem_text, app.errors))))
    plugins: set[Any] = config.pluginmanager.get_plugins()
    for junit in (each for each in plugins if type(each).__module__ == "_pytest.junitxml"):
        for name, text in texts:
            case, place = f"burr-validate::{name}", ("burr-validate", None, name)
            junit.pytest_runtest_logreport(TestReport(case, place, {}, "failed", text, "call"))
            junit.pytest_runtest_logreport(TestReport(case, place, {}, "passed", None, "teardown"))
