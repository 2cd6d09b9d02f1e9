"""LangChain's own agent, with its own middleware."""

from langchain.agents import create_agent, middleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver

OPTIONS = {"initial_state_keys": ["messages"]}


def look(word: str) -> str:
    """Looks a word up."""
    return word


def builder():
    model = GenericFakeChatModel(messages=iter([]))
    return create_agent(
        model,
        [look],
        middleware=[middleware.HumanInTheLoopMiddleware({"look": True})],
        checkpointer=InMemorySaver(),
    )
