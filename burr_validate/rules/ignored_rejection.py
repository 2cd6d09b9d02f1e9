"""Every answer that the callers send, a refusal too, passes the step's test.

**Severity:** error.

**Why it matters:** `{"approved": False}` and `"no"` are true, like any dict or text that is not
empty. So after `if interrupt(...)` the money is paid, whatever the person said. The same holds for
a Burr input, and for an answer that is stored and then tested by a router.

**How to fix:** test the field or the word that holds the decision, or answer with a `bool`.

**Stays silent when:** any step looks inside the answer or compares it, or no caller is seen to send
a refusal: a false flag, or a word such as "no" or "reject".

**Example**, with the mend as a diff:

```diff
 class Refund(TypedDict, total=False):
     paid: bool

 def pay(state):
-    return {"paid": True} if interrupt("Pay?") else {"paid": False}
+    return {"paid": True} if interrupt("Pay?")["approved"] else {"paid": False}

 app = StateGraph(Refund).add_node(pay).add_edge(START, "pay").compile(InMemorySaver())
 config = {"configurable": {"thread_id": "1"}}
 app.invoke({}, config)
 app.invoke(Command(resume={"approved": False}), config)
```
"""

from collections.abc import Iterator

from burr_validate.analysis.answers import ask_sites, ignored_rejections, is_refusal, responses
from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.results import described
from burr_validate.rules.support.traits import Traits

NAME = "ignored-rejection"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    if facts.outer:
        return
    for (owner, step, ask), (call, value, name) in ignored_rejections(facts):
        what = f"the input `{name}` of `{step.name}`" if name else f"the answer to `{step.name}`"
        yield reporting.problem(
            owner,
            NAME,
            step,
            f"only the truth of {what} is tested, so a refusal passes too",
            "test the part that holds the decision, or answer with `True` or `False`",
            location=ask.location,
            note=f"the caller{line_of(call.location)} sends {described(value)}, which is true",
        )
    yield from _unheard(facts)


def _unheard(facts: Facts) -> Iterator[Diagnostic]:
    """A pause between two steps takes no answer, and any resume ends it."""
    steps = [step for each in facts.graph_tree() for step in each.all_steps]
    halt = next((each for each in facts.workflow.halts if each.steps), None)
    if halt is None or any(step.interrupt or step.gaps or step.unread for step in steps):
        return
    for call, value, name in responses(facts) if not ask_sites(facts) else ():
        if not name and is_refusal(value) and call.caller_writes == ():
            yield reporting.problem(
                facts,
                NAME,
                facts.workflow.steps[halt.steps[0]],
                f"the caller resumes with {described(value)}, but no node calls `interrupt`, so "
                "the answer is dropped and the run goes on",
                "ask with `interrupt` in a node, or write the decision with `update_state`",
                location=call.location,
            )
