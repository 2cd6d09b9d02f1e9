"""The mark on objects that stand in for something that was not available."""


class StandIn:
    """Base of stubbed imports and made-up arguments. The analysis takes their values as unknown."""

    __slots__ = ()
