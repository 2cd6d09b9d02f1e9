"""A graph with a gate has no persister or checkpointer, or only one in memory.

**Severity:** error. It needs a contract.

**Why it matters:** a gate may wait for days. A restart in that time loses the run.

**How to fix:** save the state to a database or a file.

**Stays silent when:** the store is durable, or the gate says `"durable": false`. A bare graph has
no store to judge, so it is reported as not proved: check the builder, the application or the
compiled graph.

**Example**, with the mend as a diff:

```diff
 # In gated.json, `ask` is a gate before `send`: its decision is `ok`, and it rejects to `stop`.
 app = ApplicationBuilder().with_actions(ask=Input("ok"), send=Result(), stop=Result())
 app.with_transitions(("ask", "send", when(ok=True)), ("ask", "stop"))
+app.with_state_persister(SQLitePersister("runs.db"))
 check(app.with_entrypoint("ask"), contract="gated.json")
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.gates import gates
from burr_validate.rules.support.traits import Traits

NAME = "gate-not-durable"
TRAITS = Traits()
_WHY = {
    "none": "does not outlive a restart: there is no {}",
    "memory": "does not outlive a restart: the {} keeps its data in memory",
    "unknown": "could not be proved to outlive a restart: its {} is not known",
}


def check(facts: Facts) -> Iterator[Diagnostic]:
    store, word = facts.workflow.store, facts.workflow.semantics.words.store
    for gate in (each for each in gates(facts) if each.gate.durable) if store in _WHY else ():
        message = f"a run that waits at the gate `{gate.step.name}` {_WHY[store].format(word)}"
        fix = f"use a {word} that writes to a database or a file"
        yield reporting.problem(gate.facts, NAME, gate.step, message, fix)
