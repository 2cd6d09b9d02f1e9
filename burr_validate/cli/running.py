"""From parsed arguments to the results of checking their targets."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from burr_validate.config.options import OPTIONS, anchored
from burr_validate.config.settings import Settings, rule_faults
from burr_validate.diagnostics.diagnostic import COMPARED, FOREIGN
from burr_validate.diagnostics.results import Failure, Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.project.layout import shown
from burr_validate.support.errors import UsageError
from burr_validate.support.progress import left_to_children, progress
from burr_validate.workspace.merge import merge
from burr_validate.workspace.pool import check_files
from burr_validate.workspace.targets import Plan


def flags_of(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {name: value for name in OPTIONS if (value := vars(arguments).get(name)) is not None}
    for name, value in flags.items():
        if isinstance(value, list):  # `--input ""` says that there are none.
            flags[name] = [item for item in value if item]
    for name in ("ignore", "severity"):
        if name in flags:
            listed = [item.strip() for given in flags[name] for item in given.split(",")]
            flags[name] = listed if name == "ignore" else dict(map(_rule_and_level, listed))
            if faults := rule_faults(name, flags[name]):
                raise UsageError(f"--{name}: {'; '.join(faults)}")
    try:  # A bad file is refused before any of the user's code is imported.
        if "contract" in flags:
            from burr_validate.contracts.loading import load_contract

            load_contract(flags["contract"])
        if flags.get("against"):
            from burr_validate.saved.document import load_snapshot

            load_snapshot(flags["against"])
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from None
    return {name: anchored(name, value, Path.cwd()) for name, value in flags.items()}


def _rule_and_level(text: str) -> tuple[str, str]:
    rule, equals, level = text.partition("=")
    if not equals:
        raise UsageError(f"--severity takes RULE=error, RULE=warning or RULE=off, not {text!r}")
    return rule.strip(), level.strip()


def results_of(
    arguments: argparse.Namespace, settings: Settings, flags: Mapping[str, Any], writer: str
) -> Results:
    """Checks the targets. The module `writer` is imported while the children work."""
    settings = replace(settings, notebooks=settings.notebooks or arguments.notebooks)
    plan = Plan(settings, flags, arguments.stub_missing_imports or settings.stub_missing_imports)
    for target in arguments.targets:
        plan.add(target, Path.cwd())
    if not arguments.targets:
        for target in [*settings.targets, *settings.apps] or ["."]:
            plan.add(target, settings.folder)
    jobs = plan.jobs
    reads_runs = any(each.get("saved") for each in (flags, settings.options))
    with left_to_children() if reads_runs else progress("Checking", len(jobs), "files") as update:

        def meanwhile(done: int) -> None:
            update(done)
            import_module(writer)

        outcomes = check_files(jobs, arguments.timeout or settings.timeout, meanwhile)
    results = merge(outcomes, plan.failures)
    fruitful = {job.file for job, found in zip(jobs, outcomes) if any(found)}
    hint = "name the file or factory; tests, environments and hidden folders are not searched"
    empty = [
        Failure(shown(folder), "no app was found in this folder", hint)
        for folder, its_jobs in plan.folders.items()
        if not any(job.file in fruitful for job in its_jobs)
    ]
    if not (results.apps or results.failures or results.notes or empty):
        empty = [Failure(" ".join(arguments.targets) or ".", "no app was found", hint)]
    return _with_mismatch(replace(results, failures=results.failures + empty))


def _with_mismatch(results: Results) -> Results:
    """In a project with several apps, a store or a snapshot need fit only one."""
    foreign = [(app, each) for app in results.apps for each in app.notes if each.code == FOREIGN]
    if not foreign or any(each.code == COMPARED for app in results.apps for each in app.notes):
        return results
    app, first = foreign[0]
    failure = Failure(app.target, first.subject, "give the store or snapshot of this app")
    return replace(results, failures=[*results.failures, failure])


def one_app(results: Results) -> AppSummary:
    if results.failures:
        raise UsageError(*(f"{f.target}: {f.cause}; try: {f.hint}" for f in results.failures))
    if not results.apps:
        raise UsageError(*(each.text for each in results.notes))
    if len(results.apps) > 1:
        names = ", ".join(app.target for app in results.apps)
        raise UsageError(f"the target has {len(results.apps)} apps; name one of them: {names}")
    return results.apps[0]
