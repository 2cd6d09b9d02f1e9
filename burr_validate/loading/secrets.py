"""Keeps the values of `env` out of everything that the command prints."""

import re
from collections.abc import Mapping

# Fields that hold our own words, or the names of files.
_VERBATIM = ("code", "kind", "option", "framework", "file", "target", "label")
_PIECE = 8  # Libraries shorten and escape what they quote, so a run of this length is hidden too.
_WORD = re.compile(r"[^\W\d]{1,15}|[\d.]{1,5}")


class Secrets:
    def __init__(self, variables: Mapping[str, str]) -> None:
        longest_first = sorted(variables.items(), key=lambda item: -len(item[1]))
        self._names = {value: f"${name}" for name, value in longest_first if value.strip()}

    def __bool__(self) -> bool:
        return bool(self._names)

    def in_error(self, text: str) -> str:
        """The text of an exception, which may hold anything in any form."""
        for value, name in self._names.items():
            if len(value) < _PIECE:
                pattern = rf"(?<![\w$]){re.escape(value)}(?!\w)"
                text = re.sub(pattern, lambda _: name, text, flags=re.IGNORECASE)
            else:
                text = _without_pieces(text, value, name)
        return text

    def in_report(self, text: str, field: str, source: str) -> str:
        """A plain word or number is hidden only where it is quoted, and the source lacks it."""
        for value, name in self._names.items() if field not in _VERBATIM else ():
            if not _WORD.fullmatch(value):
                text = text.replace(value, name).replace(repr(value)[1:-1], name)
            elif value in text and value not in source:
                pattern = rf"(?<![^\"'`]){re.escape(value)}(?![^\"'`])"
                text = re.sub(pattern, lambda _: name, text)
        return text


def _without_pieces(text: str, value: str, name: str) -> str:
    pieces = {value[at : at + _PIECE].lower() for at in range(len(value) - _PIECE + 1)}
    kept, hidden_to = [], -1
    for at, character in enumerate(text):
        if text[at : at + _PIECE].lower() in pieces:
            kept += [name] * (at > hidden_to)
            hidden_to = at + _PIECE
        elif at >= hidden_to:
            kept.append(character)
    return "".join(kept)
