"""A node writes `[]` or `0` to a key whose reducer adds, after another step has filled that key.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** the write looks like a reset, but adds nothing. The old value stays.

**How to fix:** return `Overwrite([])`, or give the key a reducer that can reset it.

**Stays silent when:** the node also adds to the key on some path, so that its `[]` means "nothing
this time", or it returns nothing but an empty list of messages.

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
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.workflow import Step, Write
from burr_validate.rules.support import reporting
from burr_validate.rules.support.filling import fillers
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.algebra import truthy
from burr_validate.terms.term import FALSE, Term, is_ground, key

NAME = "ineffective-reset"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    for name in sorted(facts.workflow.adding):
        for step in facts.writers(name):
            writes = [write for write in step.writes if write.key == name]
            if step.children or not all(map(_is_empty, writes)):
                continue
            if name in facts.workflow.conversations and len(writes) == len(step.writes):
                continue  # That is a common way to return nothing.
            if earlier := fillers(facts, step, name):
                yield from _reset(facts, step, writes, earlier)


def _is_empty(write: Write) -> bool:
    value = write.value
    is_plain = is_ground(value) and value.kind in (list, int, float, str, tuple)
    return is_plain and truthy(value) is FALSE and not write.replaces


def _text(value: Term) -> str:
    return repr(value.tag if value.op == "const" else (value.kind or list)())


def _reset(
    facts: Facts, step: Step, writes: list[Write], earlier: list[Step]
) -> Iterator[Diagnostic]:
    for write in writes:
        name, empty = write.key, _text(write.value)
        found = facts.reach(step, (*write.when, truthy(key(name))), Limits(survive=False))
        if found.answer is not Answer.UNSAT:
            others = [Hop(each.name, "", each.location) for each in earlier]
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"`{step.name}` writes `{empty}` to `{name}`, which its reducer only adds, so the "
                "old value stays",
                f"to clear it, write `Overwrite({empty})`; otherwise leave `{name}` out",
                key=name,
                found=found,
                severity="warning",
                location=write.location,
                note=f"it is filled by {reporting.named(others)}",
                others=others,
            )
            return
