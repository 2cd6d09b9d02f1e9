"""The value of each kind of expression."""

import ast
import operator
import sys
from collections.abc import Callable
from typing import Any

from burr_validate.interpreter import (
    access,
    comprehensions,
    configured,
    imports,
    iteration,
    lazy,
    methods,
    tasks,
    variables,
)
from burr_validate.interpreter.assignment import assign
from burr_validate.interpreter.functions import closure
from burr_validate.interpreter.iteration import as_list, exact_items
from burr_validate.interpreter.lazy import NO_ITEMS, YIELDS
from burr_validate.interpreter.libraries.prompts import unformatted
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter, Modelled
from burr_validate.interpreter.operators import binary, compare
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import as_mapping, freeze, needs_value, record_of, test
from burr_validate.terms import algebra
from burr_validate.terms.logic import negate
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import (
    FALSE,
    LOST,
    NONE,
    Op,
    Term,
    const,
    is_scalar,
    leaves,
    lost,
    sequence,
    symbol,
)

_UNARY: dict[type, Any] = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.inv}


def evaluate(m: Interpreter, node: Any) -> Term:
    cls = type(node)
    if cls is ast.Name:
        return m.frame.variables.get(node.id) or _noted(m, variables.load(m, node.id), node)
    if cls is ast.Constant:
        return _noted(m, const(node.value), node) if is_scalar(node.value) else lost()
    return (_HANDLERS.get(cls) or _unknown)(m, node)


def _noted(m: Interpreter, value: Term, node: ast.AST) -> Term:
    if value.kind is str and value.op == "const" and "{" in value.tag:
        unformatted.remember(m, value.tag, node)
    return value


def _unknown(m: Interpreter, node: ast.AST) -> Term:
    m.refuse_syntax(node)
    return lost()


def _attribute(m: Interpreter, node: ast.Attribute) -> Term:
    known = m.overlay.attribute_at(m, node)
    if known:
        return known
    return attribute_of(m, evaluate(m, node.value), node)


def attribute_of(m: Interpreter, base: Term, node: ast.Attribute) -> Term:
    m.watch(Operation.ATTRIBUTE, base, node, const(node.attr))
    if _is_modelled(base):
        base.held.used(m, node, f"takes `.{node.attr}` of it")
        return base.tag.held.attribute(m, node.attr)  # type: ignore[no-any-return]
    return access.get_attribute(m, base, node.attr, node)


def _subscript(m: Interpreter, node: ast.Subscript) -> Term:
    base, index = evaluate(m, node.value), evaluate(m, node.slice)
    return access.get_item(m, m.watch(Operation.ITEM, base, node, index), index, node)


def _slice(m: Interpreter, node: ast.Slice) -> Term:
    ends = (node.lower, node.upper, node.step)
    return algebra.slice_of(tuple(freeze(m, evaluate(m, e)) if e else NONE for e in ends))


def _call(m: Interpreter, node: ast.Call) -> Term:
    if known := m.overlay.call_at(m, node):
        return known
    function = node.func
    if type(function) is ast.Attribute:
        return call_on(m, evaluate(m, function.value), function, arguments(m, node))
    callee = evaluate(m, function)
    if node.args and type(node.args[0]) is ast.GeneratorExp and callee.op == "live":
        if any(callee.tag.held is each for each in (all, any, next)):
            items = comprehensions.run(m, node.args[0], callee.tag.held)
            rest = [evaluate(m, arg) for arg in node.args[1:]]
            return m.invoke(callee, Call([items, *rest], NO_KEYWORDS, node))
    return m.invoke(callee, arguments(m, node))


def call_on(m: Interpreter, receiver: Term, method: ast.Attribute, call: Call) -> Term:
    """A call of a method that the source names."""
    m.watch(Operation.ATTRIBUTE, receiver, method, const(method.attr))
    if method.attr == "get" and call.args:
        m.watch(Operation.ASK, receiver, call.node, call.args[0])
    return _call_method(m, receiver, method.attr, call)


