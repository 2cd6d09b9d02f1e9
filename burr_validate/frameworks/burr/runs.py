"""The methods that make a Burr application run its actions."""

RUN_METHODS = (
    "step",
    "astep",
    "iterate",
    "aiterate",
    "run",
    "arun",
    "stream_result",
    "astream_result",
    "stream_iterate",
    "astream_iterate",
)
