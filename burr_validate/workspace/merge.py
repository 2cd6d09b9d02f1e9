"""Unites the children's findings, so that each app is reported once and its parts not at all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from burr_validate.diagnostics.results import Failure, Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.frameworks.fingerprints import Fingerprint
from burr_validate.loading.jobs import Checked, Outcome


def merge(outcomes: Sequence[Outcome], failures: Iterable[Failure]) -> Results:
    found = [app for outcome in outcomes for app in outcome.apps]
    outlines = (outline for app in found for outline in (app.outline, *app.inner))
    called = {caller for outline in outlines for caller in outline.origin.callers}
    failed = list(failures)
    for outcome in outcomes:
        failed += outcome.failures
        failed += [failure for failure, builders in outcome.refusals if not builders <= called]
    apps = []
    for app in _once(_without_echoes(_wholes(found))):
        if isinstance(app.result, Failure):
            failed.append(app.result)
        else:
            apps.append(app.result)
    notes = dict.fromkeys(note for outcome in outcomes for note in outcome.notes)
    return Results(apps, list(dict.fromkeys(failed)), notes=list(notes))


def _wholes(found: list[Checked]) -> list[Checked]:
    """Without the graphs inside an app, and the builders that an app was made from."""
    inner: dict[object, list[tuple[Checked, Fingerprint]]] = defaultdict(list)
    by_origin: dict[object, list[Checked]] = defaultdict(list)
    for app in found:
        by_origin[app.outline.origin[:2]].append(app)
        for part in app.inner:
            inner[part.origin[:2]].append((app, part))

    def is_part(app: Checked) -> bool:
        outline = app.outline
        # What placeholders gave says nothing beside what real arguments got from that factory.
        real = [other.outline for other in by_origin[outline.origin[:2]] if not other.made_up]
        real += [part for whole, part in inner[outline.origin[:2]] if whole is not app]
        if app.made_up and any(outline.origin.callers <= it.origin.callers for it in real):
            return True
        return any(
            outline.is_part_of(part) and len(whole.inner) > len(app.inner)
            for whole, part in inner[outline.origin[:2]]
        ) or any(_grew_into(app, other) for other in by_origin[outline.origin[:2]])

    return [app for app in found if app.named or not is_part(app)]


def _grew_into(start: Checked, other: Checked) -> bool:
    before, after = start.outline, other.outline
    if before.finished or not before.is_part_of(after):
        return False
    if after.finished:
        return True
    # Two builders that come from one line, the second by way of the function that gave the first.
    return after.size > before.size and before.origin.callers < after.origin.callers


def _without_echoes(found: list[Checked]) -> list[Checked]:
    """Without a second file's factory, often a server's, that sets up a shared graph alike."""

    def echoes(app: Checked, other: Checked) -> bool:
        return (
            not other.made_up
            and app.outline.origin.file != other.outline.origin.file
            and app.outline.identity[1:] == other.outline.identity[1:]
            and [part.identity for part in app.inner] == [part.identity for part in other.inner]
            and _problems(app) <= _problems(other)
        )

    return [
        app
        for app in found
        if app.named or not (app.made_up and app.inner and any(echoes(app, it) for it in found))
    ]


def _once(found: list[Checked]) -> list[Checked]:
    groups: dict[object, list[int]] = defaultdict(list)
    ranked = sorted(range(len(found)), key=lambda index: _rank(found[index]))
    for index in ranked:
        group = groups[found[index].outline.identity]
        if not any(_repeats(found[index], found[kept]) for kept in group):
            group.append(index)
    return [found[index] for index in sorted(i for group in groups.values() for i in group)]


def _rank(app: Checked) -> tuple[object, ...]:
    """The best account of an app sorts first."""
    is_home = app.label.rpartition(":")[0].endswith(app.outline.origin.file.rpartition("/")[2])
    problems = len(_problems(app))
    return not app.named, app.made_up, -app.options, -problems, not app.import_site, not is_home


def _problems(app: Checked) -> set[object]:
    problems = app.result.problems if isinstance(app.result, AppSummary) else []
    return {(problem.code, problem.action, problem.keys) for problem in problems}


def _repeats(app: Checked, kept: Checked) -> bool:
    """Whether it is the same app as one of the same outline that is reported already."""
    if app.import_site and kept.import_site:
        return app.import_site == kept.import_site
    if isinstance(app.result, Failure) != isinstance(kept.result, Failure):
        return False
    if not app.named and (app.made_up or app.options < kept.options):
        return True
    return _problems(app) <= _problems(kept)
