"""Keys that start as None only because the loader left out an argument that every caller passes."""

import ast
from collections.abc import Iterator
from pathlib import Path

from burr_validate.callers.sites import SiteFinder
from burr_validate.callers.ties import LoadedApp
from burr_validate.project.bindings import argument_for
from burr_validate.project.imports import ImportGraph
from burr_validate.project.index import Function, Scope, last_name
from burr_validate.project.values import Context


def always_passed(app: LoadedApp, imports: ImportGraph, finder: SiteFinder) -> Iterator[str]:
    for factory in _factories(app, imports):
        for name, parameter in _seeds(factory, app):
            if _is_none(argument_for(parameter, Context(factory))[1]):
                contexts = [Context(factory, call) for call, _ in finder.calls_of(factory)]
                given = [argument_for(parameter, context) for context in contexts]
                if given and not any(_is_none(value or default) for value, default in given):
                    yield name


def _factories(app: LoadedApp, imports: ImportGraph) -> Iterator[Scope]:
    """The functions around the place at which the app's builder is made."""
    file, line = app.fingerprint.origin[:2]
    module = imports.scope(Path(file)) if file else None
    for method in app.hooks.calls.VOCABULARY.seeding:
        for scope in module.mentioning(method) if module else ():
            node = scope.node
            if isinstance(node, Function) and node.lineno <= line <= (node.end_lineno or line):
                yield scope


def _seeds(factory: Scope, app: LoadedApp) -> Iterator[tuple[str, ast.arg]]:
    """Each key that is seeded with a parameter, as it was passed."""
    for call in factory.index.calls:
        for word in (
            call.keywords if last_name(call.func) in app.hooks.calls.VOCABULARY.seeding else ()
        ):
            inner = word.value.keywords if isinstance(word.value, ast.Call) else [word]
            for name, value in ((each.arg, each.value) for each in inner):
                bindings = factory.index.bindings.get(getattr(value, "id", ""), [])
                if name and len(bindings) == 1 and isinstance(bindings[0].source, ast.arg):
                    yield name, bindings[0].source


def _is_none(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
