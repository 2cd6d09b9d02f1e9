"""Follows a value on to what is done with it: look-ups, tests, loops, assignments and calls."""

import ast
from dataclasses import replace

from burr_validate.diagnostics.uses import UseKind
from burr_validate.engine.uses import definitions
from burr_validate.engine.uses.origins import KEEPING, PASSING
from burr_validate.engine.uses.sites import At
from burr_validate.engine.uses.tracer import Tracer, item_of, parts_of, unsure
from burr_validate.engine.uses.variables import assign
from burr_validate.frameworks import signatures
from burr_validate.frameworks.roles import (
    JINJA,
    READ_KEYS,
    RUNNER,
    SCHEMA,
    STATE,
    STEPS,
    TEMPLATE,
    WRITTEN_KEYS,
    Each,
    Fields,
    Names,
    Role,
    Row,
    Table,
)
from burr_validate.frameworks.signatures import Signature
from burr_validate.project.bindings import argument_for
from burr_validate.project.index import Function, constant_text, last_name
from burr_validate.project.values import App, Builder, Code, Definition

_UPDATE = Signature({"other": STATE}, spread=STATE, gives=(STATE,))
_PICKED = {"include": READ_KEYS, "exclude": READ_KEYS}
# The methods of a dict, a model and Burr's `State`.
_OF_STATE = {
    **dict.fromkeys(("get", "pop", "__getitem__"), Signature({"key": READ_KEYS})),
    "setdefault": Signature({"key": WRITTEN_KEYS}),
    **dict.fromkeys(("update", "append", "extend", "increment", "merge", "_replace"), _UPDATE),
    **dict.fromkeys(KEEPING, Signature(named={"update": STATE, **_PICKED}, gives=(STATE,))),
    "model_copy": Signature(named={"update": STATE}, gives=(STATE,)),
    "model_dump_json": Signature(named=_PICKED),
    "wipe": Signature({"delete": WRITTEN_KEYS, "keep": READ_KEYS}, gives=(STATE,)),
    "subset": Signature(rest=READ_KEYS, gives=(STATE,)),
    "keys": Signature(gives=(READ_KEYS,)),
    "items": Signature(gives=(Each(Row((READ_KEYS, None))),)),
}
_BY_NAME = {"getattr": READ_KEYS, "hasattr": READ_KEYS, "setattr": WRITTEN_KEYS}
_FILLING = ("format", "invoke", "ainvoke", "stream", "astream", "aformat", "render", "substitute")
_LISTING = ("list", "tuple", "set", "frozenset", "sorted", "iter")
_PARAMETER = "it is passed as the parameter of that name"


def on(t: Tracer, at: At, role: Role) -> None:
    holder = t.sites.parent(at)
    node = holder.node
    if isinstance(node, (ast.Await, ast.BoolOp, ast.NamedExpr, ast.IfExp, ast.BinOp)):
        is_joined = isinstance(node, (ast.BinOp, ast.BoolOp)) and role is STATE
        if at.node is not getattr(node, "test", None) and not _is_test(node):
            (t.both if is_joined else t.on)(holder, role)
        if isinstance(node, ast.NamedExpr):
            assign(t, at.to(node.target), role)
    elif isinstance(node, (ast.Assign, ast.AnnAssign)):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(t, at.to(target), role if at.node is node.value else None)
    elif isinstance(node, (ast.For, ast.AsyncFor, ast.comprehension)) and at.node is node.iter:
        assign(t, at.to(node.target), _as_read(item_of(role)))
    elif isinstance(node, (ast.Return, ast.Yield)):
        given = role if isinstance(node, ast.Return) else Each(role)
        call, caller = at.context.call, at.context.caller
        for each in [at.to(call, caller)] if call else t.sites.calls_of(at.scope):
            t.on(each, given)
    elif isinstance(node, ast.Tuple) and role is STATE:
        t.on(holder, Row(tuple(role if each is at.node else None for each in node.elts)))
    elif isinstance(node, (ast.List, ast.ListComp, ast.GeneratorExp)) and _is_data(role):
        t.on(holder, Each(role))
    elif isinstance(node, ast.Starred) and isinstance(role, Each):
        outer = t.sites.parent(holder)
        t.on(outer, role if last_name(getattr(outer.node, "func", node)) == "gather" else None)
    elif isinstance(node, ast.Dict) and role is STATE:
        if at.node in node.values and node.keys[node.values.index(at.node)] is None:
            t.both(holder, role)
    elif isinstance(node, ast.Subscript) and at.node is node.value:
        _item(t, holder, node.slice, role)
    elif isinstance(node, ast.Attribute):
        _attribute(t, holder, role)
    elif isinstance(node, ast.Compare):
        _comparison(t, at, node, role)
    elif isinstance(node, ast.Match):
        for case in node.cases:
            _pattern(t, at.to(case.pattern), role)
    elif isinstance(node, ast.keyword):
        _argument(t, at, t.sites.parent(holder), role, is_spread=node.arg is None)
    elif isinstance(node, ast.Call) and at.node is not node.func:
        _argument(t, at, holder, role)


