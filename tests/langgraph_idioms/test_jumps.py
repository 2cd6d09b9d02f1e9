"""Sub-graphs that a node invokes, and jumps to the parent."""

from tests.langgraph_idioms.table import each_graph, verify
from tests.langgraph_idioms.test_subgraphs import HEAD

TABLE = """
## invoked in a node
inner = line(Inner, shorten).compile()
def call(state: Outer):
    return {"out": inner.invoke({"text": state["text"]})["summary"]}
graph = line(Outer, call)
--
assert run(text="abc")["out"] == "ab"
## invoked with the wrong key
inner = line(Inner, shorten).compile()
async def call(state: Outer):
    return {"out": (await inner.ainvoke({"txt": state["text"]}))["summary"]}
graph = line(Outer, call)  # ~error unset-key shorten text
--
with raises(KeyError): arun(text="abc")
## invoked, and its result returned
inner = line(Inner, shorten).compile()
def call(state: Outer, config: RunnableConfig):
    return inner.invoke(state, config)
graph = line(Outer, call, publish)
--
assert run(text="abc")["out"] == "ab"
## invoked, and its private keys returned
inner = line(Inner, shorten, count=lambda state: {"tries": 1}).compile()
graph = line(Outer, call=lambda state: inner.invoke(state), publish=publish)
--
assert run(text="abc")["out"] == "ab"
## invoked for each item
inner = line(Inner, shorten).compile()
def call(state: Outer):
    return {"out": "".join(inner.invoke({"text": w})["summary"] for w in state["text"].split())}
graph = line(Outer, call)
--
assert run(text="abc def")["out"] == "abde"
## invoked with an interrupt inside
def ask(state):
    return {"summary": interrupt("Summary?")}  # warning missing-checkpointer ask
inner = line(Inner, ask).compile()
graph = line(Outer, call=lambda s: {"out": inner.invoke({"text": "a"})["summary"]}).compile()
--
run(text="a")
with raises(RuntimeError): resume("yes")
## a plain edge beside a jump to the parent
def leave(state):
    return Command(graph=Command.PARENT, goto="other", update={"text": "left"})
inner = line(Inner, leave, shorten).compile()
graph = wire(Outer, "START>inner>publish", publish, inner=inner, other=lambda state: None)
# ~error unset-key publish summary
--
fails(KeyError, text="a")
## a router beside a jump to the parent
def leave(state):
    return Command(graph=Command.PARENT, goto="other", update={"summary": "s"})
inner = line(Inner, leave).compile()
graph = wire(Outer, "START>inner", publish, inner=inner, other=lambda state: None)
graph.add_conditional_edges("inner", lambda state: "publish" if state["summary"] else END)
--
assert run(text="a")["out"] == "s"
## a jump that nobody declares
def leave(state):  # unchecked leave
    return Command(graph=Command.PARENT, goto=answers("shorten").invoke(state["text"]))
graph = wire(Outer, "START>inner", shorten, inner=line(Inner, leave).compile())
--
assert run(text="abc")["summary"] == "ab"
## a jump goes up one level only
def leave(state):
    return Command(graph=Command.PARENT, goto="shorten")
inner = wire(Inner, "START>deep", shorten, deep=line(Inner, leave).compile()).compile()
graph = wire(Outer, "START>inner>publish", publish, inner=inner)
--
assert run(text="abc")["out"] == "ab"
## an invoked graph lacks a key in its result
inner = line(Inner, count=lambda state: {"tries": 1}).compile()
def call(state):
    return inner.invoke({"text": state["text"]})
graph = line(Outer, call, publish)  # ~error unset-key publish summary
--
fails(KeyError, text="a")
## a graph that is built inside the node
def call(state):
    inner = StateGraph(Inner).add_node(shorten).add_edge(START, "shorten").compile()
    return {"summary": inner.invoke({"text": state["text"]})["summary"]}
graph = line(Outer, call, publish)
--
assert run(text="abc")["out"] == "ab"
## a graph that a callable object holds
class Runner:
    def __init__(self, inner):
        self.inner = inner
    def __call__(self, state):
        return {"out": self.inner.invoke({"txt": state["text"]})["summary"]}
graph = line(Outer, call=Runner(line(Inner, shorten).compile()))  # ~error unset-key shorten text
--
fails(KeyError, text="a")
## a graph between two functions
inner = line(Inner, shorten).compile()
chain = (lambda state: {"text": state["text"]}) | inner | (lambda got: {"out": got["summary"]})
graph = line(Outer, call=chain)
--
assert run(text="abc")["out"] == "ab"
## a jump loses what the sub-graph wrote
def leave(state):
    return Command(graph=Command.PARENT, goto="publish")
graph = wire(Outer, "START>inner", publish, inner=line(Inner, shorten, leave).compile())
# ~error unset-key publish summary
--
fails(KeyError, text="a")
## a jump with a misspelt key
def leave(state):
    update = {"uot": "x"}
    return Command(graph=Command.PARENT, update=update)  # ~error undeclared-write leave uot
graph = line(Outer, inner=line(Inner, leave).compile())
--
assert run(text="a") == {"text": "a"}
## a jump to one of two nodes
def leave(state):
    goto = "shorten" if len(state["text"]) > 2 else "other"
    return Command(graph=Command.PARENT, goto=goto)
inner = line(Inner, leave).compile()
graph = wire(Outer, "START>inner shorten>publish", shorten, publish, inner=inner, other=shorten)
--
assert run(text="abc")["out"] == "ab"
## a jump to a node that a model names
def leave(state):
    return Command(graph=Command.PARENT, goto=answers("shorten").invoke(state["text"]))
graph = wire(Outer, "START>inner shorten>publish", shorten, publish, schemas={})
graph.add_node("inner", line(Inner, leave).compile(), destinations=("shorten",))
--
assert run(text="abc")["out"] == "ab"
## a jump out of an invoked graph
def leave(state):
    return Command(graph=Command.PARENT, goto="publish", update={"summary": "s"})
inner = line(Inner, leave).compile()
graph = wire(Outer, "START>call", publish, call=lambda state: inner.invoke(state))
# unchecked call
--
assert run(text="a")["out"] == "s"
## a jump with a Send
def leave(state):
    return Command(graph=Command.PARENT, goto=[Send("publish", {"summary": state["text"]})])
graph = wire(Outer, "START>inner", publish, inner=line(Inner, leave).compile())
--
assert run(text="a")["out"] == "a"
## a jump ends a loop inside
def work(state):
    if llm.invoke("well?").content == "good":
        return Command(graph=Command.PARENT, goto="publish", update={"summary": "s"})
inner = wire(Inner, "START>work>work", work).compile()
graph = wire(Outer, "START>inner", publish, inner=inner)
--
assert run(text="a")["out"] == "s"
"""


@each_graph(HEAD + TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
