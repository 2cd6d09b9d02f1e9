"""`--diff`: the edits that `--fix` would make."""

import sys

from burr_validate.diagnostics.plain import printable
from burr_validate.diagnostics.results import Results
from burr_validate.workspace.fixing import Fixer


def show_diff(fixer: Fixer, results: Results) -> int:
    """Gives the exit code. Only for a terminal are controls spelt out."""
    rewrites = fixer.rewrites()
    for line in (line for each in rewrites for line in each.diff()):
        if sys.stdout.isatty():
            print(printable(line.decode(errors="replace").rstrip("\r\n").expandtabs(4)))
        else:
            sys.stdout.buffer.write(line)
    failures = (f"{each.target} could not be checked: {each.message}" for each in results.failures)
    for text in (*fixer.reasons(), *failures):
        print(printable(text), file=sys.stderr)
    return 2 if results.failures else int(bool(rewrites))
