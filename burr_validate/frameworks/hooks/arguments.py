"""The arguments of a call of an app, as terms, from a real call or from one in the source."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from burr_validate.frameworks.interception import HookedCall
from burr_validate.model.scenario import Mismatch
from burr_validate.support.spelling import Speller
from burr_validate.terms.term import ABSENT, NONE, PathCondition, Term, leaves, lift, lost, mapping


class Arguments(NamedTuple):
    args: Sequence[Term]
    keywords: Mapping[str, Term]
    complete: bool = True  # False if a `*` or `**` may hold more.
    visit: int = 0  # How often the reading had got to this call before.
    when: PathCondition = ()  # The path on which it is made.

    def get(self, position: int | None, name: str) -> Term:
        """An argument whose default is None."""
        if position is not None and position < len(self.args):
            return self.args[position]
        return self.keywords.get(name) or (NONE if self.complete else lost())


def arguments_of(call: HookedCall) -> Arguments:
    keywords = {name: lift(value) for name, value in call.keywords.items()}
    return Arguments([lift(value) for value in call.args], keywords)


def mismatch(method: Callable[..., object], arguments: Arguments) -> Mismatch | None:
    """Why Python would refuse to call the method with these arguments."""
    signature, name = inspect.signature(method), method.__name__
    sure = {word: it for word, it in arguments.keywords.items() if ABSENT not in leaves(it)}
    try:
        bind = signature.bind if arguments.complete else signature.bind_partial
        bind(None, *arguments.args, **sure)
    except TypeError as error:
        taken = [each for each in signature.parameters if each != "self"]
        near = (Speller(taken).nearest(word) for word in sure if word not in taken)
        right = next(filter(None, near), None)
        fix = f"pass only what it takes, by name: {', '.join(f'`{each}`' for each in taken)}"
        message = f"`{name}` does not take these arguments: {error}"
        return Mismatch(message, f"did you mean `{right}`?" if right else fix)
    return None


def items_in(value: Term) -> dict[Any, Term] | None:
    """All that a dict may hold. An item that it lacks on some paths may be ABSENT."""
    found: dict[Any, Term] = {}
    options = leaves(value)
    if len(options) > 1:
        for option in options:
            if (items := {} if option is NONE else items_in(option)) is None:
                return None
            found |= {name: lost() for name in items}
        return found
    if value.op == "live" and issubclass(type(value.tag.held), dict):
        value = mapping({k: lift(v) for k, v in dict.items(value.tag.held) if type(k) is str})
    if value.op != "dict":
        return None
    return {name: item for name, item in zip(value.tag, value.args) if item is not ABSENT}


def keys_in(value: Term) -> dict[str, Term] | None:
    """As `items_in`, by the names that a state would know them by."""
    items = items_in(value)
    if items is None or not all(isinstance(name, str) for name in items):
        return None
    return {str.__str__(name): item for name, item in items.items()}


def object_in(value: Term) -> tuple[type, dict[str, Term]] | None:
    """The class and the fields of a dataclass or a model."""
    if value.op == "object":
        return value.tag.box.held, dict(zip(value.tag.names, value.args))
    if value.op != "live":
        return None
    held = value.tag.held
    cls = type(held)
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    else:
        names = list(getattr(cls, "model_fields", ()))
    fields = {name: lift(object.__getattribute__(held, name)) for name in names}
    return (cls, fields) if fields else None


def names_in(value: Term) -> tuple[str, ...] | None:
    """Each name that a list may hold. None holds none."""
    names: list[str] = []
    for option in leaves(value):
        if option is not NONE and option.op not in ("list", "tuple", "set"):
            return None
        for item in (item for arg in option.args for item in leaves(arg)):
            if item.op != "const" or not isinstance(item.tag, str):
                return None
            names.append(str.__str__(item.tag))
    return tuple(dict.fromkeys(names))
