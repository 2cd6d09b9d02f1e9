"""Puts other terms in the place of keys or choices, and simplifies what results."""

from collections.abc import Callable

from burr_validate.model import algebra
from burr_validate.model.logic import all_of, any_of, choose, negate
from burr_validate.model.terms import SEQUENCES, Term, const, node

_BY_ARGUMENTS: dict[str, Callable[..., Term]] = {
    "not": negate,
    "ite": choose,
    "truthy": algebra.truthy,
    "==": algebra.equal,
    "<": algebra.less,
    "is": algebra.identical,
    "in": lambda member, container: algebra.contains(container, member),
    "+": algebra.add,
    "len": algebra.length,
    "item": algebra.item,
    "append": algebra.append,
    "each": algebra.each,
    "touched": algebra.touched,
}


def rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    """The same operation on other arguments."""
    op = term.op
    if op == "holds":
        return algebra.holds(args[0], term.tag)
    if op in _BY_ARGUMENTS:
        return _BY_ARGUMENTS[op](*args)
    if op == "and":
        return all_of(args)
    if op == "or":
        return any_of(args)
    if op == "attr":
        return algebra.attribute(args[0], term.tag)
    if op == "pure" and term.tag is slice:
        return algebra.slice_of(args)
    if op == "method":
        if term.tag == "<filter>":
            return algebra.some_of(args[0])
        return algebra.method(term.tag, args)
    if op == "call":
        return algebra.opaque(term.tag, args, term.kind)
    if op in SEQUENCES or op in ("dict", "object"):
        return node(op, args, term.kind, term.tag)
    return algebra.compute(op, args, term.kind, term.tag)


def substitute(term: Term, value_of: Callable[[str], Term | None]) -> Term:
    """The term with each key replaced by its value. None leaves a key as it is."""
    if not term.keys:
        return term
    if term.op == "key":
        return value_of(term.tag) or term
    if term.op == "fails":  # Its argument must not be folded first, as that hides the failure.
        inner = term.args[0]
        args = tuple([substitute(arg, value_of) for arg in inner.args])
        return algebra.fails(node(inner.op, args, inner.kind, inner.tag))
    args = tuple([substitute(arg, value_of) for arg in term.args])
    return term if args == term.args else rebuild(term, args)


def assume(term: Term, test: Term, answer: bool) -> Term:
    """The term, given the answer to a test inside it."""
    if term.size <= test.size:
        return const(answer) if term == test else term
    if term.op == "ite" and term.args[0] == test:
        return assume(term.args[1 if answer else 2], test, answer)
    if test.flags & ~term.flags or not test.keys <= term.keys:
        return term
    args = tuple([assume(arg, test, answer) for arg in term.args])
    return term if args == term.args else rebuild(term, args)
