"""Which code in a file builds an app, judged from its source."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from burr_validate.diagnostics.span import file_and_cell
from burr_validate.discovery.builds import BuildFinder
from burr_validate.discovery.calls import SourceCall, app_calls, is_constructor
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.project.index import Function, Scope, constant_text, last_name
from burr_validate.project.project import Project
from burr_validate.project.values import Builder, Context, Module

NAMED = rf"(?:{'|'.join(sorted({*ANY.maker_names}))}|langgraph\.func)\b"
_HINTED = (
    r"\b\w*(?:Builder|agent)\w*(?=[(\[])"  # It may be a subclass, or another name, of a maker.
)
# A file that has none of these words builds no app, so it need not be parsed.
CLUES = rf"{NAMED}|Builder|create_\w*agent|\.\s*(?:{'|'.join(ANY.finishers)})\s*\(".encode()
_STEP_DECORATORS = ("action", "streaming_action", "pydantic_action", "tool", "task", "entrypoint")


class AppSource(NamedTuple):
    """Code that the loader may run to get an app: a factory, or the `__main__` block."""

    name: str
    line: int
    builders: Mapping[tuple[str, str], Scope | None] = (
        {}
    )  # What does the building, as (file, name).
    scope: Scope | None = None
    app_calls: Sequence[SourceCall] = ()  # Its own, and those of the functions that it defines.


class Survey(NamedTuple):
    on_import: list[int]  # The lines that build on import.
    factories: list[AppSource]
    main: AppSource | None
    main_body: list[ast.stmt]
    builds: bool  # Whether the file's own source builds an app, not only that of its imports.
    workflows: list[str]  # The functions under LangGraph's `@entrypoint`.
    finishes: bool  # Whether it goes as far as `build` or `compile`, and does not only start.
    calls_on_import: list[SourceCall]  # Those that finish an app.
    is_whole: bool = True  # False if there was too much code to follow, so that apps may be missed.

    def builds_after(self, line: int) -> bool:
        entries = [*self.factories, *filter(None, [self.main])]
        return bool(self.workflows) or any(
            it > line for it in (*self.on_import, *(e.line for e in entries))
        )


def survey_of(modules: Sequence[Scope]) -> Survey:
    """Of a file. A notebook has a scope for each cell, and runs its `__main__` blocks with them."""
    found = [survey(module) for module in modules]
    if len(found) == 1 and not file_and_cell(modules[0].file.path)[1]:
        return found[0]
    return Survey(
        [line for each in found for line in each.on_import],
        list({entry.name: entry for each in found for entry in each.factories}.values()),
        None,
        [],
        any(each.builds for each in found),
        [name for each in found for name in each.workflows],
        any(each.finishes for each in found),
        [],  # Each statement of a notebook is run.
        all(each.is_whole for each in found),
    )


def has_app(modules: Sequence[Scope]) -> bool:
    """Whether the file's own source builds one. Most files that hint at it are soon ruled out."""
    if not any(map(_may_build, modules)):
        return False
    found = survey_of(modules)
    return found.builds or bool(found.workflows) or not found.is_whole


def _may_build(module: Scope) -> bool:
    if re.search(NAMED, module.text):
        return True
    finder = BuildFinder.of(module.project)
    names = {*ANY.finishers, *re.findall(_HINTED, module.text)}
    is_found = any(finder.is_build(*each) for each in _calls_named(module, names))
    return is_found or finder.imports.budget.is_spent


def _surveys(project: Project) -> dict[Scope, Survey]:
    return {}


def survey(module: Scope) -> Survey:
    known = module.project.query(_surveys)
    if module not in known:
        known[module] = _survey(module, BuildFinder.of(module.project))
    return known[module]


