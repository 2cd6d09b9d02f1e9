"""What a child process does around the loading of its file: sandbox, log and secrets."""

import gc
import json
import os
import signal
import sys
from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

from burr_validate.loading.jobs import Job, Outcome
from burr_validate.loading.messages import with_texts
from burr_validate.loading.reads import ReadLog
from burr_validate.loading.sandbox.bytecode import is_library
from burr_validate.loading.sandbox.confinement import Confinement
from burr_validate.loading.scratch import scratch_folder
from burr_validate.loading.secrets import Secrets, variables_in
from burr_validate.loading.traces import Trace
from burr_validate.project.layout import FRAMEWORKS, import_roots, is_installed, is_notebook
from burr_validate.project.outlines import Outlines
from burr_validate.support.dependencies import unrecorded

preloaded: set[str] = set()  # The top-level modules that a warm parent has imported.


@cache
def confinement() -> Confinement:
    return Confinement()


@cache
def read_log() -> ReadLog:
    """Call it once the process is confined, if it is to be."""
    log = ReadLog(confinement().view, str(scratch_folder()))
    log.start()
    log.watch_variables()
    return log


def detach() -> None:
    """From the terminal. By descriptor, so that it holds for C code and further processes too."""
    ReadLog.active = None
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    sys.stdin = open(0, closefd=False)
    sys.stdout = open(1, "w", encoding="utf-8", errors="replace", closefd=False)
    sys.stderr = open(2, "w", encoding="utf-8", errors="replace", closefd=False)
    if hasattr(os, "setsid"):
        os.setsid()
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.SIG_DFL)
    gc.freeze()
    gc.enable()
    gc.set_threshold(100_000, 20, 20)  # An import makes much that lives, and little garbage.


class ChildProcess:
    """Making one confines the process. `pipe` is the descriptor that leads to the parent."""

    def __init__(self, job: Job, pipe: int, is_confined: bool) -> None:
        self._variables = [*os.environ.items(), *(("saved", each) for each in job_stores(job))]
        # What the parent's project has read would not be read again, and so not be noted.
        self.job = replace(job, project=copy(job.project))
        self.confinement = confinement() if is_confined else None
        unsaved = {str(path): text for path, text in job.project.disk.unsaved.items()}
        if self.confinement:
            descriptors = self._with_stores()
            self.confinement.enter(scratch_folder(), [pipe, *descriptors])
            self.confinement.show(unsaved)
        self._log = ReadLog.active = read_log()
        self._log.see(unsaved)
        self._drop_hidden_libraries()

    def _with_stores(self) -> Collection[int]:
        if not (stores := job_stores(self.job)):
            return ()
        from burr_validate.loading.store_reader import StoreReader

        reader = StoreReader(stores)
        self.job = reader.serving(self.job)
        return reader.descriptors

    def _drop_hidden_libraries(self) -> None:
        """A module of the project's wins over a library of its name, as in a new process."""
        names = preloaded.difference(FRAMEWORKS)
        for root in (*self.job.roots, *import_roots(self.job.file)) if names else ():
            if not is_installed(f"{root}/") and root.is_dir():
                self._log.looked_for(str(root), names)
                with unrecorded():
                    own = {name.removesuffix(".py") for name in os.listdir(root)} & names
                    own = {it for it in own if _is_module(root / it)}
                for name in [name for name in sys.modules if name.partition(".")[0] in own]:
                    del sys.modules[name]

    def _sources(self) -> list[Path]:
        """The project's that have been read."""
        named = (it for it in self._log.files_read() if it.endswith(".py") or is_notebook(it))
        with unrecorded():
            return [Path(it) for it in named if os.path.isfile(it) and os.access(it, os.R_OK)]

    def without_secrets(self, outcome: Outcome) -> Outcome:
        with unrecorded():
            read = self._log.files_read()
            near = [str(folder / ".env") for folder in (Path.cwd(), self.job.file.parent)]
            found = [*self._variables, *variables_in({*read, *near}), *os.environ.items()]
            source = b"".join(map(self.job.project.disk.content, self._sources()))
            secrets = Secrets(self.job.env, found, source.decode(errors="replace"))
        hidden: Outcome = with_texts(outcome, secrets.in_report)
        return hidden

    def trace(self, is_complete: bool) -> Trace:
        project, log = self.job.project, self._log
        for path in project.disk.unsaved.keys() & project.disk.kinds:  # The disk was not asked.
            log.ask("content" if path in project.disk.contents else "kind", str(path))
        for file in self._sources():
            log.note_named_files(str(file), project.disk.content(file))
        is_plain = not is_installed(str(self.job.file))  # Or its own code would pass for a library.
        return Trace(
            json.dumps(log.dependencies()),
            sorted(log.variables),
            sorted(project.query(Outlines).words),
            " ".join(_libraries() if is_plain else ()),
            is_complete and log.is_complete,
        )


def job_stores(job: Job) -> set[str]:
    options = (job.defaults, job.flags, *(app.options for app in job.apps))
    return {each["saved"] for each in options if isinstance(each.get("saved"), str)} - {""}


def _is_module(path: Path) -> bool:
    return os.path.isfile(f"{path}.py") or os.path.isfile(path / "__init__.py")


def _libraries() -> Iterator[str]:
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if type(module) is type(sys) else None
        if spec and spec.name == name and spec.origin and is_library(spec.origin):
            if not (name.endswith("__main__") or name.startswith("burr.examples")):
                yield name
