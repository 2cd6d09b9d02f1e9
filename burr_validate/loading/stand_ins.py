"""Stubs: objects that stand in for anything, and take whatever is done to them."""

import abc
import dis
import inspect
import linecache
import sys
from collections.abc import AsyncIterator, Generator, Iterator
from types import FrameType
from typing import Any

from burr_validate.loading.missing import Provenance
from burr_validate.loading.scalars import answer, marked
from burr_validate.terms.stand_in import StandIn

MOST_CALLS = 20_000  # Of one stub. A loop that waits for its last answer would never end.

# Libraries ask for these to learn what kind of object they hold.
_PROBES = ("action_function", "_is_coroutine", "_is_coroutine_marker", "_is_protocol")
_SAME_REPLY = ("bind", "with_config", "with_retry", "with_fallbacks")
_MADE_BY = "_made_by"  # The call that gave a stub, which may name the class of a model's reply.
_OURS = "_stand_in_source"
_SIGNATURE = inspect.signature(lambda left=None, right=None: None)


def _attribute(source: Provenance, owner: str, name: str) -> "Stub":
    if name.startswith("__") or name in _PROBES:
        raise AttributeError(name)
    return (_Listing if name in ("keys", "items") else Stub)(f"{owner}.{name}", source)


class _StubClass(abc.ABCMeta):
    def __getattr__(cls, name: str) -> "Stub":
        if name.startswith("_"):
            raise AttributeError(name)
        return _attribute(getattr(cls, _OURS), cls.__name__, name)


class _StubBase(StandIn, metaclass=_StubClass):
    """What a class inherits when its base is a stub. Most such bases are models of some kind."""

    _stand_in_source: Provenance

    def __init__(self, *_: Any, **values: Any) -> None:
        kind = type(self)
        for name in {name for base in kind.__mro__ for name in vars(base)} - values.keys():
            if _is_field(field := inspect.getattr_static(kind, name)):
                is_unknown = field.is_required() or field.default_factory
                values[name] = self.__getattr__(name) if is_unknown else field.default
        vars(self).update(values)
        if inspect.isfunction(inspect.getattr_static(kind, "model_post_init", None)):
            self.model_post_init(None)

    def __init_subclass__(cls, **_: Any) -> None:
        # `super()` asks no `__getattr__`, so the base is given each name that it may be asked for.
        base = next(each for each in cls.__mro__ if _OURS in vars(each))
        codes = (
            getattr(it, "__code__", None) for it in vars(cls).values() if inspect.isfunction(it)
        )
        for name in {
            name for code in codes if code and "super" in code.co_names for name in code.co_names
        }:
            if not name.startswith("__") and name not in _PROBES:
                setattr(base, name, Stub(f"{base.__name__}.{name}", getattr(base, _OURS)))

    def __class_getitem__(cls, _: Any) -> type:
        return cls

    def __getattr__(self, name: str) -> "Stub":
        return _attribute(self._stand_in_source, type(self).__name__, name)

    def __call__(self, *_: Any, **__: Any) -> Any:
        return Stub(type(self).__name__, self._stand_in_source)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> dict[str, str]:
        return {"type": "any"}


def _is_field(value: object) -> bool:
    fields = sys.modules.get("pydantic.fields")
    return fields is not None and issubclass(type(value), fields.FieldInfo)


