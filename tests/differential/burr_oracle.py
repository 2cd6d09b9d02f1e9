"""Learns a Burr app's truth by stepping the real Burr through every state, with every input."""

import re
import traceback
from itertools import product
from types import ModuleType
from typing import Any

from burr.core import ApplicationBuilder, Condition, State

from tests.differential.burr_keys import INPUTS, KINDS
from tests.differential.truth import OracleError, Truth, quiet
from tests.differential.vocabulary import CEILING, PAYLOADS

Values = dict[str, Any]


def _essence(key: str, value: Any) -> Any:
    """All that a generated test can see of a value. Counts move one way, so they can be capped."""
    if key in PAYLOADS:
        return value is None
    if KINDS[key] == "list":
        return bool(value)
    return max(-1, min(value, CEILING)) if type(value) is int else value


def _keys_at_fault(error: Exception) -> list[str]:
    message = str(error)
    if isinstance(error, KeyError) and (match := re.search(r'Key "(\w+)" not found', message)):
        return [match[1]]
    if match := re.search(r"Missing keys are: \{(.*?)\}", message):
        return re.findall(r"\w+", match[1])
    frames = [frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__)]
    asking = [frame for frame in frames if isinstance(frame.get("self"), Condition)]
    if asking and isinstance(error, ValueError):
        if absent := [key for key in asking[0]["self"].reads if key not in asking[0]["state"]]:
            return absent
    if "NoneType" in message:  # No generated line or condition names two payloads.
        line = traceback.extract_tb(error.__traceback__)[-1].line or ""
        named = {*(asking[0]["self"].reads if asking else re.findall(r"\w+", line))} & {*PAYLOADS}
        if len(named) == 1:
            return list(named)
    raise OracleError(f"cannot blame a key for {error!r}") from error


class _Stepper:
    def __init__(self, module: ModuleType) -> None:
        first = module.builder().build()
        self.start = first.entrypoint, first.state
        self.truth = Truth()
        self.inputs = {
            action.name: sorted(action.optional_and_required_inputs[0])
            for action in first.graph.actions
        }
        self._apps = {
            name: ApplicationBuilder().with_graph(first.graph).with_entrypoint(name).build()
            for name in self.inputs
        }

    def step(self, name: str, values: Values, inputs: Values) -> tuple[str, State] | None:
        """Runs one action and its conditions."""
        app = self._apps[name]
        app.update_state(State(values))
        self.truth.explored += 1
        try:
            app.step(inputs=inputs)
            following = app.get_next_action()
        except Exception as error:
            self.truth.failures.update((name, key) for key in _keys_at_fault(error))
            return None
        return (following.name, app.state) if following else None


def truth_of(module: ModuleType) -> Truth:
    stepper = _Stepper(module)
    waiting, seen = [stepper.start], set()
    with quiet():
        while waiting:
            name, state = waiting.pop()
            values = {key: state[key] for key in state if not key.startswith("__")}
            mark = name, frozenset((key, _essence(key, value)) for key, value in values.items())
            if mark in seen:
                continue
            seen.add(mark)
            asked = stepper.inputs[name]
            for answers in product(*(INPUTS[each][1] for each in asked)):
                if reached := stepper.step(name, values, dict(zip(asked, answers))):
                    waiting.append(reached)
    return stepper.truth
