"""Where the frameworks' functions take and give the names of keys and steps.

It imports no framework. A function goes by its own name, whichever module it is taken from.
"""

from collections.abc import Mapping
from typing import NamedTuple

from burr_validate.frameworks.roles import (
    ANY_VALUE,
    DECLARED_KEYS,
    DECLARED_STEP,
    EXPRESSION,
    READ_KEYS,
    SCHEMA,
    STATE,
    STEPS,
    TESTED_KEYS,
    WRITTEN_KEYS,
    Callback,
    Each,
    Role,
    Row,
    Table,
    fields,
)
from burr_validate.frameworks.vocabulary import ANY

PACKAGES = (*ANY.makers, "langchain_core")


class Signature(NamedTuple):
    positional: Mapping[str, Role | None] = {}  # In order.
    named: Mapping[str, Role] = {}
    rest: Role | None = None  # Of each further argument by position.
    spread: Role | None = None  # Of the dict that further keywords make.
    gives: tuple[Role, ...] = ()  # Each thing that its result may be.


NODE = Callback(STATE)
ACTION = Callback(Row((None, STATE)))  # It may also give the state alone.
CONDITION = Callback()
TOOL = Callback(ANY_VALUE, takes_state_first=False)
HOOK = Callback(STATE, takes_state_first=False)
TRANSITION = Row((STEPS, STEPS, CONDITION), starts_with_step=True)
NAMED_NODE = Row((DECLARED_STEP, NODE), starts_with_step=True)

_SCHEMAS = dict.fromkeys(
    ("state_schema", "input_schema", "output_schema", "input", "output"), SCHEMA
)
_PAUSES = {"interrupt_before": STEPS, "interrupt_after": STEPS}
_HALTS = {"halt_before": STEPS, "halt_after": STEPS}
_DECLARED = Signature({"reads": DECLARED_KEYS, "writes": DECLARED_KEYS})
_TYPED = _DECLARED._replace(named={"state_input_type": SCHEMA, "state_output_type": SCHEMA})
_TOOLS = Each(TOOL)
_AGENT = Signature(
    {"model": None, "tools": _TOOLS},
    {
        **dict.fromkeys(("pre_model_hook", "post_model_hook"), NODE),
        **{"prompt": CONDITION, "state_schema": SCHEMA, "middleware": Each(HOOK), **_PAUSES},
    },
)
_TEAM = Signature(named={**_AGENT.named, "tools": _TOOLS})

# Functions and classes that are imported from one of the packages.
FUNCTIONS: Mapping[str, Signature] = {
    "StateGraph": Signature({"state_schema": SCHEMA}, _SCHEMAS),
    "Command": Signature(named={"update": STATE, "goto": STEPS}),
    "Send": Signature({"node": STEPS, "arg": STATE}),
    "InjectedState": Signature({"field": READ_KEYS}),
    "ToolNode": Signature({"tools": _TOOLS}, {"messages_key": READ_KEYS}),
    "tools_condition": Signature({"state": STATE, "messages_key": READ_KEYS}),
    **dict.fromkeys(("before_model", "after_model"), Signature(named=_SCHEMAS)),
    **dict.fromkeys(("before_agent", "after_agent"), Signature(named=_SCHEMAS)),
    "MessagesPlaceholder": Signature({"variable_name": READ_KEYS}),
    **dict.fromkeys(("create_agent", "create_react_agent", "create_deep_agent"), _AGENT),
    **dict.fromkeys(("create_supervisor", "create_swarm"), _TEAM),
    **dict.fromkeys(("action", "streaming_action"), _DECLARED),
    **dict.fromkeys(("pydantic", "pydantic_action", "pydantic_streaming_action"), _TYPED),
    "State": Signature({"initial_values": STATE}, gives=(STATE,)),
    "PydanticTypingSystem": Signature({"model_type": SCHEMA}),
    "Result": Signature(rest=READ_KEYS),
    "when": Signature(spread=Table(TESTED_KEYS, None)),
    **dict.fromkeys(("expr", "safe_expr"), Signature({"expr": EXPRESSION})),
    "lmda": Signature({"resolver": CONDITION, "state_keys": TESTED_KEYS}),
    "Condition": Signature({"keys": TESTED_KEYS, "resolver": CONDITION}),
    "RunnableGraph": Signature({"graph": None, "entrypoint": STEPS, "halt_after": STEPS}),
    "map_reduce_action": Signature(
        {"action": None, "state": CONDITION, "reducer": CONDITION, **_DECLARED.positional}
    ),
    "SubGraphTask": Signature({"graph": None, "inputs": None, "state": STATE}),
    "check": Signature(named={"entrypoint": STEPS, "initial_state_keys": WRITTEN_KEYS, **_HALTS}),
}

