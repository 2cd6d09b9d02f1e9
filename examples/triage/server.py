"""Serves the triage workflow on loopback: python examples/triage/server.py --framework burr"""

import argparse
import asyncio
import logging
import sqlite3
import threading
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field
from runners import GATES, RUNNERS, BurrRunner, LangGraphRunner, Saved, log
from tracing import TRACING

from burr_validate import check

HERE = Path(__file__).parent
POLL_SECONDS = 0.1


class Ticket(BaseModel):
    report: str = Field("The app crashes on login", min_length=1, max_length=10_000)


def status(saved: Saved) -> str:
    last = saved.state.get("trail", [])[-1:]
    if saved.gate:
        return "waiting_approval"
    if last == ["cancelled"]:
        return "cancelled"
    if last == [GATES[-1]] and saved.state["approved"]:
        return "completed"
    return "running"


def history(saved: Saved) -> Iterator[tuple[str, dict[str, str]]]:
    """The run's events so far. They follow from its saved state, so a restart loses none."""
    trail = saved.state.get("trail", [])
    for step in trail:
        if step in GATES:
            yield "gate_waiting", {"gate_id": step}
        yield "step_completed", {"step": step}
    if saved.gate:
        yield "gate_waiting", {"gate_id": saved.gate}
    elif status(saved) == "cancelled":
        yield "run_rejected", {"gate_id": trail[-2]}
    elif status(saved) == "completed":
        yield "run_completed", {}


def create_app(runner: BurrRunner | LangGraphRunner) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        runner.tracing.close()

    app = FastAPI(title="triage", lifespan=lifespan)
    locks: dict[str, threading.Lock] = {}

    def known(thread_id: str) -> str:
        if not runner.load(thread_id).state:
            raise HTTPException(404, f"there is no thread {thread_id!r}")
        return thread_id

    Thread = Annotated[str, Depends(known)]

    @app.post("/threads", status_code=201)
    def start(ticket: Ticket = Ticket()) -> dict[str, Any]:
        """Starts a run, and answers once it waits at the first gate."""
        thread_id = uuid.uuid4().hex
        runner.start(thread_id, ticket.report)
        return show(thread_id)

    @app.get("/threads/{thread_id}")
    def show(thread: Thread) -> dict[str, Any]:
        saved = runner.load(thread)
        return dict(thread_id=thread, status=status(saved), gate_id=saved.gate, state=saved.state)

    @app.post("/threads/{thread_id}/gates/{gate_id}/{decision}")
    def decide(
        thread: Thread, gate_id: str, decision: Literal["approve", "reject"]
    ) -> dict[str, Any]:
        """The only way past a gate. Answers once the run waits again or has ended."""
        # Of two decisions that arrive together, the second finds that the run has moved on.
        with locks.setdefault(thread, threading.Lock()):
            saved = runner.load(thread)
            if saved.gate != gate_id:
                now = f"waits at {saved.gate}" if saved.gate else f"is {status(saved)}"
                raise HTTPException(409, f"no decision is due at {gate_id!r}: the run {now}")
            runner.decide(thread, gate_id, approved=decision == "approve")
            return show(thread)

    @app.get("/threads/{thread_id}/events", response_class=EventSourceResponse)
    async def events(
        thread: Thread, last_event_id: Annotated[int, Header(ge=0)] = 0
    ) -> AsyncIterator[ServerSentEvent]:
        """Replays the run's events, then follows it until it ends."""
        sent = last_event_id
        while True:
            saved = await asyncio.to_thread(runner.load, thread)
            for event, data in list(history(saved))[sent:]:
                sent += 1
                yield ServerSentEvent(event=event, data={"thread_id": thread, **data}, id=str(sent))
            if status(saved) in ("cancelled", "completed"):
                return
            await asyncio.sleep(POLL_SECONDS)

    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--framework", choices=RUNNERS, default="burr")
    parser.add_argument("--database", help="the SQLite file (default: beside this script)")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one")
    parser.add_argument("--trace", choices=TRACING, default="none", help="where to report steps")
    args = parser.parse_args()
    if not 0 <= args.port <= 65535:
        parser.error(f"--port takes 0 to 65535, not {args.port}")
    logging.basicConfig(format="%(levelname)s:     %(message)s")
    log.setLevel(logging.INFO)

    try:
        tracing = TRACING[args.trace]()
    except (ValueError, ImportError) as error:
        parser.error(f"--trace {args.trace}: {error}")
    database = args.database or str(HERE / f"{args.framework}.sqlite")
    try:
        runner = RUNNERS[args.framework](database, tracing)
        threads = runner.threads()
    except sqlite3.Error as error:
        parser.error(f"cannot use the database {database}: {error}")
    if not (report := check(runner.graph, contract=HERE / "contract.json")).ok:
        parser.exit(1, f"{report}\n")
    for thread_id in threads:
        if status(runner.load(thread_id)) == "running":  # The last server died between two gates.
            runner.advance(thread_id)
    # An open event stream would otherwise hold up Ctrl-C until its run ends.
    uvicorn.run(create_app(runner), host="127.0.0.1", port=args.port, timeout_graceful_shutdown=1)


if __name__ == "__main__":
    main()
