"""Kinds of node, error handlers and interrupts."""

from tests.langgraph_idioms.table import each_graph, verify

TABLE = """
class State(TypedDict):
    text: str
    draft: str
    approved: bool
    out: str
def write(state):
    return {"draft": state["text"]}
def publish(state):
    return {"out": state["draft"]}
def flaky(state):
    return {"draft": str(int(state["text"]))}

## an async node
async def send(state):
    return {"out": state["draft"]}  # error unset-key send draft
graph = line(State, send)
--
with raises(KeyError): arun(text="a")
## partials, methods and callable objects
class Copy:
    def __init__(self, source, target):
        self.source, self.target = source, target
    def __call__(self, state: State, config: RunnableConfig):
        return {self.target: state[self.source]}  # error undeclared-write c uot
    def run(self, state):
        return {self.target: state[self.source]}
def copy(source, state, *, target):
    return {target: state[source]}
a = functools.partial(copy, "text", target="draft")
graph = line(State, a=a, b=Copy("draft", "out").run, c=Copy("out", "uot"))
--
assert run(text="a") == {"text": "a", "draft": "a", "out": "a"}
## a decorated node
def logged(node):
    @functools.wraps(node)
    def wrapper(*args, **kwargs):
        print("running", node.__name__)
        return node(*args, **kwargs)
    return wrapper
graph = line(State, logged(publish))  # ~error unset-key publish draft
--
fails(KeyError, text="a")
## runnables around a function
graph = line(State, a=RunnableLambda(write).with_retry(), b=RunnableLambda(publish).with_config())
--
assert run(text="a")["out"] == "a"
## functions piped together
def send(state):
    return state["draft"]  # error unset-key send draft
graph = line(State, send=RunnableLambda(send) | (lambda draft: {"out": draft}))
--
fails(KeyError, text="a")
## a generator node
def stream(state):
    yield {"draft": state["text"]}
graph = line(State, a=RunnableLambda(stream), b=publish)
--
assert run(text="a")["out"] == "a"
## the runtime, the store and the writer
from langgraph.config import get_stream_writer
from langgraph.types import StreamWriter
@dataclass
class Context:
    user: str
def greet(state: State, runtime: Runtime[Context], writer: StreamWriter):
    writer({"seen": state["text"]})
    get_stream_writer()("working")
    return {"draft": runtime.context.user}
graph = line(State, greet, publish, schemas={"context_schema": Context})
--
assert run(Context("Ann"), text="a")["out"] == "Ann"
## add_sequence, retries and an entry point
graph = StateGraph(State).add_sequence([write, ("send", publish)]).set_entry_point("write")
graph.add_node("again", publish, retry_policy=RetryPolicy()).add_edge("send", "again")
graph.set_finish_point("again")
--
assert run(text="a")["out"] == "a"
## input_schema given to add_node
class Seen(TypedDict):
    text: str
graph = wire(State, "START>write>publish", write).add_node(publish, input_schema=Seen)
# ~error undeclared-read publish draft
--
fails(KeyError, text="a")
## an update built as a TypedDict
def make(state):
    update = State(draft=state["text"])
    if len(state["text"]) > 3:
        update["approved"] = True
    return update
graph = line(State, make, publish)
--
assert run(text="a")["out"] == "a"
## an early return skips the write
def make(state):
    if not state["text"]:
        return {}
    return {"draft": state["text"]}
graph = line(State, make, publish)  # ~error read-before-write publish draft via make publish
--
fails(KeyError, text="")
## an except branch skips the write
def make(state):
    try:
        return {"draft": answers().invoke(state["text"])}
    except Exception as error:
        return {"out": str(error)}
graph = line(State, make, publish)  # ~error read-before-write publish draft
--
fails(KeyError, text="")
## a node returns a string
def make(state):
    return "publish"  # unchecked make
graph = line(State, make)
--
fails(Clash, text="a")
## assigned in place, and another key returned
def make(state):
    state["approved"] = True  # error discarded-update make approved
    return {"draft": "d"}
graph = line(State, make)
--
assert "approved" not in run(text="a")
## assigned in place, and then returned
def make(state):
    state["draft"] = state["text"].upper()
    state.update(approved=True)
    return {"draft": state["draft"], "approved": True}
graph = line(State, make, publish)
--
assert run(text="a")["out"] == "A"
## assigned in place, with an unknown key
def make(state):
    state["darft"] = "d"  # error undeclared-write make darft
    return state
graph = line(State, make)
--
assert run(text="a") == {"text": "a"}
## deleting a key does not delete it
def clean(state):
    state.pop("draft")
    return state
graph = line(State, write, clean, publish)
--
assert run(text="a")["out"] == "a"
## a prompt filled from the state
from langchain_core.prompts import PromptTemplate
chain = PromptTemplate.from_template("Say {text}") | model("d")
graph = line(State, make=lambda state: {"draft": chain.invoke(state).content}, publish=publish)
--
assert run(text="a")["out"] == "d"
## a prompt asks for a key that is not there yet
from langchain_core.prompts import PromptTemplate
chain = PromptTemplate.from_template("Mend {draft}") | model("d")
def mend(state):
    return {"draft": chain.invoke(state).content}  # error read-before-write mend draft
graph = line(State, mend)
--
fails(KeyError, text="a")
## a structured answer as the update
class Draft(BaseModel):
    draft: str
llm = answers(Draft(draft="d"))
graph = line(State, make=lambda s: llm.invoke(s["text"]).model_dump(), publish=publish)
# unchecked make  # unchecked publish
--
assert run(text="a")["out"] == "d"
## an error handler ends the branch
graph = wire(State, "START>flaky>publish", publish)
graph.add_node(flaky, error_handler=lambda state: {"out": "sorry"})
--
assert run(text="x")["out"] == "sorry"
assert run(text="1")["out"] == "1"
## an error handler goes on without the key
from langgraph.errors import NodeError
def recover(state: State, error: NodeError):
    return Command(goto="publish", update={"approved": False})
graph = wire(State, "START>flaky>publish", publish).add_node(flaky, error_handler=recover)
# ~error read-before-write publish draft
--
fails(KeyError, text="x")
## an error handler leads to a node of its own
def recover(state):
    return Command(goto="write")
graph = wire(State, "START>flaky>publish write>publish", write, publish)
graph.add_node(flaky, error_handler=recover)
--
assert run(text="x")["out"] == "x"
## an error handler reads what the failed node writes
def recover(state):
    return {"out": state["draft"]}  # error read-before-write __error_handler__flaky draft
graph = wire(State, "START>flaky").add_node(flaky, error_handler=recover)
--
fails(KeyError, text="x")
## an error handler takes a missing key
graph = wire(State, "START>publish").add_node(publish, error_handler=lambda s: {"out": "none"})
--
assert run(text="x")["out"] == "none"
## a default error handler
graph = wire(State, "START>flaky>publish write>publish", flaky, write, publish)
graph.set_node_defaults(error_handler=lambda state: Command(goto="write"))
--
assert run(text="x")["out"] == "x"
## a default error handler, compiled
graph = wire(State, "START>flaky>publish write>publish", flaky, write, publish)
graph = graph.set_node_defaults(error_handler=lambda state: Command(goto="write")).compile()
--
assert run(text="x")["out"] == "x"
## an error handler on a sub-graph
inner = line(State, flaky).compile()
graph = wire(State, "START>inner", publish)
graph.add_node("inner", inner, error_handler=lambda state: Command(goto="publish"))
# ~error read-before-write publish draft
--
fails(KeyError, text="x")
## an error handler takes a sub-graph's missing key
graph = wire(State, "START>inner")
graph.add_node("inner", line(State, publish).compile(), error_handler=lambda s: {"out": "none"})
--
assert run(text="x")["out"] == "none"
## approve or revise
def review(state) -> Command[Literal["publish", "write"]]:
    answer = interrupt({"draft": state["draft"]})
    if answer["ok"]:
        return Command(goto="publish", update={"approved": True})
    return Command(goto="write", update={"text": answer["text"]})
graph = wire(State, "START>write>review", write, review, publish).compile(InMemorySaver())
--
run(text="a")
resume({"ok": False, "text": "b"})
assert resume({"ok": True})["out"] == "b"
## a talk with a person never ends
def listen(state):
    return {"text": interrupt(state["draft"])}
graph = wire(State, "START>write>listen>write", write, listen).compile(InMemorySaver())
--
run(text="a")
assert resume("b")["draft"] == "b"
## asked until the answer is valid
def ask(state):
    while True:
        answer = interrupt("Draft?")
        if isinstance(answer, str) and answer:
            break
    return {"draft": answer}
graph = line(State, ask, publish).compile(InMemorySaver())
--
run(text="a")
resume(1)
assert resume("b")["out"] == "b"
## a missing key after interrupt() is an error
def review(state):
    return {"approved": interrupt("Fine?")}
graph = line(State, review, publish).compile(InMemorySaver())  # ~error unset-key publish draft
--
run(text="a")
with raises(KeyError): resume(True)
## a missing key after a static interrupt is a warning
graph = line(State, wait=lambda state: None, publish=publish)  # ~warning unset-key publish draft
graph = graph.compile(InMemorySaver(), interrupt_before=["publish"])
--
run(text="a")
app.update_state(config, {"draft": "d"})
assert resume()["out"] == "d"
## a person ends the loop with update_state
graph = wire(State, "START>write>wait", write, publish, wait=lambda state: None)
graph.add_conditional_edges("wait", lambda s: "publish" if s.get("approved") else "write")
graph = graph.compile(InMemorySaver(), interrupt_before=["wait"])
--
run(text="a")
app.update_state(config, {"approved": True})
assert resume()["out"] == "a"
## a pause after every node
graph = line(State, write, publish).compile(interrupt_after="*")
# ~warning missing-checkpointer write
--
assert "out" not in run(text="a")
## a builder may still get its checkpointer
graph = line(State, ask=lambda state: {"draft": interrupt("Draft?")}, publish=publish)
--
assert "__interrupt__" in run(text="a")
## an interrupt in a helper
def confirm(question):
    return interrupt(question) == "yes"  # warning missing-checkpointer ask
graph = line(State, ask=lambda state: {"approved": confirm(state["text"])}).compile()
--
run(text="a")
with raises(RuntimeError): resume("yes")
## a compiled graph with a configuration
graph = line(State, publish).compile().with_config(tags=["x"])  # ~error unset-key publish draft
--
fails(KeyError, text="a")
"""


@each_graph(TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
