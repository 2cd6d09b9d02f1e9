"""What an action or a transition says about itself, with no look at its code."""

from collections.abc import Sequence
from typing import NamedTuple


class Declaration(NamedTuple):
    """The declared keys of an action, or of its transition to `target`."""

    action: str
    reads: Sequence[str]
    writes: Sequence[str] = ()
    target: str | None = None
