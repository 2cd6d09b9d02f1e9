"""What a child sends to its parent: JSON that can name nothing but our own records.

So the parent never needs, imports or runs a class of the user's, such as an enum of keys.
"""

import dataclasses
import enum
import json
from collections.abc import Callable
from importlib import import_module
from typing import Any

_PACKAGE = "burr_validate."
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)}


def encode(message: object) -> bytes:
    return json.dumps(_plain(message)).encode()


def decode(data: bytes) -> Any:
    return json.loads(data, object_hook=_built)


def _fields(value: Any) -> dict[str, Any] | None:
    """None unless it is one of our records."""
    kind = type(value)
    if not kind.__module__.startswith(_PACKAGE):
        return None
    if dataclasses.is_dataclass(kind):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(kind) if f.init}
    return dict(zip(value._fields, value)) if issubclass(kind, tuple) else None


def _plain(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    name = f"{kind.__module__}:{kind.__qualname__}"
    if issubclass(kind, enum.Enum) and name.startswith(_PACKAGE):
        return {"kind": name, "of": [["value", value.value]]}
    if (fields := _fields(value)) is not None:
        return {"kind": name, "of": [[key, _plain(item)] for key, item in fields.items()]}
    for base in _COLLECTIONS.values():
        if issubclass(kind, base):
            items = dict.items(value) if base is dict else value
            return {"kind": base.__name__, "of": list(map(_plain, items))}
    if issubclass(kind, str):
        return str.__str__(value)
    return int.__int__(value) if issubclass(kind, int) else str(value)


def _built(record: dict[str, Any]) -> Any:
    if record["kind"] in _COLLECTIONS:
        return _COLLECTIONS[record["kind"]](record["of"])
    module, _, name = record["kind"].partition(":")
    if not module.startswith(_PACKAGE):
        raise ValueError(f"{record['kind']} is no record of burr-validate's")
    return getattr(import_module(module), name)(**dict(record["of"]))


def with_texts(value: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    """A copy of a record in which `change` has been given each text, and the name of its field."""
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        return change(value, field)
    if (fields := _fields(value)) is not None:
        return type(value)(**{key: with_texts(it, change, key) for key, it in fields.items()})
    if type(value) is dict:
        return dict(with_texts(item, change, field) for item in value.items())
    if type(value) in _COLLECTIONS.values():
        return type(value)(with_texts(item, change, field) for item in value)
    return value
