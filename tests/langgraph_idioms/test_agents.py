"""Agents: messages, tool loops and supervisors."""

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

## tools_condition
graph = wire(MessagesState, "START>agent tools>agent", agent, tools=ToolNode([search]))
graph.add_conditional_edges("agent", tools_condition)
--
assert len(run(messages=HI)["messages"]) == 4
## tools_condition with a path map
graph = wire(MessagesState, "START>agent act>agent", agent, act=ToolNode([search]))
graph.add_conditional_edges("agent", tools_condition, {"tools": "act", END: END})
--
assert len(run(messages=HI)["messages"]) == 4
## tools_condition with a path map that lacks the end
graph = wire(MessagesState, "START>agent act>agent", agent, act=ToolNode([search]))
graph.add_conditional_edges("agent", tools_condition, {"tools": "act"})
# ~error unhandled-value agent
--
fails(KeyError, messages=HI)
## tool loop with plain edges only
graph = wire(MessagesState, "START>agent>tools>agent", agent, tools=ToolNode([search]))
# ~error endless-loop agent
--
fails(Endless, messages=HI)
## tool node with fallbacks
tools = ToolNode([search]).with_fallbacks([RunnableLambda(lambda state: {"messages": []})])
graph = wire(MessagesState, "START>agent tools>agent", agent, tools=tools)
graph.add_conditional_edges("agent", tools_condition)
--
assert len(run(messages=HI)["messages"]) == 4
## tool node written by hand
class Tools:
    def __init__(self, tools):
        self.tools_by_name = {each.name: each for each in tools}
    def __call__(self, inputs: dict):
        if messages := inputs.get("messages", []):
            message = messages[-1]
        else:
            raise ValueError("no message")
        outputs = []
        for call in message.tool_calls:
            result = self.tools_by_name[call["name"]].invoke(call["args"])
            outputs.append(ToolMessage(result, tool_call_id=call["id"]))
        return {"messages": outputs}
def route(state: MessagesState):
    if isinstance(state, list):
        last = state[-1]
    elif messages := state.get("messages", []):
        last = messages[-1]
    else:
        raise ValueError(f"no messages in {state}")
    return "tools" if hasattr(last, "tool_calls") and len(last.tool_calls) > 0 else END
graph = wire(MessagesState, "START>agent tools>agent", agent, tools=Tools([search]))
graph.add_conditional_edges("agent", route, {"tools": "tools", END: END})
--
assert len(run(messages=HI)["messages"]) == 4
## a mistake after a tool loop
class State(MessagesState):
    user: str
    reply: str
def finish(state: State):
    return {"reply": "Bye " + state["user"]}  # error unset-key finish user via agent finish
graph = wire(State, "START>agent tools>agent", agent, finish, tools=ToolNode([search]))
graph.add_conditional_edges("agent", tools_condition, {"tools": "tools", END: "finish"})
--
fails(KeyError, messages=HI)
## a mistake on the way to the tools, found with hasattr
class State(MessagesState):
    user: str
def tools(state: State):
    return {"messages": [state["user"]]}  # error unset-key tools user via agent tools
def route(state):
    last = state["messages"][-1]
    return "tools" if hasattr(last, "tool_calls") and len(last.tool_calls) > 0 else END
graph = wire(State, "START>agent tools>agent", agent, tools).add_conditional_edges("agent", route)
--
fails(KeyError, messages=HI)
## a mistake on the way to the tools, found with isinstance
class State(MessagesState):
    user: str
def tools(state: State):
    return {"messages": [state["user"]]}  # error unset-key tools user via agent tools
def route(state):
    last = state["messages"][-1]
    return "tools" if isinstance(last, AIMessage) and last.tool_calls else END
graph = wire(State, "START>agent tools>agent", agent, tools).add_conditional_edges("agent", route)
--
fails(KeyError, messages=HI)
## a mistake on the way to the tools, found with getattr
class State(MessagesState):
    user: str
def tools(state: State):
    return {"messages": [state["user"]]}  # error unset-key tools user via agent tools
def route(state):
    last = state["messages"][-1]
    return "tools" if getattr(last, "tool_calls", None) else END
graph = wire(State, "START>agent tools>agent", agent, tools).add_conditional_edges("agent", route)
--
fails(KeyError, messages=HI)
## a counter that nobody starts
class State(MessagesState):
    calls: int
def think(state: State):
    calls = state["calls"] + 1  # error read-before-write think calls via think
    return {"messages": llm.invoke(state["messages"]), "calls": calls}
