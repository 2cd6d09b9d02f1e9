"""Sets of known items set against other containers, as in `{"a", "b"} <= set(state)`."""

import ast

from burr_validate.interpreter.access import has_member
from burr_validate.interpreter.iteration import known_items, listed_if
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.values import content
from burr_validate.terms.logic import all_of, any_of, negate
from burr_validate.terms.term import Term


def _members(m: Interpreter, value: Term) -> list[tuple[Term, Term]] | None:
    return known_items(m, value) if content(m, value).op == "set" else None


def within(m: Interpreter, part: Term, whole: Term, at: ast.AST | None) -> Term | None:
    """Whether every member of the set is in the whole. None if the members are not known."""
    members = _members(m, part)
    if members is None:
        return None
    return all_of([any_of((negate(t), has_member(m, whole, each, at))) for t, each in members])


def select(
    m: Interpreter, some: Term, other: Term, shared: bool, at: ast.AST | None
) -> Term | None:
    """The set's members that are in the other container too, or those that are not."""
    members = _members(m, some)
    if members is None:
        return None
    found = [(has_member(m, other, each, at), each) for _, each in members]
    return m.allocate(listed_if([(there if shared else negate(there), e) for there, e in found]))
