"""The apps and failures that a try at loading a file has found so far, and their names."""

from collections.abc import Iterable

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import file_and_cell
from burr_validate.frameworks.fingerprints import FunctionKey
from burr_validate.loading.jobs import Job, Refusal
from burr_validate.loading.recorder import Build


class FoundApps:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.apps: dict[Build, None] = {}
        self.failures: list[Diagnostic] = []
        self.refusals: list[Refusal] = []
        self.done: set[FunctionKey] = set()  # Those that have given an app, and have not failed.

    def keep(self, build: Build, name: str | None, label: str) -> None:
        if name and name not in build.names:
            build.names.append(name)
        build.label = build.label or label
        self.apps[build] = None

    def has(self, label: str) -> bool:
        return any(build.label == label for build in self.apps)

    def count_as_done(self, builds: Iterable[Build]) -> None:
        self.done.update(*(build.functions for build in builds))

    def label(self, name: object) -> str:
        return f"{self._job.label}:{name}"

    def is_here(self, file: str) -> bool:
        return file_and_cell(file)[0] == str(self._job.file)

    def line(self, build: Build) -> str:
        """The name of an app that has none: its line or cell, and its number there."""
        ordinal = f"#{build.serial + 1}" if build.serial else ""
        if cell := file_and_cell(build.site[0])[1]:
            return f"cell{cell}.{build.site[1]}{ordinal}"
        return f"{build.site[1]}{ordinal}" if self.is_here(build.site[0]) else "?"
