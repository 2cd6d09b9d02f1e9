"""Checks the apps that a suite has built, and tells each problem once."""

import contextlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from burr_validate.config.options import Options, layered, normalised
from burr_validate.diagnostics.report import Problem, Report
from burr_validate.diagnostics.results import AppResult, Failure, Results
from burr_validate.frameworks.registry import framework_of
from burr_validate.model.entry import Does, Entry
from burr_validate.pytest_plugin.registry import MOST_STARTS, Registry, Start, SuiteApp
from burr_validate.terms.term import symbol

# A test may stop early on purpose: before an input is needed, or in the middle of a loop.
_LENIENT = Options(severity={"missing-input": "warning", "endless-loop": "warning"})
_LEFT_OUT = (
    f"The tests set this app up in over {MOST_STARTS} ways. Of the later ones, only those with "
    "other keys, flags or empty values were checked."
)


def check_all(registry: Registry, settings: Options) -> Results:
    """A report for each app, on all of its starts."""
    check_new(registry, settings)
    apps = [app for app in registry.apps.values() if app.reports and not _is_part(app, registry)]
    reports = [AppResult(app.name, _joined(list(app.reports.values()), app)) for app in apps]
    return Results(reports, list(registry.failures))


def check_new(registry: Registry, settings: Options) -> None:
    """Checks the apps that have been built or called in a new way since their last check."""
    # Newest first: a LangGraph parent is compiled after its parts, which then need no check.
    for app in reversed(registry.apps.values()):
        if app.is_checked or _is_part(app, registry):
            continue
        from burr_validate.engine.checking import check_app

        app.is_checked = True
        for mark, start in app.starts.items():
            try:
                options = layered(_LENIENT, normalised(settings), normalised(start.options))
                with _as_built(start):
                    verdict = check_app(start.target, options, _calls(app, start), app.home)
                app.reports[mark] = verdict.report
                hooks = framework_of(start.target).hooks
                registry.inner.update(hooks.fingerprint(each).shape for each in verdict.sub_graphs)
            except Exception as error:
                hint = "call `check` on this app in a test to see the whole error"
                cause = f"{type(error).__name__}: {error}"
                registry.failures[Failure(app.name, cause, hint)] = None


def _is_part(app: SuiteApp, registry: Registry) -> bool:
    return app.fingerprint.shape in registry.inner and not app.stands_alone


@contextlib.contextmanager
def _as_built(start: Start) -> Iterator[None]:
    """Gives the variables that the app closes over the values that they had at the build."""
    later = []
    for cell, value in start.closures:
        with contextlib.suppress(ValueError):  # The test has deleted it.
            later.append((cell, cell.cell_contents))
        cell.cell_contents = value
    try:
        yield
    finally:
        for cell, value in reversed(later):
            cell.cell_contents = value


def _calls(app: SuiteApp, start: Start) -> list[Entry]:
    """The calls of the builds that were set up like this one, and what all the app's calls show.

    A test tries few values, so the app is also judged on any values for the keys that tests pass.
    """
    every = [call for calls in app.calls.values() for call in calls.values()]
    if not every:
        return []
    runs = [call for call in every if call.method and call.method.does is Does.RUN]
    saved_first = [call.caller_writes for call in every if call.starts and call.caller_writes]
    given = [call.state for call in every if call.state is not None]
    shown = Entry(
        state={name: symbol() for name in _names([*saved_first, *given])},
        halt_before=_names(call.halt_before for call in runs) if runs else None,
        halt_after=_names(call.halt_after for call in runs) if runs else None,
        caller_writes=_names(call.caller_writes for call in every) if runs else None,
        brings_store=all(call.brings_store for call in every),
    )
    if not (saved_first or given):
        shown = replace(shown, state=None)
    # A test that takes single steps says nothing of where the app's real callers halt.
    own = [replace(call, fixed_inputs=False) for call in app.calls.get(start.setup, {}).values()]
    return [shown, *(c if c.halts_known or not runs else replace(c, halt_after=()) for c in own)]


def _names(lists: Iterable[Iterable[str] | None]) -> list[str]:
    return sorted({name for names in lists for name in names or ()})


def _joined(reports: Sequence[Report], app: SuiteApp) -> Report:
    notes = [note for report in reports for note in report.notes]
    return replace(
        reports[0],
        problems=[problem for report in reports for problem in report.problems],
        unchecked=[gap for report in reports for gap in report.unchecked],
        notes=notes + [_LEFT_OUT] * app.starts_left_out,
    )


def once_each(parts: Sequence[Results]) -> Results:
    """Each process's results as one. A problem that several apps share stays with the first."""
    apps: dict[Hashable, AppResult] = {}
    problems: dict[Hashable, tuple[Report, Problem]] = {}
    for part in parts:
        lookalikes: Counter[Hashable] = Counter()
        for app in part.apps:
            # Across processes an app is known by its picture; within one, lookalikes differ.
            look = app.report._view.actions, app.report._view.arrows
            lookalikes[look] += 1
            empty = replace(app.report, problems=[], unchecked=[], notes=[])
            home = apps.setdefault((look, lookalikes[look]), AppResult(app.target, empty)).report
            home.unchecked[:] = dict.fromkeys([*home.unchecked, *app.report.unchecked])
            home.notes[:] = dict.fromkeys([*home.notes, *app.report.notes])
            for problem in app.report.problems:
                _, known = problems.setdefault(_sameness(problem), (home, problem))
                if (known.severity, problem.severity) == ("warning", "error"):
                    problems[_sameness(problem)] = home, problem
    for home, problem in problems.values():
        home.problems.append(problem)
    failures = dict.fromkeys(failure for part in parts for failure in part.failures)
    return Results(list(apps.values()), list(failures))


def _sameness(problem: Problem) -> Hashable:
    """The path is no part of it. The message is, where key and place do not tell two apart."""
    message = "" if problem.keys and problem.location else problem.message
    return problem.rule, problem.action, problem.keys, problem.location, message
