"""What a report must say, and must not, about an app that was built with stand-ins."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked, note
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.discovery.wiring import decides_shape, is_shaped_by
from burr_validate.loading.jobs import LoadedSummary, Outcome
from burr_validate.loading.missing import Missing, MissingResource, StandInLog
from burr_validate.loading.node_paths import node_path_at
from burr_validate.loading.recorder import Build
from burr_validate.loading.remedy_table import fix_for
from burr_validate.loading.scalars import marked
from burr_validate.project.layout import shown
from burr_validate.project.project import Project
from burr_validate.rules.catalog import rule_named
from burr_validate.terms.stand_in import MARK


class ShapeChoice(NamedTuple):
    """A stand-in has decided which actions or edges a graph has."""

    identity: object  # That of the graph's fingerprint.
    resource: MissingResource
    location: Span


def shape_choices(
    builds: Sequence[Build], log: StandInLog, project: Project
) -> Iterator[ShapeChoice]:
    for resource, place, callers, known in list(log.decisions):
        node_path = node_path_at(place, project) if builds[known:] else None
        if node_path and decides_shape(
            node_path.scope.node, node_path.statement, (place.line, place.column)
        ):
            for build in builds[known:]:
                if not build.functions.isdisjoint(callers):
                    yield ShapeChoice(build.fingerprint.identity, resource, Span(*place[:2]))
                    break
    for build in builds if log.used else ():
        fingerprint = build.fingerprint
        for resource in dict.fromkeys([*_in_names(build, log), *_in_arguments(build, project)]):
            yield ShapeChoice(fingerprint.identity, resource, Span(*fingerprint.origin[:2]))


def _in_names(build: Build, log: StandInLog) -> Iterator[MissingResource]:
    """What the environment lacked, and an action or an edge is named for."""
    names = [name for name, _ in build.fingerprint.actions]
    for name in (*names, *(end for edge in build.fingerprint.wiring for end in edge)):
        if MARK in name and (
            resources := [resource for resource in log.used if resource.is_environment]
        ):
            yield from [resource for resource in resources if marked(resource.name) in name][
                :1
            ] or (resources[-1:] * (marked("line") in name))


def _in_arguments(build: Build, project: Project) -> Iterator[MissingResource]:
    """An enum's member, or an object that was really made, cannot tell when it is tested."""
    for file, name in (sorted(build.functions) if build.made_up else ()):
        module = project.parsed(Path(file))
        for scope in module.everything() if module else ():
            for argument in build.made_up if scope.name == name else ():
                if argument in scope.bound and is_shaped_by(scope.node, [argument]):
                    yield MissingResource(Missing.ARGUMENT, argument)


def qualified(outcome: Outcome, choices: Sequence[ShapeChoice]) -> Outcome:
    """Without the problems that a made-up shape may have caused, and with word of that shape."""
    apps, failures = [], list(outcome.failures)
    for app in outcome.apps:
        identities = [each.identity for each in (app.fingerprint, *app.inner)]
        found = {each.resource: each for each in reversed(choices) if each.identity in identities}
        if found and isinstance(app.result, AppSummary):
            app = app._replace(result=_summary(app.result, found.values()))
        failures += _failures(app, found.values())
        apps.append(app)
    return outcome._replace(apps=apps, failures=failures)


def _summary(app: AppSummary, choices: Iterable[ShapeChoice]) -> AppSummary:
    # Some value of an argument does give this shape, so an error in it is real.
    is_real = all(choice.resource.kind is Missing.ARGUMENT for choice in choices)

    def holds(problem: Diagnostic) -> bool:
        return rule_named(problem.code).traits.is_local or is_real and problem.kind == "error"

    kept = [each for each in app.diagnostics if not each.is_problem or holds(each)]
    for _, resource, span in choices:
        if resource.kind is Missing.ARGUMENT:
            message = (
                f"The wiring depends on {resource}, so only one of its shapes is checked, and for"
                f" errors alone. To check another, {fix_for(resource, 'it')}."
            )
            kept.append(note("one-shape", message))
        else:
            first = next(app.graph.names(), "")
            reason = f"the wiring of its graph depends on a stand-in for {resource}"
            fix = fix_for(resource)
            kept.append(Diagnostic("made-up-shape", "unchecked", reason, span, first, fix=fix))
    return dataclasses.replace(app, diagnostics=tuple(kept))


def _failures(app: LoadedSummary, choices: Iterable[ShapeChoice]) -> Iterator[Diagnostic]:
    for _, resource, (file, line, *_) in choices:
        if resource.is_environment:
            cause = (
                f"its wiring depends on a stand-in for {resource} (at {shown(file)}:{line}),"
                " so its paths cannot be checked"
            )
            yield not_checked(app.label, cause, fix_for(resource, "it"))
