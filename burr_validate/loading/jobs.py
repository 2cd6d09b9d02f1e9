"""What the command asks of a child process, and what comes back."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.frameworks.fingerprints import Fingerprint, FunctionKey
from burr_validate.loading.remedies import Remedies
from burr_validate.loading.secrets import Secrets
from burr_validate.project.project import Project


class Named(NamedTuple):
    name: str  # In the module; it may have dots.
    label: str  # The target as the report shows it.


class AppSettings(NamedTuple):
    """The configuration of one app, or with no name, of each app in the file."""

    name: str | None
    options: Mapping[str, Any]
    arguments: Mapping[str, Any]


@dataclass
class Job:
    """One file to load."""

    file: Path
    label: str
    module: str | None = None  # Its name, if the user gave one.
    roots: list[Path] = field(default_factory=list)  # Import folders beyond those of its layout.
    names: list[Named] = field(default_factory=list)
    search: bool = False  # Find the apps in it, beside those named.
    must_have_app: bool = False
    stub_missing_imports: bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict)  # Options for every app.
    apps: list[AppSettings] = field(default_factory=list)
    flags: Mapping[str, Any] = field(default_factory=dict)  # Options that win over all others.
    runners: list[Path] = field(default_factory=list)  # Files that may hold run-like calls.
    served: set[str] = field(default_factory=set)  # The names that a `langgraph.json` lists.
    env: dict[str, str] = field(default_factory=dict, repr=False)
    remedies: Remedies | None = None  # What an earlier process for this job has found out.
    project: Project = field(default_factory=Project)

    @property
    def secrets(self) -> Secrets:
        return Secrets(self.env)


class Variant(NamedTuple):
    """Marks a build as another way to wire an app, and so no app of its own."""

    of: Hashable  # The `graph` of that app's fingerprint.
    way: str  # The end of "it is built ...".


class LoadedSummary(NamedTuple):
    """An app's summary, with what it takes to tell whether another one covers it."""

    label: str
    result: AppSummary | Diagnostic
    fingerprint: Fingerprint
    inner: tuple[Fingerprint, ...]
    named: bool  # The user asked for this one.
    made_up: bool  # Its factory was given stand-ins.
    options: int  # How many options it was checked with.
    import_site: tuple[str, int, int] | None  # Which build of which line of an import made it.
    variant: Variant | None


class Refusal(NamedTuple):
    """Code that would not take stand-ins. It has not failed if its `builders` gave an app."""

    failure: Diagnostic
    builders: frozenset[FunctionKey]


class Outcome(NamedTuple):
    apps: list[LoadedSummary]
    failures: list[Diagnostic]
    refusals: Sequence[Refusal] = ()
    done: frozenset[FunctionKey] = frozenset()  # The functions that have given an app.
