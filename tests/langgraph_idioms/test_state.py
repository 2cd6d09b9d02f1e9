"""TypedDict and plain dict state: schemas, reducers and managed values."""

from tests.langgraph_idioms.table import each_graph, verify

TABLE = """
## optional keys are absent
class State(TypedDict):
    text: str
    note: Optional[str]
def show(state: State):
    return {"text": state["note"] or ""}  # error unset-key show note via show
graph = line(State, show)
--
fails(KeyError, text="a")
## a class default of a TypedDict does nothing
class State(TypedDict):
    text: str
    tries: int = 0
def count(state: State):
    return {"tries": state["tries"] + 1}  # error read-before-write count tries
graph = line(State, count)
--
fails(KeyError, text="a")
## writing None makes a key present
class State(TypedDict):
    text: str
    error: str | None
graph = line(State, a=lambda s: {"error": None}, b=lambda s: {"text": s["error"] or "fine"})
--
assert run(text="a")["text"] == "fine"
## reducers start empty
from typing import Sequence
class State(TypedDict):
    a: Annotated[Sequence[str], operator.add]
    b: Annotated[dict, operator.or_]
    c: Annotated[int, operator.add]
    d: Annotated[str, operator.add]
    e: Annotated[set, operator.or_]
    f: NotRequired[Annotated[list, operator.add]]
    out: list
graph = line(State, show=lambda s: {"out": [s["a"], s["b"], s["c"], s["d"], s["e"], s["f"]]})
--
assert run()["out"] == [[], {}, 0, "", set(), []]
## an optional reducer key starts absent
class State(TypedDict):
    log: Annotated[list | None, operator.add]
def add(state: State):
    return {"log": [len(state["log"])]}  # error read-before-write add log
graph = line(State, add)
--
fails(KeyError)
## a reducer that is not last is none
class State(TypedDict):
    log: Annotated[list, operator.add, "what happened"]
def a(state):
    return {"log": ["a"]}  # error concurrent-write a log
graph = wire(State, "START>a START>b", a, b=lambda state: {"log": ["b"]})
--
fails(Clash)
## a custom reducer takes another type
def push(stack: list, name: str | None):
    return stack if name is None else stack[:-1] if name == "pop" else stack + [name]
class State(TypedDict):
    stack: Annotated[list[str], push]
graph = line(State, a=lambda s: {"stack": "x"}, b=lambda s: {"stack": s["stack"][-1] + "y"})
--
assert run()["stack"] == ["x", "xy"]
## a string for a list that adds
class State(TypedDict):
    log: Annotated[list[str], operator.add]
def a(state):
    return {"log": "started"}  # error type-mismatch a log
graph = line(State, a)
--
fails(TypeError)
## a counter that adds ends its loop
class State(TypedDict):
    tries: Annotated[int, operator.add]
graph = line(State, work=lambda state: {"tries": 1})
graph.add_conditional_edges("work", lambda state: END if state["tries"] >= 3 else "work")
--
assert run()["tries"] == 3
## a counter that is set to one never ends its loop
class State(TypedDict):
    tries: int
graph = line(State, work=lambda state: {"tries": 1})  # error endless-loop work
graph.add_conditional_edges("work", lambda state: END if state["tries"] >= 3 else "work")
--
fails(Endless)
## the old list handed back with one more
class State(TypedDict):
    log: Annotated[list, operator.add]
def a(state):
    return {"log": state["log"] + ["a"]}  # warning duplicated-update a log
graph = line(State, a)
--
assert run(log=["x"])["log"] == ["x", "x", "a"]
## the state spread into the update
class State(TypedDict):
    log: Annotated[list, operator.add]
    done: bool
def b(state):
    return {**state, "done": True}  # warning duplicated-update b log
graph = wire(State, "START>a>b", b, a=lambda state: {"log": ["a"]})
--
assert run()["log"] == ["a", "a"]
## handing the state back provides no key
class State(TypedDict):
    text: str
    user: str
def b(state):
    return {"text": state["user"]}  # error unset-key b user
graph = wire(State, "START>a>b", b, a=lambda state: state)
--
fails(KeyError, text="a")
## a reducer that keeps the last value
class State(TypedDict):
    status: Annotated[str, lambda old, new: new]
graph = wire(State, "START>a START>b", a=lambda s: {"status": "a"}, b=lambda s: {"status": "b"})
--
assert run()["status"] == "b"
## a TypedDict is not enforced
class State(TypedDict):
    count: int
def a(state):
    return {"count": "many"}  # warning type-mismatch a count
graph = line(State, a)
--
assert run()["count"] == "many"
## None for a list that adds
class State(TypedDict):
    log: Annotated[list, operator.add]
def a(state):
    return {"log": None}  # error type-mismatch a log
graph = line(State, a)
--
fails(TypeError)
## the state spread, with the list replaced
class State(TypedDict):
    log: Annotated[list, operator.add]
graph = line(State, a=lambda s: {"log": ["a"]}, b=lambda s: {**s, "log": ["b"]})
--
assert run()["log"] == ["a", "b"]
## Overwrite goes around the reducer
class State(TypedDict):
    log: Annotated[list, operator.add]
graph = line(State, a=lambda s: {"log": ["a"]}, b=lambda s: {"log": Overwrite(s["log"] + ["b"])})
--
assert run()["log"] == ["a", "b"]
## two Overwrites in one step
class State(TypedDict):
    log: Annotated[list, operator.add]
def a(state):
    return {"log": Overwrite([])}  # error concurrent-write a log
graph = wire(State, "START>a START>b", a, b=lambda state: {"log": Overwrite(["b"])})
--
fails(Clash)
## a dict has no attributes
class State(TypedDict):
    text: str
def a(state: State):
    return {"text": state.text}  # error undeclared-read a text
graph = line(State, a)
--
fails(AttributeError, text="a")
## a key outside the input schema is dropped
class Given(TypedDict):
    text: str
class State(Given):
    user: str
def a(state: State):
    return {"text": state["user"]}  # error unset-key a user
graph = line(State, a, schemas={"input_schema": Given})
--
fails(KeyError, text="a", user="Ann")
## an unannotated node sees only the state schema
class Given(TypedDict):
    question: str
class State(TypedDict):
    answer: str
def a(state):
    return {"answer": state["question"]}  # error undeclared-read a question
graph = line(State, a, schemas={"input_schema": Given})
--
fails(KeyError, question="a")
## a key of the output schema alone
class State(TypedDict):
    text: str
class Result(TypedDict):
    size: int
graph = line(State, a=lambda s: {"size": len(s["text"])}, schemas={"output_schema": Result})
--
assert run(text="ab") == {"size": 2}
## a key that no schema has is read
class State(TypedDict):
    text: str
def a(state: State):
    return {"text": state["txet"]}  # error undeclared-read a txet
graph = line(State, a)
--
fails(KeyError, text="a")
## a dropped key is one mistake
class State(TypedDict):
    text: str
def a(state: State):
    return {"size": 1}  # error undeclared-write a size
graph = line(State, a, b=lambda state: {"text": str(state.get("size"))})
--
assert run(text="a")["text"] == "None"
## the last step ends a loop
from langgraph.managed import IsLastStep
class State(TypedDict):
    text: str
    last: IsLastStep
    done: bool
graph = line(State, work=lambda state: {"done": state["last"]})
graph.add_conditional_edges("work", lambda state: END if state["done"] else "work")
--
try: run(text="a")
except Endless: pass
## other channels
from langgraph.channels import AnyValue, Topic, UntrackedValue
class State(TypedDict):
    events: Annotated[list, Topic(str, accumulate=True)]
    mode: Annotated[str, AnyValue]
    client: Annotated[str, UntrackedValue]
    out: list
def a(state):
    return {"events": "a", "mode": "x", "client": "c"}
def c(state):
    return {"out": [state["events"], state["mode"], state["client"]]}
graph = wire(State, "START>a>c START>b>c", a, c, b=lambda s: {"events": "b", "mode": "x"})
--
assert run()["out"] == [["a", "b"], "x", "c"]
## a plain dict is replaced
def b(state):
    return {"out": state["text"]}  # error read-before-write b text via a b
graph = wire(dict, "START>a>b", b, a=lambda state: {"size": len(state["text"])})
--
fails(KeyError, text="a")
## a plain dict is passed on
def a(state):
    state["size"] = len(state["text"])
    return state
graph = line(dict, a, b=lambda s: {**s, "x": 1}, c=lambda s: {"out": s["text"] * s["size"]})
--
assert run(text="ab") == {"out": "abab"}
## a plain dict in a loop
graph = line(dict, count=lambda state: {"n": state["n"] + 1})
graph.add_conditional_edges("count", lambda state: END if state["n"] > 2 else "count")
--
assert run(n=0) == {"n": 3}
## a plain dict with a typed node
class Seen(TypedDict):
    text: str
def a(state: dict) -> dict:
    return state | {"size": 1}
graph = line(dict, a, b=lambda state: {"out": state["size"]})
--
assert run(text="a") == {"out": 1}
## keys survive on a thread
class State(TypedDict):
    text: str
    last: str
def a(state: State):
    return {"last": state["last"] + state["text"] if "last" in state else state["text"]}
graph = line(State, a).compile(InMemorySaver())
--
run(text="a")
assert run(text="b")["last"] == "ab"
## a later turn on a thread takes the other route
class State(TypedDict):
    text: str
    stage: str
    name: str
def ask(state):
    return {"stage": "asked", "name": state["text"]}
graph = wire(State, "", ask, greet=lambda state: {"text": state["name"], "stage": "done"})
def route(state):
    return "greet" if state.get("stage") == "asked" else "ask"
graph = graph.add_conditional_edges(START, route, ["ask", "greet"]).compile(InMemorySaver())
--
run(text="Ann")
assert run(text="hi")["text"] == "Ann"
"""


@each_graph(TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
