"""A model's call of a tool gets no `ToolMessage`.

**Severity:** error. A warning for a call that is left at the end of a turn, where no caller is in
sight. It applies to LangGraph.

**Why it matters:** `ToolNode` refuses a tool's `Command` that does not answer the call. A model
that is given a call with no answer refuses the whole conversation, also on the thread's next turn.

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

from collections.abc import Iterator

from burr_validate.analysis.counters import comparisons
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.runs import Onward
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.turns import later_turns
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Chat, Fault, Route, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.logic import negate
from burr_validate.terms.term import FALSE, TRUE, PathCondition, const, parts

NAME = "unanswered-tool-call"
TRAITS = Traits()
_MOST_STEPS = 100  # That are followed from one call.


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
    """Each run has a call with no answer yet. Its terms speak of the state before the call."""
    runs: list[tuple[tuple[Step, ...], Onward]] = [((first,), Onward((asked.calls,)))]
    for _, (steps, before) in zip(range(_MOST_STEPS), runs):
        last = steps[-1]
        for taken, route in _ways_on(facts, last):
            run = before.given((last.completes, *taken)).changed(last.changes, last.changes.get)
            if not facts.solver.possible(run.conditions):
                continue
            if not route.targets:
                yield from _at_the_end(facts, steps, route, asked.key, run.conditions)
                continue
            step = facts.workflow.steps[route.targets[0]]
            chat = _chat(step, asked.key)
            if chat.sends is not FALSE:
                goal = run.given([chat.sends]).conditions
                yield from _report(facts, steps, route, step, asked.key, goal)
            elif step not in steps and run.now(chat.settles) is not TRUE:
                runs.append(((*steps, step), run.given([negate(chat.settles)])))


def _chat(step: Step, name: str) -> Chat:
    return next((each for each in step.chats if each.key == name), Chat(name))


def _ways_on(facts: Facts, step: Step) -> Iterator[tuple[PathCondition, Route]]:
    """Those on which nothing else can answer: no step beside the next, and no caller."""
    halts = facts.workflow.halts
    forks = [fork for fork in step.forks if any(route.targets for route in fork.routes)]
    if len(forks) > 1 or any(not h.before and step.name in h.steps for h in halts):
        return
    if not facts.successors(step):
        yield (), Route(())
    for position, route in enumerate(forks[0].routes if forks else ()):
        if len(route.targets) <= 1 and not (route.payloads or route.exit or route.unknown):
            if not any(halt.before and {*route.targets} & {*halt.steps} for halt in halts):
                yield BranchChoice(step, forks[0], position).taken(), route


def _at_the_end(
    facts: Facts, steps: tuple[Step, ...], route: Route, name: str, goal: PathCondition
) -> Iterator[Diagnostic]:
    """The call stays in the thread, and the next turn gives it to a model."""
    workflow, first, last = facts.workflow, steps[0], steps[-1]
    if facts.outer or workflow.start is None or name in (workflow.scenario.caller_writes or ()):
        return
    # A caller that is not in sight may run some tools itself, but not those that a limit cut off.
    is_cut_off = any(name not in each.keys for test in goal for each in comparisons(test))
    turns = later_turns(facts)
    call = next((c for c in turns if (_only_talks(c, name) if c.method else is_cut_off)), None)
    if call is None or any(len(each.tasks) > 1 for each in facts.supersteps_of(last)):
        return
    chats = {step: _chat(step, name) for step in workflow.steps.values()}
    mending = [s for s, chat in chats.items() if chat.settles is not FALSE and chat.sends is FALSE]
    early = facts.graph.reached([workflow.start], avoid=mending)
    asker = next((s for s, chat in chats.items() if s in early and chat.sends is not FALSE), None)
    if asker and (found := facts.reach(first, goal)).answer is Answer.SAT:
        yield reporting.problem(
            facts,
            NAME,
            last,
            f"a turn can end after `{last.name}` while a tool call in `{name}` has no "
            f"`ToolMessage`, and the next turn's `{asker.name}` gives that to a model",
            f"before the turn ends, add a `ToolMessage` for each call to `{name}`",
            key=name,
            found=found if last is first else facts.reach(last),
            severity="error" if call.method else "warning",
            location=route.location,
            others=[Hop(asker.name, "", asker.location)],
        )


def _only_talks(call: RunCall, name: str) -> bool:
    """Whether the messages that the call brings are known not to hold a tool's answer."""
    given = (call.state or {}).get(name)
    if given is None or const("tool") in parts(given):
        return False
    items = given.args if given.op == "list" else (given,)
    return all(each.kind is str or each.op in ("object", "dict", "tuple") for each in items)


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
