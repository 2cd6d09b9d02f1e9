"""What the command and the plugin do to their results before they show them."""

import os
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PurePath

from burr_validate.config.settings import Settings
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span, file_and_cell
from burr_validate.diagnostics.summary import AppSummary


def keeping(results: Results, is_kept: Callable[[Diagnostic], bool]) -> Results:
    def kept(app: AppSummary) -> tuple[Diagnostic, ...]:
        return tuple(each for each in app.diagnostics if not each.is_problem or is_kept(each))

    apps = [replace(app, diagnostics=kept(app)) for app in results.apps]
    return replace(results, apps=apps)


def without_ignored_files(results: Results, settings: Settings) -> Results:
    """As with `exclude`, a pattern may match the file or a folder around it."""

    def is_kept(problem: Diagnostic) -> bool:
        places = filter(None, (problem.span, problem.anchor))
        return not any(is_ignored(problem.code, place) for place in places)

    def is_ignored(rule: str, place: Span) -> bool:
        file = os.path.realpath(file_and_cell(place.file)[0])
        path = PurePath(os.path.relpath(file, settings.folder.resolve()))
        names = [path.name, *(part.as_posix() for part in (path, *path.parents[:-1]))]
        return any(
            fnmatch(name, Path(pattern.replace("\\", "/")).as_posix().removeprefix(prefix))
            for pattern, rules in settings.per_file_ignores.items()
            if rule in rules
            for name in names
            for prefix in ("", "**/")
        )

    return keeping(results, is_kept) if settings.per_file_ignores else results


def baseline_file(settings: Settings, flag: str | None) -> Path | None:
    """An empty flag switches the setting off."""
    if flag is not None:
        return Path(flag) if flag else None
    return settings.folder / settings.baseline if settings.baseline else None
