"""Runs a `with` block in the place of a generator's `yield`, so that the two take turns."""

from collections.abc import Callable
from typing import Any

from burr_validate.interpreter.frames import Parked, PathEnds
from burr_validate.interpreter.lazy import Suspended
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.terms.term import FALSE, TRUE, Term

_LEFT = "<left>"  # The variable that says whether a block ended in `return`, `break` or `continue`.


def run_inside(m: Interpreter, generator: Suspended, block: Callable[[Term], object]) -> None:
    frame, conditions, mark = m.frame, m.conditions, len(m.exits)
    parked = Parked(frame, m.allocate(Record("dict", {**frame.variables, _LEFT: FALSE})).tag)
    left: list[Any] = []
    m.parked.append(parked)
    try:
        generator.run(m, lambda value: _take_turn(m, parked, lambda: block(value), left))
    finally:
        m.parked.pop()
        m.exits += left
    frame.variables = _variables_in(m, parked)
    del m.heap[parked.cell]
    has_left = frame.variables[_LEFT]
    frame.variables[_LEFT] = FALSE
    if has_left is TRUE:
        raise PathEnds
    m.settle(conditions, mark)


def _variables_in(m: Interpreter, parked: Parked) -> dict[str, Term]:
    cell = m.heap[parked.cell]
    assert isinstance(cell, Record)
    return dict(cell.entries)


def _take_turn(
    m: Interpreter, parked: Parked, block: Callable[[], object], left: list[Any]
) -> None:
    """Runs the block in its own frame. Paths that jump out of it are put by in `left`."""
    generator, frame = m.frame, parked.frame
    conditions, mark = m.conditions, len(m.exits)
    ways_out = [(way, len(way)) for way in (frame.returns, *frame.loop)]
    frame.variables = _variables_in(m, parked)
    m.frame, parked.has_turn = frame, True
    try:
        block()
    except PathEnds:
        jumps = [each for way, known in ways_out for each in way[known:]]
        if not jumps:
            raise
        m.resume_copy(jumps[0])  # The rest of the generator runs on those paths too.
        frame.variables[_LEFT] = TRUE
    finally:
        m.frame, parked.has_turn = generator, False
    m.heap[parked.cell] = Record("dict", frame.variables)
    left += [each for each in m.exits[mark:] if any(each[1] is way for way, _ in ways_out)]
    m.settle(conditions, mark, *(way for way, _ in ways_out))
