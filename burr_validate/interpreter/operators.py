"""Binary operators and comparisons."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from burr_validate.interpreter import access
from burr_validate.interpreter.iteration import as_list
from burr_validate.interpreter.libraries import descriptors, formats, sets
from burr_validate.interpreter.libraries.reflection import compare_type
from burr_validate.interpreter.libraries.typing_forms import is_form
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.values import (
    as_mapping,
    content,
    freeze,
    may_mutate,
    needs_value,
    record_of,
    test,
)
from burr_validate.interpreter.wrappers import class_function
from burr_validate.terms import algebra
from burr_validate.terms.logic import negate
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import LOCAL, NONE, Term, lost, sequence

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
}
_METHODS = {ast.Add: "add", **{op: each.__name__.rstrip("_") for op, each in _ARITHMETIC.items()}}
_COMPARISONS: dict[type, str] = {
    ast.Eq: "eq",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_SAMENESS = (ast.Eq, ast.NotEq, ast.Is, ast.IsNot, ast.In, ast.NotIn)


def _overloaded(m: Interpreter, name: str, left: Term, right: Term) -> Term | None:
    """What the user's `__add__`, `__radd__` or their like gives, for an object made in the step."""
    for method, first, second in ((f"__{name}__", left, right), (f"__r{name}__", right, left)):
        record = record_of(m, first) if first.op == "ref" else None
        if record is not None and record.style == "model":
            return descriptors.special(m, record, first, method, second) or lost()
    return None


def binary(m: Interpreter, op: ast.operator, left: Term, right: Term, at: Any) -> Term:
    if isinstance(op, ast.BitOr):
        if result := m.models.call(m, operator.or_, Call([left, right], NO_KEYWORDS, at)):
            return result
    if left.op == "live" and (
        method := class_function(type(left.held), f"__{_METHODS[type(op)]}__")
    ):
        if result := m.models.call(m, method, Call([left, right], NO_KEYWORDS, at)):
            return result
    if (left.flags | right.flags) & LOCAL:
        if result := _overloaded(m, _METHODS[type(op)], left, right):
            return result
    if isinstance(op, ast.BitOr):
        if record_of(m, left) or record_of(m, right):
            both = as_mapping(m, left, at).updated(as_mapping(m, right, at), m.place(at))
            return m.allocate(both)
        if all(each is NONE or each.op == "tuple" or is_form(each.held) for each in (left, right)):
            return sequence("tuple", (left, right))  # A union of types, as `isinstance` takes it.
    if isinstance(op, (ast.Sub, ast.BitAnd)):
        if kept := sets.select(m, left, right, isinstance(op, ast.BitAnd), at):
            return kept
    if isinstance(op, ast.Mod) and left.op == "const" and left.kind is str:
        return formats.percent(m, left.tag, right, at)
    needs_value(m, left, getattr(at, "left", at), "does arithmetic on it")
    if not isinstance(op, ast.Mod) or left.kind in (int, float):
        needs_value(m, right, getattr(at, "right", at), "does arithmetic on it")
    if isinstance(op, ast.Add):
        if (left.flags | right.flags) & LOCAL and left.op != "tuple":
            return m.allocate(algebra.add(as_list(m, left, None), as_list(m, right, None)))
        return algebra.add(content(m, left), content(m, right))
    result = algebra.pure(_ARITHMETIC[type(op)], (freeze(m, left), freeze(m, right)))
    return access.checked(m, result) if isinstance(op, (ast.Div, ast.FloorDiv)) else result


def in_place(m: Interpreter, op: ast.operator, left: Term, right: Term, at: Any) -> Term:
    """`left |= right` and its like, which change a container for all who hold it."""
    if left.op == "ref" and (record := record_of(m, left)) and record.style == "model":
        if result := descriptors.special(m, record, left, f"__i{_METHODS[type(op)]}__", right):
            return result
    result = binary(m, op, left, right, at)
    if left.op == "ref" and content(m, left).kind in (list, frozenset):
        m.heap[left.tag] = content(m, result)
        return left
    if left.op != "ref" and content(m, right).kind is frozenset:
        may_mutate(m, left, surely=True)
    return result


def compare(m: Interpreter, op: type, left: Term, right: Term, at: ast.AST | None) -> Term:
    if m.watcher is not None:
        m.watch(Operation.COMPARE, left, at, right)
        m.watch(
            Operation.SEARCH if op in (ast.In, ast.NotIn) else Operation.COMPARE, right, at, left
        )
    if left.op == "ref" and (record := record_of(m, left)) and record.style == "model":
        name = _COMPARISONS.get(ast.Eq if op is ast.NotEq else op)
        if name and (result := descriptors.special(m, record, left, f"__{name}__", right)):
            return negate(test(m, result)) if op is ast.NotEq else test(m, result)
    if left.op == "pure" and op in _SAMENESS and (is_of := compare_type(m, left, freeze(m, right))):
        answer = is_of
    elif op in (ast.Eq, ast.NotEq) and sets.is_against_set(m, left, right):
        answer = lost(bool)
    elif op is ast.Eq or op is ast.NotEq:
        answer = algebra.equal(freeze(m, left), freeze(m, right))
    elif op is ast.Is or op is ast.IsNot:
        answer = algebra.identical(content(m, left) if right.op == "const" else left, right)
    elif op is ast.In or op is ast.NotIn:
        answer = access.has_member(m, right, left, at)
    elif op in (ast.LtE, ast.GtE) and (
        within := sets.within(m, *((left, right) if op is ast.LtE else (right, left)), at)
    ):
        return within
    else:
        for side in (left, right):
            needs_value(m, side, at, "compares its order")
        if op is ast.Gt or op is ast.LtE:
            left, right = right, left
        answer = algebra.less(freeze(m, left), freeze(m, right))
    return negate(answer) if op in (ast.NotEq, ast.IsNot, ast.NotIn, ast.GtE, ast.LtE) else answer
