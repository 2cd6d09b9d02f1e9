"""Look-ups and tests of one of an app's names, on values whose role was not found."""

import ast
from collections.abc import Collection, Iterator

from burr_validate.diagnostics.uses import Namespace, UnreadCode
from burr_validate.engine.uses.sites import DISPLAYS, At
from burr_validate.engine.uses.texts import source_of
from burr_validate.engine.uses.tracer import Tracer
from burr_validate.frameworks.signatures import APP_METHODS
from burr_validate.project.bindings import argument_for
from burr_validate.project.index import Import, constant_text, last_name
from burr_validate.project.values import (
    Context,
    Definition,
    ProjectObject,
    Unresolved,
    builder_place,
)

KEY, STEP = Namespace
_DEEPEST = 14
_LOOK_UPS = ("get", "pop", "get_action")
_HANDING_ON = ("list", "next", "dict", "enumerate", "iter", "anext", "getattr")
# An annotation without one of these words allows no state, result or app.
_OPEN_TYPES = ("any", "dict", "mapping", "state", "graph", "application", "runnable", "pregel")


class LookAlikes:
    def __init__(self, tracer: Tracer, keys: Collection[str], steps: Collection[str]) -> None:
        self._t, self._sites, self._names = tracer, tracer.sites, {KEY: keys, STEP: steps}
        spelt = (each.span for use, _, _ in tracer.sightings for each in use.spellings)
        self._ends = {(span.file, *span[3:]) for span in spelt}
        self._attributes = tracer.attributes.intersection(keys)

    def doubts(self) -> Iterator[UnreadCode]:
        names = {*self._names[KEY], *self._names[STEP]}
        for module in self._sites.modules(*names):
            for node, scope in self._sites.nodes(module).items():
                name = node.attr if isinstance(node, ast.Attribute) else constant_text(node)
                if name and name in names:
                    yield from self._doubts_at(At(node, Context(scope)), name)

    def _doubts_at(self, at: At, name: str) -> Iterator[UnreadCode]:
        file, _, _, line, column = at.span
        if self._ends.isdisjoint([(file, line, column), (file, line, column - 1)]):
            subject, namespaces = self._subject(at, name)
            namespaces = [each for each in namespaces if name in self._names[each]]
            if subject and namespaces and self._may_be_ours(at.to(subject), 0):
                text = " ".join(source_of(at.to(subject)).split())[:40]
                reason = f"it cannot be told whether `{text}` comes from the app"
                yield from (UnreadCode(at.span, None, each, reason, (name,)) for each in namespaces)

    def _subject(self, at: At, name: str) -> tuple[ast.expr | None, list[Namespace]]:
        """What a name is looked up in, compared with or given to, and what it may be there."""
        holder = self._sites.parent(at)
        if isinstance(at.node, ast.Attribute):
            is_called = getattr(holder.node, "func", None) is at.node
            return at.node.value, [KEY] * (name in self._attributes and not is_called)
        while isinstance(holder.node, DISPLAYS):
            holder = self._sites.parent(holder)
        node, outer = holder.node, self._sites.parent(holder).node
        if isinstance(node, ast.Subscript) and node.slice is at.node:
            return node.value, [KEY, STEP]
        if isinstance(node, ast.Compare):
            is_look_up = node.left is at.node and isinstance(node.ops[0], (ast.In, ast.NotIn))
            other = node.comparators[0] if node.left is at.node else node.left
            return other, [KEY, STEP] if is_look_up else [STEP]
        if isinstance(node, ast.MatchValue):
            match = next(each for each in self._sites.around(at) if isinstance(each, ast.Match))
            return match.subject, [STEP]
        if isinstance(node, ast.Call) and last_name(node.func) in _LOOK_UPS:
            return getattr(node.func, "value", None), [KEY, STEP] * (at.node in node.args[:1])
        if isinstance(node, ast.Dict) and at.node in node.keys:
            return self._given_to(holder, 0), [KEY]
        if isinstance(outer, ast.Call) and last_name(outer.func) in APP_METHODS:
            is_step = (getattr(node, "arg", "") or "").startswith(("halt_", "interrupt_", "as_"))
            return getattr(outer.func, "value", None), [STEP] * is_step
        return None, []

    def _given_to(self, value: At, depth: int) -> ast.expr | None:
        """The object whose run method is given this value, at once or through a variable."""
        holder = self._sites.parent(value)
        node = holder.node
        if isinstance(node, ast.keyword) and node.arg in ("input", "values"):
            node = self._sites.parent(holder).node
        if isinstance(node, ast.Call) and last_name(node.func) in APP_METHODS:
            return getattr(node.func, "value", None)
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and not depth:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            uses = self._sites.references(last_name(target), value)
            own = (each for each in uses if each.scope is value.scope)
            return next(filter(None, (self._given_to(each, 1) for each in own)), None)
        return None

    def _may_be_ours(self, at: At, depth: int) -> bool:
        """Whether it may be the app, or a state, a result or a chunk of it."""
        node, t = at.node, self._t
        if depth > _DEEPEST or not self._sites.resolver.imports.budget.allows(1):
            return False
        if self._is_app(at):
            return True
        base = getattr(node.func if isinstance(node, ast.Call) else node, "value", None)
        if isinstance(node, (ast.Subscript, ast.Attribute, ast.Call)) and t.is_state(base):
            key = node.args[0] if isinstance(node, ast.Call) and node.args else node
            name = constant_text(key) or last_name(key)
            is_key = isinstance(node, (ast.Subscript, ast.Call)) or name in self._names[KEY]
            return name in t.routing or not is_key  # What is stored under a key is no state.
        if node in t.given:
            return not t.is_state(node) or depth > 0  # All look-ups in a state have been found.
        return any(self._may_be_ours(each, depth + 1) for each in self._sources(at)) or (
            self._is_unknown(at)
        )

    def _is_app(self, at: At) -> bool:
        return any(builder_place(each) in self._t.own for each in self._sites.values(at))

    def _is_unknown(self, at: At) -> bool:
        node = at.node
        if isinstance(node, ast.Call):
            return isinstance(node.func, (ast.Call, ast.Subscript)) and not self._sites.entered(at)
        if isinstance(node, ast.arg):
            text = ast.unparse(node.annotation).lower() if node.annotation else "any"
            is_open = any(word in text for word in _OPEN_TYPES) and node is not at.scope.this
            return is_open and not self._sites.callers(at.context)
        if not isinstance(node, ast.Attribute):
            return False
        owners, found = self._sites.values(at.to(node.value)), self._sites.values(at)
        is_method = getattr(self._sites.parent(self._sites.parent(at)).node, "func", None)
        is_run = is_method is not None and last_name(is_method) in APP_METHODS
        is_unknown = Unresolved.ARGUMENT in found or is_run and Unresolved.ANYTHING in found
        return is_unknown and any(isinstance(each, ProjectObject) for each in owners)

    def _sources(self, at: At) -> Iterator[At]:
        """The values that it is taken from, or made of."""
        node = at.node
        if isinstance(node, ast.Attribute) and last_name(node.value) == "self":
            yield from self._definitions(at)
        elif isinstance(node, (ast.Subscript, ast.Attribute, ast.Await, ast.Starred)):
            yield at.to(node.value)
        elif isinstance(node, (ast.BinOp, ast.BoolOp, ast.IfExp)):
            yield from (at.to(e) for e in ast.iter_child_nodes(node) if isinstance(e, ast.expr))
        elif isinstance(node, ast.Call):
            entered = self._sites.entered(at)
            yield from (at.to(v, each) for each in entered for v in each.scope.index.returns)
            if isinstance(node.func, ast.Attribute) and not entered:
                yield at.to(node.func.value)
            for given in (at.to(each) for each in node.args if not entered):
                if last_name(node.func) in (*_HANDING_ON, "run", "gather") or self._is_app(given):
                    yield given
        elif isinstance(node, ast.arg):
            for context in self._sites.callers(at.context):
                if passed := argument_for(node, context)[0]:
                    yield at.to(passed, context.caller)
        elif isinstance(node, ast.Name):
            binder = self._sites.local_binder(at)
            if isinstance(binder, ast.comprehension):
                yield at.to(binder.iter)
            bindings, home = ([], at.context) if binder else self._sites.bindings(at)
            for source in (each.source for each in bindings):
                if isinstance(source, (ast.expr, ast.arg)):
                    yield at.to(source, home)
                elif isinstance(source, Import):
                    yield from self._definitions(at)

    def _definitions(self, at: At) -> Iterator[At]:
        found = (each for each in self._sites.values(at) if isinstance(each, Definition))
        return (at.to(each.node, each.context) for each in found)
