"""The code of a Jupyter notebook, without its magics and shell lines."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import cell_file
from burr_validate.project.disk import LARGEST_FILE, LARGEST_NOTEBOOK, Disk
from burr_validate.project.versions import NO_PYTHON, RECENT

_MOST_MAGICS = 500  # In one cell, which is parsed again for each.

# These run the rest of their cell as Python. Under any other, it is not Python.
_WRAPPERS = ("capture", "prun", "time")
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+).*")
_MAGIC = re.compile(r"([ \t]*)(?:([\w., ]+?=[ \t]*)?[%!]|\?|[\w.*]+\?\??\s*$)")
_TIMED = re.compile(r"([ \t]*(?:[\w., ]+?=[ \t]*)?)%time[ \t]+(?=\w)")
# IPython takes these for magics, though they lack the `%`.
_AUTOMAGIC = re.compile(r"([ \t]*)()(?:pip|conda|uv|cd|ls|env|mkdir|load_ext)[ \t]+[-\w./~]")


class BrokenNotebook(Exception):
    """Why a file is no notebook that can be read."""


class Cell(NamedTuple):
    file: str  # The name under which it is compiled.
    text: str  # Line for line as in the notebook.


def read_cells(file: Path, disk: Disk | None = None) -> list[Cell]:
    """Its code cells. A notebook in another language than Python has none."""
    document = _document(file, disk or Disk())
    cells = document.get("cells") if isinstance(document, dict) else None
    if not isinstance(cells, list):
        raise BrokenNotebook("it has no list of `cells`, as notebook format 4 has")
    if _language(document) not in ("", "python"):
        return []
    found, size = [], 0
    for number, cell in enumerate(cells, 1):
        if not isinstance(cell, dict) or "cell_type" not in cell:
            raise BrokenNotebook(f"cell {number} has no `cell_type`")
        if cell["cell_type"] == "code":
            source = cell.get("source")
            lines: list[Any] = source if isinstance(source, list) else [source]
            if not all(isinstance(line, str) for line in lines):
                raise BrokenNotebook(f"the `source` of cell {number} is no text")
            if (size := size + sum(map(len, lines))) > LARGEST_FILE:
                raise BrokenNotebook(f"its code is longer than {LARGEST_FILE:,} characters")
            name = cell_file(str(file), number)
            found.append(Cell(name, _python(re.sub(r"\r\n?", "\n", "".join(lines)), name)))
    return found


def _document(file: Path, disk: Disk) -> Any:
    try:
        if len(content := disk.content(file)) > LARGEST_NOTEBOOK:
            raise BrokenNotebook(f"it is larger than {LARGEST_NOTEBOOK:,} bytes")
        return json.loads(content)
    except OSError as error:
        raise BrokenNotebook(f"it cannot be opened: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise BrokenNotebook(f"it is not JSON: {error}") from None


def _language(document: Any) -> str:
    try:
        return str(document["metadata"]["kernelspec"]["language"]).lower().rstrip("3")
    except (KeyError, TypeError):
        return ""


def _python(text: str, name: str) -> str:
    """The parser says which lines are magics, so that a `%` in a string or a sum stays."""
    while magic := _CELL_MAGIC.match(text):
        if magic[1] not in _WRAPPERS:
            return "\n"
        text = "\n" * magic[0].count("\n") + text[magic.end() :]
    if text.lstrip("\n").startswith((" ", "\t")):
        text = textwrap.dedent(text)
    lines = text.removesuffix("\n").split("\n")
    for _ in range(_MOST_MAGICS):
        text = "\n".join(lines) + "\n"
        try:
            RECENT.of(name, text)
        except NO_PYTHON as error:
            if _drop_magic(lines, (getattr(error, "lineno", None) or 0) - 1):
                continue
        break
    return text


def _drop_magic(lines: list[str], at: int) -> bool:
    if not 0 <= at < len(lines):
        return False
    line = lines[at]
    if timed := _TIMED.match(line):
        lines[at] = timed[1] + line[timed.end() :]
    elif magic := _MAGIC.match(line) or _AUTOMAGIC.match(line):
        # The loader gives `get_ipython()` a stand-in, which suits the output of a command.
        lines[at] = magic[1] + (f"{magic[2]}get_ipython()" if magic[2] else "pass")
        while line.endswith("\\") and (at := at + 1) < len(lines):
            line, lines[at] = lines[at], ""
    else:
        return False
    return True
