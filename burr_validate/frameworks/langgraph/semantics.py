"""How a LangGraph graph behaves, where frameworks differ."""

from burr_validate.model.semantics import Semantics, Words

SEMANTICS = Semantics(
    ends_without_halt=True,
    calls_take_state=True,
    returns_updates=True,
    validates_on_entry=True,
    saves_next_steps=True,
    saves_sub_graphs=True,
    fills_saved_state=True,
    reserved_prefixes=("__interrupt__", "__root__"),
    words=Words(
        reads="the schema of its state parameter",
        writes="any schema of the graph",
        keep_update="return the new value in the node's update",
        demand="the result of `interrupt()`",
        store="checkpointer",
    ),
)
