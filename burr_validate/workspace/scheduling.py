"""Finds the files to load, and loads those whose last outcome no longer holds."""

import contextlib
import json
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from burr_validate.diagnostics.results import Results
from burr_validate.loading import messages
from burr_validate.loading.jobs import Job, Outcome
from burr_validate.loading.reads import ReadLog
from burr_validate.project.outlines import Outlines
from burr_validate.project.project import Project
from burr_validate.support.dependencies import EVERY, JOINER, Dependencies, Present, united
from burr_validate.workspace.cache import CacheEntry, ResultCache, key_of
from burr_validate.workspace.pool import Finished, can_fork, frameworks_of, run_jobs
from burr_validate.workspace.request import CheckRequest
from burr_validate.workspace.results import results_from, with_new_problems
from burr_validate.workspace.shared_imports import shared_imports
from burr_validate.workspace.targets import Plan
from burr_validate.workspace.warm import WarmParent


class CheckResult(NamedTuple):
    results: Results
    dependencies: Dependencies
    is_complete: bool  # While those hold, another check would give the same.


class _Known(NamedTuple):
    """A file's outcome, with what it depends on."""

    key: str
    entry: CacheEntry
    outcome: Outcome
    is_complete: bool = True


class Scheduler:
    def __init__(self, is_warm: bool) -> None:
        self._is_warm = is_warm
        self._parent = WarmParent("spawn" if is_warm else "fork")
        # For each set of flags, as an editor asks for diagnostics and for uses in turn.
        self._remembered: dict[str, dict[Path, _Known]] = {}
        self._last = Results()

    def close(self) -> None:
        self._parent.close()

    def check(
        self,
        request: CheckRequest,
        unsaved: Mapping[Path, str],
        stored: ResultCache | None,
        waiting: Callable[[int, int], None],
        early: Callable[[Results], None] | None,
    ) -> CheckResult:
        log, project = ReadLog(), Project(unsaved)
        with _recorded(log if stored else None):
            plan = _plan(request, project)
            jobs = plan.jobs
            for file in jobs[0].runners if jobs else ():
                if stored:
                    log.ask("content", str(file))
                project.query(Outlines).text(file)  # Before any child reads it.
        remembered = self._remembered.setdefault(repr(request.flags), {})
        memory = _Memory(request, project, stored, remembered)
        known = {job.file: found for job in jobs if (found := memory.recall(job))}
        stale = [job for job in jobs if job.file not in known]
        # Many files may build one app. The one that it is named for tells of an edit soonest.
        named = [app.target for app in self._last.apps]
        stale.sort(key=lambda job: not any(it.startswith(f"{job.label}:") for it in named))
        libraries: list[str] = []
        with contextlib.closing(self._run(stale, request)) as running:
            for finished in running:
                if finished:
                    job = stale[finished.number]
                    known[job.file] = memory.keep(job, finished)
                    libraries += (it for each in finished.traces for it in each.libraries.split())
                    if early and len(known) < len(jobs):
                        if sooner := with_new_problems(self._last, finished.outcome):
                            self._last = sooner
                            early(sooner)
                waiting(len(known), len(jobs))
        with _recorded(log if stored else None):
            results = results_from(plan, [known[job.file].outcome for job in jobs], request.targets)
        self._last = results
        parts = [each.entry.dependencies for each in known.values()]
        dependencies = united([*parts, log.dependencies() if stored else {}])
        if self._is_warm and stale:
            sources = [it for it in dependencies.get("content", ()) if it.endswith(".py")]
            self._parent.prepare(libraries, sources)
        return CheckResult(results, dependencies, all(it.is_complete for it in known.values()))

    def _run(
        self, jobs: Sequence[Job], request: CheckRequest
    ) -> Generator[Finished | None, None, None]:
        timeout = request.settings.timeout
        is_worth_it = sys.platform == "linux" if self._is_warm else len(jobs) > 1 and can_fork()
        if not (is_worth_it and request.is_self_contained):
            yield from run_jobs(jobs, timeout, request.is_confined)
            return
        try:
            # After a first check, the parent holds all that the children imported.
            shared = shared_imports([] if self._last.apps and self._is_warm else jobs)
            yield from self._parent.run(jobs, timeout, frameworks_of(jobs), *shared)
        finally:
            if not self._is_warm:
                self._parent.close()


def _plan(request: CheckRequest, project: Project) -> Plan:
    settings = request.settings
    stubs = settings.stub_missing_imports and request.is_confined
    plan = Plan(settings, request.flags, stubs, project)
    for target in request.targets:
        plan.add(target, Path.cwd())
    if not request.targets:
        for target in [*settings.targets, *settings.apps] or ["."]:
            plan.add(target, settings.folder)
    return plan


@contextlib.contextmanager
def _recorded(log: ReadLog | None) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if log:
            log.start()
            stack.callback(log.stop)
        yield


class _Memory:
    """The outcomes of earlier checks, as one check sees them."""

    def __init__(
        self,
        request: CheckRequest,
        project: Project,
        stored: ResultCache | None,
        remembered: dict[Path, _Known],
    ) -> None:
        self._stored, self._remembered = stored, remembered
        self._is_used = request.uses_cache and request.is_self_contained
        self._timeout = request.settings.timeout
        self._present = Present({str(path): text for path, text in project.disk.unsaved.items()})
        self._digest = cache(project.query(Outlines).digest)

    def _key(self, job: Job) -> str:
        return key_of(self._timeout, {**vars(job), "project": None, "runners": None})

    def _holds(self, job: Job, entry: CacheEntry) -> bool:
        return self._present.holds(entry.dependencies) and entry.outlines == self._digest(
            tuple(job.runners), tuple(entry.words)
        )

    def recall(self, job: Job) -> _Known | None:
        if not self._is_used:
            return None
        key = self._key(job)
        if (last := self._remembered.get(job.file)) and last.key == key:
            return last if self._holds(job, last.entry) else None
        if self._stored and (entry := self._stored.get(key)) and self._holds(job, entry):
            return _Known(key, entry, messages.decode(entry.result.encode()))
        return None

    def keep(self, job: Job, finished: Finished) -> _Known:
        traces, key = finished.traces, self._key(job)
        dependencies = united(json.loads(trace.dependencies) for trace in traces)
        names = {name for trace in traces for name in trace.variables}
        subject = EVERY if EVERY in names else JOINER.join(sorted(names))
        dependencies["variables"] = {subject: self._present.answer("variables", subject)}
        is_complete = self._is_used and bool(traces) and all(it.is_complete for it in traces)
        words = sorted({word for trace in traces for word in trace.words})
        outlines = self._digest(tuple(job.runners), tuple(words)) if is_complete else ""
        entry = CacheEntry(dependencies, "", words, outlines)
        known = _Known(key, entry, finished.outcome, is_complete)
        if is_complete and self._stored:
            self._stored.put(key, entry._replace(result=messages.encode(known.outcome).decode()))
        elif is_complete:
            self._remembered[job.file] = known
        return known
