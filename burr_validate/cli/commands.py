"""What each sub-command does. Each returns the exit code."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from burr_validate.cli.running import checked, flags_of, one_app, request_of, results_of
from burr_validate.config.options import Draft
from burr_validate.config.settings import FAIL_ON, Settings, load_settings, rule_faults
from burr_validate.diagnostics.diagnostic import note
from burr_validate.diagnostics.plain import counted, printable
from burr_validate.diagnostics.results import Results
from burr_validate.output.digest import Verbosity, mistakes
from burr_validate.support.errors import UsageError
from burr_validate.workspace.checker import Checker
from burr_validate.workspace.selection import baseline_file, without_ignored_files

_WRITERS = {"text": "terminal", "json": "json_format"}  # Others have the name of their format.


def check(arguments: argparse.Namespace) -> int:
    writer = f"burr_validate.output.{_WRITERS.get(arguments.format, arguments.format)}"
    if arguments.watch:
        from burr_validate.cli.watching import watch

        watch(arguments, partial(_recheck, arguments), partial(_show, arguments, writer))
    settings, flags = load_settings(Path.cwd()), flags_of(arguments)
    finish = _baseline_step(arguments, settings)
    request = request_of(arguments, settings, flags)
    results = checked(writer, request, {})
    if arguments.fix or arguments.diff:
        from burr_validate.cli.diff import show_diff
        from burr_validate.workspace.fixing import Fixer

        fixer = Fixer(partial(checked, writer), request, results, arguments.unsafe_fixes)
        if arguments.diff:
            return show_diff(fixer, results)
        results = fixer.fix()
    results = _with_offer(finish(without_ignored_files(results, settings)), arguments)
    _show(arguments, writer, results)
    return _exit_code(results, arguments.fail_on or settings.fail_on)


def _recheck(arguments: argparse.Namespace, checker: Checker) -> Results:
    settings = load_settings(Path.cwd())
    finish = _baseline_step(arguments, settings)
    results = checker.check(request_of(arguments, settings, flags_of(arguments)))
    return _with_offer(finish(without_ignored_files(results, settings)), arguments)


def _show(arguments: argparse.Namespace, writer: str, results: Results) -> None:
    import_module(writer).show(results, sys.stdout, Verbosity[arguments.verbosity])


def _baseline_step(
    arguments: argparse.Namespace, settings: Settings
) -> Callable[[Results], Results]:
    """A bad baseline is refused now, before any of the user's code is imported."""
    is_new = arguments.write_baseline is not None
    path = Path(arguments.write_baseline) if is_new else baseline_file(settings, arguments.baseline)
    if path is None:
        return lambda results: results
    from burr_validate.workspace import baseline

    reach = baseline.Reach.of(arguments.targets, settings.folder)
    if not is_new:
        known = baseline.load_baseline(path)
        return partial(baseline.without_baseline, baseline=known, path=path, reach=reach)
    old = baseline.replaceable(path)

    def write(results: Results) -> Results:
        if results.failures and not results.apps and path.exists():
            text = "No app was checked, so the baseline stays as it was."
            return results.noting(note("baseline", text))
        baseline.save_baseline(new := baseline.renewed(old, results, reach), path)
        return baseline.without_baseline(results, new, path, reach)

    return write


def _with_offer(results: Results, arguments: argparse.Namespace) -> Results:
    repairs = [repair for problem, _ in mistakes(results) if (repair := problem.repair)]
    safe = sum(repair.is_safe for repair in repairs)
    offers = [
        f"`{flags}` would mend {counted(count, 'problem')}."
        for flags, count, is_given in (
            ("--fix", safe, arguments.fix),
            ("--fix --unsafe-fixes", len(repairs) * (len(repairs) > safe), arguments.unsafe_fixes),
        )
        if count and not is_given
    ]
    return results.noting(*(note("fixable", offer) for offer in offers))


def _exit_code(results: Results, fail_on: str) -> int:
    if results.failures:
        return 2
    found: set[str] = {problem.kind for problem in results.problems}
    found.update("unchecked" for app in results.apps if app.unchecked)
    return int(not found.isdisjoint(FAIL_ON[: FAIL_ON.index(fail_on) + 1]))


def draw(arguments: argparse.Namespace) -> int:
    writer = "burr_validate.output.picture"
    app = one_app(results_of(arguments, load_settings(Path.cwd()), flags_of(arguments), writer))
    try:
        import_module(writer).save(app, arguments.output)
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from None
    print(printable(f"Drew {app.target} in {arguments.output}."))
    return 0


def snapshot(arguments: argparse.Namespace) -> int:
    # The configured snapshot may be the very file that this is about to write.
    flags = {**flags_of(arguments), "saved": "", "against": Draft.WANTED}
    results = results_of(
        arguments, load_settings(Path.cwd()), flags, "burr_validate.diagnostics.plain"
    )
    print(one_app(results).document)
    return 0


def explain(arguments: argparse.Namespace) -> int:
    from burr_validate.rules.catalog import NAMES, rule_named

    if arguments.rule is None:
        width = max(map(len, NAMES))
        print(*(f"{name:{width}}  {rule_named(name).summary}" for name in sorted(NAMES)), sep="\n")
    elif faults := rule_faults("ignore", [arguments.rule]):
        raise UsageError(faults[0])
    else:
        print(f"{arguments.rule}\n\n{rule_named(arguments.rule).doc}")
    return 0
