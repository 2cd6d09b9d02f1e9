"""`--trace` of the triage server, with real exporters and a listener of the test's own."""

import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.contracts.triage_server import EXAMPLE, STEPS, Server, environment

pytestmark = pytest.mark.slow


@pytest.fixture
def listener():
    """Gives its address, and the list of the bodies that are posted to it."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self, answer=b"{}"):
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def do_POST(self):
            posted.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.do_GET(b"")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", posted
        http.shutdown()


def whole_run(server):
    try:
        server.start()
        thread = server.new_thread()
        assert [server.decide(thread, gate, "approve") for gate in ("gate_1", "gate_2")] == [
            200
        ] * 2
        server.process.terminate()
        server.process.wait(60)
    finally:
        server.kill()
    return thread


def test_otel_sends_a_span_for_each_step_and_langsmith_stays_off(tmp_path, listener):
    address, posted = listener
    langsmith = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": address}
    options = "langgraph", tmp_path, "--trace", "otel"

    thread = whole_run(Server(*options, OTEL_EXPORTER_OTLP_ENDPOINT=address, **langsmith))

    requests = [ExportTraceServiceRequest.FromString(body) for body in posted]
    spans = [span for each in requests for span in each.resource_spans[0].scope_spans[0].spans]
    assert [span.name for span in spans] == STEPS
    assert all(span.start_time_unix_nano < span.end_time_unix_nano for span in spans)
    assert {span.attributes[0].value.string_value for span in spans} == {thread}


def test_with_no_endpoint_otel_prints_its_spans(tmp_path):
    server = Server("burr", tmp_path, "--trace", "otel")

    whole_run(server)

    assert re.findall(r'^    "name": "(\w+)"', server.log.read_text(), re.MULTILINE) == STEPS


def test_langsmith_gets_a_run_for_each_step(tmp_path, listener):
    address, posted = listener
    variables = {"LANGSMITH_ENDPOINT": address, "LANGSMITH_API_KEY": "made-up"}
    variables["LANGSMITH_DISABLE_RUN_COMPRESSION"] = "true"

    thread = whole_run(Server("burr", tmp_path, "--trace", "langsmith", **variables))

    sent = b"".join(posted).decode()
    assert sorted(re.findall(r'"name":"(\w+)"', sent)) == sorted(STEPS) and thread in sent


def test_without_a_key_langsmith_refuses_to_start(tmp_path):
    database = tmp_path / "state.sqlite"
    command = [
        sys.executable,
        EXAMPLE / "server.py",
        "--trace",
        "langsmith",
        "--database",
        database,
    ]

    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)

    assert done.returncode == 2 and "LANGSMITH_API_KEY" in done.stderr
    assert not database.exists()
