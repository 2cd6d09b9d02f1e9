"""`tenacity` and `backoff`, which try a call again."""

from types import FunctionType

from burr_validate.interpreter.libraries.introspection import inherits
from burr_validate.interpreter.machine import Call, Interpreter, Modelled
from burr_validate.interpreter.models import Rows, SubclassOf, methods
from burr_validate.interpreter.wrappers import closed_over
from burr_validate.terms.term import Term, live, sequence, symbol

_POLICY = "tenacity:BaseRetrying"


class Retrying(Modelled):
    """It raises in the end, or its last try is one that works."""

    def iterate(self, m: Interpreter) -> Term:
        return sequence("list", (symbol(),))

    def call(self, m: Interpreter, call: Call) -> Term | None:
        return m.invoke(call.args[0], call._replace(args=call.args[1:])) if call.args else None


def has_fallback(wrapper: FunctionType) -> bool:
    """Whether a retrying wrapper is set to give a value when its last try has failed."""
    policy = wrapper.__dict__.get("retry")
    if inherits(type(policy), _POLICY):
        return vars(policy).get("retry_error_callback") is not None
    return closed_over(wrapper, "raise_on_giveup") is False  # As in `backoff`.


MODELS: Rows = {
    SubclassOf(_POLICY): lambda m, call: live(Retrying()),
    **methods(_POLICY, "__iter__ __aiter__", lambda m, call: Retrying().iterate(m)),
}
