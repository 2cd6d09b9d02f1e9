"""What real runs of an app do."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Fault = tuple[str, str]  # An action and a key.


class OracleError(Exception):
    """A generated app failed in a way that its generator should rule out."""


@dataclass
class Truth:
    """`failures` are where some run first fails. Parallel nodes may fail at the same moment."""

    failures: set[Fault] = field(default_factory=set)
    explored: int = 0  # Steps on Burr, runs on LangGraph.


@contextmanager
def quiet() -> Iterator[None]:
    """Burr logs a page for each failed step."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)
