"""A warm parent: a process that holds the installed libraries, and forks each child.

It is confined as its children are, and never imports the project's own code. It has one thread
however many its owner has, so it can always fork.
"""

import atexit
import contextlib
import json
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.frameworks.interception import Patches
from burr_validate.loading import child, messages, scratch
from burr_validate.loading.jobs import Job
from burr_validate.loading.reads import ReadLog
from burr_validate.loading.sandbox import bytecode
from burr_validate.project.project import Project
from burr_validate.support.dependencies import Dependencies, Present
from burr_validate.workspace.pool import Finished, preload, run_jobs

_POLL = 0.02
_GRACE = 2.0
_MOST_UNFIT = 8  # Libraries. With more, the children import all for themselves.


class _Batch(NamedTuple):
    folder: str
    frameworks: Sequence[str]
    libraries: Sequence[str]  # To import first.
    jobs: Sequence[Job] = ()
    timeout: float = 60
    sources: Sequence[str] = ()  # To parse, so that no child has to.


class _Importing(NamedTuple):
    package: str


class _Imported(NamedTuple):
    dependencies: str  # As JSON.


class WarmParent:
    """`method` is that by which `multiprocessing` starts it."""

    def __init__(self, method: str) -> None:
        self._context: Any = multiprocessing.get_context(method)
        self._process: Any = None
        self._libraries: dict[str, None] = {}
        self._unfit: set[str] = set()

    def _start(self) -> None:
        self._folder = scratch.make_scratch()
        asked, self._requests = self._context.Pipe(duplex=False)
        self._answers, answering = self._context.Pipe(duplex=False)
        arguments = asked, answering, self._requests, self._folder
        self._process = self._context.Process(target=_serve, args=arguments)
        self._process.start()
        atexit.register(self.close)
        asked.close()
        answering.close()
        self._variables = dict(os.environ)
        self._dependencies: Dependencies = {}
        self._sent: set[str] = set()
        self._is_busy, self._importing = False, ""

    def close(self) -> None:
        if process := self._process:
            self._process = None
            atexit.unregister(self.close)
            self._requests.close()
            self._answers.close()
            process.terminate()  # It ends its children on the way out.
            process.join(_GRACE)
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()
            bytecode.keep(self._folder)
            shutil.rmtree(self._folder, ignore_errors=True)

    def run(
        self,
        jobs: Sequence[Job],
        timeout: float,
        frameworks: Sequence[str],
        libraries: Sequence[str],
        sources: Sequence[str],
    ) -> Iterator[Finished | None]:
        """As `run_jobs`. What the parent cannot do, a new process does."""
        self._libraries |= dict.fromkeys(libraries)
        left = dict(enumerate(jobs))
        try:
            while left and len(self._unfit) <= _MOST_UNFIT:
                yield from self._until_idle(timeout)
                numbers = list(left)
                self._send(_Batch("", frameworks, (), list(left.values()), timeout, sources))
                for found in self._until_idle(timeout):
                    if found:
                        del left[numbers[found.number]]
                    yield found and found._replace(number=numbers[found.number])
                    if not left:
                        return
        finally:
            if left and self._process and self._is_busy:
                with contextlib.suppress(OSError):
                    self._requests.send(None)
        numbers = list(left)
        for found in run_jobs(list(left.values()), timeout):
            yield found and found._replace(number=numbers[found.number])

    def prepare(self, libraries: Sequence[str], sources: Sequence[str]) -> None:
        """Gets ready for the next run, and does not wait."""
        self._libraries |= dict.fromkeys(libraries)
        if self._process and len(self._unfit) <= _MOST_UNFIT:
            for _ in self._until_idle(_GRACE):
                pass
            self._send(_Batch("", (), (), sources=sources))

    def _send(self, batch: _Batch) -> None:
        is_current = self._process and self._variables == os.environ and self._process.is_alive()
        if not is_current or batch.jobs and not Present().holds(self._dependencies):
            self.close()
            self._start()
        new = [it for it in self._libraries if it not in self._sent]
        self._sent.update(new)
        libraries = [name for name in new if name.partition(".")[0] not in self._unfit]
        frameworks = [name for name in batch.frameworks if name not in self._unfit]
        self._is_busy = True
        with contextlib.suppress(OSError):  # Its end is seen when its answer is awaited.
            self._requests.send(
                batch._replace(folder=os.getcwd(), frameworks=frameworks, libraries=libraries)
            )

    def _until_idle(self, timeout: float) -> Iterator[Finished | None]:
        """A library that hangs in the parent, or ends it, is left to the children from now on."""
        deadline = time.monotonic() + timeout
        while self._process and self._is_busy:
            try:
                if not self._answers.poll(_POLL):
                    if self._importing and time.monotonic() > deadline:
                        raise TimeoutError
                    if not self._process.is_alive():
                        raise EOFError
                    yield None
                    continue
                message = messages.decode(self._answers.recv_bytes())
            except (EOFError, OSError):
                self._unfit.add(self._importing or f"#{len(self._unfit)}")
                self.close()
                return
            self._is_busy = message is not None
            self._importing = message.package if isinstance(message, _Importing) else ""
            deadline = time.monotonic() + timeout
            if isinstance(message, _Imported):
                self._dependencies = json.loads(message.dependencies)
            elif isinstance(message, Finished):
                yield message


def _serve(asked: Connection, answers: Connection, other_end: Connection, folder: Path) -> None:
    def tell(message: object) -> None:
        answers.send_bytes(messages.encode(message))

    try:
        other_end.close()
        os.environ[scratch.VARIABLE] = str(folder)
        child.detach()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        child.confinement().enter(folder, [answers.fileno()], is_parent=True)
        bytecode.divert()
        while True:
            if (batch := asked.recv()) is not None:  # None has cut the last one short.
                _work(batch, asked, tell)
                tell(None)
    finally:
        os._exit(0)


def _work(batch: _Batch, asked: Connection, tell: Callable[[object], None]) -> None:
    os.chdir(batch.folder)
    known = set(sys.modules)
    _import_all(batch, tell)
    if new := sys.modules.keys() - known:
        child.preloaded.update(name for name in new if "." not in name)
        tell(_Imported(json.dumps(child.read_log().dependencies())))
    else:
        tell(_Importing(""))
    project = Project()
    for file in batch.sources:
        if asked.poll():
            break
        if project.modules(Path(file)) and (version := project.version(Path(file))):
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                version.code
    with child.confinement().as_parent():
        with contextlib.closing(run_jobs(batch.jobs, batch.timeout, until=asked)) as results:
            for found in filter(None, results):
                tell(found)


def _import_all(batch: _Batch, tell: Callable[[object], None]) -> None:
    def only_libraries(stock: Callable[..., None]) -> Callable[..., None]:
        def exec_module(loader: Any, module: object) -> None:
            if not bytecode.is_library(loader.path):
                os._exit(0)
            stock(loader, module)

        return exec_module

    patches, last = Patches(), ""
    patches.wrap(SourceFileLoader, "exec_module", only_libraries)
    ReadLog.active = child.read_log()
    preload([])
    from burr_validate.loading.replacements import neutralise_frameworks

    neutralise_frameworks()  # Before any library takes hold of their functions.
    for name in (*batch.frameworks, *(it for it in batch.libraries if it not in sys.modules)):
        if (package := name.partition(".")[0]) != last:
            tell(_Importing(last := package))
        with contextlib.suppress(Exception):  # The child that needs it will say so.
            preload([name]) if name in batch.frameworks else import_module(name)
        if threading.active_count() > 1:  # A fork would have its locks, and not the thread.
            os._exit(0)
    ReadLog.active = None
    patches.close()
