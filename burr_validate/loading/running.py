"""Runs pieces of the user's file under watch: its import, a factory, or its `__main__` block."""

import contextlib
import itertools
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked
from burr_validate.discovery.survey import survey_of
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.loading import remedy_table
from burr_validate.loading.compiling import Compiler
from burr_validate.loading.diagnosis import Diagnosis
from burr_validate.loading.failures import failure, with_way_out
from burr_validate.loading.importing import Importer
from burr_validate.loading.jobs import Job
from burr_validate.loading.missing import Missing, MissingResource, NoStandIn, StandInLog
from burr_validate.loading.node_paths import node_path_at
from burr_validate.loading.notebooks import run_notebook
from burr_validate.loading.recorder import Build, Recorder
from burr_validate.loading.remedies import FallbackSite, Proposal, Remedies
from burr_validate.loading.replacements import Replacements
from burr_validate.loading.rewriting import Rewriting
from burr_validate.loading.sandbox.confinement import Confinement
from burr_validate.loading.steps import GivenUp, Steps, Task, WorkStep
from burr_validate.loading.stubs import Stubs
from burr_validate.loading.top_level import TopLevel
from burr_validate.project.index import Function
from burr_validate.project.layout import is_installed, is_notebook
from burr_validate.terms.stand_in import MARK


class LoadAttempt(NamedTuple):
    results: list[Build]  # The apps that the code gave, or was stopped for.
    builds: list[Build]
    failure: Diagnostic | None
    made_up: list[str]  # The arguments that were stand-ins.
    stand_in: MissingResource | None  # What was missing, if the code gave a stand-in.
    is_refused_wiring: bool  # It is the framework that has refused the graph.

    @property
    def result(self) -> Build | None:
        return next(iter(self.results), None)


