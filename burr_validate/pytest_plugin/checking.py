"""Checks the apps in a ledger, and tells each problem once."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from burr_validate.options import normalised
from burr_validate.output.results import AppResult, Failure, Results
from burr_validate.pytest_plugin.registry import MOST_STARTS, App, Registry, Start
from burr_validate.report import Problem, Report

# A test may stop early on purpose: before an input is needed, or in the middle of a loop.
_ONLY_WARNINGS = ("missing-input", "endless-loop")
_LEFT_OUT = (
    f"The tests set this app up in over {MOST_STARTS} ways. Of the later ones, only those with "
    "other keys, flags or empty values were checked."
)


def check_all(registry: Registry, shapes: Sequence[Callable[[object], Hashable]]) -> Results:
    """A report for each start of each app. `shapes` holds each loaded front end's `shape`."""
    results = Results([], list(registry.failures))
    if not registry.apps:
        return results
    from burr_validate.checker import check_app

    inner: set[Hashable] = set()
    reports: dict[Hashable, list[Report]] = {identity: [] for identity in registry.apps}
    # Newest first: a LangGraph parent is compiled after its parts, which then need no check.
    for identity, app in reversed(registry.apps.items()):
        if identity.shape in inner and not app.stands_alone:
            continue
        for start in app.starts.values():
            try:
                verdict = check_app(start.target, normalised(_options(app, start)))
                reports[identity].append(verdict.report)
                inner.update(shape(g) for g in verdict.sub_graphs for shape in shapes)
            except Exception as error:
                hint = "call `check` on this app in a test to see the whole error"
                results.failures.append(Failure(app.name, f"{type(error).__name__}: {error}", hint))
    for identity, app in registry.apps.items():
        if reports[identity] and (app.stands_alone or identity.shape not in inner):
            results.apps.append(AppResult(app.name, _joined(reports[identity], app)))
    return results


def _options(app: App, start: Start) -> dict[str, Any]:
    """The runs' options, added to what `with_validation` gave."""
    options = dict(start.options)
    seen = dict(app.options)
    if app.nestings == {True}:  # It runs on the checkpointer of the graph that calls it.
        seen["ignore"] = {"missing-checkpointer"}
    for option, names in seen.items():
        options[option] = sorted(names.union(options.get(option, ())))
    return options


def _joined(reports: Sequence[Report], app: App) -> Report:
    return Report(
        [
            replace(problem, severity="warning") if problem.rule in _ONLY_WARNINGS else problem
            for report in reports
            for problem in report.problems
        ],
        [gap for report in reports for gap in report.unchecked],
        [note for report in reports for note in report.notes] + [_LEFT_OUT] * app.starts_left_out,
        reports[0]._view,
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
            home = apps.setdefault((look, lookalikes[look]), AppResult(app.target, Report())).report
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
