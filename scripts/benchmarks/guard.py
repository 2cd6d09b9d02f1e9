"""What the state guard adds to a Burr step that writes one key."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.timing import Figure, best_times
from burr.core import Application, ApplicationBuilder, State, action
from pydantic import create_model

from burr_validate import guard


@action(reads=["count"], writes=["count"])
def tick(state: State) -> State:
    return state.update(count=state["count"] + 1)


def _builder(keys: int) -> tuple[ApplicationBuilder, Any]:
    """A loop over a state in which every other key holds a list, and its schema."""
    values = {f"key_{i}": [i, i + 1] if i % 2 else i for i in range(keys - 1)} | {"count": 0}
    fields: dict[str, Any] = {
        key: (list[int] if isinstance(value, list) else int, ...) for key, value in values.items()
    }
    builder = (
        ApplicationBuilder()
        .with_actions(tick)
        .with_transitions(("tick", "tick"))
        .with_entrypoint("tick")
        .with_state(**values)
    )
    return builder, create_model("Counter", **fields)


def _steps(app: Application, count: int) -> None:
    for _ in range(count):
        app.step()


def _jobs(keys: int, steps: int) -> list[Callable[[], None]]:
    builder, schema = _builder(keys)
    return [partial(_steps, each.build(), steps) for each in (builder, guard(builder, schema))]


def run() -> list[Figure]:
    figures = []
    # Many short rounds, so that on a busy machine some of them run undisturbed.
    for keys, steps in ((10, 15), (1_000, 2)):
        plain, guarded = best_times(*_jobs(keys, steps), rounds=50)
        name = f"guarded Burr step against a plain one, {keys:,} keys"
        figures.append(Figure(name, guarded / plain, limit=1.25))
    return figures
