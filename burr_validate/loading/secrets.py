"""Keeps the values of variables out of everything that the command prints or stores.

A message shows the variable's name in their place, as in `$SHOP_KEY`.
"""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from burr_validate.support.passwords import passwords_in

# Fields that hold our own words, or the names of files.
_VERBATIM = ("code", "kind", "option", "framework", "file", "target", "label", "digest")
_PIECE = 8  # Libraries shorten and escape what they quote, so a run of this length is hidden too.
_LARGEST_FILE = 1_000_000
_WORD = re.compile(r"[^\W\d]{1,15}|[\d.]{1,5}")
_RUN = re.compile(rf"[\w+=-]{{{_PIECE},}}")
_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*')
_QUANTITY = re.compile(r"\d{1,4}0{3,}|\d{1,5}\.\d{1,9}")
_TOKEN = re.compile(r"[^\W_]+")
_PLAIN_TOKEN = re.compile(r"[^\W\dA-Z]{1,15}|[A-Z]{1,15}|([A-Z]?[a-z]{2,12}){1,3}|\d{1,5}|\w{1,4}")
_SECRET_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|(KEY|TOKEN|_PASS|_PWD|AUTH|\b_?PIN|_PIN|SALT)[_\d]*$",
    re.IGNORECASE,
)
_SWITCHES = {"true", "false", "none", "null", "enabled", "disabled"}
_ENV_FILE = re.compile(r"\.env\b.*|.*\.env|\.envrc|\.flaskenv", re.IGNORECASE)

Variable = tuple[str, str]


class _Secret(NamedTuple):
    shown_as: str
    is_words: bool  # It may be in a message by chance, or as a name that the source gives.


def _is_words(text: str) -> bool:
    return all(map(_PLAIN_TOKEN.fullmatch, _TOKEN.findall(text)))


def _is_plain(name: str, value: str) -> bool:
    """As a mode, a model, a number or a folder is."""
    if len(value) < 4 or value.lower() in _SWITCHES:
        return True
    if os.path.isabs(value) and os.path.exists(value.split(os.pathsep)[0]):
        return True
    if _SECRET_NAME.search(name) or re.search(r"[^\w .,:/-]|://", value):
        return False
    if _QUANTITY.fullmatch(value):
        return True
    words = [token for token in _TOKEN.findall(value) if len(token) > 4]
    return len(words) <= 3 and _is_words(re.sub(r"\b20\d{6}\b", "", value))  # Less a date.


class Secrets:
    def __init__(
        self, configured: Mapping[str, str], found: Iterable[Variable] = (), source: str = ""
    ) -> None:
        """`configured` are the values of `env`. What the project's `source` says is no secret."""
        self._source = source.lower()
        self._words = {it: f"${name}" for name, it in configured.items() if _WORD.fullmatch(it)}
        self._values: dict[str, _Secret] = {}
        self._pieces: dict[str, str] = {}
        for name, value in configured.items():
            if value.strip() and value not in self._words:
                self._add(name, value, in_pieces=True)
        for name, value in found:
            if not _is_plain(name, value.strip()):
                self._add(name, value.strip(), bool(_SECRET_NAME.search(name)) and ":" not in value)
        self._longest_first = sorted(self._values, key=len, reverse=True)
        self._hidden: dict[str, str] = {}

    def _add(self, name: str, value: str, in_pieces: bool) -> None:
        for whole in (value, *passwords_in(value), *map(unquote, passwords_in(value))):
            secret = _Secret(f"${name}", _is_words(whole))
            escaped = repr(whole)[1:-1], json.dumps(whole)[1:-1], quote(whole, errors="replace")
            for form in (whole, *escaped) if len(whole) > 1 else ():
                self._values.setdefault(form.lower(), secret)
            for run in _RUN.findall(whole):
                if in_pieces or whole is not value or not _is_words(run):
                    for at in range(len(run) - _PIECE + 1):
                        self._pieces.setdefault(run[at : at + _PIECE].lower(), secret.shown_as)

    def in_error(self, text: str) -> str:
        """The text of an exception, which may hold even a plain word of `env` in any form."""
        for value, name in self._words.items():
            text = _replaced(text, value, name, is_whole=True)
        return self._without_values(text)

    def in_report(self, text: str, field: str) -> str:
        """A plain word of `env` is hidden only where it is quoted, and the source lacks it."""
        if field in _VERBATIM:
            return text
        if field == "document":  # It is JSON, and must stay so.
            return _SCALAR.sub(lambda found: self._in_json(found[0]), text)
        if text not in self._hidden:
            hidden = self._without_values(text)
            for value, name in self._words.items():
                if value in hidden and value.lower() not in self._source:
                    pattern = rf"(?<![^\"'`]){re.escape(value)}(?![^\"'`])"
                    hidden = re.sub(pattern, lambda _: name, hidden)
            self._hidden[text] = hidden
        return self._hidden[text]

    def _in_json(self, scalar: str) -> str:
        text = json.loads(scalar) if scalar.startswith('"') else scalar
        return scalar if (hidden := self.in_report(text, "")) == text else json.dumps(hidden)

    def _without_values(self, text: str) -> str:
        for value in filter(text.lower().__contains__, self._longest_first):
            name, is_words = self._values[value]
            if not (is_words and value in self._source):
                text = _replaced(text, value, name, is_words)
        return _RUN.sub(lambda run: self._without_pieces(run[0]), text) if self._pieces else text

    def _without_pieces(self, text: str) -> str:
        kept, hidden_to = [], -1
        for at, character in enumerate(text):
            piece = text[at : at + _PIECE].lower()
            if piece in self._pieces and not (piece in self._source and _is_words(text)):
                kept += [self._pieces[piece]] * (at > hidden_to)
                hidden_to = at + _PIECE
            elif at >= hidden_to:
                kept.append(character)
        return "".join(kept)


def _replaced(text: str, value: str, name: str, is_whole: bool) -> str:
    pattern = rf"(?<![^\W_])(?<!\$){re.escape(value)}(?![^\W_])" if is_whole else re.escape(value)
    return re.sub(pattern, lambda _: name, text, flags=re.IGNORECASE)


def variables_in(files: Iterable[str]) -> Iterator[Variable]:
    """Of those that are named as `.env` files are. They need not have reached the environment."""
    for file in files:
        if _ENV_FILE.fullmatch(os.path.basename(file)) and os.path.isfile(file):
            from dotenv import dotenv_values

            try:
                with Path(file).open(encoding="utf-8-sig", errors="replace") as stream:
                    text = stream.read(_LARGEST_FILE)
            except OSError:  # Then the project could not read it either.
                continue
            values = dotenv_values(stream=io.StringIO(text), interpolate=False)
            yield from ((name, value) for name, value in values.items() if value)
