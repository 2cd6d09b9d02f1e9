"""The patterns of a `match` statement."""

import ast

from burr_validate.interpreter import access, objects, variables
from burr_validate.interpreter.expressions import evaluate
from burr_validate.interpreter.iteration import exact_items
from burr_validate.interpreter.libraries.builtins import is_instance
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.values import freeze, peek, present, record_of
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, any_of, negate
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import FALSE, NONE, TRUE, Term, const, lost, sequence

_SELF_MATCHING = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


def _matches_itself(cls: Term) -> bool:
    return cls.op == "live" and any(cls.tag.held is each for each in _SELF_MATCHING)


def _match_args(cls: Term) -> tuple[str, ...]:
    """The attributes that a class matches by position."""
    is_class = cls.op == "live" and issubclass(type(cls.tag.held), type)
    names = objects.class_attribute(cls.tag.held, "__match_args__") if is_class else ()
    return names if type(names) is tuple else ()


def matches(m: Interpreter, pattern: ast.pattern, subject: Term) -> Term:
    """When the pattern matches. Its names are bound on the way."""
    match pattern:
        case ast.MatchValue(value):
            wanted = evaluate(m, value)
            m.watch(Operation.COMPARE, subject, value, wanted)
            return algebra.equal(freeze(m, subject), freeze(m, wanted))
        case ast.MatchSingleton(value):
            return algebra.identical(subject, const(value))
        case ast.MatchOr(options):
            return any_of([matches(m, option, subject) for option in options])
        case ast.MatchAs(named, name):
            if name:
                variables.bind(m, name, subject)
            return TRUE if named is None else matches(m, named, subject)
        case ast.MatchMapping(keys, inner, rest):
            if rest:
                variables.bind(m, rest, lost(dict))
            is_none = algebra.identical(subject, NONE)
            entries = [_entry(m, subject, evaluate(m, k), p) for k, p in zip(keys, inner)]
            return all_of([negate(is_none), *entries])
        case ast.MatchClass(cls, [whole], [], []) if _matches_itself(evaluate(m, cls)):
            return all_of((is_instance(m, subject, evaluate(m, cls)), matches(m, whole, subject)))
        case ast.MatchClass(cls, first, names, inner):
            wanted = evaluate(m, cls)
            order = _match_args(wanted)[: len(first)]

            def fields(inner: list[ast.pattern] = [*first, *inner]) -> Term:
                found = [access.get_attribute(m, subject, n, pattern) for n in (*order, *names)]
                return all_of([matches(m, *pair) for pair in zip(inner, found)])

            if len(order) == len(first):
                return m.branch(is_instance(m, subject, wanted), fields, lambda: FALSE)
        case ast.MatchSequence(inner):
            return _sequence(m, subject, inner)
    for node in ast.walk(pattern):
        if name := getattr(node, "name", None) or getattr(node, "rest", None):
            variables.bind(m, name, lost())
    return lost(bool)


def _sequence(m: Interpreter, subject: Term, patterns: list[ast.pattern]) -> Term:
    known = exact_items(m, subject)
    items = freeze(m, subject) if known is None else sequence("list", tuple(known))
    tests, offset = [], 0
    for at, pattern in enumerate(patterns):
        if isinstance(pattern, ast.MatchStar):
            offset = len(patterns)
            variables.bind(m, pattern.name or "_", lost(list))
        else:
            tests.append(matches(m, pattern, algebra.item(items, const(at - offset))))
    size, wanted = algebra.length(items), const(len(tests))
    fits = negate(algebra.less(size, wanted)) if offset else algebra.equal(size, wanted)
    return all_of([negate(algebra.identical(items, NONE)), fits, *tests])


def _entry(m: Interpreter, subject: Term, name: Term, pattern: ast.pattern) -> Term:
    record = record_of(m, subject)
    if record is not None and name.op == "const":
        there, value = access.has_key(m, record, name, pattern), present(peek(m, record, name.tag))
    else:
        subject = freeze(m, subject)
        there, value = algebra.contains(subject, name), algebra.item(subject, name)
    return all_of((there, matches(m, pattern, value)))
