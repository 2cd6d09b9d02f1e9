"""Where the server reports each step that it has run."""

import os
from datetime import UTC, datetime


class NoTracing:
    def step(self, thread_id: str, name: str, began: float, ended: float) -> None:
        """Both times are in seconds since the epoch."""

    def close(self) -> None:
        """Sends what is still waiting."""


class OpenTelemetry(NoTracing):
    """A span for each step: to an OTLP endpoint if the environment names one, else printed."""

    def __init__(self) -> None:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider, export

        service = os.environ.get("OTEL_SERVICE_NAME", "triage")
        self.provider = TracerProvider(resource=Resource.create({"service.name": service}))
        self.tracer = self.provider.get_tracer("triage")
        if any(os.environ.get(f"OTEL_EXPORTER_OTLP{kind}_ENDPOINT") for kind in ("", "_TRACES")):
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            processor = export.BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=500)
        else:
            processor = export.SimpleSpanProcessor(export.ConsoleSpanExporter())
        self.provider.add_span_processor(processor)

    def step(self, thread_id: str, name: str, began: float, ended: float) -> None:
        attributes = {"thread_id": thread_id, "step": name}
        span = self.tracer.start_span(name, attributes=attributes, start_time=int(began * 1e9))
        span.end(int(ended * 1e9))

    def close(self) -> None:
        self.provider.shutdown()


class LangSmith(NoTracing):
    """A run for each step. LangSmith groups them by their thread."""

    def __init__(self) -> None:
        if not (os.environ.get("LANGSMITH_API_KEY") or os.environ.get("LANGCHAIN_API_KEY")):
            raise ValueError("it needs a key: set LANGSMITH_API_KEY")
        from langsmith import Client

        self.client = Client()

    def step(self, thread_id: str, name: str, began: float, ended: float) -> None:
        from langsmith import RunTree

        run = RunTree(
            name=name,
            run_type="chain",
            start_time=datetime.fromtimestamp(began, UTC),
            end_time=datetime.fromtimestamp(ended, UTC),
            extra={"metadata": {"thread_id": thread_id}},
            ls_client=self.client,
        )
        run.post()

    def close(self) -> None:
        self.client.flush()


TRACING = {"otel": OpenTelemetry, "langsmith": LangSmith, "none": NoTracing}
