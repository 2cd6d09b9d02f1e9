"""Calls that only put a graph together. With known arguments, they are carried out."""

from typing import Any

from burr.core import Condition
from burr.core.graph import GraphBuilder

from burr_validate.interpreter.api import Call, Interpreter, Rows, freeze
from burr_validate.terms.concrete import NotConcrete
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.term import PathCondition, Term, live

_CALLABLES = {
    "burr.core.action": "Action.with_name Condition.expr Condition.safe_expr Condition.when Input "
    "Result bind create_action",
    "burr.core.graph": "GraphBuilder GraphBuilder.build GraphBuilder.with_actions "
    "GraphBuilder.with_graph GraphBuilder.with_transitions",
    "burr_validate.api.builder": "GraphBuilder GraphBuilder.build",
    "burr.core.parallelism": "RunnableGraph RunnableGraph.create",
}


class Assembler:
    def __init__(self) -> None:
        self._made: dict[Term, PathCondition] = {}  # Each object, with the path that made it.

    def models(self) -> Rows:
        paths = (f"{home}:{name}" for home, names in _CALLABLES.items() for name in names.split())
        return dict.fromkeys(paths, self._call)

    def _call(self, m: Interpreter, call: Call) -> Term | None:
        function = call.callee
        if function is Condition.expr and call.args and freeze(m, call.args[0]).op != "const":
            unknown: Any = StandIn()  # The graph's actions can be read all the same.
            return live(Condition([], unknown, name="a text made at run time"))
        try:
            args = [_concrete(m, arg) for arg in call.args]
            keywords = {
                name: _argument(m, value, is_bound=function.__qualname__ == "bind")
                for name, value in call.keywords.entries.items()
            }
            if args and issubclass(type(args[0]), GraphBuilder) and function.__name__ != "build":
                if self._made.get(live(args[0])) != m.conditions:
                    return None  # It is the user's own, or would be changed on one path only.
            result = function(*args, **keywords) if call.complete and call.keywords.closed else None
        except (NotConcrete, ValueError, TypeError, AttributeError):
            return None
        if result is None:
            return None
        self._made.setdefault(live(result), m.conditions)
        return live(result)


def _argument(m: Interpreter, value: Term, is_bound: bool) -> Any:
    try:
        return _concrete(m, value)
    except NotConcrete:
        if not is_bound:
            raise
        return StandIn()


def _concrete(m: Interpreter, value: Term) -> Any:
    value = freeze(m, value)
    if value.op in ("const", "live"):
        held = value.tag.held if value.op == "live" else value.tag
        if type(held).__module__.startswith("burr_validate.interpreter"):
            raise NotConcrete
        return held
    if value.op in ("list", "tuple"):
        return (value.kind or list)(_concrete(m, item) for item in value.args)
    raise NotConcrete
