"""What a check is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from burr_validate.config.settings import Settings


class Cancelled(Exception):
    """The check was called off, and its children have been told to end."""


@dataclass(frozen=True)
class CheckRequest:
    """Targets are named from the working folder. With none, those of the settings are checked."""

    settings: Settings  # With `notebooks`, `timeout` and `stub_missing_imports` as the flags say.
    targets: Sequence[str] = ()
    flags: Mapping[str, Any] = field(default_factory=dict)  # Options that win over all others.
    is_confined: bool = True
    uses_cache: bool = True

    @property
    def is_self_contained(self) -> bool:
        """Whether its result follows from files and variables alone, and not from a service."""
        options = (self.settings.options, *(each for each, _ in self.settings.apps.values()))
        stores = (self.flags.get("saved", each.get("saved")) for each in options)
        return self.is_confined and not any(stores)
