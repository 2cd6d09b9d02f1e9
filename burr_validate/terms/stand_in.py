"""The mark on values that stand in for something that was not available."""

# A stand-in is formatted as a name with this start, since no type survives an f-string or a join.
MARK = "unknown_value_of_"


class StandIn:
    """Base of stubs, and of made-up arguments and variables. Their values count as unknown."""

    __slots__ = ()


def is_stand_in(value: object) -> bool:
    """Whether it is a stand-in, or text that was made from one. Runs none of the user's code."""
    return MARK in value if type(value) is str else issubclass(type(value), StandIn)
