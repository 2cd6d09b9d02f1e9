"""Unites the children's findings, so that each app is reported once and its parts not at all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.frameworks.fingerprints import Fingerprint
from burr_validate.loading.jobs import LoadedSummary, Outcome
from burr_validate.workspace.variants import united


def merge(outcomes: Sequence[Outcome], failures: Iterable[Diagnostic]) -> Results:
    done = {function for outcome in outcomes for function in outcome.done}
    failed = list(failures)
    for outcome in outcomes:
        failed += outcome.failures
        failed += [each.failure for each in outcome.refusals if not each.builders <= done]
    found = [app for outcome in outcomes for app in outcome.apps]
    apps = []
    for group in _by_app(_without_echoes(_wholes(found))):
        builds = _distinct(group)
        failed += [each.result for each in builds if isinstance(each.result, Diagnostic)]
        if checked := [each for each in builds if isinstance(each.result, AppSummary)]:
            apps.append(united(checked, min(group, key=_name_rank).label))
    return Results(apps, list(dict.fromkeys(failed)))


def _wholes(found: list[LoadedSummary]) -> list[LoadedSummary]:
    """Without the graphs inside an app, and the builders that an app was made from."""
    inner: dict[object, list[tuple[LoadedSummary, Fingerprint]]] = defaultdict(list)
    by_origin: dict[object, list[LoadedSummary]] = defaultdict(list)
    for app in found:
        by_origin[app.fingerprint.origin[:2]].append(app)
        for part in app.inner:
            inner[part.origin[:2]].append((app, part))

    def is_part(app: LoadedSummary) -> bool:
        own, origin = app.fingerprint, app.fingerprint.origin
        # What stand-ins gave says nothing beside what real arguments got from that factory.
        real = [it.fingerprint for it in by_origin[origin[:2]] if not (it.made_up or it.variant)]
        real += [part for whole, part in inner[origin[:2]] if whole is not app]
        if app.made_up and not app.variant:
            if any(origin.callers <= each.origin.callers for each in real):
                return True
        return any(
            own.is_part_of(part) and len(whole.inner) > len(app.inner)
            for whole, part in inner[origin[:2]]
        ) or any(_grew_into(own, other.fingerprint) for other in by_origin[origin[:2]])

    return [app for app in found if app.named or not is_part(app)]


def _grew_into(before: Fingerprint, after: Fingerprint) -> bool:
    if before.finished or not before.is_part_of(after):
        return False
    if after.finished:
        return True
    # Two builders that come from one line, the second by way of the function that gave the first.
    return after.size > before.size and before.origin.callers < after.origin.callers


def _without_echoes(found: list[LoadedSummary]) -> list[LoadedSummary]:
    """Without a second file's factory, often a server's, that sets up a shared graph alike."""

    def echoes(app: LoadedSummary, other: LoadedSummary) -> bool:
        return (
            not other.made_up
            and app.fingerprint.origin.file != other.fingerprint.origin.file
            and app.fingerprint.identity[1:] == other.fingerprint.identity[1:]
            and [part.identity for part in app.inner] == [part.identity for part in other.inner]
            and _problems(app) <= _problems(other)
        )

    return [
        app
        for app in found
        if app.named or not (app.made_up and app.inner and any(echoes(app, it) for it in found))
    ]


def _by_app(found: list[LoadedSummary]) -> list[list[LoadedSummary]]:
    """The builds of each app, the best known first. The apps stay in the order of their finding."""
    groups: list[list[LoadedSummary]] = []
    for app in sorted(found, key=_rank):
        fitting = (
            group
            for test in (_is_duplicate, _is_same_graph, _has_same_name, _is_variant)
            for group in groups
            if any(test(app, other) for other in group) and not _stands_apart(app, group)
        )
        if (home := next(fitting, None)) is None:
            groups.append(home := [])
        home.append(app)
    order = {id(app): number for number, app in enumerate(found)}
    return sorted(groups, key=lambda group: min(order[id(app)] for app in group))


def _is_duplicate(app: LoadedSummary, other: LoadedSummary) -> bool:
    return app.fingerprint.identity == other.fingerprint.identity


def _is_same_graph(app: LoadedSummary, other: LoadedSummary) -> bool:
    """As when a server compiles a builder again, with a checkpointer."""
    is_asked_for = app.named and other.named
    return app.fingerprint.graph == other.fingerprint.graph and not is_asked_for


def _has_same_name(app: LoadedSummary, other: LoadedSummary) -> bool:
    return app.label == other.label


def _is_variant(app: LoadedSummary, other: LoadedSummary) -> bool:
    graphs = (each.graph for each in (other.fingerprint, *other.inner))
    return app.variant is not None and app.variant.of in graphs


def _stands_apart(app: LoadedSummary, group: list[LoadedSummary]) -> bool:
    """Two that an import has built are two."""
    sites = {other.import_site for other in group} - {None}
    return bool(app.import_site and sites) and app.import_site not in sites


def _distinct(group: list[LoadedSummary]) -> list[LoadedSummary]:
    kept: list[LoadedSummary] = []
    for app in group:
        if not any(_repeats(app, other) for other in kept):
            kept.append(app)
    return kept


def _repeats(app: LoadedSummary, kept: LoadedSummary) -> bool:
    """Whether it tells nothing that a better known build of the app does not."""
    if app.variant and app.fingerprint.graph == kept.fingerprint.graph:
        return True
    if not _is_duplicate(app, kept):
        return False
    if isinstance(app.result, Diagnostic) != isinstance(kept.result, Diagnostic):
        return False
    if not app.named and (app.made_up or app.options < kept.options):
        return True
    return _problems(app) <= _problems(kept)


def _rank(app: LoadedSummary) -> tuple[object, ...]:
    """The best known build of an app sorts first."""
    known = app.made_up, -app.options, -len(_problems(app))
    return app.variant is not None, not app.named, *known, *_name_rank(app)


def _name_rank(app: LoadedSummary) -> tuple[object, ...]:
    """The name that its author would use sorts first."""
    file, _, name = app.label.rpartition(":")
    is_name = all(part.isidentifier() for part in name.split(".")) and name != "__main__"
    is_home = file.endswith(app.fingerprint.origin.file.rpartition("/")[2])
    is_variant = app.variant is not None
    return is_variant, not app.named, not is_name, not app.import_site, not is_home


def _problems(app: LoadedSummary) -> set[object]:
    problems = app.result.problems if isinstance(app.result, AppSummary) else []
    return {(problem.code, problem.action, problem.keys) for problem in problems}
