"""An action stores or sends a value of a class that the store in use cannot save.

**Severity:** error where saving raises, as with a LangGraph checkpointer. A warning where the value
comes back as text, as from Burr's persisters.

**Why it matters:** the graph works until it is given a store, or until a run is loaded again.

**How to fix:** store plain data or a pydantic model, and keep clients outside the state.

**Stays silent when:** the graph has no store, or one of your own, or the class is not known.

**Example**, with the mend as a diff:

```diff
 @action(reads=[], writes=["seen"])
 def note(state, page: str):
-    return state.update(seen={page})
+    return state.update(seen=[page])

 app = ApplicationBuilder().with_actions(note).with_entrypoint("note")
 check(app.with_state_persister(SQLitePersister(":memory:")))
```
"""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Step, Write
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Subject, Traits
from burr_validate.terms.functions import class_of
from burr_validate.terms.logic import cases
from burr_validate.terms.names import shown
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.term import ABSENT, PathCondition, Term
from burr_validate.terms.unknowns import shape_of

NAME = "unserialisable-state"
TRAITS = Traits(Subject.WRITE, rank=15)
_FOR_A_FUTURE = "store its result: call `.result()` on it, or await it"


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow, unsaveable = facts.workflow, facts.root.workflow.unsaveable
    if unsaveable is None or not _is_saved(facts):
        return
    for step in facts.all_steps:
        stored = [("stores", write) for write in step.writes]
        for verb, write in (*stored, *(("sends", write) for write in _sent(step))):
            if write.key in workflow.unsaved:
                continue
            for when, cls in _classes(write.value, write.when):
                if (limit := unsaveable(write.key, cls)) is None:
                    continue
                found = facts.reach(step, when, Limits(survive=False))
                if found.answer is not Answer.UNSAT:
                    name = "set" if cls is frozenset else cls.__name__
                    yield reporting.problem(
                        facts,
                        NAME,
                        step,
                        f"`{reporting.name_of(step)}` {verb} a `{name}` in `{write.key}`, which "
                        f"the {workflow.semantics.words.store} {limit.text}",
                        _FOR_A_FUTURE if issubclass(cls, (Future, asyncio.Future)) else limit.fix,
                        key=write.key,
                        found=found,
                        severity="error" if limit.raises else "warning",
                        location=write.location,
                    )
                    break


def _is_saved(facts: Facts) -> bool:
    if facts.outer is None:
        return True
    shares = facts.workflow.semantics.saves_sub_graphs and facts.workflow.store != "none"
    return shares and _is_saved(facts.outer.facts)


def _sent(step: Step) -> Iterator[Write]:
    """A payload is saved with the run, as a step that is still to come."""
    for fork in step.forks:
        for position, route in enumerate(fork.routes):
            for name, value in (each for payload in route.payloads for each in payload.items()):
                when = BranchChoice(step, fork, position).taken()
                yield Write(shown(name), value, when, route.location)


def _classes(value: Term, when: PathCondition) -> Iterator[tuple[PathCondition, type]]:
    """The exact classes of a value, and of those that the step puts into its lists and dicts."""
    for conditions, option in cases(value, when):
        is_exact = option.op in ("const", "live", "object") or option.kind or shape_of(option).exact
        if option is ABSENT or not is_exact or (cls := class_of(option)) is None:
            continue
        if not issubclass(cls, StandIn):
            yield conditions, cls
        if option.op in ("list", "tuple", "dict", "append", "each", "put"):
            items = option.args[1:] if option.op == "each" else option.args
            yield from (found for item in items for found in _classes(item, conditions))
