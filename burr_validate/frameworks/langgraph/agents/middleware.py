"""The middleware of LangChain's agents: whose code a hook is, and what a library's hooks do.

A library's hook is not read. It is taken to write the keys that its `state_schema` adds, to change
the messages, and to jump where it says that it can. `_LIBRARY` lists what is known beyond that.
"""

from collections.abc import Collection, Mapping
from types import MethodType
from typing import Any, NamedTuple

from burr_validate.frameworks.langgraph.agents.closures import (
    UnknownRelease,
    cells,
    is_installed,
    module_of,
)
from burr_validate.interpreter.api import (
    Record,
    class_attribute,
    imported,
    inherits,
    innermost,
    layers,
)
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.logic import all_of, choose, negate
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.term import ABSENT, FALSE, Term, const, key, lost, sequence, symbol

MESSAGES, JUMP, RESPONSE = "messages", "jump_to", "structured_response"
TYPES = "langchain.agents.middleware.types"
BASE = f"{TYPES}:AgentMiddleware"
NODE_HOOKS = " ".join(
    f"{form}{when}_{what}"
    for form in ("", "a")
    for when in ("before", "after")
    for what in ("agent", "model")
)
WRAPPERS = "wrap_model_call awrap_model_call wrap_tool_call awrap_tool_call"


class Behaviour(NamedTuple):
    """What a library's middleware does. A text is the name of one of its attributes."""

    hooks_write: bool = True  # Else only its tools write its keys.
    jumps: bool = True
    jumps_if_end: str = ""  # It jumps only where this is "end".
    jumps_after: str = ""  # It jumps only once it has written this key.
    gates: str = ""  # The tools before which it pauses, by name.
    catches: bool = False  # It makes a message of a tool's failure.


_LANGCHAIN = "langchain.agents.middleware"
_LIBRARY: Mapping[str, Behaviour] = {
    f"{_LANGCHAIN}:HumanInTheLoopMiddleware": Behaviour(gates="interrupt_on"),
    f"{_LANGCHAIN}:ModelCallLimitMiddleware": Behaviour(
        jumps_if_end="exit_behavior", jumps_after="thread_model_call_count"
    ),
    f"{_LANGCHAIN}:PIIMiddleware": Behaviour(jumps=False),
    f"{_LANGCHAIN}:TodoListMiddleware": Behaviour(hooks_write=False),
    f"{_LANGCHAIN}:ToolCallLimitMiddleware": Behaviour(jumps_if_end="exit_behavior"),
    f"{_LANGCHAIN}:ToolErrorMiddleware": Behaviour(catches=True),
    f"{_LANGCHAIN}:ToolRetryMiddleware": Behaviour(catches=True),
    "langchain_openai.middleware:OpenAIModerationMiddleware": Behaviour(
        jumps_if_end="exit_behavior"
    ),
}


class Hook(NamedTuple):
    """One function of a middleware."""

    owner: Any  # None for a bare function that a `ToolNode` is given as its wrapper.
    method: Any  # What the agent calls.

    @property
    def is_decorated(self) -> bool:
        """Whether a decorator such as `before_model` made the middleware of a function."""
        return module_of(self.method) == TYPES and bool(cells(self.method))

    @property
    def function(self) -> Any:
        """The code that runs."""
        if not self.is_decorated:
            return self.method
        inside = [value for value in cells(self.method).values() if callable(value)]
        if len(inside) != 1:
            raise UnknownRelease(TYPES, "func")
        return inside[0]

    @property
    def is_users(self) -> bool:
        return not is_installed(self.function)

    @property
    def is_prompt(self) -> bool:
        """Whether `dynamic_prompt` made it, so that its function is given no handler."""
        return self.is_decorated and innermost(self.method).__qualname__.startswith(
            "dynamic_prompt"
        )

    @property
    def title(self) -> str:
        """How a message names it."""
        if self.owner is None:
            return f"the wrapper `{getattr(innermost(self.method), '__name__', 'wrap_tool_call')}`"
        return f"the middleware `{type(self.owner).__name__}`"


def is_middleware(value: object) -> bool:
    return inherits(type(value), BASE)


def hook_of(function: Any) -> Hook | None:
    """The method of a middleware that is under a wrapper."""
    for each in layers(function):
        if type(each) is MethodType and is_middleware(each.__self__):
            return Hook(each.__self__, each)
    return None


def hook_named(owner: Any, name: str) -> Hook | None:
    """None if the middleware leaves this hook to the base class."""
    found = class_attribute(type(owner), name)
    if found is class_attribute(imported(BASE), name):
        return None
    return Hook(owner, getattr(owner, name))


def behaviour_of(owner: Any) -> Behaviour:
    rows = (row for path, row in _LIBRARY.items() if inherits(type(owner), path))
    return next(rows, Behaviour())


def attribute_of(owner: Any, name: str, default: Any = None) -> Any:
    """A middleware's setting, had without any of its code."""
    found = own_attributes(owner).get(name, class_attribute(type(owner), name))
    return found if isinstance(found, (str, type, list, tuple, dict)) else default


def gated_tools(owner: Any) -> Mapping[str, Any]:
    """The tools before which it pauses, each with its settings."""
    if not (name := behaviour_of(owner).gates):
        return {}
    if type(found := attribute_of(owner, name)) is not dict:
        raise UnknownRelease(_LANGCHAIN, name)
    return found


def own_keys(owner: Any, keys: Collection[str]) -> dict[str, Term]:
    """An unknown value for each key that a middleware adds to the state."""
    declared = getattr(attribute_of(owner, "state_schema"), "__annotations__", ())
    return {n: symbol() for n in declared if n in keys and n not in (MESSAGES, JUMP, RESPONSE)}


def library_update(hook: Hook, keys: Collection[str]) -> Record:
    """What a library's hook returns, as a node before or after the model or the agent."""
    behaviour = behaviour_of(hook.owner)
    entries = own_keys(hook.owner, keys) if behaviour.hooks_write else {}
    entries[MESSAGES] = choose(symbol(bool), sequence("list", (symbol(),)), ABSENT)
    jump = ABSENT
    for target in getattr(innermost(hook.method), "__can_jump_to__", ()):
        jump = choose(_jumps(hook.owner, behaviour, keys), const(target), jump)
    return Record("dict", entries if jump is ABSENT else {**entries, JUMP: jump})


def _jumps(owner: Any, behaviour: Behaviour, keys: Collection[str]) -> Term:
    if not behaviour.jumps or attribute_of(owner, behaviour.jumps_if_end, "end") != "end":
        return FALSE
    if behaviour.jumps_after in keys:
        return all_of((negate(is_absent(key(behaviour.jumps_after))), symbol(bool)))
    return lost(bool)
