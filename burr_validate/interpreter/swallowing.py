"""Which handlers would stop an error, such as the one by which a framework pauses a run."""

import ast
from typing import NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter.exceptions import run_handler
from burr_validate.interpreter.frames import Handler, Raised, TryBlock
from burr_validate.interpreter.machine import Interpreter
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms.logic import all_of, any_of, negate
from burr_validate.terms.term import FALSE, TRUE, PathCondition, Term, lost, symbol


class Swallow(NamedTuple):
    """A handler that stops an error, and the whole path condition under which it does."""

    place: Span | None
    when: PathCondition


def swallowers(m: Interpreter, error: type) -> list[Swallow]:
    """The handlers that would stop this error if it were raised here. Nothing is changed."""
    found: list[Swallow] = []
    path = m.conditions
    for block in reversed(m.attempts):
        handler = next((h for h in block.handlers if h.catches(error)), None)
        if handler is None:
            continue
        again = _raised_again(m, block, handler, error)
        if again is not TRUE:
            # A loop that tries again may raise the same error after its last try.
            retries = block.frame.in_loop and _raises_what_it_caught(block.frame.node)
            stopped = (negate(again), lost(bool)) if retries else (negate(again),)
            found.append(Swallow(handler.place, path + tuple(t for t in stopped if t is not TRUE)))
        if again is FALSE:
            break
        path += (again,) * (again is not TRUE)
    return found


def _raises_what_it_caught(function: ast.AST | None) -> bool:
    raises = [each for each in ast.walk(function or ast.Pass()) if isinstance(each, ast.Raise)]
    return any(not isinstance(each.exc, ast.Call) for each in raises)


def _raised_again(m: Interpreter, block: TryBlock, handler: Handler, error: type) -> Term:
    """When a handler lets this error go on, as a trial run of it shows."""
    frame, attempts, shared = m.frame, m.attempts, len(m.conditions)
    m.frame, m.attempts = block.frame, []
    before = m.checkpoint()
    trial = Handler(handler.errors, handler.run)
    trial.raised.append(Raised(error, (), [Hazard(Fault.SWALLOWED_INTERRUPT, "", (), None)]))
    try:
        run_handler(m, trial, symbol(error))
        met = m.findings.hazards[before.findings.hazards :]
        passed = [each for each in met if each.fault is Fault.SWALLOWED_INTERRUPT]
        return any_of(all_of(each.when[shared:]) for each in passed)
    finally:
        m.roll_back(before)
        m.frame, m.attempts = frame, attempts
