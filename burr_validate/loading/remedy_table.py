"""One row for each kind of thing that a load may lack: its symptom, patch, note and fix."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, note
from burr_validate.loading import symptoms
from burr_validate.loading.diagnosis import Incident
from burr_validate.loading.examples import Example
from burr_validate.loading.missing import Missing, MissingResource
from burr_validate.loading.remedies import Proposal, Remedies
from burr_validate.project.layout import shown

if TYPE_CHECKING:
    from burr_validate.loading.running import Runner


class RemedyRow(NamedTuple):
    """One with no symptom gets its stand-in on the first try."""

    symptom: Callable[[Incident], symptoms.Found] = lambda _: iter(())
    # Is given the subjects of its kind before each try, even if there are none.
    patch: Callable[["Runner", frozenset[Any]], object] = lambda *_: None
    note: str = ""  # For all `{names}` of its kind, or else for each `{resource}`.
    fix: str = ""


def _copy_examples(runner: "Runner", examples: frozenset[Example]) -> None:
    for missing, example in sorted(examples):  # The sandbox keeps the copies.
        shutil.copyfile(example, missing)
        runner.log.source(MissingResource(Missing.FILE, shown(example)))


_STOOD_IN = "A stand-in, whose value is unknown, took the place of {resource}, which {why}."

# Proposals of one rank are tried in this order.
_ROWS = {
    Missing.IMPORT_ORDER: RemedyRow(
        symptoms.import_cycle,
        lambda runner, modules: setattr(runner.importer, "first", sorted(modules)),
    ),
    Missing.VARIABLE: RemedyRow(
        symptoms.unset_variable,
        lambda runner, names: setattr(runner.replaced.environment, "made_up", names),
        _STOOD_IN,
        "set {}, in the environment or in `env` in [tool.burr-validate]",
    ),
    Missing.SETTING: RemedyRow(
        symptoms.required_settings,
        lambda runner, wanted: runner.replaced.for_settings_classes() if wanted else None,
        _STOOD_IN,
        "set the variable of {}, as with `env` in [tool.burr-validate]",
    ),
    Missing.RESULT: RemedyRow(
        symptoms.failed_call,
        lambda runner, sites: runner.rewriting.use(sites),
        _STOOD_IN,
        "supply the file that {} needs, or pass --unconfined to let it reach a service",
    ),
    Missing.ERROR: RemedyRow(
        symptoms.swallowed_error,
        lambda runner, wanted: setattr(runner, "sees_handled", bool(wanted)),
    ),
    Missing.IMPORT: RemedyRow(
        symptoms.import_of_library,
        lambda runner, modules: runner.stubs.start(modules),
        "Stubbed missing imports, whose values are unknown: {names}.",
        "install {}",
    ),
    Missing.NAME: RemedyRow(
        note="Stubbed names that the installed libraries do not have, or no longer: {names}.",
        fix="install the version of the library that has {}",
    ),
    Missing.ARGUMENT: RemedyRow(
        note="Stand-ins, of unknown value, took the place of the arguments {names}.",
        fix="set {} in this app's `arguments` in pyproject.toml",
    ),
    Missing.FILE: RemedyRow(
        symptoms.file_with_example,
        _copy_examples,
        "These examples took the place of the files that are missing: {names}.",
        "copy {} to the file that it is an example of",
    ),
    Missing.RUN: RemedyRow(fix="build the graph without {}"),
}


def proposals_for(incident: Incident) -> list[Proposal]:
    """The likeliest first."""
    found = ((kind, *each) for kind, row in _ROWS.items() for each in row.symptom(incident))
    proposals = (Proposal.of(kind, subjects, rank) for kind, subjects, rank in found if subjects)
    return sorted(proposals, key=lambda proposal: proposal.rank)


def apply(remedies: Remedies, runner: "Runner") -> None:
    for kind, row in _ROWS.items():
        row.patch(runner, frozenset(each.subject for each in remedies if each.kind is kind))


def notes_on(resources: Sequence[MissingResource]) -> Iterator[Diagnostic]:
    for kind, row in _ROWS.items():
        names = [resource.name for resource in resources if resource.kind is kind]
        if names and "{names}" in row.note:
            listed = names if kind is Missing.ARGUMENT else sorted(names)
            yield note(f"stubbed-{kind.name.lower()}", row.note, listed)
    for resource in resources:
        if "{resource}" in (text := _ROWS[resource.kind].note):
            message = text.format(resource=resource, why=resource.why.rstrip(".") or "is not set")
            subject = str(resource).removeprefix("the variable ")
            yield Diagnostic("stand-in", "note", message, subject=subject)


def fix_for(resource: MissingResource, called: str | None = None) -> str:
    return _ROWS[resource.kind].fix.format(called or resource)
