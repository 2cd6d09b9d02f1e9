"""A key that has no reducer is written twice in one step, by two nodes or by one.

**Severity:** error; a warning where two tools write it, which a model may call in one turn. It
applies to LangGraph.

**Why it matters:** the run raises `InvalidUpdateError`, even if both write the same value.

**How to fix:** give the key a reducer, write different keys, or run the nodes one after the other.

**Stays silent when:** the two never run, or never write, in the same step.

**Example**, with the mend as a diff:

```diff
 class Search(TypedDict):
-    hits: list
+    hits: Annotated[list, operator.add]

 graph = StateGraph(Search)
 graph.add_node("web", lambda state: {"hits": ["a page"]}).add_edge(START, "web")
 graph.add_node("wiki", lambda state: {"hits": ["an entry"]}).add_edge(START, "wiki")
 check(graph)
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.workflow import Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits

NAME = "concurrent-write"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    claim = "it writes {} in the same step as another node"
    yield from reporting.unproved_failures(facts, NAME, claim, Fault.CLASH)
    for site, found in reporting.mistakes(facts, Fault.RIVAL_TOOLS):
        yield reporting.at_site(
            facts,
            NAME,
            site,
            found,
            f"{reporting.reader_text(site)} {site.hazard.detail}, so the run raises if the model "
            "calls two of them in one turn",
            f"give `{site.hazard.key}` a reducer, or turn the model's parallel tool calls off",
            severity="warning",
        )
    for site, found in reporting.failures(facts, Fault.CLASH):
        key, rival = site.hazard.key, site.rival or site.step
        both = f"`{site.step.name}` and `{rival.name}` both write"
        if site.rival is None:
            both = f"`{rival.name}` returns two updates that both write"
        elif rival.name == site.step.name:
            both = f"`{rival.name}` is sent several payloads at once, and each run writes"
        yield reporting.at_site(
            facts,
            NAME,
            site,
            found,
            f"{both} `{key}` in one step, and nothing combines the values",
            f"give `{key}` a reducer, as in `Annotated[list, operator.add]`, or write it once",
            others=[Hop(rival.name, "", rival.location)] if rival is not site.step else (),
        )
