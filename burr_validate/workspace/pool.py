"""Runs each job in a child process of its own, several at once, each for a limited time."""

import contextlib
import multiprocessing
import os
import re
import shutil
import signal
import sys
import threading
import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from importlib import import_module
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked
from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.loading import messages, scratch
from burr_validate.loading.jobs import Job, Outcome
from burr_validate.loading.remedies import Remedies, StartOver
from burr_validate.loading.sandbox import bytecode
from burr_validate.loading.steps import Steps, Task, WorkStep
from burr_validate.loading.traces import Trace

# A child says itself where it hung. One that cannot is killed this many seconds later.
_GRACE = 1.0
_POLL = 0.1
_MOST_STARTS = 20

_Lost = dict[WorkStep, Diagnostic]


class Finished(NamedTuple):
    number: int  # The job's place among those that were given.
    outcome: Outcome
    traces: list[Trace]  # One from each of its processes. None at all if one of those was lost.


class _JobProcess:
    """A job's process. If a factory or an analysis ends it, another does the rest of the job."""

    def __init__(self, context: Any, job: Job, timeout: float, is_confined: bool) -> None:
        self._is_confined = is_confined
        self._context, self._job, self._timeout = context, job, timeout
        self._lost: _Lost = {}
        self._starts = 1
        self._traces: list[Trace] = []
        self._start()

    def _start(self) -> None:
        self._folder = scratch.make_scratch()
        self.pipe, theirs = self._context.Pipe(duplex=False)
        arguments = self._job, self._timeout, self._lost, theirs, self._folder, self._is_confined
        self._process = self._context.Process(target=_serve, args=arguments)
        self._process.start()
        theirs.close()
        self._begin(WorkStep(Task.IMPORT, self._job.label))

    @property
    def traces(self) -> list[Trace]:
        return self._traces if len(self._traces) == self._starts else []

    def _begin(self, step: WorkStep) -> None:
        self._step, self._deadline = step, time.monotonic() + self._timeout + _GRACE

    def outcome(self) -> Outcome | None:
        """None while it is at work."""
        is_alive = self._process.is_alive()
        try:
            while self.pipe.poll():
                message = messages.decode(self.pipe.recv_bytes())
                if isinstance(message, Outcome):
                    return message
                if isinstance(message, frozenset):
                    self._job = replace(self._job, remedies=message)
                    return self._start_again()
                if isinstance(message, Trace):
                    self._traces.append(message)
                else:
                    self._begin(message)
        except (EOFError, OSError):
            self._process.join(_GRACE)
            is_alive = False
        if is_alive and time.monotonic() < self._deadline:
            return None
        step, code = self._step, self._process.exitcode or 0
        failure = step.too_slow(self._timeout) if is_alive else step.died(code)
        if step.task is Task.IMPORT or step in self._lost or not self._is_confined:
            return Outcome([], [*self._lost.values(), failure])
        self._lost[step] = failure
        return self._start_again()

    def _start_again(self) -> Outcome | None:
        self._starts += 1
        if self._starts > _MOST_STARTS:
            cause = f"it was still not loaded after {_MOST_STARTS} processes"
            failure = not_checked(
                self._job.label, cause, "supply the variables and services it needs"
            )
            return Outcome([], [*self._lost.values(), failure])
        self.end()
        self._start()
        return None

    def end(self) -> None:
        """Ends the process, and whatever the user's code started in it."""
        if hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self.pipe.close()
        bytecode.keep(self._folder)
        shutil.rmtree(self._folder, ignore_errors=True)


def can_fork() -> bool:
    # On macOS, system libraries do not survive a fork.
    return sys.platform == "linux" and threading.active_count() == 1


def run_jobs(
    jobs: Sequence[Job], timeout: float, is_confined: bool = True, until: Connection | None = None
) -> Generator[Finished | None, None, None]:
    """Gives each job as it ends, and None from time to time. A message on `until` ends them all."""
    context = multiprocessing.get_context("fork" if can_fork() else "spawn")
    at_once = min(max(os.cpu_count() or 1, 2), 16)  # More would eat into each other's time limit.
    waiting = list(enumerate(jobs))[::-1]
    running: dict[int, _JobProcess] = {}
    try:
        while (waiting or running) and not (until and until.poll()):
            while waiting and len(running) < at_once:
                number, job = waiting.pop()
                running[number] = _JobProcess(context, job, timeout, is_confined)
            yield None
            wait([*(each.pipe for each in running.values()), *filter(None, [until])], _POLL)
            for number, each in list(running.items()):
                if (outcome := each.outcome()) is not None:
                    yield Finished(number, outcome, each.traces)
                    running.pop(number).end()
    finally:
        for each in running.values():
            each.end()


def frameworks_of(jobs: Sequence[Job]) -> list[str]:
    """Those that are worth importing once, before the forks."""
    users = {framework.name.encode(): 0 for framework in FRAMEWORKS}
    for job in jobs:
        with contextlib.suppress(OSError):
            source = job.file.read_bytes()
            users = {
                word: count + bool(re.search(rb'(?m)^(?: *")?(from|import) ' + word, source))
                for word, count in users.items()
            }
    # A file that names no framework reaches one through the project's other modules.
    least = 1 if sum(users.values()) < len(jobs) else min(2, len(jobs))
    return [word.decode() for word, count in users.items() if count >= least]


def preload(frameworks: Sequence[str]) -> None:
    """Imports the loader, the engine, and these frameworks with their readers."""
    from burr_validate.rules.catalog import NAMES, rule_named

    for module in ("loading.child", "loading.worker", "engine.checking"):
        import_module(f"burr_validate.{module}")
    with contextlib.suppress(ImportError):  # The child that needs it will say so.
        _ = [framework.reader for framework in FRAMEWORKS if framework.name in frameworks]
    for name in NAMES:
        rule_named(name)


def _serve(
    job: Job, timeout: float, lost: _Lost, pipe: Connection, folder: Path, is_confined: bool
) -> None:
    me = os.getpid()

    def tell(message: WorkStep | Remedies | Outcome | Trace) -> None:
        if os.getpid() != me:  # The user's code has forked.
            os._exit(0)
        pipe.send_bytes(messages.encode(message))

    def crashed(error: BaseException) -> Outcome:
        cause = job.secrets.in_error(f"the loader failed: {type(error).__name__}: {error}")
        return Outcome([], [not_checked(job.label, cause, "report this bug in burr-validate")])

    try:
        from burr_validate.loading.child import (  # Only the children pay for these.
            ChildProcess,
            detach,
        )

        detach()
        os.environ[scratch.VARIABLE] = str(folder)
        from burr_validate.loading.worker import check_file

        child, steps = ChildProcess(job, pipe.fileno(), is_confined), Steps(tell, timeout, lost)
        try:
            outcome = child.without_secrets(check_file(child.job, steps, child.confinement))
        except StartOver as request:
            tell(child.trace(not steps.lost))
            tell(request.remedies)
        except BaseException as error:
            tell(child.without_secrets(crashed(error)))
        else:
            tell(child.trace(not steps.lost))
            tell(outcome)
    except BaseException as error:
        tell(crashed(error))
    finally:
        os._exit(0)  # No teardown: it is slow, and would run the user's exit handlers.
