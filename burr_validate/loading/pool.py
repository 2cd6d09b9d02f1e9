"""Runs each job in a child process of its own, several at once, each for a limited time."""

import contextlib
import gc
import multiprocessing
import os
import re
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, NoReturn, TypeVar

from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.loading import scratch
from burr_validate.loading.jobs import Job
from burr_validate.output.results import Failure
from burr_validate.syntax.layout import is_installed, shown

Result = TypeVar("Result")

# A child says itself where it hung. One that cannot is killed this many seconds later.
_GRACE = 1.0
_POLL = 0.1


class _Child(NamedTuple):
    number: int
    process: Any
    pipe: Connection
    deadline: float
    folder: Path


def _can_fork() -> bool:
    # On macOS, system libraries do not survive a fork.
    return sys.platform == "linux" and threading.active_count() == 1


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    timeout: float,
    meanwhile: Callable[[int], None] = lambda done: None,
) -> list[Result | Failure]:
    """Each job's result, in order. `meanwhile` is told from time to time how many have ended."""
    context = multiprocessing.get_context("fork" if _can_fork() else "spawn")
    at_once = min(max(os.cpu_count() or 1, 4), 16)
    if len(jobs) > 2 and _can_fork():
        _preload_for(jobs)
    results: dict[int, Result | Failure] = {}
    running: list[_Child] = []
    try:
        while len(results) < len(jobs):
            while len(running) < at_once and (index := len(results) + len(running)) < len(jobs):
                running.append(_start(context, work, index, jobs[index], timeout))
            meanwhile(len(results))
            wait([child.pipe for child in running], _POLL)
            for child in list(running):
                if (result := _result(child, jobs[child.number], timeout)) is not None:
                    results[child.number] = result
                    running.remove(child)
                    _end(child)
    finally:
        for child in running:
            _end(child)
    return [results[index] for index in range(len(jobs))]


def _preload_for(jobs: Sequence[Job]) -> None:
    """Imports once, before the forks, what each child would import for itself."""
    users = {framework.name.encode(): 0 for framework in FRAMEWORKS}
    for job in jobs:
        with contextlib.suppress(OSError):
            source = job.file.read_bytes()
            users = {
                word: count + bool(re.search(rb"(?m)^(from|import) " + word, source))
                for word, count in users.items()
            }
    preload([word.decode() for word, count in users.items() if count > 1])


def preload(frameworks: Sequence[str]) -> None:
    """Imports the loader, the engine, and these frameworks with their readers."""
    from burr_validate.rules.catalog import NAMES, rule_named

    for module in ("loading.worker", "checker"):
        import_module(f"burr_validate.{module}")
    with contextlib.suppress(ImportError):  # The child that needs it will say so.
        _ = [framework.reader for framework in FRAMEWORKS if framework.name in frameworks]
    for name in NAMES:
        rule_named(name)


def _start(
    context: Any, work: Callable[[Job], Any], index: int, job: Job, timeout: float
) -> _Child:
    ours, theirs = context.Pipe(duplex=False)
    folder = scratch.scratch_path()
    process = context.Process(target=_serve, args=(work, job, timeout, theirs, folder))
    process.start()
    theirs.close()
    return _Child(index, process, ours, time.monotonic() + timeout + _GRACE, folder)


def _result(child: _Child, job: Job, timeout: float) -> Any:
    is_alive = child.process.is_alive()
    if child.pipe.poll():
        with contextlib.suppress(EOFError, OSError):
            return child.pipe.recv()
        child.process.join(_GRACE)
    elif is_alive:
        return _hung(job, timeout, "") if time.monotonic() > child.deadline else None
    code = child.process.exitcode or 0
    how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
    hint = "import it with Python to see why; keep `os._exit` and the like out of the import"
    return Failure(job.label, f"its process {how} while loading", hint)


def _hung(job: Job, timeout: float, where: str) -> Failure:
    return Failure(
        job.label,
        f"it timed out: still loading after {timeout:g} s{where}",
        'raise --timeout, or move slow work under `if __name__ == "__main__":`, after the build',
    )


def _end(child: _Child) -> None:
    """Ends the child, and whatever the user's code started in it."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(child.process.pid, signal.SIGKILL)
    child.process.kill()
    child.process.join()
    child.pipe.close()
    shutil.rmtree(child.folder, ignore_errors=True)


def _serve(
    work: Callable[[Job], Any], job: Job, timeout: float, pipe: Connection, folder: Path
) -> None:
    me = os.getpid()

    def answer(result: object) -> NoReturn:
        if os.getpid() == me:  # The user's code may have forked.
            pipe.send(result)
        os._exit(0)  # No teardown: it is slow, and would run the user's exit handlers.

    def time_is_up(_: int, frame: FrameType | None) -> None:
        lines = [f" (at {shown(f.f_code.co_filename)}:{f.f_lineno})" for f in _users(frame)]
        answer(_hung(job, timeout, "".join(lines[:1])))

    os.environ[scratch.VARIABLE] = str(folder)
    _silence()
    if hasattr(os, "setsid"):
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, time_is_up)
        signal.setitimer(signal.ITIMER_REAL, timeout)
    gc.freeze()
    gc.enable()
    gc.set_threshold(100_000, 20, 20)  # An import makes much that lives, and little garbage.
    try:
        result = work(job)
    except BaseException as error:
        cause = f"the loader failed: {type(error).__name__}: {error}"
        result = Failure(job.label, cause, "report this bug in burr-validate")
    if hasattr(os, "setsid"):
        signal.setitimer(signal.ITIMER_REAL, 0)
    answer(result)


def _users(frame: FrameType | None) -> Iterator[FrameType]:
    while frame and frame.f_globals is not globals():
        is_ours = str(frame.f_globals.get("__name__")).startswith("burr_validate.")
        if not is_ours and not is_installed(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def _silence() -> None:
    """By descriptor, so that it holds for C code and for the processes that the child starts."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    sys.stdin = open(0, closefd=False)
    sys.stdout = open(1, "w", encoding="utf-8", errors="replace", closefd=False)
    sys.stderr = open(2, "w", encoding="utf-8", errors="replace", closefd=False)
