"""What LangGraph's checkpointers cannot save."""

from collections.abc import Callable

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from burr_validate.model.workflow import Unsaveable
from burr_validate.terms.stand_in import StandIn

_REFUSED = Unsaveable(
    "cannot serialise, so the run raises",
    "store a dict, a dataclass or a pydantic model, or keep the key on an `UntrackedValue`",
    raises=True,
)
# The serialiser takes an object that has one of these, and the classes of these modules.
_MEMBERS = (
    "model_dump",
    "dict",
    "get_secret_value",
    "_asdict",
    "__dataclass_fields__",
    "__getattr__",
)
_MODULES = frozenset(
    "collections datetime decimal enum ipaddress langgraph numpy pathlib re uuid zoneinfo".split()
)
_BUILT_IN = (
    type(None),
    int,
    float,
    str,
    bytes,
    bytearray,
    memoryview,
    list,
    tuple,
    dict,
    set,
    frozenset,
    BaseException,
)


def limits_of(checkpointer: object) -> Callable[[str, type], Unsaveable | None] | None:
    cls = type(checkpointer)
    if not issubclass(cls, BaseCheckpointSaver) or issubclass(cls, StandIn):
        return None
    serde = vars(checkpointer).get("serde", BaseCheckpointSaver.serde)
    if type(serde) is not JsonPlusSerializer or getattr(serde, "pickle_fallback", False):
        return None
    return _unsaveable


def _unsaveable(key: str, cls: type) -> Unsaveable | None:
    for base in cls.__mro__:
        if base in _BUILT_IN or base.__module__.partition(".")[0] in _MODULES:
            return None
        if not vars(base).keys().isdisjoint(_MEMBERS):
            return None
    return _REFUSED
