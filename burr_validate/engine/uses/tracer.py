"""The work list by which roles spread through the source, and all that is found on the way."""

import ast
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.uses import Namespace, Spelling, Use
from burr_validate.engine.uses import texts
from burr_validate.engine.uses.sites import At, Sites
from burr_validate.frameworks.roles import (
    STATE,
    WRITTEN_KEYS,
    Each,
    Fields,
    Names,
    Role,
    Row,
    Table,
)
from burr_validate.frameworks.signatures import Signature
from burr_validate.project.budget import PER_EXPRESSION

Rule = Callable[["Tracer", At, Any], None]
# The file and the line on which a builder is made.
BuilderPlace = tuple[str, int]


class Sighting(NamedTuple):
    use: Use
    role: Names
    sink: Span


class Tracer:
    """A role spreads back to what a value is made of, and on to what is done with it."""

    def __init__(self, sites: Sites, back: Rule, on: Rule) -> None:
        self.sites = sites
        self._back, self._on = back, on
        self._seen: set[tuple[Rule, At, Role]] = set()
        # Names wait for all else, which tells whether they are taken from a state.
        self._waiting: tuple[deque[tuple[Rule, At, Role]], ...] = (deque(), deque())
        self.sightings: list[Sighting] = []
        self.unresolved: list[tuple[At, Role]] = []
        self.roles: dict[ast.AST, set[Role]] = {}
        self.given: set[ast.AST] = set()  # The expressions whose value comes from the app.
        self.attributes: set[str] = set()  # Those that are taken of a state.
        self.keys: set[str] = set()  # Those that the live app is known to have.
        self.chained: set[str] = set()  # The steps whose place in a list gives them their edges.
        self.steps: set[str] = set()
        self.step_bodies: Mapping[Span, Sequence[str]] = {}  # The steps that each function serves.
        self.bodies: set[tuple[Span, str | None]] = set()  # Those that have been entered.
        self.builders: set[BuilderPlace] = set()  # Of the graphs that serve as steps.
        self.own: set[BuilderPlace] = set()  # Of the app and of all graphs inside it.
        self.stored: dict[str, list[At]] = {}  # What is written to each key, and its annotation.
        self.routing: dict[str, set[Names]] = {}  # The keys whose values name steps.
        self.indices: list[tuple[At, At, Names]] = []  # A name's variable, and what it looks into.

    def back(self, at: At, role: Role | None) -> None:
        """The expression is used in this role."""
        if role is not None and at.node is not None:
            if at.sink is None and names_in(role) and hasattr(at.node, "lineno"):
                at = at._replace(sink=at.span)
            self._add(self._back, at, role)

    def on(self, at: At, role: Role | None) -> None:
        """The expression has this role."""
        if role is not None:
            self.given.add(at.node)
            self._add(self._on, at.anew(at.node), role)

    def both(self, at: At, role: Role | None) -> None:
        self.back(at.anew(at.node), role)
        self.on(at, role)

    def _add(self, rule: Rule, at: At, role: Role) -> None:
        if (work := (rule, at, role)) not in self._seen:
            self._seen.add(work)
            self.roles.setdefault(at.node, set()).add(role)
            self._waiting[isinstance(role, Names)].append(work)

    def run(self) -> None:
        budget = self.sites.resolver.imports.budget
        while any(self._waiting) and budget.allows(PER_EXPRESSION):
            rule, at, role = (self._waiting[0] or self._waiting[1]).popleft()
            rule(self, at, role)

    def is_state(self, node: Any) -> bool:
        return STATE in self.roles.get(node, ())

    def found(
        self, name: str, at: At, role: Names, span: Span, spelling: Spelling | None, **more: str
    ) -> None:
        obstacle = role.obstacle or more.get("obstacle", "")
        use = Use(
            name,
            role.namespace or Namespace.STEP,
            role.kind,
            at.shown or span,
            at.action,
            (spelling,) if spelling else (),
            obstacle or ("" if spelling else "it is not written out in one piece"),
            more.get("type", ""),
        )
        self.sightings.append(Sighting(use, role, at.sink or span))

    def found_identifier(self, at: At, role: Names, **more: str) -> str:
        name, span = texts.identifier(at)
        self.found(name, at, role, span, Spelling(span, True), **more)
        return name

    def apply(self, call: At, signature: Signature) -> None:
        """Gives each argument of a framework's function its role."""
        roles = list(signature.positional.values())
        for number, argument in enumerate(call.node.args):
            role = roles[number] if number < len(roles) else signature.rest
            self.back(call.anew(argument), role)
        for word in call.node.keywords:
            if word.arg is None:
                named = {**signature.positional, **signature.named}
                options = Fields(tuple((name, role) for name, role in named.items() if role))
                self.back(call.anew(word.value), signature.spread or options)
            elif word.arg in signature.positional or word.arg in signature.named:
                role = signature.positional.get(word.arg) or signature.named.get(word.arg)
                self.back(call.anew(word.value), role)
            elif signature.spread:
                self.keyword(call.anew(word), signature.spread)
        for role in signature.gives:
            self.on(call, role)

    def keyword(self, at: At, role: Role) -> None:
        """A keyword that makes an entry of a dict in this role."""
        keys, values = parts_of(role)
        if at.node.arg is None:
            self.back(at.to(at.node.value), role)
        elif keys:
            name, span = texts.identifier(at)
            if role is not STATE and "__" in name.strip("_"):  # As in `when(count__gte=3)`.
                name = name.rpartition("__")[0]
                span = span._replace(end_column=span.column + len(name))
            self.found(name, at._replace(shown=None), keys, span, Spelling(span, True))
            if role is STATE:
                self.stored.setdefault(name, []).append(at.anew(at.node.value))
        if at.node.arg is not None:
            named = dict(role.parts) if isinstance(role, Fields) else {}
            self.back(at.anew(at.node.value), named.get(at.node.arg, values))

    def store(self, key: At, value: ast.expr) -> None:
        for name in self.sites.texts(key):
            self.stored.setdefault(name, []).append(key.anew(value))


def names_in(role: Role | None) -> Names | None:
    """The names that it is made of, if any."""
    if isinstance(role, Each):
        return names_in(role.item)
    if isinstance(role, Row):
        return next(filter(None, map(names_in, role.parts)), None)
    if isinstance(role, Table):
        return role.keys or names_in(role.values)
    return role if isinstance(role, Names) else None


def parts_of(role: Role) -> tuple[Names | None, Role | None]:
    """The roles of the keys and the values of a dict that has this role."""
    if isinstance(role, Table):
        return role.keys, role.values
    return (WRITTEN_KEYS if role is STATE else role if isinstance(role, Names) else None), None


def each_of(role: Role) -> Role:
    """The role of something whose items have this one."""
    return role if isinstance(role, Names) else Each(role)


def item_of(role: Role) -> Role | None:
    """The role of what a loop over it gives."""
    if isinstance(role, Each):
        return role.item
    return parts_of(role)[0]


def unsure(role: Names) -> Names:
    return replace(role, is_sure=False)