class Stub(StandIn):
    """Serves as a module, class, function, decorator, annotation or value."""

    def __init__(self, name: str, source: Provenance) -> None:
        self.__name__ = self.__qualname__ = name
        self._stand_in_source, self._stand_in_calls = source, 0
        # LangGraph inspects what it is given. This signature suits a tool, a node and a reducer.
        self.__signature__ = _SIGNATURE
        self.__annotations__ = dict.fromkeys(_SIGNATURE.parameters, Any)

    def __getattr__(self, name: str) -> "Stub":
        if _OURS not in vars(self):  # It is being copied.
            raise AttributeError(name)
        vars(self)[name] = found = _attribute(self._stand_in_source, self.__name__, name)
        if name in _SAME_REPLY and _MADE_BY in vars(self):
            vars(found)[_MADE_BY] = vars(self)[_MADE_BY]
        return found

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        self._stand_in_calls += 1
        if self._stand_in_calls > MOST_CALLS:
            raise RuntimeError(f"a loop has called `{self.__name__}` {MOST_CALLS:,} times")
        first = arguments[0] if arguments else None
        if len(arguments) == 1 and not keywords:
            caller = sys._getframe(1)
            line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
            if inspect.isfunction(first) or callable(first) and line.lstrip().startswith("@"):
                return left_in_place(first, self._stand_in_source)
        if inspect.isfunction(first) and "action_function" in vars(first):
            return first
        made, method = Stub(self.__name__, self._stand_in_source), self.__name__.rpartition(".")[2]
        passed_on = method in _SAME_REPLY and vars(self).get(_MADE_BY)
        vars(made)[_MADE_BY] = passed_on or (method, arguments, keywords)
        return made

    def __or__(self, last: Any) -> "Stub":
        """A chain gives what its last link gives."""
        return last if type(last) is Stub else Stub(self.__name__, self._stand_in_source)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        # Beside a real base with a metaclass, such as an action or a model, it adds nothing.
        real = [base for base in bases if not isinstance(base, Stub)]
        clashes = any(isinstance(base, type) and type(base) is not type for base in real)
        if clashes or next(base for base in bases if isinstance(base, Stub)) is not self:
            return ()
        return (_StubClass(self.__name__, (_StubBase,), {_OURS: self._stand_in_source}),)

    def __iter__(self) -> Iterator[Any]:
        caller = sys._getframe(1)
        if not (count := _unpacks(caller)):
            self._stand_in_source.decide(caller)
        return iter([Stub(self.__name__, self._stand_in_source) for _ in range(count)])

    async def __aiter__(self) -> AsyncIterator[Any]:
        for item in self:
            yield item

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

    def __eq__(self, other: object) -> Any:
        return self is other or answer(self._stand_in_source, False, sys._getframe(1))

    def __ne__(self, other: object) -> Any:
        return self is not other and answer(self._stand_in_source, True, sys._getframe(1))

    def __hash__(self) -> int:
        self._stand_in_source.decide(sys._getframe(1))
        return object.__hash__(self)

    def __bool__(self) -> bool:
        self._stand_in_source.decide(sys._getframe(1))
        return True

    def __index__(self) -> int:
        self._stand_in_source.decide(sys._getframe(1))
        return 1

    __len__ = __index__

    def __float__(self) -> float:
        return 1.0

    def __str__(self) -> str:
        return marked(self.__name__)

    def __fspath__(self) -> str:
        from burr_validate.loading.scratch import scratch_folder

        return str(scratch_folder() / str(self)[:100])

    def __format__(self, _: str) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"<unknown {self.__name__}>"

    def __get_pydantic_core_schema__(self, *_: Any) -> dict[str, str]:
        return {"type": "any"}

    def _itself(self, *_: Any) -> "Stub":
        return self


_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()
_OTHERS = "enter getitem setitem delitem deepcopy copy neg pos abs round invert lt le gt ge".split()
for _name in (*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS):
    if _name != "or":
        setattr(Stub, f"__{_name}__", Stub._itself)


class _Listing(Stub):
    """The `keys` or `items` of a stub. It lists none, and the log is told that some may hide."""

    def __call__(self, *_: Any, **__: Any) -> Any:
        self._stand_in_source.log.unpacked += 1
        self._stand_in_source.decide(sys._getframe(1))
        return ()


def made_by(stub: Stub) -> tuple[str, tuple[Any, ...]]:
    """The last name and the arguments of the call that gave it."""
    name, arguments, _ = vars(stub).get(_MADE_BY, ("", (), None))
    return name, arguments


def left_in_place(decorated: Any, source: Provenance) -> Any:
    """A decorator that is stood in for leaves the user's code as it is."""
    source.log.decorated[id(decorated)] = decorated, source.resource
    if inspect.isfunction(decorated):  # Most such decorators make tools, which are known by name.
        vars(decorated).setdefault("name", decorated.__name__)
    return decorated


def _unpacks(frame: FrameType) -> int:
    """Into how many names the frame is unpacking a value, as in `a, b = value`."""
    operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    if dis.opname[operation] == "UNPACK_EX":  # Its prefix counts the names after the star.
        prefix, after = frame.f_code.co_code[frame.f_lasti - 2 : frame.f_lasti]
        return count + after * (prefix == dis.EXTENDED_ARG)
    return count if dis.opname[operation] == "UNPACK_SEQUENCE" else 0
