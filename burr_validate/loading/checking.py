"""Settles the options and calls of each app that a file has built, and checks it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from burr_validate.loading.failures import describe
from burr_validate.loading.halts import Runs
from burr_validate.loading.jobs import Checked, Job, Outcome
from burr_validate.loading.loader import Loaded
from burr_validate.loading.recorder import Build
from burr_validate.loading.stand_ins import UNKNOWN
from burr_validate.options import normalised
from burr_validate.output.results import Failure
from burr_validate.report import Report

_OPEN_STATE = "A placeholder may hide keys of the initial state, so each key read counts as seeded."


def check_loaded(job: Job, loaded: Loaded) -> Outcome:
    # `merge` would drop an app's own builder and the graphs merged into it: skip their check.
    merged = {id(part.transitions) for b in loaded.apps for part in b.frontend.parts(b.target)}
    finished = [build.outline for build in loaded.apps if build.outline.finished]

    def is_part(build: Build) -> bool:
        is_start = not build.outline.finished and any(map(build.outline.is_part_of, finished))
        return is_start or id(getattr(build.target, "transitions", None)) in merged

    apps = [build for build in loaded.apps if build.named or not is_part(build)]
    runs = Runs([job.file, *job.runners] if apps else [], loaded.everything)
    outcome = Outcome([], loaded.failures, loaded.refusals)
    for build in apps:
        try:
            options = _options(build, loaded.everything, job, runs)
            outcome.apps.append(_check(build, options))
        except Exception as error:
            outcome.apps.append(_checked(build, _refusal(build.label, error), 0, ()))
    return outcome


def _refusal(label: str, error: Exception) -> Failure:
    if isinstance(error, (ValueError, TypeError, OSError)):
        return Failure(label, " ".join(str(error).split()), "mend the graph, or its options")
    return Failure(
        label, f"the check failed: {describe(error)}", "report this bug in burr-validate"
    )


def _twins(build: Build, everything: Sequence[Build]) -> list[Build]:
    """It, and the same app as it was found in other ways. Two that an import built are two."""
    return [build] + [
        other
        for other in everything
        if other is not build
        and not (build.on_import and other.on_import)
        and other.outline.identity == build.outline.identity
    ]


def _options(build: Build, everything: Sequence[Build], job: Job, runs: Runs) -> dict[str, Any]:
    twins = _twins(build, everything)
    own = [app.options for app in job.apps if app.name in build.names]
    of_twins = [app.options for app in job.apps if any(app.name in twin.names for twin in twins)]
    # An app that the import got from a factory has that factory's settings, too.
    called = {name for file, name in build.callers if file == str(job.file)}
    of_factory = [app.options for app in job.apps if app.name in called]
    of_file = [app.options for app in job.apps if app.name is None]
    stored = build.frontend.stored_options(build.target)
    layers = [job.defaults, stored, *of_file, *of_factory, *(own or of_twins), job.flags]

    options: dict[str, Any] = {}
    for layer in layers:
        options |= layer
    options["ignore"] = [rule for layer in layers for rule in layer.get("ignore", ())]
    if not options.keys() & {"halt_after", "halt_before"}:
        options |= runs.halts(twins)
    # The state of a bare graph is unknown, and giving it keys would say that it has no others.
    is_known = "initial_state_keys" in options or build.frontend.has_state(build.target)
    if is_known and (unknown := _unknown_keys(build)):
        options["initial_state_keys"] = [*options.get("initial_state_keys", ()), *unknown]
    return options


def _unknown_keys(build: Build) -> list[str]:
    keys = list(build.frontend.unseeded_reads(build.target))
    if build.open_state and keys:
        build.notes.append(_OPEN_STATE)
        return keys
    return [key for key in keys if key.startswith(UNKNOWN)]


def _check(build: Build, options: dict[str, Any]) -> Checked:
    from burr_validate.checker import check_app

    report, inner = check_app(build.target, normalised(options))
    notes = [*report.notes, *build.notes]
    if build.made_up:
        names = ", ".join(f"`{name}`" for name in build.made_up)
        notes.append(f"Placeholders, whose values are unknown, stood in for the arguments {names}.")
    report = dataclasses.replace(report, notes=notes)
    return _checked(build, report, len(options), inner)


def _checked(
    build: Build, result: Report | Failure, options: int, inner: Sequence[object]
) -> Checked:
    frontend = build.frontend
    parts = [*inner, *(part for whole in (build.target, *inner) for part in frontend.parts(whole))]
    return Checked(
        build.label,
        result,
        build.outline,
        tuple(map(frontend.outline, parts)),
        build.named,
        bool(build.made_up),
        options,
        (*build.site, build.serial) if build.on_import else None,
    )
