"""Keys that do not last: those that fade after a step, and those that a pause loses."""

from collections.abc import Collection, Mapping

from burr_validate.frameworks.langgraph.channels import Channel
from burr_validate.interpreter.api import Record
from burr_validate.model.workflow import Step
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.logic import all_of, any_of, choose
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import ABSENT, FALSE, TRUE, Term, key, lost


def fade(steps: Collection[Step], start: Step | None, channels: Mapping[str, Channel]) -> None:
    """A fleeting key is gone after a step, unless that step or one beside it writes the key."""
    names = [name for name, channel in channels.items() if channel.fleeting]
    is_serial = not names or all(map(_leads_to_one, [*steps, start or Step("")]))
    routes = (route for step in steps for fork in step.forks for route in fork.routes)
    is_sent = bool(names) and any(route.payloads for route in routes)
    for name in names:
        writers = [step for step in steps if any(write.key == name for write in step.writes)]
        for step in steps:
            is_alone = is_serial or (writers == [step] and not is_sent)
            clear(step, name, TRUE if is_alone or not writers else lost(bool))
            if not is_alone and channels[name].reduce and name in step.changes:
                change = step.changes[name]  # Another task may add to it, or have the last word.
                step.changes = {**step.changes, name: choose(is_absent(change), ABSENT, lost())}


def _leads_to_one(step: Step) -> bool:
    widths = [max((len(route.targets) for route in fork.routes), default=0) for fork in step.forks]
    return sum(widths) < 2 and not step.may_reach


def clear(step: Step, name: str, when: Term) -> None:
    """Takes the key away, where the step does not write it."""
    if step.open is FALSE:
        writes = any_of(all_of(write.when) for write in step.writes if write.key == name)
        change = step.changes.get(name) or key(name)
        step.changes = {**step.changes, name: choose(writes, change, choose(when, ABSENT, change))}


def lose_after(step: Step, unsaved: Collection[str]) -> None:
    """A pause follows the step. Its router runs first, and still sees the keys."""
    routed = {k for fork in step.forks for each in fork.hazards for t in each.when for k in t.keys}
    routed.update(k for fork in step.forks for route in fork.routes for k in route.test.keys)
    gone = {name: lost() if name in routed else ABSENT for name in unsaved}
    step.changes = {**step.changes, **gone}


def resumed(state: Record | None, unsaved: Collection[str], when: Term) -> Record | None:
    """The state that a node is given, if `when` it runs on what a checkpointer gave back."""
    if when is FALSE or state is None or (view := state.view) is None or view.visible is None:
        return state
    gone = {name: choose(when, ABSENT, key(name)) for name in unsaved if not view.hides(name)}
    special = {name: substitute(view.value(name), gone.get) for name in gone}
    return state._replace(view=view._replace(special={**view.special, **special}))
