"""Turns targets into jobs: one for each file that has to be imported."""

import contextlib
import mmap
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.config.settings import Settings
from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked
from burr_validate.discovery.manifest import (
    NAME,
    Manifest,
    is_unrelated,
    manifests_above,
    read_manifest,
)
from burr_validate.discovery.survey import (
    CLUES,
    NAMED,
    has_app,
    needy_factories,
    supplies,
    survey_of,
)
from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.loading.jobs import AppSettings, Job, Named
from burr_validate.project.disk import LARGEST_FILE
from burr_validate.project.layout import (
    find_installed,
    find_module,
    has_py_suffix,
    is_installed,
    is_notebook,
    project_root,
    shown,
    walk,
)
from burr_validate.project.notebooks import BrokenNotebook, read_cells
from burr_validate.project.project import Project
from burr_validate.support.errors import UsageError
from burr_validate.support.passwords import without_passwords

_MANIFEST = 'its "graphs" must map each name to a "./file.py:name" or a "module:name" that exists'
_FORMS = "a target is `file.py:name`, `module:name`, a file, a notebook or a folder"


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
    is_module = re.fullmatch(r"[\w-]+(\.[\w-]+)*", where) and not _is_source(where)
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


def _is_source(name: str) -> bool:
    return has_py_suffix(name) or is_notebook(name)


class Plan:
    """The jobs for some targets, and the targets that lead nowhere."""

    def __init__(
        self,
        settings: Settings,
        flags: Mapping[str, Any],
        stub: bool,
        project: Project,
    ) -> None:
        self._settings, self._flags, self._stub = settings, flags, stub
        self._jobs: dict[Path, Job] = {}
        self._project = project
        self._disk = self._project.disk
        self._too_large: set[Path] = set()
        self._runners: list[Path] = []
        self._walked: list[Path] = []
        self._manifests: dict[Path, tuple[Manifest, list[_Target]] | None] = {}
        self.failures: list[Diagnostic] = []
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
        return [job for file, job in self._jobs.items() if file not in self._too_large]

    def add(self, text: str, folder: Path) -> None:
        try:
            target = _resolve(text, folder, [self._settings.folder, self._settings.folder / "src"])
        except LookupError as error:
            self.failures.append(
                not_checked(without_passwords(text, text), str(error), f"correct it: {_FORMS}")
            )
            return
        if target.path.is_dir():
            self._add_folder(target.path)
        elif target.path.name == NAME:
            self._add_manifest(target.path)
        elif (
            target.path.suffix.lower() not in (".py", ".pyw", ".ipynb", "")
            or not target.path.is_file()
        ):
            self.failures.append(not_checked(text, "it is no Python file", _FORMS))
        else:
            job = self._add_file(target)
            job.must_have_app |= target.name is None

    def _add_file(self, target: _Target) -> Job:
        if target.path not in self._jobs:
            self._add_runners(target.path)
            self._check_size(target)
            self._jobs[target.path] = Job(
                target.path,
                target.label,
                target.module,
                stub_missing_imports=self._stub,
                defaults=self._settings.options,
                apps=[app for path, app in self._configured if target.path.is_relative_to(path)],
                flags=self._flags,
                runners=self._runners,
                project=self._project,
            )
            self._serve(self._jobs[target.path], manifests_above(target.path))
        job = self._jobs[target.path]
        if target.name is None:
            if not job.search and not survey_of(self._project.modules(job.file)).is_whole:
                cause = "there is too much code in and around it to find all of its apps"
                self.failures.append(
                    not_checked(target.label, cause, "name each, as `file.py:name`")
                )
            job.search = True
        elif all(named.name != target.name for named in job.names):
            job.names.append(Named(target.name, f"{target.label}:{target.name}"))
        return job

    def _check_size(self, target: _Target) -> None:
        with contextlib.suppress(OSError):  # Loading it gives the reason.
            if not is_notebook(target.path) and self._disk.is_too_large(target.path):
                self._too_large.add(target.path)
                cause = f"it is larger than {LARGEST_FILE:,} bytes, the limit for a source file"
                hint = "move its data into another file, or exclude it"
                self.failures.append(not_checked(target.label, cause, hint))

    def _add_runners(self, file: Path) -> None:
        """Any file of the project may hold the calls that run its apps."""
        if not any(map(file.is_relative_to, self._walked)):
            root = project_root(file.parent, self._disk)
            beside = (file.parent / name for name in self._disk.listing(file.parent).files)
            files = walk(root, disk=self._disk) if root else beside
            self._walked += filter(None, [root])
            self._remember(each for each in files if not self._is_excluded(each))

    def _remember(self, files: Iterable[Path]) -> None:
        sources = (file.resolve() for file in files if has_py_suffix(file.name))
        self._runners[:] = dict.fromkeys([*self._runners, *sources])

    def _serve(self, job: Job, manifests: Iterable[Path]) -> None:
        """A file has what the manifests around it give, however it came to be a target."""
        for file in manifests:
            if found := self._manifest(file):
                manifest, graphs = found
                job.env |= manifest.env
                job.served |= {each.name for each in graphs if each.path == job.file and each.name}
                job.roots += manifest.roots * any(each.path == job.file for each in graphs)
        job.env |= self._settings.env

    def _add_folder(self, folder: Path) -> None:
        jobs = self.folders[folder] = []
        known = len(self.failures)
        others = []
        found = walk(folder, self._settings.notebooks, self._disk)
        files = [file for file in found if not self._is_excluded(file)]
        self._walked.append(folder)
        self._remember(files)
        for file in filter(self._disk.is_file, files):
            if file.name == NAME:
                jobs += [] if is_unrelated(file) else self._add_manifest(file)
                continue
            try:
                builds = _builds_an_app(file.resolve(), self._project)
            except OSError as error:
                self.failures.append(not_checked(shown(file), str(error), "make it readable"))
                continue
            if builds:
                jobs.append(self._add_file(_Target(file.resolve(), None, None)))
            else:
                others.append(file.resolve())
        jobs += [
            self._add_file(_Target(file, None, None))
            for file in _suppliers(jobs, others, self._project)
        ]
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
        self._manifests.pop(file, None)
        _, graphs = self._manifest(file, self.failures) or (None, [])
        jobs = [self._add_file(each) for each in graphs if not self._is_excluded(each.path)]
        for job in jobs:
            self._serve(job, [file])
        return jobs

    def _manifest(
        self, file: Path, failures: list[Diagnostic] | None = None
    ) -> tuple[Manifest, list[_Target]] | None:
        """What is wrong with it goes to `failures`."""
        failures = [] if failures is None else failures
        if file in self._manifests:
            return self._manifests[file]
        self._manifests[file] = None
        try:
            manifest = read_manifest(file)
        except UsageError as error:
            failures.append(not_checked(shown(file), str(error), _MANIFEST))
            return None
        graphs = []
        for name, text in manifest.graphs.items():
            member = self._project.member_root(re.split(r"[.:]", text)[0], file)
            try:
                target = _resolve(text, file.parent, [*manifest.roots, *filter(None, [member])])
                if target.path.is_dir():
                    raise LookupError("it is a folder")
                graphs.append(target)
            except LookupError as error:
                failures.append(
                    not_checked(shown(file), f"graph `{name}`, {text}: {error}", _MANIFEST)
                )
        self._manifests[file] = manifest, graphs
        return manifest, graphs


