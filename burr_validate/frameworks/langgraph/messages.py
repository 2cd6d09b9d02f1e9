"""The many ways to ask whether a message calls a tool, as one test.

Two different tests on one unknown value prove nothing together. But a message with tool calls is
always an `AIMessage` and has that attribute, so beside that test the others can go.
"""

from langchain_core.messages import AIMessage

from burr_validate.terms.algebra import truthy
from burr_validate.terms.logic import all_of, any_of, conjuncts, negate
from burr_validate.terms.term import Term, const, parts


def _is_calls(term: Term) -> bool:
    return term.op == "attr" and term.tag == "tool_calls"


def plainer(test: Term) -> Term:
    return _plain(test, ()) if test.size > 4 and any(map(_is_calls, parts(test))) else test


def _plain(test: Term, known: tuple[Term, ...]) -> Term:
    op, args = test.op, test.args
    if op == "not":
        return negate(_plain(args[0], known))
    if op == "or":
        return any_of(_plain(each, known) for each in args)
    if op == "ite" and negate(args[0]) in known:
        return _plain(args[2], known)
    if op == "<" and args[0] == const(0) and args[1].op == "len" and _is_calls(args[1].args[0]):
        return truthy(args[1].args[0])
    if op != "and":
        return test
    tests = conjuncts(_plain(each, (*known, *args)) for each in args)
    calling = [t.args[0].args[0] for t in tests if t.op == "truthy" and _is_calls(t.args[0])]
    return all_of(each for each in tests if not (_is_implied(each) and each.args[0] in calling))


def _is_implied(test: Term) -> bool:
    if test.op != "pure":
        return False
    if test.tag is hasattr:
        return test.args[1:] == (const("tool_calls"),)
    return AIMessage in getattr(test.tag, "classes", ())
