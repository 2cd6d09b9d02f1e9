"""Conditions: terms that are true or false, and the choice between two values."""

from collections.abc import Callable, Iterable, Iterator

from burr_validate.terms.term import FALSE, LOCAL, TRUE, Op, PathCondition, Term, lost, node

# A larger choice becomes lost, which bounds the cost of every operation on terms.
_LARGEST_CHOICE = 2_000


def negate(term: Term) -> Term:
    if term.op == "not":
        return term.args[0]
    if term.op == "const":
        return FALSE if term.tag else TRUE
    return node("not", (term,), bool)


def _joined(op: Op, terms: Iterable[Term], neutral: Term, decisive: Term) -> Term:
    args: list[Term] = []
    for term in terms:
        if term is decisive:
            return decisive
        if term.op == op:
            args += term.args
        elif term is not neutral:
            args.append(term)
    if len(args) < 2:
        return args[0] if args else neutral
    unique = dict.fromkeys(args)
    for arg in args:
        if arg.op == "not" and arg.args[0] in unique:
            return decisive
    if len(unique) == 1:
        return args[0]
    joined = node(op, tuple(unique), bool)
    return joined if joined.size <= 4 * _LARGEST_CHOICE else lost(bool)


def all_of(terms: Iterable[Term]) -> Term:
    return _joined("and", terms, TRUE, FALSE)


def any_of(terms: Iterable[Term]) -> Term:
    return _joined("or", terms, FALSE, TRUE)


def choose(test: Term, yes: Term, no: Term) -> Term:
    """`yes if test else no`."""
    if test.op == "const":
        return yes if test.tag else no
    if test.op == "not":
        test, yes, no = test.args[0], no, yes
    if yes.op == "ite" and yes.args[0] == test:
        yes = yes.args[1]
    if no.op == "ite" and no.args[0] == test:
        no = no.args[2]
    if yes == no:
        return yes
    if yes.kind is bool and no.kind is bool:
        if yes.op == "not" and yes.args[0] == test:
            yes = FALSE
        if no.op == "not" and no.args[0] == test:
            no = TRUE
        if yes is TRUE or yes == test:
            return any_of((test, no))
        if no is FALSE or no == test:
            return all_of((test, yes))
        if yes is FALSE:
            return all_of((negate(test), no))
        if no is TRUE:
            return any_of((negate(test), yes))
    choice = node("ite", (test, yes, no), yes.kind if yes.kind is no.kind else None)
    if choice.size > _LARGEST_CHOICE and not choice.flags & LOCAL:
        return lost(choice.kind)
    return choice


def spread(term: Term, function: Callable[[Term], Term]) -> Term:
    """Applies a function to each value among which the term chooses."""
    if term.op != "ite":
        return function(term)
    test, yes, no = term.args
    return choose(test, spread(yes, function), spread(no, function))


def cases(term: Term, conditions: PathCondition = ()) -> Iterator[tuple[PathCondition, Term]]:
    """Each value among which the term chooses, with the conditions that select it."""
    pending = [(conditions, term)]
    while pending:
        conditions, term = pending.pop()
        if term.op == "ite":
            test, yes, no = term.args
            pending += ((conditions + (negate(test),), no), (conditions + (test,), yes))
        else:
            yield conditions, term


def one_of(options: Iterable[Term], coin: Callable[[], Term]) -> Term:
    """Any of the options. `coin` makes the unknown that decides between two."""
    *earlier, chosen = options
    for option in reversed(earlier):
        chosen = choose(coin(), option, chosen)
    return chosen


def conjuncts(terms: Iterable[Term]) -> list[Term]:
    """The same conditions, split as finely as they go. A false one is kept."""
    found = []
    pending = list(terms)[::-1]
    while pending:
        term = pending.pop()
        if term.op == "and":
            pending += reversed(term.args)
        elif term.op == "not" and term.args[0].op == "or":
            pending += map(negate, reversed(term.args[0].args))
        elif term is not TRUE:
            found.append(term)
    return found
