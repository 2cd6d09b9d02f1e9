"""The table in which the model of a callable is found. Libraries and frameworks add rows to it.

A row's key is the callable itself, or its path as `module:Class.member`, which needs no import.
`SubclassOf`, `InstanceOf` and `MethodOf` are keys for all that derives from a class.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import TYPE_CHECKING, Any

from burr_validate.interpreter.frames import Call
from burr_validate.interpreter.libraries.introspection import (
    imported,
    is_class,
    name_of,
    users_function,
)
from burr_validate.terms.term import Term

if TYPE_CHECKING:
    from burr_validate.interpreter.machine import Interpreter

# Gives the result of a call, or None to leave it to the next row. A method gets its receiver first.
Model = Callable[["Interpreter", Call], Term | None]
Rows = Mapping[Any, Model]


@dataclass(frozen=True)
class Lazy:
    """A model that is given generators as they are. For any other, they have become lists."""

    model: Model

    def __call__(self, m: "Interpreter", call: Call) -> Term | None:
        return self.model(m, call)


def lazily(rows: Rows) -> Rows:
    return {key: Lazy(model) for key, model in rows.items()}


@dataclass(frozen=True)
class SubclassOf:
    """A call of this class, or of a subclass."""

    base: type | str


@dataclass(frozen=True)
class InstanceOf:
    """A call of an object of this class. The model finds the object in `call.callee`."""

    base: type | str


@dataclass(frozen=True)
class MethodOf:
    """This method of a live object or a subclass, unless the user's own class overrides it."""

    base: type | str
    name: str


def methods(base: type | str, names: str, model: Model) -> Rows:
    """One model for several methods, whose names are separated by spaces."""
    return {MethodOf(base, name): model for name in names.split()}


class ModelTable:
    """Rows are tried in the order in which they are given, and before those of the `parent`."""

    def __init__(self, *groups: Rows, parent: "ModelTable | None" = None) -> None:
        self._parent = parent
        self._by_name: dict[str, list[tuple[Any, Model]]] = {}  # A name only narrows the search.
        self._classes: list[tuple[Any, Model]] = []
        self._objects: list[tuple[Any, Model]] = []
        for key, model in (row for rows in groups for row in rows.items()):
            if type(key) is SubclassOf:
                self._classes.append((key.base, model))
            elif type(key) is InstanceOf:
                self._objects.append((key.base, model))
            else:
                self._by_name.setdefault(_name(key), []).append((key, model))

    def find(self, callee: Any, call: Call) -> list[Model]:
        named = self._by_name.get(name_of(callee), ())
        found = [model for key, model in named if _matches(key, callee, call)]
        if is_class(callee):
            found += [model for base, model in self._classes if _derives(callee, base)]
        elif type(callee) is not FunctionType:
            found += [model for base, model in self._objects if _derives(type(callee), base)]
        return found + self._parent.find(callee, call) if self._parent else found

    def call(self, m: "Interpreter", callee: Any, call: Call) -> Term | None:
        """What the first model gives that serves, for a call whose generators are consumed."""
        models = (each for each in self.find(callee, call) if type(each) is not Lazy)
        return next(filter(None, (each(m, call._replace(callee=callee)) for each in models)), None)


def _name(key: Any) -> str:
    if type(key) is MethodOf:
        return key.name
    return key.replace(":", ".").rpartition(".")[2] if type(key) is str else name_of(key)


def _resolved(key: Any) -> Any:
    return imported(key) if type(key) is str else key


def _derives(cls: type, base: type | str) -> bool:
    wanted = _resolved(base)
    return any(each is wanted for each in cls.__mro__)


def _matches(key: Any, callee: Any, call: Call) -> bool:
    if type(key) is MethodOf:
        if not call.args or call.args[0].op != "live" or users_function(callee):
            return False
        owner = call.args[0].held
        is_method = type(callee) is FunctionType and "." in callee.__qualname__
        return is_method and _derives(owner if is_class(owner) else type(owner), key.base)
    known = _resolved(key)
    if known is callee or type(known) is not type(callee) or is_class(callee):
        return known is callee
    # Each named tuple has methods of its own, and C makes a bound method anew each time.
    return bool(
        known.__code__ is callee.__code__ if type(known) is FunctionType else known == callee
    )
