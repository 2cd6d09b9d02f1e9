"""What the server needs of a framework. A runner keeps nothing of a run outside the database."""

import logging
import time
from typing import Any, NamedTuple

from tracing import NoTracing

GATES = ("gate_1", "gate_2")

log = logging.getLogger("triage")


class Saved(NamedTuple):
    """A run as the database has it. An unknown thread has an empty state."""

    state: dict[str, Any]
    gate: str | None  # The gate at which it waits.


class BurrRunner:
    def __init__(self, database: str, tracing: NoTracing) -> None:
        import burr_graph

        self.tracing = tracing
        self.builder = lambda thread_id: burr_graph.builder(database, thread_id)
        self.graph = self.builder("example")

    def threads(self) -> list[str]:
        return self.graph.state_initializer.list_app_ids(None)

    def load(self, thread_id: str) -> Saved:
        app = self.builder(thread_id).build()
        state = {key: value for key, value in app.state.items() if not key.startswith("__")}
        following = app.get_next_action()
        return Saved(state, following.name if following and following.name in GATES else None)

    def start(self, thread_id: str, report: str) -> None:
        self.advance(thread_id, {"report": report})

    def decide(self, thread_id: str, gate: str, approved: bool) -> None:
        self.advance(thread_id, {f"{gate}_approved": approved})

    def advance(self, thread_id: str, inputs: dict[str, Any] | None = None) -> None:
        """Runs to the next gate or the end. Unlike `run`, it gives the inputs to one step only."""
        app = self.builder(thread_id).build()
        while (following := app.get_next_action()) and (inputs or following.name not in GATES):
            began = time.time()
            app.step(inputs=inputs)
            inputs = None
            self.tracing.step(thread_id, following.name, began, time.time())
            log.info("%s ran %s", thread_id, following.name)


class LangGraphRunner:
    def __init__(self, database: str, tracing: NoTracing) -> None:
        import langgraph_graph

        self.tracing = tracing
        self.graph = langgraph_graph.builder(database)

    def threads(self) -> list[str]:
        checkpoints = self.graph.checkpointer.list(None)
        return list({saved.config["configurable"]["thread_id"] for saved in checkpoints})

    def load(self, thread_id: str) -> Saved:
        saved = self.graph.get_state({"configurable": {"thread_id": thread_id}})
        waiting = [task.name for task in saved.tasks if task.interrupts and task.name in saved.next]
        return Saved(saved.values if saved.created_at else {}, waiting[0] if waiting else None)

    def start(self, thread_id: str, report: str) -> None:
        self.advance(thread_id, {"report": report})

    def decide(self, thread_id: str, gate: str, approved: bool) -> None:
        from langgraph.types import Command

        self.advance(thread_id, Command(resume=approved))

    def advance(self, thread_id: str, given: Any = None) -> None:
        """Runs to the next gate or the end. "sync" saves each step before the next begins."""
        from langsmith import tracing_context

        config, began = {"configurable": {"thread_id": thread_id}}, time.time()
        updates = self.graph.stream(given, config, stream_mode="updates", durability="sync")
        with tracing_context(enabled=False):  # Only --trace decides where a run is reported.
            for update in updates:
                for node in update.keys() - {"__interrupt__", "__metadata__"}:
                    self.tracing.step(thread_id, node, began, time.time())
                    log.info("%s ran %s", thread_id, node)
                began = time.time()


RUNNERS = {"burr": BurrRunner, "langgraph": LangGraphRunner}
