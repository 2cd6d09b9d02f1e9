"""Sub-graphs as nodes: nested, looping, parallel and sent to."""

from tests.langgraph_idioms.table import each_graph, verify

HEAD = """
class Outer(TypedDict):
    text: str
    summary: str
    out: str
class Inner(TypedDict):
    text: str
    summary: str
    tries: int
llm = model("bad", "good")
def shorten(state):
    return {"summary": state["text"][:2]}
def publish(state):
    return {"out": state["summary"]}
"""

TABLE = """
## nested twice
inner = line(Inner, deep=line(Inner, shorten).compile()).compile()
graph = wire(Outer, "START>inner>publish", publish, inner=inner)
--
assert run(text="abc")["out"] == "ab"
## a middle graph lacks the key
class Middle(TypedDict):
    summary: str
inner = line(Middle, deep=line(Inner, shorten).compile()).compile()
graph = line(Outer, inner=inner)  # ~error unset-key shorten text
--
fails(KeyError, text="abc")
## the parent writes the key too late
def check(state):
    return {"text": state["summary"]}  # error read-before-write check summary
graph = wire(Outer, "START>inner>shorten", shorten, inner=line(Inner, check).compile())
--
fails(KeyError, text="abc")
## a private key does not come out
def report(state):
    return {"out": state["tries"]}  # error undeclared-read report tries
inner = line(Inner, count=lambda state: {"tries": 1}).compile()
graph = wire(Outer, "START>inner>report", report, inner=inner)
--
fails(KeyError, text="abc")
## the output schema holds a key back
class Result(TypedDict):
    text: str
inner = line(Inner, shorten, schemas={"output_schema": Result}).compile()
graph = wire(Outer, "START>inner>publish", publish, inner=inner)  # ~error unset-key publish summary
--
fails(KeyError, text="abc")
## the sub-graph does not write a key that it shares
inner = line(Inner, count=lambda state: {"tries": 1}).compile()
graph = wire(Outer, "START>inner>publish", publish, inner=inner)  # ~error unset-key publish summary
--
fails(KeyError, text="abc")
## the sub-graph writes on one branch
inner = wire(Inner, "", shorten)
inner.add_conditional_edges(START, lambda s: "shorten" if len(s["text"]) > 2 else END)
graph = wire(Outer, "START>inner>publish", publish, inner=inner.compile())
# ~error read-before-write publish summary
--
fails(KeyError, text="a")
## a sub-graph writes a key that only the parent has
def early(state):
    return {"out": "x"}  # error undeclared-write early out
graph = line(Outer, inner=line(Inner, early).compile())
--
assert "out" not in run(text="a")
## a looping sub-graph
def attempt(state):
    return {"summary": llm.invoke(state["text"]).content, "tries": state.get("tries", 0) + 1}
inner = line(Inner, attempt)
inner.add_conditional_edges("attempt", lambda s: END if s["summary"] == "good" else "attempt")
graph = wire(Outer, "START>inner>publish", publish, inner=inner.compile())
--
assert run(text="a")["out"] == "good"
## a looping sub-graph that may skip the write
def attempt(state):
    return {"tries": state.get("tries", 0) + 1}
def route(state):
    if llm.invoke(state["text"]).content == "good":
        return "shorten"
    return END if state["tries"] >= 1 else "attempt"
inner = wire(Inner, "START>attempt", attempt, shorten).add_conditional_edges("attempt", route)
graph = wire(Outer, "START>inner>publish", publish, inner=inner.compile())
# ~error read-before-write publish summary
--
fails(KeyError, text="a")
## an endless loop inside
def spin(state):  # error endless-loop spin
    return {"tries": 1}
graph = line(Outer, inner=wire(Inner, "START>spin>spin", spin).compile())
--
fails(Endless, text="a")
## a loop in the parent that the sub-graph ends
class State(TypedDict):
    tries: int
inner = line(State, count=lambda state: {"tries": state["tries"] + 1}).compile()
graph = line(State, inner=inner)
graph.add_conditional_edges("inner", lambda state: END if state["tries"] > 2 else "inner")
--
assert run(tries=0)["tries"] == 3
## a loop in the parent that the sub-graph cannot end
graph = line(Inner, inner=line(Inner, shorten).compile())  # ~error endless-loop inner
graph.add_conditional_edges("inner", lambda state: END if state["tries"] > 2 else "inner")
--
fails(Endless, text="a", tries=0)
## parallel sub-graphs hand back what they only read
left = line(Inner, shorten).compile()
right = line(Outer, loud=lambda state: {"out": state["text"].upper()}).compile()
graph = wire(Outer, "START>left START>right", left=left, right=right)
# ~error concurrent-write left text
--
fails(Clash, text="a")
## parallel sub-graphs with output schemas
class Short(TypedDict):
    summary: str
class Loud(TypedDict):
    out: str
left = line(Inner, shorten, schemas={"output_schema": Short}).compile()
right = line(Outer, loud=lambda s: {"out": s["text"].upper()}, schemas={"output_schema": Loud})
graph = wire(Outer, "START>left START>right", left=left, right=right.compile())
--
assert run(text="a") == {"text": "a", "summary": "a", "out": "A"}
## a shared list doubles
class State(TypedDict):
    log: Annotated[list, operator.add]
inner = line(State, b=lambda state: {"log": ["b"]}).compile()
graph = line(State, a=lambda s: {"log": ["a"]}, inner=inner)  # ~warning duplicated-update inner log
--
assert run()["log"] == ["a", "a", "b"]
## a list that the sub-graph replaces does not double
class State(TypedDict):
    log: Annotated[list, operator.add]
class Own(TypedDict):
    log: list
inner = line(Own, b=lambda state: {"log": ["b"]}).compile()
graph = line(State, a=lambda state: {"log": ["a"]}, inner=inner)
--
assert run()["log"] == ["a", "b"]
## a model inside a TypedDict
class Own(BaseModel):
    text: str
    limit: int = 2
    summary: str = ""
inner = line(Own, cut=lambda state: {"summary": state.text[: state.limit]}).compile()
graph = wire(Outer, "START>inner>publish", publish, inner=inner)
--
assert run(text="abc")["out"] == "ab"
## a model's defaults go into the sub-graph
class Own(BaseModel):
    text: str = "abc"
    summary: str = ""
graph = line(Own, inner=line(Inner, shorten).compile())
--
assert run()["summary"] == "ab"
## with_config and with_retry
inner = line(Inner, shorten).compile()
graph = line(Outer, a=inner.with_config(tags=["x"]), b=inner.with_retry(), c=publish)
--
assert run(text="abc")["out"] == "ab"
## one sub-graph used twice
def check(state):
    return {"text": state["txet"]}  # error undeclared-read check txet
inner = line(Inner, check).compile()
graph = line(Outer, first=inner, second=inner)
--
fails(KeyError, text="a")
## sent to a sub-graph
class State(TypedDict):
    texts: list
    found: Annotated[list, operator.add]
class Job(TypedDict):
    text: str
    found: list
inner = line(Job, work=lambda state: {"found": [state["text"]]}).compile()
graph = wire(State, "", inner=inner)
graph.add_conditional_edges(START, lambda s: [Send("inner", {"text": t}) for t in s["texts"]])
--
assert run(texts=["a", "b"])["found"] == ["a", "b"]
## sent to a sub-graph that hands its payload back
class State(TypedDict):
    texts: list
    text: str
inner = line(Inner, shorten).compile()
graph = wire(State, "", inner=inner)  # ~error concurrent-write inner text
graph.add_conditional_edges(START, lambda s: [Send("inner", {"text": t}) for t in s["texts"]])
--
fails(Clash, texts=["a", "b"])
## the parent routes by what the sub-graph wrote
def judge(state):
    return {"summary": "publish" if state["text"] else END}
graph = wire(Outer, "START>inner", publish, inner=line(Inner, judge).compile())
graph.add_conditional_edges("inner", lambda state: state["summary"], ["publish", END])
--
assert run(text="a")["out"] == "publish"
## a router inside whose targets are not known
inner = wire(Inner, "START>pick", shorten, pick=lambda state: None)  # unchecked pick
inner.add_conditional_edges("pick", lambda state: answers("shorten").invoke(state["text"]))
graph = wire(Outer, "START>inner>publish", publish, inner=inner.compile())  # unchecked publish
--
assert run(text="abc")["out"] == "ab"
## a counted loop inside always ends with its write
def attempt(state):
    return {"tries": state.get("tries", 0) + 1}
inner = wire(Inner, "START>attempt", attempt, shorten)
inner.add_conditional_edges("attempt", lambda s: "shorten" if s["tries"] > 2 else "attempt")
graph = wire(Outer, "START>inner>publish", publish, inner=inner.compile())
--
assert run(text="abc")["out"] == "ab"
## a looping sub-graph doubles a shared list
class State(TypedDict):
    log: Annotated[list, operator.add]
inner = line(State, b=lambda state: {"log": ["b"]})
inner = inner.add_conditional_edges("b", lambda s: END if len(s["log"]) > 2 else "b").compile()
graph = line(State, a=lambda s: {"log": ["a"]}, inner=inner)  # ~warning duplicated-update inner log
--
assert run()["log"] == ["a", "a", "b", "b"]
## a failure inside is the only problem
def check(state):
    return {"summary": str(state["tries"])}  # error unset-key check tries via inner check
graph = wire(Outer, "START>inner>publish", publish, inner=line(Inner, check).compile())
--
fails(KeyError, text="a")
## the parent's route keeps a read inside safe
inner = line(Outer, publish).compile()
def maybe(state):
    return {"summary": "s"} if state["text"] else {}
graph = wire(Outer, "START>maybe", maybe, inner=inner)
graph.add_conditional_edges("maybe", lambda state: "inner" if "summary" in state else END)
--
assert "out" not in run(text="")
## parallel writers inside
def again(state):
    return {"summary": "again"}  # error concurrent-write again summary
graph = line(Outer, inner=wire(Inner, "START>again START>shorten", again, shorten).compile())
--
fails(Clash, text="a")
## an unreadable node inside may write anything
inner = line(Inner, chain=answers(1) | answers({"summary": "s"})).compile()  # unchecked chain
# unchecked publish
graph = wire(Outer, "START>inner>publish", publish, inner=inner)
--
assert run(text="a")["out"] == "s"
## a plain dict inside a plain dict
inner = line(dict, shorten).compile()
graph = wire(dict, "START>inner>publish", publish, inner=inner)
# unchecked inner  # unchecked publish
--
assert run(text="abc") == {"out": "ab"}
## a static interrupt inside
inner = line(Inner, shorten).compile(interrupt_before=["shorten"])
graph = line(Outer, inner=inner).compile()  # ~warning missing-checkpointer shorten
--
assert "summary" not in run(text="a")
with raises(Exception, match="no input"): resume()
## a sub-graph without a checkpointer of its own
inner = line(Inner, ask=lambda s: {"summary": interrupt("?")}).compile(checkpointer=False)
graph = wire(Outer, "START>inner>publish", publish, inner=inner).compile(InMemorySaver())
--
run(text="a")
assert resume("s")["out"] == "s"
## a forgotten edge inside
def spare(state):  # warning unreachable-action spare
    return {"tries": 1}
graph = line(Outer, inner=wire(Inner, "START>shorten", shorten, spare).compile())
--
assert run(text="a")["summary"] == "a"
## a wrong type comes out
class Own(BaseModel):
    text: str
    summary: int = 0
inner = line(Inner, name=lambda state: {"summary": "many"}).compile()
graph = line(Own, inner=inner, last=lambda state: {})  # ~error type-mismatch inner summary
--
fails(Invalid, text="a")
"""


@each_graph(HEAD + TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
