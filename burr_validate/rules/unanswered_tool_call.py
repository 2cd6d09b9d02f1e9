"""A model's call of a tool gets no `ToolMessage`.

**Severity:** error. It applies to LangGraph.

**Why it matters:** `ToolNode` refuses a tool's `Command` that does not answer the call. A model
that is given a call with no answer refuses the whole conversation.

**How to fix:** add a `ToolMessage` with the call's id, also where the call is turned down.

**Stays silent when:** a step on the way may write such a message or change the call, or the run
stops at a static interrupt, where the caller can.

**Example**, with the mend as a diff:

```diff
 from langchain_core.messages import ToolMessage
 from langchain_core.tools import InjectedToolCallId
 from langgraph.graph import MessagesState
 from langgraph.prebuilt import ToolNode
 from langgraph.types import Command

 class Room(MessagesState):
     degrees: int

 def heat(call: Annotated[str, InjectedToolCallId]):
     "Turns the heating up."
-    return Command(update={"degrees": 21})
+    return Command(update={"degrees": 21, "messages": [ToolMessage("On", tool_call_id=call)]})

 check(StateGraph(Room).add_node("tools", ToolNode([heat])).add_edge(START, "tools"))
```
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.workflow import Chat, Fault, Route, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.logic import negate
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, PathCondition, Term

NAME = "unanswered-tool-call"
TRAITS = Traits()
_MOST_STEPS = 100  # That are followed from one call.


class _Open(NamedTuple):
    """A run in which a call has no answer yet. Its terms speak of the state before the call."""

    steps: tuple[Step, ...]
    conditions: PathCondition
    values: Mapping[str, Term]


def check(facts: Facts) -> Iterator[Diagnostic]:
    for site, found in reporting.mistakes(facts, Fault.UNANSWERED_CALL):
        name = site.hazard.key
        message = f"{reporting.reader_text(site)} {site.hazard.detail}"
        fix = f"add a `ToolMessage` with the call's id to `{name}` in the command's update"
        yield reporting.at_site(facts, NAME, site, found, message, fix)
    for step in facts.workflow.steps.values():
        for chat in step.chats:
            if chat.calls is not FALSE:
                yield from _follow(facts, step, chat)


def _follow(facts: Facts, first: Step, asked: Chat) -> Iterator[Diagnostic]:
    runs = [_Open((first,), (asked.calls,), {})]
    for number, run in enumerate(runs):
        last = run.steps[-1]
        if number > _MOST_STEPS:
            return
        changes = {name: substitute(value, run.values.get) for name, value in last.changes.items()}
        values = {**run.values, **changes}
        for choice, route, step in _ways_on(facts, last):
            taken = (substitute(test, run.values.get) for test in (last.completes, *choice.taken()))
            conditions = (*run.conditions, *taken)
            if not facts.solver.possible(conditions):
                continue
            chat = next((each for each in step.chats if each.key == asked.key), Chat(asked.key))
            if chat.sends is not FALSE:
                goal = (*conditions, substitute(chat.sends, values.get))
                yield from _report(facts, run.steps, route, step, asked.key, goal)
            elif step not in run.steps:
                unsettled = negate(substitute(chat.settles, values.get))
                if unsettled is not FALSE:
                    runs.append(_Open((*run.steps, step), (*conditions, unsettled), values))


def _ways_on(facts: Facts, step: Step) -> Iterator[tuple[BranchChoice, Route, Step]]:
    """Those on which nothing else can answer: no step beside the next, and no caller."""
    halts = facts.workflow.halts
    forks = [fork for fork in step.forks if any(route.targets for route in fork.routes)]
    if len(forks) != 1 or any(not h.before and step.name in h.steps for h in halts):
        return
    for position, route in enumerate(forks[0].routes):
        if len(route.targets) == 1 and not route.payloads:
            if not any(halt.before and route.targets[0] in halt.steps for halt in halts):
                target = facts.workflow.steps[route.targets[0]]
                yield BranchChoice(step, forks[0], position), route, target


def _report(
    facts: Facts, steps: tuple[Step, ...], route: Route, asker: Step, name: str, goal: PathCondition
) -> Iterator[Diagnostic]:
    first, last = steps[0], steps[-1]
    found = facts.reach(first, goal)
    answers = any(c.key == name and c.settles is not FALSE for s in steps[1:] for c in s.chats)
    if found.answer is Answer.UNKNOWN and not answers:
        claim = f"it leads to `{asker.name}` while a tool call has no answer"
        yield reporting.unproved(NAME, last, claim, found)
    elif found.answer is Answer.SAT:
        yield reporting.problem(
            facts,
            NAME,
            last,
            f"`{last.name}` leads to `{asker.name}`, which gives `{name}` to a model while a tool "
            "call in it has no `ToolMessage`",
            f"on this path, add a `ToolMessage` for each call to `{name}`",
            key=name,
            found=found if last is first else facts.reach(last),
            location=route.location,
            note=f"the call is there after `{first.name}`",
            others=[Hop(asker.name, "", asker.location)],
        )
