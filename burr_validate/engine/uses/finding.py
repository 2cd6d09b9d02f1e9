"""The uses of one app: those traced in the source, held against what the interpreter saw."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.uses import AppUses, Namespace, Use
from burr_validate.discovery.builds import BuildFinder
from burr_validate.engine.uses import definitions, onward, origins
from burr_validate.engine.uses.doubts import Doubts
from burr_validate.engine.uses.sites import At, Sites
from burr_validate.engine.uses.tracer import Tracer, unsure
from burr_validate.engine.uses.wiring import Assembly
from burr_validate.frameworks import signatures
from burr_validate.frameworks.roles import STATE, STEPS, Table
from burr_validate.model.workflow import Step, Workflow
from burr_validate.project.files import Sources
from burr_validate.project.index import constant_text
from burr_validate.project.layout import is_installed
from burr_validate.project.project import Project
from burr_validate.project.values import Code, Context, Definition, ProjectObject
from burr_validate.support.budget import Budget

_WORK = 20_000_000
_SHARED = "the same value is also looked up in something that is not the app's"
_NO_STEPS = ("__start__", "__end__", "*")


def find_uses(
    workflows: Sequence[Workflow],
    sources: Sources,
    project: Project,
    files: Sequence[Path],
    home: Span | None,
) -> AppUses:
    """`workflows` are the app's and its sub-graphs'. `files` may hold code that calls it."""
    t = Tracer(_sites(sources, project, files, home), origins.back, onward.on)
    steps = [step for workflow in workflows for step in workflow.steps.values()]
    bodies: dict[Span, list[str]] = {}
    for step in steps:
        for place in filter(None, (step.location, *(tool.location for tool in step.tools))):
            bodies.setdefault(place, []).append(step.name)
    doubts = Doubts(t, workflows, sources)
    t.step_bodies, t.keys, t.steps = bodies, doubts.keys, doubts.steps
    assembly = Assembly(t)
    assembly.trace(workflows, home)
    _trace_remaining_bodies(t, workflows)
    assembly.trace_runs({call.location for call in workflows[0].scenario.calls if call.location})
    _trace_what_was_run(t, sources, steps)
    _trace_stored_names(t)
    found = _settled(t, doubts, assembly.path_maps)
    return AppUses(
        _in_order([*found, *doubts.unspelt(found)]),
        tuple(dict.fromkeys(doubts.unread())),
        workflows[0].store != "none",
    )


def _sites(sources: Sources, project: Project, files: Sequence[Path], home: Span | None) -> Sites:
    read = [file.path for file in sources.loaded() if not file.library]
    homes = [Path(each) for each in (*([home.file] if home else []), *read)]
    resolver = BuildFinder(project, files, homes)
    imports = resolver.imports
    imports.budget = Budget(_WORK)
    near = dict.fromkeys(imports.homes)
    for file in (waiting := list(near)):
        waiting += (fresh := sorted(imports.imported(file) - near.keys()))
        near |= dict.fromkeys(fresh)
    cells = [cell.path for file in homes if (m := imports.scope(file)) for cell in m.cells]
    return Sites(resolver, list(dict.fromkeys([*near, *cells, *imports.related])))


def _trace_remaining_bodies(t: Tracer, workflows: Sequence[Workflow]) -> None:
    """Those to which the wiring did not lead, as where a table or a library holds them."""
    for workflow in workflows:
        own = signatures.NODE if workflow.semantics.returns_updates else signatures.ACTION
        for step in workflow.steps.values():
            places = [(step.location, own), *((e.location, signatures.TOOL) for e in step.tools)]
            for place, role in places:
                if place and (place, step.name) not in t.bodies and not is_installed(place.file):
                    if found := t.sites.spanning(place):
                        found = found._replace(action=step.name)
                        codes = [Code(s) for s in found.scope.children if s.node is found.node]
                        definitions.resolved(t, found, codes or [Definition(*found[:2])], role)
                        if isinstance(found.scope.node, ast.ClassDef):
                            definitions.resolved(t, found, [ProjectObject(found.scope)], role)
    t.run()


def _trace_what_was_run(t: Tracer, sources: Sources, steps: Sequence[Step]) -> None:
    """The interpreter has met the state in places to which the source alone does not lead."""
    for span in dict.fromkeys(span for _, span in sources.reads):
        if not is_installed(span.file) and (found := t.sites.spanning(span)):
            node = found.node.func if isinstance(found.node, ast.Call) else found.node
            if isinstance(node, (ast.Subscript, ast.Attribute)) and not t.is_state(node.value):
                is_look_up = node is found.node or getattr(node, "attr", "") in ("get", "pop")
                if is_look_up and isinstance(node.value, ast.Name):
                    t.both(found.to(node.value), STATE)
    for place, step in {(each.location, step): None for step in steps for each in step.writes}:
        if place and not is_installed(place.file) and (found := t.sites.spanning(place)):
            is_update = isinstance(getattr(found.node, "func", None), ast.Attribute)
            if (is_update or isinstance(found.node, ast.Dict)) and not t.is_state(found.node):
                t.back(found._replace(action=step.name), STATE)
    for module in t.sites.modules(*signatures.STEP_HOLDERS):
        for node, scope in t.sites.nodes(module).items():
            if constant_text(node) in signatures.STEP_HOLDERS:
                t.on(t.sites.parent(At(node, Context(scope))), STEPS)
    t.run()


def _trace_stored_names(t: Tracer) -> None:
    """Names that a step leaves in the state, and tables that are looked into by a name."""
    done = -1
    while done != (done := len(t.roles) + len(t.sightings)):
        for key, roles in list(t.routing.items()):
            for at, role in ((at, role) for at in t.stored.get(key, ()) for role in roles):
                t.back(at, role if at.action else unsure(role))
        for index, table, role in list(t.indices):
            if not t.roles.get(table.node) or not t.roles.get(index.node):
                found = t.sites.values(table)
                if all(isinstance(getattr(each, "node", None), ast.Dict) for each in found):
                    t.back(table, Table(unsure(role), None))
                elif not t.is_state(table.node):
                    t.back(index, replace(role, is_sure=False, obstacle=_SHARED))
        t.run()


def _settled(t: Tracer, doubts: Doubts, path_maps: list[tuple[str, list[str]]]) -> list[Use]:
    """What was found, less what only looked like a name."""
    known = {Namespace.KEY: set(doubts.keys), Namespace.STEP: set(doubts.steps)}
    for use, role, _ in t.sightings:
        if role.is_sure and role.namespace and (use.action or use.kind == "declare"):
            known[use.namespace].add(use.name)
    # A label that leads to the step of its own name is renamed with it, if all of it is in sight.
    alike = {label for label, ends in path_maps if ends == [label]}
    fixed = {label for label, ends in path_maps if ends != [label]}
    found = []
    for use, role, _ in t.sightings:
        other = known[Namespace.STEP if use.namespace is Namespace.KEY else Namespace.KEY]
        if use.name in _NO_STEPS or use.name.startswith(("@tag:", *doubts.reserved)):
            continue
        if role.namespace is None:
            if use.name in alike:
                is_left = use.name in fixed or doubts.has_unknown_labels
                found.append(use._replace(spellings=(), obstacle="") if is_left else use)
        elif use.name in known[use.namespace] or role.is_sure and use.name not in other:
            found.append(use)
    return found


def _in_order(uses: Iterable[Use]) -> tuple[Use, ...]:
    """One for each place and step. A place that is known to serve a step is not listed for none."""
    merged: dict[tuple[object, ...], Use] = {}
    for use in uses:
        same = merged.setdefault(use[:5], use)
        spellings = tuple(dict.fromkeys((*same.spellings, *use.spellings)))
        merged[use[:5]] = same._replace(spellings=spellings, obstacle=same.obstacle or use.obstacle)
    return tuple(
        sorted(_served(list(merged.values())), key=lambda u: (u.span, u.kind, u.action or ""))
    )


def _served(uses: list[Use]) -> Iterator[Use]:
    served = {(*use[:4], use.spellings, use.obstacle) for use in uses if use.action}
    return (u for u in uses if u.action or (*u[:4], u.spellings, u.obstacle) not in served)
