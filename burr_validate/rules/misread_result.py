"""A caller takes a result, chunk, event or pause for something that it cannot be.

**Severity:** error if that raises; a warning if it is caught, or is a test that never holds.

**Why it matters:** the shape of a chunk depends on `stream_mode`, `subgraphs` and `version`, and
no type checker follows that. An update holds only what its node wrote, is None if that is nothing,
and is a tuple at a pause. Such a loop often works until the first run that pauses.

**How to fix:** read the value in the shape that the message gives, or test for the shape first.

**Stays silent when:** the code tests the value first, catches that very error, or gives it to code
that is not read. If it cannot be told which app a call runs, only the shape of its mode is judged.

**Example**, with the mend as a diff:

```diff
 class Batch(TypedDict):
     loaves: int

 graph = StateGraph(Batch).add_node("bake", lambda state: {"loaves": 8}).add_edge(START, "bake")
 for chunk in graph.compile().stream({"loaves": 0}):
-    print(chunk["loaves"])
+    print(chunk["bake"]["loaves"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support.results import misreading_problems
from burr_validate.rules.support.traits import Subject, Traits

NAME = "misread-result"
TRAITS = Traits(Subject.READ, rank=26)


def check(facts: Facts) -> Iterator[Diagnostic]:
    return misreading_problems(facts, NAME, is_async=False)
