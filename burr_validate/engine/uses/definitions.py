"""The functions and classes that an app is given: its bodies and its schemas."""

import ast
from collections.abc import Iterable

from burr_validate.diagnostics.uses import Spelling
from burr_validate.engine.uses import texts, variables
from burr_validate.engine.uses.sites import At
from burr_validate.engine.uses.tracer import Tracer, names_in, unsure
from burr_validate.frameworks import signatures
from burr_validate.frameworks.roles import (
    ANY_VALUE,
    DECLARED_KEYS,
    READ_KEYS,
    SCHEMA,
    STATE,
    STEPS,
    TEMPLATE,
    Callback,
    Each,
    Names,
    Role,
)
from burr_validate.project.index import Function, Scope, constant_text, last_name
from burr_validate.project.values import (
    App,
    Builder,
    Code,
    Context,
    Definition,
    Module,
    ProjectObject,
    Value,
    builder_place,
)

_ENDS = ("START", "END")
_ALIASES = ("alias", "validation_alias", "serialization_alias")
_ALIASED = "its field has an alias, by which it may be given"


def resolved(t: Tracer, at: At, values: Iterable[Value], role: Role) -> None:
    """Goes on from what the resolver has found an expression to be."""
    for value in values:
        if isinstance(value, Definition):
            t.back(at.to(value.node, value.context), role)
        elif isinstance(value, (App, Builder)):
            t.builders.update(filter(None, [builder_place(value)]))
        elif isinstance(value, Code) and isinstance(value.scope.node, Function):
            if isinstance(role, Callback):
                enter(t, at, Context(value.scope, None, None, value.this, value.outer), role)
        elif isinstance(value, Code):
            _class(t, at, value.scope, role)
        elif isinstance(value, ProjectObject) and isinstance(role, Callback):
            _object(t, at, value, role)
        elif isinstance(value, ProjectObject) and role is STATE:
            _schema(t, value.cls)
        elif not (isinstance(value, Module) and value.dotted.rpartition(".")[2] in _ENDS):
            t.unresolved.append((at, role))


def _class(t: Tracer, at: At, cls: Scope, role: Role) -> None:
    if role is SCHEMA:
        _schema(t, cls)
    elif isinstance(role, Callback):
        _object(t, at, ProjectObject(cls), role)
    elif names_in(role) and any("Enum" in last_name(base) for base in getattr(cls.node, "bases")):
        for member in (each for each in cls.node.body if isinstance(each, ast.Assign)):
            found = at._replace(node=member.value, context=Context(cls), shown=None)
            t.back(found, role.item if isinstance(role, Each) else role)


def instance(t: Tracer, call: At, classes: list[Code], role: Role) -> None:
    """A call of one of the project's classes."""
    for cls in (each.scope for each in classes):
        if isinstance(role, Callback):
            _object(t, call, ProjectObject(cls, call.node, call.context), role)
        elif role is STATE:
            _schema(t, cls)
            for word in call.node.keywords:
                t.keyword(call.anew(word), STATE)
            for argument in call.node.args if _is_dict(t, cls) else ():
                t.back(call.anew(argument), STATE)
        elif call.node.args and names_in(role):  # An enum's member, by its value.
            t.back(call.to(call.node.args[0]), role)
            _class(t, call, cls, role)
        else:
            t.unresolved.append((call, role))


def _is_dict(t: Tracer, cls: Scope) -> bool:
    bases = (base for each in t.sites.resolver.classes(cls) for base in getattr(each.node, "bases"))
    return any(last_name(base) in ("TypedDict", "dict", "MessagesState") for base in bases)


