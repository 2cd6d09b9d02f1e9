"""Runs the code around a call on terms, to learn its arguments and what is read of its result."""

import ast
from collections.abc import Set
from typing import NamedTuple

from burr_validate.callers.classes import DataClasses
from burr_validate.callers.overlay import CallerOverlay, Tools
from burr_validate.frameworks.hooks import Calls
from burr_validate.frameworks.hooks.arguments import Arguments
from burr_validate.interpreter import api
from burr_validate.interpreter.api import Execution
from burr_validate.model.scenario import Method
from burr_validate.project.budget import PER_READING
from burr_validate.project.files import Sources
from burr_validate.project.index import Scope, inner_lists, own_nodes
from burr_validate.project.resolver import Resolver
from burr_validate.project.values import (
    Context,
    Definition,
    way_to,
)
from burr_validate.terms.term import Term

_FUEL = 3_000  # For one reading.
_MOST_HELPERS = 16  # That are followed for one call.


class Reading(NamedTuple):
    visits: list[Arguments]  # More than one in a loop, and none if it is never made.
    is_steered: bool = False  # The code tests a value that it passes, on the way to the call.
    parameters: Set[Term] = frozenset()  # What the outermost function is given.
    fresh: Set[Term] = frozenset()  # Random values, which each run of the code makes anew.


UNREAD = Reading([Arguments((), {}, complete=False)])


class CallReader:
    def __init__(self, resolver: Resolver, calls: Calls, sources: Sources) -> None:
        self.resolver, self.calls, self._sources = resolver, calls, sources
        self.tools = Tools(resolver, calls, DataClasses(resolver), sources)

    def read(
        self, site: ast.Call, context: Context, method: Method, helpers: int = _MOST_HELPERS
    ) -> Reading:
        if not self.resolver.imports.budget.allows(PER_READING):
            return UNREAD
        overlay = CallerOverlay(self.tools, site, context, method)
        overlay.helpers_left = helpers
        execution = Execution(self._sources, overlay)
        *_, root = context.stack()
        with execution.budget.limited_to(_FUEL):
            failure = api.attempt(lambda: overlay.run_root(execution, root))
        if self.resolver.imports.budget.is_spent:  # Some name may have been left unresolved.
            return UNREAD
        if overlay.visits:
            return Reading(overlay.visits, overlay.is_steered, overlay.parameters, overlay.fresh)
        if not failure and not any(map(_is_put_off, way_to(site, context))):
            return Reading([])  # These callers never get to it.
        # It is in a lambda, or past what could be run. Its arguments may still stand alone.
        execution = Execution(self._sources, overlay)
        api.attempt(lambda: overlay.value_of(execution, Definition(site, context)))
        return Reading(overlay.visits) if overlay.visits else UNREAD


def _is_put_off(way: tuple[Scope, ast.Call]) -> bool:
    """Whether the call is in a lambda, a generator or a handler, which may not have been run."""
    scope, call = way
    place = scope.index.places[call]
    if any(isinstance(slot.owner, ast.Try) and slot.field for slot in place):
        return True
    owner, field, number = place[-1]
    statement = inner_lists(owner)[field][number]
    lazy = (each for each in own_nodes(statement) if type(each) in (ast.Lambda, ast.GeneratorExp))
    return any(call in ast.walk(each) for each in lazy)
