"""Checks random bodies, runs them for the truth, and exits with 1 if the check was ever wrong.

It is wrong if it gives an error where no run fails, or if a run fails and the key is neither
reported nor anything left unchecked. Each such body is shrunk and printed.
"""

import argparse
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.fuzzing.judging import FAULTS, Judge, Outcome  # noqa: E402
from tests.fuzzing.programs import Program  # noqa: E402
from tests.fuzzing.shrinking import shrink  # noqa: E402


def survey(judge: Judge, seeds: range, wanted: list[Outcome], most: int) -> Counter[Outcome]:
    counts: Counter[Outcome] = Counter()
    shown: list[tuple[Outcome, set[str]]] = []
    for seed in seeds:
        program = Program.of(seed)
        outcome = judge(program).outcome
        counts[outcome] += 1
        if outcome not in wanted or len(shown) >= most:
            continue
        # A body that holds all the parts of one already shown most likely shows the same fault.
        if any(outcome == other and parts <= _parts(program) for other, parts in shown):
            continue
        small = shrink(program, lambda smaller: judge(smaller).outcome == outcome)
        if (outcome, _parts(small)) not in shown:
            shown.append((outcome, _parts(small)))
            print(f"{outcome}, seed {seed}, {small.framework}: {judge(small).detail}")
            print(textwrap.indent(small.body(), "    "), flush=True)
    return counts


def _parts(program: Program) -> set[str]:
    """The productions that a body uses, but for the simplest of each sort."""
    grammar = program.hazard.grammar()
    used = {tree.production for tree in program.tree.walk()}
    return used - {each[0] for each in grammar.values()} or {program.body()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bodies", type=int, default=2000, help="how many bodies (default: 2000)")
    add("--seed", type=int, default=0, help="the first body's seed (default: 0)")
    add("--show", type=int, metavar="SEED", help="print one whole app and its verdict")
    add("--most", type=int, default=30, help="how many faults to shrink (default: 30)")
    add("--unchecked", action="store_true", help="also shrink bodies that are left unchecked")
    options = parser.parse_args()
    if options.bodies < 1:
        parser.error("--bodies must be at least 1")
    with tempfile.TemporaryDirectory() as folder:
        judge = Judge(Path(folder))
        if options.show is not None:
            verdict = judge(program := Program.of(options.show))
            print(f"{program.source()}\n# {verdict.outcome}. {verdict.detail}")
            return int(verdict.outcome in FAULTS)
        wanted = [*FAULTS, *[Outcome.SOUND_UNCHECKED, Outcome.FAILS_UNCHECKED] * options.unchecked]
        seeds = range(options.seed, options.seed + options.bodies)
        counts = survey(judge, seeds, wanted, options.most)
    for outcome in Outcome:
        print(f"{counts[outcome]:>6} {outcome}")
    return int(any(counts[fault] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
