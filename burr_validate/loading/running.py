"""Runs pieces of the user's file under watch: its import, a factory, or its `__main__` block."""

import ast
import builtins
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from burr_validate.discovery.survey import Survey
from burr_validate.loading import factories
from burr_validate.loading.failures import failure
from burr_validate.loading.importing import Importer
from burr_validate.loading.jobs import Job
from burr_validate.loading.recorder import Build, Recorder
from burr_validate.loading.scratch import leave_no_files
from burr_validate.loading.stand_ins import Unpacked
from burr_validate.loading.stubs import Stubs
from burr_validate.output.results import Failure
from burr_validate.syntax.scopes import parsed


class LoadAttempt(NamedTuple):
    result: Build | None  # The app that the code returned, or was stopped for.
    builds: list[Build]
    failure: Failure | None


class Runner:
    """Making one patches the process."""

    def __init__(self, job: Job, survey: Survey) -> None:
        self._job, self._survey = job, survey
        self._importer = Importer(job)
        self._known = 0  # How many builds there were before the present attempt.
        self.module = ModuleType("")
        self.recorder = Recorder(self._importer.is_own)
        self.stubs = Stubs(job.file, self._importer.is_own)
        leave_no_files()
        self.recorder.arm()
        if job.stub_missing_imports:
            self.stubs.arm()
        self._watch_input()

    def import_file(self, label: str) -> Failure | None:
        """Sets `module`, unless the import fails or is stopped before it gets to the file."""
        failed = self._attempt(label, lambda _: self._importer.load()).failure
        sys.modules.update(self.recorder.interrupted)
        self.module = sys.modules.get(self._importer.name, self.module)
        self.recorder.stops_at_build = True
        return failed

    def enter(self, name: str, label: str) -> LoadAttempt:
        """Runs the factory of this name, or `__main__`."""
        if name == "__main__":
            return self._attempt(label, self._run_main)
        return self._attempt(label, lambda made_up: self._call(name, made_up))

    def arguments(self, name: str) -> Mapping[str, Any]:
        for wanted in (name, None):
            for app in self._job.apps:
                if app.name == wanted and app.arguments:
                    return app.arguments
        return {}

    def _attempt(self, label: str, work: Callable[[list[str]], Any]) -> LoadAttempt:
        """Runs some of the user's code, and gives what it returned and built."""
        recorder = self.recorder
        recorder.stopped_at = recorder.stopped_for = None
        known = self._known = len(recorder.builds)
        unpacked = Unpacked.count
        made_up: list[str] = []
        result = failed = None
        try:
            result = work(made_up)
        except BaseException as error:
            if recorder.stopped_at is None:  # Else it is the stop, or what a handler made of it.
                failed = failure(label, error, self._job, self._importer.is_own, made_up)
        sys.settrace(None)  # A stop has set it.
        main = recorder.build_of(result) or recorder.stopped_for
        for build in recorder.builds[known:]:
            build.open_state = Unpacked.count > unpacked
            if not build.on_import:
                build.made_up = made_up
        return LoadAttempt(main, recorder.builds[known:], failed)

    def _watch_input(self) -> None:
        ask = builtins.input

        def stop_or_ask(*prompt: Any) -> str:
            line = next((frame.f_lineno for frame in reversed([*self.recorder.frames()])), 0)
            more_to_come = any(later > line for later in self._survey.on_import)
            # In a chat loop, the run-like call would come next.
            if len(self.recorder.builds) > self._known and not more_to_come:
                self.recorder.stop()
            return ask(*prompt)

        setattr(builtins, "input", stop_or_ask)

    def _call(self, name: str, made_up: list[str]) -> Any:
        *path, last = name.split(".")
        owner = self.module
        for part in path:
            owner = getattr(owner, part)
        member = inspect.getattr_static(owner, last, None) if isinstance(owner, type) else None
        if isinstance(member, (FunctionType, property, cached_property)):
            owner = factories.call(owner, self.arguments(".".join(path)), made_up)
            callers = (b.outline.origin.callers for b in self.recorder.builds[self._known :])
            if any((str(self._job.file), name) in each for each in callers):
                return None  # Making the object called it.
            if not isinstance(member, FunctionType):
                return getattr(owner, last)
        factory = factories.plain(getattr(owner, last))
        return factories.call(factory, self.arguments(name), made_up)

    def _run_main(self, _: object) -> None:
        """Runs the `__main__` block in the imported module, so that the rest runs only once."""
        source = parsed(self._job.file)
        assert source is not None
        futures = [s for s in source.node.body if getattr(s, "module", None) == "__future__"]
        block = ast.Module([*futures, *self._survey.main_body], [])
        exec(compile(block, str(self._job.file), "exec", dont_inherit=True), vars(self.module))
