"""Stand-ins that are real text and numbers, for code that takes nothing else."""

import re
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, Self

from burr_validate.loading.missing import Provenance
from burr_validate.terms.stand_in import MARK, StandIn


def marked(name: str) -> str:
    """The text of a stand-in. It is a name, so that it can stand in a condition of Burr's."""
    return MARK + re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")


class _Scalar(StandIn):
    _stand_in_source: Provenance

    def __format__(self, spec: str) -> str:
        text = super().__format__(spec)
        return text if spec or MARK in text else marked(self._stand_in_source.resource.name)

    def __deepcopy__(self, _: object = None) -> Self:
        return self

    __copy__ = __deepcopy__


class _Text(_Scalar, str):
    pass


class _Integer(_Scalar, int):
    pass


class _Real(_Scalar, float):
    pass


def scalar(source: Provenance, value: Any) -> Any:
    """A stand-in that works as this value does. What is worked out from it is a stand-in too."""
    if type(value) in (list, tuple):
        return type(value)(scalar(source, item) for item in value)
    kind = {str: _Text, int: _Integer, bool: _Integer, float: _Real}.get(type(value))
    if kind is None:
        return value
    made = kind(value)
    made._stand_in_source = source
    return made


def answer(source: Provenance, value: Any, asker: FrameType) -> Any:
    """The user's code is given a stand-in. A library may need the exact type."""
    return scalar(source, value) if source.log.is_own(asker) else value


def _deriving(method: Callable[..., Any]) -> Callable[..., Any]:
    def derive(self: _Scalar, *arguments: Any, **keywords: Any) -> Any:
        value = method(self, *arguments, **keywords)
        return answer(self._stand_in_source, value, sys._getframe(1))

    return derive


def _deciding(method: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decide(self: _Scalar) -> Any:
        self._stand_in_source.decide(sys._getframe(1))
        return method(self)

    return decide


def _install(kind: type, real: type, derived: list[str], decided: dict[str, Any]) -> None:
    for name in (*derived, "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
        setattr(kind, name, _deriving(getattr(real, name)))
    for name, method in {"__hash__": real.__hash__, **decided}.items():
        setattr(kind, name, _deciding(method))


_SUMS = [f"__{r}{name}__" for name in "add sub mul truediv floordiv mod".split() for r in ("", "r")]
_install(_Integer, int, _SUMS, {"__bool__": int.__bool__})
_install(_Real, float, _SUMS, {"__bool__": float.__bool__})
_install(
    _Text,
    str,
    [*(name for name in vars(str) if name[0] != "_" and name != "maketrans"), "__getitem__"],
    {"__bool__": lambda text: str.__len__(text) > 0, "__iter__": str.__iter__},
)


def _contains(self: _Text, part: str) -> bool:
    self._stand_in_source.decide(sys._getframe(1))
    return str.__contains__(self, part)


setattr(_Text, "__contains__", _contains)
