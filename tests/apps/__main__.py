"""Runs apps of one page, and prints their reports and how these differ from the markers."""

import argparse
import sys
from pathlib import Path

from tests.apps.pages import read_page
from tests.apps.runner import run_app


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.apps", description=__doc__)
    parser.add_argument("page", type=Path, help="a Markdown file of apps")
    parser.add_argument("name", nargs="?", default="", help="an app's heading, or a part of it")
    arguments = parser.parse_args()
    try:
        apps = read_page(arguments.page.resolve())
    except (OSError, ValueError) as error:
        parser.error(str(error))
    named = [app for app in apps if app.name == arguments.name]
    chosen = named or [app for app in apps if arguments.name in app.name]
    if not chosen:
        parser.error(f"{arguments.page} has no app called {arguments.name!r}")
    failed = False
    for app in chosen:
        outcome = run_app(app)
        print(f"## {app.name}: {'FAILED' if outcome.faults else 'as marked'}\n\n{outcome}\n")
        failed |= bool(outcome.faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
