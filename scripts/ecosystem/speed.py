"""The ratios that say whether a check is quick enough to run on each edit."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from .runs import COMMAND, LIMIT_SECONDS
from .sandbox import Sandbox, SandboxError

RATIOS = [
    ("unchanged", "uncached"),
    ("unchanged", "ty"),
    ("edit", "uncached"),
    ("uncached", "importing"),
]


def measure(sandbox: Sandbox, checkout: Path, flags: Sequence[str], edits: int) -> dict[str, float]:
    program = Path(__file__).with_name("rechecks.py").read_text("utf-8")
    arguments = ["-I", "-c", program, str(edits), *COMMAND, ".", *flags]
    done = sandbox.run(checkout, arguments, 4 * LIMIT_SECONDS)
    if done.code != 0:
        raise SandboxError(f"{checkout.name} could not be timed: {done.stderr.strip()[-500:]}")
    times: dict[str, float] = json.loads(done.stdout)
    return times


def row(name: str, times: Mapping[str, float]) -> str:
    return f"{name:<48} " + ", ".join(f"{work} {figure:.2f}" for work, figure in times.items())


def totals(projects: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    for work, against in RATIOS:
        ratios = {
            name: times[work] / times[against]
            for name, times in projects.items()
            if work in times and against in times
        }
        if ratios:
            worst = max(ratios, key=ratios.__getitem__)
            yield (
                f"{work} / {against}, on {len(ratios)} projects: {median(ratios.values()):.2f}"
                f" at the median, and {ratios[worst]:.2f} at the worst ({worst})."
            )
