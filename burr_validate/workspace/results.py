"""From the outcome of each file to the results of a whole check."""

from collections.abc import Sequence
from dataclasses import replace

from burr_validate.diagnostics.diagnostic import COMPARED, FOREIGN, not_checked
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.loading.jobs import Outcome
from burr_validate.project.layout import shown
from burr_validate.workspace.merge import merge
from burr_validate.workspace.targets import Plan


def results_from(plan: Plan, outcomes: Sequence[Outcome], targets: Sequence[str]) -> Results:
    results = merge(outcomes, plan.failures)
    fruitful = {
        job.file
        for job, found in zip(plan.jobs, outcomes)
        if found.apps or found.failures or found.refusals
    }
    hint = "name the file or factory; tests, environments and hidden folders are not searched"
    empty = [
        not_checked(shown(folder), "no app was found in this folder", hint)
        for folder, its_jobs in plan.folders.items()
        if not any(job.file in fruitful for job in its_jobs)
    ]
    if not (results.apps or results.failures or empty):
        empty = [not_checked(" ".join(targets) or ".", "no app was checked", hint)]
    return _with_mismatch(replace(results, failures=results.failures + empty))


def with_new_problems(last: Results, outcome: Outcome) -> Results | None:
    """The last results, but with those apps of this outcome that have gained a problem."""

    def marks(app: AppSummary) -> set[object]:
        return {(each.code, each.action, each.keys) for each in app.problems}

    fresh = {app.target: app for app in merge([outcome], []).apps}
    gained = {it.target for it in last.apps if marks(fresh.get(it.target, it)) - marks(it)}
    apps = [fresh[app.target] if app.target in gained else app for app in last.apps]
    return replace(last, apps=apps) if gained else None


def _with_mismatch(results: Results) -> Results:
    """In a project with several apps, a store or a snapshot need fit only one."""
    foreign = [(app, each) for app in results.apps for each in app.notes if each.code == FOREIGN]
    if not foreign or any(each.code == COMPARED for app in results.apps for each in app.notes):
        return results
    app, first = foreign[0]
    failure = not_checked(app.target, first.subject, "give the store or snapshot of this app")
    return replace(results, failures=[*results.failures, failure])
