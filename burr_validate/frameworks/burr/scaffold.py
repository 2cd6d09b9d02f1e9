"""Writes a first Burr module for a contract."""

import keyword
import re
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from burr_validate.frameworks.burr.semantics import SEMANTICS
from burr_validate.frameworks.scaffolding import EmptyAction, lines, literal

_MODULE = '''\
"""A workflow that meets its contract. Fill in the steps, and add their keys to the state.

Run this file to start. While the run waits at a gate, run it again with `approve` or `reject`.
"""

import sys
from pathlib import Path

from burr.core import {imports}
{more_imports}from burr.core.persistence import SQLitePersister
from burr.integrations.pydantic import PydanticTypingSystem
from pydantic import {pydantic}

NAME = {name}
DATABASE = str(Path(__file__).with_suffix(".sqlite"))
# Burr passes a call's inputs to every step, so each gate takes an input of its own.
GATES: dict[str, str] = {gates}


class WorkflowState(BaseModel):
{fields}


{functions}


def builder(database: str = DATABASE, thread_id: str = "1") -> ApplicationBuilder:
    """The workflow, which carries on from wherever the database has this thread."""
    persister = SQLitePersister(database)
    persister.initialize()
    return (
        ApplicationBuilder()
        .with_typing(PydanticTypingSystem(WorkflowState))
        .with_actions(
{actions}
        )
        .with_transitions({transitions})
        .with_identifiers(app_id=thread_id)
        .initialize_from(
            persister, resume_at_next_action=True, default_state={{}}, default_entrypoint={first}
        )
        .with_state_persister(persister)
    )


def advance(approved: bool | None = None, thread_id: str = "1") -> str | None:
    """Runs to the next gate, and gives its name. An answer serves only the gate that waits."""
    app = builder(thread_id=thread_id).build()
    while following := app.get_next_action():
        if following.name in GATES and approved is None:
            return following.name
        app.step(inputs={{GATES[following.name]: approved}} if following.name in GATES else None)
        approved = None
    return None


if __name__ == "__main__":
    answers = {{"": None, "approve": True, "reject": False}}
    if (answer := " ".join(sys.argv[1:])) not in answers:
        sys.exit(f"usage: python {{sys.argv[0]}} [approve | reject]")
    waiting = advance(answers[answer])
    print(f"{{NAME!r}} waits at {{waiting!r}}" if waiting else f"{{NAME!r}} has ended")
'''
_STEP = """\
@action(reads=[], writes=[])
def {function}(state: State) -> State:
    return state"""
_GATE = """\
@action(reads=[], writes=[{decision}])
def {function}(state: State, {function}_approved: bool) -> State:
    return state.{update}"""

TAKEN = frozenset(
    "action advance answer answers app approved builder create_action database following "
    "persister sys thread_id waiting when".split()
)


def refusals(stubs: Sequence[EmptyAction]) -> list[str]:
    keys = dict.fromkeys(stub.decision for stub in stubs if stub.decision)
    return [
        f"Burr drops the key `{key}`, which starts with `__`"
        for key in keys
        if SEMANTICS.reserves(key)
    ]


def module(name: str, stubs: Sequence[EmptyAction]) -> str:
    keys = list(dict.fromkeys(stub.decision for stub in stubs if stub.decision))
    inputs = [f'{literal(s.name)}: "{s.function}_approved",' for s in stubs if s.decision]
    transitions = [each for stub in stubs for each in _transitions(stub)]
    is_odd = not all(map(_is_plain, keys))
    is_renamed = any(stub.name != stub.function for stub in stubs)
    tested = [stub.decision for stub in stubs if stub.decision and _transitions(stub)]
    imports = ["ApplicationBuilder", *["Condition"] * (not all(map(_is_plain, tested)))]
    imports += ["State", "action", *["when"] * any(map(_is_plain, tested))]
    return _MODULE.format(
        imports=", ".join(imports),
        more_imports="from burr.core.action import create_action\n" * is_renamed,
        pydantic="BaseModel" + ", Field" * is_odd,
        name=literal(name),
        gates=f"{{\n{lines(inputs, 4)}\n}}" if inputs else "{}",
        fields=lines(list(_fields(keys)) or ["pass"], 4),
        functions="\n\n\n".join(map(_function, stubs)),
        actions=lines([_action(stub) for stub in stubs], 12),
        transitions=f"\n{lines(transitions, 12)}\n        " if transitions else "",
        first=literal(stubs[0].name),
    )


def _is_plain(key: str) -> bool:
    """Whether the key can be a field of the model, and a keyword of `update` and `when`."""
    is_word = re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", key) and not keyword.iskeyword(key)
    is_taken = key in ("self", "cls", "bool") or key.startswith("model_") or key in dir(BaseModel)
    return bool(is_word) and not is_taken


def _fields(keys: Sequence[str]) -> Iterator[str]:
    for number, key in enumerate(keys, 1):
        alias = f"decision__{number}: bool = Field(False, alias={literal(key)})"
        yield f"{key}: bool = False" if _is_plain(key) else alias


def _function(stub: EmptyAction) -> str:
    if (key := stub.decision) is None:
        return _STEP.format(function=stub.function)
    answer = f"{stub.function}_approved"
    if _is_plain(key):
        update = f"update({key}={answer})"
    else:
        update = f"merge(State({{{literal(key)}: {answer}}}))"
    return _GATE.format(function=stub.function, decision=literal(key), update=update)


def _action(stub: EmptyAction) -> str:
    if stub.name == stub.function:
        return f"{stub.function},"
    return f"create_action({stub.function}, {literal(stub.name)}),"


def _transitions(stub: EmptyAction) -> list[str]:
    ways = [(stub.following, "")]
    if key := stub.decision:
        by_lambda = f"Condition.lmda(lambda state: state[{literal(key)}] is True, [{literal(key)}])"
        test = f"when({key}=True)" if _is_plain(key) else by_lambda
        ways = [
            (stub.following, f", {test}"),
            (stub.on_reject, "" if stub.following else f", ~{test}"),
        ]
    return [f"({literal(stub.name)}, {literal(to)}{test})," for to, test in ways if to]
