"""Gives each problem that an edit would mend its repair."""

import ast
import keyword
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic, Repair
from burr_validate.diagnostics.span import Edit, Span, file_and_cell
from burr_validate.diagnostics.uses import AppUses, Namespace
from burr_validate.fixes import safety, syntax
from burr_validate.fixes.applying import digest
from burr_validate.model.workflow import Fault, Step
from burr_validate.project.files import SourceFile, Sources, Unreadable
from burr_validate.project.index import Function
from burr_validate.rules.catalog import rule_named
from burr_validate.support.spelling import Speller
from burr_validate.terms.term import ABSENT

_DECLARED: tuple[syntax.Declared, ...] = ("writes", "reads")


class _Addition(NamedTuple):
    """A key to declare."""

    file: SourceFile
    listing: syntax.Listing
    key: str
    is_safe: bool
    together: frozenset[str] = frozenset()  # Keys without which Burr would refuse the new list.


def with_repairs(
    problems: list[Diagnostic],
    graph_tree: Sequence[Facts],
    sources: Sources,
    uses: Callable[[], AppUses],
) -> list[Diagnostic]:
    planner = _Planner(graph_tree, sources, uses)
    repairs = planner.declarations(problems)
    return [
        (
            replace(problem, repair=repair)
            if (repair := repairs.get(problem) or planner.rewrite(problem))
            else problem
        )
        for problem in problems
    ]


