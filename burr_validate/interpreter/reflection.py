"""The built-in functions that reach variables by their names, or run text as code."""

from burr_validate.interpreter import functions, values
from burr_validate.interpreter.frames import Call
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.models import lazily
from burr_validate.interpreter.records import Record
from burr_validate.terms.term import Term, lost, symbol


def _locals(m: Interpreter, call: Call) -> Term | None:
    if call.args:
        return None
    names = {name: value for name, value in m.frame.variables.items() if name.isidentifier()}
    record = Record("dict", names)
    return m.allocate(record.opened() if m.frame.parent or m.frame.shared else record)


def _run_text(m: Interpreter, call: Call) -> Term:
    """Without a namespace of its own, the text can use every variable."""
    reached = call.values()[1:] or list(m.frame.variables.values())
    text = values.freeze(m, call.args[0]) if call.args else lost()
    # A text from outside is a sum or a script of the user's, and knows nothing of the variables.
    is_written_here = text.kind is str and text.op != "symbol" and text.op != "method"
    if not is_written_here and not call.values()[1:]:
        return symbol()
    if functions.reaches_state(m, reached):
        fix = "write the code out, or give it only the values that it needs"
        m.gap(f"it lets `{call.callee.__name__}` reach its state", call.node, fix)
    for value in reached:
        if value.op == "ref" and isinstance(cell := m.heap[value.tag], Record):
            if cell.style == "dict" and not values.is_state(cell):
                m.heap[value.tag] = cell.opened()
    return lost() if is_written_here else symbol()


MODELS = lazily(
    {
        locals: _locals,
        vars: _locals,
        globals: lambda m, call: lost(dict),
        eval: _run_text,
        exec: _run_text,
    }
)
