"""What a Burr application hands to its caller, and to its hooks."""

from collections.abc import Iterator

from burr.core import State

from burr_validate.frameworks.hooks.arguments import Arguments
from burr_validate.frameworks.pieces import a_dict, a_name, a_tuple, as_returned, unseen
from burr_validate.model.consumers import Delivery, Moment, NameSet, Occasion, Piece
from burr_validate.model.scenario import Does, RunCall
from burr_validate.model.workflow import Step, Workflow
from burr_validate.terms.term import NONE, TRUE, lost

PERHAPS = Moment(Occasion.PERHAPS)
_NOT_YET = Piece(
    "None, as the result is at a halt before an action",
    NONE,
    fix="read the state, or halt after the action",
)


def state(workflow: Workflow | None) -> Piece:
    text = "a Burr `State`"
    return Piece(text, kind=State, is_state=True) if workflow else unseen(text)


def action(workflow: Workflow | None, step: Step | None) -> Piece:
    names = NameSet("action", list(workflow.steps)) if workflow else None
    parts = {"name": a_name(step.name if step else None, names)}
    return Piece("an action", kind=_SomeAction, parts=parts, is_open=True)


class _SomeAction:
    """Stands for any action. Burr's own class makes `name` a property."""


def result(step: Step | None) -> Piece:
    if step is None or not step.results or step.gaps or any(r.op != "dict" for r in step.results):
        return unseen("the result of an action")
    text, fix = f"the result of `{step.name}`", "read it from the state"
    parts = {
        name: unseen(f"`{name}` in {text}")._replace(
            when=(
                TRUE
                if all(name in each.tag and each.fields[name].op != "ite" for each in step.results)
                else lost(bool)
            )
        )
        for each in step.results
        for name in each.tag
    }
    return a_dict(
        text if parts else f"{text}, an empty dict as it returns only its state", parts, fix=fix
    )


def deliveries(
    workflow: Workflow | None, call: RunCall, arguments: Arguments
) -> list[list[Delivery]]:
    method = call.method
    assert method is not None
    if method.does is Does.WRITE_SAVED:
        return []
    found = []
    for step, has_run, moment in _stops(workflow, call):
        if "stream" in method.name:
            text, fix = "a tuple of the action and its stream", "unpack it as `action, stream`"
            piece, moment = (
                a_tuple(text, action(workflow, step), unseen("a stream"), fix=fix),
                PERHAPS,
            )
        else:
            given = result(step if has_run else None)
            # With both kinds of halt, the search cannot tell which one a later call meets first.
            if step and not has_run and moment.occasion is Occasion.END and not call.halt_after:
                given = _NOT_YET
            parts = action(workflow, step), given, state(workflow)
            text = "a tuple of the action, its result and the state"
            piece = a_tuple(text, *parts, fix="unpack it as `action, result, state`")
        found.append(Delivery(as_returned(method, piece, method.yields), moment))
    return [found]


def _stops(workflow: Workflow | None, call: RunCall) -> Iterator[tuple[Step | None, bool, Moment]]:
    """Each action that the caller may be handed, and whether that has run."""
    assert call.method is not None
    if workflow is None:
        yield None, False, PERHAPS
    elif call.method.yields or call.method.does is Does.STEP or not call.halts_known:
        for name, step in workflow.steps.items():
            yield step, call.method.does is Does.STEP or call.method.yields, (
                Moment(Occasion.STATE, name) if call.method.yields else PERHAPS
            )
    else:
        own = (call.halt_after or (), call.halt_before or ())
        halts = [halt for halt in workflow.halts if halt.given in own[halt.before]]
        for halt in halts:
            for name in halt.steps:
                yield workflow.steps[name], not halt.before, Moment(Occasion.END, name)
        if not any(halt.steps for halt in halts):
            yield None, False, Moment(Occasion.END)
        for name, step in workflow.steps.items() if halts else ():
            is_halt = any(name in halt.steps for halt in halts)
            if not is_halt and not any(fork.routes for fork in step.forks):  # The run ends there.
                yield step, True, PERHAPS
