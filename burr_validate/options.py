"""The options of `check`, made regular or refused with their cause."""

import os
from collections.abc import Iterable
from typing import Any

from burr_validate.spelling import Speller

_NAME_LISTS = ("initial_state_keys", "halt_after", "halt_before", "inputs", "ignore")
_OPTIONS = (*_NAME_LISTS, "entrypoint", "contract")


def names(option: str, given: Iterable[str]) -> tuple[str, ...]:
    """An iterable of names as a tuple. A bare string would be read letter by letter."""
    if isinstance(given, (str, bytes)):
        raise TypeError(f"{option} takes a collection of names, not one string: use [{given!r}]")
    if not isinstance(given, Iterable):
        raise TypeError(f"{option} takes a collection of names, not {type(given).__name__}")
    return tuple(given)


def regular(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, each checked. None means not given."""
    checked: dict[str, Any] = {}
    for option, value in options.items():
        if option not in _OPTIONS:
            raise TypeError(f"`{option}` is no option of check{Speller(_OPTIONS).hint(option)}")
        if value is None:
            continue
        if option in _NAME_LISTS:
            value = names(option, value)
            if odd := [name for name in value if not isinstance(name, str)]:
                raise TypeError(f"{option} takes names as strings, not {odd[0]!r}")
        elif not isinstance(value, (str, os.PathLike) if option == "contract" else str):
            wanted = "the path of a file" if option == "contract" else "the name of an action"
            raise TypeError(f"{option} takes {wanted}, not {type(value).__name__}")
        checked[option] = value
    if checked.get("ignore"):
        from burr_validate.rules.catalog import rule_named

        for name in checked["ignore"]:
            rule_named(name)
    return checked
