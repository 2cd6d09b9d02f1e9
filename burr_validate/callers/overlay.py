"""What names and calls do while the interpreter runs code that has not been imported."""

import ast
import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

from burr_validate.callers.classes import DataClasses
from burr_validate.callers.live import is_imported, library_value
from burr_validate.callers.slicing import sliced
from burr_validate.frameworks.hooks import Calls
from burr_validate.frameworks.hooks.arguments import Arguments
from burr_validate.interpreter import api
from burr_validate.interpreter.api import NO_KEYWORDS, Call, Execution, Interpreter, Record, View
from burr_validate.model.scenario import Does, Method
from burr_validate.project.files import Sources
from burr_validate.project.index import Function, last_name, order
from burr_validate.project.resolver import Resolver
from burr_validate.project.values import (
    App,
    Code,
    Context,
    Definition,
    Module,
    ProjectObject,
    Value,
    way_to,
)
from burr_validate.terms.algebra import truthy
from burr_validate.terms.operations import Operation
from burr_validate.terms.symbols import Source
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOCAL,
    TRUE,
    PathCondition,
    Term,
    const,
    leaves,
    live,
    lost,
    mapping,
    parts,
    symbol,
)

_DEEPEST = 4  # Helpers, one inside the other, beyond those that lead to the call.
_CONTAINERS = (ast.Dict, ast.DictComp, ast.List, ast.ListComp, ast.Tuple, ast.Set, ast.BinOp)
_SCALARS = ("str", "int", "float", "bool", "None")
_MAKERS = ("dict", "list", "copy", "deepcopy", "Command", "RunnableConfig")
_RANDOM = ("uuid.uuid1", "uuid.uuid4", "uuid.uuid7", "secrets.token_hex", "secrets.token_urlsafe")
_NO_PARAMETERS = ast.arguments([], [], None, [], [], None, [])


class Tools(NamedTuple):
    resolver: Resolver
    calls: Calls
    classes: DataClasses
    sources: Sources