def wrapped_body(t: Tracer, call: At, role: Callback) -> None:
    """A library's call that makes a body of a function, or that gives it arguments."""
    node, name = call.node, last_name(call.node.func)
    made = t.sites.resolver.made(node, call.context)
    if made:
        return resolved(t, call, made, role)
    if name == "bind" or name == "partial" and node.args:
        inner = node.func.value if name == "bind" else node.args[0]
        given = ast.Call(inner, node.args[name == "partial" :], node.keywords)
        codes = [each for each in t.sites.values(call.to(inner)) if isinstance(each, Code)]
        for code in (each for each in codes if isinstance(each.scope.node, Function)):
            enter(t, call, Context(code.scope, given, call.context, code.this, code.outer), role)
        if codes:
            return
    if "Prompt" in ast.unparse(node.func) and t.sites.library(call.to(node.func)):
        return t.back(call, TEMPLATE)
    if name == "itemgetter":
        for argument in node.args:
            t.back(call.anew(argument), READ_KEYS)
    elif isinstance(node.func, ast.Call) or name.startswith(("with_", "bind")):
        t.back(call.to(getattr(node.func, "value", node.func)), role)
    named = (word.value for word in node.keywords if word.arg in ("func", "coroutine"))
    for argument in (*node.args[:1], *named):
        t.back(call.to(argument), role)


def _actions(t: Tracer, at: At, definition: At) -> list[str | None]:
    """The steps that a function serves, where the way to it has not told."""
    served: list[str | None] = [*t.step_bodies.get(definition.span, ())]
    found = [at.action] if at.action or not served else served
    t.bodies.update((definition.span, action) for action in found)
    return found


def enter_lambda(t: Tracer, at: At, role: Callback) -> None:
    for action in _actions(t, at, at):
        inside = At(at.node.body, at.context, action)
        for parameter in at.node.args.args[:1] if role.takes_state_first else ():
            variables.assign(t, inside.to(parameter), STATE)
        t.back(inside, role.returns)


def enter(t: Tracer, at: At, context: Context, role: Callback) -> None:
    scope, node = context.scope, context.scope.node
    assert isinstance(node, Function) and scope.parent
    for action in _actions(t, at, At(node, context)):
        inside, around = At(node, context, action), At(
            node, context.outer or Context(scope.parent), action
        )
        for decorator in node.decorator_list:
            t.back(around.to(decorator), ANY_VALUE)
        first = scope.parameters[len(context.call.args) if context.call else 0 :][:1]
        for parameter in scope.parameters:
            is_state = role.takes_state_first and parameter in first
            _parameter(t, inside.to(parameter), around, is_state)
        for value in scope.index.returns:
            t.back(inside.to(value), role.returns)
        if role.returns is STATE or isinstance(role.returns, Names):
            steps = role.returns if isinstance(role.returns, Names) else STEPS
            t.back(around.to(node.returns), unsure(steps))
    for call in t.sites.calls_of(scope):
        t.on(call, None if names_in(role.returns) else role.returns)


def _parameter(t: Tracer, at: At, around: At, is_state: bool) -> None:
    hint = at.node.annotation
    role = STATE if is_state else signatures.PARAMETERS.get(at.node.arg)
    for part in ast.walk(hint) if hint else ():
        if isinstance(part, ast.Call) and last_name(part.func) == "InjectedState" and part.args:
            return t.apply(around.to(part), signatures.FUNCTIONS["InjectedState"])
        if isinstance(part, ast.expr) and last_name(part) == "InjectedState":
            role = STATE
    variables.assign(t, at, role)
    if role is STATE and hint:
        t.back(around.to(hint)._replace(action=None), SCHEMA)


def _object(t: Tracer, at: At, this: ProjectObject, role: Callback) -> None:
    seen: set[str] = set()
    for cls in t.sites.resolver.classes(this.cls):
        for name, member in signatures.MEMBERS.items() if role is not signatures.NODE else ():
            for binding in cls.bindings(name) if name not in seen else ():
                if not isinstance(source := binding.source, Scope):
                    variables.bound(t, at.anew(at.node), binding, member)
                    continue
                for value in source.index.returns:
                    t.back(at.anew(value, Context(source, this=this)), member)
        for method in (each for each in cls.children if isinstance(each.node, Function)):
            name, context = getattr(method.node, "name"), Context(method, this=this)
            if name in seen or name in signatures.MEMBERS:
                continue
            if name in signatures.CALLED:
                enter(t, at, context, role)
            elif role is not signatures.NODE:
                if any(each.arg in signatures.PARAMETERS for each in method.parameters):
                    is_update = name.endswith(signatures.UPDATING)
                    enter(t, at, context, Callback(STATE if is_update else ANY_VALUE, False))
        seen.update(cls.bound)


