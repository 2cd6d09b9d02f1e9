"""Carries a role from a variable to what is assigned to it, and from an assignment to its uses."""

import ast
from collections.abc import Iterator

from burr_validate.engine.uses import definitions
from burr_validate.engine.uses.sites import At
from burr_validate.engine.uses.tracer import Tracer, each_of, names_in
from burr_validate.frameworks.roles import STATE, Each, Names, Role, Row, Table
from burr_validate.frameworks.signatures import FED_BY
from burr_validate.project.bindings import argument_for
from burr_validate.project.index import Binding, Function, Import, ItemPath, Scope, last_name
from burr_validate.project.values import Code, Context, Module, ProjectObject

_ADDING = ("append", "add", "insert", "extend")
_LOOK_UPS = ("get", "pop", "getattr", "getenv", "setdefault")
_MOST_HOPS = 8


def variable_origins(t: Tracer, at: At, role: Role) -> None:
    name, binder = at.node.id, t.sites.local_binder(at)
    if isinstance(binder, ast.comprehension):
        t.back(at.to(binder.iter), _around(role, (None, *_path_to(name, binder.target))))
        whole = t.sites.parent(at.to(binder)).node
        others = [at.anew(each) for each in ast.walk(whole) if getattr(each, "id", "") == name]
    elif binder:
        return None if t.is_state(at.node) else t.unresolved.append((at, role))
    else:
        bindings, home = t.sites.bindings(at)
        if not bindings:
            return definitions.resolved(t, at, t.sites.values(at), role)
        is_constant = not isinstance(home.scope.node, Function)
        source = at._replace(context=home, shown=at.shown or (at.span if is_constant else None))
        for binding in bindings:
            bound(t, source, binding, role)
        found = t.sites.references(name, at.anew(at.node, home))
        others = [each for each in found if not {*t.sites.bindings(each)[0]}.isdisjoint(bindings)]
    for other in others:
        _other_use(t, at.to(other.node, other.context), role)


def _other_use(t: Tracer, at: At, role: Role) -> None:
    """What else is done with a variable may add to its value, or may rest on it."""
    holder = t.sites.parent(at)
    node, call = holder.node, t.sites.parent(holder).node
    if isinstance(node, ast.AugAssign) and node.target is at.node:
        t.back(at.to(node.value), role)
    elif isinstance(node, ast.Attribute) and node.attr in _ADDING and getattr(call, "args", None):
        if isinstance(role, (Names, Each)):
            is_one = isinstance(role, Each) and node.attr != "extend"
            t.back(at.to(call.args[-1]), getattr(role, "item") if is_one else role)
        elif role is STATE and isinstance(call, ast.Call) and not call.keywords:
            t.back(at.to(call.args[-1]), role)  # It is a list of commands.
    if isinstance(role, Names):
        if isinstance(node, ast.Subscript) and node.slice is at.node:
            t.indices.append((at.anew(at.node), at.anew(node.value), role))
        elif isinstance(node, ast.Call) and last_name(node.func) in _LOOK_UPS:
            if at.node is node.args[last_name(node.func) == "getattr" :][:1][0] if node.args else 0:
                table = getattr(node.func, "value", node.args[0])
                t.indices.append((at.anew(at.node), at.anew(table), role))
    elif role is STATE or isinstance(role, Table):
        if isinstance(at.node.ctx, ast.Load):
            t.on(at, role)


def _path_to(name: str, target: ast.expr) -> ItemPath:
    for number, item in enumerate(getattr(target, "elts", ())):
        if any(getattr(each, "id", "") == name for each in ast.walk(item)):
            return number, *_path_to(name, item)
    return ()


def _around(role: Role, path: ItemPath) -> Role:
    """The role of what holds a value at this path."""
    for key in reversed(path):
        role = each_of(role) if key is None or key < 0 else Row((*[None] * key, role))
    return role


def bound(t: Tracer, at: At, binding: Binding, role: Role, hops: int = 0) -> None:
    source, scope = binding.source, binding.scope
    context = at.context if at.scope is scope else Context(scope)
    if isinstance(source, ast.expr):
        t.back(at.to(source, context), _around(role, binding.path))
    elif isinstance(source, ast.arg):
        _parameter(t, at._replace(node=source, context=context, shown=None), role)
    elif isinstance(source, Scope):
        outer = context if isinstance(scope.node, Function) else None
        definitions.resolved(t, at, [Code(source, outer=outer)], role)
    elif isinstance(source, Import):
        imports = t.sites.resolver.imports
        file = imports.module(source.module, source.level, scope.path)
        module = imports.scope(file) if file and hops < _MOST_HOPS else None
        bindings = module.bindings(source.name) if module and source.name else []
        for each in bindings:
            bound(t, at, each, role, hops + 1)
        if not bindings:
            name = source.name or source.module
            definitions.resolved(t, at, t.sites.resolver.name(name, Context(scope)), role)


