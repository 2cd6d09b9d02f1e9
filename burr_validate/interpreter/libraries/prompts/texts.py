"""The text of a template, where it is put together from pieces or read from a file.

A file may change, so its text stays unknown to every test. Only a template is judged by what the
file holds today.
"""

import inspect
import os
import textwrap
from pathlib import Path, PurePath

from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.values import freeze
from burr_validate.terms.names import StandInName
from burr_validate.terms.stand_in import MARK
from burr_validate.terms.term import Term, const

GAP = f"{MARK}text"  # Stands for a piece of a text that is not known.
_LONGEST_FILE = 1_000_000
FILE_OF = const("the file that it was read from")
# What leaves the fields of a text as they are, even where some of its pieces are not known.
_TIDYING_METHODS = ("strip", "lstrip", "rstrip", "replace", "decode")
_TIDYING = (textwrap.dedent, inspect.cleandoc, str)


def text_of(m: Interpreter, value: Term) -> str:
    """The text, with `GAP` for each piece that is not known."""
    value = freeze(m, value)
    op, args = value.op, value.args
    if op == "const":
        return str.__str__(value.tag) if isinstance(value.tag, str) else GAP
    if op == "key" and isinstance(value.tag, StandInName) and type(value.tag.scope) is str:
        return value.tag.scope
    if op == "symbol" and (path := m.known_answer((value, FILE_OF))):
        return file_text(path.tag)
    if op in ("format", "+"):
        return "".join(text_of(m, each) for each in args)
    if op == "pure" and len(args) == 1 and any(value.tag is each for each in _TIDYING):
        return str(value.tag(text_of(m, args[0])))
    if op == "method" and value.tag == "join" and args[1].op in ("list", "tuple"):
        return text_of(m, args[0]).join(text_of(m, each) for each in args[1].args)
    if op == "method" and value.tag in _TIDYING_METHODS:
        text, *given = (text_of(m, each) for each in args)
        if value.tag != "replace":
            return text.strip()
        return text.replace(given[0], given[1]) if len(given) == 2 and MARK not in given[0] else GAP
    return GAP


def file_text(path: str | PurePath) -> str:
    try:
        is_small = os.path.isfile(path) and os.path.getsize(path) <= _LONGEST_FILE
        return Path(path).read_text("utf-8-sig") if is_small else GAP
    except (OSError, ValueError):
        return GAP


def path_in(value: Term | None) -> str | PurePath | None:
    is_path = value is not None and value.op == "const" and isinstance(value.tag, (str, PurePath))
    return value.tag if value and is_path else None
