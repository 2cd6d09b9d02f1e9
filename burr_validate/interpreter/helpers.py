"""Which live functions are read when a body calls them, and how much work each may take."""

from types import FunctionType
from typing import Any

from burr_validate.interpreter import functions, lazy, objects, opaque, values
from burr_validate.interpreter.frames import Call, Heap
from burr_validate.interpreter.functions import Body
from burr_validate.interpreter.lazy import Consumer
from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.machine import Interpreter, Remembered
from burr_validate.project.files import Unreadable, library_of
from burr_validate.support.budget import OutOfBudget
from burr_validate.terms.names import RunConstant
from burr_validate.terms.term import LOCAL, Box, Term, live, lost

DEEPEST_CALL = 30
_REMEMBER_AFTER = 8  # Calls of one function, after which its results are reused.
# The fuel of a helper that is not given the whole state. It cannot read a key, so it is read for
# its result, and for what it does with the values of keys.
_WITH_VALUES = 2_000
_WITHOUT_VALUES = 400
_FOR_ALL = 6_000  # Once these helpers have spent so much in one body, each gets only `_LEAST`.
_LEAST = 60
_LONGEST_RESULT = 80
_LIBRARY_FUEL = 1_000  # For a library's function that is given the state.


def call_function(m: Interpreter, function: FunctionType, call: Call) -> Term:
    """Reads the user's own functions, and those of a library's that are given the state."""
    code, active = function.__code__, m.helpers.active
    has_state = functions.reaches_state(m, call.values()) or values.is_state(call.keywords)
    home = library_of(code.co_filename)
    foreign = is_foreign(m, home)
    depth = active.count(code)
    if len(active) > DEEPEST_CALL or (depth > 1 and not functions.is_exact_recursion(depth, call)):
        if has_state and not depth:
            fix = "read the keys nearer the action, and pass their values down"
            m.gap(f"its helpers nest more than {DEEPEST_CALL} deep", call.node, fix)
        return functions.cut_short(m, call)
    is_method = "." in code.co_qualname.rpartition("<locals>.")[2]
    returns, why = objects.annotation_of(function, "return"), ""
    try:
        if not foreign:
            return _start(m, functions.body_of(m, function), call, has_state, returns)
        if has_state and not is_method and "-packages" in (home or ""):
            if values.carries_state(m, call.values()) or values.is_state(call.keywords):
                body = functions.body_of(m, function)
                if result := within_budget(m, body, call, _LIBRARY_FUEL):
                    return result
                why = "which is too long to read"
    except Unreadable as reason:
        why = f"but {reason}"
    callee = (Box(function), call.args[0] if is_method and call.args else None)
    return opaque.call_unread(m, callee, call, why, returns)


def is_foreign(m: Interpreter, home: str | None) -> bool:
    """Whether code from this library is other than the code being read."""
    return home is not None and (m.frame.file is None or home != m.frame.file.library)


def _start(m: Interpreter, body: Body, call: Call, has_state: bool, returns: Any) -> Term:
    def run(on_yield: Consumer | None) -> Term:
        if on_yield is not None:  # The turns of its consumer are not the helper's to pay for.
            return functions.enter(m, body, call, on_yield)
        result = _remembered(m, body, call, has_state)
        return hints.declared(m, result, returns) if returns and not body.is_generator else result

    if not body.is_lazy:
        return run(None)
    made = functions.suspend(m, body, call, run)
    if not has_state and not _keys_in(m, call.values()):
        del m.pending[made]
    return live(made)


def _remembered(m: Interpreter, body: Body, call: Call, has_state: bool) -> Term:
    """Helpers that call each other many times over would otherwise take exponential time."""
    function, known = body.frame.function, m.helpers
    assert function is not None
    count = known.calls[function.__code__] = known.calls.get(function.__code__, 0) + 1
    if count <= _REMEMBER_AFTER or m.attempts or sum(v.size for v in call.values()) > 200:
        return _run(m, body, call, has_state)
    question = (function, *call.args, *call.keywords.entries.items())
    conditions, heap, exits = m.conditions, m.heap.copy(), len(m.exits)
    if (old := known.results.get(question)) is not None:
        if conditions[: len(old.conditions)] == old.conditions and _unchanged(old.heap, heap):
            return old.result
    result = _run(m, body, call, has_state)
    if _unchanged(heap, m.heap) and len(m.exits) == exits:
        if (not result.flags & LOCAL or result in call.args) and not lazy.suspended(result):
            known.results[question] = Remembered(conditions, heap, result)
    return result


def _unchanged(old: Heap, new: Heap) -> bool:
    return all(new.get(number) is cell for number, cell in old.items())


def _keys_in(m: Interpreter, given: list[Term]) -> list[Term]:
    """Those of the values that depend on the state."""
    return [each for each in given if each.keys or (each.flags & LOCAL and _holds_keys(m, each))]


def _holds_keys(m: Interpreter, value: Term) -> bool:
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if value.keys:
            return True
        if value.op != "ref":
            pending += value.args if value.flags & LOCAL else ()
        elif value.tag not in seen:
            seen.add(value.tag)
            cell = m.heap[value.tag]
            pending += [cell] if isinstance(cell, Term) else cell.entries.values()
    return False


def _run(m: Interpreter, body: Body, call: Call, has_state: bool) -> Term:
    if has_state:
        return functions.enter(m, body, call)
    assert body.frame.function is not None
    code, known = body.frame.function.__code__, m.helpers
    from_state = _keys_in(m, call.values())
    fuel = _WITH_VALUES if from_state else _WITHOUT_VALUES
    if code not in known.too_long:
        was_in_service, m.in_service, before = m.in_service, True, m.budget.spent
        try:
            fuel = fuel if known.spent < _FOR_ALL else _LEAST
            if result := within_budget(m, body, call, fuel, keep_hazards=True):
                return _brief(m, result, call)
        finally:
            m.in_service = was_in_service
            known.spent += 0 if was_in_service else m.budget.spent - before
        known.too_long.add(code)

    def use() -> Term:
        for value in from_state:
            how = f"passes it to `{code.co_name}`, which is too long to read"
            values.needs_value(m, value, call.node, how)
        return functions.cut_short(m, call)

    if from_state:
        m.perhaps(use, m.source(call.node))
    return functions.cut_short(m, call)


def _brief(m: Interpreter, result: Term, call: Call) -> Term:
    """A long formula over unknowns alone proves nothing, and would swell each later condition."""
    if result.size > _LONGEST_RESULT and result.kind is bool:
        if all(isinstance(name, RunConstant) for name in result.keys):
            return lost(bool, m.source(call.node))
    return result


def within_budget(
    m: Interpreter, body: Body, call: Call, fuel: int, keep_hazards: bool = False
) -> Term | None:
    """The function's result. If it needs more than this fuel, None, as if it had not been run."""
    if m.budget.left <= fuel:  # Its caller's budget ends first.
        return functions.enter(m, body, call)
    before = m.checkpoint()
    try:
        with m.budget.limited_to(fuel):
            return functions.enter(m, body, call)
    except (OutOfBudget, RecursionError):
        found = m.findings.hazards[before.findings.hazards :] if keep_hazards else []
        m.roll_back(before)
        m.findings.hazards += found
        return None
