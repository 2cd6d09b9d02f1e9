"""Parallel steps: fan-out, joins, deferred nodes and Send."""

from tests.langgraph_idioms.table import each_graph, verify

TABLE = """
class State(TypedDict):
    topic: str
    items: list
    left: str
    right: str
    out: str
    found: Annotated[list, operator.add]
class Job(TypedDict):
    item: str
def left(state):
    return {"left": "l"}
def right(state):
    return {"right": "r"}
def merge(state):
    return {"out": state["left"] + state["right"]}
def idle(state):
    return None
def work(state: Job):
    return {"found": [state["item"]]}
def spread(state):
    return [Send("work", {"item": each}) for each in state["items"]]

## even branches
graph = wire(State, "START>left>merge START>right>merge", left, right, merge)
--
assert run()["out"] == "lr"
## a sibling's write is there in the next step
graph = wire(State, "START>left START>right>merge", left, right, merge)
--
assert run()["out"] == "lr"
## a sibling's write is not there in the same step
def right(state):
    return {"right": state["left"]}  # error read-before-write right left
graph = wire(State, "START>left START>right", left, right)
--
fails(KeyError)
## a router does not see a sibling's write
def route(state):
    return END if state["left"] else "idle"  # error read-before-write right left
graph = wire(State, "START>left START>right", left, right, idle)
graph.add_conditional_edges("right", route)
--
fails(KeyError)
## uneven branches with a join
graph = wire(State, "START>left START>idle>right left+right>merge", left, right, idle, merge)
--
assert run()["out"] == "lr"
## uneven branches write one key in turn
graph = wire(State, "START>left START>idle>again", left, idle, again=left)
--
assert run()["left"] == "l"
## a shared node that runs early clashes with a branch
def late(state):
    return {"out": "late"}  # error concurrent-write late out
graph = wire(State, "START>left>end START>idle>late>end", left, idle, late, end=late)
--
fails(Clash)
## branches that exclude each other write one key
graph = wire(State, "", left, again=left)
graph.add_conditional_edges(START, lambda state: "left" if state["topic"] else "again")
--
assert run(topic="a")["left"] == "l"
## writes that exclude each other
def a(state):
    return {"out": "a"} if state["topic"] == "a" else {}
def b(state):
    return {"out": "b"} if state["topic"] != "a" else {}
graph = wire(State, "START>a START>b", a, b)
--
assert run(topic="a")["out"] == "a"
## branches that return the whole state
class State(TypedDict):
    topic: str
    left: str
    right: str
def a(state):
    state["left"] = "l"
    return state  # error concurrent-write a topic
def b(state):
    return {**state, "right": "r"}
graph = wire(State, "START>a START>b", a, b)
--
fails(Clash, topic="a")
## one branch returns the whole state
def left(state):
    return {**state, "left": "l"}
class State(TypedDict):
    left: str
    right: str
graph = wire(State, "START>left START>right", left, right)
--
assert run() == {"left": "l", "right": "r"}
## a router picks several
def pick(state):
    names = []
    if "l" in state["topic"]:
        names.append("left")
    if "a" in state["topic"]:
        names.append("again")
    return names
graph = wire(State, "", left, again=left).add_conditional_edges(START, pick, ["left", "again"])
# ~error concurrent-write left left
--
fails(Clash, topic="la")
## a router picks some, and the merge needs all
def pick(state):
    return ["left", "right"] if state["topic"] == "both" else ["left"]
graph = wire(State, "left>merge right>merge", left, right, merge).add_conditional_edges(START, pick)
# ~error read-before-write merge right
--
fails(KeyError, topic="one")
## a router returns a list from the state
graph = wire(State, "", left, right)
graph.add_conditional_edges(START, lambda state: state["items"], ["left", "right"])
--
assert run(items=["left", "right"])["right"] == "r"
## a router returns a list that a node wrote
graph = wire(State, "left>merge right>merge START>plan", left, right, merge, schemas={})
graph.add_node("plan", lambda state: {"items": ["left", "right"]})
graph.add_conditional_edges("plan", lambda state: state["items"], ["left", "right"])
--
assert run()["out"] == "lr"
## a join of branches that exclude each other
graph = wire(State, "left+right>merge", left, right, merge)
graph.add_conditional_edges(START, lambda state: "left" if state["topic"] else "right")
--
assert "out" not in run(topic="a")
assert "out" not in run(topic="")
## a join with a source that nothing leads to
graph = wire(State, "START>left left+right>merge", left, right, merge)
# ~warning unreachable-action right
--
assert "out" not in run()
## a join in a loop
def merge(state):
    return {"found": [state["left"] + state["right"]]}
graph = wire(State, "START>idle>left idle>right left+right>merge", idle, left, right, merge)
graph.add_conditional_edges("merge", lambda state: END if len(state["found"]) > 1 else "idle")
--
assert run()["found"] == ["lr", "lr"]
## a deferred node after a branch that may be skipped
graph = wire(State, "START>left>merge right>merge", left, right)
graph.add_node(merge, defer=True)  # ~error read-before-write merge right
graph.add_conditional_edges("left", lambda state: "right" if state["topic"] else END)
--
fails(KeyError, topic="")
## a deferred node waits for a loop
graph = wire(State, "START>left>merge START>work", left, right, work=lambda s: {"found": [1]})
graph.add_node(merge, defer=True)
graph.add_conditional_edges("work", lambda s: "right" if len(s["found"]) > 2 else "work")
--
assert run()["out"] == "lr"
## map and reduce
def plan(state):
    return {"items": model("a b").invoke(state["topic"]).content.split()}
graph = wire(State, "START>plan work>best", plan, work, best=lambda s: {"out": s["found"][0]})
graph.add_conditional_edges("plan", spread, ["work"])
--
assert run(topic="t")["out"] == "a"
## a worker reads the graph's state
def work(state):
    return {"found": [state["item"] + state["topic"]]}  # error unset-key work topic
graph = wire(State, "", work).add_conditional_edges(START, spread, ["work"])
--
fails(KeyError, topic="t", items=["a"])
## workers write a key without a reducer
def work(state: Job):
    return {"out": state["item"]}  # error concurrent-write work out
graph = wire(State, "", work).add_conditional_edges(START, spread, ["work"])
--
fails(Clash, items=["a", "b"])
## one Send writes a key without a reducer
graph = wire(State, "", work=lambda state: {"out": state["item"]})
graph.add_conditional_edges(START, lambda state: Send("work", {"item": state["topic"]}))
--
assert run(topic="t")["out"] == "t"
## Sends with the state spread into them
def spread(state):
    return [Send("work", {**state, "item": each}) for each in state["items"]]
graph = wire(State, "", work=lambda state: {"found": [state["item"] + state["topic"]]})
graph.add_conditional_edges(START, spread)
--
assert run(topic="t", items=["a"])["found"] == ["at"]
## Sends of the state itself
graph = wire(State, "left>merge", left, right, merge)
graph.add_conditional_edges(START, lambda state: [Send(n, state) for n in ("left", "right")])
--
assert run(topic="t")["out"] == "lr"
## Sends built in a loop
def spread(state):
    sends = []
    for index, each in enumerate(state["items"]):
        sends.append(Send("work", {"item": each, "index": index}))
    return sends or END
graph = wire(State, "", work).add_conditional_edges(START, spread, ["work", END])
--
assert run(items=["a", "b"])["found"] == ["a", "b"]
## Sends of plain values
graph = wire(State, "", work=lambda item: {"found": [item.upper()]})
graph.add_conditional_edges(START, lambda state: [Send("work", each) for each in state["items"]])
--
assert run(items=["a"])["found"] == ["A"]
## Sends of models
class Task(BaseModel):
    item: str
    times: int = 2
def work(task: Task):
    return {"found": [task.item * task.times]}
graph = wire(State, "", work)
graph.add_conditional_edges(START, lambda s: [Send("work", Task(item=i)) for i in s["items"]])
--
assert run(items=["a"])["found"] == ["aa"]
## a dict is sent to a node that expects a model
class Task(BaseModel):
    item: str
def work(task: Task):
    return {"found": [task.item]}  # error undeclared-read work item
graph = wire(State, "", work).add_conditional_edges(START, spread)
--
fails(AttributeError, items=["a"])
## Sends in a command
def plan(state):
    return Command(update={"out": "sent"}, goto=spread(state))
graph = wire(State, "START>plan", plan, work)
--
assert run(items=["a"])["found"] == ["a"]
## a Send to a node that is not there
def spread(state):
    return [Send("wrok", {"item": i}) for i in state["items"]]  # error unhandled-value idle
graph = wire(State, "START>idle", idle, work).add_conditional_edges("idle", spread)
# ~warning unreachable-action work
--
assert run(items=["a"])["found"] == []
## Sends to nodes that the items name
def spread(state):
    return [Send(each, {"item": each}) for each in state["items"]]
graph = wire(State, "", work, other=work).add_conditional_edges(START, spread, ["work", "other"])
--
assert run(items=["work", "other"])["found"] == ["work", "other"]
## two routes send different payloads
def route(state):
    return Send("work", {"item": "a"}) if state["topic"] else Send("work", {"name": "b"})
graph = wire(State, "", work).add_conditional_edges(START, route)
# ~error unset-key work item
--
fails(KeyError, topic="")
## two routes send payloads that differ in value
def work(job):
    return {"out": job["detail"] if job["full"] else "short"}
def route(state):
    if state["topic"]:
        return Send("work", {"full": True, "detail": "d"})
    return Send("work", {"full": False})
graph = wire(State, "", work).add_conditional_edges(START, route)
--
assert run(topic="")["out"] == "short"
## a router after a worker sees the graph's state
def work(job):
    return {"found": [job["item"]]}
graph = wire(State, "", work, left).add_conditional_edges(START, spread)
graph.add_conditional_edges("work", lambda state: "left" if state["topic"] else END)
--
assert run(topic="t", items=["a"])["left"] == "l"
## a worker hands back its payload
def work(job):
    return {**job, "found": [job["item"]]}
graph = wire(State, "", work).add_conditional_edges(START, spread)
--
assert run(items=["a", "b"])["found"] == ["a", "b"]
## a worker hands back a key of the graph
def work(job):
    job["found"] = [job["topic"]]
    return job  # error concurrent-write work topic
graph = wire(State, "", work)
graph.add_conditional_edges(START, lambda s: [Send("work", {"topic": i}) for i in s["items"]])
--
fails(Clash, items=["a", "b"])
## no Sends skip the writer
def work(job):
    return {"found": [job["item"]]}
graph = wire(State, "START>left>merge work>right", left, right, work)
graph.add_node(merge, defer=True).add_conditional_edges("left", spread)
# ~error read-before-write merge right
--
fails(KeyError, items=[])
## rounds of research
def plan(state):
    return {"items": model("a b").invoke(state["topic"]).content.split()}
def again(state):
    return END if len(state["found"]) > 3 else spread(state)
graph = wire(State, "START>plan work>idle", plan, work, idle)
graph.add_conditional_edges("plan", spread, ["work"])
graph.add_conditional_edges("idle", again, ["work", END])
--
assert len(run(topic="t")["found"]) == 4
## one branch loops for ever
def spin(state):  # error endless-loop spin
    return None
graph = wire(State, "START>left>right START>spin>spin", left, right, spin)
--
fails(Endless)
"""


@each_graph(TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
