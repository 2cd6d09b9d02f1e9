"""A list of messages has no reducer, and a node replaces it with only new messages.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** the conversation so far is lost at each such node, without an error.

**How to fix:** declare the key as `Annotated[list, add_messages]`, or return the old messages too.

**Stays silent when:** the list is still empty there. Where other nodes extend the list by hand,
a node may mean to start it anew. There only a tool node is reported, a node that replaces it with a
model's reply to it, and one that itself extends it on another path.

**Example**, with the mend as a diff:

```diff
 from langchain_core.messages import AIMessage, AnyMessage
 from langgraph.graph import add_messages

 class Chat(TypedDict):
-    messages: list[AnyMessage]
+    messages: Annotated[list[AnyMessage], add_messages]

 def greet(state):
     return {"messages": [AIMessage("Hello")]}

 graph = StateGraph(Chat).add_node(greet).add_edge(START, "greet")
 check(graph, initial_state_keys=["messages"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Step, Write
from burr_validate.rules.support import reporting
from burr_validate.rules.support.filling import fillers, is_given
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.algebra import is_absent, truthy
from burr_validate.terms.functions import class_of
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.term import FALSE, Term, const, is_ground, key, leaves

NAME = "missing-reducer"
TRAITS = Traits(needs=Need.PATHS, shows_one_run=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    for name in sorted(workflow.conversations - workflow.reducers.keys()):
        writes = [(s, w) for s in facts.writers(name) for w in s.writes if w.key == name]
        by_hand = any(_extends(write.value, name) for _, write in writes)
        writes.sort(key=lambda each: [s.depth for s in facts.supersteps_of(each[0])[:1]])
        for step, write in writes:
            if _is_only_new(write) and (not by_hand or _means_to_add(step, write)):
                if problem := _loss(facts, step, write):
                    yield problem
                    break


def _extends(value: Term, name: str) -> bool:
    return value.op in ("append", "+") and name in value.keys


def _means_to_add(step: Step, write: Write) -> bool:
    """A fresh start opens with a system message or a fixed text, or follows a look at the list."""
    name = write.key
    if _converses(step, name) or _is_prebuilt(step):
        return True
    if not any(each.key == name and _extends(each.value, name) for each in step.writes):
        return False
    fields = write.value.args[0].fields if write.value.op == "list" else {}
    is_turn = "content" in fields and not is_ground(fields["content"])
    is_system = const("system") in (fields.get("type"), fields.get("role"))
    return is_turn and not is_system and name not in all_of(write.when).keys | write.value.keys


def _is_only_new(write: Write) -> bool:
    """An item that is taken from the old list shows that the node means to cut it short."""
    if write.value.op != "list":  # One object, such as a reply, takes the place of the list.
        return not issubclass(class_of(write.value) or list, (list, tuple, type(None)))
    items = [each for item in write.value.args for each in leaves(item)]
    kept = any(
        each.op == "lost" or (each.op == "item" and write.key in each.keys) for each in items
    )
    return bool(items) and not kept


def _is_prebuilt(step: Step) -> bool:
    """A tool node counts on a reducer, and cannot mean to start the list anew."""
    return step.location is None and not step.children


def _converses(step: Step, name: str) -> bool:
    return any(chat.key == name and chat.sends is not FALSE for chat in step.chats)


def _loss(facts: Facts, step: Step, write: Write) -> Diagnostic | None:
    name = write.key
    # A list that only this node fills, and does not consult, is meant to be made anew.
    is_shared = any(each.name != step.name for each in fillers(facts, step, name))
    if not (is_shared or _converses(step, name) or is_given(facts, name)):
        return None
    found = facts.reach(step, (*write.when, negate(is_absent(key(name))), truthy(key(name))))
    if found.answer is Answer.UNSAT or (found.answer is Answer.UNKNOWN and not is_shared):
        return None
    return reporting.problem(
        facts,
        NAME,
        step,
        f"`{step.name}` replaces `{name}` with only its new messages, as that key has no reducer",
        f"declare `{name}` as `Annotated[list, add_messages]`",
        key=name,
        found=found,
        severity="warning",
        location=write.location,
    )
