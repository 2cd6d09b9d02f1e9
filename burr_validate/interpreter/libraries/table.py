"""The small models, and the helpers, that the files of all libraries share."""

from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.models import Model
from burr_validate.terms.shapes import Shape
from burr_validate.terms.symbols import Origin, Source
from burr_validate.terms.term import NONE, Term
from burr_validate.terms.unknowns import unknown


def source(m: Interpreter, call: Call) -> Source | None:
    """The call, as the place that an unknown value comes from."""
    file = m.frame.file
    return None if call.node is None else Source(call.node, file.path if file else None)


def gives_none(m: Interpreter, call: Call) -> Term:
    """A function that only looks at its arguments."""
    return NONE


def gives(shape: Shape) -> Model:
    """A function that only looks at its arguments, and gives a new value of this shape."""
    return lambda m, call: unknown(shape, Origin.OPAQUE, source(m, call))


def taking(count: int, model: Model) -> Model:
    """A model that serves only where it is given so many arguments by position, or more."""
    return lambda m, call: model(m, call) if len(call.args) >= count else None
