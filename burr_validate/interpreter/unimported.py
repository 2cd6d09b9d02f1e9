"""The user's modules that a body imports as it runs, and that are not imported yet.

Nothing is imported for the sake of a check. A function of such a module that is given the state is
made from its source alone, with the module's plain functions, literals and imports as its globals.
"""

import ast
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from burr_validate.project.files import SourceFile, Sources, Unreadable, library_of
from burr_validate.project.index import Binding, Function, Import, Scope
from burr_validate.project.layout import find_module
from burr_validate.project.project import Project
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.stand_in import StandIn

_MOST_HOPS = 10  # From a module to the one that it takes a name from.


class LateImport(NamedTuple):
    """A module or a name in one, by its dotted path. With no path, it is not known what it is."""

    path: str = ""


def absolute(node: ast.ImportFrom | Import, package: object) -> str:
    """The module that an import names. Empty if a relative import leads nowhere."""
    try:
        relative = "." * node.level + (node.module or "")
        return resolve_name(relative, package if type(package) is str else None)
    except ImportError:
        return ""


def function_at(sources: Sources, path: str) -> FunctionType | None:
    for _ in range(_MOST_HOPS):
        module, _dot, name = path.rpartition(".")
        found = _namespace(sources, module).get(name) if module else None
        if type(found) is not LateImport:
            return found if type(found) is FunctionType else None
        path = found.path
    return None


def _locate(sources: Sources, module: str) -> Path | None:
    """Its file, below the nearest package that is imported, or else on the import path."""
    parts = module.split(".")
    for count in range(len(parts) - 1, 0, -1):
        if (package := sys.modules.get(".".join(parts[:count]))) is not None:
            folders = map(Path, own_attributes(package).get("__path__", ()))
            return find_module(".".join(parts[count:]), folders, sources.disk)
    return find_module(module, (Path(each).absolute() for each in sys.path), sources.disk)


def _namespace(sources: Sources, module: str) -> dict[str, Any]:
    if (live := sys.modules.get(module)) is not None:
        return dict(own_attributes(live))
    path = _locate(sources, module)
    if path is None or path.suffix != ".py" or library_of(str(path)):
        return {}
    try:
        file = sources.file(str(path))
    except Unreadable:
        return {}
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    names: dict[str, Any] = {"__name__": module, "__package__": package, "__file__": file.path}
    index = Scope(file.tree, file, Project()).index
    mentioned = Counter(getattr(node, "id", "") for node in index.places)
    for name, (first, *others) in index.bindings.items():
        is_sure = not others and len(first.place) == 1 and not first.path
        value = _value(first, names) if is_sure else LateImport()
        may_be_filled = type(value) in (list, dict, set) and mentioned[name] > 1
        names[name] = LateImport() if may_be_filled else value
    return names


def _value(binding: Binding, names: dict[str, Any]) -> object:
    source = binding.source
    if isinstance(source, Import):
        module = absolute(source, names["__package__"])
        return LateImport(f"{module}.{source.name}" if source.name else module)
    if isinstance(source, Scope) and isinstance(source.node, Function) and not source.decorators:
        return _function(source.file, source.node, names)
    return _literal(source, LateImport()) if isinstance(source, ast.expr) else LateImport()


def _literal(node: ast.expr | None, otherwise: object) -> object:
    try:
        return otherwise if node is None else ast.literal_eval(node)
    except (ValueError, TypeError):
        return otherwise


def _function(
    file: SourceFile, node: ast.FunctionDef | ast.AsyncFunctionDef, names: dict[str, Any]
) -> FunctionType:
    """Only the module's imports from `__future__` are compiled with it, and nothing is run."""
    futures = [each for each in file.tree.body[:5] if getattr(each, "module", "") == "__future__"]
    module = compile(ast.Module([*futures, node], []), file.path, "exec", dont_inherit=True)
    code = next(c for c in module.co_consts if type(c) is CodeType and c.co_name == node.name)
    defaults = tuple(_literal(each, StandIn()) for each in node.args.defaults)
    function = FunctionType(code, names, node.name, defaults)
    named = zip(node.args.kwonlyargs, node.args.kw_defaults)
    function.__kwdefaults__ = {p.arg: _literal(each, StandIn()) for p, each in named if each}
    return function
