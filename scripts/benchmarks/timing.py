"""Timing for the benchmark. Each figure compares two things measured in one run."""

import gc
import time
from collections.abc import Callable
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    limit: float | None = None  # The target: the value should not exceed it.
    unit: str = "x"


def best_times(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's best time in seconds. Jobs take turns, with the garbage collector paused."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            gc.collect()
            gc.disable()
            try:
                start = time.perf_counter()
                job()
                best[index] = min(best[index], time.perf_counter() - start)
            finally:
                gc.enable()
    return best
