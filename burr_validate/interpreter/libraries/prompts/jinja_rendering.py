"""Follows a parsed Jinja template as far as the given values decide what it renders.

What lies under a test that is not understood, or in a macro, is passed over.
"""

import ast
import enum
from collections.abc import Callable, Iterable
from typing import Any

from burr_validate.interpreter import values
from burr_validate.interpreter.libraries.introspection import imported, inherits
from burr_validate.interpreter.libraries.prompts import variables
from burr_validate.interpreter.libraries.prompts.texts import GAP
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, any_of, negate
from burr_validate.terms.stand_in import MARK
from burr_validate.terms.term import FALSE, NONE, Term, const

_IMPLICIT = ("caller", "kwargs", "loop", "self", "super", "varargs")
_LOADERS = ("DictLoader", "FileSystemLoader", "PackageLoader")
_MOST_INCLUDED = 20
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "FloorDiv", "Mod", "Pow")


class Demand(enum.Enum):
    """What is done with a value, which decides what happens if it is undefined."""

    TESTED = "it counts as false or empty, unless the environment is strict"
    SHOWN = "it renders as nothing, unless the environment is strict"
    OPENED = "taking a part of it, or calling it, raises"


def loaded_source(environment: Any, name: str) -> str:
    """The text that one of Jinja's own loaders finds under this name, or `GAP`."""
    loader = environment.loader
    if MARK in name or all(type(loader) is not imported(f"jinja2.loaders:{n}") for n in _LOADERS):
        return GAP
    try:
        return str(loader.get_source(environment, name)[0])
    except (OSError, ValueError):
        return GAP


def _kind(node: Any) -> str:
    return type(node).__name__


class Rendering:
    def __init__(
        self,
        m: Interpreter,
        environment: Any,
        given: Record,
        at: ast.AST | None,
        own: Iterable[str],
    ) -> None:
        self._m, self._environment, self._given, self._at = m, environment, given, at
        self._own = {*own, *_IMPLICIT}  # And each name that the template binds, anywhere.
        self._blocks: dict[str, Any] = {}
        self._included = 0
        self.names: set[str] = set()  # All that it mentions.
        policy = environment.undefined
        self._is_strict = inherits(policy, "jinja2.runtime:StrictUndefined")
        self._is_stock = policy is imported("jinja2.runtime:Undefined")

    def template(self, tree: Any) -> None:
        parent = None
        for node in tree.find_all(imported("jinja2.nodes:Node")):
            kind = _kind(node)
            if kind == "Name":
                (self.names if node.ctx == "load" else self._own).add(node.name)
            elif kind in ("Macro", "Import"):
                self._own.add(node.name if kind == "Macro" else node.target)
            elif kind == "FromImport":
                self._own.update(each if type(each) is str else each[1] for each in node.names)
            elif kind == "Block":
                self._blocks.setdefault(node.name, node)
            elif kind == "Extends":
                parent = node
        if parent is None:
            self._run(tree.body)
        else:
            self._include(parent.template)

    def _include(self, name: Any) -> None:
        self._included += 1
        if _kind(name) == "Const" and self._included <= _MOST_INCLUDED:
            try:
                tree = self._environment.parse(loaded_source(self._environment, str(name.value)))
            except imported("jinja2.exceptions:TemplateSyntaxError"):
                return
            self.template(tree)

    def _run(self, body: Iterable[Any]) -> None:
        for node in body:
            kind = _kind(node)
            if kind == "Output":
                for each in node.nodes:
                    self._use(each, Demand.SHOWN)
            elif kind == "If":
                self._if([node, *node.elif_], node.else_)
            elif kind == "For":
                has_items = self._test(node.iter)
                self._either(None if node.test else has_items, lambda: self._run(node.body))
            elif kind == "Block":
                self._run(self._blocks[node.name].body)
            elif kind == "Include" and node.with_context:
                self._include(node.template)
            elif kind in ("FilterBlock", "Scope", "ScopedEvalContextModifier", "With"):
                self._run(node.body)

    def _if(self, branches: list[Any], otherwise: list[Any]) -> None:
        if not branches:
            return self._run(otherwise)
        first, *rest = branches
        test = self._test(first.test)
        self._either(test, lambda: self._run(first.body), lambda: self._if(rest, otherwise))

    def _either(
        self, test: Term | None, yes: Callable[[], object], no: Callable[[], object] = lambda: None
    ) -> None:
        def run(side: Callable[[], object]) -> Term:
            side()
            return NONE

        if test is not None:
            self._m.spend(1)
            self._m.branch(test, lambda: run(yes), lambda: run(no))

    def _test(self, node: Any) -> Term | None:
        self._use(node, Demand.TESTED)
        return self._truth(node)

    def _truth(self, node: Any) -> Term | None:
        """None if it is not understood."""
        kind = _kind(node)
        if kind == "Not":
            return (inner := self._truth(node.node)) and negate(inner)
        if kind in ("And", "Or"):
            left, right = self._truth(node.left), self._truth(node.right)
            return left and right and (all_of if kind == "And" else any_of)((left, right))
        subject = node.node if kind == "Test" else node.expr if kind == "Compare" else node
        if _kind(subject) != "Name" or subject.name in self._own:
            return None
        held = values.peek(self._m, self._given, subject.name)
        is_there, value = negate(algebra.is_absent(held)), values.present(held)
        if kind == "Name":
            return (
                is_there if is_there is FALSE else all_of((is_there, values.test(self._m, value)))
            )
        if kind == "Test":
            return {"defined": is_there, "undefined": negate(is_there)}.get(node.name)
        operator, other = node.ops[0].op, node.ops[0].expr
        if node.ops[1:] or operator not in ("eq", "ne") or _kind(other) != "Const":
            return None
        is_equal = algebra.equal(values.freeze(self._m, value), const(other.value))
        is_equal = all_of((is_there, is_equal))
        return is_equal if operator == "eq" else negate(is_equal)

    def _use(self, node: Any, demand: Demand) -> None:
        kind = _kind(node)
        if kind == "Name":
            self._name(node.name, demand)
        elif kind in ("Getattr", "Getitem", "Call"):
            self._use(node.node, Demand.OPENED)
        elif kind == "Filter" and node.name not in ("d", "default"):
            self._use(node.node, demand if demand is Demand.SHOWN else Demand.TESTED)
        elif kind in ("Filter", "Test") and _kind(node.node) != "Name":
            self._use(node.node, Demand.TESTED)
        elif kind == "CondExpr":
            yes, no = node.expr1, node.expr2
            test = self._test(node.test)
            self._either(test, lambda: self._use(yes, demand), lambda: self._use(no, demand))
        elif kind in ("And", "Or"):
            test = self._test(node.left)
            goes_on = test if kind == "And" else test and negate(test)
            self._either(goes_on, lambda: self._use(node.right, demand))
        elif kind in ("Not", "Compare"):
            self._use(node.node if kind == "Not" else node.expr, Demand.TESTED)
        elif kind == "Concat" or kind in _ARITHMETIC:
            for each in node.iter_child_nodes():
                self._use(each, demand if kind == "Concat" else Demand.OPENED)

    def _name(self, name: str, demand: Demand) -> None:
        m, given = self._m, self._given
        if name in self._own:
            return
        if self._is_strict or (self._is_stock and demand is Demand.OPENED):
            variables.required(
                m, given, name, self._at, imported("jinja2.exceptions:UndefinedError")
            )
        elif self._is_stock and demand is Demand.SHOWN:
            variables.shown(m, given, name, self._at)
