"""Reads a Burr condition from what its resolver holds. Its name is ambiguous, so only a label."""

import ast
import builtins
import sys
from collections.abc import Mapping
from typing import Any

from burr.core.action import Condition, default

from burr_validate.frameworks.burr.actions import WHOLE_STATE
from burr_validate.frameworks.burr.typed import closure_of
from burr_validate.interpreter import api
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Overlay,
    compare,
    definition,
    given_up,
)
from burr_validate.model.workflow import Cause, Fault, Gap, Hazard, Route
from burr_validate.project.files import Sources, Unreadable
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose, negate
from burr_validate.terms.term import FALSE, TRUE, Box, Term, key, lift, live, lost

burr_action = sys.modules[Condition.__module__]  # `burr.core.action` is also a decorator.
_OPERATORS: dict[str, type] = {
    "=": ast.Eq,
    "==": ast.Eq,
    "!=": ast.NotEq,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "in": ast.In,
    "not in": ast.NotIn,
    "is": ast.Is,
    "is not": ast.IsNot,
}
_COMPREHENSIONS = (ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
_DEFAULT = Route(())
_DEMANDS_IT = "its condition demands it"


class ConditionReader:
    def __init__(self, sources: Sources, overlay: Overlay) -> None:
        self._sources = sources
        self._overlay = overlay
        self._read: dict[int, tuple[Route, list[Gap]]] = {id(default): (_DEFAULT, [])}

    def read(self, condition: Condition) -> tuple[Route, list[Gap]]:
        """A route with no target yet, and the reasons why it could not be read in full."""
        if id(condition) not in self._read:
            self._read[id(condition)] = self._route(condition)
        return self._read[id(condition)]

    def _route(self, condition: Condition) -> tuple[Route, list[Gap]]:
        execution = Execution(self._sources, self._overlay)
        reads = sorted(set(condition.reads))
        tests: list[Term] = []
        gap = given_up(lambda: tests.append(_test(execution, condition)))
        label, place = _label(condition), None
        if not _is_burrs(resolver := condition.resolver):
            place = definition(self._sources, resolver)
            label = self._source_text(resolver) or label or "custom condition"
        demands = [
            Hazard(
                Fault.ABSENT_READ,
                name,
                (algebra.is_absent(key(name)),),
                place,
                _DEMANDS_IT,
                Cause.ENTRY,
            )
            for name in reads
        ]
        if gap:
            test = algebra.opaque(Box(condition), tuple(map(key, reads)), bool)
            hazards, reasons = demands, [gap._replace(location=place)]
        else:
            test, reasons = tests[0], list(execution.findings.gaps)
            others = [
                h
                for h in execution.findings.hazards
                if h.fault != Fault.ABSENT_READ or h.key not in reads
            ]
            hazards = demands + others
        gaps = [
            each._replace(reason=f"its condition `{label}` is not read in full: {each.reason}")
            for each in reasons
        ]
        return Route((), test, label, place, reads, hazards), gaps

    def _source_text(self, resolver: Any) -> str:
        try:
            node = self._sources.find(resolver)[1]
        except (Unreadable, AttributeError):
            return ""
        return ast.unparse(node.body) if isinstance(node, ast.Lambda) else node.name


def _is_burrs(resolver: Any) -> bool:
    return getattr(resolver, "__module__", None) == Condition.__module__


def _label(condition: Condition) -> str:
    """Burr names `when(x=1)` and `when(x="1")` alike, so those are spelt out."""
    resolver = condition.resolver
    if not _is_burrs(resolver) or ".when." not in resolver.__qualname__:
        return str(condition.name or "")
    tests = (
        f"{name} {'==' if symbol == '=' else symbol} {_literal(value)}"
        for name, symbol, _, value, _ in closure_of(resolver)["parsed"]
    )
    return " and ".join(tests)


def _literal(value: Any) -> str:
    return f'"{value}"' if type(value) is str else str(value)


def _test(execution: Execution, condition: Condition) -> Term:
    if type(condition).run is not Condition.run:
        raise Unreadable("its class has a `run` of its own")
    resolver: Any = condition.resolver
    if not _is_burrs(resolver):
        state = execution.allocate(WHOLE_STATE)
        return api.test(execution, execution.result(resolver, Call([state], NO_KEYWORDS)))
    if condition is default or resolver is default.resolver:
        return TRUE
    held, maker = closure_of(resolver), resolver.__qualname__.split(".")[1]
    if maker == "when":
        return _all_hold(execution, held["parsed"])
    if maker in ("expr", "safe_expr"):
        return _expression(execution, held["tree"], maker == "expr")
    if maker not in ("__invert__", "__or__", "__and__"):
        raise Unreadable("it is of a kind that is not known")
    first = _test(execution, held["self"])
    if maker == "__invert__":
        return negate(first)
    if maker == "__or__":
        return execution.branch(first, lambda: TRUE, lambda: _test(execution, held["other"]))
    return execution.branch(first, lambda: _test(execution, held["other"]), lambda: FALSE)


def _all_hold(execution: Execution, parsed: list[Any]) -> Term:
    if not parsed:
        return TRUE
    name, symbol, _, value, _ = parsed[0]
    if symbol == "contains":
        first = compare(execution, ast.In, lift(value), key(name), None)
    else:
        first = compare(execution, _OPERATORS[symbol], key(name), lift(value), None)
    if len(parsed) == 1:
        return first
    return execution.branch(first, lambda: _all_hold(execution, parsed[1:]), lambda: FALSE)


def _expression(execution: Execution, tree: ast.Expression, is_eval: bool) -> Term:
    known = vars(builtins) if is_eval else getattr(burr_action, "_SAFE_EXPR_BUILTINS")
    nodes = list(ast.walk(tree))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = [n.id for n in nodes if isinstance(n, ast.Name) and not (n in called and n.id in known)]
    variables = {name: _name(name, known) for name in names}
    if not is_eval:
        _note_undemanded(execution, tree.body, known)
    elif not any(isinstance(node, ast.BoolOp) for node in nodes):
        for node in [each for each in nodes if isinstance(each, _COMPREHENSIONS)][:1]:
            _note_hidden(execution, node, variables)
    return api.test(execution, execution.evaluate(tree.body, variables))


def _name(name: str, known: Mapping[str, Any]) -> Term:
    """A name in an expression is a key. Where that is absent, a builtin takes its place."""
    if name in known:
        return choose(algebra.is_absent(key(name)), live(known[name]), key(name))
    return key(name)


def _note_undemanded(execution: Execution, first: ast.expr, known: Mapping[str, Any]) -> None:
    """Burr demands no key that is named like a builtin, even one that `safe_expr` lacks."""
    while isinstance(first, (ast.BoolOp, ast.IfExp)):  # The rest may never be evaluated.
        first = first.values[0] if isinstance(first, ast.BoolOp) else first.test
    for node in ast.walk(first):
        if isinstance(node, ast.Name) and node.id in vars(builtins) and node.id not in known:
            execution.hazard(Fault.ABSENT_READ, node.id, (algebra.is_absent(key(node.id)),), None)


def _note_hidden(execution: Execution, node: Any, variables: Mapping[str, Term]) -> None:
    """`eval` is given the state as its locals, which the inside of a comprehension cannot see."""
    if sys.version_info >= (3, 12) and not isinstance(node, ast.GeneratorExp):
        return
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    own = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    outermost = set(ast.walk(node.generators[0].iter))
    items = api.freeze(execution, execution.evaluate(node.generators[0].iter, variables))
    when = lost(bool) if node.generators[0].ifs else algebra.truthy(items)
    for each in names:
        if each not in outermost and each.id not in own and each.id not in vars(builtins):
            detail = "`expr` shows no keys to the inside of a comprehension"
            fix = "use `Condition.lmda`, whose function sees the whole state"
            hazard = Hazard(Fault.MISREAD, each.id, (when,), None, detail, fix=fix)
            execution.findings.hazards.append(hazard)