# A builder's methods, but for those that add a step or a way out of one.
BUILDER: Mapping[str, Signature] = {
    "add_edge": Signature({"start_key": STEPS, "end_key": STEPS}),
    **dict.fromkeys(("set_entry_point", "set_finish_point"), Signature({"key": STEPS})),
    "compile": Signature(named=_PAUSES),
    "with_entrypoint": Signature({"action": STEPS}),
    "with_state": Signature({"state": STATE}, spread=STATE),
    "with_typing": Signature({"typing_system": SCHEMA}),
    "with_hooks": Signature(rest=HOOK),
    "with_transitions": Signature(rest=TRANSITION),
    "with_validation": FUNCTIONS["check"],
    "initialize_from": Signature(
        {
            **{"initializer": None, "resume_at_next_action": None},
            **{"default_state": STATE, "default_entrypoint": STEPS},
        },
        {"override_state_values": STATE},
    ),
}
NODE_OPTIONS = Signature(named={"input_schema": SCHEMA, "input": SCHEMA, "destinations": STEPS})

_ACTION = fields(name=STEPS, reads=READ_KEYS, writes=READ_KEYS)
_OUTCOME = Row((_ACTION, None, STATE))
_STREAMED = Row((_ACTION, fields(get=Row((None, STATE)))))
_SNAPSHOT = fields(values=STATE, next=STEPS, tasks=Each(fields(name=STEPS)))
_RUN = Signature({"input": STATE}, {"output_keys": READ_KEYS, **_PAUSES}, gives=(STATE,))

# An app's methods, each also with an `a` in front, and its attributes.
APP: Mapping[str, Signature] = {
    "invoke": _RUN,
    "batch": Signature({"inputs": Each(STATE)}, gives=(Each(STATE),)),
    "stream": _RUN._replace(gives=()),  # See STREAMS.
    "stream_events": _RUN._replace(gives=(Each(fields(name=STEPS)),)),
    "get_state": Signature(gives=(_SNAPSHOT,)),
    "get_state_history": Signature(gives=(Each(_SNAPSHOT),)),
    "update_state": Signature({"config": None, "values": STATE, "as_node": STEPS}),
    "run": Signature(named=_HALTS, gives=(_OUTCOME,)),
    "step": Signature(gives=(_OUTCOME,)),
    "iterate": Signature(named=_HALTS, gives=(Each(_OUTCOME),)),
    "stream_result": Signature({"halt_after": STEPS}, _HALTS, gives=(_STREAMED,)),
    "stream_iterate": Signature({"halt_after": STEPS}, _HALTS, gives=(Each(_STREAMED),)),
    "get_next_action": Signature(gives=(_ACTION,)),
}
APP_METHODS = (*APP, *(f"a{name}" for name in APP))
APP_ATTRIBUTES: Mapping[str, Role] = {"state": STATE, "nodes": Table(STEPS, None)}
SETS_STATE = Signature({"state": STATE})  # Burr's `update_state`.
# The chunks of a stream in each mode. The first is the default.
STREAMS: Mapping[str, Role | None] = {
    "updates": Table(STEPS, STATE),
    "values": STATE,
    "messages": None,
}

# What a step, a hook or a middleware is given, by the name of the parameter.
PARAMETERS: Mapping[str, Role] = {
    "state": STATE,
    "states": Each(STATE),
    "action": _ACTION,
    "request": fields(state=STATE),
    "runtime": fields(state=STATE),
}
# What the members of an action's or a middleware's class are, or return.
MEMBERS: Mapping[str, Role] = {
    **{"reads": DECLARED_KEYS, "writes": DECLARED_KEYS},
    **{"state_schema": SCHEMA, "tools": _TOOLS},
}
# The methods by which an object serves as a function, and those whose result is an update.
CALLED = ("__call__", "invoke", "ainvoke", "run_and_update", "stream_run_and_update")
UPDATING = ("before_model", "after_model", "before_agent", "after_agent")
# The methods whose result another method is given as its first argument.
FED_BY = {"update": ("run", "stream_run")}
# Wherever they are looked up, these keys hold the name of a step.
STEP_HOLDERS = ("langgraph_node", "__PRIOR_STEP")
