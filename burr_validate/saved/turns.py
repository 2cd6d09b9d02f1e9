"""A finished run whose thread a caller uses again starts anew, on the state that it saved."""

from burr_validate.model.saved import Place, Reuse, SavedRun, Unknown
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Workflow
from burr_validate.saved.objects import opened
from burr_validate.terms.term import NONE


class NextTurns:
    """`workflow` is the graph as it is read for the project's own calls."""

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        self._by_thread: dict[str, RunCall] = {}
        self._for_any: RunCall | None = None  # One that is told its thread from outside.
        for call in workflow.scenario.calls if workflow.semantics.calls_take_state else ():
            if not call.runs or call.starts is False or call.thread is None or call.thread is NONE:
                continue
            if call.thread.op == "const":
                self._by_thread.setdefault(str(call.thread.tag), call)
            elif call.repeats:
                self._for_any = self._for_any or call

    @property
    def may_come(self) -> bool:
        return bool(self._by_thread or self._for_any)

    def of(self, run: SavedRun, is_any_thread: bool = False) -> SavedRun:
        """A finished run as its next turn finds it. If none comes, its values do not matter."""
        place = run.place
        if place.at or place.after or place.arrivals or run.payloads:
            return run
        thread = next(iter(self._by_thread), "") if is_any_thread else run.id
        if (call := self._by_thread.get(thread, self._for_any)) is None:
            return run._replace(state=dict.fromkeys(run.state))
        workflow = self._workflow
        given = (workflow.input_keys or workflow.known_keys) if call.state is None else call.state
        state = {name: opened(value) for name, value in run.state.items()}
        state.update({n: Unknown() for n in given if n not in workflow.reducers or n not in state})
        reuse = Reuse(thread in self._by_thread, frozenset(call.state or ()))
        return run._replace(place=Place(ran=place.ran, reuse=reuse), state=state)
