"""The figures of a run, for each project and in total."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .runs import App, Failure, Project, Run

HEADING = (
    f"{'project':<48} {'apps':>4} {'failed':>6} {'errors':>6} {'warnings':>8}"
    f" {'read in full':>16} {'seconds':>7} {'processor':>9}"
)


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} {part / whole:.1%}" if whole else "-"


def row(name: str, projects: list[Project]) -> str:
    apps = [app for project in projects for app in project.apps]
    severities = Counter(problem.severity for app in apps for problem in app.problems)
    read = share(sum(app.read_in_full for app in apps), sum(len(app.actions or ()) for app in apps))
    return (
        f"{name:<48} {len(apps):>4} {sum(len(project.failures) for project in projects):>6}"
        f" {severities['error']:>6} {severities['warning']:>8} {read:>16}"
        f" {sum(project.seconds for project in projects):>7.1f}"
        f" {sum(project.processor_seconds for project in projects):>9.1f}"
    )


def breakdown(projects: list[Project]) -> Iterator[str]:
    """Load failures by cause, and problems by rule."""
    yield from _counted(_cause(failure) for project in projects for failure in project.failures)
    yield from _counted(
        f"{problem.severity}[{problem.rule}]"
        for project in projects
        for _, problem in project.problems()
    )


def totals(run: Run) -> Iterator[str]:
    projects = list(run.projects.values())
    apps = [(name, app) for name, project in run.projects.items() for app in project.apps]
    yield row(f"total, on Python {run.python}", projects)
    yield from breakdown(projects)
    checked = [project for project in projects if project.apps]
    yield (
        f"Projects with apps checked: {len(checked)} of {len(projects)},"
        f" {sum(not project.failures for project in checked)} of them with no failure."
    )
    yield f"Actions not read in full: {sum(len(_unchecked(app)) for _, app in apps)}."
    if called := [app.entries for _, app in apps if app.entries]:
        known = sum(any(entry.known for entry in entries) for entries in called)
        yield (
            f"Halts or input keys known: {share(known, len(called))} of the apps with a call found,"
            f" and {share(known, len(apps))} of all apps."
        )
    if timed := [(app.seconds, name, app.target) for name, app in apps if app.seconds]:
        yield "Slowest analysis: {:.2f} s, {} {}.".format(*max(timed))
    if callers := sum(app.caller_seconds for _, app in apps):
        rest = sum(project.processor_seconds for project in projects) - callers
        yield f"Reading callers: {callers:.1f} s, or {callers / rest:.0%} more processor time."


def _unchecked(app: App) -> set[str | None]:
    return {gap.action for gap in app.unchecked}


def _cause(failure: Failure) -> str:
    """The exception that a failure names, or else its first words."""
    named = re.search(r"\b[A-Z]\w*(Error|Exception|Exit)\b", failure.cause)
    return "failure: " + (named[0] if named else " ".join(failure.cause.split()[:6]))


def _counted(kinds: Iterable[str]) -> Iterator[str]:
    return (f"  {count:>4} {kind}" for kind, count in Counter(kinds).most_common())
