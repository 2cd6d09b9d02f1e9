"""The way into this room: from targets to the results of checking them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from burr_validate.config.settings import Settings
from burr_validate.diagnostics.diagnostic import COMPARED, FOREIGN
from burr_validate.diagnostics.results import Failure, Results
from burr_validate.project.layout import shown
from burr_validate.workspace.merge import merge
from burr_validate.workspace.pool import check_files
from burr_validate.workspace.targets import Plan


@dataclass(frozen=True)
class CheckRequest:
    """Targets are named from the working folder. With none, those of the settings are checked."""

    settings: Settings  # With `notebooks`, `timeout` and `stub_missing_imports` as the flags say.
    targets: Sequence[str] = ()
    flags: Mapping[str, Any] = field(default_factory=dict)  # Options that win over all others.
    is_confined: bool = True


class Checker:
    def check(
        self,
        request: CheckRequest,
        meanwhile: Callable[[int, int], None] = lambda *_: None,
        unsaved: Mapping[Path, str] | None = None,
    ) -> Results:
        """`meanwhile` is told from time to time how many files are done, and of how many."""
        settings = request.settings
        stubs = settings.stub_missing_imports and request.is_confined
        plan = Plan(settings, request.flags, stubs, unsaved)
        for target in request.targets:
            plan.add(target, Path.cwd())
        if not request.targets:
            for target in [*settings.targets, *settings.apps] or ["."]:
                plan.add(target, settings.folder)
        jobs = plan.jobs
        outcomes = check_files(
            jobs, settings.timeout, lambda done: meanwhile(done, len(jobs)), request.is_confined
        )
        results = merge(outcomes, plan.failures)
        fruitful = {job.file for job, found in zip(jobs, outcomes) if any(found)}
        hint = "name the file or factory; tests, environments and hidden folders are not searched"
        empty = [
            Failure(shown(folder), "no app was found in this folder", hint)
            for folder, its_jobs in plan.folders.items()
            if not any(job.file in fruitful for job in its_jobs)
        ]
        if not (results.apps or results.failures or results.notes or empty):
            empty = [Failure(" ".join(request.targets) or ".", "no app was found", hint)]
        return _with_mismatch(replace(results, failures=results.failures + empty))


def _with_mismatch(results: Results) -> Results:
    """In a project with several apps, a store or a snapshot need fit only one."""
    foreign = [(app, each) for app in results.apps for each in app.notes if each.code == FOREIGN]
    if not foreign or any(each.code == COMPARED for app in results.apps for each in app.notes):
        return results
    app, first = foreign[0]
    failure = Failure(app.target, first.subject, "give the store or snapshot of this app")
    return replace(results, failures=[*results.failures, failure])
