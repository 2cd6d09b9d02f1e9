"""The mark on values that stand in for something that was not available."""

# A stand-in is formatted as a name with this start, since no type survives an f-string or a join.
MARK = "unknown_value_of_"
_INTERPRETER = "burr_validate.interpreter."


class StandIn:
    """Base of stubs, and of made-up arguments and variables. Their values count as unknown."""

    __slots__ = ()


def is_stand_in(value: object) -> bool:
    """Whether it is a stand-in, or text that was made from one. Runs none of the user's code."""
    return MARK in value if type(value) is str else issubclass(type(value), StandIn)


def real_class(value: object) -> type | None:
    """The class that a run would find. What the interpreter makes may say what it `stands_for`."""
    is_made = str(type(value).__module__).startswith(_INTERPRETER)
    return getattr(value, "stands_for", None) if is_made else type(value)


def kind_of_object(value: object) -> str:
    """For a message, which names no class of ours."""
    if issubclass(type(value), StandIn):
        return "a stand-in"
    return f"a {cls.__name__}" if (cls := real_class(value)) else "an object"
