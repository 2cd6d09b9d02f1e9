"""Compares `check` with real runs of generated apps, and exits with 1 if it is below its target.

An error is false if no real run first fails at that action for that key. A failure is found if an
error names its action and key. With --callers, the apps pass nested values on and are called from
another module, the bare command checks them, and only the key is compared. With --turns, each app
gets a second turn, and the warnings about that are compared with what it really does. With
--consumers, the callers read streams and answer pauses.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.differential import (  # noqa: E402
    called_apps,
    called_comparison,
    consumer_apps,
    turn_apps,
)
from tests.differential.comparison import TARGETS, Tally, examine, source_of  # noqa: E402


def show(framework: str, seed: int, folder: Path) -> Tally:
    for number, line in enumerate(source_of(framework, seed).splitlines(), 1):
        print(f"{number:4} {line}")
    truth, report = examine(framework, seed, folder)
    print(f"\nReal runs first fail at: {sorted(truth.failures) or 'nothing'}")
    print(f"\n{report}\n")
    tally = Tally()
    tally.add(seed, truth, report)
    return tally


def show_called(framework: str, seed: int, folder: Path) -> Tally:
    made = called_apps.generate(framework, seed, f"app_{seed}")
    print(f"# app_{seed}.py\n{made.app}\n# caller_{seed}.py\n{made.caller}")
    return called_comparison.survey(framework, range(seed, seed + 1), folder)


def show_turns(framework: str, seed: int, folder: Path) -> Tally:
    print(turn_apps.generate(framework, seed))
    return turn_apps.survey(framework, range(seed, seed + 1), folder)


def survey(framework: str, seeds: range, folder: Path) -> Tally:
    tally = Tally()
    for seed in seeds:
        tally.add(seed, *examine(framework, seed, folder))
        if sys.stderr.isatty():
            print(f"{tally.apps} of {len(seeds)}", end="\r", file=sys.stderr)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--framework", choices=list(TARGETS), default="burr")
    parser.add_argument("--apps", type=int, default=2000, help="how many apps (default: 2000)")
    parser.add_argument("--seed", type=int, default=0, help="the first app's seed (default: 0)")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one app, truth and report")
    parser.add_argument(
        "--callers", action="store_true", help="apps with callers and nested values"
    )
    parser.add_argument("--turns", action="store_true", help="apps that get a second turn")
    parser.add_argument("--consumers", action="store_true", help="streams, results and resumes")
    options = parser.parse_args()
    if options.apps < 1:
        parser.error("--apps must be at least 1")
    with tempfile.TemporaryDirectory() as folder:
        seeds = range(options.seed, options.seed + options.apps)
        if options.consumers:
            if options.show is not None:
                print(consumer_apps.generate(options.framework, options.show))
                seeds = range(options.show, options.show + 1)
            tally = consumer_apps.survey(options.framework, seeds, Path(folder))
        elif options.show is not None:
            shown = show_turns if options.turns else show_called if options.callers else show
            tally = shown(options.framework, options.show, Path(folder))
        elif options.turns:
            tally = turn_apps.survey(options.framework, seeds, Path(folder))
        elif options.callers:
            tally = called_comparison.survey(options.framework, seeds, Path(folder))
        else:
            tally = survey(options.framework, seeds, Path(folder))
    for finding in tally.false_errors:
        print(f"false error: {finding}")
    for finding in tally.missed:
        print(f"missed: {finding}")
    target = called_comparison.TARGET if options.callers else TARGETS[options.framework]
    target = turn_apps.TARGET if options.turns else target
    target = consumer_apps.TARGET if options.consumers else target
    print(f"{options.framework}: {tally.apps} apps, of which {tally.failing_apps} can fail")
    print(f"false errors: {len(tally.false_errors)} (target: 0)")
    print(
        f"failures found: {tally.found} of {tally.found + len(tally.missed)},"
        f" {tally.share_found:.1%} (target: {target:.0%})"
    )
    return int(bool(tally.false_errors) or tally.share_found < target)


if __name__ == "__main__":
    sys.exit(main())
