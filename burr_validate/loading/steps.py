"""The steps of a child's work. Each has the whole time limit, and can be lost alone."""

import contextlib
import enum
import signal
from collections.abc import Callable, Iterator, Mapping
from types import FrameType
from typing import NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked
from burr_validate.loading.missing import outward
from burr_validate.project.layout import is_installed, shown

_AGAIN = 0.1  # Seconds. The user's code may swallow the first interruption.


class Task(enum.Enum):
    IMPORT = enum.auto()
    FACTORY = enum.auto()
    ANALYSIS = enum.auto()


class WorkStep(NamedTuple):
    task: Task
    label: str

    def too_slow(self, timeout: float, where: str = "") -> Diagnostic:
        if self.task is Task.ANALYSIS:
            cause = f"it timed out: it loaded, but its analysis took more than {timeout:g} s"
            return not_checked(
                self.label, cause, "raise --timeout, and report this to burr-validate"
            )
        hint = 'raise --timeout, or move slow work under `if __name__ == "__main__":`'
        cause = f"it timed out: still loading after {timeout:g} s{where}"
        return not_checked(self.label, cause, f"{hint}, after the build")

    def died(self, code: int) -> Diagnostic:
        how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
        if self.task is Task.ANALYSIS:
            cause = f"its process {how} during the analysis"
            return not_checked(self.label, cause, "report this bug in burr-validate")
        hint = "run it with Python to see why; keep `os._exit` and the like out of the import"
        return not_checked(self.label, f"its process {how} while loading", hint)


class GivenUp(Exception):
    """The step ran out of time, or has ended an earlier process."""

    def __init__(self, failure: Diagnostic) -> None:
        self.failure = failure


class OutOfTime(BaseException):
    """No `Exception`, so that the user's handlers let it through."""


class Steps:
    def __init__(
        self, tell: Callable[[WorkStep], None], timeout: float, lost: Mapping[WorkStep, Diagnostic]
    ) -> None:
        self._tell, self._timeout = tell, timeout
        self.lost = dict(lost)

    @contextlib.contextmanager
    def doing(self, step: WorkStep) -> Iterator[None]:
        """Raises GivenUp if the step cannot be done."""
        if step in self.lost:
            raise GivenUp(self.lost[step])

        def time_is_up(_: int, frame: FrameType | None) -> None:
            self.lost.setdefault(step, step.too_slow(self._timeout, _where(frame)))
            if frame and frame.f_globals is not globals():
                raise OutOfTime

        self._tell(step)
        try:
            try:
                _set_alarm(self._timeout, time_is_up)
                yield
            finally:
                _set_alarm(0, signal.SIG_IGN)
        except BaseException as error:
            if step not in self.lost:
                raise
            raise GivenUp(self.lost[step]) from error


def _set_alarm(seconds: float, handler: Callable[[int, FrameType | None], None] | int) -> None:
    if hasattr(signal, "setitimer"):  # Elsewhere the parent ends the process.
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN if seconds else 0)


def _where(frame: FrameType | None) -> str:
    for each in outward(frame):
        is_ours = str(each.f_globals.get("__name__")).startswith("burr_validate.")
        if not is_ours and not is_installed(each.f_code.co_filename):
            return f" (at {shown(each.f_code.co_filename)}:{each.f_lineno})"
    return ""
