"""The guard's exception."""

import reprlib
from typing import Any

_repr = reprlib.Repr()
_repr.maxlevel = 3
_repr.maxstring = _repr.maxother = 60


class StateViolation(ValueError):
    """An action wrote a value that the schema does not allow. The write did not take effect."""

    def __init__(self, message: str, action: str = "", key: str = "") -> None:
        super().__init__(message)
        self.action = action
        self.key = key


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def shortened(value: Any) -> str:
    """A value as a message shows it. Messages end up in logs and checkpoints."""
    try:
        return clipped(_repr.repr(value), 80)
    except Exception:  # Such as an integer with too many digits to print.
        return f"<{type(value).__name__}>"