def _is_data(role: Role) -> bool:
    return role is STATE or isinstance(role, Table)


def _is_test(node: ast.AST) -> bool:
    """In `state and other`, the other is no state."""
    return isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And)


def _as_read(role: Role | None) -> Role | None:
    is_written = isinstance(role, Names) and role.kind is UseKind.WRITE
    return replace(role, kind=UseKind.READ) if is_written and isinstance(role, Names) else role


def _kinds(t: Tracer, access: At) -> list[Names]:
    if isinstance(getattr(access.node, "ctx", ast.Load()), ast.Load):
        return [READ_KEYS]
    is_update = isinstance(t.sites.parent(access).node, ast.AugAssign)
    return [READ_KEYS, WRITTEN_KEYS] if is_update else [WRITTEN_KEYS]


def _assigned(t: Tracer, access: At) -> ast.expr | None:
    statement = t.sites.parent(access).node
    is_stored = isinstance(getattr(access.node, "ctx", None), ast.Store)
    return statement.value if is_stored and isinstance(statement, ast.Assign) else None


def _item(t: Tracer, access: At, index: ast.expr, role: Role) -> None:
    key = access.anew(index)
    if role is STATE:
        for kind in _kinds(t, access):
            t.back(key, kind)
        if value := _assigned(t, access):
            t.store(key, value)
    elif isinstance(role, Table):
        t.back(key, role.keys and (role.keys if _assigned(t, access) else unsure(role.keys)))
        t.back(access.anew(_assigned(t, access)), role.values)
        name = constant_text(index)
        if role.keys != STEPS or name is None or name in t.steps:
            t.on(access, role.values)
    elif isinstance(role, Fields):
        t.on(access, dict(role.parts).get(constant_text(index) or ""))
    elif isinstance(role, Row):
        number = _number(index)
        if isinstance(number, int) and -len(role.parts) <= number < len(role.parts):
            t.on(access, role.parts[number])
    elif constant_text(index) is None:
        t.on(access, role if isinstance(index, ast.Slice) else item_of(role))


def _number(index: ast.expr) -> object:
    try:
        return ast.literal_eval(index)
    except (ValueError, TypeError):
        return None


def _attribute(t: Tracer, access: At, role: Role) -> None:
    name, call = access.node.attr, t.sites.parent(access)
    is_called = isinstance(call.node, ast.Call) and call.node.func is access.node
    if role is RUNNER:
        t.on(access, signatures.APP_ATTRIBUTES.get(name))
        if isinstance(call.node, ast.Call):
            # A method that is handed on, as to a thread, is called with the arguments after it.
            run(t, call, name, 0 if is_called else call.node.args.index(access.node) + 1)
    elif isinstance(role, Fields) and name in dict(role.parts):
        t.on(call if is_called else access, dict(role.parts)[name])
    elif role is STATE and is_called and name in _OF_STATE:
        t.apply(call, _OF_STATE[name])
    elif role is STATE and name in ("data", "value", "__dict__") and name not in t.keys:
        t.on(access, STATE)
    elif role is STATE:
        t.attributes.add(name)
        for kind in _kinds(t, access):
            t.found_identifier(access, unsure(kind))
        if value := _assigned(t, access):
            t.stored.setdefault(name, []).append(access.anew(value))
    elif is_called and name in ("get", "pop") and call.node.args:
        _item(t, call, call.node.args[0], role)
    elif is_called and isinstance(role, Table):
        keys, values = role.keys, role.values
        views: dict[str, Role | None] = {
            "items": Each(Row((keys, values))),
            "keys": keys,
            "values": values and Each(values),
        }
        t.on(call, views.get(name))
        if name == "update":
            t.apply(call, Signature({"other": role}, spread=role))


def run(t: Tracer, call: At, name: str, skipped: int = 0) -> None:
    """A call of one of an app's methods."""
    signature = signatures.APP.get(name) or signatures.APP.get(name.removeprefix("a"))
    if name == "update_state" and len(call.node.args) + len(call.node.keywords) == 1:
        signature = signatures.SETS_STATE
    if signature:
        positional = {**dict.fromkeys(map(str, range(skipped))), **signature.positional}
        t.apply(call, signature._replace(positional=positional))
    for chunk in _chunks(t, call) if name in ("stream", "astream") else ():
        t.on(call, Each(chunk))
        t.on(call, Each(Row((None, chunk))))  # With several modes, or with sub-graphs.


def _chunks(t: Tracer, call: At) -> list[Role]:
    """All that a stream's chunks may be. None is listed if some are of another kind."""
    given = {word.arg: word.value for word in call.node.keywords}
    modes = [*signatures.STREAMS][: None if None in given else 1]
    if "stream_mode" in given:
        modes = t.sites.texts(call.to(given["stream_mode"])) or [*signatures.STREAMS]
    is_known = signatures.STREAMS.keys() >= {*modes}
    return [role for mode in modes if is_known and (role := signatures.STREAMS[mode])]


