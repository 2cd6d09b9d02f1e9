"""A body's `import` statements, which bind what is already imported and unknowns for the rest."""

import ast
import sys
from importlib.util import find_spec

from burr_validate.interpreter import functions, unimported, values, variables
from burr_validate.interpreter.frames import Call
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.unimported import LateImport
from burr_validate.terms.term import Term, live, lost, symbol

_READING_A_MODULE = 50  # In fuel.


def run_import(m: Interpreter, node: ast.Import) -> None:
    for alias in node.names:
        _may_be_missing(m, alias.name)
        path = alias.name if alias.asname else alias.name.partition(".")[0]
        variables.bind(m, alias.asname or path, variables.imported(m, LateImport(path)))


def run_import_from(m: Interpreter, node: ast.ImportFrom) -> None:
    function = m.frame.function
    module = unimported.absolute(node, function and function.__globals__.get("__package__"))
    _may_be_missing(m, module)
    for alias in node.names:
        value = variables.imported(m, LateImport(module and f"{module}.{alias.name}"))
        variables.bind(m, alias.asname or alias.name, value)


def _may_be_missing(m: Interpreter, module: str) -> None:
    """Whether a module can be imported is not known, which matters to a handler that expects it."""
    if module not in sys.modules and (found := m.handler_for(ModuleNotFoundError)):
        m.divert(*found, symbol(bool) if found[1].catches_all else lost(bool))


def _is_there(module: str) -> bool:
    top = module.partition(".")[0]
    return not top or top in sys.modules or find_spec(top) is not None


def lacks_module(body: list[ast.stmt]) -> bool:
    """Whether the block starts with an import of a package that is not installed."""
    first = body[0]
    if isinstance(first, ast.ImportFrom):
        return not first.level and not _is_there(first.module or "")
    return isinstance(first, ast.Import) and not _is_there(first.names[0].name)


def call_unimported(m: Interpreter, holder: Term, name: str, call: Call) -> Term | None:
    """Calls what an import has bound, or its attribute of this name, if it is given the state."""
    path = m.unimported.get(holder) if holder.op == "symbol" else None
    if not path or not (
        functions.reaches_state(m, call.values()) or values.is_state(call.keywords)
    ):
        return None
    m.spend(_READING_A_MODULE)
    function = unimported.function_at(m.sources, f"{path}.{name}" if name else path)
    return function and m.invoke(live(function), call)
