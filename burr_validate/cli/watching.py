"""`check --watch`: a report now, and another whenever an edit changes it."""

import argparse
import gc
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from burr_validate.config.settings import load_settings
from burr_validate.diagnostics.plain import printable
from burr_validate.diagnostics.results import Results
from burr_validate.support.errors import UsageError
from burr_validate.workspace.checker import Checker
from burr_validate.workspace.watching import changes

_CLEAR = "\x1b[2J\x1b[H"


def watch(
    arguments: argparse.Namespace,
    check: Callable[[Checker], Results],
    show: Callable[[Results], object],
) -> None:
    """It ends only by an interrupt."""
    gc.enable()
    files = [Path(target.partition(":")[0]).resolve() for target in arguments.targets]
    folders = {load_settings(Path.cwd()).folder, Path.cwd(), *filter(Path.is_dir, files)}
    outermost = [folder for folder in folders if folders.isdisjoint(folder.parents)]
    last = None
    with closing(Checker(warm=True)) as checker:
        for _ in changes(outermost, lambda: checker.dependencies):
            try:
                results = check(checker)
                # A report that is sent to a file of the project must not set off the next.
                if results != last or sys.stdout.isatty():
                    print(_CLEAR * sys.stdout.isatty(), end="")
                    show(last := results)
            except UsageError as error:  # The settings may be in the middle of an edit.
                last = None
                print(*map(printable, error.args), sep="\n", file=sys.stderr)
            sys.stdout.flush()
            print(f"[{time.strftime('%X')}] Watching for changes.", file=sys.stderr)
