"""Checks the apps that a suite has built, and tells each problem once."""

import contextlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from burr_validate.config.options import Options, layered, normalised
from burr_validate.diagnostics.diagnostic import not_checked, note
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.frameworks.registry import framework_of
from burr_validate.model.scenario import Does, RunCall
from burr_validate.output.digest import gravest, grouped
from burr_validate.pytest_plugin.registry import MOST_STARTS, Registry, Start, SuiteApp
from burr_validate.rules.catalog import NAMES, rule_named
from burr_validate.terms.term import symbol

_LEFT_OUT = note(
    "too-many-starts",
    f"The tests set this app up in over {MOST_STARTS} ways. Of the later ones, only those with "
    "other keys, flags or empty values were checked.",
)


def check_all(registry: Registry, settings: Options) -> Results:
    """A report for each app, on all of its starts."""
    check_new(registry, settings)
    apps = [app for app in registry.apps.values() if app.reports and not _is_part(app, registry)]
    return Results(list(map(_joined, apps)), list(registry.failures))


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
                options = layered(_lenient(), normalised(settings), normalised(start.options))
                with _as_built(start):
                    summary, inner = check_app(start.target, options, _calls(app, start), app.home)
                app.reports[mark] = summary
                hooks = framework_of(start.target).hooks
                registry.inner.update(hooks.fingerprint(each).shape for each in inner)
            except Exception as error:
                hint = "call `check` on this app in a test to see the whole error"
                cause = f"{type(error).__name__}: {error}"
                registry.failures[not_checked(app.name, cause, hint)] = None


def _lenient() -> Options:
    spared = (name for name in NAMES if rule_named(name).traits.spares_tests)
    return Options(severity={name: "warning" for name in spared})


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


def _calls(app: SuiteApp, start: Start) -> list[RunCall]:
    """The calls of the builds that were set up like this one, and what all the app's calls show.

    A test tries few values, so the app is also judged on any values for the keys that tests pass.
    """
    every = [call for calls in app.calls.values() for call in calls.values()]
    if not every:
        return []
    runs = [call for call in every if call.method and call.method.does is Does.RUN]
    saved_first = [call.caller_writes for call in every if call.starts and call.caller_writes]
    given = [call.state for call in every if call.state is not None]
    shown = RunCall(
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


def _joined(app: SuiteApp) -> AppSummary:
    summaries = list(app.reports.values())
    found = [each for summary in summaries for each in summary.diagnostics]
    found += [_LEFT_OUT] * app.starts_left_out
    return replace(summaries[0], target=app.name, diagnostics=tuple(found))


def once_each(parts: Sequence[Results]) -> Results:
    """Each process's results as one."""
    accounts: dict[Hashable, list[AppSummary]] = {}
    for part in parts:
        lookalikes: Counter[Hashable] = Counter()
        for app in part.apps:
            # Across processes an app is known by its wiring; within one, lookalikes differ.
            look = tuple(app.graph.names()), tuple(a for a in app.graph.arrows if all(a[:2]))
            lookalikes[look] += 1
            accounts.setdefault((look, lookalikes[look]), []).append(app)
    failures = dict.fromkeys(failure for part in parts for failure in part.failures)
    return Results(list(map(_united, accounts.values())), list(failures))


def _united(accounts: Sequence[AppSummary]) -> AppSummary:
    found = (each for app in accounts for each in app.diagnostics)
    alike = grouped(found, lambda each: each.identity if each.is_problem else each)
    return replace(accounts[0], diagnostics=tuple(map(gravest, alike)))
