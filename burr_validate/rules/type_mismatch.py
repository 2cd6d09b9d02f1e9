"""What an action writes cannot be what the schema or a reader declares.

**Severity:** error. A warning for a `TypedDict` or dataclass, which nothing enforces.

**Why it matters:** pydantic complains later, under the name of an innocent reader.

**How to fix:** write a value of the declared type, or change the declaration.

**Stays silent when:** pydantic can coerce the value, its type is not known, or the field has a
before, wrap or plain validator.

**Example**, with the mend as a diff:

```diff
 class Order(BaseModel):
     total: int = 0

 def price(state):
-    return {"total": "free"}
+    return {"total": 0}

 check(StateGraph(Order).add_node(price).add_edge(START, "price"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Limits, Witness
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.workflow import Expectation, Step, Write
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Subject, Traits
from burr_validate.terms.algebra import holds
from burr_validate.terms.term import key

NAME = "type-mismatch"
TRAITS = Traits(Subject.WRITE, rank=10, is_local=True, is_of_values=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    expectations = facts.workflow.expectations
    for step in facts.workflow.steps.values() if expectations else ():
        for write in step.writes:
            yield from _examine(facts, step, write)


def _examine(facts: Facts, step: Step, write: Write) -> Iterator[Diagnostic]:
    for expected in facts.workflow.expectations.get(write.key, ()):
        if expected.writer not in (None, step.name) or not (text := expected.rejects(write.value)):
            continue
        found = facts.reach(step, write.when, Limits(survive=False))
        if found.answer is Answer.UNSAT or (expected.reader and not facts.has_paths):
            continue
        if expected.reader is not None:
            reader = facts.workflow.steps[expected.reader]
            goal = (holds(key(write.key), write.value),)
            arrival = facts.reach(reader, goal, Limits(survive=False))
            if arrival.answer is Answer.UNKNOWN:
                claim = f"what it writes to `{write.key}` reaches `{reader.name}`, which refuses it"
                yield reporting.unproved(NAME, step, claim, arrival)
            passed = any(step in edge.source.tasks for edge in arrival.edges)
            if arrival.answer is not Answer.SAT or not passed:
                continue
        yield _problem(facts, step, write, expected, text, found)
        return


def _problem(
    facts: Facts, step: Step, write: Write, expected: Expectation, text: str, found: Witness
) -> Diagnostic:
    reader = facts.workflow.steps.get(expected.reader or "")
    fix = f"write a value of that type, or change the declaration of `{write.key}`"
    return reporting.problem(
        facts,
        NAME,
        step,
        f"`{step.name}` writes {text} to `{write.key}`, where {expected.text}",
        expected.fix(write.value) if expected.fix else fix,
        key=write.key,
        found=found,
        severity="error" if expected.enforced else "warning",
        location=write.location,
        others=[Hop(reader.name, "", reader.location)] if reader else (),
    )
