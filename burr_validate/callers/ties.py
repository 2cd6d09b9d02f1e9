"""Tells which of the loaded apps a call runs, and how far the two are sure to be alike."""

import ast
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, Protocol, TypeGuard

from burr_validate.frameworks.fingerprints import Fingerprint
from burr_validate.frameworks.hooks import Hooks
from burr_validate.model.scenario import RunCall
from burr_validate.project.index import Function, Scope, last_name
from burr_validate.project.values import App, CallEnd, Context, call_end

_DEEPEST = 4
_FORKS = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.Match)


class LoadedApp(Protocol):
    """An app that the loader has seen being built."""

    target: Any
    hooks: Hooks
    call_ends: tuple[CallEnd, ...]  # The calls that led to its build, innermost first.
    calls: list[RunCall]  # Those that were really made while it loaded.
    made_up: list[str]
    open_state: bool
    served: bool

    @property
    def fingerprint(self) -> Fingerprint: ...


class Tie(NamedTuple):
    """The app that a call runs may differ from the one that was loaded, in each of these."""

    loaded: LoadedApp
    same_wiring: bool
    same_state: bool
    same_store: bool


def ties_of(app: App, loaded: Sequence[LoadedApp]) -> list[Tie]:
    ends = [call_end(app.finisher, app.context)]
    made = takewhile(
        lambda c: not c.call or last_name(c.call.func) != "Depends", app.context.stack()
    )
    ends += [call_end(c.call, c.caller) for c in made if c.call and c.caller]
    if app.builder:
        place = app.builder.file, app.builder.line
        loaded = [each for each in loaded if each.fingerprint.origin[:2] == place]
    finished = [each for each in loaded if each.call_ends[:1] == (ends[0],)]
    made_here = [each for each in finished if each.call_ends[: len(ends)] == tuple(ends)]
    found = made_here or finished or (loaded if app.builder else [])
    is_alone = len({each.fingerprint.identity for each in found}) == 1
    contexts = [*app.context.stack(), *(app.builder.context.stack() if app.builder else ())]
    # Where the loader made this very call, only the outermost function's arguments are open.
    open_ones = [each for each in contexts if not (made_here and each.call)]
    is_given = any(map(_is_given_arguments, open_ones))
    scopes = {each.scope for each in contexts if isinstance(each.scope.node, Function)}
    ties = []
    for each in found:
        calls = each.hooks.calls
        is_exact = is_alone and not is_given and not each.made_up
        # The loader has made the caller's own call, and that gave the app a store.
        is_supplied = len(ends) > 1 and each in made_here and not each.made_up
        has_store = is_supplied and calls.remembers(each.target)
        ties.append(
            Tie(
                each,
                same_wiring=is_exact or not _varies(scopes, calls.VOCABULARY.wiring),
                same_state=not each.open_state
                and (is_exact or not _varies(scopes, calls.VOCABULARY.seeding)),
                same_store=bool(finished) and (is_exact or has_store or _has_fixed_arguments(app)),
            )
        )
    return ties


def _is_given_arguments(context: Context) -> bool:
    if context.this and (context.this.call is None or _has_arguments(context.this.call)):
        return True
    if context.call is None:
        return bool(context.scope.parameters or context.scope.this and not context.this)
    return _has_arguments(context.call)


def _has_arguments(call: ast.Call) -> bool:
    return bool(call.args or call.keywords)


def _varies(scopes: Collection[Scope], methods: Collection[str]) -> bool:
    """Whether the arguments of these functions may decide what these methods of a builder get."""
    for scope in scopes:
        for call in (call for call in scope.index.calls if last_name(call.func) in methods):
            if any(isinstance(slot.owner, _FORKS) for slot in scope.index.places[call]):
                return True
            spread = [ast.Starred(word.value) for word in call.keywords if word.arg is None]
            if any(_is_variable(node, scope) for node in _leaves([*call.args, *spread])):
                return True
    return False


def _leaves(nodes: Sequence[ast.expr]) -> Iterator[ast.expr]:
    """What the arguments list, without what a call inside them is given."""
    for node in nodes:
        if isinstance(node, ast.Starred) and isinstance(node.value, ast.Call):
            yield from _leaves([*node.value.args, *(word.value for word in node.value.keywords)])
        elif isinstance(node, (ast.Starred, ast.Subscript)) or _is_setting(node):
            yield from _leaves([node.value])
        elif isinstance(node, (ast.Tuple, ast.List)):
            yield from _leaves(node.elts)
        elif isinstance(node, (ast.IfExp, ast.BoolOp, ast.BinOp, ast.ListComp, ast.DictComp)):
            yield from (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
        else:
            yield node


def _is_setting(node: ast.expr) -> TypeGuard[ast.Attribute]:
    """An attribute of an argument. One of `self` is mostly a method that serves as a step."""
    return isinstance(node, ast.Attribute) and last_name(node.value) != "self"


def _is_variable(node: ast.expr, scope: Scope, depth: int = 0) -> bool:
    """Whether it comes from an argument of the function, or is set in several ways."""
    if not isinstance(node, ast.Name) or not (bindings := scope.index.bindings.get(node.id)):
        return False
    source = bindings[0].source
    if len(bindings) > 1 or node.id in scope.index.changed or depth > _DEEPEST:
        return True
    if isinstance(source, ast.expr):
        return any(_is_variable(leaf, scope, depth + 1) for leaf in _leaves([source]))
    return isinstance(source, ast.arg | None)


def _has_fixed_arguments(app: App) -> bool:
    """Whether the call of `build` or `compile` is given the same kind of things every time."""
    scope, call = app.context.scope, app.finisher
    given = [*call.args, *(word.value for word in call.keywords)]
    return not any(
        isinstance(node, (ast.Attribute, ast.BoolOp, ast.IfExp)) or _is_variable(node, scope)
        for node in given
    )