graph = wire(State, "START>think tools>think", think, tools=ToolNode([search]))
graph.add_conditional_edges("think", tools_condition)
--
fails(KeyError, messages=HI)
## message for messages
def chat(state: MessagesState):
    return {"message": [llm.invoke(state["messages"])]}  # error undeclared-write chat message
graph = line(MessagesState, chat)
--
assert len(run(messages=HI)["messages"]) == 1
## the whole state with add_messages
def chat(state: MessagesState):
    state["messages"].append(llm.invoke(state["messages"]))
    return state
graph = line(MessagesState, chat)
--
assert len(run(messages=HI)["messages"]) == 2
## a tool node with its own key
class State(TypedDict):
    chat: Annotated[list, add_messages]
def talk(state: State):
    return {"chat": [llm.invoke(state["chat"])]}
graph = wire(State, "START>talk tools>talk", talk, tools=ToolNode([search], messages_key="chat"))
graph.add_conditional_edges("talk", lambda s: tools_condition(s, "chat"), ["tools", END])
--
assert len(run(chat=HI)["chat"]) == 4
## supervisor with a Literal command
class State(MessagesState):
    next: str
boss = answers({"next": "coder"}, {"next": "FINISH"})
def supervisor(state: State) -> Command[Literal["coder", "writer", "__end__"]]:
    goto = boss.invoke(state["messages"])["next"]
    if goto == "FINISH":
        goto = END
    return Command(goto=goto, update={"next": goto})
def worker(state: State) -> Command[Literal["supervisor"]]:
    return Command(update={"messages": [AIMessage(state["next"])]}, goto="supervisor")
graph = wire(State, "START>supervisor", supervisor, coder=worker, writer=worker)
--
assert run(messages=HI)["next"] == END
## supervisor that routes by a key
class State(TypedDict):
    messages: Annotated[list, operator.add]
    next: str
boss = answers({"next": "coder"}, {"next": "FINISH"})
def supervisor(state):
    return {"next": boss.invoke(state)["next"]}
def work(state, name):
    return {"messages": [name]}
members = {name: functools.partial(work, name=name) for name in ("coder", "writer")}
graph = wire(State, "START>supervisor coder>supervisor writer>supervisor", supervisor, **members)
ends = {"coder": "coder", "writer": "writer", "FINISH": END}
graph.add_conditional_edges("supervisor", lambda state: state["next"], ends)
--
assert run(messages=[])["messages"] == ["coder"]
## supervisor that writes a name outside the path map
class State(MessagesState):
    next: str
def supervisor(state):
    return {"next": "agent" if len(state["messages"]) < 2 else "DONE"}
graph = wire(State, "START>supervisor agent>supervisor", supervisor, agent)
graph.add_conditional_edges("supervisor", lambda s: s["next"], {"agent": "agent", "FINISH": END})
# ~error unhandled-value supervisor  # ~warning dead-transition supervisor
--
fails(KeyError, messages=HI)
## a chain as a node
from langchain_core.prompts import ChatPromptTemplate
class State(MessagesState):
    next: str
prompt = ChatPromptTemplate([("placeholder", "{messages}")])
boss = prompt | answers({"next": "agent"}, {"next": "FINISH"})  # unchecked boss
graph = wire(State, "START>boss agent>boss", agent, boss=boss)
graph.add_conditional_edges("boss", lambda s: s["next"], {"agent": "agent", "FINISH": END})
--
assert run(messages=HI)["next"] == "FINISH"
## summary of a long talk
class State(MessagesState):
    summary: str
def summarise(state: State):
    gone = [RemoveMessage(id=each.id) for each in state["messages"][:-1]]
    return {"summary": state.get("summary", "") + "more", "messages": gone}
graph = wire(State, "START>agent", agent, summarise)
graph.add_conditional_edges("agent", lambda s: "summarise" if len(s["messages"]) > 1 else END)
--
assert len(run(messages=HI)["messages"]) == 1
## reflection until there are enough messages
def reflect(state: MessagesState):
    return {"messages": [HumanMessage("again")]}
def enough(state: MessagesState):
    return END if len(state["messages"]) > 6 else "reflect"
graph = wire(MessagesState, "START>agent reflect>agent", agent, reflect)
graph.add_conditional_edges("agent", enough)
--
assert len(run(messages=HI)["messages"]) == 8
## a list of messages as the whole state
graph = line(Annotated[list, add_messages], chat=lambda messages: [AIMessage("hello")])
# unchecked chat
graph = graph.compile()
--
assert len(app.invoke(HI)) == 2
fails(ValueError)
"""


@each_graph(TABLE)
def test_report_matches_real_runs(load, source):
    verify(load, source)