def _comparison(t: Tracer, at: At, node: ast.Compare, role: Role) -> None:
    if isinstance(role, Names):
        for other in (each for each in (node.left, *node.comparators) if each is not at.node):
            t.back(at.anew(other), unsure(role))
    elif at.node is node.comparators[0] and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        keys = READ_KEYS if role is STATE else parts_of(role)[0]
        t.back(at.anew(node.left), keys if role is STATE or not keys else unsure(keys))
    elif role is STATE:
        for other in (each for each in (node.left, *node.comparators) if type(each) is ast.Dict):
            t.back(at.anew(other), Table(READ_KEYS, None))


def _pattern(t: Tracer, at: At, role: Role) -> None:
    node = at.node
    if isinstance(node, (ast.MatchOr, ast.MatchAs)):
        for each in (
            node.patterns if isinstance(node, ast.MatchOr) else filter(None, [node.pattern])
        ):
            _pattern(t, at.to(each), role)
    elif isinstance(node, ast.MatchValue) and isinstance(role, Names):
        t.back(at.anew(node.value), unsure(role))
    elif isinstance(node, ast.MatchMapping):
        for key, value in zip(node.keys, node.patterns):
            t.back(at.anew(key)._replace(sink=at.to(value).span), _as_read(parts_of(role)[0]))


def _argument(t: Tracer, at: At, call: At, role: Role, is_spread: bool = False) -> None:
    if not isinstance(call.node, ast.Call):
        return
    node, name, callee = call.node, last_name(call.node.func), call.to(call.node.func)
    codes = [each for each in t.sites.values(callee) if isinstance(each, Code)]
    for context in t.sites.entered(call):
        for parameter in context.scope.parameters:
            inside = at.anew(parameter, context)
            if (
                is_spread
                and role is STATE
                and parameter is getattr(context.scope.node, "args").kwarg
            ):
                assign(t, inside, role)
            elif is_spread and role is STATE:
                t.found_identifier(inside, replace(READ_KEYS, is_sure=False, obstacle=_PARAMETER))
            elif argument_for(parameter, replace(context, call=node))[0] is at.node:
                assign(t, inside, role)
    if codes:
        classes = [each for each in codes if not isinstance(each.scope.node, Function)]
        if role is STATE and is_spread and not t.sites.entered(call):
            definitions.resolved(t, call, classes, SCHEMA)
    elif name in (*PASSING, "iter", "aiter", "run", "wait_for") and not is_spread:
        t.on(call, _as_read(item_of(role)) if role is STATE and name in _LISTING else role)
    elif name in ("next", "anext", "enumerate") and (item := item_of(role)):
        t.on(call, Each(Row((None, item))) if name == "enumerate" else item)
    elif name == "zip" and (item := item_of(role)):
        t.on(call, Each(Row(tuple(item if each is at.node else None for each in node.args))))
    elif name in ("append", "update") and _is_data(role) and hasattr(node.func, "value"):
        if isinstance(holder := getattr(node.func, "value"), ast.Name):  # It gathers chunks.
            for each in t.sites.references(holder.id, at):
                if isinstance(each.node.ctx, ast.Load):
                    t.on(each, Each(role) if name == "append" else role)
    elif role is STATE:
        _given_state(t, at, call, is_spread)


def _given_state(t: Tracer, at: At, call: At, is_spread: bool) -> None:
    """A library's function is given the state."""
    node, name = call.node, last_name(call.node.func)
    if name in _BY_NAME and node.args[1:] and node.args[0] is at.node:
        t.back(call.anew(node.args[1]), _BY_NAME[name])
    elif name in ("model_validate", "parse_obj") and isinstance(node.func, ast.Attribute):
        t.back(At(node.func.value, call.context), SCHEMA)
    elif name in ("dict", "replace"):
        t.both(call, STATE)
    elif isinstance(node.func, ast.Attribute) and name.startswith(_FILLING):
        receiver = call.anew(node.func.value)
        if any(isinstance(each, (App, Builder)) for each in t.sites.values(receiver)):
            run(t, call, name)
        else:
            t.back(receiver._replace(sink=call.span), JINJA if name == "render" else TEMPLATE)
            for word in node.keywords if is_spread else ():
                t.keyword(call.anew(word), Table(unsure(READ_KEYS), None)) if word.arg else None
    else:
        for getter in (v for v in t.sites.values(call.to(node.func)) if isinstance(v, Definition)):
            if last_name(getattr(getter.node, "func", node)) in ("itemgetter", "attrgetter"):
                for key in getattr(getter.node, "args"):
                    t.back(call.anew(key, getter.context)._replace(sink=call.span), READ_KEYS)
