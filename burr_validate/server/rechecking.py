"""Checks the editor's folders off the event loop. A newer edit cancels an older check."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from burr_validate.config.options import WANTS_USES
from burr_validate.config.settings import Settings, load_settings
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.project.layout import walk
from burr_validate.server import diagnostics
from burr_validate.support.errors import UsageError
from burr_validate.workspace import baseline
from burr_validate.workspace.checker import Cancelled, Checker, CheckRequest
from burr_validate.workspace.selection import baseline_file, without_ignored_files

_PAUSE = 0.02  # Seconds. Edits that come at once, as those of a rename do, start one check.

RequestMaker = Callable[[Settings, Mapping[str, Any]], CheckRequest]  # Of settings and flags.


@dataclass
class Findings:
    """What one check of all folders gave."""

    folders: Sequence[Path] = ()
    apps: list[AppSummary] = field(default_factory=list)
    shown: dict[Path, list[Diagnostic]] = field(default_factory=dict)
    failures: list[Diagnostic] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # Why a folder was not checked at all.

    def files(self) -> Iterator[Path]:
        return (file for folder in self.folders for file in walk(folder))


class Rechecker:
    """`publish` is given the findings of each check that no newer edit has overtaken."""

    def __init__(self, request_for: RequestMaker, publish: Callable[[Findings], None]) -> None:
        self._request_for, self._publish = request_for, publish
        self._checkers: dict[Path, Checker] = {}
        self._worker = ThreadPoolExecutor(1)  # A check works in its folder, so one runs at a time.
        self._latest: asyncio.Task[Findings] | None = None
        self._inputs: tuple[Sequence[Path], Mapping[Path, str]] = (), {}
        self._edits = 0
        self._published = Findings()

    def recheck(self, folders: Sequence[Path], unsaved: Mapping[Path, str]) -> None:
        self._edits += 1
        self._inputs = folders, unsaved
        if self._latest:
            self._latest.cancel()
        self._latest = asyncio.ensure_future(self._publishing())

    async def _publishing(self) -> Findings:
        await asyncio.sleep(_PAUSE)
        self._published = await self._checked(wants_uses=False)
        self._publish(self._published)
        return self._published

    def _publish_early(self, edit: int, shown: dict[Path, list[Diagnostic]]) -> None:
        if edit == self._edits:
            self._publish(replace(self._published, shown=self._published.shown | shown))

    async def current(self, wants_uses: bool = False) -> Findings:
        """The findings for the latest edit. It waits for them."""
        while latest := self._latest:
            await asyncio.wait([latest])
            with contextlib.suppress(Cancelled):
                if latest is self._latest:
                    findings = await self._checked(wants_uses) if wants_uses else latest.result()
                    if latest is self._latest:
                        return findings
        return Findings()

    async def _checked(self, wants_uses: bool) -> Findings:
        soon: Callable[..., object] = asyncio.get_running_loop().call_soon_threadsafe
        early = partial(soon, self._publish_early, self._edits)
        work = self._worker.submit(self._check, self._edits, *self._inputs, wants_uses, early)
        return await asyncio.wrap_future(work)

    def _check(
        self,
        edit: int,
        folders: Sequence[Path],
        unsaved: Mapping[Path, str],
        wants_uses: bool,
        early: Callable[[dict[Path, list[Diagnostic]]], object],
    ) -> Findings:
        def unless_overtaken(*_: int) -> None:
            if edit != self._edits:
                raise Cancelled

        def sooner(results: Results) -> None:
            early(diagnostics.by_file(_selected(results, request)))

        findings = Findings(folders)
        # A keystroke must not query a database, so saved runs are left to the command.
        flags = {"saved": "", **({WANTS_USES: True} if wants_uses else {})}
        for folder in folders:
            unless_overtaken()
            try:
                os.chdir(folder)
                request = self._request_for(load_settings(folder), flags)
                if folder not in self._checkers:
                    self._checkers[folder] = Checker(warm=True)
                results = self._checkers[folder].check(request, unless_overtaken, unsaved, sooner)
                results = _selected(results, request)
            except (UsageError, OSError) as error:
                findings.refusals.append(" ".join(map(str, error.args)))
                continue
            findings.apps += results.apps
            findings.failures += results.failures
            for path, found in diagnostics.by_file(results).items():
                findings.shown[path] = list(dict.fromkeys([*findings.shown.get(path, ()), *found]))
        return findings

    def close(self) -> None:
        self._edits += 1
        self._worker.shutdown(cancel_futures=True)
        for checker in self._checkers.values():
            checker.close()


def _selected(results: Results, request: CheckRequest) -> Results:
    results = without_ignored_files(results, request.settings)
    if (path := baseline_file(request.settings, None)) is None:
        return results
    known = baseline.load_baseline(path)
    return baseline.without_baseline(results, known, path, baseline.Reach.PROJECT)
