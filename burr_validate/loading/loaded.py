"""What one try at loading a file has found."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.frameworks.fingerprints import FunctionKey
from burr_validate.loading.caveats import ShapeChoice
from burr_validate.loading.jobs import Refusal
from burr_validate.loading.recorder import Build
from burr_validate.loading.steps import Steps, Task, WorkStep


class Loaded(NamedTuple):
    apps: list[Build]
    failures: list[Diagnostic]
    everything: list[Build]  # With those that were built on the way and not asked for.
    refusals: list[Refusal]
    done: set[FunctionKey]
    choices: list[ShapeChoice]
    steps: Steps
    names: dict[str, Any]  # The globals of the file.
    names_at: dict[Build, dict[str, Any]]  # In a notebook, what those were at each build.

    @contextlib.contextmanager
    def checking(self, build: Build) -> Iterator[None]:
        """Raises GivenUp if the app's analysis takes too long."""
        self.names.update(self.names_at.get(build, {}))
        with self.steps.doing(WorkStep(Task.ANALYSIS, build.label)):
            yield
