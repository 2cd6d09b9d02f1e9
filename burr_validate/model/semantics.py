"""The ways in which frameworks differ, as data, so that no rule asks which one it serves."""

from typing import NamedTuple


class Words(NamedTuple):
    """How a framework's users say things, for messages."""

    reads: str = "its `reads`"
    writes: str = "its `writes`"
    keep_update: str = "assign the result, as in `state = state.update(...)`, and return it"
    demand: str = "a required input"
    store: str = "persister"


class Semantics(NamedTuple):
    """One field for each trait. The defaults are those of a plain state machine."""

    ends_without_halt: bool = False  # A step with no way on is an ordinary end of the run.
    calls_take_state: bool = False  # A call brings the state, and then starts at the first step.
    returns_updates: bool = False  # A step returns what changes, rather than a whole new state.
    validates_on_entry: bool = False  # The schema is built anew from the state for each step.
    saves_next_steps: bool = False  # A saved run names the steps to come, not the one that ran.
    saves_sub_graphs: bool = False  # A sub-graph is saved as a part of its parent's run.
    fills_saved_state: bool = False  # A key that a saved run lacks starts at its default.
    reserved_prefixes: tuple[str, ...] = ()  # Of the keys that the framework sets for itself.
    words: Words = Words()

    def reserves(self, name: str) -> bool:
        return name.startswith(self.reserved_prefixes)
