"""A model is offered a tool that nothing will run, or two tools have one name.

**Severity:** error. It applies to LangGraph.

**Why it matters:** a `ToolNode` answers each call of a tool that it lacks with an error text, and
the run goes on without the tool. An agent raises if middleware offers one. Of two tools with one
name, only the later one runs.

**How to fix:** give the model and the `ToolNode` one list of tools, each with a name of its own.

**Stays silent when:** the node or its router looks at the names of the calls and may serve some in
another way, middleware wraps the tools, or your tool replaces one of a library's. Two tools of one
name are found by the command, which sees the list that the `ToolNode` is given.

**Example**, with the mend as a diff:

```diff
 from langchain_core.language_models import GenericFakeChatModel
 from langgraph.graph import MessagesState
 from langgraph.prebuilt import ToolNode, tools_condition

 model = GenericFakeChatModel(messages=iter([]))

 def tide(port: str):
     "Gives the next high tide."

 def wind(port: str):
     "Gives the wind."

 def pilot(state):
     return {"messages": [model.bind_tools([tide, wind]).invoke(state["messages"])]}

 graph = StateGraph(MessagesState).add_node(pilot).add_edge(START, "pilot")
-graph.add_node("tools", ToolNode([tide]))
+graph.add_node("tools", ToolNode([tide, wind]))
 check(graph.add_conditional_edges("pilot", tools_condition).add_edge("tools", "pilot"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support.refusals import refusals
from burr_validate.rules.support.traits import Traits

NAME = "unknown-tool"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    return refusals(facts, NAME, Fault.UNKNOWN_TOOL)
