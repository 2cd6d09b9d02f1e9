"""`--fix` and `--diff`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from burr_validate.diagnostics.diagnostic import Diagnostic, note
from burr_validate.diagnostics.plain import counted, printable
from burr_validate.diagnostics.results import Results
from burr_validate.fixes.applying import NotFixed, Rewrite, by_file, rewrite_of
from burr_validate.project.layout import project_root, shown

_MOST_PASSES = 5  # One repair may wait for another, or bring another problem to light.


def project_folders(folder: Path, targets: Sequence[str]) -> list[Path]:
    """The project that the command runs in, and that of each target that it was given."""
    paths = [
        Path(name).absolute()
        for text in targets
        for name in (text, text.rpartition(":")[0])
        if name
    ]
    folders = [folder, *(p if p.is_dir() else p.parent for p in paths if p.exists())]
    return [(project_root(each.resolve()) or each).resolve() for each in folders]


class Fixer:
    def __init__(self, roots: Sequence[Path], unsafe: bool) -> None:
        self._roots, self._unsafe = roots, unsafe
        self._left: dict[Path, str] = {}  # The files that are left alone, each with the reason.

    def fix(self, results: Results, check_again: Callable[[], Results]) -> Results:
        done: list[Rewrite] = []
        for _ in range(_MOST_PASSES):
            written = [each for each in self._rewrites(results) if self._write(each)]
            if not written:
                break
            after = check_again()
            harmful = self._harmful(written, results, after)
            for each in harmful:
                if self._write(each.reversed()):
                    self._left[each.path] = "its fixes brought a new problem, and were taken back"
            done += [each for each in written if each not in harmful]
            results = check_again() if harmful else after
        mended = sum(len(set(map(_mark, each.problems))) for each in done)
        files = counted(len({each.path for each in done}), "file")
        text = f"Fixed {counted(mended, 'problem')} in {files}." if done else "Nothing was fixed."
        return results.noting(*(note("fixed", each) for each in (text, *self._reasons())))

    def show_diff(self, results: Results) -> bool:
        """Whether there is anything to show. Only for a terminal are controls spelt out."""
        rewrites = self._rewrites(results)
        for line in (line for each in rewrites for line in each.diff()):
            if sys.stdout.isatty():
                print(printable(line.decode(errors="replace").rstrip("\r\n").expandtabs(4)))
            else:
                sys.stdout.buffer.write(line)
        failures = (
            f"{each.target} could not be checked: {each.cause}" for each in results.failures
        )
        for text in (*self._reasons(), *failures):
            print(printable(text), file=sys.stderr)
        return bool(rewrites)

    def _rewrites(self, results: Results) -> list[Rewrite]:
        rewrites = []
        for path, repairs in sorted(by_file(results.problems, self._unsafe).items()):
            try:
                rewrites += [] if path in self._left else [rewrite_of(path, repairs, self._roots)]
            except NotFixed as reason:
                self._left[path] = str(reason)
        return rewrites

    def _write(self, rewrite: Rewrite) -> bool:
        try:
            rewrite.write()
        except NotFixed as reason:
            self._left[rewrite.path] = str(reason)
            return False
        return True

    def _harmful(self, written: list[Rewrite], before: Results, after: Results) -> list[Rewrite]:
        """A repair is made for one app, and another may share the action."""
        if {each.target for each in after.failures} - {each.target for each in before.failures}:
            return written
        known = set(map(_mark, before.problems))
        new = [] if self._unsafe else [each for each in after.problems if _mark(each) not in known]
        keys = {key for problem in new for key in problem.keys}
        return [each for each in written if any(keys.intersection(p.keys) for p in each.problems)]

    def _reasons(self) -> list[str]:
        return [f"{shown(path)} was not fixed: {why}." for path, why in self._left.items()]


def _mark(problem: Diagnostic) -> tuple[object, ...]:
    return problem.code, problem.action, problem.keys, problem.span and problem.span.file
