"""Prebuilt agents, and tools that read or write the state."""

from tests.langgraph_idioms.table import each_graph, verify

TABLE = """
@tool
def search(query: str) -> str:
    "Looks it up."
    return "sunny"
llm = model(("search", {"query": "weather"}), "done")
HI = [("user", "hi")]
def agent(state: MessagesState):
    return {"messages": [llm.invoke(state["messages"])]}

## prebuilt agent
graph = create_react_agent(llm, [search])
--
assert run(messages=HI)["messages"][-1].content == "done"
## prebuilt agent with a prompt and a checkpointer
graph = create_react_agent(llm, [search], prompt="Be brief", checkpointer=InMemorySaver())
--
assert len(run(messages=HI)["messages"]) == 4
## prebuilt agent, first version
graph = create_react_agent(llm, [search], version="v1")
--
assert len(run(messages=HI)["messages"]) == 4
## prebuilt agent without tools
graph = create_react_agent(model("done"), [])
--
assert len(run(messages=HI)["messages"]) == 2
## prebuilt agent with hooks
def trim(state):
    return {"llm_input_messages": state["messages"][-3:]}
graph = create_react_agent(llm, [search], pre_model_hook=trim, post_model_hook=lambda state: {})
--
assert len(run(messages=HI)["messages"]) == 4
## prebuilt agent with a tool that returns directly
search.return_direct = True
graph = create_react_agent(llm, [search])
--
assert run(messages=HI)["messages"][-1].content == "sunny"
## prebuilt agent as a node
class State(MessagesState):
    answer: str
def finish(state: State):
    return {"answer": state["messages"][-1].content}
graph = wire(State, "START>helper>finish", finish, helper=create_react_agent(llm, [search]))
--
assert run(messages=HI)["answer"] == "done"
## a mistake after a prebuilt agent
class State(MessagesState):
    answer: str
def finish(state: State):
    return {"answer": state["answer"].strip()}  # error read-before-write finish answer
graph = wire(State, "START>helper>finish", finish, helper=create_react_agent(llm, [search]))
--
fails(KeyError, messages=HI)
## prebuilt agent invoked in a node
helper = create_react_agent(llm, [search])
def research(state: MessagesState) -> Command[Literal["__end__"]]:
    result = helper.invoke(state)
    return Command(update={"messages": [HumanMessage(result["messages"][-1].content)]}, goto=END)
graph = line(MessagesState, research)
--
assert run(messages=HI)["messages"][-1].content == "done"
## a tool that updates the state
class State(MessagesState):
    user: str
@tool
def lookup(call: Annotated[str, InjectedToolCallId]):
    "Finds the user."
    return Command(update={"user": "Ann", "messages": [ToolMessage("ok", tool_call_id=call)]})
llm = model(("lookup", {}))
def greet(state: State):
    return {"messages": [AIMessage(state["user"])]}
graph = wire(State, "START>agent>tools>greet", agent, greet, tools=ToolNode([lookup]))
--
assert run(messages=HI)["messages"][-1].content == "Ann"
## a tool that misspells its update
class State(MessagesState):
    user: str
@tool
def lookup(call: Annotated[str, InjectedToolCallId]):
    "Finds the user."
    done = [ToolMessage("ok", tool_call_id=call)]
    return Command(update={"usr": "Ann", "messages": done})  # error undeclared-write tools usr
llm = model(("lookup", {}))
graph = wire(State, "START>agent>tools", agent, tools=ToolNode([lookup]))
--
assert list(run(messages=HI)) == ["messages"]
## a tool reads a key that is not there
class State(MessagesState):
    user: str
@tool
def search(query: str, state: Annotated[dict, InjectedState]) -> str:
    "Looks it up."
    return state["user"]  # error unset-key tools user
graph = wire(State, "START>agent tools>agent", agent, tools=ToolNode([search]))
graph.add_conditional_edges("agent", tools_condition)
--
fails(KeyError, messages=HI)
## only one of two tools writes the key
class State(MessagesState):
    user: str
@tool
def lookup(call: Annotated[str, InjectedToolCallId]):
    "Finds the user."
    return Command(update={"user": "Ann", "messages": [ToolMessage("ok", tool_call_id=call)]})
def greet(state: State):
    return {"messages": [AIMessage(state["user"])]}  # error read-before-write greet user
graph = wire(State, "START>agent>tools>greet", agent, greet, tools=ToolNode([search, lookup]))
--
fails(KeyError, messages=HI)
## prebuilt agent whose tool updates its state
from langgraph.prebuilt.chat_agent_executor import AgentState
class State(AgentState):
    user: str
@tool
def lookup(call: Annotated[str, InjectedToolCallId]):
    "Finds the user."
    return Command(update={"user": "Ann", "messages": [ToolMessage("ok", tool_call_id=call)]})
def prompt(state):
    return [("system", state.get("user", "nobody")), *state["messages"]]
llm = model(("lookup", {}), "done")  # unchecked tools
graph = create_react_agent(llm, [lookup, search], state_schema=State, prompt=prompt)
--
assert run(messages=HI)["user"] == "Ann"
## prebuilt agent with a model as its state
from langgraph.prebuilt.chat_agent_executor import AgentStatePydantic
graph = create_react_agent(llm, [search], state_schema=AgentStatePydantic)
--
assert len(run(messages=HI)["messages"]) == 4
## prebuilt agent that pauses before its tools
graph = create_react_agent(llm, [search], interrupt_before=["tools"])
# ~warning missing-checkpointer tools
--
assert len(run(messages=HI)["messages"]) == 2
## prebuilt agents under a supervisor
boss = answers("helper", END)
def supervisor(state) -> Command[Literal["helper", "__end__"]]:
    return Command(goto=boss.invoke(state["messages"]))
helper = create_react_agent(llm, [search])
graph = wire(MessagesState, "START>supervisor helper>supervisor", supervisor, helper=helper)
--
assert len(run(messages=HI)["messages"]) == 4
## a tool that raises ends a loop
@tool
def search(query: str) -> str:
    "Looks it up."
    raise LookupError(query)
graph = wire(MessagesState, "START>agent>tools>agent", agent, tools=ToolNode([search]))
--
fails(LookupError, messages=HI)
## a tool that asks a person
@tool
def search(query: str) -> str:
    "Asks a person."
    return interrupt({"query": query})  # warning missing-checkpointer tools
graph = wire(MessagesState, "START>agent tools>agent", agent, tools=ToolNode([search]))
graph = graph.add_conditional_edges("agent", tools_condition).compile()
--
assert "__interrupt__" in run(messages=HI)
with raises(RuntimeError): resume("yes")
## handoff tools between prebuilt agents
def handoff(name):
    @tool(f"to_{name}", description="Hands over.")
    def hand(state: Annotated[dict, InjectedState], call: Annotated[str, InjectedToolCallId]):
        messages = state["messages"] + [ToolMessage("ok", tool_call_id=call)]
        return Command(goto=name, update={"messages": messages}, graph=Command.PARENT)
    return hand
flights = create_react_agent(model(("to_hotels", {})), [handoff("hotels")])
hotels = create_react_agent(model("booked"), [handoff("flights")])
graph = wire(MessagesState, "START>flights", flights=flights, hotels=hotels)
--
assert run(messages=HI)["messages"][-1].content == "booked"
## handoff to an agent that is not there
@tool
def hand(state: Annotated[dict, InjectedState]):
    "Hands over."
    return Command(goto="hotel", graph=Command.PARENT)
flights = create_react_agent(model(("hand", {})), [hand])
graph = wire(MessagesState, "START>flights", flights=flights)  # ~error unhandled-value flights
--
assert len(run(messages=HI)["messages"]) == 1
"""


@each_graph(TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
