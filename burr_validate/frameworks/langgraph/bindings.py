"""Looks under the wrappers of a runnable. It imports nothing that an old LangGraph lacks."""

from typing import Any

from langchain_core.runnables.base import RunnableBindingBase


def bare(runnable: Any) -> Any:
    """A runnable without the wrappers that leave its input and output alone."""
    while True:
        inner = runnable.__dict__.get("_unguarded")
        if inner is None and isinstance(runnable, RunnableBindingBase):
            inner = runnable.bound
        if inner is None:
            return runnable
        runnable = inner
