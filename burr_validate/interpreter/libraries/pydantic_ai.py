"""Pydantic AI's agents."""

from burr_validate.interpreter import opaque
from burr_validate.interpreter.libraries import replies
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.models import methods
from burr_validate.terms.shapes import ANY, own_attributes
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import Term
from burr_validate.terms.unknowns import unknown


def _run(m: Interpreter, call: Call) -> Term | None:
    reply = replies.parsed_shape(own_attributes(call.args[0].held).get("_output_type"))
    if reply is ANY:
        return None
    opaque.escape(m, call)
    return unknown(replies.agent(reply).results["run"], Origin.REPLY, source(m, call))


MODELS = methods("pydantic_ai.agent:Agent", "run run_sync", _run)