class _Planner:
    def __init__(
        self, graph_tree: Sequence[Facts], sources: Sources, uses: Callable[[], AppUses]
    ) -> None:
        self._graph_tree, self._sources, self._uses = graph_tree, sources, uses
        self._declared: set[str] = set()  # The writes that safe repairs declare.

    @cached_property
    def _steps(self) -> dict[str, list[Step]]:
        found: dict[str, list[Step]] = {}
        for facts in self._graph_tree:
            for step in facts.workflow.steps.values():
                found.setdefault(step.name, []).append(step)
        return found

    @cached_property
    def _sharing(self) -> dict[Span | None, list[Step]]:
        """The steps that one definition serves."""
        found: dict[Span | None, list[Step]] = {}
        for step in (step for steps in self._steps.values() for step in steps):
            found.setdefault(step.location, []).append(step)
        return found

    @cached_property
    def _provided(self) -> set[str]:
        """The keys that `validate=True` lets an action declare as reads."""
        initial = self._graph_tree[0].workflow.initial
        writes = (step.declared_writes for steps in self._steps.values() for step in steps)
        return {name for name, value in initial.items() if value is not ABSENT}.union(*writes)

    @cached_property
    def _known(self) -> set[str]:
        steps = (step for steps in self._steps.values() for step in steps)
        needed = (
            [
                *step.reads,
                *(name for fork in step.forks for route in fork.routes for name in route.reads),
                *(h.key for h in step.hazards if h.fault is Fault.ABSENT_READ),
            ]
            for step in steps
        )
        return self._provided.union(*needed)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._known)

    def _file(self, span: Span | None) -> SourceFile | None:
        try:
            file = self._sources.file(span.file) if span else None
        except Unreadable:
            return None
        return file if file and not file.library and not file_and_cell(file.path)[1] else None

    def declarations(self, problems: list[Diagnostic]) -> dict[Diagnostic, Repair]:
        """Those of one list share their edits, so that these never overlap."""
        additions: dict[Diagnostic, _Addition] = {}
        for which in _DECLARED:  # A new read may rest on a new write.
            for problem in problems:
                if rule_named(problem.code).traits.mended_by == which and (
                    addition := self._addition(problem, which)
                ):
                    additions[problem] = addition
                    if which == "writes" and addition.is_safe:
                        self._declared.add(addition.key)
        groups: dict[tuple[ast.AST, bool], dict[str, None]] = {}
        for addition in additions.values():
            groups.setdefault((addition.listing, addition.is_safe), {})[addition.key] = None
        return {
            problem: _repair(file, syntax.additions(file, listing, list(keys)), is_safe)
            for problem, (file, listing, _, is_safe, together) in additions.items()
            if (keys := groups[listing, is_safe]).keys() >= together
        }

    def _addition(self, problem: Diagnostic, which: syntax.Declared) -> _Addition | None:
        step = self._steps.get(problem.action, [Step("")])[0]
        file, names = self._file(step.location), (
            step.reads if which == "reads" else step.declared_writes
        )
        if not (file and step.location and len(problem.keys) == 1) or problem.keys[0] in names:
            return None
        (name,), owners = problem.keys, syntax.around(file, step.location)
        if not (owners and isinstance(function := owners[-1], Function)):
            return None
        if (listing := syntax.declaration(owners, which, names)) is None:
            return None
        faults = {hazard.fault for hazard in step.hazards if hazard.key == name}
        is_method = bool(owners[1:]) and isinstance(owners[-2], ast.ClassDef)
        if which == "writes":
            if problem.respelling or self._is_likely_typo(name):
                return None
            if not all(safety.always_writes(each, name) for each in self._sharing[step.location]):
                return None
            is_safe = Fault.UNDECLARED_WRITE in faults and _always_in_text(
                file, function, step, name
            )
            return _Addition(file, listing, name, is_safe)
        state = safety.state_parameter(function, is_method)
        if state is None or not (name in self._provided or name in self._declared):
            return None
        is_hidden = bool(faults & {Fault.HIDDEN_READ, Fault.HIDDEN_OPTIONAL_READ})
        if not (is_hidden or Fault.UNDECLARED_READ in faults):
            return None
        # Once `reads` is not empty, Burr's decorator checks the subscripts of an annotated state.
        is_checked = not names and not is_method and state.annotation is not None
        together = safety.subscripted_keys(function, state) if is_checked else ()
        is_safe = not is_hidden or safety.only_demands(function, state)
        return _Addition(file, listing, name, is_safe, frozenset(together))

    def _is_likely_typo(self, name: str) -> bool:
        """Wider than a suggestion, since to declare a misspelling would hide it for good."""
        if name in self._known:
            return False
        alike = (each for each in self._known if len(each) == len(name) > 2)
        is_one_off = any(sum(map(str.__ne__, each, name)) == 1 for each in alike)
        return is_one_off or self._speller.nearest(name) is not None

    def _respelt(self, file: SourceFile, scope: ast.AST, wrong: str, right: str) -> list[Edit]:
        """The uses of a key in the scope, and nothing else that is spelt like it."""
        uses = (use for use in self._uses().found if use[:2] == (wrong, Namespace.KEY))
        own = [
            each for use in uses for each in use.spellings if syntax.holds(file, scope, each.span)
        ]
        is_plain = right.isidentifier() and not keyword.iskeyword(right)
        return sorted({edit for each in own for edit in each.edits(right)}) if is_plain else []

    def rewrite(self, problem: Diagnostic) -> Repair | None:
        """The edits that change what a body does, and so are never safe."""
        span, respelling = problem.span, problem.respelling
        is_dropped = (
            rule_named(problem.code).traits.mended_by == "keeping" and problem.kind == "error"
        )
        if not (span and (respelling or is_dropped) and (file := self._file(span))):
            return None
        if not (owners := syntax.around(file, span)):
            return None
        if respelling:
            functions = [each for each in owners if isinstance(each, Function)]
            scope = functions[-1] if functions and not problem.subject else owners[-1]
            is_key = respelling.wrong in problem.keys
            edits = self._respelt(file, scope, *respelling) if is_key else []
            edits = edits or syntax.respellings(file, scope, span, *respelling)
        elif self._graph_tree[0].workflow.semantics.returns_updates:
            return None  # There an update in place gives no new state.
        else:
            edits = syntax.assignment(file, owners[-1])
        return _repair(file, edits, is_safe=False) if edits else None


def _always_in_text(file: SourceFile, function: Function, step: Step, name: str) -> bool:
    """With a write in a helper, only a body that makes no choice is sure to get there."""
    places = [write.location for write in step.writes if write.key == name and write.location]
    own = [place for place in places if syntax.holds(file, function, place)]
    if len(own) < len(places):
        return not any(
            isinstance(node, (ast.If, ast.IfExp, ast.Match)) for node in ast.walk(function)
        )

    def is_write(statement: ast.stmt) -> bool:
        chooses = any(
            isinstance(node, ast.IfExp)
            and sum(_holds_any(file, side, own) for side in (node.body, node.orelse)) == 1
            for node in ast.walk(statement)
        )
        return _holds_any(file, statement, own) and not chooses

    return safety.passes_a_write(function, is_write)


def _holds_any(file: SourceFile, node: ast.AST, places: Sequence[Span]) -> bool:
    return any(syntax.holds(file, node, place) for place in places)


def _repair(file: SourceFile, edits: Sequence[Edit], is_safe: bool) -> Repair:
    return Repair(tuple(edits), is_safe, digest(file.text))
