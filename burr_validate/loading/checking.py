"""Settles the options and calls of each app that a file has built, and checks it."""

import time
from collections.abc import Sequence
from dataclasses import replace

from burr_validate.callers.survey import Callers
from burr_validate.config.options import OPTIONS, Options, layered, normalised
from burr_validate.diagnostics.diagnostic import Diagnostic, note
from burr_validate.diagnostics.results import Failure
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.loading.failures import describe
from burr_validate.loading.jobs import Checked, Job, Outcome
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
    # `merge` would drop an app's own builder and the graphs merged into it: skip their check.
    merged = {b.hooks.key(part) for b in loaded.apps for part in b.hooks.parts(b.target)}
    finished = [build.fingerprint for build in loaded.apps if build.fingerprint.finished]

    def is_part(build: Build) -> bool:
        is_start = not build.fingerprint.finished and any(
            map(build.fingerprint.is_part_of, finished)
        )
        return is_start or build.hooks.key(build.target) in merged

    apps = [build for build in loaded.apps if build.named or not is_part(build)]
    cells = [scope.path for scope in job.project.modules(job.file)]
    callers = Callers(job.project, job.runners, cells, loaded.everything)
    outcome = Outcome([], loaded.failures, loaded.refusals)
    for build in apps:
        try:
            with loaded.checking(build):
                checked = _check(build, _twins(build, loaded.everything), callers, job)
        except GivenUp as error:
            checked = _checked(build, error.failure, 0, ())
        except Exception as error:
            checked = _checked(build, _refusal(build.label, error, job), 0, ())
        outcome.apps.append(checked)
    return outcome


def _refusal(label: str, error: Exception, job: Job) -> Failure:
    if isinstance(error, (ValueError, TypeError, OSError)):
        cause = job.secrets.in_error(" ".join(str(error).split()))
        is_source = isinstance(error, UnusableSource)
        fix = "mend that, or name another" if is_source else "mend the graph, or its options"
        return Failure(label, cause, fix)
    cause = f"the check failed: {describe(error, job.secrets)}"
    return Failure(label, cause, "report this bug in burr-validate")


def _twins(build: Build, everything: Sequence[Build]) -> list[Build]:
    """It, and the same app as it was found in other ways. Two that an import built are two."""
    return [build] + [
        other
        for other in everything
        if other is not build
        and not (build.on_import and other.on_import)
        and other.fingerprint.identity == build.fingerprint.identity
    ]


def _options(build: Build, twins: Sequence[Build], job: Job) -> Options:
    own = [app.options for app in job.apps if app.name in build.names]
    of_twins = [app.options for app in job.apps if any(app.name in twin.names for twin in twins)]
    # An app that the import got from a factory has that factory's settings, too.
    called = {name for file, name in build.callers if file == str(job.file)}
    of_factory = [app.options for app in job.apps if app.name in called]
    of_file = [app.options for app in job.apps if app.name is None]
    stored = build.hooks.stored_options(build.target)
    layers = [job.defaults, stored, *of_file, *of_factory, *(own or of_twins), job.flags]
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


def _check(build: Build, twins: Sequence[Build], callers: Callers, job: Job) -> Checked:
    from burr_validate.engine.checking import check_app

    began = time.process_time()
    calls = callers.calls_of(twins)
    seconds = time.process_time() - began
    if job.flags.keys() & {"halt_after", "halt_before"}:  # Settings add, and flags replace.
        calls = [replace(call, halt_after=None, halt_before=None) for call in calls]
    options = _options(build, twins, job)
    origin = build.fingerprint.origin
    file, line = build.call_ends[0][:2] if build.call_ends else origin[:2]
    app, inner = check_app(build.target, options, calls, Span(file, line) if line else None)
    app = replace(
        app,
        target=build.label,
        diagnostics=(*map(_with_flag, app.diagnostics), *build.notes),
        coverage=app.coverage._replace(caller_seconds=seconds),
    )
    is_called = any(call.method and not call.is_open for call in calls)
    return _checked(build, app, len(options) + is_called, inner)


def _with_flag(found: Diagnostic) -> Diagnostic:
    """A note names an argument of `check`. The command's user needs its flag."""
    return replace(found, option=OPTIONS[found.option].flag) if found.option else found


def _checked(
    build: Build, result: AppSummary | Failure, options: int, inner: Sequence[object]
) -> Checked:
    hooks = build.hooks
    parts = [*inner, *(part for whole in (build.target, *inner) for part in hooks.parts(whole))]
    return Checked(
        build.label,
        result,
        build.fingerprint,
        tuple(map(hooks.fingerprint, parts)),
        build.named,
        bool(build.made_up),
        options,
        (*build.site, build.serial) if build.on_import else None,
    )
