"""A node means to empty or shorten a key, and the key's reducer undoes that.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** the old value stays. A reducer that adds makes nothing of `[]` or `0`, adds a
slice of the list again, and stores a `RemoveMessage` like any other item. `add_messages` keeps the
messages that a slice or `trim_messages` leaves out.

**How to fix:** return `Overwrite(...)`, or remove messages with `RemoveMessage` and `add_messages`.

**Stays silent when:** nothing has filled the key yet, the node also adds to it on some path, so
that its `[]` means "nothing this time", or it returns an empty list of messages and resets nothing
else.

**Example**, with the mend as a diff:

```diff
 from langgraph.types import Overwrite

 class Bike(TypedDict):
     faults: Annotated[list, operator.add]

 def examine(state):
     return {"faults": ["flat tyre"]}

 def repair(state):
-    return {"faults": []}
+    return {"faults": Overwrite([])}

 check(StateGraph(Bike).add_sequence([examine, repair]).add_edge(START, "examine"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Limits
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.turns import later_turns
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.workflow import Fault, Step, Write
from burr_validate.rules.support import reporting
from burr_validate.rules.support.filling import fillers, is_written
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.algebra import truthy
from burr_validate.terms.term import FALSE, NONE, PathCondition, Term, is_ground, key, lift

NAME = "ineffective-reset"
TRAITS = Traits(needs=Need.PATHS)
_SAMPLES: dict[type | None, Term] = {  # A filled value, for each kind of empty one.
    **{type(value): lift(value) for value in (["item"], ("item",), {"item": 1}, "text", 1, 1.0)},
    type(None): lift("text"),
}


def check(facts: Facts) -> Iterator[Diagnostic]:
    for site, found in reporting.mistakes(facts, Fault.UNDONE_TRIM):
        message = f"{reporting.reader_text(site)} {site.hazard.detail}"
        yield reporting.at_site(facts, NAME, site, found, message, "", severity="warning")
    workflow = facts.workflow
    for name in sorted(workflow.reducers):
        for step in facts.writers(name):
            writes = [write for write in step.writes if write.key == name]
            if step.children or not all(_is_empty(w) and _is_ignored(facts, w) for w in writes):
                continue
            if name in workflow.conversations and not _only_resets(step, name):
                continue  # That is a common way to return nothing.
            if earlier := fillers(facts, step, name):
                yield from _reset(facts, step, writes, earlier, (truthy(key(name)),))
            elif not facts.outer and later_turns(facts) and is_written(facts, name):
                others = [each for each in facts.writers(name) if each is not step]
                if all(facts.dominators.precedes(step.name, each.name) for each in others):
                    yield from _reset(facts, step, writes, others, ())


def _is_empty(write: Write) -> bool:
    return is_ground(write.value) and truthy(write.value) is FALSE and not write.replaces


def _is_ignored(facts: Facts, write: Write) -> bool:
    """Whether the key's reducer keeps a value when it is given this one."""
    sample = _SAMPLES.get(write.value.kind)
    if write.key in facts.workflow.adding:
        return sample is not None and write.value is not NONE
    return sample is not None and facts.workflow.reducers[write.key](sample, write.value) == sample


def _only_resets(step: Step, name: str) -> bool:
    others = [write for write in step.writes if write.key != name]
    return bool(others) and all(map(_is_empty, others))


def _text(value: Term) -> str:
    return repr(value.tag if value.op == "const" else (value.kind or list)())


def _reset(
    facts: Facts, step: Step, writes: list[Write], earlier: list[Step], filled: PathCondition
) -> Iterator[Diagnostic]:
    """With no test that the key is `filled`, an earlier turn has filled it."""
    for write in writes:
        name, empty = write.key, _text(write.value)
        found = facts.reach(step, (*write.when, *filled), Limits(survive=False))
        if found.answer is not Answer.UNSAT:
            others = [Hop(each.name, "", each.location) for each in earlier]
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"`{step.name}` writes `{empty}` to `{name}`, which its reducer only "
                f"{'adds' if name in facts.workflow.adding else 'merges'}, so the old value stays",
                f"to clear it, write `Overwrite({empty})`; otherwise leave `{name}` out",
                key=name,
                found=found,
                severity="warning",
                location=write.location,
                note=f"it is filled by {reporting.named(others)}"
                + " on an earlier turn" * (not filled),
                others=others,
            )
            return
