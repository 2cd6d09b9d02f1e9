"""Follows an expression back to what it may stand for: through names, attributes, items and calls.

It tells which function a call runs and which app a receiver is. The values of the arguments are
the interpreter's work.
"""

import ast
import builtins
from collections.abc import Collection, Iterable
from dataclasses import replace

from burr_validate.project.bindings import argument_for, bindings_of, unless_changed
from burr_validate.project.budget import PER_BINDING, PER_EXPRESSION, SEARCHED_AT_ONCE
from burr_validate.project.imports import ImportGraph
from burr_validate.project.index import (
    Binding,
    Function,
    Import,
    Place,
    Scope,
    constant_text,
    last_name,
)
from burr_validate.project.values import (
    App,
    Builder,
    CallEnd,
    Code,
    Context,
    Definition,
    Module,
    ProjectObject,
    Unresolved,
    Value,
    call_end,
)

_DEEPEST = 60  # Expressions that are being resolved, one for the sake of another.
_DEEPEST_CALL = 8
_MOST_VALUES = 24
_ANYTHING: list[Value] = [Unresolved.ANYTHING]
_PROPERTIES = {"property", "cached_property"}
# Functions that give back an argument, by its position.
_PASS_ON = {
    "asyncio.run": 0,
    "asyncio.wait_for": 0,
    "burr_validate.guard": 0,
    "copy.copy": 0,
    "typing.cast": 1,
}
_INJECTORS = ("fastapi.Depends",)
_LOOK_UPS = ("get", "pop", "setdefault")


