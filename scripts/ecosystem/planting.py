"""Makes one mistake at a time in a project, and sees whether the command reports it."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from random import Random

from .mistakes import Kind, Mistake, mistakes
from .runs import Outcome, Planted, Project, Run, check
from .sandbox import Sandbox
from .summary import share


def sample(checkout: Path, clean: Project, seed: int, kinds: Sequence[Kind]) -> Iterator[Mistake]:
    """The project's mistakes in a seeded order that takes each kind in turn."""
    rng = Random(f"{checkout.name} {seed}")
    possible = mistakes(checkout, sorted({app.target.partition(":")[0] for app in clean.apps}))
    piles = [[mistake for mistake in possible if mistake.kind == kind] for kind in kinds]
    for shuffled in [*piles, piles]:
        rng.shuffle(shuffled)
    return filter(_parses, filter(None, chain.from_iterable(zip_longest(*piles))))


def plant(
    sandbox: Sandbox, checkout: Path, flags: Sequence[str], clean: Project, mistake: Mistake
) -> Planted:
    faulty = check(sandbox, checkout, flags, {mistake.source.name: mistake.made()})
    said = _said(faulty)
    outcome, news = Outcome.MISSED, []
    for candidate, before in _said(clean).items():
        if news := [text for mark, text in said[candidate].items() if mark not in before]:
            outcome = candidate
            break
    return Planted(
        kind=mistake.kind,
        file=mistake.source.name,
        line=mistake.start[0],
        before=" ".join(mistake.before.decode(errors="replace").split())[:100],
        outcome=outcome,
        said=news,
    )


def _said(project: Project) -> dict[Outcome, dict[object, str]]:
    """What a report holds, the strongest first. A problem that is only reworded is not new."""
    problems = {
        (app.target, each.rule, each.severity, each.action, *each.keys): str(each)
        for app, each in project.problems()
    }
    unchecked = {
        (app.target, gap.action): gap.reason for app in project.apps for gap in app.unchecked
    }
    return {
        Outcome.REPORTED: problems,
        Outcome.REFUSED: {failure.target: failure.cause for failure in project.failures},
        Outcome.UNCHECKED: unchecked,
    }


def _parses(mistake: Mistake) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(mistake.made())
    except SyntaxError:
        return False
    return mistake.made() != mistake.source.content


def totals(run: Run) -> Iterator[str]:
    planted = [each for project in run.projects.values() for each in project.planted]
    if not planted:
        return
    yield f"{'mistake':<18}" + "".join(f"{each:>10}" for each in Outcome) + f"{'found':>16}"
    groups = {kind.value: [kind] for kind in Kind}
    groups["all misspellings"] = [Kind.READ, Kind.GET, Kind.WRITE, Kind.LABEL, Kind.INPUT]
    groups["all removals"] = [Kind.NO_WRITE, Kind.NO_EDGE, Kind.NO_REDUCER]
    for name, kinds in groups.items():
        counts = Counter(each.outcome for each in planted if each.kind in kinds)
        found = share(counts[Outcome.REPORTED] + counts[Outcome.REFUSED], counts.total())
        yield f"{name:<18}" + "".join(f"{counts[each]:>10}" for each in Outcome) + f"{found:>16}"
