"""`burr-validate uses`: who declares, writes and reads a key, or mentions a step."""

import argparse
import os
import sys
from pathlib import Path

from burr_validate.cli.running import flags_of, results_of
from burr_validate.config.options import WANTS_USES
from burr_validate.config.settings import load_settings
from burr_validate.output import uses as writer
from burr_validate.support.errors import UsageError
from burr_validate.support.spelling import Speller


def uses(arguments: argparse.Namespace) -> int:
    name = arguments.name
    if name and _is_target(name):
        name, arguments.targets = None, [name, *arguments.targets]
    flags = {**flags_of(arguments), "saved": "", "against": "", WANTS_USES: True}
    results = results_of(arguments, load_settings(Path.cwd()), flags, writer.__name__)
    (writer.show_json if arguments.format == "json" else writer.show_text)(
        results, name, sys.stdout
    )
    if name and results.apps and not writer.uses_of(results, name):
        known = {use.name for app in results.apps for use in app.uses.found}
        hint = Speller(known).hint(name) or Speller(known, cutoff=0).hint(name)
        raise UsageError(f"no app has a key or a step called `{name}`{hint}")
    return 2 if results.failures else 0


def _is_target(word: str) -> bool:
    """A bare word is a name even if a folder has it too, which is then written `./word`."""
    return not word.replace("-", "_").isidentifier() and (
        os.path.exists(word) or os.path.exists(word.rpartition(":")[0]) or word.endswith(".py")
    )