def _parameter(t: Tracer, at: At, role: Role) -> None:
    context, scope = at.context, at.scope
    if at.node is scope.this:
        return definitions.resolved(t, at, [context.this] if context.this else [], role)
    is_given = False
    for each in t.sites.callers(context) or [context]:
        given, default = argument_for(at.node, each)
        if each.call and each.caller and _spread(t, at, each, role):
            is_given = True
        elif given and each.caller:
            found = at.to(given, each.caller)
            t.back(found if context.call else found._replace(action=None), role)
        elif default:
            t.back(at.to(default, Context(scope.parent or scope)), role)
        is_given |= bool(given or default)
    for method in _feeders(t, at):
        for value in method.index.returns:
            t.back(at.to(value, Context(method, this=context.this)), role)
            is_given = True
    if not is_given and not (role is STATE and t.is_state(at.node)):
        t.unresolved.append((at, role))


def _spread(t: Tracer, at: At, context: Context, role: Role) -> bool:
    """Follows `*args` or `**keywords` to the arguments that it gathers, if it is one of them."""
    signature, scope = getattr(context.scope.node, "args"), context.scope
    call = at.to(context.call, context.caller)
    if at.node is signature.vararg:
        taken = len(signature.posonlyargs + signature.args) - bool(scope.this)
        for argument in call.node.args[taken:]:
            t.back(call.to(argument), role.item if isinstance(role, Each) else role)
    elif at.node is signature.kwarg:
        named = {each.arg for each in scope.parameters if each is not at.node}
        for word in (word for word in call.node.keywords if word.arg not in named):
            t.keyword(call.to(word), role)
    return at.node in (signature.vararg, signature.kwarg)


def _feeders(t: Tracer, at: At) -> Iterator[Scope]:
    """The methods whose result the framework passes for this parameter."""
    scope, this = at.scope, at.context.this
    names = FED_BY.get(getattr(scope.node, "name"), ())
    if names and scope.owner and scope.parameters[:1] == [at.node]:
        for cls in t.sites.resolver.classes(this.cls if this else scope.owner):
            yield from (each for each in cls.children if getattr(each.node, "name") in names)


def attribute_origins(t: Tracer, at: At, role: Role) -> None:
    node, base = at.node, at.to(at.node.value)
    owners = t.sites.values(base)
    scopes: list[Scope] = []
    for owner in owners:
        if isinstance(owner, Module) and owner.file:
            scopes += filter(None, [t.sites.resolver.imports.scope(owner.file)])
        elif isinstance(owner, Code):
            scopes += [c for c in t.sites.resolver.classes(owner.scope) if node.attr in c.bound][:1]
    bindings = [each for scope in scopes for each in scope.bindings(node.attr)]
    shown = at._replace(shown=at.shown or at.span) if names_in(role) else at
    if bindings and not any(isinstance(each.source, Scope) for each in bindings):
        for binding in bindings:
            bound(t, shown, binding, role)
    elif node.attr == "value" and not any(isinstance(each, ProjectObject) for each in owners):
        t.back(shown.to(base.node), role)  # That of an enum's member.
    else:
        definitions.resolved(t, shown, t.sites.values(at), role)


def assign(t: Tracer, target: At, role: Role | None) -> None:
    """The target of an assignment or a loop, or a parameter, gets a value in this role."""
    node = target.node
    if role is None:
        return
    t.roles.setdefault(node, set()).add(role)
    if isinstance(node, (ast.Tuple, ast.List)):
        for number, item in enumerate(node.elts):
            if isinstance(role, Row) and len(role.parts) == len(node.elts):
                assign(t, target.to(item), role.parts[number])
            elif isinstance(role, Row) and item is node.elts[-1] and len(role.parts) > number:
                if any(isinstance(each, ast.Starred) for each in node.elts):
                    assign(t, target.to(item), role.parts[-1])
    elif isinstance(node, ast.Attribute):
        owner = target.scope.owner
        for scope in owner.mentioning(f".{node.attr}") if owner else ():
            for each, home in t.sites.nodes(scope.module).items():
                if home is scope and isinstance(each, ast.Attribute) and each.attr == node.attr:
                    if last_name(each.value) == last_name(node.value) and each is not node:
                        t.on(target.anew(each, Context(scope, this=target.context.this)), role)
    elif isinstance(node, (ast.Name, ast.arg)):
        for found in _reached(t, target):
            (t.both if role is STATE else t.on)(found, role)


def _reached(t: Tracer, target: At) -> Iterator[At]:
    """The uses of a variable that may see this assignment to it."""
    node, scope = target.node, target.scope
    name = node.arg if isinstance(node, ast.arg) else node.id
    around = (ast.Lambda, ast.comprehension)
    binder = next((each for each in t.sites.ancestors(target) if isinstance(each, around)), None)
    if binder and not isinstance(t.sites.parent(target).node, ast.NamedExpr):
        whole = binder if isinstance(binder, ast.Lambda) else t.sites.parent(target.to(binder)).node
        for each in ast.walk(whole):
            if isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Load):
                if t.sites.local_binder(target.to(each)) is binder:
                    yield target.anew(each)
        return
    place = scope.index.places.get(node, ())
    for found in t.sites.references(name, target):
        if isinstance(found.node.ctx, ast.Load):
            if any(each.place == place for each in t.sites.bindings(found)[0]):
                yield found
