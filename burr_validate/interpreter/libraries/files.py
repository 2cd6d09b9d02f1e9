"""Files that a body reads. The text is unknown, and remembers the path that it came from."""

import os
from pathlib import Path, PurePath

from burr_validate.interpreter import opaque
from burr_validate.interpreter.libraries.introspection import imported
from burr_validate.interpreter.libraries.prompts.texts import FILE_OF, path_in
from burr_validate.interpreter.libraries.table import source, taking
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.managers import Manager
from burr_validate.interpreter.models import Rows
from burr_validate.terms.shapes import Shape
from burr_validate.terms.term import Term, const, lift, live, symbol
from burr_validate.terms.unknowns import unknown


def _contents(m: Interpreter, path: str | PurePath, call: Call) -> Term:
    opaque.escape(m, call)
    text = unknown(Shape(str), source=source(m, call))
    m.same_answer((text, FILE_OF), const(path))
    return text


class OpenFile(Manager):
    """A known file that is open for reading text."""

    def __init__(self, path: str | PurePath) -> None:
        self._path = path

    def attribute(self, m: Interpreter, name: str) -> Term:
        return super().attribute(m, name) if name == "read" else symbol()

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        return None if call.values() else _contents(m, self._path, call)

    def iterate(self, m: Interpreter) -> Term:
        return symbol(list)


def _open(m: Interpreter, call: Call) -> Term | None:
    path, mode = path_in(call.args[0]), call.get(1, "mode") or const("r")
    if path is None or mode not in (const("r"), const("rt")) or not call.keywords.closed:
        return None
    opaque.escape(m, call)
    return live(OpenFile(path))


def _read_text(m: Interpreter, call: Call) -> Term | None:
    path = path_in(call.args[0])
    return None if path is None else _contents(m, path, call)


def _made_absolute(m: Interpreter, call: Call) -> Term | None:
    """An absolute path, such as that of `__file__`, leads to one file wherever a run starts."""
    path = path_in(call.args[0])
    if path is None or len(call.values()) > 1 or not os.path.isabs(path):
        return None
    return lift(call.callee(path))


def _package_folder(m: Interpreter, call: Call) -> Term | None:
    package = call.args[0]
    folders = imported(f"{package.tag}:__path__") if package.op == "const" else None
    return lift(Path(folders[0])) if type(folders) is list and len(folders) == 1 else None


MODELS: Rows = {
    **dict.fromkeys(("builtins:open", Path.open), taking(1, _open)),
    Path.read_text: taking(1, _read_text),
    **dict.fromkeys(
        (Path.absolute, Path.resolve, "os.path:abspath", "os.path:realpath"),
        taking(1, _made_absolute),
    ),
    "importlib.resources:files": taking(1, _package_folder),
}
