"""Which code in a file builds an app, judged from its source."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from burr_validate.syntax.scopes import Function, Scope, Value, meanings

# A file that has none of these words builds no app, so it need not be parsed.
CLUES = rb"Builder|StateGraph|MessageGraph|create_\w*agent|\.\s*(?:a?build|compile)\s*\("

_MAKERS = {
    "burr": ("ApplicationBuilder", "GraphBuilder"),
    "burr_validate": ("ApplicationBuilder", "GraphBuilder"),
    "langgraph": ("StateGraph", "MessageGraph", "create_react_agent"),
    "langchain": ("create_agent",),
}
_FINISHERS = ("build", "abuild", "compile")
_CHAINED = ("with_", "add_", "set_", "initialize_from")
_WIRING = ("with_actions", "add_node", "add_sequence", "add_conditional_edges", "ToolNode")
_STEP_DECORATORS = ("action", "streaming_action", "pydantic_action", "tool")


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
            if _makes_builder(call.func, home):
                found.origins.add((str(home.file), call.func.end_lineno or call.lineno))
            elif functions := _functions(call.func, home):
                for function in functions:
                    given = bool(call.args or call.keywords)
                    found.factories[function] = found.factories.get(function, False) or given
                    waiting += [(value, function) for value in function.returns]
            elif isinstance(call.func, ast.Attribute) and (
                call.func.attr.startswith(_CHAINED) or call.func.attr in _FINISHERS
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


def _makes_builder(callee: ast.expr, scope: Scope, depth: int = 0) -> bool:
    for meaning in meanings(callee, scope) if depth < 5 else ():
        if isinstance(meaning, str):
            if meaning.rpartition(".")[2] in _MAKERS.get(meaning.partition(".")[0], ()):
                return True
        elif isinstance(meaning, Value) and isinstance(meaning.node, ast.Subscript):
            if _makes_builder(meaning.node.value, meaning.scope, depth + 1):
                return True
        elif isinstance(meaning, Scope) and isinstance(meaning.node, ast.ClassDef):
            home = meaning.parent or meaning
            if any(_makes_builder(base, home, depth + 1) for base in meaning.node.bases):
                return True
    return False


def _builds(call: ast.Call, scope: Scope) -> bool:
    if isinstance(call.func, ast.Attribute) and call.func.attr in _FINISHERS:
        return not _functions(call.func, scope) and bool(trail([call.func.value], scope).origins)
    return _makes_builder(call.func, scope)


@cache
def _builds_itself(scope: Scope) -> bool:
    return any(_builds(call, scope) for call in scope.calls)


def builders_reached(calls: Iterable[ast.Call], scope: Scope) -> set[Scope]:
    """The functions that build an app, among those that these calls may lead to."""
    seen: set[Scope] = set()
    waiting = [(call, scope) for call in calls]
    while waiting:
        call, home = waiting.pop()
        # A function may be handed to another that calls it, as in `typer.run(main)`.
        handed = call.args if last_name(call.func) not in _WIRING else []
        for node in (call.func, *(a for a in handed if isinstance(a, ast.Name))):
            for found in _definitions(node, home):
                is_class = isinstance(found.node, ast.ClassDef)
                for code in found.children if is_class else [found]:
                    starts = not is_class or code.name.endswith("_init__")
                    if starts and code not in seen:
                        seen.add(code)
                        waiting += [(inner, code) for inner in code.calls]
    return set(filter(_builds_itself, seen))


class AppSource(NamedTuple):
    """Code that the loader may run to get an app: a factory, or the `__main__` block."""

    name: str
    line: int
    builders: frozenset[tuple[str, str]]  # The functions, as (file, name), that do the building.


class Survey(NamedTuple):
    on_import: list[int]  # The lines that build on import.
    factories: list[AppSource]
    main: AppSource | None
    main_body: list[ast.stmt]
    builds: bool  # Whether the file's own source builds an app, not only that of its imports.


@cache
def survey(module: Scope) -> Survey:
    main_body = [s for block in module.node.body if _is_main(block) for s in getattr(block, "body")]
    in_main = {node for statement in main_body for node in ast.walk(statement)}
    main_calls = [call for call in module.calls if call in in_main]
    own = [call for call in module.calls if _builds(call, module)]
    lambdas = dict(_lambdas(module, own))
    later = {node for function in lambdas.values() for node in ast.walk(function)}
    on_import = [call.lineno for call in own if call not in in_main and call not in later]

    doers = _keys(builders_reached(main_calls, module))
    if any(call in in_main for call in own):
        doers |= {(str(module.file), "__main__")}
    main = AppSource("__main__", main_body[0].lineno, doers) if doers else None

    nameless = frozenset([(str(module.file), "<lambda>")])
    factories = [AppSource(name, function.lineno, nameless) for name, function in lambdas.items()]
    builds = bool(own)
    steps = _step_names(module)
    for code in _callables(module):
        assert isinstance(code.node, Function)
        if not (trail(code.returns, code).origins or _builds_itself(code) and _adds(code)):
            continue
        if not _is_step(code.node, steps):
            reached = builders_reached(code.calls, code) | set(filter(_builds_itself, [code]))
            factories += [AppSource(code.name, code.node.lineno, _keys(reached))] * bool(reached)
            builds = builds or any(found.module is module for found in reached)
    builds = builds or any(file == str(module.file) for file, _ in doers)
    return Survey(on_import, factories, main, main_body, builds)


def needy_factories(module: Scope) -> set[Scope]:
    """The module's factories that cannot be called without arguments."""
    names = {entry.name for entry in survey(module).factories}
    needy = set()
    for code in module.children:
        if code.name in names and isinstance(code.node, Function):
            given = code.node.args
            if (
                len(given.posonlyargs + given.args) > len(given.defaults)
                or None in given.kw_defaults
            ):
                needy.add(code)
    return needy


