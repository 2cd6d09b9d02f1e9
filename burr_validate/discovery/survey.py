"""Which code in a file builds an app, judged from its source."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from burr_validate.model.span import file_and_cell
from burr_validate.syntax.scopes import Function, Scope, Value, bases, meanings

# A file that has none of these words builds no app, so it need not be parsed.
CLUES = (
    rb"Builder|StateGraph|MessageGraph|langgraph\.func|create_\w*agent"
    rb"|\.\s*(?:a?build|compile)\s*\("
)

MAKERS = {
    "burr": ("ApplicationBuilder", "GraphBuilder"),
    "burr_validate": ("ApplicationBuilder", "GraphBuilder"),
    "langgraph": ("StateGraph", "MessageGraph", "create_react_agent"),
    "langchain": ("create_agent",),
}
FINISHERS = ("build", "abuild", "compile")
_CHAINED = ("with_", "add_", "set_", "initialize_from")
_WIRING = ("with_actions", "add_node", "add_sequence", "add_conditional_edges", "ToolNode")
_STEP_DECORATORS = ("action", "streaming_action", "pydantic_action", "tool")

_Found = TypeVar("_Found")


def _for_each_scope(find: Callable[[Scope], _Found]) -> Callable[[Scope], _Found]:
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
            if _makes_builder(call.func, home):
                found.origins.add((str(home.file), call.func.end_lineno or call.lineno))
            elif functions := _functions(call.func, home):
                for function in functions:
                    given = bool(call.args or call.keywords)
                    found.factories[function] = found.factories.get(function, False) or given
                    waiting += [(value, function) for value in function.returns]
            elif isinstance(call.func, ast.Attribute) and (
                call.func.attr.startswith(_CHAINED) or call.func.attr in FINISHERS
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
            if meaning.rpartition(".")[2] in MAKERS.get(meaning.partition(".")[0], ()):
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
    if isinstance(call.func, ast.Attribute) and call.func.attr in FINISHERS:
        return not _functions(call.func, scope) and bool(trail([call.func.value], scope).origins)
    return _makes_builder(call.func, scope)


@_for_each_scope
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
                for code in _methods(found) if is_class else [found]:
                    starts = not is_class or code.name.endswith("_init__")
                    if starts and code not in seen:
                        seen.add(code)
                        waiting += [(inner, code) for inner in code.calls]
    return set(filter(_builds_itself, seen))


def leads_to_build(scope: Scope) -> bool:
    return _builds_itself(scope) or bool(builders_reached(scope.calls, scope))


def builds_in(statement: ast.stmt, scope: Scope) -> bool:
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return any(_builds(call, scope) for call in calls) or bool(builders_reached(calls, scope))


def _methods(kind: Scope) -> list[Scope]:
    return [method for owner in (kind, *bases(kind)) for method in owner.children]


def _is_abstract(kind: Scope) -> bool:
    methods = {getattr(each.node, "name"): each.node for each in reversed(_methods(kind))}
    decorators = (each for node in methods.values() for each in getattr(node, "decorator_list"))
    return any(last_name(each) == "abstractmethod" for each in decorators)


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


@_for_each_scope
def survey(module: Scope) -> Survey:
    main_body = [s for block in module.node.body if is_main(block) for s in getattr(block, "body")]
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
    for name, code in _callables(module):
        assert isinstance(code.node, Function)
        if not (trail(code.returns, code).origins or _builds_itself(code) and _adds(code)):
            continue
        if not _is_step(code.node, steps):
            reached = builders_reached(code.calls, code) | set(filter(_builds_itself, [code]))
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
        elif isinstance(code.node, ast.ClassDef) and _is_abstract(code):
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
        if name in FINISHERS and _builds(call, code) and isinstance(call.func, ast.Attribute):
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


def _finishes(module: Scope) -> bool:
    calls = ((call, scope) for scope in module.everything() for call in scope.calls)
    return any(last_name(call.func) in FINISHERS and _builds(call, scope) for call, scope in calls)


def _callables(module: Scope) -> Iterator[tuple[str, Scope]]:
    """Its functions and methods. A class has those of an abstract base too, which is never made."""
    for child in module.children:
        if not isinstance(child.node, ast.ClassDef):
            yield child.name, child
            continue
        owners = [child, *filter(_is_abstract, bases(child))]
        methods = {getattr(m.node, "name"): m for owner in reversed(owners) for m in owner.children}
        for name, method in methods.items():
            if isinstance(method.node, Function):
                yield f"{child.name}.{name}", method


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
