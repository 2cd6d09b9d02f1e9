"""The calls that put an app together and those that run it, told from those of other apps."""

import ast
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from burr_validate.diagnostics.span import Edit, Span
from burr_validate.diagnostics.uses import Spelling
from burr_validate.engine.uses.sites import DISPLAYS, At
from burr_validate.engine.uses.tracer import BuilderPlace, Tracer
from burr_validate.frameworks import signatures
from burr_validate.frameworks.roles import (
    DECLARED_STEP,
    LABELS,
    RUNNER,
    STEPS,
    Callback,
    Each,
    Table,
)
from burr_validate.frameworks.signatures import ACTION, NAMED_NODE, NODE
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.model.workflow import Workflow
from burr_validate.project.index import last_name
from burr_validate.project.values import Code, Definition, ProjectObject, Unresolved, builder_place

_METHODS = [*signatures.BUILDER, *ANY.wiring, *ANY.finishers]
_LINKS = ("with_graph", "with_graphs")
_FURTHEST = 3  # Callers, each of the one before.
_LISTED = "it has the name of its function, which is added as one of a list"


class Assembly:
    def __init__(self, tracer: Tracer) -> None:
        self._t, self._sites = tracer, tracer.sites
        self._calls: dict[BuilderPlace, list[At]] = {}
        self.path_maps: list[tuple[str, list[str]]] = []  # Each label, with the steps it leads to.
        for callee in self._sites.named(*ANY.maker_names, *_METHODS):
            call = self._sites.parent(callee)
            call = self._sites.parent(call) if isinstance(call.node, ast.Subscript) else call
            if isinstance(call.node, ast.Call) and callee.node in ast.walk(call.node.func):
                is_method = last_name(callee.node) in _METHODS and hasattr(callee.node, "value")
                places = self._builders(call.to(callee.node.value) if is_method else call)
                if not places and is_method and last_name(callee.node) not in ANY.finishers:
                    places = {(call.scope.file.path, -getattr(call.scope.node, "lineno", 0))}
                for place in places:
                    self._calls.setdefault(place, []).append(call)

    def _builders(self, at: At, hops: int = 0) -> set[BuilderPlace]:
        values = self._sites.values(at)
        found = set(filter(None, map(builder_place, values)))
        if Unresolved.ARGUMENT in values and hops < _FURTHEST:
            *inner, root = at.context.stack()
            scopes = [
                root.scope,
                *filter(
                    None, [root.scope.owner and self._sites.resolver.initialiser(root.scope.owner)]
                ),
            ]
            for call in (call for scope in scopes for call in self._sites.calls_of(scope)):
                for context in self._sites.entered(call):
                    if context.scope is not root.scope:
                        context = replace(root, this=context.this)
                    for each in reversed(inner):
                        context = replace(each, caller=context)
                    found |= self._builders(at.to(at.node, context), hops + 1)
        return found

    def trace(self, workflows: Sequence[Workflow], home: Span | None) -> None:
        """Starts from the builders that made these graphs, and goes on to those inside them."""
        wanted = {
            place
            for place, calls in self._calls.items()
            if home and place[1] > 0 and any(_is_at(call, home) for call in calls)
        }
        is_known = any(map(self._declared, self._linked(wanted))) or self._is_prebuilt(wanted)
        for workflow in workflows[is_known:]:
            wanted |= self._likeliest(workflow)
        steps = {step.name for workflow in workflows for step in workflow.steps.values()}
        # A helper whose builder cannot be told belongs to the app if it speaks only of its steps.
        wanted |= {p for p in self._calls if p[1] <= 0 and set() < self._spoken(p) <= steps}
        self._adopt(wanted)

    def _adopt(self, wanted: set[BuilderPlace]) -> None:
        while fresh := self._linked(wanted) - self._t.own:
            self._t.own |= fresh
            for place in sorted(fresh & self._calls.keys()):
                for call in self._calls[place]:
                    self._read(call)
            self._t.run()
            wanted = self._t.builders

    def _is_prebuilt(self, places: Collection[BuilderPlace]) -> bool:
        names = {last_name(call.node.func) for place in places for call in self._calls[place]}
        return bool(names & {*ANY.maker_names} - {*ANY.builders})

    def _linked(self, places: set[BuilderPlace]) -> set[BuilderPlace]:
        """With the builders of Burr's applications and graphs that are made of one another."""
        found = set(places)
        for place, calls in [*self._calls.items()] * 2:
            for call in (call for call in calls if last_name(call.node.func) in _LINKS):
                parts = [self._builders(call.to(each)) for each in call.node.args]
                if (kin := {place}.union(*parts)) & found:
                    found |= kin
        return found

    def _spoken(self, place: BuilderPlace) -> set[str]:
        calls = (call for call in self._calls[place] if last_name(call.node.func) in _METHODS)
        return {
            *self._declared(place),
            *(
                n
                for call in calls
                for a in call.node.args[:2]
                for n in self._sites.texts(call.to(a))
            ),
        } - {"__start__", "__end__"}

    def _declared(self, place: BuilderPlace) -> set[str]:
        found = set()
        for call in self._calls.get(place, ()):
            node, name = call.node, last_name(call.node.func)
            if name in (*ANY.steps, "add_sequence"):
                for argument in node.args[: None if name == "with_actions" else 1]:
                    found.update(self._sites.texts(call.to(argument)))
                    found.update(self._own_names(call.to(argument)))
                found.update(w.arg for w in node.keywords if w.arg and name == "with_actions")
        return found

    def _likeliest(self, workflow: Workflow) -> set[BuilderPlace]:
        steps = {step.name for step in workflow.steps.values() if not step.internal}
        files = {step.location.file for step in workflow.steps.values() if step.location}
        scores = {
            place: (len(names & steps) / len(names | steps), place[0] in files)
            for place in self._calls
            if (names := self._declared(place)) & steps
        }
        if not scores:  # Its steps' names are computed.
            return {place for place in self._calls if not self._declared(place)}
        return {place for place, score in scores.items() if score == max(scores.values())}

    def _own_names(self, at: At, depth: int = 0) -> Iterator[str]:
        """The names that a framework gives the steps that it is handed without one."""
        at = at.to(at.node.value) if isinstance(at.node, ast.Starred) else at
        for value in self._sites.values(at) if depth < _FURTHEST else ():
            if isinstance(value, (Code, ProjectObject)):
                scope = value.scope if isinstance(value, Code) else value.cls
                yield getattr(scope.node, "name")
            elif isinstance(value, Definition) and isinstance(value.node, DISPLAYS):
                is_pair = isinstance(value.node, ast.Tuple) and depth > 0 and value.node.elts
                if is_pair and (
                    given := self._sites.texts(at.to(value.node.elts[0], value.context))
                ):
                    yield from given
                    continue
                for item in value.node.elts:
                    yield from self._own_names(at.to(item, value.context), depth + 1)
            elif isinstance(value, Definition) and isinstance(call := value.node, ast.Call):
                is_tool_node = last_name(call.func) == "ToolNode"
                yield from ["tools"] * is_tool_node
                for inner in () if is_tool_node else call.args[:1]:
                    yield from self._own_names(at.to(inner, value.context), depth + 1)
        if isinstance(at.node, ast.Call) and last_name(at.node.func) == "bind":
            yield from self._own_names(at.to(getattr(at.node.func, "value", None)), depth + 1)

    def _read(self, call: At) -> None:
        callee = call.node.func
        t, name = self._t, last_name(callee.value if isinstance(callee, ast.Subscript) else callee)
        if name == "add_node":
            self._node(call)
        elif name == "add_sequence":
            self._sequence(call)
        elif name == "with_actions":
            self._actions(call)
        elif name in ANY.routers:
            self._router(call, has_source=name == "add_conditional_edges")
        elif signature := signatures.BUILDER.get(name) or signatures.FUNCTIONS.get(name):
            t.apply(call, signature)

    def _only(self, name: At) -> str | None:
        found = self._sites.texts(name) if name.node else []
        return found[0] if len(found) == 1 else None

    def _node(self, call: At) -> None:
        name, body = _arguments(call, "node", "action")
        action = self._only(name)
        if body.node:
            self._t.back(name._replace(action=action), DECLARED_STEP)
            self._t.back(body._replace(action=action), NODE)
        elif name.node:
            is_plain = name.node in call.node.args
            action = self._unnamed(
                name, NODE, Spelling(_start(name), False, '"', '", ') if is_plain else None
            )
        self._t.apply(call._replace(action=action), signatures.NODE_OPTIONS)

    def _unnamed(self, body: At, role: Callback, spelling: Spelling | None) -> str | None:
        names = list(dict.fromkeys(self._own_names(body)))
        for name in names:
            spelt = spelling if len(names) == 1 else None
            at = body._replace(action=name)
            self._t.found(
                name,
                at,
                replace(DECLARED_STEP, is_sure=False),
                body.span,
                spelt,
                obstacle=_LISTED * (not spelt),
            )
        action = names[0] if len(names) == 1 else None
        self._t.back(body._replace(action=action), role)
        return action

    def _sequence(self, call: At) -> None:
        (nodes,) = _arguments(call, "nodes")
        self._t.chained.update(self._own_names(nodes) if nodes.node else ())
        lists = (
            [v for v in self._sites.values(nodes) if isinstance(v, Definition)]
            if nodes.node
            else []
        )
        for value in lists:
            if not isinstance(value.node, DISPLAYS):
                self._t.back(nodes, Each(NAMED_NODE))
            for item in (nodes.to(each, value.context) for each in getattr(value.node, "elts", ())):
                if isinstance(item.node, (ast.Tuple, ast.Starred)):
                    self._t.back(
                        item, NAMED_NODE if type(item.node) is ast.Tuple else Each(NAMED_NODE)
                    )
                else:
                    file, _, _, *end = item.span
                    closing = Edit(Span(file, *end, *end), ")")
                    self._unnamed(
                        item, NODE, Spelling(_start(item), False, '("', '", ', (closing,))
                    )

    def _actions(self, call: At) -> None:
        given = [call.to(each) for each in call.node.args]
        names = [list(self._own_names(each)) for each in given]
        for number, action in enumerate(given):
            # Once it is given by keyword, all that follow it must be.
            rest = list(zip(given[number:], names[number:]))
            spelling = None
            if all(len(own) == 1 and type(each.node) is not ast.Starred for each, own in rest):
                also = tuple(Edit(_start(each), f"{own[0]}=") for each, own in rest[1:])
                spelling = Spelling(_start(action), True, "", "=", also)
            self._unnamed(action, ACTION, spelling)
        for word in call.node.keywords:
            at = At(word, call.context, word.arg)
            self._t.keyword(at, Table(DECLARED_STEP, ACTION))

    def _router(self, call: At, has_source: bool) -> None:
        *source, path, table = _arguments(call, *["source"] * has_source, "path", "path_map")
        found = (
            [v for v in self._sites.values(table) if isinstance(v, Definition)]
            if table.node
            else []
        )
        maps = [each for each in found if isinstance(each.node, (ast.Dict, ast.DictComp))]
        for each in maps:
            node = each.node
            for key, value in zip(node.keys, node.values) if isinstance(node, ast.Dict) else ():
                ends = self._sites.texts(call.to(value, each.context))
                labels = self._sites.texts(call.to(key, each.context)) if key else []
                self.path_maps += [(label, ends) for label in labels]
        actions: list[str | None] = []
        for step in (step for step in source if step.node):
            self._t.back(step, STEPS)
            actions += self._sites.texts(step)
        for action in actions or [None]:
            self._t.back(path._replace(action=action), Callback(LABELS if maps else STEPS))
        self._t.back(table, Table(LABELS, STEPS) if maps else STEPS)

    def trace_runs(self, known: Collection[Span]) -> None:
        """`known` are the calls that were seen to run the app."""
        for at in self._sites.named(*signatures.APP_METHODS, *signatures.APP_ATTRIBUTES):
            if isinstance(at.node, ast.Attribute):
                receiver, call = at.to(at.node.value), self._sites.parent(at)
                is_known = isinstance(call.node, ast.Call) and call.span in known
                builders = self._builders(receiver)
                if self._is_in_a_step(at):
                    self._adopt(builders)
                if is_known or builders & self._t.own:
                    self._t.on(receiver, RUNNER)
        self._t.run()

    def _is_in_a_step(self, at: At) -> bool:
        return at.scope.parent is not None and at.to(at.scope.node).span in self._t.step_bodies


def _start(at: At) -> Span:
    """The empty span in front of it."""
    return at.span._replace(end_line=at.span.line, end_column=at.span.column)


def _is_at(call: At, place: Span) -> bool:
    is_on_line = call.node.func.end_lineno <= place.line <= call.node.end_lineno
    return is_on_line and call.scope.file.path == place.file


def _arguments(call: At, *names: str) -> list[At]:
    """Each by its position or its keyword. The node of one that is left out is None."""
    given = dict(zip(names, call.node.args)) | {w.arg: w.value for w in call.node.keywords}
    return [call.to(given.get(name)) for name in names]
