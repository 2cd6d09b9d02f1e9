"""Runs an app on the real Burr, once for each way in which the model and the caller can answer."""

import asyncio
import copy
from types import SimpleNamespace
from typing import Any, NamedTuple

from burr_validate import check
from tests.apps.burr_kit import allm, llm

ANSWERS = ["yes", "no", ""]
_MOST_RUNS = 60
_MOST_STEPS = 30
_MOST_CHOICES = 6  # In one run. After them the first answer is given.


class Run(NamedTuple):
    path: list[str]
    state: dict[str, Any]
    error: Exception | None = None
    endless: bool = False


def _script_clients(pick, answers):
    def flaky(*args, **keywords):
        if pick([False, True]):
            raise ConnectionError("no answer")
        return pick(answers)

    def chat(*args, **keywords):
        calls = pick([None, [SimpleNamespace(name="search", arguments='{"q": "a"}')]])
        message = SimpleNamespace(content=pick(answers), tool_calls=calls)
        return SimpleNamespace(choices=[SimpleNamespace(message=message)])

    def chunks(*args, **keywords):
        return pick([["a", "b"], ["a"], []])

    async def async_chunks(*args, **keywords):
        for chunk in chunks():
            yield chunk

    for client in (llm, allm):
        client.reset_mock()
        client.ask.side_effect = lambda *args, **keywords: pick(answers)
        client.flaky.side_effect = flaky
        client.chat.side_effect = chat
    llm.stream.side_effect = chunks
    allm.stream.side_effect = async_chunks


async def _run(builder, halts, inputs, pick, answers):
    start = builder.state
    if start:
        builder.state = type(start)(copy.deepcopy(start.get_all()), start.typing_system)
    app, path = builder.build(), []
    builder.state = start
    try:
        while (action := app.get_next_action()) is not None:
            if len(path) == _MOST_STEPS:
                return Run(path, app.state.get_all(), endless=True)
            path.append(action.name)
            required, optional = action.optional_and_required_inputs
            names = sorted(required) + [name for name in sorted(optional) if pick([False, True])]
            given = {
                name: pick(inputs.get(name, answers))
                for name in names
                if not name.startswith("__") and inputs.get(name, answers)
            }
            if action.is_async():
                await app.astep(inputs=given)
            else:
                app.step(inputs=given)
            if action.name in halts:
                app.get_next_action()
                break
    except Exception as error:
        return Run(path, app.state.get_all(), error)
    return Run(path, app.state.get_all())


def explore(builder, halts, answers, inputs):
    """Shortest scripts first. An input with no values in `inputs` is never passed."""

    async def every_run():
        runs, scripts = [], [()]
        while scripts and len(runs) < _MOST_RUNS:
            script, made = scripts.pop(0), []

            def pick(options):
                at = len(made)
                if len(script) <= at < _MOST_CHOICES:
                    scripts.extend((*made, other) for other in range(1, len(options)))
                made.append(script[at] if at < len(script) else 0)
                return copy.deepcopy(options[made[-1]])

            _script_clients(pick, answers)
            runs.append(await _run(builder, halts, inputs, pick, answers))
        return runs

    return asyncio.run(every_run())


def check_and_run(module, builder, options, demonstrate):
    """Unless the app says what its runs do, they must fail in just the actions with an error."""
    graph = builder.graph_builder.build()
    sources = {transition.from_.name for transition in graph.transitions}
    ends = [action.name for action in graph.actions if action.name not in sources]
    options = {"halt_after": ends, **options}

    report = check(builder, **options)
    answers, inputs = getattr(module, "ANSWERS", ANSWERS), getattr(module, "INPUTS", {})
    runs = explore(builder, options["halt_after"], answers, inputs)

    if demonstrate:
        demonstrate(runs)
        return report, []
    failures = {run.path[-1]: run.error or "endless" for run in runs if run.error or run.endless}
    blamed = {problem.path[-1] for problem in report.problems if problem.severity == "error"}
    if set(failures) == blamed:
        return report, []
    return report, [f"runs fail in {failures}, but errors are reported in {sorted(blamed)}"]
