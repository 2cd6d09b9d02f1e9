"""What the live app shows and the source does not: uses with no text, and code that is unread."""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property

from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.uses import Namespace, UnreadCode, Use, UseKind
from burr_validate.engine.uses.sites import At
from burr_validate.engine.uses.texts import holds, source_of
from burr_validate.engine.uses.tracer import Tracer, names_in
from burr_validate.frameworks import signatures
from burr_validate.frameworks.roles import EXPRESSION, STATE, TEMPLATE
from burr_validate.model.workflow import Step, Workflow
from burr_validate.project.bindings import argument_for
from burr_validate.project.files import Sources
from burr_validate.project.index import constant_text, last_name
from burr_validate.project.layout import is_installed
from burr_validate.project.values import Code, Context, Definition, Module, ProjectObject
from burr_validate.terms.names import shown
from burr_validate.terms.term import FALSE, key

KEY, STEP = Namespace
_NOWHERE = Span("", 0)
_COMPUTED = "its name is not written out there"
_LIBRARY = "a library's code has its name"
_RUNS = (*signatures.APP, *(f"a{name}" for name in signatures.APP))


class Doubts:
    def __init__(self, tracer: Tracer, workflows: Sequence[Workflow], sources: Sources) -> None:
        self._t, self._workflows = tracer, workflows
        self._steps = [step for workflow in workflows for step in workflow.steps.values()]
        self.reserved = (*workflows[0].semantics.reserved_prefixes, "__root__", "__interrupt__")
        self._reads = [(name, span) for name, span in sources.reads if self._is_key(name)]
        self.steps = {shown(step.name) for step in self._steps if not step.internal}
        names = [name for name, _ in self._reads]
        for workflow in workflows:
            names += [*workflow.known_keys, *workflow.expectations, *workflow.initial]
        for step in self._steps:
            names += [*step.reads, *step.declared_writes, *(each.key for each in step.writes)]
            names += [name for fork in step.forks for r in fork.routes for name in r.reads]
        self.keys = set(filter(self._is_key, names))

    def _is_key(self, name: object) -> bool:
        return type(name) is str and not name.startswith(self.reserved)

    @property
    def has_unknown_labels(self) -> bool:
        roles = (names_in(role) for _, role in self._t.unresolved)
        is_lost = any(role and role.namespace is None and role.is_sure for role in roles)
        return is_lost or bool(self._t.routing)

    def unspelt(self, found: Sequence[Use]) -> Iterator[Use]:
        """The uses that the live app has, and for which no text was found."""
        sinks: dict[str, list[Span]] = {}
        for use, role, sink in self._t.sightings:
            if role.namespace is KEY:
                sinks.setdefault(use.name, []).append(sink)
        owned = {(use.action, use.name) for use in found if use.namespace is KEY}
        touched = {(use.action, use.name) for use in found if use.kind is not UseKind.DECLARE}
        declared = {(use.namespace, use.name) for use in found if use.kind is UseKind.DECLARE}
        tested = {(use.action, use.name) for use, role, _ in self._t.sightings if role.is_condition}
        opaque = {at.action for at, role in self._t.unresolved if role is STATE}

        def lacking(name: str, kind: UseKind, span: Span | None, action: str | None) -> Use:
            is_own = span is not None and not is_installed(span.file)
            return Use(
                name, KEY, kind, span or _NOWHERE, action, (), _COMPUTED if is_own else _LIBRARY
            )

        def is_spelt(name: str, span: Span | None) -> bool:
            return span is not None and any(holds(span, sink) for sink in sinks.get(name, ()))

        for name, span in self._reads:
            if span and not is_spelt(name, span):
                yield lacking(name, UseKind.READ, span, self._step_at(span))
        for step in self._steps:
            action = shown(step.name)
            for name, value, _, place, _ in () if step.children else step.writes:
                if self._is_key(name) and value != key(name) and not is_spelt(name, place):
                    if (action, name) not in touched or action in opaque:
                        yield lacking(name, UseKind.WRITE, place or step.location, action)
            for name, kind in self._declared_by(step):
                if self._is_key(name) and (action, name) not in owned:
                    yield lacking(name, kind, step.location, action)
            for name in (name for f in step.forks for route in f.routes for name in route.reads):
                if self._is_key(name) and not {(action, name), (None, name)} & tested:
                    yield lacking(name, UseKind.READ, step.location, action)
            if not step.internal and (STEP, action) not in declared:
                why = "the call that adds it does not spell its name"
                yield Use(action, STEP, UseKind.DECLARE, step.location or _NOWHERE, action, (), why)
        mentioned = {use.name for use in found if use.kind is UseKind.MENTION}
        for name in sorted(self._wired - mentioned):
            why = "the code that leads to it, or on from it, does not spell its name"
            yield Use(name, STEP, UseKind.MENTION, _NOWHERE, None, (), why)
        for workflow in self._workflows:
            for name in filter(self._is_key, workflow.known_keys):
                if (KEY, name) not in declared:
                    hints = workflow.expectations.get(name, ())
                    use = lacking(name, UseKind.DECLARE, None, None)
                    yield use._replace(type=hints[0].text if hints else "")
        root = self._workflows[0]
        for name in () if root.known_keys else filter(self._is_key, root.initial):
            if (None, name) not in owned:
                why = "the code that gives it its first value does not spell its name"
                yield Use(name, KEY, UseKind.WRITE, _NOWHERE, None, (), why)

    @property
    def _wired(self) -> set[str]:
        """The steps to which a run can go."""
        starts = [workflow.start for workflow in self._workflows if workflow.start]
        routes = (r for step in (*starts, *self._steps) for fork in step.forks for r in fork.routes)
        return {shown(name) for route in routes for name in route.targets} & self.steps

    def _declared_by(self, step: Step) -> Iterator[tuple[str, UseKind]]:
        yield from ((name, UseKind.DECLARE) for name in (*step.reads, *step.declared_writes))
        if step.location is None or is_installed(step.location.file):
            yield from ((chat.key, UseKind.READ) for chat in step.chats if not step.children)

    def _step_at(self, span: Span) -> str | None:
        around = (step for step in self._steps if step.location and holds(step.location, span))
        return next((shown(step.name) for step in around), None)

    def unread(self) -> Iterator[UnreadCode]:
        if self._t.sites.resolver.imports.budget.is_spent:
            for namespace in Namespace:
                yield UnreadCode(None, None, namespace, "there is too much code to read it all")
        for workflow in self._workflows:
            for step in workflow.steps.values():
                yield from self._of_step(step, workflow.semantics.returns_updates)
        yield from self._computed()
        yield from self._look_alikes()

    def _of_step(self, step: Step, can_jump: bool) -> Iterator[UnreadCode]:
        action = shown(step.name)
        for gap in step.gaps:
            span, reason = gap.location or step.location, gap.reason
            if "where it leads" not in reason and "where it jumps" not in reason:
                yield UnreadCode(span, action, KEY, reason)
            if can_jump and (step.unread or step.may_reach):
                yield UnreadCode(span, action, STEP, reason)
        if step.open is not FALSE and not step.gaps and not step.children:
            yield UnreadCode(step.location, action, KEY, "it writes keys that cannot be named")

    def _computed(self) -> Iterator[UnreadCode]:
        """Names that are worked out as the code runs, where the interpreter has not told which."""
        run = [span for _, span in self._reads if span]
        run += [each.location for step in self._steps for each in step.writes if each.location]
        for at, role in self._t.unresolved:
            names, span = names_in(role), at.sink or at.span
            if role is STATE and isinstance(at.node, ast.arg):
                yield from self._from_outside(at)
            elif role is TEMPLATE and not any(holds(each, span) for each in run):
                yield UnreadCode(
                    span, at.action, KEY, "it hands the state to code that may be a prompt"
                )
            elif role is EXPRESSION or not (names and names.is_sure and names.namespace):
                continue
            elif names.namespace is STEP:
                yield UnreadCode(
                    span, at.action, STEP, "it works out a step's name", self._ends(at)
                )
            elif not any(holds(each, span) for each in run) and names.kind is not UseKind.DECLARE:
                yield UnreadCode(span, at.action, KEY, "it works out a key's name")

    def _ends(self, at: At) -> tuple[str, ...] | None:
        """The steps to which a step can lead, if they are known."""
        steps = [step for step in self._steps if shown(step.name) == at.action]
        if not steps or any(step.may_reach for step in steps):
            return None
        routes = (route for step in steps for fork in step.forks for route in fork.routes)
        ends = (end for r in routes for end in (*r.targets, *(r.exit.targets if r.exit else ())))
        return tuple(dict.fromkeys([str(at.action), *map(shown, ends)]))

    def _from_outside(self, parameter: At) -> Iterator[UnreadCode]:
        """An input that is made of a request's model has the names of that model's fields."""
        hint, around = parameter.node.annotation, Context(parameter.scope.parent or parameter.scope)
        for each in self._t.sites.values(parameter.to(hint, around)) if hint else ():
            if isinstance(each, Code) and not self._t.roles.get(each.scope.node):
                fields = (n.target for n in each.scope.node.body if isinstance(n, ast.AnnAssign))
                reason = f"the fields of `{each.scope.name}` are used as keys"
                yield UnreadCode(parameter.span, None, KEY, reason, tuple(map(last_name, fields)))

    @cached_property
    def _spelt(self) -> set[tuple[str, int, int]]:
        spans = (each.span for use, _, _ in self._t.sightings for each in use.spellings)
        return {(span.file, span.end_line, span.end_column) for span in spans}

    def _look_alikes(self) -> Iterator[UnreadCode]:
        """Look-ups and tests of one of the app's names, on values that could not be told."""
        sites = self._t.sites
        for module in sites.modules(*self.keys, *self.steps):
            for node, scope in sites.nodes(module).items():
                name = node.attr if isinstance(node, ast.Attribute) else constant_text(node)
                if name in self.keys or name in self.steps:
                    at = At(node, Context(scope))
                    file, _, _, line, column = span = at.span
                    if self._spelt.isdisjoint([(file, line, column), (file, line, column - 1)]):
                        for namespace, subject in self._subjects(at, name):
                            text = " ".join(source_of(subject).split())[:40]
                            reason = f"it cannot be told whether `{text}` comes from the app"
                            yield UnreadCode(span, None, namespace, reason, (name,))

    def _subjects(self, at: At, name: str) -> Iterator[tuple[Namespace, At]]:
        """What a name is looked up in or compared with, if that may come from the app."""
        holder = self._t.sites.parent(at)
        while isinstance(holder.node, (ast.List, ast.Tuple, ast.Set)):
            holder = self._t.sites.parent(holder)
        node, subject = holder.node, None
        spaces = [KEY] * (name in self.keys) + [STEP] * (name in self.steps)
        if isinstance(at.node, ast.Attribute):
            is_called = isinstance(node, ast.Call) and node.func is at.node
            spaces = [KEY] * (name in self._attributes and not is_called)
            subject = at.node.value
        elif isinstance(node, ast.Subscript) and node.slice is at.node:
            subject = node.value
        elif isinstance(node, ast.Compare):
            subject = node.comparators[0] if node.left is at.node else node.left
            is_look_up = node.left is at.node and isinstance(node.ops[0], (ast.In, ast.NotIn))
            spaces = spaces if is_look_up else [STEP] * (name in self.steps)
        elif isinstance(node, ast.Call) and last_name(node.func) in ("get", "pop", "get_action"):
            subject = getattr(node.func, "value", None) if at.node in node.args[:1] else None
        elif isinstance(node, (ast.Dict, ast.keyword)):
            call = self._t.sites.parent(holder).node
            is_input = (
                isinstance(node, ast.Dict)
                and at.node in node.keys
                and call
                and holder.node in getattr(call, "args", ())[:1]
            )
            is_halt = isinstance(node, ast.keyword) and (node.arg or "").startswith(
                ("halt_", "interrupt_")
            )
            if is_halt or is_input and last_name(call.func) in _RUNS:
                spaces = [STEP] * (name in self.steps) if is_halt else [KEY] * (name in self.keys)
                subject = (
                    getattr(call.func, "value", call.func)
                    if not self._t.roles.get(at.node)
                    else None
                )
        if subject is not None and spaces and self._may_be_ours(at.to(subject)):
            yield from ((namespace, at.to(subject)) for namespace in spaces)

    @cached_property
    def _attributes(self) -> set[str]:
        """The keys that the app's own code takes as attributes."""
        found = (use for use, role, _ in self._t.sightings if not role.is_sure)
        return {
            use.name for use in found if any(e.is_identifier for e in use.spellings)
        } & self.keys

    def _may_be_ours(self, at: At, depth: int = 0) -> bool:
        """Whether it may be a state, a result or a chunk that was not followed, or an app."""
        node, t = at.node, self._t
        if depth > 12:
            return False
        if isinstance(node, (ast.Subscript, ast.Attribute, ast.Await)):
            if t.is_state(node.value):  # It is the value of a key.
                return last_name(node) in t.routing
            known = [
                v for v in t.sites.values(at) if isinstance(v, (Definition, Module, ProjectObject))
            ]
            if known and isinstance(node, ast.Attribute) and last_name(node.value) == "self":
                return any(self._is_ours(at, each, depth) for each in known)
            return self._may_be_ours(at.to(node.value), depth + 1)
        if isinstance(node, ast.Call):
            if entered := t.sites.entered(at):
                returns = (at.to(v, c) for c in entered for v in c.scope.index.returns)
                return any(self._may_be_ours(each, depth + 2) for each in returns)
            if not isinstance(node.func, ast.Attribute):
                is_plain = last_name(node.func) in (
                    "list",
                    "next",
                    "dict",
                    "enumerate",
                    "iter",
                    "anext",
                )
                return is_plain and any(self._may_be_ours(at.to(a), depth + 1) for a in node.args)
            if t.is_state(node.func.value):
                return bool(node.args) and constant_text(node.args[0]) in t.routing
            return self._may_be_ours(at.to(node.func.value), depth + 1)
        if not isinstance(node, ast.Name):
            return False
        if t.roles.get(node):
            return (
                not t.is_state(node)
                and not any(map(names_in, t.roles[node] - {STATE}))
                or depth > 0
            )
        if isinstance(binder := t.sites.local_binder(at), ast.comprehension):
            return self._may_be_ours(at.to(binder.iter), depth + 1)
        bindings, home = ([], at.context) if binder else t.sites.bindings(at)
        for source in (each.source for each in bindings):
            if isinstance(source, ast.expr) and self._may_be_ours(at.to(source, home), depth + 2):
                return True
            if isinstance(source, ast.arg) and self._is_passed_ours(at.to(source, home), depth):
                return True
        return False

    def _is_ours(self, at: At, value: object, depth: int) -> bool:
        is_made = isinstance(value, Definition)
        return is_made and self._may_be_ours(
            at.to(getattr(value, "node"), getattr(value, "context")), depth + 2
        )

    def _is_passed_ours(self, parameter: At, depth: int) -> bool:
        """With no caller in sight, a parameter may be anything that its annotation allows."""
        sites, scope, hint = self._t.sites, parameter.scope, parameter.node.annotation
        if parameter.node is scope.this:
            return False
        calls = (
            [parameter.context]
            if parameter.context.call
            else [
                each
                for call in sites.calls_of(scope)
                for each in sites.entered(call)
                if each.scope is scope
            ]
        )
        for context in calls:
            given, _ = argument_for(parameter.node, context)
            if given and self._may_be_ours(parameter.to(given, context.caller), depth + 2):
                return True
        text = ast.unparse(hint) if hint else "Any"
        return not calls and any(
            word in text.lower() for word in ("any", "dict", "state", "graph", "application")
        )
