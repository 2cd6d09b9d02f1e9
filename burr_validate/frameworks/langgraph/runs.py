"""The methods that make a compiled LangGraph graph run its nodes."""

# All the others end up in one of these two.
STREAM_METHODS = ("stream", "astream")

RUN_METHODS = (
    *STREAM_METHODS,
    "invoke",
    "ainvoke",
    "stream_events",
    "astream_events",
    "astream_log",
    "batch",
    "abatch",
    "batch_as_completed",
    "abatch_as_completed",
    "transform",
    "atransform",
)
