"""The progress bar, which shows on a terminal only."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of files done."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    with contextlib.ExitStack() as stack:
        bars: list[Any] = []

        def update(done: int) -> None:
            if not bars:  # Made on first use, when the children are already at work.
                from rich.console import Console
                from rich.progress import BarColumn, MofNCompleteColumn, Progress

                bar = Progress(
                    "Checking",
                    BarColumn(),
                    MofNCompleteColumn(),
                    "files",
                    console=Console(stderr=True),
                    auto_refresh=False,  # That would start a thread, and forks are still to come.
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                bars.append(stack.enter_context(bar))
                bar.add_task("", total=total)
            bars[0].update(bars[0].task_ids[0], completed=done, refresh=True)

        yield update