def _survey(module: Scope, finder: BuildFinder) -> Survey:
    file, index = module.file.path, module.index
    guards = list(filter(is_main, module.node.body))
    main_body = [statement for guard in guards for statement in getattr(guard, "body")]
    in_main = {node for statement in main_body for node in ast.walk(statement)}
    own = [call for call in index.calls if finder.is_build(call, module)]
    lambdas = dict(_lambdas(module, set(own)))
    later = {node for function in lambdas.values() for node in ast.walk(function)}
    on_import = [call.lineno for call in own if call not in in_main and call not in later]

    doers = _keys(finder.builders_reached((c for c in index.calls if c in in_main), module))
    if any(call in in_main for call in own):
        doers[file, "__main__"] = None
    at_top = [call for call in app_calls(module) if call.node not in later] if own else []
    of_main = [call for call in at_top if call.node in in_main]
    main = AppSource("__main__", main_body[0].lineno, doers, None, of_main) if doers else None

    nameless = {(file, "<lambda>"): None}
    factories = [AppSource(name, function.lineno, nameless) for name, function in lambdas.items()]
    builds = bool(own) or any(home == file for home, _ in doers)
    steps = _step_names(module)
    for name, code in _callables(module, finder):
        factory = _factory(name, code, module, steps, finder)
        if factory and all(factory.name != known.name for known in factories):
            factories.append(factory)
            builds = builds or any(it and it.module is module for it in factory.builders.values())
    workflows = [child.name for child in module.children if _is_workflow(child, finder)]
    finishes = any(finder.is_build(*each) for each in _calls_named(module, ANY.finishers))
    top_calls = [call for call in at_top if call not in of_main]
    is_whole = not finder.imports.budget.is_spent
    return Survey(
        on_import, factories, main, main_body, builds, workflows, finishes, top_calls, is_whole
    )


def _factory(
    name: str, code: Scope, home: Scope, steps: set[str], finder: BuildFinder
) -> AppSource | None:
    """A function is one too if it only defines what builds, as a web app's routes do."""
    scopes = list(_outside_steps(code, steps))
    decorating = [it for it in scopes if any(_is_workflow(each, finder) for each in it.children)]
    building = [*filter(finder.builds_itself, scopes), *decorating]
    if not (decorating or any(_adds(it, finder) for it in building) or finder.returns_app(code)):
        return None
    builders = _keys(finder.builders_reached(code.index.calls, code).union(building))
    if not builders or _is_step(code, steps):
        return None
    line = getattr(code.node, "lineno")
    entry = name.rpartition(".")[0] if is_constructor(code) else name
    if code.name != name:  # Each heir of an abstract class has an app of its own.
        heir = next(each for each in home.children if each.name == name.partition(".")[0])
        own = {(home.file.path, entry): None}
        return AppSource(entry, line, builders | own, heir if is_constructor(code) else None)
    calls = [call for each in dict.fromkeys([code, *building]) for call in app_calls(each)]
    return AppSource(entry, line, builders, code, calls)


def _outside_steps(code: Scope, steps: set[str]) -> Iterator[Scope]:
    yield code
    for child in code.children:
        if isinstance(child.node, Function) and not _is_step(child, steps):
            yield from _outside_steps(child, steps)


def _calls_named(module: Scope, names: Collection[str]) -> Iterator[tuple[ast.Call, Scope]]:
    for scope in dict.fromkeys(
        scope for name in sorted(names) for scope in module.mentioning(name)
    ):
        yield from ((call, scope) for call in scope.index.calls if last_name(call.func) in names)


def _is_workflow(code: Scope, finder: BuildFinder) -> bool:
    calls = (each for each in getattr(code.node, "decorator_list") if isinstance(each, ast.Call))
    named = (each.func for each in calls if last_name(each.func) == "entrypoint")
    found = (value for each in named for value in finder.values(each, Context(code.module)))
    return any(isinstance(v, Module) and v.dotted == "langgraph.func.entrypoint" for v in found)


def needy_factories(module: Scope) -> set[Scope]:
    """The module's factories that cannot be called without arguments, or without a subclass."""
    names = {entry.scope.name for entry in survey(module).factories if entry.scope}
    needy, finder = set(), BuildFinder.of(module.project)
    for code in module.children:
        if code.name in names and isinstance(code.node, Function):
            given = code.node.args
            if (
                len(given.posonlyargs + given.args) > len(given.defaults)
                or None in given.kw_defaults
            ):
                needy.add(code)
        elif isinstance(code.node, ast.ClassDef) and finder.is_abstract(code):
            needy.update(method for method in code.children if method.name in names)
    return needy


