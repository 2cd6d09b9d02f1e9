"""Compares `saved` and `against` with real resumes: `python scripts/deploys.py --seeds 500`."""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.saved.comparison import DEPLOYS, trial  # noqa: E402


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500, help="for each framework")
    seeds, wrong = parser.parse_args().seeds, Counter[str]()
    for framework in DEPLOYS:
        counts = Counter[tuple[str, str]]()
        for seed in range(seeds):
            outcome = trial(framework, seed)
            for way in ("saved", "against", "of_itself"):
                if (problems := getattr(outcome, way)) is None:
                    continue
                is_broken = outcome.is_broken and way != "of_itself"
                is_error = any(each.severity == "error" for each in problems)
                found = "error" if is_error else "warning" if problems else "nothing"
                counts[way, f"{'broken' if is_broken else 'sound'} with {found}"] += 1
                if found != ("error" if is_broken else "nothing"):
                    wrong[f"{framework}, {way}, {outcome.change}: broken={is_broken}, {found}"] += 1
        for (way, verdict), count in sorted(counts.items()):
            print(f"{framework:10}{way:10}{verdict:22}{count:5}")
    print(*(f"{count} x {what}" for what, count in wrong.items()), sep="\n")
    return int(any(what.endswith("False, error") for what in wrong))


if __name__ == "__main__":
    sys.exit(main())