def _call_method(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    if receiver.flags & LOST and any(map(_is_modelled, leaves(receiver))):
        if receiver.op == "ite":
            return m.each_case(receiver, lambda each: _call_method(m, each, name, call))
        if isinstance(call.node, ast.Call):
            receiver.held.used(m, call.node.func, f"calls `.{name}()` on it")
        return m.invoke(receiver.tag.held.attribute(m, name), call)
    if m.unimported and (result := imports.call_unimported(m, receiver, name, call)):
        return result
    if m.has_lazy_values and receiver.op != "live":
        record = record_of(m, receiver)
        # A list keeps a generator as it is, and the user's own method does as it likes with one.
        keeps = name == "append" and receiver.op == "ref" if record is None else record.cls
        call = call if keeps else lazy.consume_arguments(m, call)
    return methods.call_method(m, receiver, name, call)


def _is_modelled(value: Term) -> bool:
    return value.op == "live" and issubclass(type(value.tag.held), Modelled)


def arguments(m: Interpreter, node: ast.Call) -> Call:
    args, complete = [], True
    for arg in node.args:
        if type(arg) is not ast.Starred:
            args.append(m.watch(Operation.PASS, evaluate(m, arg), arg))
        elif (items := exact_items(m, value := _unpacked(m, arg.value))) is not None:
            args += items
        else:
            args.append(as_list(m, value, arg))
            complete = False
    if not node.keywords:
        return Call(args, NO_KEYWORDS, node, complete)
    named: dict[Any, Term] = {}
    unpacked = None
    for keyword in node.keywords:
        value = m.watch(Operation.PASS, evaluate(m, keyword.value), keyword)
        if keyword.arg is not None:
            named[keyword.arg] = value
        else:
            unpacked = (unpacked or NO_KEYWORDS).updated(as_mapping(m, value, keyword), None)
    keywords = Record("dict", named) if unpacked is None else unpacked.written(named, None)
    return Call(args, keywords, node, complete)


def _unpacked(m: Interpreter, node: ast.expr) -> Term:
    return lazy.consume(m, evaluate(m, node))


def _format(m: Interpreter, node: ast.JoinedStr) -> Term:
    return algebra.compute("format", tuple([freeze(m, evaluate(m, v)) for v in node.values]), str)


def _formatted(m: Interpreter, node: ast.FormattedValue) -> Term:
    value = evaluate(m, node.value)
    if _is_modelled(value) and node.conversion == -1:
        value.held.used(m, node, "puts it in a text")
    if node.conversion != -1:
        value = algebra.pure(str if node.conversion == 115 else repr, (freeze(m, value),), str)
    if node.format_spec is None:
        return value
    needs_value(m, value, node.value, "formats it")
    return algebra.pure(format, (freeze(m, value), evaluate(m, node.format_spec)), str)


def tested(m: Interpreter, node: ast.expr) -> tuple[Term, Term]:
    """The value of an expression that decides a branch, and its truth."""
    reads = m.settings.reads
    value = evaluate(m, node)
    truth = test(m, value)
    if truth.op == "const" and m.settings.reads:
        configured.after_test(m, node, reads)
    return value, truth


def _boolean(m: Interpreter, node: ast.BoolOp, start: int = 0) -> Term:
    if start == len(node.values) - 1:
        return evaluate(m, node.values[start])
    value, truth = tested(m, node.values[start])
    if isinstance(node.op, ast.Or):
        kept = _without_none(value)
        return m.branch(truth, lambda: kept, lambda: _boolean(m, node, start + 1))
    return m.branch(truth, lambda: _boolean(m, node, start + 1), lambda: value)


def _without_none(value: Term) -> Term:
    if value.op == "ite" and NONE in value.args[1:]:
        return value.args[2 if value.args[1] is NONE else 1]
    return value


def _conditional(m: Interpreter, node: ast.IfExp) -> Term:
    _, truth = tested(m, node.test)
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
    op = type(node.ops[at])
    if op is ast.In or op is ast.NotIn:
        right = lazy.consume(m, right, in_part=True)
    answer = compare(m, op, left, right, node)
    if at + 1 == len(node.ops):
        return answer
    return m.branch(answer, lambda: _compare(m, node, right, at + 1), lambda: FALSE)


def _items(m: Interpreter, node: Any, op: Op) -> Term:
    if not any(type(element) is ast.Starred for element in node.elts):
        return sequence(op, tuple([evaluate(m, element) for element in node.elts]))
    items = sequence("list", ())
    for element in node.elts:
        if type(element) is ast.Starred:
            items = algebra.add(items, as_list(m, _unpacked(m, element.value), element))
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


def _named(m: Interpreter, node: ast.NamedExpr) -> Term:
    value = evaluate(m, node.value)
    assign(m, node.target, value)
    return value


def _yield(m: Interpreter, node: ast.Yield) -> Term:
    value = evaluate(m, node.value) if node.value else NONE
    frame = m.frame
    frame.yielded = m.place(node)
    frame.variables[YIELDS] = algebra.append(frame.variables.get(YIELDS, NO_ITEMS), value)
    sent = frame.on_yield and frame.on_yield(value)
    return sent if isinstance(sent, Term) else NONE


def _yield_from(m: Interpreter, node: ast.YieldFrom) -> Term:
    value, frame = evaluate(m, node.value), m.frame
    items = as_list(m, lazy.consume(m, value, in_part=frame.on_yield is not None), node)
    frame.yielded = m.place(node)
    frame.variables[YIELDS] = iteration.concatenate([frame.variables.get(YIELDS, NO_ITEMS), items])
    if frame.on_yield is not None:
        frame.on_yield(lost())
    generator = lazy.suspended(value)
    return generator.returns[0].value if generator and len(generator.returns) == 1 else lost()


def _template(m: Interpreter, node: Any) -> Term:
    """A `t"..."` string, which holds its values as they are."""
    for part in node.values:
        if not isinstance(part, ast.Constant):
            evaluate(m, part.value)
    return symbol()


_HANDLERS: dict[type, Callable[[Interpreter, Any], Term]] = {
    ast.Attribute: _attribute,
    ast.Await: lambda m, node: tasks.wait_for(
        m, m.watch(Operation.AWAIT, evaluate(m, node.value), node)
    ),
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Dict: _dict,
    ast.DictComp: comprehensions.run,
    ast.FormattedValue: _formatted,
    ast.GeneratorExp: comprehensions.generator,
    ast.IfExp: _conditional,
    ast.JoinedStr: _format,
    ast.Lambda: closure,
    ast.List: lambda m, node: m.allocate(_items(m, node, "list")),
    ast.ListComp: comprehensions.run,
    ast.NamedExpr: _named,
    ast.Set: lambda m, node: m.allocate(_items(m, node, "set")),
    ast.SetComp: comprehensions.run,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: lambda m, node: _items(m, node, "tuple"),
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
    ast.YieldFrom: _yield_from,
}
if sys.version_info >= (3, 14):
    _HANDLERS[ast.TemplateStr] = _template
