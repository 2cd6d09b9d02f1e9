"""Learns a LangGraph graph's truth from real `invoke` runs, one for each possible input.

A run raises one error, though several nodes of its last step may be at fault, and threads decide
which is heard. So a failed run is repeated with every function watched, up to the end of that step.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from types import ModuleType
from typing import Any
from unittest.mock import patch

from langgraph.config import get_config
from langgraph.errors import InvalidUpdateError
from langgraph.types import Command

from tests.differential.langgraph_apps import INPUTS, sample
from tests.differential.truth import Fault, OracleError, Truth

_CONFIG: Any = {"recursion_limit": 500}


class _StepOver(Exception):
    """The step that fails has ended."""


class _Watch:
    """Notes what each node lacks and writes, and lends a lacking key so that the node goes on."""

    def __init__(self) -> None:
        self.lacking: dict[str, list[str]] = defaultdict(list)
        self.writers: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._failed_step: int | None = None

    def around(self, node: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        @functools.wraps(function)
        def watched(state: Any) -> Any:
            step = get_config()["metadata"]["langgraph_step"]
            if self._failed_step not in (None, step):
                raise _StepOver
            try:
                result = function(state)
            except KeyError as error:
                self._failed_step, key = step, error.args[0]
                self.lacking[node].append(key)
                return watched({**state, key: sample(key)})
            update = result.update if isinstance(result, Command) else result
            for key in update if isinstance(update, dict) else ():
                self.writers[step, key].append(node)
            return result

        return watched


def _explain(module: ModuleType, inputs: dict[str, Any], error: Exception, truth: Truth) -> None:
    graph, watch = module.builder(), _Watch()
    watched = {
        name: watch.around(name.removeprefix("after_"), function)
        for name, function in vars(module).items()
        if name.removeprefix("after_") in graph.nodes
    }
    with patch.dict(vars(module), watched), suppress(_StepOver, InvalidUpdateError):
        module.builder().compile().invoke(inputs, _CONFIG)
    clashes = [
        (sorted(nodes, key=list(graph.nodes).index), key)
        for (_, key), nodes in watch.writers.items()
        if nodes[1:] and not hasattr(graph.channels[key], "operator")
    ]
    failures: set[Fault]
    if isinstance(error, KeyError):
        heard, failures = error.args[0], {(node, keys[0]) for node, keys in watch.lacking.items()}
    else:
        heard = re.findall(r"At key '(\w+)'", str(error))[0]
        failures = {(nodes[0], key) for nodes, key in clashes}
    if heard not in [key for _, key in failures]:
        raise OracleError(f"the watched run does not explain {error!r}") from error
    truth.failures |= failures


def truth_of(module: ModuleType) -> Truth:
    truth, compiled = Truth(), module.builder().compile()
    given = module.OPTIONS["initial_state_keys"]
    for values in product(*(INPUTS[key] for key in given)):
        inputs = dict(zip(given, values))
        truth.explored += 1
        try:
            compiled.invoke(inputs, _CONFIG)
        except (KeyError, InvalidUpdateError) as error:
            _explain(module, inputs, error, truth)
    return truth
