"""Which assignments and arguments can give a name its value."""

import ast
from dataclasses import replace

from burr_validate.project.index import Binding, Function, Place, Scope, last_name, order
from burr_validate.project.values import Context, Definition, Value


def bindings_of(scope: Scope, name: str, place: Place | None) -> list[Binding]:
    found = scope.index.bindings.get(name, [])
    if place is not None:
        found = [each for each in found if order(each.place, place).may_precede]
        sure = [each for each in found if order(each.place, place).dominates]
        # The last assignment that always runs hides those that cannot run after it.
        last = sure[-1] if sure else None
        if last:
            found = [
                each
                for each in found
                if each is last
                or order(last.place, each.place).dominates
                and each.place != place
                or each.place == last.place
            ]
    if not found and len(scope.cells) > 1:  # A cell sees the latest earlier one, or a function any.
        at = scope.cells.index(scope)
        others = [*reversed(scope.cells[:at]), *(scope.cells[at + 1 :] if place is None else ())]
        cell = next((each for each in others if name in each.index.bindings), None)
        found = cell.index.bindings[name][-1:] if cell else []
    if (found or scope.parent is None) and name in scope.file.rebound:
        for each in scope.mentioning(name):
            if each is not scope and name in each.index.shared:
                found = [*found, *each.index.bindings.get(name, ())]
    return found


def argument_for(parameter: ast.arg, context: Context) -> tuple[ast.expr | None, ast.expr | None]:
    """What the context's call passes for a parameter, or else its default, if that applies."""
    scope, call = context.scope, context.call
    assert isinstance(scope.node, Function)
    signature = scope.node.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = dict(zip(reversed(positional), reversed(signature.defaults)))
    defaults |= {p: d for p, d in zip(signature.kwonlyargs, signature.kw_defaults) if d}
    if call is None:
        return None, defaults.get(parameter)
    positional = [each for each in positional if each is not scope.this]
    for word in call.keywords:
        if word.arg == parameter.arg:
            return word.value, None
    for each, given in zip(positional, call.args):
        if isinstance(given, ast.Starred):
            return None, None
        if each is parameter:
            return given, None
    is_open = any(word.arg is None for word in call.keywords)
    return None, None if is_open else defaults.get(parameter)


def _may_be_filled(name: str, module: Scope) -> bool:
    """Whether it is handed to a function that changes an argument, or to one that is imported."""
    for call in (call for scope in module.mentioning(name) for call in scope.index.calls):
        given = (*call.args, *(word.value for word in call.keywords if word.arg))
        if isinstance(call.func, ast.Name) and name in map(last_name, given):
            for source, *_ in module.index.bindings.get(call.func.id, ()):
                if not isinstance(source, Scope):
                    return True
                if any(each.arg in source.index.changed for each in source.parameters):
                    return True
    return False


def unless_changed(found: list[Value], name: str, *scopes: Scope) -> list[Value]:
    """The values, of which a list or dict is opaque if the code may change it under this name."""

    def is_changed(node: ast.expr) -> bool:
        if isinstance(node, ast.Constant):
            return False
        home = scopes[0]
        if isinstance(node, (ast.Dict, ast.Call)) and isinstance(home.node, Function):
            if sum(getattr(use, "id", None) == name for use in home.index.places) > 2:
                return True  # A helper may be handed it, to fill it.
        elif isinstance(node, (ast.Dict, ast.Call)) and _may_be_filled(name, home.module):
            return True
        return any(scope.changes(name) for scope in scopes)

    return [
        (
            replace(each, is_opaque=True)
            if isinstance(each, Definition) and not each.is_opaque and is_changed(each.node)
            else each
        )
        for each in found
    ]
