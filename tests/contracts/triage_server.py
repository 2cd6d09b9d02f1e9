"""Runs the triage example's server."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx

EXAMPLE = Path(__file__).parents[2] / "examples" / "triage"
CONTRACT = json.loads((EXAMPLE / "contract.json").read_text())
STEPS = CONTRACT["steps"]
FRAMEWORKS = ["burr", "langgraph"]


def environment(**variables):
    """Without the developer's own keys, endpoints and proxies, so that nothing leaves the test."""
    own = re.compile(r"(LANGSMITH|LANGCHAIN|OTEL)_.*|.*_PROXY", re.IGNORECASE)
    return {**{k: v for k, v in os.environ.items() if not own.fullmatch(k)}, **variables}


class Server:
    """The example's own command, in a process of its own."""

    def __init__(self, framework, folder, *options, **variables):
        self.framework = framework
        self.options, self.variables = options, variables
        self.database = folder / "state.sqlite"
        self.log = folder / "server.log"
        self.log.touch()

    def start(self):
        earlier = len(self.log.read_text())
        options = ["--framework", self.framework, "--database", self.database, "--port", "0"]
        with self.log.open("a") as log:
            command = [sys.executable, EXAMPLE / "server.py", *options, *self.options]
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment(**self.variables)
            )
        self.http = httpx.Client(trust_env=False, timeout=60)
        deadline = time.monotonic() + 120
        while not (found := re.search(r"running on (\S+) ", self.log.read_text()[earlier:])):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)
        self.http.base_url = found[1]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.http.close()

    def new_thread(self):
        response = self.http.post("/threads", json={"report": "Export crashes"})
        assert response.status_code == 201
        return response.json()["thread_id"]

    def decide(self, thread, gate, decision):
        return self.http.post(f"/threads/{thread}/gates/{gate}/{decision}").status_code

    def status(self, thread):
        shown = self.http.get(f"/threads/{thread}").json()
        return shown["status"], shown["gate_id"]

    def events(self, thread, **headers):
        """Each event but `step_completed`, with its gate, as it arrives."""
        with self.http.stream("GET", f"/threads/{thread}/events", headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            for line in response.iter_lines():
                if line.startswith("event: "):
                    event = line.removeprefix("event: ")
                elif line.startswith("data: ") and event != "step_completed":
                    yield event, json.loads(line.removeprefix("data: ")).get("gate_id")

    def steps_run(self, thread):
        """From the log of every process so far, since saved state would hide a repeated step."""
        return re.findall(rf"{thread} ran (\w+)", self.log.read_text())
