"""Follows a value back to what it is made of: through variables, displays, calls and constants."""

import ast
import re

from burr_validate.diagnostics.uses import Namespace, Spelling
from burr_validate.engine.uses import definitions, texts
from burr_validate.engine.uses.sites import COMPREHENSIONS, DISPLAYS, At
from burr_validate.engine.uses.tracer import Tracer, each_of, names_in, parts_of, unsure
from burr_validate.engine.uses.variables import attribute_origins, variable_origins
from burr_validate.frameworks.roles import (
    DECLARED_STEP,
    EXPRESSION,
    JINJA,
    READ_KEYS,
    SCHEMA,
    STATE,
    TEMPLATE,
    TESTED_KEYS,
    Callback,
    Each,
    Fields,
    Names,
    Role,
    Row,
    Table,
)
from burr_validate.frameworks.signatures import FUNCTIONS
from burr_validate.project.index import Function, constant_text, last_name
from burr_validate.project.values import Code, Definition

# Functions whose result has the names of their last argument, and methods, of their object.
PASSING = "copy deepcopy cast list tuple set frozenset sorted reversed asdict vars dedent".split()
KEEPING = "copy model_dump dict get_all _asdict keys serialize strip".split()
_TYPE_FORMS = (
    "Literal Command Optional Union Annotated list List Sequence Required NotRequired".split()
)
_LOADERS = ("pull", "from_file", "from_template_file", "load_prompt")
_PATTERNS: dict[Role, re.Pattern[str]] = {
    EXPRESSION: texts.VARIABLES,
    TEMPLATE: texts.PLACEHOLDERS,
    JINJA: texts.TAGGED,
}


def back(t: Tracer, at: At, role: Role) -> None:
    node, names = at.node, names_in(role)
    if names and names.namespace is Namespace.KEY and t.is_state(node):
        return  # They are whatever keys the state has.
    if isinstance(node, (ast.Await, ast.NamedExpr, ast.Starred, ast.FormattedValue)):
        is_spread = isinstance(node, ast.Starred) and t.sites.parent(at).node.__class__ is ast.Call
        t.back(at.to(node.value), each_of(role) if is_spread else role)
    elif isinstance(node, (ast.IfExp, ast.BoolOp)):
        for side in node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse):
            t.back(at.to(side), role)
    elif isinstance(node, (ast.Constant, ast.JoinedStr)):
        _text(t, at, role)
    elif isinstance(node, ast.Name):
        variable_origins(t, at, role)
    elif isinstance(node, DISPLAYS):
        _display(t, at._replace(shown=None), role)
    elif isinstance(node, (ast.Dict, ast.DictComp)):
        _dict(t, at._replace(shown=None), role)
    elif isinstance(node, COMPREHENSIONS):
        t.back(at.to(getattr(node, "elt")), _member_role(role))
    elif isinstance(node, (ast.BinOp, ast.UnaryOp)):
        _operation(t, at, role)
    elif isinstance(node, ast.Subscript) and last_name(node.value) in _TYPE_FORMS:
        t.back(at._replace(node=node.slice, shown=None), role)
    elif isinstance(node, ast.Subscript):
        _item(t, at, node.value, node.slice, role)
    elif isinstance(node, ast.Attribute):
        if not _is_routing(t, node.value, [node.attr], role):
            attribute_origins(t, at, role)
    elif isinstance(node, ast.Call):
        _call(t, at, role)
    elif isinstance(node, ast.Lambda) and isinstance(role, Callback):
        definitions.enter_lambda(t, at, role)
    else:
        t.unresolved.append((at, role))


