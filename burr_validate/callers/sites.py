"""Finds each call that may run an app, and reads it from as far out as it takes to know it."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from burr_validate.callers.reading import UNREAD, CallReader, Reading
from burr_validate.model.scenario import Does, Method
from burr_validate.project.index import Function, Scope, last_name, order
from burr_validate.project.values import (
    App,
    Code,
    Context,
    Definition,
    Module,
    ProjectObject,
    Unresolved,
    Value,
)

_FURTHEST = 4  # Callers, each of the one before.
_MOST_CONTEXTS = 16  # For one call.


class CallSite(NamedTuple):
    """A call of a method that apps have, as it is made for one chain of callers."""

    node: ast.Call
    context: Context
    method: Method
    apps: list[App]  # Empty if it cannot be told what the call runs.
    is_sure: bool  # It runs one graph, and nothing else.
    reading: Reading
    is_open: bool = False  # It may also be given something that cannot be told.
    is_piped: bool = False  # It runs a chain, of which the app is a link.
    is_stray: bool = False  # Nothing but its arguments shows that it runs an app.


class _Chain(NamedTuple):
    """A scope, and the calls that lead from it to a site, each with the function that it enters."""

    root: Scope
    links: tuple[tuple[ast.Call, Scope], ...] = ()
    this: ProjectObject | None = None


class SiteFinder:
    def __init__(
        self,
        reader: CallReader,
        is_own: Callable[[App], object],
        is_known: Callable[[CallSite], bool],
        may_matter: Callable[[ast.Call, Method], bool],
    ) -> None:
        """A call that cannot be tied to an app is read only if it `may_matter` all the same."""
        self._reader, self._resolver, self._imports = (
            reader,
            reader.resolver,
            reader.resolver.imports,
        )
        self._is_own, self._is_known, self._may_matter = is_own, is_known, may_matter
        self._callers: dict[Scope, list[tuple[ast.Call, Scope]]] = {}
        self._left = 0
        self._holders = {str(file) for file in self._imports.holders}

    def sites(self) -> Iterator[CallSite]:
        imports, calls = self._imports, self._reader.calls
        clues = re.compile(calls.CLUES)
        named = re.compile(rf"\.\s*({'|'.join(calls.METHODS)})\b")
        for file in imports.related:
            if imports.budget.is_spent:
                return
            text = imports.text(file)
            if file in imports.homes or clues.search(text):
                for name in dict.fromkeys(named.findall(text)):
                    if module := imports.scope(file):
                        yield from self._of_method(module, calls.METHODS[name])

    def _of_method(self, module: Scope, method: Method) -> Iterator[CallSite]:
        for scope in filter(self._may_be_handed, module.mentioning(f".{method.name}")):
            for call in scope.index.calls:
                self._left = _MOST_CONTEXTS
                if isinstance(call.func, ast.Attribute) and call.func.attr == method.name:
                    yield from self._climb(call, method, _Chain(scope))
                for handed in call.args:  # As to a thread, which calls it with the rest.
                    if isinstance(handed, ast.Attribute) and handed.attr == method.name:
                        yield from self._handed_on(call, handed, method, Context(scope))

    def _is_held(self, scope: Scope) -> bool:
        return scope.file.path in self._holders

    def _may_be_handed(self, scope: Scope) -> bool:
        """Whether code that can get hold of an app may call this, directly or through one more."""
        if self._is_held(scope):
            return True
        while scope.parent and scope.parent.parent:
            scope = scope.parent
        name = getattr(scope.node, "name", "")
        return any(
            getattr(each.node, "name") in self._imports.called
            and (each is scope or name in each.text)
            for each in scope.module.children
            if name
        )

    def _handed_on(
        self, call: ast.Call, handed: ast.Attribute, method: Method, context: Context
    ) -> Iterator[CallSite]:
        apps = [each for each in self._resolver.values(handed.value, context) if type(each) is App]
        if apps:
            yield CallSite(call, context, method, apps, False, UNREAD)

    def _climb(self, call: ast.Call, method: Method, chain: _Chain) -> Iterator[CallSite]:
        if self._imports.budget.is_spent or (context := self._context(chain)) is None:
            return
        self._left -= 1
        found = self._resolver.values(getattr(call.func, "value"), context)
        apps = [each for each in found if isinstance(each, App)]
        is_open = any(isinstance(each, Unresolved) for each in found)
        if piped := [app for each in found for app in self._piped_apps(each)]:
            yield CallSite(call, context, method, piped, False, UNREAD, is_piped=True)
            return
        site = None
        if apps and not any(map(self._is_own, apps)):
            return
        if apps:
            # One builder may be finished in several ways, as with and without a store.
            is_sure = len({each.builder or each for each in apps}) == 1
            is_sure = is_sure and not any(map(_is_another, found))
            reading = self._reader.read(call, context, method)
            site = CallSite(call, context, method, apps, is_sure, reading, is_open)
        wants_more = not self._is_known(site) if site else Unresolved.ARGUMENT in found
        further = list(self._further(chain)) if wants_more else []
        if further and len(further) <= self._left:
            sites = [each for outer in further for each in self._climb(call, method, outer)]
            if site is None or any(each.apps for each in sites):
                yield from sites
                return
        if site:
            yield site
        elif is_open and self._is_held(chain.root) and self._may_matter(call, method):
            # Only its halts could show that it is another app's.
            has_halts = method.does is Does.RUN
            reading = self._reader.read(call, context, method, helpers=0) if has_halts else UNREAD
            yield CallSite(call, context, method, [], False, reading)
        elif self._is_recognisable(call, method, found):
            reading = self._reader.read(call, context, method)
            yield CallSite(call, context, method, [], False, reading, is_stray=True)

    def _is_recognisable(self, call: ast.Call, method: Method, receivers: list[Value]) -> bool:
        """Whether it is a call of some app, and not of a class of the project that wraps one."""
        if any(isinstance(each, (ProjectObject, Code)) for each in receivers):
            return False
        wrapper = rf"def {method.name}\([^)]*(?:stream_mode|halt_after|version|\*\*)"
        imports = self._imports
        is_wrapped = imports.has(f"def {method.name}(", wrapper, imports.related)
        return self._reader.calls.is_recognisable(call, method) and not is_wrapped

    def _piped_apps(self, value: Value) -> list[App]:
        """The apps in a chain that is made with `|`."""
        if not isinstance(value, Definition) or not isinstance(value.node, ast.BinOp):
            return []
        sides = (value.node.left, value.node.right)
        found = [each for side in sides for each in self._resolver.values(side, value.context)]
        inner = [app for each in found for app in self._piped_apps(each)]
        return [*(each for each in found if isinstance(each, App)), *inner]

    def _further(self, chain: _Chain) -> Iterator[_Chain]:
        """The chain from each caller of its root. For a method with none, on each instance."""
        root = chain.root
        if chain.this or len(chain.links) >= _FURTHEST or not isinstance(root.node, Function):
            return
        if self._resolver.is_wrapped(root):
            return
        inside = {root, *(scope for _, scope in chain.links)}
        callers = [each for each in self.calls_of(root) if each[1] not in inside]
        for call, scope in callers:
            yield _Chain(scope, ((call, root), *chain.links))
        if root.owner and root.this and not callers:
            for call, scope in self.calls_of(root.owner):
                yield chain._replace(this=ProjectObject(root.owner, call, Context(scope)))

    def calls_of(self, code: Scope) -> list[tuple[ast.Call, Scope]]:
        if code not in self._callers:
            named = code.owner if code.owner and getattr(code.node, "name") == "__init__" else code
            name = getattr(named.node, "name")
            is_local = code.parent is not None and isinstance(code.parent.node, Function)
            scopes = [*code.module.mentioning(f"{name}(")]
            scopes += [] if is_local else self._imports.mentioning(name, then="(")
            self._callers[code] = [
                (call, scope)
                for scope in dict.fromkeys(scopes)
                for call in scope.index.calls
                if last_name(call.func) == name and self._callee(call, Context(scope), named)
            ]
        return self._callers[code]

    def may_run_again(self, scope: Scope, depth: int = 0) -> bool:
        """Whether one process may run the function several times, as it does a handler."""
        if not isinstance(scope.node, Function) or depth > _FURTHEST:
            return False
        callers = self.calls_of(scope)
        if len(callers) != 1:
            return bool(callers or scope.parameters or scope.decorators)
        ((call, caller),) = callers
        place = caller.index.places[call]
        return order(place, place).may_precede or self.may_run_again(caller, depth + 1)

    def _callee(self, call: ast.Call, context: Context, scope: Scope) -> Code | None:
        found = self._resolver.values(call.func, context)
        return next((each for each in found if type(each) is Code and each.scope is scope), None)

    def _context(self, chain: _Chain) -> Context | None:
        context = Context(chain.root, this=chain.this)
        for call, scope in chain.links:
            code = self._callee(call, context, scope)
            if code is None and scope.owner and self._callee(call, context, scope.owner):
                code = Code(scope, ProjectObject(scope.owner, call, context))
            if code is None:
                return None
            context = replace(Context(scope, call, context), this=code.this, outer=code.outer)
        return context


def _is_another(value: Value) -> bool:
    """Whether it is something that may be run in place of the app, such as one of another file."""
    if isinstance(value, Definition):
        return isinstance(value.node, ast.Call) and (not value.is_opaque or _finishes(value.node))
    return not isinstance(value, (App, Unresolved, Module))


def _finishes(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr in ("compile", "build", "abuild")
