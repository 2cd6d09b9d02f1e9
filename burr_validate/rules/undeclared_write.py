"""A body writes a key that its action, or the graph's schemas, do not declare.

**Severity:** error where the write raises or is dropped (a class's `update`, a pydantic action,
LangGraph). A warning where it is kept; it then counts as a write for every other rule.

**Why it matters:** a dropped write is lost without a word.

**How to fix:** mend the name, or add the key to `writes` or to the state's schema.

**Stays silent when:** a value is only changed in place, which Burr keeps.

**Example**, with the mend as a diff:

```diff
-@action(reads=[], writes=["reply"])
+@action(reads=[], writes=["reply", "done"])
 def answer(state):
     return state.update(reply="Hello", done=True)

 check(ApplicationBuilder().with_actions(answer).with_entrypoint("answer"))
```
"""

from collections.abc import Iterator
from functools import cache

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic, Respelling
from burr_validate.model.workflow import Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits
from burr_validate.support.spelling import Speller

NAME = "undeclared-write"
TRAITS = Traits(is_local=True)
_FAULTS = (Fault.REFUSED_WRITE, Fault.DROPPED_WRITE, Fault.UNDECLARED_WRITE)


def check(facts: Facts) -> Iterator[Diagnostic]:
    schema = cache(lambda: Speller(facts.workflow.known_keys))
    for site, found in reporting.mistakes(facts, *_FAULTS):
        if site.hazard.fault is Fault.REFUSED_WRITE and site.hazard.key in site.step.changes:
            if found.answer is not Answer.SAT or found.pauses:
                continue  # It raises only if the key is new, and that is not shown.
        key, step = site.hazard.key, site.step
        speller = Speller(step.declared_writes) if step.declared_writes else schema()
        message = (
            f"`{step.name}` writes `{key}`, which is not in {facts.workflow.semantics.words.writes}"
        )
        fix, respelling = f"declare `{key}`, or do not write it", None
        # A declared key that the step writes too cannot be the one that was meant.
        near = speller.nearest(key)
        if near and near != key and not any(write.key == near for write in step.writes):
            fix, respelling = f"did you mean `{near}`?", Respelling(key, near)
        if key in step.declared_writes or key in facts.workflow.known_keys:
            message = f"`{step.name}` writes `{key}` in a way that its state does not allow"
            fix = "return the new value instead"
        yield reporting.at_site(
            facts,
            NAME,
            site,
            found,
            message,
            fix,
            severity="warning" if site.hazard.fault is Fault.UNDECLARED_WRITE else "error",
            note=site.hazard.detail,
            respelling=respelling,
        )