class Runner:
    """Making one patches the process."""

    importer: Importer
    replaced: Replacements
    rewriting: Rewriting
    stubs: Stubs

    def __init__(self, job: Job, steps: Steps, confinement: Confinement | None) -> None:
        self._job, self.steps, self._confinement = job, steps, confinement
        self.survey = survey_of(job.project.modules(job.file))
        self.importer = Importer(job)
        self._folder = os.getcwd()
        self.is_thorough = False  # Else a try that has failed leaves the optional work for later.
        self._variables = {**os.environ, **job.env}
        self.recorder = Recorder(self.importer.is_own)
        self.log = StandInLog(self.importer.is_own, lambda: len(self.recorder.builds))
        self.log.is_allowed = confinement is not None
        self.stubs, self.rewriting = Stubs(job, self.log), Rewriting(self.log, self.recorder.resume)
        compiler = Compiler(job.project, self.rewriting)
        self.replaced = Replacements(self.log, self.stubs, compiler)
        self._diagnosis = Diagnosis(job, self.log, self.replaced.environment)
        self._remedies: Remedies | None = None
        self.sees_handled = False  # It watches for an error that the user's code swallows.
        self._start()
        self.replaced.for_every_load(self.rewriting, self._asking, confinement)
        self.recorder.arm()

    def _start(self) -> None:
        self.module = ModuleType("")
        self.globals_at: dict[Build, dict[str, Any]] = {}  # For the builds of a notebook.
        self.resources: dict[Build, list[MissingResource]] = (
            {}
        )  # What was stood in for on the way to each.
        self._known = 0  # How many builds there were before the present attempt.
        self._users_folder = self._folder
        self._is_imported = self.has_put_off = False
        self._handled: Exception | None = None
        self._stop: BaseException | None = None  # What ended the import at a run.
        self._on_import: list[MissingResource] = []
        self._errors: dict[Diagnostic, BaseException | None] = {}
        os.environ.clear()
        os.environ.update(self._variables)

    def start_again(self, remedies: Remedies) -> None:
        """Forgets the project's modules. Libraries stay imported, which makes a try cheap."""
        changed = self._changed_files(remedies)
        kept = {} if changed is None else self.own_modules()
        kept = {
            name: it for name, it in kept.items() if name not in (self.importer.name, "__main__")
        }
        used = list(dict.fromkeys(self.log.used))
        self.importer.replace_modules(kept)
        if self._confinement and not kept:
            self._confinement.forget_writes()
        self._remedies = remedies
        self.recorder.forget()
        self._start()
        self.log.clear()
        self.log.used += [
            resource for resource in used if kept and resource.kind is not Missing.ARGUMENT
        ]
        self.replaced.environment.requests.clear()
        remedy_table.apply(remedies, self)
        for version in filter(None, map(self._job.project.version, changed or ())):
            self.rewriting.renew(version)

    def _changed_files(self, remedies: Remedies) -> set[Path] | None:
        """None unless only functions change. Then the other modules of a slow project can stay."""
        if self._remedies is None or not self._is_imported:
            return None
        node_paths = [
            node_path_at(site.place, self._job.project) if isinstance(site, FallbackSite) else None
            for _, site in remedies ^ self._remedies
        ]
        if not all(
            node_path and isinstance(node_path.scope.node, Function) for node_path in node_paths
        ):
            return None
        return {node_path.module.path for node_path in node_paths if node_path}

    def _see_handled(self, frame: FrameType, event: str, detail: Any) -> Any:
        """A trace function, which keeps the last error that passed through the user's code."""
        if event == "exception" and isinstance(detail[1], Exception):
            if not isinstance(detail[1], (StopIteration, StopAsyncIteration)):
                self._handled = detail[1]
        frame.f_trace_lines = False
        return self._see_handled if self.log.is_own(frame) else None

    def own_modules(self) -> dict[str, ModuleType]:
        return self.importer.modules()

    def finish(self, modules: dict[str, ModuleType]) -> None:
        """Readies the process for the analysis of the try that had these modules."""
        self.importer.replace_modules(modules)
        self.replaced.before_analysis()

    def unexplained(self, failed: Diagnostic) -> Diagnostic:
        """Marks a failure that came with no error. A variable may be what it lacks."""
        failed = self._blamed(failed)
        self._errors[failed] = None
        return failed

    def proposals(self, failed: Diagnostic) -> tuple[object, list[Proposal]] | None:
        """The failure's symptom, and what to try for it."""
        if failed not in self._errors:
            return None
        try:
            error = self._errors[failed] or self._handled
            if error is None and self._stop and (past_run := self._diagnosis.past_run(self._stop)):
                return failed, past_run
            incident = self._diagnosis.incident(error, self.own_modules().values())
            symptom = failed if error is None else self._diagnosis.symptom(error)
            return symptom, remedy_table.proposals_for(incident)
        except Exception:  # It looks into the user's objects, which may do anything.
            return None

    def past_error(self, failed: Diagnostic) -> tuple[object, list[Proposal]] | None:
        """As `proposals`, for an error that no lack explains."""
        if isinstance(error := self._errors.get(failed), Exception):
            with contextlib.suppress(Exception):
                return self._diagnosis.symptom(error), self._diagnosis.past_error(error)
        return None

    def is_from_library(self, failed: Diagnostic) -> bool:
        error = self._errors.get(failed)
        return isinstance(error, Exception) and self._diagnosis.is_from_library(error)

    def import_file(self, label: str) -> Diagnostic | None:
        """Sets `module`, as far as it got, unless the import ends before it gets to the file."""
        top_level = TopLevel(self._job, self.recorder, self.rewriting, self.log)
        self.globals_at = top_level.globals_at
        if is_notebook(self._job.file):
            self.module = ModuleType("__main__")
            self.importer.set_path()
            failed = self._import(label, lambda: run_notebook(self._job, self.module, top_level))
        else:
            failed = self._import(label, self.importer.load)
            sys.modules.update(self.recorder.interrupted)
            self.module = sys.modules.get(self.importer.name, self.module)
            file, line = self.recorder.stopped_at or ("", 0)
            if file == str(self._job.file) and self.survey.builds_after(line):
                failed = self._import(label, lambda: top_level.go_on(self.module, line))
        self._on_import = list(self.log.used)
        self._is_imported = not (failed or self._stop or self.recorder.builds)
        self.recorder.stops_at_build = True
        return failed

    def _import(self, label: str, work: Callable[[], object]) -> Diagnostic | None:
        return self.attempt(Task.IMPORT, label, lambda _: [work()]).failure

    def resources_of(self, build: Build) -> list[MissingResource]:
        return list(dict.fromkeys([*self._on_import, *self.resources.get(build, ())]))

    def attempt(
        self, task: Task, label: str, work: Callable[[list[str]], list[Any]]
    ) -> LoadAttempt:
        """Runs some of the user's code, and gives what it returned and built.

        `work` gives the code's results, and adds the arguments that it makes up to its list.
        """
        recorder, log = self.recorder, self.log
        recorder.stopped_at = recorder.stopped_for = None
        known = self._known = len(recorder.builds)
        unpacked, used = log.unpacked, len(log.used)
        made_up: list[str] = []
        results: list[Any] = []
        failed = None
        try:
            try:
                os.chdir(self._users_folder)
                with self.steps.doing(WorkStep(task, label)):
                    if self.sees_handled:
                        sys.settrace(self._see_handled)
                    results = work(made_up)
            finally:
                sys.settrace(None)  # A stop has set it.
                with contextlib.suppress(OSError):
                    self._users_folder = os.getcwd()
                os.chdir(self._folder)  # Files are shown from there.
        except GivenUp as error:
            failed = self._blamed(error.failure)
            if error.__cause__ and task is Task.IMPORT:
                _keep_modules(error.__cause__)
        except BaseException as error:
            if recorder.stopped_at is None:  # Else it is the stop, or what a handler made of it.
                failed = failure(label, error, self._job, log, made_up)
                failed = self._blamed(failed, error)
                self._errors[failed] = error
                if task is Task.IMPORT:
                    _keep_modules(error)
            elif task is Task.IMPORT:
                self._stop = error
        recorder.drop_unfinished()
        apps = [*filter(None, map(recorder.build_of, results))] or [
            *filter(None, [recorder.stopped_for])
        ]
        for build in recorder.builds[known:]:
            build.open_state = log.unpacked > unpacked
            self.resources[build] = log.used[used:]
            if not build.on_import:
                build.made_up = made_up
        stand_in = next(filter(None, map(log.resource_behind, results)), None)
        is_refused = failed is not None and _is_refused_wiring(self._errors.get(failed), log)
        return LoadAttempt(apps, recorder.builds[known:], failed, made_up, stand_in, is_refused)

    def _blamed(self, failed: Diagnostic, error: BaseException | None = None) -> Diagnostic:
        if isinstance(error, NoStandIn):
            cause = f"it needs a stand-in for {error.resource}, and --unconfined allows none"
            return not_checked(failed.target, cause, remedy_table.fix_for(error.resource))
        if self._confinement is None:
            return failed
        return with_way_out(failed, error, self._confinement.wall.has_refused, self.log)

    def _asking(self, stock: Callable[..., str]) -> Callable[..., str]:
        def input(*prompt: Any) -> str:
            line = next((frame.f_lineno for frame in reversed([*self.recorder.frames()])), 0)
            more_to_come = any(later > line for later in self.survey.on_import)
            # In a chat loop, the run-like call would come next.
            has_built = len(self.recorder.builds) > self._known
            if has_built and (is_notebook(self._job.file) or not more_to_come):
                self.recorder.stop()
            return stock(*prompt)

        return input


def _is_refused_wiring(error: BaseException | None, log: StandInLog) -> bool:
    """Whether a builder's method that wires or finishes a graph has raised it over real names."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__ if error else None)]
    below = itertools.takewhile(lambda frame: not log.is_own(frame), reversed(frames))
    methods = {frame.f_code.co_name for frame in below}
    is_wiring = not methods.isdisjoint([*ANY.wiring, *ANY.finishers])
    return is_wiring and isinstance(error, ValueError) and MARK not in str(error)


def _keep_modules(error: BaseException) -> None:
    """Python drops a module whose import fails, but the apps that it has built need it."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        name = frame.f_globals.get("__name__")
        spec = frame.f_globals.get("__spec__")
        if frame.f_code.co_name == "<module>" and spec and name and name not in sys.modules:
            if not is_installed(frame.f_code.co_filename):
                sys.modules[name] = ModuleType(name)
                vars(sys.modules[name]).update(frame.f_globals)