def _text(t: Tracer, at: At, role: Role) -> None:
    is_formatted = isinstance(at.node, ast.JoinedStr)
    if not is_formatted and constant_text(at.node) is None:
        return
    if isinstance(role, Names) and not is_formatted:
        span = texts.inside_quotes(at)
        t.found(at.node.value, at, role, span or at.span, span and Spelling(span))
        for name, span in (
            texts.names_inside(at, texts.QUOTED) if "Literal[" in at.node.value else ()
        ):
            t.found(name, at, role, span, Spelling(span))
    elif role in _PATTERNS:
        read = TESTED_KEYS if role is EXPRESSION else READ_KEYS
        is_doubled = role is TEMPLATE and is_formatted
        pattern = texts.DOUBLED_PLACEHOLDERS if is_doubled else _PATTERNS[role]
        for name, span in texts.names_inside(at, pattern):
            t.found(name, at._replace(shown=None), unsure(read), span, Spelling(span, True))
        for part in at.node.values if is_formatted else ():
            if isinstance(part, ast.FormattedValue):
                is_named = role is EXPRESSION
                t.back(at._replace(node=part, shown=None), unsure(read) if is_named else role)
    elif isinstance(role, Names):
        t.unresolved.append((at, role))


def _member_role(role: Role) -> Role | None:
    if isinstance(role, Table):
        return role.values
    return role.item if isinstance(role, Each) else role


def _display(t: Tracer, at: At, role: Role) -> None:
    items = at.node.elts
    if not isinstance(role, Row):
        for item in items:
            t.back(at.to(item), role if isinstance(item, ast.Starred) else _member_role(role))
    elif any(isinstance(item, ast.Starred) for item in items):
        t.unresolved.append((at, role))
    elif role.starts_with_step and items:
        actions: list[str | None] = [*t.sites.texts(at.to(items[0]))]
        for action in actions or [at.action]:
            for item, part in zip(items, role.parts):
                is_own = isinstance(part, Callback) or part is DECLARED_STEP
                t.back(At(item, at.context, action if is_own else None), part)
    else:
        for item, part in zip(items, role.parts):
            t.back(at.to(item), part)


def _dict(t: Tracer, at: At, role: Role) -> None:
    node, (keys, values) = at.node, parts_of(role)
    if isinstance(role, Callback):  # LangChain runs each of its values.
        values = role
    is_plain = isinstance(node, ast.Dict)
    for key, value in zip(node.keys, node.values) if is_plain else [(node.key, node.value)]:
        if key is None:
            t.back(at.to(value), role)
            continue
        t.back(at.anew(key) if role is STATE else at.to(key), keys)
        named = dict(role.parts) if isinstance(role, Fields) else {}
        t.back(at.to(value), named.get(constant_text(key) or "", values))
        if role is STATE:
            t.store(at.anew(key), value)


def _operation(t: Tracer, at: At, role: Role) -> None:
    node = at.node
    sides = [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right]
    if isinstance(role, Names) and not isinstance(node.op, ast.BitOr):
        found = [value for side in sides for value in t.sites.values(at.to(side))]
        nodes = [value.node for value in found if isinstance(value, Definition)]
        if not any(isinstance(each, (*DISPLAYS, *COMPREHENSIONS)) for each in nodes):
            return t.unresolved.append((at, role))  # A name is put together from pieces.
    is_chain = isinstance(node.op, ast.BitOr) and role is TEMPLATE
    for side in sides[:1] if is_chain else sides:
        t.back(at.to(side), role)


def _is_routing(t: Tracer, base: ast.expr, keys: list[str], role: Role) -> bool:
    """Whether it takes names from the state. Whatever is stored under that key is then a name."""
    if not (isinstance(role, Names) and keys and t.is_state(base)):
        return False
    for key in keys:
        t.routing.setdefault(key, set()).add(role)
    return True


