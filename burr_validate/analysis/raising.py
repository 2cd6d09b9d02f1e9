"""Steps that are read as always raising, and yet lead on, as for want of a key or a service."""

from dataclasses import replace

from burr_validate.model.workflow import FATAL, Gap, Step, Workflow
from burr_validate.terms.term import FALSE, TRUE, lost

_REASON = "every path through it raises here, so what it writes is not known"
_FIX = "give the check the keys and settings that it needs"


def past_raising_steps(workflow: Workflow) -> Workflow:
    """The workflow with such steps taken for unread. Otherwise nothing after them is judged."""
    changed = {}
    for name, step in workflow.steps.items():
        if _only_raises(step):
            gaps = [*step.gaps, Gap(_REASON, step.location, _FIX)]
            changed[name] = replace(step, completes=lost(bool), open=TRUE, gaps=gaps)
        elif step.children:
            children = [c._replace(workflow=past_raising_steps(c.workflow)) for c in step.children]
            changed[name] = replace(step, children=children)
    return replace(workflow, steps={**workflow.steps, **changed}) if changed else workflow


def _only_raises(step: Step) -> bool:
    if step.completes is not FALSE or not step.raises or step.internal:
        return False
    if any(hazard.fault in FATAL and not hazard.when for hazard in step.hazards):
        return False  # That is a mistake with a report of its own.
    leads_on = any(route.targets for fork in step.forks for route in fork.routes)
    return leads_on and all(fork.kind != "failure" for fork in step.forks)
