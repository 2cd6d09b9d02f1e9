"""The value of each kind of expression."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from burr_validate.interpreter import access, iteration, methods, variables
from burr_validate.interpreter.iteration import as_list, exact_items
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.objects import Closure
from burr_validate.interpreter.operators import binary, compare
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import as_mapping, content, freeze, needs_value, test
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, any_of, negate, spread
from burr_validate.terms.term import (
    FALSE,
    NONE,
    Term,
    const,
    is_scalar,
    leaves,
    live,
    lost,
    sequence,
    symbol,
)

YIELDS = "<yields>"  # A generator runs at once, and collects what it yields in this variable.

_UNARY: dict[type, Any] = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.inv}


def evaluate(m: Interpreter, node: Any) -> Term:
    cls = type(node)
    if cls is ast.Name:
        return m.frame.variables.get(node.id) or variables.load(m, node.id)
    if cls is ast.Constant:
        return const(node.value) if is_scalar(node.value) else lost()
    return (_HANDLERS.get(cls) or _unknown)(m, node)


def _unknown(m: Interpreter, node: ast.AST) -> Term:
    m.gap(f"it uses syntax that is not understood: {type(node).__name__}", node)
    return lost()


def _attribute(m: Interpreter, node: ast.Attribute) -> Term:
    known = m.overlay.attribute_at(m, node)
    return known or access.get_attribute(m, evaluate(m, node.value), node.attr, node)


def _subscript(m: Interpreter, node: ast.Subscript) -> Term:
    return access.get_item(m, evaluate(m, node.value), evaluate(m, node.slice), node)


def _slice(m: Interpreter, node: ast.Slice) -> Term:
    ends = (node.lower, node.upper, node.step)
    return algebra.slice_of(tuple(freeze(m, evaluate(m, e)) if e else NONE for e in ends))


def _call(m: Interpreter, node: ast.Call) -> Term:
    if known := m.overlay.call_at(m, node):
        return known
    function = node.func
    if type(function) is ast.Attribute:
        receiver = evaluate(m, function.value)
        return methods.call_method(m, receiver, function.attr, arguments(m, node))
    callee = evaluate(m, function)
    if node.args and type(node.args[0]) is ast.GeneratorExp and callee.op == "live":
        if any(callee.tag.held is each for each in (all, any, next)):
            items = _comprehension(m, node.args[0], callee.tag.held)
            rest = [evaluate(m, arg) for arg in node.args[1:]]
            return m.invoke(callee, Call([items, *rest], NO_KEYWORDS, node))
    return m.invoke(callee, arguments(m, node))


def _await(m: Interpreter, node: ast.Await) -> Term:
    value = evaluate(m, node.value)
    m.frame.unawaited = ()
    return value


def arguments(m: Interpreter, node: ast.Call) -> Call:
    args, complete = [], True
    for arg in node.args:
        if type(arg) is not ast.Starred:
            args.append(evaluate(m, arg))
        elif (items := exact_items(m, value := evaluate(m, arg.value))) is not None:
            args += items
        else:
            args.append(as_list(m, value, arg))
            complete = False
    if not node.keywords:
        return Call(args, NO_KEYWORDS, node, complete)
    named: dict[Any, Term] = {}
    unpacked = None
    for keyword in node.keywords:
        value = evaluate(m, keyword.value)
        if keyword.arg is not None:
            named[keyword.arg] = value
        else:
            unpacked = (unpacked or NO_KEYWORDS).updated(as_mapping(m, value, keyword), None)
    keywords = Record("dict", named) if unpacked is None else unpacked.written(named, None)
    return Call(args, keywords, node, complete)


def _format(m: Interpreter, node: ast.JoinedStr) -> Term:
    return algebra.compute("format", tuple([freeze(m, evaluate(m, v)) for v in node.values]), str)


def _formatted(m: Interpreter, node: ast.FormattedValue) -> Term:
    value = evaluate(m, node.value)
    if node.conversion != -1:
        value = algebra.pure(str if node.conversion == 115 else repr, (freeze(m, value),), str)
    if node.format_spec is None:
        return value
    needs_value(m, value, node.value, "formats it")
    return algebra.pure(format, (freeze(m, value), evaluate(m, node.format_spec)), str)


def _boolean(m: Interpreter, node: ast.BoolOp, start: int = 0) -> Term:
    value = evaluate(m, node.values[start])
    if start == len(node.values) - 1:
        return value
    truth = test(m, value)
    if isinstance(node.op, ast.Or):
        kept = _without_none(value)
        return m.branch(truth, lambda: kept, lambda: _boolean(m, node, start + 1))
    return m.branch(truth, lambda: _boolean(m, node, start + 1), lambda: value)


def _without_none(value: Term) -> Term:
    if value.op == "ite" and NONE in value.args[1:]:
        return value.args[2 if value.args[1] is NONE else 1]
    return value


def _conditional(m: Interpreter, node: ast.IfExp) -> Term:
    truth = test(m, evaluate(m, node.test))
    return m.branch(truth, lambda: evaluate(m, node.body), lambda: evaluate(m, node.orelse))


def _unary(m: Interpreter, node: ast.UnaryOp) -> Term:
    value = evaluate(m, node.operand)
    if isinstance(node.op, ast.Not):
        return negate(test(m, value))
    needs_value(m, value, node, "does arithmetic on it")
    return algebra.pure(_UNARY[type(node.op)], (freeze(m, value),))


def _binary(m: Interpreter, node: ast.BinOp) -> Term:
    return binary(m, node.op, evaluate(m, node.left), evaluate(m, node.right), node)


def _compare(m: Interpreter, node: ast.Compare, left: Term | None = None, at: int = 0) -> Term:
    left, right = left or evaluate(m, node.left), evaluate(m, node.comparators[at])
    answer = compare(m, type(node.ops[at]), left, right, node)
    if at + 1 == len(node.ops):
        return answer
    return m.branch(answer, lambda: _compare(m, node, right, at + 1), lambda: FALSE)


def _items(m: Interpreter, node: Any, op: str) -> Term:
    if not any(type(element) is ast.Starred for element in node.elts):
        return sequence(op, tuple([evaluate(m, element) for element in node.elts]))
    items = sequence("list", ())
    for element in node.elts:
        if type(element) is ast.Starred:
            items = algebra.add(items, as_list(m, evaluate(m, element.value), element))
        else:
            items = algebra.append(items, evaluate(m, element))
    return sequence(op, items.args) if items.op == "list" else items


def _dict(m: Interpreter, node: ast.Dict) -> Term:
    record = NO_KEYWORDS
    for name_node, value_node in zip(node.keys, node.values):
        if name_node is None:
            record = record.updated(as_mapping(m, evaluate(m, value_node), node), None)
        else:
            name = evaluate(m, name_node)
            record = with_entry(m, record, name, evaluate(m, value_node), name_node)
    return m.allocate(record)


def with_entry(
    m: Interpreter, record: Record, name: Term, value: Term, at: ast.AST | None
) -> Record:
    if name.op == "const":
        return record.written({name.tag: value}, m.place(at))
    target = m.allocate(record)
    access.store(m, target, name, value, at, "dict")
    return as_mapping(m, target, at)


def _comprehension(m: Interpreter, node: Any, taker: object = None) -> Term:
    """`taker` is the built-in that it feeds, if that stops as soon as it has its answer."""
    names = [n.id for g in node.generators for n in ast.walk(g.target) if isinstance(n, ast.Name)]
    hidden = {name: m.frame.variables[name] for name in names if name in m.frame.variables}
    items = _generate(m, node, 0, taker)
    for name in names:
        m.frame.variables.pop(name, None)
    m.frame.variables.update(hidden)
    if isinstance(node, ast.DictComp):
        return m.allocate(methods.from_pairs(m, items, node))
    return m.allocate(items)


def _generate(m: Interpreter, node: Any, level: int, taker: object = None) -> Term:
    """The list that the comprehension's generators make, from this one on."""
    if level == len(node.generators):
        if isinstance(node, ast.DictComp):
            pair = sequence("tuple", (evaluate(m, node.key), evaluate(m, node.value)))
            return sequence("list", (pair,))
        return sequence("list", (evaluate(m, node.elt),))
    generator, empty = node.generators[level], sequence("list", ())

    def produce(item: Term, tests: list[ast.expr]) -> Term:
        if tests is generator.ifs:
            assign(m, generator.target, item)
        if not tests:
            return _generate(m, node, level + 1)
        passes = test(m, evaluate(m, tests[0]))
        return m.branch(passes, lambda: produce(item, tests[1:]), lambda: empty)

    source = evaluate(m, generator.iter)
    known = iteration.known_items(m, source)
    if known is not None and len(known) <= iteration.MOST_UNROLLED:
        parts, stopped = [], FALSE
        for there, item in known:
            wanted = all_of((negate(stopped), there))
            parts.append(m.branch(wanted, lambda: produce(item, generator.ifs), lambda: empty))
            for made, value in iteration.known_items(m, parts[-1]) or () if taker else ():
                truth = made if taker is next else test(m, value)
                stopped = any_of(
                    (stopped, all_of((made, negate(truth) if taker is all else truth)))
                )
        return iteration.concatenate(parts)
    items = as_list(m, source, generator.iter)
    first = iteration.first_of(items)
    made = m.branch(algebra.truthy(items), lambda: produce(first, generator.ifs), lambda: empty)
    samples = [option.args[-1] for option in leaves(made) if option.args]
    if generator.ifs or level + 1 < len(node.generators):
        items = algebra.some_of(freeze(m, items))
    return algebra.each(items, samples[0] if samples else lost())