class CallerOverlay(api.Overlay):
    """Finds names and functions through the resolver, since no caller has been imported."""

    helper_fuel = 200

    def __init__(self, tools: Tools, site: ast.Call, context: Context, method: Method) -> None:
        self._resolver, self._calls, self._classes, _ = tools
        self._framework = self._calls.overlay()
        self._site, self._goal, self._method = site, context, method
        # The call in each context that leads to the site, and the context that it enters.
        self._ways = {each.caller: each for each in context.stack() if each.caller}
        self._contexts: list[Context] = []
        self.helpers_left = 0
        self.is_steered = False
        self._times_visited = 0
        self.visits: list[Arguments] = []
        self.parameters: set[Term] = set()  # What the outermost function is given.
        self.fresh: set[Term] = set()  # Random values, which each run of that code makes anew.

    def models(self) -> api.Rows:
        return self._framework.models()

    def method(self, m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
        return self._framework.method(m, record, name, call)

    def attribute(self, m: Interpreter, record: Record, name: str) -> Term | None:
        return self._framework.attribute(m, record, name)

    def run_root(self, m: Execution, root: Context) -> None:
        scope = root.scope
        if isinstance(scope.node, Function):
            given = {
                each.arg: symbol(source=Source(each, scope.file.path))
                for each in (*scope.parameters, scope.this)
                if each
            }
            self.parameters = {given[each.arg] for each in scope.parameters}
            self._run(m, root, Call([], Record("dict", given)))
        else:
            self._contexts.append(root)
            m.run_statements(scope.file, self._body(root))

    def _focus(self, context: Context) -> ast.Call | None:
        way = self._ways.get(context)
        return self._site if context == self._goal else way.call if way else None

    def _body(self, context: Context) -> list[ast.stmt]:
        return sliced(context.scope, self._focus(context))

    def _run(self, m: Interpreter, context: Context, call: Call) -> Term:
        definition: Any = copy.copy(context.scope.node)
        definition.body = self._body(context)
        if context.call is None:
            names = [ast.arg(name) for name in call.keywords.entries]
            definition.args = ast.arguments([], names, None, [], [], None, [])
        return self._inside(m, context, definition, call)

    def _inside(self, m: Interpreter, context: Context, definition: Any, call: Call) -> Term:
        assert isinstance(m, Execution)
        self._contexts.append(context)
        try:
            return m.run_definition(context.scope.file, definition, call)
        finally:
            self._contexts.pop()

    def value_of(self, m: Interpreter, value: Value) -> Term:
        if isinstance(value, Module) and value.file is None:
            return library_value(value.dotted)
        if isinstance(value, Code) and isinstance(value.scope.node, ast.ClassDef):
            cls = self._classes.live(value.scope)
            return symbol() if cls is None else live(cls)
        if not isinstance(value, Definition) or value.is_opaque or self._is_too_deep():
            return symbol()
        alone = ast.copy_location(ast.Lambda(_NO_PARAMETERS, value.node), value.node)
        return self._inside(m, value.context, alone, Call([], NO_KEYWORDS))

    def _is_too_deep(self) -> bool:
        return len(self._contexts) > len(self._ways) + _DEEPEST

    def _only(self, m: Interpreter, found: Sequence[Value]) -> Term:
        return self.value_of(m, found[0]) if len(found) == 1 else symbol()

    def free_name(self, m: Interpreter, name: str) -> Term | None:
        if not self._is_callers(m):
            return None
        return self._only(m, self._resolver.name(name, self._contexts[-1]))

    def _is_callers(self, m: Interpreter) -> bool:
        """False in a live function, such as the validator of a model."""
        return m.frame.function is None

    def attribute_at(self, m: Interpreter, node: ast.Attribute) -> Term | None:
        if not self._is_callers(m):
            return None
        owners = self._resolver.values(node.value, self._contexts[-1])
        if node.attr == self._calls.STATE and any(type(each) is App for each in owners):
            own = self._resolver.values(getattr(self._site.func, "value"), self._goal)
            return self._state_of_app(m, owners == own)
        if owners and all(map(self._has_no_term, owners)):
            return self._only(m, self._resolver.values(node, self._contexts[-1]))
        return None

    def _state_of_app(self, m: Interpreter, is_own: bool) -> Term:
        return self._state(m) if self._method.does is Does.WRITE_SAVED else symbol()

    def _has_no_term(self, owner: Value) -> bool:
        if isinstance(owner, Code) and isinstance(owner.scope.node, ast.ClassDef):
            return self._classes.live(owner.scope) is None
        if isinstance(owner, ProjectObject):
            return owner.call is None or self._classes.live(owner.cls) is None
        return isinstance(owner, Module) and (owner.file is not None or not is_imported(owner))

    def _state(self, m: Interpreter) -> Term:
        style: Any = "immutable" if self._calls.STATE else "dict"
        return m.allocate(Record(style, {}, View(), TRUE))

    def call_at(self, m: Interpreter, node: ast.Call) -> Term | None:
        if not self._is_callers(m):
            return None
        context, callee = self._contexts[-1], node.func
        if node is self._site and context == self._goal:
            return self._visit(m, api.arguments(m, node))
        if (way := self._ways.get(context)) and way.call is node:
            return self._run(m, way, _with_self(way, api.arguments(m, node)))
        if isinstance(callee, ast.Attribute) and callee.attr in self._calls.METHODS:
            if any(type(each) is App for each in self._resolver.values(callee.value, context)):
                if way and way.call and way.call in ast.walk(callee):  # As in `load().run()`.
                    api.evaluate(m, callee.value)
                return self._other_call(m, callee.attr, node)
        found = self._resolver.values(callee, context)
        if len(found) == 1 and isinstance(code := found[0], Code):
            if isinstance(code.scope.node, Function):
                return self._helper(m, Context(code.scope, node, context, code.this, code.outer))
            if self._classes.live(code.scope):
                return None
        elif len(found) == 1 and isinstance(found[0], Module) and found[0].dotted in _RANDOM:
            value = symbol(source=m.source(node))
            if any(context.scope is each.scope for each in self._goal.stack()) or context.call:
                self.fresh.add(value)
            return value
        elif found and all(isinstance(each, (Module, Definition)) for each in found):
            return None
        elif isinstance(callee, ast.Attribute):
            receiver = api.evaluate(m, callee.value)
            if all(each.op not in ("symbol", "lost", "attr") for each in leaves(receiver)):
                return api.call_on(m, receiver, callee, api.arguments(m, node))
            m.watch(Operation.ATTRIBUTE, receiver, callee, const(callee.attr))
        return _unread(m, api.arguments(m, node))

    def _other_call(self, m: Interpreter, name: str, node: ast.Call) -> Term:
        """The state that another call returns matters only as what a write starts from."""
        way = self._ways.get(self._contexts[-1])
        if way and any(each is way.call for each in ast.walk(node.func)):
            api.evaluate(m, getattr(node.func, "value"))
        if self._method.does is not Does.WRITE_SAVED:
            return symbol()
        method = self._calls.METHODS[name]
        return self._calls.result_of(method, Arguments((), {}), self._state(m)) or symbol()

    def _helper(self, m: Interpreter, context: Context) -> Term:
        assert context.call is not None
        call = api.arguments(m, context.call)
        is_running = any(each.scope is context.scope for each in self._contexts)
        if is_running or self._is_too_deep() or not self._is_worth_reading(m, context, call):
            return _unread(m, call)
        self.helpers_left -= 1
        before, result = m.checkpoint(), list[Term]()
        call_with_self = _with_self(context, call)
        with m.budget.limited_to(self.helper_fuel):
            if api.attempt(lambda: result.append(self._run(m, context, call_with_self))):
                m.roll_back(before)
        return result[0] if result else _unread(m, call)

    def _may_read(self, context: Context) -> bool:
        return self.helpers_left > 0 and not self._resolver.is_wrapped(context.scope)

    def _is_worth_reading(self, m: Interpreter, context: Context, call: Call) -> bool:
        """Whether the helper is handed a dict or list, or may make one, or gives a constant."""
        assert context.call is not None and context.caller is not None
        if not self._may_read(context):
            return False
        if any(value.flags & LOCAL for value in call.values()):
            return True
        returns = context.scope.index.returns
        declared = getattr(context.scope.node, "returns")
        if not returns or declared and ast.unparse(declared).partition(" ")[0] in _SCALARS:
            return len(returns) == 1 and isinstance(returns[0], (ast.Constant, ast.Name))
        made = self._resolver.values(context.call, context.caller)
        nodes = [each.node if isinstance(each, Definition) else None for each in made]
        return (
            all(isinstance(node, ast.Constant) for node in nodes)
            or any(isinstance(node, _CONTAINERS) for node in nodes)
            or any(isinstance(node, ast.Call) and last_name(node.func) in _MAKERS for node in nodes)
            or any(type(each) is ProjectObject and self._classes.live(each.cls) for each in made)
        )

    def _visit(self, m: Interpreter, call: Call) -> Term:
        named = {name: _plain(m, value) for name, value in call.keywords.entries.items()}
        given = Arguments(
            [_plain(m, value) for value in call.args[: None if call.complete else -1]],
            {name: value for name, value in named.items() if value is not ABSENT},
            call.complete and call.keywords.closed,
            self._times_visited,
            m.conditions,
        )
        self._times_visited += 1
        self.visits += _alternatives(given)
        self.is_steered |= _is_steered(m.conditions, [*given.args, *named.values()])
        places = (scope.index.places[each] for scope, each in way_to(self._site, self._goal))
        if self._method.yields and not any(order(it, it).may_precede for it in places):
            m.fail()  # The loop over a stream is long, and tells nothing of the arguments.
        is_first = self._times_visited == 1
        return is_first and self._calls.result_of(self._method, given, self._state(m)) or symbol()


def _with_self(context: Context, call: Call) -> Call:
    return call._replace(args=[symbol(), *call.args]) if context.scope.this else call


def _unread(m: Interpreter, call: Call) -> Term:
    """Code of the project's that is not followed may fill any dict that it is given."""
    for value in call.values():
        record = api.record_of(m, value) if value.op == "ref" else None
        if record is not None and record.style == "dict" and record.view is None:
            api.call_method(m, value, "update", Call([lost()], NO_KEYWORDS))
    return symbol()


def _plain(m: Interpreter, value: Term) -> Term:
    """An argument as it is now. A key that it has on some paths counts as there."""
    record = api.record_of(m, value)
    if record is not None and record.style == "immutable" and record.open is FALSE:
        return mapping({name: symbol() for name in record.entries})  # What it changes.
    value = api.freeze(m, value)
    if value.op != "dict":
        return value
    items = ((name, item) for name, item in zip(value.tag, value.args) if item is not ABSENT)
    return mapping({name: symbol() if ABSENT in leaves(item) else item for name, item in items})


def _alternatives(given: Arguments) -> list[Arguments]:
    """A call that passes either a command or a state is two calls."""
    for number, value in enumerate(given.args):
        if options := _commands_or_states(value):
            before, after = given.args[:number], given.args[number + 1 :]
            return [given._replace(args=[*before, each, *after]) for each in options]
    for name, value in given.keywords.items():
        if options := _commands_or_states(value):
            return [given._replace(keywords={**given.keywords, name: each}) for each in options]
    return [given]


def _commands_or_states(value: Term) -> list[Term]:
    options = leaves(value)
    return options if options[1:] and any(each.op == "object" for each in options) else []


def _is_steered(conditions: PathCondition, values: Sequence[Term]) -> bool:
    given = {item for value in values if value.op == "dict" for item in value.args}
    given = {item for item in given if item.op != "const"}
    plain = set(map(truthy, given))  # That it is not empty says little.
    return any(test not in plain and given.intersection(parts(test)) for test in conditions)