def supplies(module: Scope, needy: set[Scope]) -> bool:
    """Whether the module builds an app by giving one of these factories its arguments."""
    found, finder = survey(module), BuildFinder.of(module.project)

    def reached_by(scope: Scope) -> frozenset[tuple[str, str]]:
        return frozenset(_keys(finder.builders_reached(scope.index.calls, scope)))

    # The loader gets the arguments of other callers from their source, with no import.
    in_main = {node for statement in found.main_body for node in ast.walk(statement)}
    on_import = [call for call in module.index.calls if call not in in_main]
    reached = {*_keys(finder.builders_reached(on_import, module))}
    reached.update(*(entry.builders for entry in found.factories))
    return any(not reached.isdisjoint({*_keys([each]), *reached_by(each)}) for each in needy)


def _keys(scopes: Iterable[Scope]) -> dict[tuple[str, str], Scope | None]:
    return {(scope.file.path, scope.name): scope for scope in scopes}


def is_main(statement: ast.stmt) -> bool:
    if not (isinstance(statement, ast.If) and isinstance(statement.test, ast.Compare)):
        return False
    parts = list(ast.walk(statement.test))
    names = {getattr(part, "id", None) or constant_text(part) for part in parts}
    return {"__name__", "__main__"} <= names and isinstance(statement.test.ops[0], ast.Eq | ast.In)


def _adds(code: Scope, finder: BuildFinder) -> bool:
    """False for code that only finishes one of its file's builders as it is, in order to run it."""
    context = Context(code)
    for call in code.index.calls:
        name = last_name(call.func)
        if name in ANY.finishers and finder.is_build(call, code):
            found = finder.values(getattr(call.func, "value", call), context)
            builders = [each for each in found if isinstance(each, Builder)]
            if call.args or call.keywords or not all(_is_plain(each, code) for each in builders):
                return True
        elif name.startswith(ANY.chained) or finder.makers(call.func, context):
            return True
    return False


def _is_plain(builder: Builder, code: Scope) -> bool:
    """Whether it is of the same file, and no argument went into it."""
    calls = filter(None, (context.call for context in builder.context.stack()))
    return builder.file == code.file.path and not any(c.args or c.keywords for c in calls)


def _lambdas(module: Scope, building: set[ast.Call]) -> Iterator[tuple[str, ast.Lambda]]:
    for name, bindings in module.index.bindings.items():
        if isinstance(function := bindings[-1].source, ast.Lambda):
            if not building.isdisjoint(ast.walk(function)):
                yield name, function


def _callables(module: Scope, finder: BuildFinder) -> Iterator[tuple[str, Scope]]:
    """Its functions and methods. A class has those of an abstract base too, which is never made."""
    for child in module.children:
        if not isinstance(child.node, ast.ClassDef):
            yield child.name, child
            continue
        _, *bases = finder.classes(child)
        owners = [child, *filter(finder.is_abstract, bases)]
        methods = {getattr(m.node, "name"): m for owner in reversed(owners) for m in owner.children}
        inherited = (m for owner in owners[1:] for m in owner.children if is_constructor(m))
        for method in dict.fromkeys([*methods.values(), *inherited]):  # `super()` may call those.
            name = getattr(method.node, "name")
            if isinstance(method.node, Function):
                yield f"{child.name}.{name}", method


def _step_names(module: Scope) -> set[str]:
    """The names that are handed to a graph as its actions, nodes, routers or tools."""
    names = set()
    for call, _ in _calls_named(module, ANY.takes_bodies):
        waiting = [*call.args, *(keyword.value for keyword in call.keywords)]
        while waiting:
            node = waiting.pop()
            names.add(last_name(node))
            waiting += getattr(node, "elts", [])
    return names


def _is_step(code: Scope, steps: set[str]) -> bool:
    """Whether it runs as part of a graph. Such code may build an app, but must not be called."""
    assert isinstance(function := code.node, Function)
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