def _schema(t: Tracer, cls: Scope) -> None:
    for owner in t.sites.resolver.classes(cls):
        if SCHEMA not in (roles := t.roles.setdefault(owner.node, set())):
            roles.add(SCHEMA)
            _fields(t, owner)
            _mentions(t, owner)


def _fields(t: Tracer, cls: Scope) -> None:
    inside = At(cls.node, Context(cls))
    for base in getattr(cls.node, "bases"):
        t.back(At(base, Context(cls.parent or cls)), SCHEMA)
    for field in cls.node.body:
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
            words = (each.arg for each in ast.walk(field) if isinstance(each, ast.keyword))
            obstacle = _ALIASED * any(word in _ALIASES for word in words)
            text = " ".join(texts.source_of(hint := inside.to(field.annotation)).split())
            name = t.found_identifier(
                inside.to(field.target), DECLARED_KEYS, type=text, obstacle=obstacle
            )
            t.stored.setdefault(name, []).extend([hint, inside.to(field.value)])
    for method in (each for each in cls.children if isinstance(each.node, Function)):
        calls = [each for each in getattr(method.node, "decorator_list") if type(each) is ast.Call]
        for call in (
            each for each in calls if last_name(each.func).endswith(("validator", "serializer"))
        ):
            for argument in call.args:
                t.back(inside.to(argument), unsure(READ_KEYS))
        is_given_data = (
            "model_validator" in method.decorators or "root_validator" in method.decorators
        )
        is_plain = {"classmethod", "field_validator", "validator"}.isdisjoint(method.decorators)
        given = [*method.parameters[: int(is_given_data)], *[method.this] * is_plain]
        for parameter in filter(None, given):
            variables.assign(t, At(parameter, Context(method)), STATE)


def _mentions(t: Tracer, cls: Scope) -> None:
    """Whatever is annotated with a schema, or is made by it, has its keys."""
    for at in t.sites.named(getattr(cls.node, "name")):
        if not any(isinstance(each, Code) and each.scope is cls for each in t.sites.values(at)):
            continue
        holder = t.sites.parent(at)
        while _is_optional(holder.node):
            at, holder = holder, t.sites.parent(holder)
        node, outer = holder.node, t.sites.parent(holder)
        if isinstance(node, ast.Call) and node.func is at.node:
            t.both(holder, STATE)
        elif isinstance(node, ast.Attribute) and node.attr in ("model_validate", "parse_obj"):
            (
                t.apply(outer, signatures.Signature({"obj": STATE}, gives=(STATE,)))
                if isinstance(outer.node, ast.Call)
                else None
            )
        elif isinstance(node, ast.AnnAssign) and not isinstance(at.scope.node, ast.ClassDef):
            t.back(at.to(node.value), STATE)
            variables.assign(t, at.to(node.target), STATE)
        elif isinstance(node, (ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            defined = t.sites.parent(outer).node if isinstance(node, ast.arg) else node
            for scope in (each for each in at.scope.children if each.node is defined):
                if isinstance(node, ast.arg):
                    variables.assign(t, At(node, Context(scope)), STATE)
                elif isinstance(node, ast.ClassDef):
                    _mentions(t, scope)
                for value in scope.index.returns if isinstance(node, Function) else ():
                    t.back(At(value, Context(scope)), STATE)


def _is_optional(node: ast.AST) -> bool:
    is_form = isinstance(node, ast.Subscript) and last_name(node.value) == "Optional"
    return is_form or isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr)


def functional_schema(t: Tracer, call: At) -> None:
    """As in `TypedDict("State", {...})`."""
    table = call.node.args[1]
    for key, hint in zip(table.keys, table.values) if isinstance(table, ast.Dict) else ():
        if key and (name := constant_text(key)):
            span, text = texts.inside_quotes(at := At(key, call.context)), texts.source_of(
                call.to(hint)
            )
            t.found(name, at, DECLARED_KEYS, span or at.span, span and Spelling(span), type=text)
            t.stored.setdefault(name, []).append(at.to(hint))
        elif key:
            t.back(At(key, call.context), DECLARED_KEYS)