def _item(t: Tracer, at: At, base: ast.expr, index: ast.expr, role: Role) -> None:
    if isinstance(index, ast.Slice) or role is SCHEMA:
        t.back(at.to(base), role)
    elif _is_routing(t, base, t.sites.texts(at.to(index)), role):
        pass
    elif t.is_state(base):
        t.unresolved.append((at, role))
    elif isinstance(index, ast.Constant):
        found = t.sites.values(at)
        tables = [v for v in t.sites.values(at.to(base)) if isinstance(v, Definition)]
        if tables and all(isinstance(each.node, (ast.Dict, *DISPLAYS)) for each in tables):
            definitions.resolved(
                t, at, [v for v in found if getattr(v, "node", 0) is not at.node], role
            )
        else:
            t.unresolved.append((at, role))
    else:
        t.back(at.to(base), Table(None, role))


def _call(t: Tracer, at: At, role: Role) -> None:
    node, callee = at.node, at.to(at.node.func)
    name, found = last_name(node.func), t.sites.values(callee)
    codes = [each for each in found if isinstance(each, Code)]
    if signature := FUNCTIONS.get(t.sites.library(callee)):
        t.apply(at, signature)
        if isinstance(role, Callback):
            definitions.resolved(t, at, t.sites.resolver.made(node, at.context), role)
    elif any(not isinstance(each.scope.node, Function) for each in codes):
        definitions.instance(t, at, codes, role)
    elif codes:
        for context in t.sites.entered(at):
            for value in context.scope.index.returns:
                is_yielded = isinstance(t.sites.parent(at.to(value, context)).node, ast.Yield)
                given = _member_role(role) if is_yielded else role
                t.back(at._replace(node=value, context=context, shown=None), given)
    elif isinstance(role, Callback):
        definitions.wrapped_body(t, at, role)
    elif name == "dict" and isinstance(node.func, ast.Name) or name == "replace" and role is STATE:
        for argument in node.args:
            t.back(at.to(argument), role)
        for word in node.keywords:
            t.keyword(at.to(word), role)
    elif name in PASSING and node.args or name == "str" and node.args and names_in(role):
        t.back(at.to(node.args[-1 if name == "cast" else 0]), role)
    elif role is SCHEMA and name == "TypedDict" and node.args[1:]:
        definitions.functional_schema(t, at)
    elif role is TEMPLATE or role is JINJA:
        _template(t, at, role)
    elif not (isinstance(node.func, ast.Attribute) and _method(t, at, role)):
        t.unresolved.append((at, role))


def _template(t: Tracer, at: At, role: Role) -> None:
    node, name = at.node, last_name(at.node.func)
    is_known = t.sites.library(at.to(node.func)) and name not in _LOADERS
    if is_known or role is JINJA and name in ("Template", "from_string"):
        kinds = {constant_text(each) for each in (*node.args, *(w.value for w in node.keywords))}
        role = JINJA if kinds & {"jinja2", "mustache"} else role
        for argument in node.args:
            t.back(at.to(argument), role)
        for word in node.keywords:
            t.back(at.to(word.value), READ_KEYS if word.arg == "input_variables" else role)
    elif isinstance(node.func, ast.Attribute) and name.startswith(("partial", "with_", "strip")):
        t.back(at.to(node.func.value), role)
    else:
        t.unresolved.append((at, TEMPLATE))


def _method(t: Tracer, at: At, role: Role) -> bool:
    node, name, base = at.node, at.node.func.attr, at.to(at.node.func.value)
    item = role.item if isinstance(role, Each) else role
    if name in ("get", "pop") and node.args:
        _item(t, at, base.node, node.args[0], role)
        for default in node.args[1:]:
            t.back(at.to(default), role)
    elif name == "items" and isinstance(item, Row) and len(item.parts) <= 2:
        keys, values, *_ = *item.parts, None
        t.back(base, Table(keys if isinstance(keys, Names) else None, values))
    elif name == "values":
        t.back(base, Table(None, item))
    elif name == "fromkeys" and node.args:
        t.back(at.to(node.args[0]), parts_of(role)[0])
    elif name in KEEPING and not (name == "strip" and isinstance(role, Names)):
        t.back(base, role)
    elif role is STATE and name in ("update", "append", "extend", "increment", "model_copy"):
        t.both(base, role)
    else:
        return False
    return True
