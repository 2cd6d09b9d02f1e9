"""Objects that stand in for a missing import or an argument, and take whatever is done to them."""

import abc
import inspect
import linecache
import re
import sys
from collections.abc import Generator, Iterator
from typing import Any

from burr_validate.terms.stand_in import StandIn

# A placeholder is formatted as a name with this start. In `expr(f"n < {limit}")` it thus becomes a
# state key, which the check is then told holds an unknown value.
UNKNOWN = "unknown_value_of_"

# Libraries ask for these to learn what kind of object they hold.
_PROBES = ("action_function", "_is_coroutine", "_is_coroutine_marker", "_is_protocol")

_SIGNATURE = inspect.signature(lambda left=None, right=None: None)


class Unpacked:
    """Counts how often a placeholder was read as a mapping, which hides the keys it would have."""

    count = 0


def _text(name: str) -> str:
    return UNKNOWN + re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")


def _attribute(owner: str, name: str) -> "Stub":
    if name.startswith("__") or name in _PROBES:
        raise AttributeError(name)
    return Stub(f"{owner}.{name}")


class _StubClass(abc.ABCMeta):
    def __getattr__(cls, name: str) -> "Stub":
        if name.startswith("_"):
            raise AttributeError(name)
        return _attribute(cls.__name__, name)


class _StubBase(StandIn, metaclass=_StubClass):
    """What a class inherits when its base is a stub."""

    def __init__(self, *_: Any, **values: Any) -> None:
        vars(self).update(values)

    def __init_subclass__(cls, **_: Any) -> None:
        pass

    def __class_getitem__(cls, _: Any) -> type:
        return cls

    def __getattr__(self, name: str) -> "Stub":
        return _attribute(type(self).__name__, name)

    def __call__(self, *_: Any, **__: Any) -> Any:
        return Stub(type(self).__name__)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> dict[str, str]:
        return {"type": "any"}


class Stub(StandIn):
    """Serves as a module, class, function, decorator, annotation or value."""

    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name
        # LangGraph inspects what it is given. This signature suits a tool, a node and a reducer.
        self.__signature__ = _SIGNATURE
        self.__annotations__ = dict.fromkeys(_SIGNATURE.parameters, Any)

    def __getattr__(self, name: str) -> "Stub":
        vars(self)[name] = found = _attribute(vars(self).get("__name__", ""), name)
        return found

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        first = arguments[0] if arguments else None
        if len(arguments) == 1 and not keywords:
            caller = sys._getframe(1)
            line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
            if inspect.isfunction(first) or callable(first) and line.lstrip().startswith("@"):
                return first  # As a decorator, it leaves the user's code in place.
        if inspect.isfunction(first) and "action_function" in vars(first):
            return first
        return Stub(self.__name__)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        # Beside a real base with a metaclass, such as an action or a model, it adds nothing.
        real = [base for base in bases if not isinstance(base, Stub)]
        clashes = any(isinstance(base, type) and type(base) is not type for base in real)
        first = next(base for base in bases if isinstance(base, Stub))
        return () if clashes or first is not self else (_StubBase,)

    def keys(self) -> tuple[()]:
        Unpacked.count += 1
        return ()

    items = keys

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __await__(self) -> Generator[None, None, "Stub"]:
        yield from ()
        return self

    async def __aenter__(self) -> "Stub":
        return self

    async def __aexit__(self, *_: Any) -> None:
        pass

    def __exit__(self, *_: Any) -> None:
        pass

    def __instancecheck__(self, _: Any) -> bool:
        return False

    __subclasscheck__ = __instancecheck__

    def __bool__(self) -> bool:
        return True

    def __index__(self) -> int:
        return 1

    __len__ = __index__

    def __float__(self) -> float:
        return 1.0

    def __str__(self) -> str:
        return _text(self.__name__)

    def __fspath__(self) -> str:
        from burr_validate.loading.scratch import scratch_folder

        return str(scratch_folder() / str(self))

    def __format__(self, _: str) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"<unknown {self.__name__}>"

    def __get_pydantic_core_schema__(self, *_: Any) -> dict[str, str]:
        return {"type": "any"}

    def _itself(self, *_: Any) -> "Stub":
        return self


_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()
_OTHERS = "enter getitem setitem delitem deepcopy copy neg invert lt le gt ge".split()
for _name in (*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS):
    setattr(Stub, f"__{_name}__", Stub._itself)


class _Scalar(StandIn):
    name = "argument"

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if spec else _text(self.name)


class _Text(_Scalar, str):
    pass


class _Integer(_Scalar, int):
    pass


class _Real(_Scalar, float):
    pass


def scalar(name: str, value: str | int | float) -> StandIn:
    """A placeholder that works as this value does, for code that needs a real string or number."""
    made: _Scalar
    if isinstance(value, str):
        made = _Text(value)
    else:
        made = _Integer(value) if isinstance(value, int) else _Real(value)
    made.name = name
    return made