class Resolver:
    def __init__(
        self,
        imports: ImportGraph,
        finishers: Collection[str],
        build_calls: Collection[CallEnd],
        birthplaces: Collection[tuple[str, int]],
    ) -> None:
        """The loader saw apps come from the `build_calls`, and builders from the `birthplaces`."""
        self.imports = imports
        self._finishers, self._build_calls, self._birthplaces = finishers, build_calls, birthplaces
        self._known: dict[tuple[ast.expr, Context], list[Value]] = {}
        self._depth = 0
        self.offered: set[Value] = set()  # What a table holds for a caller outside to choose from.

    def values(self, node: ast.expr, context: Context) -> list[Value]:
        if (found := self._known.get((node, context))) is not None:
            return found
        if self._depth > _DEEPEST or not self.imports.budget.allows(PER_EXPRESSION):
            return _ANYTHING
        self._known[node, context] = []  # A cycle adds nothing.
        self._depth += 1
        found = list(dict.fromkeys(self._values(node, context)))
        self._depth -= 1
        found = self._known[node, context] = found if len(found) <= _MOST_VALUES else _ANYTHING
        return found

    def _values(self, node: ast.expr, context: Context) -> Iterable[Value]:
        if isinstance(node, ast.Name):
            return self.name(node.id, context, context.scope.index.places.get(node))
        if isinstance(node, (ast.Await, ast.NamedExpr)):
            return self.values(node.value, context)
        if isinstance(node, (ast.IfExp, ast.BoolOp)):
            sides = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
            return [value for side in sides for value in self.values(side, context)]
        if isinstance(node, ast.Attribute):
            found = self._part(node.value, node.attr, context, is_item=False)
            return self._unless_changed(found, node.attr, context.scope.module)
        if isinstance(node, ast.Subscript):
            found = self._look_up(node.value, node.slice, context)
            return self._unless_changed(found, last_name(node), context.scope.module)
        if isinstance(node, ast.Call):
            return self._call(node, context)
        return [Definition(node, context)]

    def name(self, name: str, context: Context, place: Place | None = None) -> list[Value]:
        """With the `place` of its use, only the assignments that can reach it count."""
        home: Context | None = context
        while home:
            scope = home.scope
            is_hidden = home is not context and isinstance(scope.node, ast.ClassDef)
            if not is_hidden and name not in scope.index.shared:
                if not self.imports.budget.allows(len(scope.bindings(name)) * PER_BINDING):
                    return _ANYTHING
                bindings = bindings_of(scope, name, place if home is context else None)
                if bindings:
                    found = [value for each in bindings for value in self._bound(each, home)]
                    return self._unless_changed(found, name, scope, context.scope.module)
            home = home.outer or (Context(scope.parent) if scope.parent else None)
        module = context.scope.module
        for star in (star for cell in module.cells for star in cell.index.stars):
            source = self._module(star, module)
            if source.file and (other := self.imports.scope(source.file)) and other is not module:
                if name in other.index.bindings:
                    return self.name(name, Context(other))
        if hasattr(builtins, name) and not name.startswith("__"):
            return [Module(None, f"builtins.{name}", 0, module.path)]
        return _ANYTHING

    def _unless_changed(self, found: list[Value], name: str, *scopes: Scope) -> list[Value]:
        return unless_changed(found, name, *scopes)

    def _bound(self, binding: Binding, home: Context) -> list[Value]:
        source, scope = binding.source, binding.scope
        context = home if home.scope is scope else Context(scope)
        found: list[Value] = _ANYTHING
        if isinstance(source, Scope):
            found = [Code(source, outer=context if isinstance(scope.node, Function) else None)]
            for call in getattr(source.node, "decorator_list", ())[:1]:  # It may make an app.
                if isinstance(call, ast.Call) and call_end(call, context) in self._build_calls:
                    found = [App(call, context)]
        elif isinstance(source, Import):
            module = self._module(source, scope)
            found = self._in_module(module, source.name, scope) if source.name else [module]
        elif isinstance(source, ast.arg):
            found = self._parameter(source, context)
        elif source is not None:
            found = self.values(source, context)
        for key in binding.path:
            found = [item for value in found for item in self._member(value, key)]
        return found

    def _parameter(self, parameter: ast.arg, context: Context) -> list[Value]:
        scope = context.scope
        if parameter is scope.this and scope.owner:
            return [context.this or ProjectObject(scope.owner)]
        given, default = argument_for(parameter, context)
        if given is not None and context.caller:
            return self.values(given, context.caller)
        around = Context(scope.parent or scope)
        hints = ast.walk(parameter.annotation) if parameter.annotation else ()
        for node in (default, *hints):
            if isinstance(node, ast.Call) and node.args:
                if self._library(node.func, around) in _INJECTORS:
                    providers = self.values(node.args[0], around)
                    return [v for each in providers for v in self._result(each, node, around)]
        if context.call is None:
            return [Unresolved.ARGUMENT]
        return self.values(default, around) if default else _ANYTHING

    def _module(self, source: Import, importer: Scope) -> Module:
        file = importer.path
        return Module(self.imports.module(*source[:2], file), *source[:2], file)

    def _in_module(self, module: Module, name: str, asker: Scope | None = None) -> list[Value]:
        scope = self.imports.scope(module.file) if module.file else None
        if scope and scope is not asker and (name in scope.index.bindings or scope.index.stars):
            if (found := self.name(name, Context(scope))) != _ANYTHING:
                return found
        dotted = f"{module.dotted}.{name}".removeprefix(".")
        file = self.imports.module(dotted, module.level, module.importer)
        return _ANYTHING if scope and not file else [replace(module, file=file, dotted=dotted)]

    def _library(self, node: ast.expr, context: Context) -> str | None:
        """The dotted name of what lies outside the project."""
        found = self.values(node, context)
        only = found[0] if len(found) == 1 else None
        return only.dotted if isinstance(only, Module) and only.file is None else None

    def _look_up(self, table: ast.expr, key: ast.expr, context: Context) -> list[Value]:
        keys = self.values(key, context)
        only = keys[0].node if len(keys) == 1 and isinstance(keys[0], Definition) else None
        name = only.value if isinstance(only, ast.Constant) else None
        found = self._part(table, name if isinstance(name, (str, int)) else None, context)
        if keys == [Unresolved.ARGUMENT]:
            self.offered.update(found)
        return found

    def _part(
        self, base: ast.expr, key: str | int | None, context: Context, is_item: bool = True
    ) -> list[Value]:
        """An attribute or an item, with all that the project stores there under the same names."""
        owners = self.values(base, context)
        found = [value for owner in owners for value in self._member(owner, key)]
        if self.offered.issuperset(owners):
            self.offered.update(found)
        is_plain = all(isinstance(each, (ProjectObject, Code, App, Builder)) for each in owners)
        is_module = any(isinstance(each, Module) and each.file for each in owners)
        name = last_name(base)
        if is_plain or is_module or not name or isinstance(key, int):
            return found
        if not self.imports.budget.allows(len(context.scope.module.text) // SEARCHED_AT_ONCE):
            return _ANYTHING
        words = [f"{name}.{key}", f'{name}["{key}"]', f"{name}['{key}']"] if key else []
        scopes = [scope for word in words for scope in self._mentioning(word, base, context)]
        if is_item:  # Any item may be stored under a key that is computed.
            tables = [each.context.scope.module for each in owners if isinstance(each, Definition)]
            for module in dict.fromkeys([context.scope.module, *tables]):
                for word in (f"{name}[", f"{name}.append(", f"{name}.setdefault("):
                    scopes += module.mentioning(word)
        for scope in dict.fromkeys(scopes):
            for store in scope.index.stores:
                if last_name(store.base) == name and (
                    store.key == key or is_item and not store.key
                ):
                    if self._may_be_same(store.base, Context(scope), owners):
                        found += self._bound(store.binding, Context(scope))
        return found

    def _mentioning(self, word: str, base: ast.expr, context: Context) -> Iterable[Scope]:
        """A plain variable is known by its name in its own file alone."""
        others = [] if isinstance(base, ast.Name) else self.imports.mentioning(word, then="=")
        return [*context.scope.module.mentioning(word), *others]

    def _may_be_same(self, base: ast.expr, context: Context, owners: list[Value]) -> bool:
        if not isinstance(base, ast.Name):
            return True
        return not {_plain(each) for each in owners}.isdisjoint(
            map(_plain, self.values(base, context))
        )

    def _member(self, owner: Value, key: str | int | None) -> list[Value]:
        if isinstance(owner, Unresolved):
            return [owner]
        if isinstance(owner, Definition):
            return self._item(owner, key)
        if isinstance(owner, Module) and isinstance(key, str):
            return self._in_module(owner, key)
        if isinstance(owner, ProjectObject) and isinstance(key, str):
            return self._field(owner, key)
        if isinstance(owner, Code) and isinstance(owner.scope.node, ast.ClassDef):
            return self._field(ProjectObject(owner.scope), key) if isinstance(key, str) else [owner]
        return _ANYTHING

    def _item(self, owner: Definition, key: str | int | None) -> list[Value]:
        node = owner.node
        parts: list[ast.expr]
        if isinstance(node, (ast.Tuple, ast.List)):
            is_exact = isinstance(key, int) and -len(node.elts) <= key < len(node.elts)
            parts = [node.elts[key]] if is_exact and isinstance(key, int) else node.elts
        elif isinstance(node, ast.Dict):
            names = [name and constant_text(name) for name in node.keys]
            parts = [v for name, v in zip(names, node.values) if not key or name in (key, None)]
        elif isinstance(node, ast.Call):
            parts = [word.value for word in node.keywords if key and word.arg == key]
            if not parts:
                return [replace(owner, is_opaque=True)]  # Something of a library's.
        else:
            return [] if isinstance(node, ast.Constant) and node.value is None else _ANYTHING
        found = [value for part in parts for value in self.values(part, owner.context)]
        return [*found, *([owner] if owner.is_opaque else [])]

    def classes(self, cls: Scope) -> list[Scope]:
        """A class, and then its bases in the project."""
        found: dict[Scope, None] = {}
        waiting = [cls]
        while waiting and len(found) < _MOST_VALUES:
            if (heir := waiting.pop()) not in found:
                found[heir], around = None, Context(heir.parent or heir)
                for base in reversed(getattr(heir.node, "bases", ())):
                    named = base.value if isinstance(base, ast.Subscript) else base
                    waiting += [v.scope for v in self.values(named, around) if isinstance(v, Code)]
        return list(found)

    def _field(self, this: ProjectObject, name: str) -> list[Value]:
        found: list[Value] = []
        is_defined = False
        for cls in self.classes(this.cls):
            for binding in () if is_defined else cls.index.bindings.get(name, ()):
                is_defined = True
                if not isinstance(method := binding.source, Scope):
                    found += self._bound(binding, Context(cls))
                    # In a dataclass or a model it is only a default.
                    found += _ANYTHING * bool(cls.decorators or getattr(cls.node, "bases"))
                elif _PROPERTIES.isdisjoint(method.decorators):
                    found += [Code(method, this)] * ("setter" not in method.decorators)
                else:
                    found += self.returned(Context(method, this=this))
            methods = cls.mentioning(f".{name}")
            if not self.imports.budget.allows((len(cls.children) + 8 * len(methods)) * PER_BINDING):
                return _ANYTHING
            for method in methods:
                for base, key, binding in method.index.stores:
                    if key == name and method.this and last_name(base) == method.this.arg:
                        found += self._bound(binding, self._method_context(method, this))
        if this.call and this.caller and self.initialiser(this.cls) is None:
            for word in (word for word in this.call.keywords if word.arg == name):
                return self.values(word.value, this.caller)  # A field of a dataclass or a model.
        return self._unless_changed(found, name, this.cls.module) or (
            [Unresolved.ARGUMENT] if this.call is None else _ANYTHING
        )

    def _method_context(self, method: Scope, this: ProjectObject) -> Context:
        if method is self.initialiser(this.cls):
            return Context(method, this.call, this.caller, this)
        return Context(method, this=this)

    def is_wrapped(self, function: Scope) -> bool:
        """Whether a decorator of the project's may change its arguments or its result."""
        around = Context(function.parent or function)
        found = getattr(function.node, "decorator_list", ())
        named = (each.func if isinstance(each, ast.Call) else each for each in found)
        return any(type(value) is Code for node in named for value in self.values(node, around))

    def initialiser(self, cls: Scope) -> Scope | None:
        for each in self.classes(cls):
            for binding in each.index.bindings.get("__init__", ()):
                if isinstance(binding.source, Scope):
                    return binding.source
        return None

    def made(self, node: ast.Call, context: Context) -> list[Value]:
        """The builders and apps that a call of the framework gives."""
        callee = node.func
        found: list[Value] = []
        if isinstance(callee, ast.Attribute):
            for owner in self.values(callee.value, context):
                if isinstance(owner, Builder):
                    is_last = callee.attr in self._finishers
                    found.append(App(node, context, owner) if is_last else owner)
                elif isinstance(owner, App) and callee.attr.startswith("with_"):
                    found.append(replace(owner, is_configured=True))
        if found:
            return found
        if call_end(node, context) in self._build_calls:
            return [App(node, context)]
        place = context.scope.file.path, callee.end_lineno or node.lineno
        if place in self._birthplaces and not self.functions(callee, context):
            return [Builder(*place, context)]
        return []

    def functions(self, node: ast.expr, context: Context) -> list[Scope]:
        """The project's functions that it may stand for."""
        found = (each.scope for each in self.values(node, context) if isinstance(each, Code))
        return [scope for scope in found if isinstance(scope.node, Function)]

    def _call(self, node: ast.Call, context: Context) -> list[Value]:
        chain = [node]  # It is resolved from its start, as it may be longer than the stack.
        while isinstance(link := getattr(chain[-1].func, "value", None), ast.Call):
            if (link, context) in self._known:
                break
            chain.append(link)
        for link in chain[:0:-1]:
            self.values(link, context)
        if found := self.made(node, context):
            return found
        callee = node.func
        callees = self.values(callee, context)
        library = self._library(callee, context)
        if library == "importlib.import_module" and node.args:
            if dotted := constant_text(node.args[0]):
                return [self._module(Import(dotted, 0, None), context.scope)]
        position = _PASS_ON.get(library or "")
        if position is not None and position < len(node.args):
            return self.values(node.args[position], context)
        if isinstance(callee, ast.Attribute) and callee.attr in _LOOK_UPS and node.args:
            if not self.functions(callee, context):
                found = self._look_up(callee.value, node.args[0], context)
                defaults = (value for arg in node.args[1:] for value in self.values(arg, context))
                return [Definition(node, context, is_opaque=True), *found, *defaults]
        return [value for each in callees for value in self._result(each, node, context)]

    def _result(self, callee: Value, node: ast.Call, context: Context) -> list[Value]:
        if isinstance(callee, Unresolved):
            return [callee]
        if isinstance(callee, ProjectObject):
            if "classmethod" in context.scope.decorators:  # It is `cls`.
                return [ProjectObject(callee.cls, node, context)]
            return _ANYTHING
        if isinstance(callee, Definition) and isinstance(callee.node, ast.Lambda):
            return self.values(callee.node.body, callee.context)
        if not isinstance(callee, Code):
            return [Definition(node, context)]
        if isinstance(callee.scope.node, ast.ClassDef):
            return [ProjectObject(callee.scope, node, context)]
        return self._entered(callee, node, context)

    def _entered(self, callee: Code, node: ast.Call, context: Context) -> list[Value]:
        """What a function returns to this call."""
        stack = [each.scope for each in context.stack()]
        if callee.scope in stack or len(stack) > _DEEPEST_CALL:
            return _ANYTHING
        return self.returned(Context(callee.scope, node, context, callee.this, callee.outer))

    def returned(self, context: Context) -> list[Value]:
        return [v for node in context.scope.index.returns for v in self.values(node, context)]


def _plain(value: Value) -> object:
    """A value, whichever call it was made for."""
    return value.node if isinstance(value, Definition) else value
