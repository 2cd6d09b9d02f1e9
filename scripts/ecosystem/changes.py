"""Each thing that the command said of a project, and which of them came or went between runs."""

from collections import Counter
from collections.abc import Iterator

from .runs import Project, Run


def findings(project: Project) -> Iterator[str]:
    for failure in project.failures:
        yield f"failure {failure.target}: {failure.cause}"
    for app in project.apps:
        yield f"app {app.target}"
        for problem in app.problems:
            yield f"problem {app.target}: {problem}"
        for gap in app.unchecked:
            yield f"unchecked {app.target}: `{gap.action}`: {gap.reason}"
    yield from (f"planted and {each}" for each in project.planted)


def changes(before: Run, after: Run) -> Iterator[str]:
    """A line for each finding that came (+) or went (-), in the projects that both runs have."""
    for name, project in after.projects.items():
        if name in before.projects:
            old, new = Counter(findings(before.projects[name])), Counter(findings(project))
            yield from (f"- {name}: {finding}" for finding in (old - new).elements())
            yield from (f"+ {name}: {finding}" for finding in (new - old).elements())
