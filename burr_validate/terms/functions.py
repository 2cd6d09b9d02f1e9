"""Functions that stand in a term, and know more of themselves than how to be called."""

import collections.abc
from dataclasses import dataclass
from typing import Any

from burr_validate.terms.stand_in import real_class
from burr_validate.terms.term import Term, const
from burr_validate.terms.unknowns import shape_of


class PureFunction:
    """The tag of a `pure` term whose result may be plain before its arguments are all known."""

    def __call__(self, *values: Any) -> Any:
        raise NotImplementedError

    def simplify(self, args: tuple[Term, ...]) -> Term | None:
        """The result, if it can be told. The first argument is no choice."""
        return None

    def is_unbounded(self, args: tuple[Term, ...]) -> bool:
        """Whether it can give any value of its type, for some values of its unknown arguments."""
        return True


def class_of(term: Term) -> type | None:
    """A class of which the value is surely an instance. It may be of a subclass."""
    if term.op == "object":
        return term.cls if isinstance(term.cls, type) else None
    if term.op == "live":
        return real_class(term.held)
    shape = shape_of(term)
    return term.kind or (None if shape.nullable else shape.cls)


def is_subclass(cls: type, classes: tuple[type, ...]) -> bool:
    """`issubclass`, without the hooks of classes that are not Python's own."""
    own = tuple(each for each in classes if _is_abstract(each))
    return any(each is base for each in classes for base in cls.__mro__) or issubclass(cls, own)


def _is_abstract(cls: type) -> bool:
    return vars(collections.abc).get(cls.__name__) is cls or cls.__module__ == "numbers"


@dataclass(frozen=True)
class IsInstance(PureFunction):
    classes: tuple[type, ...]

    def __call__(self, *values: Any) -> bool:
        return is_subclass(type(values[0]), self.classes)

    def simplify(self, args: tuple[Term, ...]) -> Term | None:
        value = args[0]
        if (cls := class_of(value)) is None:
            return None
        if is_subclass(cls, self.classes):
            return const(True)
        is_declared = value.kind is None and value.op not in ("object", "live")
        if is_declared or (issubclass(cls, BaseException) and not shape_of(value).exact):
            if any(_is_abstract(each) or cls in each.__mro__ for each in self.classes):
                return None  # It may be of that subclass.
        return const(False)