def supplies(module: Scope, needy: set[Scope]) -> bool:
    """Whether the module builds an app by giving one of these factories its arguments."""
    found = survey(module)
    entries = [*found.factories, *filter(None, [found.main])]
    reached = _keys(builders_reached(module.calls, module)).union(*(e.builders for e in entries))
    return any(
        not reached.isdisjoint(_keys([factory, *builders_reached(factory.calls, factory)]))
        for factory in needy
    )


def _keys(scopes: Iterable[Scope]) -> frozenset[tuple[str, str]]:
    return frozenset((str(scope.file), scope.name) for scope in scopes)


def _is_main(statement: ast.stmt) -> bool:
    if not (isinstance(statement, ast.If) and isinstance(statement.test, ast.Compare)):
        return False
    test = ast.unparse(statement.test)
    return "__name__" in test and "'__main__'" in test and (" == " in test or " in " in test)


def _adds(code: Scope) -> bool:
    """False for code that only finishes one of its file's builders as it is, in order to run it."""
    for call in code.calls:
        name = last_name(call.func)
        if name in _FINISHERS and _builds(call, code) and isinstance(call.func, ast.Attribute):
            found = trail([call.func.value], code)
            is_local = {file for file, _ in found.origins} == {str(code.file)}
            if call.args or call.keywords or any(found.factories.values()) or not is_local:
                return True
        elif name.startswith(_CHAINED) or _makes_builder(call.func, code):
            return True
    return False


def _lambdas(module: Scope, building: list[ast.Call]) -> Iterator[tuple[str, ast.Lambda]]:
    for name, bound in module.bound.items():
        if isinstance(bound[-1], Value) and isinstance(function := bound[-1].node, ast.Lambda):
            if any(node in building for node in ast.walk(function)):
                yield name, function


def finishes(module: Scope) -> bool:
    """Whether it goes as far as `build` or `compile`, and does not only start a builder."""
    calls = ((call, scope) for scope in module.everything() for call in scope.calls)
    return any(last_name(call.func) in _FINISHERS and _builds(call, scope) for call, scope in calls)


def _callables(module: Scope) -> Iterator[Scope]:
    for child in module.children:
        found = child.children if isinstance(child.node, ast.ClassDef) else [child]
        yield from (code for code in found if isinstance(code.node, Function))


def _step_names(module: Scope) -> set[str]:
    """The names that are handed to a graph as its actions, nodes, routers or tools."""
    names = set()
    for scope in module.everything():
        for call in scope.calls:
            if last_name(call.func) in _WIRING:
                waiting = [*call.args, *(keyword.value for keyword in call.keywords)]
                while waiting:
                    node = waiting.pop()
                    names.add(last_name(node))
                    waiting += getattr(node, "elts", [])
    return names


def _is_step(function: Function, steps: set[str]) -> bool:
    """Whether it runs as part of a graph. Such code may build an app, but must not be called."""
    for decorator in function.decorator_list:
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        if not {*ast.unparse(named).split(".")}.isdisjoint(_STEP_DECORATORS):
            return True
    first = [arg.arg for arg in function.args.args if arg.arg != "self"][:1]
    runs = any(
        isinstance(node, ast.Attribute) and node.attr.endswith(("run", "invoke", "stream"))
        for node in ast.walk(function)
    )
    return function.name in steps or first == ["state"] and runs
