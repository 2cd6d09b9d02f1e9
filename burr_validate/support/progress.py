"""The progress bar, which shows on a terminal only."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO

# A child's own output is thrown away, so the command names its terminal here.
TERMINAL = "BURR_VALIDATE_TERMINAL"


@contextlib.contextmanager
def progress(
    doing: str, total: int, things: str, fewest: int = 0
) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number done. Fewer things than `fewest` get no bar."""
    named = os.environ.get(TERMINAL)
    if total < fewest or not (named or sys.stderr and sys.stderr.isatty()):
        yield lambda done: None
        return
    with contextlib.ExitStack() as stack:
        terminal: TextIO = stack.enter_context(open(named, "w")) if named else sys.stderr
        bars: list[Any] = []

        def update(done: int) -> None:
            if not bars:  # Made on first use, when the children are already at work.
                from rich.console import Console
                from rich.progress import BarColumn, MofNCompleteColumn, Progress

                bar = Progress(
                    doing,
                    BarColumn(),
                    MofNCompleteColumn(),
                    things,
                    console=Console(file=terminal),
                    auto_refresh=False,  # That would start a thread, and forks are still to come.
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                bars.append(stack.enter_context(bar))
                bar.add_task("", total=total)
            bars[0].update(bars[0].task_ids[0], completed=done, refresh=True)

        yield update


@contextlib.contextmanager
def left_to_children() -> Iterator[Callable[[int], None]]:
    """In place of a bar of the command's own, which would overwrite theirs."""
    with contextlib.ExitStack() as stack:
        if sys.stderr.isatty() and hasattr(os, "ttyname"):
            os.environ[TERMINAL] = os.ttyname(sys.stderr.fileno())
            stack.callback(os.environ.pop, TERMINAL)
        yield lambda done: None
