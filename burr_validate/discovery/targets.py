"""Turns targets into jobs: one for each file that has to be imported."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.discovery.survey import CLUES, needy_factories, supplies, survey
from burr_validate.errors import UsageError
from burr_validate.loading.jobs import AppSettings, Job, Named
from burr_validate.output.results import Failure
from burr_validate.settings import Settings, read_document
from burr_validate.syntax.layout import find_installed, find_module, has_py_suffix, shown, walk
from burr_validate.syntax.scopes import parsed

_RUNS = rb"halt_after|halt_before|\.a?step\(|\.a?stream_result\("
_FORMS = "a target is `file.py:name`, `module:name`, a file or a folder"


class _Target(NamedTuple):
    path: Path
    module: str | None
    name: str | None

    @property
    def label(self) -> str:
        return self.module or shown(self.path)


def _resolve(text: str, folder: Path, roots: Sequence[Path] = ()) -> _Target:
    """Raises a LookupError with the cause if there is no such file or module."""
    where, colon, name = text.rpartition(":")
    if not colon or os.path.exists(folder / text) or not re.fullmatch(r"[\w.#]*", name):
        where, name = text, ""
    is_module = re.fullmatch(r"[\w-]+(\.[\w-]+)*", where) and not has_py_suffix(where)
    if where and os.path.exists(path := folder / where) and not (name and path.is_dir()):
        return _Target(path.resolve(), None, name or None)
    if not is_module:
        is_folder = where and os.path.isdir(folder / where)
        raise LookupError(
            "a folder has no names" if is_folder else "there is no such file or folder"
        )
    found = find_module(where, [folder, folder / "src", *roots])
    if found is None or found.is_dir():
        found = find_installed(where)
    if found is None or found.is_dir():
        raise LookupError(f"there is no {'module' if name else 'file, folder or module'} `{where}`")
    return _Target(Path(os.path.abspath(found)), where, name or None)


class Plan:
    """The jobs for some targets, and the targets that lead nowhere."""

    def __init__(self, settings: Settings, flags: Mapping[str, Any], stub: bool) -> None:
        self._settings, self._flags, self._stub = settings, flags, stub
        self._jobs: dict[Path, Job] = {}
        self._runners: list[Path] = []
        self.failures: list[Failure] = []
        self.folders: dict[Path, list[Job]] = {}
        self._configured: list[tuple[Path, AppSettings]] = []
        for text, (options, arguments) in settings.apps.items():
            try:
                target = _resolve(text, settings.folder, [settings.folder])
            except LookupError as error:
                raise UsageError(f'[tool.burr-validate.apps."{text}"]: {error}') from None
            self._configured.append((target.path, AppSettings(target.name, options, arguments)))

    @property
    def jobs(self) -> list[Job]:
        return list(self._jobs.values())

    def add(self, text: str, folder: Path) -> None:
        try:
            target = _resolve(text, folder, [self._settings.folder, self._settings.folder / "src"])
        except LookupError as error:
            self.failures.append(Failure(text, str(error), f"correct it: {_FORMS}"))
            return
        if target.path.is_dir():
            self._add_folder(target.path)
        elif target.path.name == "langgraph.json":
            self._add_manifest(target.path)
        elif target.path.suffix.lower() not in (".py", ".pyw", "") or not target.path.is_file():
            self.failures.append(Failure(text, "it is no Python file", _FORMS))
        else:
            job = self._add_file(target)
            job.must_have_app |= target.name is None

    def _add_file(self, target: _Target) -> Job:
        if target.path not in self._jobs:
            self._jobs[target.path] = Job(
                target.path,
                target.label,
                target.module,
                stub_missing_imports=self._stub,
                defaults=self._settings.options,
                apps=[app for path, app in self._configured if target.path.is_relative_to(path)],
                flags=self._flags,
                runners=self._runners,
            )
        job = self._jobs[target.path]
        if target.name is None:
            job.search = True
        elif all(named.name != target.name for named in job.names):
            job.names.append(Named(target.name, f"{target.label}:{target.name}"))
        return job

    def _add_folder(self, folder: Path) -> None:
        jobs = self.folders[folder] = []
        known = len(self.failures)
        others = []
        for file in walk(folder):
            if self._is_excluded(file) or not file.is_file():
                continue
            if file.name == "langgraph.json":
                jobs += self._add_manifest(file)
                continue
            try:
                source = file.read_bytes()
            except OSError as error:
                self.failures.append(Failure(shown(file), str(error), "make it readable"))
                continue
            if re.search(_RUNS, source):
                self._runners.append(file.resolve())
            if _builds_an_app(file.resolve(), source):
                jobs.append(self._add_file(_Target(file.resolve(), None, None)))
            else:
                others.append(file.resolve())
        jobs += [self._add_file(_Target(file, None, None)) for file in _suppliers(jobs, others)]
        if len(self.failures) > known:
            del self.folders[folder]  # It has a failure already, and needs none for being empty.

    def _is_excluded(self, file: Path) -> bool:
        if not self._settings.exclude:
            return False
        path = Path(os.path.relpath(file, self._settings.folder))
        return any(
            fnmatch(part.as_posix(), Path(pattern).as_posix())
            for pattern in self._settings.exclude
            for part in (path, *path.parents[:-1])
        )

    def _add_manifest(self, file: Path) -> list[Job]:
        """The graphs that a `langgraph.json` lists."""
        hint = (
            'its "graphs" must map each name to a "./file.py:name" or a "module:name" that exists'
        )
        try:
            manifest = read_document(file, json.loads)
            if not isinstance(manifest, dict) or not isinstance(manifest.get("graphs"), dict):
                raise UsageError('it has no "graphs" object')
        except UsageError as error:
            self.failures.append(Failure(shown(file), str(error), hint))
            return []
        listed = manifest.get("dependencies")
        local = (
            [file.parent / d for d in listed if isinstance(d, str)] if type(listed) is list else []
        )
        folders = [r for root in (file.parent, *local) for r in (root, root / "src")]
        roots = [root.resolve() for root in folders if os.path.isdir(root)]
        jobs = []
        for name, entry in manifest["graphs"].items():
            text = entry.get("path") if isinstance(entry, dict) else entry
            try:
                if not isinstance(text, str):
                    raise LookupError("it is no path")
                if re.search(r"\.[cm]?[jt]sx?(:|$)", text):
                    continue  # A graph of LangGraph.js.
                target = _resolve(text, file.parent, roots)
                if target.path.is_dir():
                    raise LookupError("it is a folder")
            except LookupError as error:
                self.failures.append(Failure(shown(file), f"graph `{name}`, {text}: {error}", hint))
                continue
            if not self._is_excluded(target.path):
                jobs.append(self._add_file(target))
                jobs[-1].roots += roots
        return jobs


def _suppliers(jobs: Sequence[Job], files: Sequence[Path]) -> list[Path]:
    """The files that build an app by calling a factory whose arguments only they know."""
    modules = filter(None, (parsed(job.file) for job in jobs))
    needy = {factory for module in modules for factory in needy_factories(module)}
    words = {factory.name.encode() for factory in needy}
    callers = (f for f in files if words and any(map(f.read_bytes().__contains__, words)))
    return [module.file for module in filter(None, map(parsed, callers)) if supplies(module, needy)]


def _builds_an_app(file: Path, source: bytes) -> bool:
    if not re.search(CLUES, source.replace(b"\0", b"")):
        return False
    if module := parsed(file):
        return survey(module).builds
    # It does not parse. If it is meant to build an app, importing it gives the user the reason.
    return bool(re.search(rb"(Application|Graph)Builder|StateGraph", source.replace(b"\0", b"")))
