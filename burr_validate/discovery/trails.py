"""Follows calls and assignments in the source, to the code that makes or finishes a builder."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakKeyDictionary

from burr_validate.project.scopes import Function, Scope, Value, bases, meanings

MAKERS = {
    "burr": ("ApplicationBuilder", "GraphBuilder"),
    "burr_validate": ("ApplicationBuilder", "GraphBuilder"),
    "langgraph": ("StateGraph", "MessageGraph", "create_react_agent"),
    "langchain": ("create_agent",),
}
FINISHERS = ("build", "abuild", "compile")
CHAINED = ("with_", "add_", "set_", "initialize_from")
WIRING = ("with_actions", "add_node", "add_sequence", "add_conditional_edges", "ToolNode")

_Found = TypeVar("_Found")


def for_each_scope(find: Callable[[Scope], _Found]) -> Callable[[Scope], _Found]:
    """Keeps each answer for as long as the workspace keeps its scope."""
    answers: WeakKeyDictionary[Scope, _Found] = WeakKeyDictionary()

    def answer(scope: Scope) -> _Found:
        if scope not in answers:
            answers[scope] = find(scope)
        return answers[scope]

    return answer


@dataclass
class Trail:
    """The way back from an expression to the builders that it comes from."""

    origins: set[tuple[str, int]] = field(default_factory=set)
    factories: dict[Scope, bool] = field(default_factory=dict)  # With: was it given arguments?
    calls: set[ast.Call] = field(default_factory=set)


def trail(nodes: Iterable[ast.expr], scope: Scope) -> Trail:
    found = Trail()
    waiting = [(node, scope) for node in nodes]
    while waiting:
        for meaning in meanings(*waiting.pop()):
            if not isinstance(meaning, Value):
                continue
            call, home = meaning
            if not isinstance(call, ast.Call) or call in found.calls:
                continue
            found.calls.add(call)
            if makes_builder(call.func, home):
                found.origins.add((str(home.file), call.func.end_lineno or call.lineno))
            elif functions := _functions(call.func, home):
                for function in functions:
                    given = bool(call.args or call.keywords)
                    found.factories[function] = found.factories.get(function, False) or given
                    waiting += [(value, function) for value in function.returns]
            elif isinstance(call.func, ast.Attribute) and (
                call.func.attr.startswith(CHAINED) or call.func.attr in FINISHERS
            ):
                waiting.append((call.func.value, home))
            elif call.args and last_name(call.func) in ("guard", "run"):  # As in `asyncio.run`.
                waiting.append((call.args[0], home))
    return found


def last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _definitions(node: ast.expr, scope: Scope) -> list[Scope]:
    return [m for m in meanings(node, scope) if isinstance(m, Scope) and m.parent]


def _functions(node: ast.expr, scope: Scope) -> list[Scope]:
    return [found for found in _definitions(node, scope) if isinstance(found.node, Function)]


def makes_builder(callee: ast.expr, scope: Scope, depth: int = 0) -> bool:
    for meaning in meanings(callee, scope) if depth < 5 else ():
        if isinstance(meaning, str):
            if meaning.rpartition(".")[2] in MAKERS.get(meaning.partition(".")[0], ()):
                return True
        elif isinstance(meaning, Value) and isinstance(meaning.node, ast.Subscript):
            if makes_builder(meaning.node.value, meaning.scope, depth + 1):
                return True
        elif isinstance(meaning, Scope) and isinstance(meaning.node, ast.ClassDef):
            home = meaning.parent or meaning
            if any(makes_builder(base, home, depth + 1) for base in meaning.node.bases):
                return True
    return False


def is_build(call: ast.Call, scope: Scope) -> bool:
    if isinstance(call.func, ast.Attribute) and call.func.attr in FINISHERS:
        return not _functions(call.func, scope) and bool(trail([call.func.value], scope).origins)
    return makes_builder(call.func, scope)


@for_each_scope
def builds_itself(scope: Scope) -> bool:
    return any(is_build(call, scope) for call in scope.calls)


def builders_reached(calls: Iterable[ast.Call], scope: Scope) -> set[Scope]:
    """The functions that build an app, among those that these calls may lead to."""
    seen: set[Scope] = set()
    waiting = [(call, scope) for call in calls]
    while waiting:
        call, home = waiting.pop()
        # A function may be handed to another that calls it, as in `typer.run(main)`.
        handed = call.args if last_name(call.func) not in WIRING else []
        for node in (call.func, *(a for a in handed if isinstance(a, ast.Name))):
            for found in _definitions(node, home):
                is_class = isinstance(found.node, ast.ClassDef)
                for code in _methods(found) if is_class else [found]:
                    starts = not is_class or code.name.endswith("_init__")
                    if starts and code not in seen:
                        seen.add(code)
                        waiting += [(inner, code) for inner in code.calls]
    return set(filter(builds_itself, seen))


def leads_to_build(scope: Scope) -> bool:
    return builds_itself(scope) or bool(builders_reached(scope.calls, scope))


def builds_in(statement: ast.stmt, scope: Scope) -> bool:
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return any(is_build(call, scope) for call in calls) or bool(builders_reached(calls, scope))


def _methods(kind: Scope) -> list[Scope]:
    return [method for owner in (kind, *bases(kind)) for method in owner.children]


def is_abstract(kind: Scope) -> bool:
    methods = {getattr(each.node, "name"): each.node for each in reversed(_methods(kind))}
    decorators = (each for node in methods.values() for each in getattr(node, "decorator_list"))
    return any(last_name(each) == "abstractmethod" for each in decorators)
