"""Routers, commands and loops."""

from tests.langgraph_idioms.table import each_graph, verify

TABLE = """
class State(TypedDict):
    question: str
    documents: list
    verdict: str
    answer: str
    tries: int
llm = model("no", "yes")
def retrieve(state):
    return {"documents": [state["question"]]}
def generate(state):
    return {"answer": " ".join(state["documents"])}
def grade(state):
    return {"verdict": llm.invoke(state["question"]).content}

## corrective RAG
def sift(state):
    kept, verdict = [], "No"
    for each in state["documents"]:
        if llm.invoke(each).content == "yes":
            kept.append(each)
        else:
            verdict = "Yes"
    return {"documents": kept, "verdict": verdict}
def web(state):
    documents = state["documents"]
    documents.append("web")
    return {"documents": documents}
graph = wire(State, "START>retrieve>sift web>generate", retrieve, sift, web, generate)
graph.add_conditional_edges("sift", lambda s: s["verdict"], {"Yes": "web", "No": "generate"})
--
assert run(question="q")["answer"] == "web"
## adaptive RAG that skips retrieval
def route(state) -> Literal["retrieve", "generate"]:
    return "retrieve" if llm.invoke(state["question"]).content == "yes" else "generate"
graph = wire(State, "retrieve>generate", retrieve, generate).set_conditional_entry_point(route)
# ~error read-before-write generate documents via generate
--
fails(KeyError, question="q")
## a router reads what its source wrote
graph = wire(State, "START>grade retrieve>generate", grade, retrieve, generate)
graph.add_conditional_edges("grade", lambda s: s["verdict"], {"no": "retrieve", "yes": END})
--
assert run(question="q")["answer"] == "q"
## a router reads what comes later
def route(state):
    return END if state["verdict"] == "yes" else "grade"  # error read-before-write retrieve verdict
graph = wire(State, "START>retrieve grade>retrieve", retrieve, grade)
graph.add_conditional_edges("retrieve", route)
--
fails(KeyError, question="q")
## a router that falls off its end
def route(state):
    if state["verdict"] == "yes":
        return "retrieve"
graph = wire(State, "START>grade", grade, retrieve).add_conditional_edges("grade", route)
# ~error unhandled-value grade
--
fails(ValueError, question="q")
## a router that covers all that is written
def judge(state):
    return {"verdict": "long" if len(state["question"]) > 3 else "short"}
def route(state):
    if state["verdict"] == "long":
        return "retrieve"
    elif state["verdict"] == "short":
        return END
graph = wire(State, "START>judge", judge, retrieve).add_conditional_edges("judge", route)
--
assert "documents" not in run(question="q")
## a router that covers a structured answer
class Route(BaseModel):
    step: Literal["search", "stop"]
router = answers(Route(step="stop"))
def judge(state):
    return {"verdict": router.invoke(state["question"]).step}
def route(state):
    if state["verdict"] == "search":
        return "retrieve"
    elif state["verdict"] == "stop":
        return END
graph = wire(State, "START>judge", judge, retrieve)  # unchecked judge
graph.add_conditional_edges("judge", route, ["retrieve", END])
--
assert "documents" not in run(question="q")
## a Literal is enforced
def route(state) -> Literal["retrieve"]:
    return "retrieve" if state["verdict"] == "yes" else END  # error unhandled-value grade
graph = wire(State, "START>grade", grade, retrieve).add_conditional_edges("grade", route)
--
fails(KeyError, question="q")
## end is not END
def route(state):
    return "retrieve" if state["verdict"] == "yes" else "end"  # error unhandled-value grade
graph = wire(State, "START>grade", grade, retrieve).add_conditional_edges("grade", route)
--
assert "documents" not in run(question="q")
## labels that are booleans
graph = wire(State, "START>grade", grade, retrieve)
graph.add_conditional_edges("grade", lambda s: s["verdict"] == "no", {True: "retrieve", False: END})
--
assert run(question="q")["documents"] == ["q"]
## labels that are enums
class Next(str, Enum):
    SEARCH = "retrieve"
    STOP = "stop"
def route(state):
    return Next.SEARCH if state["verdict"] == "no" else Next.STOP
graph = wire(State, "START>grade", grade, retrieve)
graph.add_conditional_edges("grade", route, {Next.SEARCH: "retrieve", "stop": END})
--
assert run(question="q")["documents"] == ["q"]
## labels from a table
NEXT = {"no": "retrieve", "maybe": "grade"}
graph = wire(State, "START>grade", grade, retrieve)
graph.add_conditional_edges("grade", lambda state: NEXT.get(state["verdict"], END))
--
assert run(question="q")["documents"] == ["q"]
## labels that are formatted
def judge(state):
    return {"verdict": "a" if len(state["question"]) > 3 else "b"}
graph = wire(State, "START>judge", judge, do_a=retrieve, do_b=retrieve)
graph.add_conditional_edges("judge", lambda state: f"do_{state['verdict']}")
--
assert run(question="q")["documents"] == ["q"]
## a label that a model makes up
graph = wire(State, "START>grade no>generate", grade, generate, no=retrieve)  # unchecked grade
graph.add_conditional_edges("grade", lambda state: state["verdict"])
--
assert run(question="q")["answer"] == "q"
## a label from outside, cleaned
graph = wire(State, "START>grade", grade, retrieve, generate)
ends = {"yes": "retrieve", "no": "generate"}  # ~error read-before-write generate documents
graph.add_conditional_edges("grade", lambda state: state["verdict"].strip().lower(), ends)
--
fails(KeyError, question="q")
## a router tests for a value that is never written
def judge(state):
    return {"verdict": "approved" if len(state["question"]) > 3 else "rejected"}
def route(state):
    if state["verdict"] == "approve":
        return "go"  # warning dead-transition judge
    return "stop"
graph = wire(State, "START>judge", judge, retrieve)
graph.add_conditional_edges("judge", route, {"go": "retrieve", "stop": END})
--
assert "documents" not in run(question="long one")
## a router that counts in place
def route(state):
    state["tries"] = 1  # error discarded-update retrieve tries
    return END
graph = line(State, retrieve).add_conditional_edges("retrieve", route)
--
assert "tries" not in run(question="q")
## a router whose count is lost loops for ever
def route(state):
    state["tries"] += 1
    return END if state["tries"] > 3 else "retrieve"
graph = line(State, retrieve).add_conditional_edges("retrieve", route)
# ~error endless-loop retrieve
--
fails(Endless, question="q", tries=0)
## a router with a schema of its own
class Asked(TypedDict):
    question: str
def route(state: Asked):
    return END if state["documents"] else "retrieve"  # error undeclared-read retrieve documents
graph = line(State, retrieve).add_conditional_edges("retrieve", route)
--
fails(KeyError, question="q")
## an unannotated router has its source's narrow view
class Asked(TypedDict):
    question: str
def narrow(state: Asked):
    return {"verdict": "x"}
def route(state):
    return END if state["verdict"] and state["tries"] else END  # error undeclared-read narrow tries
graph = line(State, narrow).add_conditional_edges("narrow", route)
--
fails(KeyError, question="q", tries=1)
## two routers on one node
async def first(state):
    return "retrieve"
graph = wire(State, "START>grade", grade, retrieve, other=lambda s: {"tries": 1})
graph.add_conditional_edges("grade", first).add_conditional_edges("grade", lambda s: ["other", END])
--
assert arun(question="q")["tries"] == 1
## a flag keeps a read safe
def maybe(state):
    if llm.invoke(state["question"]).content == "yes":
        return {"verdict": "found", "documents": ["d"]}
    return {"verdict": "none"}
graph = wire(State, "START>maybe", maybe, generate)
graph.add_conditional_edges("maybe", lambda s: "generate" if s["verdict"] == "found" else END)
--
assert "answer" not in run(question="q")
assert run(question="q")["answer"] == "d"
## feedback is read from the second round on
def write(state):
    tries = state.get("tries", 0)
    return {"answer": state["verdict"] if tries else "first", "tries": tries + 1}
graph = wire(State, "START>write>grade", write, grade)
graph.add_conditional_edges("grade", lambda s: END if s["tries"] >= 3 else "write")
--
assert run(question="q")["tries"] == 3
## a retry count that nobody raises
def begin(state):
    return {"tries": 0}
graph = wire(State, "START>begin>retrieve>generate", begin, retrieve, generate)
graph.add_conditional_edges("generate", lambda s: END if s["tries"] >= 3 else "retrieve")
# ~error endless-loop retrieve
--
fails(Endless, question="q")
## a misspelt count keeps a loop going
def work(state):
    return {"trys": state["tries"] + 1}  # error undeclared-write work trys
graph = line(State, work)  # ~error endless-loop work
graph.add_conditional_edges("work", lambda s: END if s["tries"] >= 3 else "work")
--
fails(Endless, tries=0)
## a plan is used up in place
def step(state):
    return {"answer": state["documents"].pop(0)}
graph = line(State, step).add_conditional_edges("step", lambda s: "step" if s["documents"] else END)
--
assert run(documents=["a", "b"])["answer"] == "b"
## a command beside a plain edge
def jump(state) -> Command[Literal["retrieve"]]:
    return Command(goto="retrieve")
graph = wire(State, "START>jump>generate", jump, retrieve, generate)
# ~error read-before-write generate documents
--
fails(KeyError, question="q")
## going to END does not cancel an edge
def stop(state):  # error endless-loop stop
    return Command(goto=END)
graph = wire(State, "START>stop>retrieve>stop", stop, retrieve)
--
fails(Endless, question="q")
## commands without annotations
def triage(state):
    if "?" in state["question"]:
        return Command(goto="generate", update={"documents": ["faq"]})
    return Command(goto="retrieve")
graph = wire(State, "START>triage retrieve>generate", triage, retrieve, generate)
--
assert run(question="q?")["answer"] == "faq"
## a command that forgets its update
def triage(state) -> Command[Literal["generate", "retrieve"]]:
    return Command(goto="generate" if "?" in state["question"] else "retrieve")
graph = wire(State, "START>triage retrieve>generate", triage, retrieve, generate)
# ~error read-before-write generate documents via triage generate
--
fails(KeyError, question="q?")
## a command's Literal is not enforced
def triage(state) -> Command[Literal["generate"]]:
    return Command(goto="retrieve")
graph = wire(State, "START>triage retrieve>generate", triage, retrieve, generate)
--
assert run(question="q")["answer"] == "q"
## an update as pairs
def triage(state):
    return Command(goto="retrieve", update=[("tries", 1)])
graph = wire(State, "START>triage retrieve>generate", triage, retrieve, generate)
--
assert run(question="q")["tries"] == 1
## a list of commands
def triage(state):
    return [Command(update={"documents": ["d"]}), Command(goto="generate")]
graph = wire(State, "START>triage", triage, generate)
--
assert run(question="q")["answer"] == "d"
## destinations with labels
graph = wire(State, "START>triage", retrieve)
graph.add_node(
    "triage",
    lambda state: Command(goto=answers("retrieve").invoke(state["question"])),
    destinations={"retrieve": "needs facts", END: "small talk"},
)
--
assert run(question="q")["documents"] == ["q"]
## commands that hand a task back and forth
def ping(state) -> Command[Literal["pong"]]:  # error endless-loop ping
    return Command(goto="pong")
graph = wire(State, "START>ping", ping, pong=lambda state: Command(goto="ping"))
--
fails(Endless, question="q")
## the configuration chooses
def route(state, config):
    return "retrieve" if config["configurable"].get("search", True) else END
graph = wire(State, "retrieve>generate", retrieve, generate).add_conditional_edges(START, route)
--
assert run(question="q")["answer"] == "q"
## the entry router reads a key that is not passed
def route(state):
    return "retrieve" if state["verdict"] else END  # error unset-key __start__ verdict
graph = wire(State, "", retrieve).add_conditional_edges(START, route)
--
fails(KeyError, question="q")
"""


@each_graph(TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
