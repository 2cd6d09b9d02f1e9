"""Sound apps of the kinds that make a checker run away. Each is checked once, in a new process."""

import compileall
import multiprocessing
import pkgutil
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from benchmarks import slow_apps
from benchmarks.timing import Figure
from benchmarks.verifying import require_report

import burr_validate
from burr_validate import check

NAMES = [module.name for module in pkgutil.iter_modules(slow_apps.__path__)]


def measure(name: str) -> tuple[float, float]:
    """The seconds of the first check, with all that it imports, and the process's peak in MB."""
    app = import_module(f"{slow_apps.__name__}.{name}")
    target = app.builder()
    start = time.process_time()
    report = check(target, **getattr(app, "OPTIONS", {}))
    seconds = time.process_time() - start
    require_report(report, [], name)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def run() -> list[Figure]:
    figures = []
    compileall.compile_dir(burr_validate.__path__[0], quiet=2)  # As an installer does.
    # On Linux, a process that is spawned from this one would start with this one's peak.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name, (seconds, peak) in zip(NAMES, pool.map(measure, NAMES)):
            title = name.replace("_", " ")
            figures += [Figure(title, seconds, 0.5, "s"), Figure("  its peak", peak, 200, "MB")]
    return figures
