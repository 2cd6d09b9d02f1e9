"""Sets of known items set against other containers, as in `{"a", "b"} <= set(state)`."""

import ast
from collections.abc import Iterable

from burr_validate.interpreter.access import has_member
from burr_validate.interpreter.iteration import known_items, listed_if
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.values import content, record_of
from burr_validate.terms.logic import all_of, any_of, negate
from burr_validate.terms.term import Term, sequence

Members = list[tuple[Term, Term]]  # Each with the condition under which it is there.


def _members(m: Interpreter, value: Term) -> Members | None:
    return known_items(m, value) if content(m, value).op == "set" else None


def _within(m: Interpreter, members: Members, whole: Term, at: ast.AST | None) -> Term:
    return all_of([any_of((negate(t), has_member(m, whole, each, at))) for t, each in members])


def within(m: Interpreter, part: Term, whole: Term, at: ast.AST | None) -> Term | None:
    """Whether every member of the set is in the whole. None if the members are not known."""
    members = _members(m, part)
    return None if members is None else _within(m, members, whole, at)


def select(
    m: Interpreter, some: Term, other: Term, shared: bool, at: ast.AST | None
) -> Term | None:
    """The set's members that are in the other container too, or those that are not."""
    members = _members(m, some)
    if members is None and shared:
        members, other = _members(m, other), some
    if members is None:
        return None
    found = [(has_member(m, other, each, at), each) for _, each in members]
    kept = listed_if([(there if shared else negate(there), each) for there, each in found])
    return m.allocate(of_items(kept.args) if kept.op == "list" else kept)


def of_items(items: Iterable[Term]) -> Term:
    return sequence("set", tuple(dict.fromkeys(items)))


def is_against_set(m: Interpreter, left: Term, right: Term) -> bool:
    """Whether one is a set, and the other a list or a dict, either of which may serve as a set."""
    kinds = {dict if record_of(m, each) else content(m, each).kind for each in (left, right)}
    return frozenset in kinds and (list in kinds or dict in kinds)


def method(
    m: Interpreter, receiver: Term, name: str, other: Term, at: ast.AST | None
) -> Term | None:
    """A method that sets one set against another. None for any other."""
    if name == "issubset":
        return within(m, receiver, other, at)
    if name in ("difference", "intersection"):
        return select(m, receiver, other, name == "intersection", at)
    if name == "issuperset" and (members := known_items(m, other)) is not None:
        return _within(m, members, receiver, at)
    if name == "isdisjoint":
        for some, whole in ((known_items(m, other), receiver), (_members(m, receiver), other)):
            if some is not None:
                return negate(any_of([all_of((t, has_member(m, whole, e, at))) for t, e in some]))
    return None
