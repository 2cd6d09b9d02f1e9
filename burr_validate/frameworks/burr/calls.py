"""What the calls of a Burr application mean."""

import ast
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from burr.core import Application

from burr_validate.frameworks.hooks.arguments import Arguments, keys_in, mismatch, names_in
from burr_validate.frameworks.vocabulary import BURR
from burr_validate.model.consumers import Delivery
from burr_validate.model.scenario import Does, Method, RunCall
from burr_validate.terms.term import NONE, Term, is_ground, sequence, symbol

if TYPE_CHECKING:
    from burr_validate.interpreter.api import Overlay
    from burr_validate.model.workflow import Workflow

METHODS: Mapping[str, Method] = {
    **{
        name: Method(
            name,
            Does.STEP if name.endswith("step") else Does.RUN,
            is_async=name.startswith("a"),
            yields=name.endswith("iterate"),
        )
        for name in BURR.runs
    },
    "update_state": Method("update_state", Does.WRITE_SAVED),
}
VOCABULARY = BURR
CLUES = r"halt_(?:after|before)|\.\s*(?:a?(?:step|iterate|stream_\w+)|arun|update_state)\b"
CHOOSER: str | None = "get_next_action"
STORES: Sequence[str] = ()
STATE: str | None = "state"
PAUSE_ERROR: type[BaseException] | None = None


def call_of(app: Any, method: Method, arguments: Arguments) -> RunCall:
    if refused := mismatch(getattr(Application, method.name), arguments):
        return RunCall(mismatch=refused, caller_writes=())
    if method.does is Does.WRITE_SAVED:
        written = keys_in(arguments.get(0, "new_state"))
        return RunCall(method=method, caller_writes=None if written is None else tuple(written))
    before = after = None
    if method.does is Does.STEP:
        given = arguments.get(0, "inputs")
    else:
        positions = (0, 1, 2) if "stream" in method.name else (None, None, None)
        after = names_in(arguments.get(positions[0], "halt_after"))
        before = names_in(arguments.get(positions[1], "halt_before"))
        given = arguments.get(positions[2], "inputs")
    if before is None or after is None:
        before = after = None
    inputs = {} if given is NONE else keys_in(given)
    return RunCall(
        method=method,
        inputs=None if inputs is None else tuple(inputs),
        input_values=inputs or {},
        fixed_inputs=any(map(is_ground, (inputs or {}).values())),
        halt_before=before,
        halt_after=after,
        caller_writes=(),
        must_be_async=bool(getattr(_builder(app), "is_async", False)),
    )


def result_of(method: Method, arguments: Arguments, state: Term) -> Term | None:
    if method.yields or "stream" in method.name or method.does is Does.WRITE_SAVED:
        return None
    return sequence("tuple", (symbol(), symbol(), state))


def deliveries(
    workflow: "Workflow | None", call: RunCall, arguments: Arguments
) -> Sequence[Sequence[Delivery]]:
    from burr_validate.frameworks.burr import results

    return results.deliveries(workflow, call, arguments)


def is_recognisable(call: ast.Call, method: Method) -> bool:
    return any(word.arg in ("halt_after", "halt_before") for word in call.keywords)


def remembers(app: Any) -> bool:
    return getattr(_builder(app), "state_initializer", True) is not None


def _builder(app: Any) -> Any:
    return app.builder if isinstance(app, Application) else app


def overlay() -> "Overlay":
    from burr_validate.frameworks.burr.overlay import BurrOverlay

    return BurrOverlay(None)
