"""What `build(validate=True)` adds to Burr's own build, and how long a large refusal takes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import burr.core
from benchmarks.timing import Figure, best_times
from benchmarks.verifying import require
from burr.core import action, default, when

from burr_validate import ApplicationBuilder, GraphValidationError


def chain_of(size: int, read: str = "value_{}") -> Callable[[type], Any]:
    """A function that gives a builder its whole chain. Each action reads what the last wrote."""

    def step(index: int) -> Any:
        @action(reads=[read.format(index)], writes=[f"value_{index + 1}"])
        def body(state):
            return state.update(**{f"value_{index + 1}": index})

        return body

    actions = {f"step_{index}": step(index) for index in range(size)}
    transitions = []
    for index in range(1, size):
        if index % 5 == 0:
            transitions.append((f"step_{index - 1}", "step_0", when(**{f"value_{index}": -1})))
        transitions.append((f"step_{index - 1}", f"step_{index}", default))
    return lambda builder: (
        builder()
        .with_actions(**actions)
        .with_transitions(*transitions)
        .with_state(value_0=0)
        .with_entrypoint("step_0")
    )


def refused_actions(chain: Callable[[type], Any]) -> list[str]:
    try:
        chain(ApplicationBuilder).build(validate=True)
    except GraphValidationError as refusal:
        return [problem.action for problem in refusal.problems]
    return []


def overhead(size: int) -> Figure:
    chain = chain_of(size)
    require(refused_actions(chain), [], f"a sound chain of {size}")
    stock, ours = best_times(
        lambda: chain(burr.core.ApplicationBuilder).build(),
        lambda: chain(ApplicationBuilder).build(validate=True),
        rounds=15,
    )
    return Figure(f"build(validate=True) / Burr's build(), {size:,} actions", ours / stock, 2)


def refusal(size: int) -> Figure:
    refuse = partial(refused_actions, chain_of(size, read="valeu_{}"))  # All are near misses.
    require(refuse(), [f"step_{index}" for index in range(size)], "a chain of misspelt reads")
    return Figure(f"a refusal with {size:,} problems", best_times(refuse, rounds=3)[0], 1, "s")


def run() -> list[Figure]:
    return [overhead(300), overhead(3_000), refusal(3_000)]