def assign(m: Interpreter, target: Any, value: Term) -> None:
    cls = type(target)
    if cls is ast.Name:
        frame = m.frame
        if target.id in frame.outer:  # Not undone when a branch ends, so nothing is known of it.
            while frame.parent is not None and target.id not in frame.parent.variables:
                frame = frame.parent
            frame, value = frame.parent or frame, lost() if m.conditions else value
        frame.variables[target.id] = value
    elif cls is ast.Subscript:
        access.store(m, evaluate(m, target.value), evaluate(m, target.slice), value, target, "dict")
        _stale(m, target.value)
    elif cls is ast.Attribute:
        access.store(m, evaluate(m, target.value), const(target.attr), value, target, "model")
        _stale(m, target.value)
    elif cls is ast.Starred:
        assign(m, target.value, lost(list))
    else:
        _unpack(m, target, value)


def _stale(m: Interpreter, holder: ast.expr) -> None:
    """A computed value has no cell of its own, so a change to it is kept in its variable."""
    while isinstance(holder, (ast.Subscript, ast.Attribute)):
        holder = holder.value
    if isinstance(holder, ast.Name) and (value := m.frame.variables.get(holder.id)):
        m.frame.variables[holder.id] = spread(
            value, lambda v: v if v.op in ("ref", "key", "live") else algebra.touched(v)
        )


