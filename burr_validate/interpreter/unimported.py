"""The user's modules that a body imports as it runs, and that are not imported yet.

Nothing is imported for the sake of a check. A function of such a module that is given the state is
made from its source alone, with the module's plain functions, literals and imports as its globals.
"""

import ast
import sys
from collections import Counter
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from burr_validate.project.files import SourceFile, Sources, Unreadable, library_of
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.stand_in import StandIn

_MOST_HOPS = 10  # From a module to the one that it takes a name from.
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class LateImport(NamedTuple):
    """A module or a name in one, by its dotted path. With no path, it is not known what it is."""

    path: str = ""


def absolute(node: ast.ImportFrom, package: object) -> str:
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


def _locate(module: str) -> tuple[str | None, list[str] | None]:
    """A module's file, and the folders of its submodules."""
    if (live := sys.modules.get(module)) is not None:
        return None, list(own_attributes(live).get("__path__", ()))
    parent, _dot, name = module.rpartition(".")
    spec = PathFinder.find_spec(name, (_locate(parent)[1] or []) if parent else None)
    return (spec.origin, list(spec.submodule_search_locations or ())) if spec else (None, None)


def _namespace(sources: Sources, module: str) -> dict[str, Any]:
    if (live := sys.modules.get(module)) is not None:
        return dict(own_attributes(live))
    path, folders = _locate(module)
    if path is None or not path.endswith(".py") or library_of(path):
        return {}
    try:
        file = sources.file(path)
    except Unreadable:
        return {}
    package = module if folders else module.rpartition(".")[0]
    names: dict[str, Any] = {"__name__": module, "__package__": package, "__file__": path}
    bound: Counter[str] = Counter()
    mentioned: Counter[str] = Counter()
    for statement in file.tree.body:
        made = _bindings(file, statement, names)
        parts = [] if isinstance(statement, _DEFINITIONS) else list(ast.walk(statement))
        mentioned.update(each.id for each in parts if type(each) is ast.Name)
        bound.update({*made, *filter(None, map(_name_bound, parts))})
        names.update(made)
    for name, count in bound.items():
        may_be_filled = type(names.get(name)) in (list, dict, set) and mentioned[name] > 1
        if count > 1 or name not in names or may_be_filled:
            names[name] = LateImport()
    return names


def _name_bound(node: ast.AST) -> str | None:
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    return node.name if isinstance(node, (*_DEFINITIONS, ast.ClassDef)) else None


def _bindings(file: SourceFile, statement: ast.stmt, names: dict[str, Any]) -> dict[str, Any]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_plain = not statement.decorator_list
            return {statement.name: _function(file, statement, names) if is_plain else LateImport()}
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
            return {name: _literal(value, LateImport())}
        case ast.Import(aliases):
            paths = {a.asname: a.name for a in aliases if a.asname}
            paths.update((a.name.partition(".")[0],) * 2 for a in aliases if not a.asname)
            return {name: LateImport(path) for name, path in paths.items()}
        case ast.ImportFrom(_, aliases):
            module = absolute(statement, names["__package__"])
            return {a.asname or a.name: LateImport(f"{module}.{a.name}") for a in aliases}
    return {}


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
