"""What each sub-command does. Each returns the exit code."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from burr_validate.cli.running import flags_of, one_app, results_of
from burr_validate.errors import UsageError
from burr_validate.output.plain import printable
from burr_validate.settings import load_settings, rule_faults

_FORMATS = {"text": "terminal", "json": "json_format", "github": "github", "sarif": "sarif"}


def check(arguments: argparse.Namespace) -> int:
    settings = load_settings(Path.cwd())
    writer = f"burr_validate.output.{_FORMATS[arguments.format]}"
    results = results_of(arguments, settings, flags_of(arguments), writer)
    if arguments.format == "text":
        import_module(writer).show(results, sys.stdout)
    else:
        print(import_module(writer).render(results).rstrip("\n"))
    if results.failures:
        return 2
    failing = ("error", arguments.fail_on or settings.fail_on)
    return int(any(problem.severity in failing for problem in results.problems))


def draw(arguments: argparse.Namespace) -> int:
    writer = "burr_validate.output.picture"
    app = one_app(results_of(arguments, load_settings(Path.cwd()), flags_of(arguments), writer))
    try:
        import_module(writer).save(app.report, arguments.output)
    except (ValueError, OSError) as error:
        raise UsageError(str(error)) from None
    print(printable(f"Drew {app.target} in {arguments.output}."))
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
