"""What the live app shows and the source does not: uses with no text, and code that is unread."""

import ast
import builtins
from collections.abc import Iterator, Sequence

from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.uses import Namespace, UnreadCode, Use, UseKind
from burr_validate.engine.uses.look_alikes import LookAlikes
from burr_validate.engine.uses.sites import At
from burr_validate.engine.uses.texts import holds
from burr_validate.engine.uses.tracer import Tracer, names_in
from burr_validate.frameworks.roles import EXPRESSION, STATE, TEMPLATE
from burr_validate.model.workflow import Step, Workflow
from burr_validate.project.files import Sources
from burr_validate.project.index import last_name
from burr_validate.project.layout import is_installed
from burr_validate.project.values import Code, Context
from burr_validate.terms.names import shown
from burr_validate.terms.term import FALSE, key

KEY, STEP = Namespace
_NOWHERE = Span("", 0)
_COMPUTED = "its name is not written out there"
_LIBRARY = "a library's code has its name"


def _tested_after(step: Step) -> Iterator[str]:
    """The keys that its conditions name. Burr lists none that has the name of a built-in."""
    for route in (r for fork in step.forks if fork.kind == "transition" for r in fork.routes):
        yield from route.reads
        yield from sorted(route.test.keys & vars(builtins).keys()) if not route.location else ()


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
        stored = (role for roles in self._t.routing.values() for role in roles)
        return any(role and role.namespace is None and role.is_sure for role in (*roles, *stored))

    def unspelt(self, found: Sequence[Use]) -> Iterator[Use]:
        """The uses that the live app has, and for which no text was found."""
        sinks: dict[str, list[Span]] = {}
        for use, role, sink in self._t.sightings:
            if role.namespace is KEY:
                sinks.setdefault(use.name, []).append(sink)
        owned = {(use.action, use.name) for use in found if use.namespace is KEY}
        touched = {(use.action, use.name) for use in found if use.kind is not UseKind.DECLARE}
        listed = {(use.action, use.name) for use in found if use.kind is UseKind.DECLARE}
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
                if self._is_key(name) and (action, name) not in (
                    listed if step.location and kind is UseKind.DECLARE else owned
                ):
                    yield lacking(name, kind, step.location, action)
            for name in _tested_after(step):
                if self._is_key(name) and not {(action, name), (None, name)} & tested:
                    yield lacking(name, UseKind.READ, step.location, action)
            if not step.internal and (STEP, action) not in declared:
                why = "the call that adds it does not spell its name"
                yield Use(action, STEP, UseKind.DECLARE, step.location or _NOWHERE, action, (), why)
        mentioned = {use.name for use in found if use.kind is UseKind.MENTION}
        for name in sorted(self._wired - mentioned - self._t.chained):
            why = "the code that leads to it, or on from it, does not spell its name"
            yield Use(name, STEP, UseKind.MENTION, _NOWHERE, None, (), why)
        for workflow in self._workflows:
            for name in filter(self._is_key, workflow.known_keys):
                if (KEY, name) not in declared:
                    yield lacking(name, UseKind.DECLARE, None, None)
        written = {use.name for use in found if use.kind is UseKind.WRITE}
        for number, workflow in enumerate(self._workflows):
            for name in () if workflow.known_keys else filter(self._is_key, workflow.initial):
                if (None, name) in owned or number and name in written:
                    continue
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
        yield from LookAlikes(self._t, self.keys, self.steps).doubts()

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
        if not steps or self._t.routing or any(step.may_reach for step in steps):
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