def _unpack(m: Interpreter, target: Any, value: Term) -> None:
    needs_value(m, value, target, "unpacks it")
    count = len(target.elts)
    stars = [index for index, each in enumerate(target.elts) if isinstance(each, ast.Starred)]
    items = exact_items(m, value)
    listed = sequence("list", tuple(items)) if items is not None else content(m, value)
    for index, element in enumerate(target.elts):
        position = index - count if stars and index > stars[0] else index
        item = symbol() if listed.op == "live" else algebra.item(listed, const(position))
        assign(m, element, item)


def _named(m: Interpreter, node: ast.NamedExpr) -> Term:
    value = evaluate(m, node.value)
    assign(m, node.target, value)
    return value


def closure(m: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Term:
    positional = [*node.args.posonlyargs, *node.args.args]
    pairs = [*zip(reversed(positional), reversed(node.args.defaults))]
    defaults = {
        parameter.arg: evaluate(m, default)
        for parameter, default in (*pairs, *zip(node.args.kwonlyargs, node.args.kw_defaults))
        if default is not None
    }
    return live(Closure(node, m.frame, defaults))


def _yield(m: Interpreter, node: ast.Yield | ast.YieldFrom) -> Term:
    value = evaluate(m, node.value) if node.value else NONE
    earlier = m.frame.variables.get(YIELDS, sequence("list", ()))
    m.frame.yielded = m.place(node)
    if isinstance(node, ast.Yield):
        m.frame.variables[YIELDS] = algebra.append(earlier, value)
        return NONE
    m.frame.variables[YIELDS] = iteration.concatenate([earlier, as_list(m, value, node)])
    return m.memo.get(("returned", value)) or lost()


_HANDLERS: dict[type, Callable[[Interpreter, Any], Term]] = {
    ast.Attribute: _attribute,
    ast.Await: _await,
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Dict: _dict,
    ast.DictComp: _comprehension,
    ast.FormattedValue: _formatted,
    ast.GeneratorExp: _comprehension,
    ast.IfExp: _conditional,
    ast.JoinedStr: _format,
    ast.Lambda: closure,
    ast.List: lambda m, node: m.allocate(_items(m, node, "list")),
    ast.ListComp: _comprehension,
    ast.NamedExpr: _named,
    ast.Set: lambda m, node: m.allocate(_items(m, node, "set")),
    ast.SetComp: _comprehension,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: lambda m, node: _items(m, node, "tuple"),
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
