"""Names that live beside the user's keys and steps, and can never be mistaken for one."""

from typing import Self


class ScopedName(str):
    """It reads as its text, and equals only a name of the same class and scope."""

    scope: object

    def __new__(cls, text: str, scope: object = None) -> Self:
        name = super().__new__(cls, text)
        name.scope = scope
        return name

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, ScopedName) and type(other) is type(self)
        return is_alike and str.__eq__(self, other) and self.scope == getattr(other, "scope")

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__  # Terms are hashed whole and often, so this must run no Python code.


class RunConstant(ScopedName):
    """The key of an unknown that stays the same for a whole run."""


class RunOption(RunConstant):
    """The key of what a call gives a run beside its state, such as a config. It may fall short."""


def is_unjudged(name: str) -> bool:
    """Whether no use of this key's value can be shown to fail."""
    return isinstance(name, RunConstant) and not isinstance(name, RunOption)


class StandInName(RunConstant):
    """The key of something that the loader made up. The scope tells one from another."""


class CallName(ScopedName):
    """A method whose answer may differ from call to call. The scope is one call."""


class PayloadKey(ScopedName):
    """A key that only one step sees, in the payload that it is sent. The scope is that step."""


class SentStep(ScopedName):
    """The id of a step as it runs on one kind of payload. The scope numbers the kinds."""


def shown(name: str) -> str:
    """A key or a step's id as the user wrote it."""
    return str.__str__(name)