def _suppliers(jobs: Sequence[Job], files: Sequence[Path], project: Project) -> list[Path]:
    """The files that give a factory the arguments, or an abstract class the methods, it lacks."""
    modules = (module for job in jobs for module in project.modules(job.file))
    needy = {factory for module in modules for factory in needy_factories(module)}
    words = {factory.name.partition(".")[0] for factory in needy}
    callers = (f for f in files if words and any(map(project.text(f).__contains__, words)))
    return [f for f in callers if any(supplies(each, needy) for each in project.modules(f))]


def _builds_an_app(file: Path, project: Project) -> bool:
    if project.disk.is_too_large(file) and file not in project.disk.unsaved:
        with open(file, "rb") as stream:
            with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                return bool(re.search(NAMED.encode(), whole))
    source = project.disk.content(file).replace(b"\0", b"")
    if not re.search(CLUES, source) or _is_framework(file):
        return False
    modules = project.modules(file)
    if has_app(modules):
        return True
    # If what does not parse is meant to build an app, loading it gives the user the reason.
    unparsed = source * (not modules)
    with contextlib.suppress(BrokenNotebook):
        if is_notebook(file):
            cells = (
                cell
                for cell in read_cells(file, project.disk)
                if not project.version(Path(cell.file))
            )
            unparsed = "".join(cell.text for cell in cells).encode(errors="replace")
    return bool(re.search(rb"(Application|Graph)Builder|StateGraph", unparsed))


def _is_framework(file: Path) -> bool:
    """Whether it is the source of Burr or LangGraph itself, which builds apps for others."""
    return any(
        find_module(framework.module, [folder.parent])
        for folder in file.parents
        for framework in FRAMEWORKS
        if folder.name == framework.name and not is_installed(str(file))
    )
