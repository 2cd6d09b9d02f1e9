"""Works out the edits of `--fix` in memory, and verifies each before any file is written."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from burr_validate.diagnostics.diagnostic import Diagnostic, note
from burr_validate.diagnostics.plain import counted
from burr_validate.diagnostics.results import Results
from burr_validate.fixes.applying import NotFixed, Rewrite, by_file, rewrite_of
from burr_validate.project.imports import ImportGraph
from burr_validate.project.layout import project_root, shown, walk
from burr_validate.project.project import Project
from burr_validate.support.documents import uninterrupted
from burr_validate.workspace.checker import CheckRequest
from burr_validate.workspace.selection import without_ignored_files

_MOST_PASSES = 5  # One repair may wait for another, or bring another problem to light.

Check = Callable[[CheckRequest, Mapping[Path, str]], Results]  # With these texts for those files.
_Drafts = Mapping[Path, Rewrite]


class Fixer:
    """`results` are those of `request` on the files as they are."""

    def __init__(self, check: Check, request: CheckRequest, results: Results, unsafe: bool) -> None:
        self._check, self._request, self._unsafe = check, request, unsafe
        self._roots = _project_folders(request)
        self._drafts: _Drafts = {}
        self._left: dict[Path, str] = {}  # The files that are left alone, each with the reason.
        self._results = [results]  # With the drafts, for each request that verifies them.

    def rewrites(self) -> list[Rewrite]:
        for _ in range(_MOST_PASSES):
            if not (proposed := list(self._proposed())):
                break
            self._results += [
                self._check(each, {}) for each in self._requests[len(self._results) :]
            ]
            proposed = [each for each in proposed if self._is_verifiable(each.path)]
            if len(proposed) < 2 or self._attempt(proposed):
                for each in proposed:
                    if harm := self._attempt([each]):
                        self._left[each.path] = harm
        return [self._drafts[path] for path in sorted(self._drafts)]

    def fix(self) -> Results:
        """Writes the files, and gives what is left to report."""
        rewrites = self.rewrites()
        with uninterrupted():  # They were verified together.
            done = [each for each in rewrites if self._write(each)]
        results = self._results[0] if done == rewrites else self._check(self._request, {})
        mended = sum(len(set(map(_mark, each.problems))) for each in done)
        files = counted(len(done), "file")
        text = f"Fixed {counted(mended, 'problem')} in {files}." if done else "Nothing was fixed."
        return results.noting(*(note("fixed", each) for each in (text, *self.reasons())))

    def reasons(self) -> list[str]:
        return [
            f"{shown(path)} was not fixed{' further' * (path in self._drafts)}: {why}."
            for path, why in self._left.items()
        ]

    @property
    def _requests(self) -> list[CheckRequest]:
        """The user's own, and one for the other apps of the project, which may share a file."""
        own, settings = self._request, self._request.settings
        given = own.targets or [str(settings.folder / each) for each in settings.targets or ["."]]
        if {Path(each).resolve() for each in given}.issuperset(self._roots) and not settings.apps:
            return [own]
        named = [str(settings.folder / each) for each in (*settings.targets, *settings.apps)]
        files = [each for each in named if _file_of(each).exists()]
        targets = list(dict.fromkeys([*map(str, self._roots), *files]))
        lenient = replace(settings, stub_missing_imports=True)
        return [own, CheckRequest(lenient, targets, {"saved": "", "against": ""})]

    def _proposed(self) -> Iterator[Rewrite]:
        problems = without_ignored_files(self._results[0], self._request.settings).problems
        for path, repairs in sorted(by_file(problems, self._unsafe).items()):
            try:
                if path not in self._left:
                    yield rewrite_of(path, repairs, self._roots, self._drafts.get(path))
            except NotFixed as reason:
                self._left[path] = str(reason)

    def _is_verifiable(self, path: Path) -> bool:
        failed = {_file_of(it.target): it for each in self._results for it in each.failures}
        files = (file for root in self._roots for file in walk(root)) if failed else ()
        for file in ImportGraph(Project(), files, [path]).holders:
            if file in failed:
                self._left[path] = f"{failed[file].target} uses it, and could not be checked"
        return path not in self._left

    def _attempt(self, rewrites: Sequence[Rewrite]) -> str:
        """Takes them into the drafts, or else says what harm they would do."""
        drafts = {**self._drafts, **{each.path: each for each in rewrites}}
        texts = {path: each.text for path, each in drafts.items()}
        mended = [problem for each in rewrites for problem in each.problems]
        checked = []
        for request, before in zip(self._requests, self._results):
            checked.append(self._check(request, texts))
            for harm in self._harms(mended, before, checked[-1]):
                return harm
        self._drafts, self._results = drafts, checked
        return ""

    def _harms(self, mended: list[Diagnostic], before: Results, after: Results) -> Iterator[str]:
        failed = {each.target for each in before.failures}
        now = {app.target: app for app in after.apps}
        lost = [app.target for app in before.apps if app.target not in now]
        for target in [*(it.target for it in after.failures if it.target not in failed), *lost]:
            yield f"with its fixes, {target} could no longer be checked"
        marks, keys = set(map(_mark, mended)), {key for each in mended for key in each.keys}
        for app in before.apps:
            known = set(map(_mark, app.with_symptoms))
            for problem in now[app.target].problems:
                # In the app that a fix is for, it may bring the next mistake to light.
                is_next = known & marks and (self._unsafe or keys.isdisjoint(problem.keys))
                if _mark(problem) not in known and not is_next:
                    yield f"its fixes would give {app.target} a new {problem.code}"

    def _write(self, rewrite: Rewrite) -> bool:
        try:
            rewrite.write()
        except NotFixed as reason:
            self._left[rewrite.path] = str(reason)
            self._drafts = {path: it for path, it in self._drafts.items() if it is not rewrite}
        return rewrite.path in self._drafts


def _file_of(target: str) -> Path:
    return Path(target if Path(target).exists() else target.rpartition(":")[0] or target).resolve()


def _project_folders(request: CheckRequest) -> list[Path]:
    """The project that the command runs in, and that of each target that it was given."""
    paths = [path for path in map(_file_of, request.targets) if path.exists()]
    folders = [request.settings.folder.resolve(), *(p if p.is_dir() else p.parent for p in paths)]
    return list(dict.fromkeys(project_root(each) or each for each in folders))


def _mark(problem: Diagnostic) -> tuple[object, ...]:
    return problem.code, problem.action, problem.keys, problem.span and problem.span.file
