"""Puts other terms in the place of keys or choices, and simplifies what results."""

from collections.abc import Callable, Iterable

from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, any_of, choose, negate
from burr_validate.terms.needs import lacks
from burr_validate.terms.term import FALSE, SEQUENCES, Term, const, node, parts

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
}
_COMPACT = 60  # A term up to this size is left as it is.
_MOST_TESTS = 12
_MOST_BRANCHES = 150
_MOST_FOLLOWED = 200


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
    if op == "lacks":
        return lacks(args[0], term.tag)
    if op == "mutated":
        return algebra.mutated(args[0], term.tag)
    if op == "put":
        return algebra.put(args[0], term.tag, args[1])
    if op == "attr":
        return algebra.attribute(args[0], term.tag)
    if op == "pure":
        is_slice = term.tag is slice
        return algebra.slice_of(args) if is_slice else algebra.pure(term.tag, args, term.kind)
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


def replaced(term: Term, unknown: Term, value: Term) -> Term:
    """The term with a value in the place of one unknown."""
    if term == unknown:
        return value
    if not term.flags or not term.args:
        return term
    args = tuple([replaced(arg, unknown, value) for arg in term.args])
    return term if args == term.args else rebuild(term, args)


def shortfalls(test: Term, values_of: Callable[[str], Iterable[Term]]) -> list[tuple[str, Term]]:
    """The values that can make a `lacks` test hold, in any order of steps, each with its key.

    `values_of` gives every value that a key starts with or is given. With none found, the test
    never holds.
    """
    pending = [part for part in parts(test) if part.op == "lacks"]
    seen, found = set(pending), []
    while pending and len(seen) <= _MOST_FOLLOWED:
        atom = pending.pop()
        (name,) = atom.keys
        for value in values_of(name):
            result = substitute(atom, {name: value}.get)
            inner = [part for part in parts(result) if part.op == "lacks"]
            pending += [each for each in dict.fromkeys(inner) if each not in seen]
            seen.update(inner)
            for each in inner:
                result = assume(result, each, False)
            if result is not FALSE:
                found.append((name, value))
    return found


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


def _tests(term: Term) -> list[Term]:
    """The plain tests that a term's choices are made of, in the order in which they are met."""
    found: dict[Term, None] = {}
    pending = [term]
    while pending and len(found) <= _MOST_TESTS:
        term = pending.pop()
        if term.op in ("and", "or", "not", "ite") or term.kind is not bool:
            pending += reversed(term.args)
        elif any(part.op == "ite" for part in parts(term)):
            pending += reversed(term.args)
        elif term.op != "const":
            found[term] = None
    return list(found)


def compact(term: Term) -> Term:
    """The same value as a tree that asks each test once, where that is smaller.

    Choices that are made on earlier choices repeat their tests, and would double at each step.
    """
    if term.size <= _COMPACT or len(tests := _tests(term)) > _MOST_TESTS:
        return term
    built: dict[Term, Term] = {}

    def build(rest: Term, at: int) -> Term:
        if rest.size <= 3 or at == len(tests) or len(built) > _MOST_BRANCHES:
            return rest
        if rest not in built:
            yes, no = (build(assume(rest, tests[at], each), at + 1) for each in (True, False))
            built[rest] = choose(tests[at], yes, no)
        return built[rest]

    tree = build(term, 0)
    return tree if tree.size < term.size and tree.flags <= term.flags else term
