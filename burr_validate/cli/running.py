"""From parsed arguments to the results of checking their targets."""

import argparse
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from burr_validate.config.options import OPTIONS, anchored
from burr_validate.config.settings import Settings, rule_faults
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.support.errors import UsageError
from burr_validate.support.progress import left_to_children, progress
from burr_validate.workspace.checker import Checker, CheckRequest


def flags_of(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {name: value for name in OPTIONS if (value := vars(arguments).get(name)) is not None}
    for name, value in flags.items():
        if isinstance(value, list):  # `--input ""` says that there are none.
            flags[name] = [item for item in value if item]
    for name in ("ignore", "severity"):
        if name in flags:
            listed = [item.strip() for given in flags[name] for item in given.split(",")]
            flags[name] = listed if name == "ignore" else dict(map(_rule_and_level, listed))
            if faults := rule_faults(name, flags[name]):
                raise UsageError(f"--{name}: {'; '.join(faults)}")
    try:  # A bad file is refused before any of the user's code is imported.
        if "contract" in flags:
            from burr_validate.contracts.loading import load_contract

            load_contract(flags["contract"])
        if flags.get("against"):
            from burr_validate.saved.document import load_snapshot

            load_snapshot(flags["against"])
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from None
    return {name: anchored(name, value, Path.cwd()) for name, value in flags.items()}


def _rule_and_level(text: str) -> tuple[str, str]:
    rule, equals, level = text.partition("=")
    if not equals:
        raise UsageError(f"--severity takes RULE=error, RULE=warning or RULE=off, not {text!r}")
    return rule.strip(), level.strip()


def results_of(
    arguments: argparse.Namespace, settings: Settings, flags: Mapping[str, Any], writer: str
) -> Results:
    return checked(writer, request_of(arguments, settings, flags), {})


def checked(writer: str, request: CheckRequest, unsaved: Mapping[Path, str]) -> Results:
    """The module `writer` is imported while the children work."""
    reads_runs = any(each.get("saved") for each in (request.flags, request.settings.options))
    with ExitStack() as stack:

        if reads_runs:
            stack.enter_context(left_to_children())

        @cache
        def bar(total: int) -> Callable[[int], None]:
            return stack.enter_context(progress("Checking", total, "files"))

        def meanwhile(done: int, total: int) -> None:
            if not reads_runs:
                bar(total)(done)
            import_module(writer)

        return Checker().check(request, meanwhile, unsaved)


def request_of(
    arguments: argparse.Namespace, settings: Settings, flags: Mapping[str, Any]
) -> CheckRequest:
    if arguments.unconfined and arguments.stub_missing_imports:
        raise UsageError(
            "--unconfined allows no stand-ins, so it cannot go with --stub-missing-imports"
        )
    settings = replace(
        settings,
        notebooks=arguments.notebooks or settings.notebooks,
        stub_missing_imports=arguments.stub_missing_imports or settings.stub_missing_imports,
        timeout=arguments.timeout or settings.timeout,
    )
    return CheckRequest(
        settings, arguments.targets, flags, not arguments.unconfined, not arguments.no_cache
    )


def one_app(results: Results) -> AppSummary:
    if results.failures:
        raise UsageError(*(f"{f.target}: {f.message}; try: {f.fix}" for f in results.failures))
    if not results.apps:
        raise UsageError(*(each.text for each in results.notes))
    if len(results.apps) > 1:
        names = ", ".join(app.target for app in results.apps)
        raise UsageError(f"the target has {len(results.apps)} apps; name one of them: {names}")
    return results.apps[0]
