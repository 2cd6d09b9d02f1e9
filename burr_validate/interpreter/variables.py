"""Names that are not plain locals: those of enclosing functions, and globals."""

from burr_validate.interpreter import objects
from burr_validate.interpreter.machine import Interpreter
from burr_validate.terms.term import Term


def load(m: Interpreter, name: str) -> Term:
    frame = m.frame
    while frame.parent is not None:
        frame = frame.parent
        if name in frame.variables:
            return frame.variables[name]
    return m.overlay.free_name(m, name) or objects.load_name(m, name)
