"""Measures the package against its targets, and exits with 1 if one is missed.

Each module in scripts/benchmarks that has `run()` is a section.
"""

import argparse
import os
import pkgutil
import platform
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import benchmarks
from benchmarks.timing import Figure

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))  # Sections use the tests' apps.


def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


def section(name: str) -> Callable[[], list[Figure]] | None:
    return getattr(import_module(f"benchmarks.{name}"), "run", None)


def is_met(figure: Figure) -> bool:
    return figure.limit is None or figure.value <= figure.limit


def amount(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number}{unit}" if unit in ("x", "%", "") else f"{number} {unit}"


def table(title: str, figures: list[Figure]) -> str:
    rows = [(title, "measured", "limit", "met")]
    for figure in figures:
        verdict = ("", "")
        if figure.limit is not None:
            verdict = amount(figure.limit, figure.unit), "yes" if is_met(figure) else "NO"
        rows.append((f"  {figure.name}", amount(figure.value, figure.unit), *verdict))
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{a:{width}}  {b:>12}  {c:>10}  {d}".rstrip() for a, b, c, d in rows)


def main() -> int:
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help="the sections to run (default: all)")
    names = parser.parse_args().sections or list(filter(section, modules))
    for name in names:
        if name not in modules or not section(name):
            parser.error(
                f"{name!r} is no section; choose from {', '.join(filter(section, modules))}"
            )
    print(f"Python {platform.python_version()} on {processor()}, {os.cpu_count()} cores")
    missed = 0
    for name in names:
        figures = section(name)()
        missed += sum(not is_met(figure) for figure in figures)
        print(f"\n{table(name, figures)}", flush=True)
    print(f"\nTargets missed: {missed}" if missed else "\nEvery target is met.")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
