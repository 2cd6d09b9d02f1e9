"""Which code in a file builds an app, judged from its source."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.diagnostics.span import file_and_cell
from burr_validate.discovery.trails import (
    CHAINED,
    FINISHERS,
    MAKERS,
    WIRING,
    builders_reached,
    builds_itself,
    for_each_scope,
    is_abstract,
    is_build,
    last_name,
    makes_builder,
    trail,
)
from burr_validate.project.scopes import Function, Scope, Value, bases, meanings

# A file that has none of these words builds no app, so it need not be parsed.
CLUES = (
    rb"Builder|StateGraph|MessageGraph|langgraph\.func|create_\w*agent"
    rb"|\.\s*(?:a?build|compile)\s*\("
)
_STEP_DECORATORS = ("action", "streaming_action", "pydantic_action", "tool")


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
    workflows: list[str]  # The functions under LangGraph's `@entrypoint`, which have no graph.
    finishes: bool  # Whether it goes as far as `build` or `compile`, and does not only start.
    libraries: set[str]  # The packages whose builders and prebuilt agents it calls.


def survey_of(modules: Sequence[Scope]) -> Survey:
    """Of a file. A notebook has a scope for each cell, and runs its `__main__` blocks with them."""
    found = [survey(module) for module in modules]
    if len(found) == 1 and not file_and_cell(str(modules[0].file))[1]:
        return found[0]
    return Survey(
        [line for each in found for line in each.on_import],
        list({entry.name: entry for each in found for entry in each.factories}.values()),
        None,
        [],
        any(each.builds for each in found),
        [name for each in found for name in each.workflows],
        any(each.finishes for each in found),
        {name for each in found for name in each.libraries},
    )


@for_each_scope
def survey(module: Scope) -> Survey:
    main_body = [s for block in module.node.body if is_main(block) for s in getattr(block, "body")]
    in_main = {node for statement in main_body for node in ast.walk(statement)}
    main_calls = [call for call in module.calls if call in in_main]
    own = [call for call in module.calls if is_build(call, module)]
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
    for name, code in _callables(module):
        assert isinstance(code.node, Function)
        if not (trail(code.returns, code).origins or builds_itself(code) and _adds(code)):
            continue
        if not _is_step(code.node, steps):
            reached = builders_reached(code.calls, code) | set(filter(builds_itself, [code]))
            factories += [AppSource(name, code.node.lineno, _keys(reached))] * bool(reached)
            builds = builds or any(found.module is module for found in reached)
    builds = builds or any(file == str(module.file) for file, _ in doers)
    workflows = [child.name for child in module.children if _is_workflow(child)]
    finishes, libraries = _finishes(module), _libraries(module)
    return Survey(on_import, factories, main, main_body, builds, workflows, finishes, libraries)


def _libraries(module: Scope) -> set[str]:
    calls = ((call, scope) for scope in module.everything() for call in scope.calls)
    return {
        name.partition(".")[0]
        for call, scope in calls
        if any(last_name(call.func) in names for names in MAKERS.values())
        for name in meanings(call.func, scope)
        if isinstance(name, str)
    }


def _is_workflow(code: Scope) -> bool:
    calls = (each for each in getattr(code.node, "decorator_list") if isinstance(each, ast.Call))
    named = (each.func for each in calls if last_name(each.func) == "entrypoint")
    return any("langgraph.func.entrypoint" in meanings(each, code.module) for each in named)


def needy_factories(module: Scope) -> set[Scope]:
    """The module's factories that cannot be called without arguments, or without a subclass."""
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
        elif isinstance(code.node, ast.ClassDef) and is_abstract(code):
            needy.update(method for method in code.children if method.name in names)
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


def is_main(statement: ast.stmt) -> bool:
    if not (isinstance(statement, ast.If) and isinstance(statement.test, ast.Compare)):
        return False
    test = ast.unparse(statement.test)
    return "__name__" in test and "'__main__'" in test and (" == " in test or " in " in test)


def _adds(code: Scope) -> bool:
    """False for code that only finishes one of its file's builders as it is, in order to run it."""
    for call in code.calls:
        name = last_name(call.func)
        if name in FINISHERS and is_build(call, code) and isinstance(call.func, ast.Attribute):
            found = trail([call.func.value], code)
            is_local = {file for file, _ in found.origins} == {str(code.file)}
            if call.args or call.keywords or any(found.factories.values()) or not is_local:
                return True
        elif name.startswith(CHAINED) or makes_builder(call.func, code):
            return True
    return False


def _lambdas(module: Scope, building: list[ast.Call]) -> Iterator[tuple[str, ast.Lambda]]:
    for name, bound in module.bound.items():
        if isinstance(bound[-1], Value) and isinstance(function := bound[-1].node, ast.Lambda):
            if any(node in building for node in ast.walk(function)):
                yield name, function


def _finishes(module: Scope) -> bool:
    calls = ((call, scope) for scope in module.everything() for call in scope.calls)
    return any(last_name(call.func) in FINISHERS and is_build(call, scope) for call, scope in calls)


def _callables(module: Scope) -> Iterator[tuple[str, Scope]]:
    """Its functions and methods. A class has those of an abstract base too, which is never made."""
    for child in module.children:
        if not isinstance(child.node, ast.ClassDef):
            yield child.name, child
            continue
        owners = [child, *filter(is_abstract, bases(child))]
        methods = {getattr(m.node, "name"): m for owner in reversed(owners) for m in owner.children}
        for name, method in methods.items():
            if isinstance(method.node, Function):
                yield f"{child.name}.{name}", method


def _step_names(module: Scope) -> set[str]:
    """The names that are handed to a graph as its actions, nodes, routers or tools."""
    names = set()
    for scope in module.everything():
        for call in scope.calls:
            if last_name(call.func) in WIRING:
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
