"""State that is a pydantic model or a dataclass."""

from tests.langgraph_idioms.table import each_graph, verify

TABLE = """
## a model's nested default is changed in place
class State(BaseModel):
    notes: list[str] = Field(default_factory=list)
    first: str = ""
def a(state: State):
    state.notes.append("n")
    return state
graph = line(State, a, b=lambda state: {"first": state.notes[0]})
--
assert run()["first"] == "n"
## parallel nodes return their models
class State(BaseModel):
    text: str = ""
    left: str | None = None
    right: str | None = None
def a(state: State):
    state.left = "l"
    return state  # error concurrent-write a text
graph = wire(State, "START>a START>b", a, b=lambda state: State(right="r"))
--
fails(Clash, text="a")
## a model with a property and a method
class State(BaseModel):
    messages: Annotated[list, add_messages]
    size: int = 0
    @property
    def last(self):
        return self.messages[-1]
    def count(self):
        return len(self.last.content)
graph = line(State, a=lambda state: {"size": state.count()})
--
assert run(messages=[("user", "hi")])["size"] == 2
## a private model between two nodes
class State(TypedDict):
    text: str
class Private(BaseModel):
    size: int
def a(state: State) -> Private:
    return Private(size=len(state["text"]))
def b(state: Private):
    return {"text": str(state.size)}
graph = line(State, a, b)
--
assert run(text="ab") == {"text": "2"}
## a returned model has a field that the state lacks
class State(TypedDict):
    text: str
class Result(BaseModel):
    txet: str
def a(state: State):
    return Result(txet="b")  # error undeclared-write a txet
graph = line(State, a)
--
assert run(text="a") == {"text": "a"}
## a model handed back doubles its list
class State(BaseModel):
    log: Annotated[list, operator.add] = []
    done: bool = False
def b(state: State):
    state.done = True
    return state  # warning duplicated-update b log
graph = wire(State, "START>a>b", b, a=lambda state: {"log": ["a"]})
--
assert run()["log"] == ["a", "a"]
## a reducer's empty value beats a model's default
class State(BaseModel):
    left: Annotated[int, operator.add] = 5
    note: str | None = None
graph = line(State, a=lambda state: {"note": "none left" if not state.left else "some"})
--
assert run()["note"] == "none left"
## a model's required field that nobody reads
class State(BaseModel):
    text: str
    score: int
def show(state: State):  # error unset-key show score
    return {"text": state.text.upper()}
graph = line(State, show)
--
fails(Invalid, text="a")
## a dataclass with defaults
@dataclass
class State:
    text: str
    words: list = field(default_factory=list)
    count: int = 0
graph = line(State, a=lambda s: {"words": s.text.split()}, b=lambda s: replace(s, count=1))
--
assert run(text="a b")["words"] == ["a", "b"]
## a dataclass without a default
@dataclass
class State:
    text: str
    count: int
def a(state: State):  # error read-before-write a count
    return {"count": 1}
graph = line(State, a)
--
fails(TypeError, text="a")
## a default of None is used too early
class State(BaseModel):
    text: str
    draft: str | None = None
def polish(state: State):
    return {"text": state.draft.strip()}  # error placeholder-read polish draft
graph = wire(State, "write>polish", polish, write=lambda s: {"draft": s.text})
graph.add_conditional_edges(START, lambda s: "write" if len(s.text) > 3 else "polish")
--
fails(AttributeError, text="a")
## a model is not a dict
class State(BaseModel):
    text: str = ""
def a(state: State):
    return {"text": state["text"]}  # error undeclared-read a text
graph = line(State, a)
--
fails(TypeError, text="a")
## a model has no get
class State(BaseModel):
    text: str = ""
def a(state: State):
    return {"text": state.get("text")}  # error undeclared-read a text
graph = line(State, a)
--
fails(AttributeError, text="a")
## a model lacks the attribute
class State(BaseModel):
    text: str = ""
def a(state: State):
    return {"text": state.txet}  # error undeclared-read a txet
graph = line(State, a)
--
fails(AttributeError, text="a")
## a new model resets a default and keeps a None
class State(BaseModel):
    text: str = ""
    left: int = 1
    note: str | None = None
def last(state: State):
    return {"text": state.note.upper()}
graph = line(State, a=lambda s: {"left": 9, "note": "n"}, b=lambda s: State(text="b"), c=last)
--
assert run() == {"text": "N", "left": 1, "note": "n"}
## a model is copied with an update
class State(BaseModel):
    text: str
    size: int | None = None
def measure(state: State):
    return state.model_copy(update={"size": len(state.text)})
graph = line(State, measure, double=lambda s: {**s.model_dump(), "size": s.size * 2})
--
assert run(text="ab")["size"] == 4
## pydantic coerces
class State(BaseModel):
    count: int = 0
graph = line(State, a=lambda s: {"count": "7"}, b=lambda s: {"count": s.count + 1})
--
assert run()["count"] == 8
## None for a field that refuses it
class State(BaseModel):
    text: str = ""
def a(state):
    return {"text": None}  # error type-mismatch a text
graph = line(State, a, b=lambda state: {})
--
fails(Invalid)
## a value outside a Literal
class State(BaseModel):
    status: Literal["new", "done"] = "new"
def a(state):
    return Command(update={"status": "finished"})  # error type-mismatch a status
graph = line(State, a, b=lambda state: {})
--
fails(Invalid)
## a validator takes anything
class State(BaseModel):
    tags: list[str] = []
    @field_validator("tags", mode="before")
    @classmethod
    def split(cls, value):
        return value.split() if isinstance(value, str) else value
graph = line(State, a=lambda s: {"tags": "a b"}, b=lambda s: {"tags": s.tags})
--
assert run()["tags"] == ["a", "b"]
## a model assigned in place
class State(BaseModel):
    text: str = ""
def a(state: State):
    state.text = "new"  # error discarded-update a text
graph = line(State, a)
--
assert run(text="old")["text"] == "old"
## a model as the input schema
class Given(BaseModel):
    text: str
    tone: str = "dry"
class State(TypedDict):
    text: str
    tone: str
def a(state: State):
    return {"text": state["tone"]}  # error unset-key a tone
graph = line(State, a, schemas={"input_schema": Given})
--
fails(KeyError, text="a")
"""


@each_graph(TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
