"""Settles the options and calls of each app that a file has built, and checks it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from burr_validate.callers.survey import Callers
from burr_validate.config.options import OPTIONS, WANTS_USES, Options, layered, normalised
from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked, note
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.loading.duplicates import duplicates_of, worth_checking
from burr_validate.loading.failures import describe
from burr_validate.loading.jobs import Job, LoadedSummary, Outcome
from burr_validate.loading.loaded import Loaded
from burr_validate.loading.recorder import Build
from burr_validate.loading.steps import GivenUp
from burr_validate.support.errors import UnusableSource
from burr_validate.terms.stand_in import MARK

_OPEN_STATE = note(
    "open-state",
    "A stand-in may hide keys of the initial state, so each key read counts as seeded.",
)


def check_loaded(job: Job, loaded: Loaded) -> Outcome:
    duplicates = {build: duplicates_of(build, loaded.everything) for build in loaded.apps}
    settings = {build: repr(_settings(build, duplicates[build], job)) for build in loaded.apps}
    apps = worth_checking(loaded.apps, settings)
    cells = [scope.path for scope in job.project.modules(job.file)]
    callers = Callers(job.project, job.runners, cells, loaded.everything)
    found: list[LoadedSummary] = []
    for build in reversed(apps):  # An app is built after its sub-graphs, which then need no check.
        inner = (part for whole in found for part in whole.inner)
        if not build.named and any(map(build.fingerprint.is_part_of, inner)):
            continue
        try:
            with loaded.checking(build):
                found.append(_check(build, duplicates[build], callers, job))
        except GivenUp as error:
            found.append(_summary(build, error.failure, 0, ()))
        except Exception as error:
            found.append(_summary(build, _refusal(build.label, error, job), 0, ()))
    return Outcome(found[::-1], loaded.failures, loaded.refusals, frozenset(loaded.done))


def _refusal(label: str, error: Exception, job: Job) -> Diagnostic:
    if isinstance(error, (ValueError, TypeError, OSError)):
        cause = job.secrets.in_error(" ".join(str(error).split()))
        is_source = isinstance(error, UnusableSource)
        fix = "mend that, or name another" if is_source else "mend the graph, or its options"
        return not_checked(label, cause, fix)
    cause = f"the check failed: {describe(error, job.secrets)}"
    return not_checked(label, cause, "report this bug in burr-validate")


def _settings(build: Build, duplicates: Sequence[Build], job: Job) -> list[Mapping[str, Any]]:
    own = [app.options for app in job.apps if app.name in build.names]
    shared = [app.options for app in job.apps if any(app.name in it.names for it in duplicates)]
    # An app that the import got from a factory has that factory's settings, too.
    called = {name for file, name in build.callers if file == str(job.file)}
    of_factory = [app.options for app in job.apps if app.name in called]
    of_file = [app.options for app in job.apps if app.name is None]
    return [
        *of_file,
        *(each for each in of_factory if each not in (own or shared)),
        *(own or shared),
    ]


def _options(build: Build, duplicates: Sequence[Build], job: Job) -> Options:
    stored = build.hooks.stored_options(build.target)
    flags = {name: value for name, value in job.flags.items() if name != WANTS_USES}
    layers = [job.defaults, stored, *_settings(build, duplicates, job), flags]
    options = layered(*map(normalised, layers))
    # The state of a bare graph is unknown, and giving it keys would say that it has no others.
    is_known = "initial_state_keys" in options or build.hooks.has_state(build.target)
    if is_known and (unknown := _unknown_keys(build)):
        options["initial_state_keys"] = [*(options.get("initial_state_keys") or ()), *unknown]
    return options


def _unknown_keys(build: Build) -> list[str]:
    keys = list(build.hooks.unseeded_reads(build.target))
    if build.open_state and keys:
        build.notes.append(_OPEN_STATE)
        return keys
    return [key for key in keys if key.startswith(MARK)]


def _check(build: Build, duplicates: Sequence[Build], callers: Callers, job: Job) -> LoadedSummary:
    from burr_validate.engine.checking import Surroundings, check_app

    began = time.process_time()
    calls = callers.calls_of(duplicates)
    seconds = time.process_time() - began
    if job.flags.keys() & {"halt_after", "halt_before"}:  # Settings add, and flags replace.
        calls = [replace(call, halt_after=None, halt_before=None) for call in calls]
    options = _options(build, duplicates, job)
    origin = build.fingerprint.origin
    file, line = build.call_ends[0][:2] if build.call_ends else origin[:2]
    around = Surroundings(job.project, job.runners, WANTS_USES in job.flags)
    home = Span(file, line) if line else None
    app, inner = check_app(build.target, options, calls, home, around)
    app = replace(
        app,
        target=build.label,
        diagnostics=(*map(_with_flag, app.diagnostics), *build.notes),
        coverage=app.coverage._replace(caller_seconds=seconds),
    )
    is_called = any(call.method and not call.is_open for call in calls)
    return _summary(build, app, len(options) + is_called, inner)


def _with_flag(found: Diagnostic) -> Diagnostic:
    """A note names an argument of `check`. The command's user needs its flag."""
    return replace(found, option=OPTIONS[found.option].flag) if found.option else found


def _summary(
    build: Build, result: AppSummary | Diagnostic, options: int, inner: Sequence[object]
) -> LoadedSummary:
    hooks = build.hooks
    parts = [*inner, *(part for whole in (build.target, *inner) for part in hooks.parts(whole))]
    return LoadedSummary(
        build.label,
        result,
        build.fingerprint,
        tuple(map(hooks.fingerprint, parts)),
        build.named,
        bool(build.made_up),
        options,
        build.import_site,
        build.variant,
    )
