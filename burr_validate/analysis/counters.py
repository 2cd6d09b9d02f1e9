"""Comparisons of a counter in the state with a limit."""

from burr_validate.terms.names import RunConstant
from burr_validate.terms.rewriting import rebuild
from burr_validate.terms.term import Term, const, parts

_USUAL_LIMIT = const(2)  # Stands for one that has no default.


def with_limits(test: Term) -> Term:
    """The test, with a number in the place of each limit that comes from the run's config.

    Such a limit stays the same for a whole run. If a counter never gets to one value of it, there
    is a config for which it never does.
    """
    if not any(isinstance(name, RunConstant) for name in test.keys):
        return test
    args = tuple(map(with_limits, test.args))
    if test.op == "<" and sum(map(_is_limit, test.args)) == 1 and all(arg.keys for arg in args):
        args = tuple(_number(arg) if _is_limit(arg) else arg for arg in args)
    return test if args == test.args else rebuild(test, args)


def _is_limit(term: Term) -> bool:
    is_fixed = all(isinstance(name, RunConstant) for name in term.keys)
    return bool(term.keys) and is_fixed and not term.flags and not any(map(_may_vary, parts(term)))


def _may_vary(term: Term) -> bool:
    """An object in the config, such as a clock, may give another answer each time."""
    return term.op == "touched" or (term.op == "method" and term.kind is None and term.tag != "get")


def _number(limit: Term) -> Term:
    """Its default, if it has one."""
    gets = (part for part in parts(limit) if part.op == "ite" or part.op == "method")
    defaults = (part.args[-1] for part in gets)
    numbers = (each for each in defaults if each.op == "const" and each.kind in (int, float))
    return next(numbers, _USUAL_LIMIT)
