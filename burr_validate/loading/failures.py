"""Says why a file could not be loaded, and what to try."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType

from burr_validate.loading.factories import BadArguments
from burr_validate.loading.jobs import Job
from burr_validate.loading.stubs import can_stub, missing_module
from burr_validate.output.results import Failure
from burr_validate.syntax.layout import shown

_LONGEST_CAUSE = 600
_GUARD = 'move that code under `if __name__ == "__main__":`'


def failure(
    label: str,
    error: BaseException,
    job: Job,
    is_own: Callable[[FrameType], bool],
    made_up: Sequence[str] = (),
) -> Failure:
    places = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if is_own(f)]
    where = f"{shown(places[-1][0].f_code.co_filename)}:{places[-1][1]}" if places else ""
    if isinstance(error, BadArguments):
        return Failure(label, str(error), "correct `arguments` in pyproject.toml")
    if isinstance(error, SyntaxError) and error.filename:
        where = f"{shown(error.filename)}:{error.lineno}"
        cause = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        cause = f"it exited while loading: SystemExit({error.code!r})"
    else:
        cause = describe(error)
    return Failure(label, cause + f" (at {where})" * bool(where), _hint(error, job, made_up))


def describe(error: BaseException) -> str:
    """The error's kind and message, on one line of bounded length."""
    summary = traceback.TracebackException(type(error), error, None, lookup_lines=False)
    text = " ".join(f"{type(error).__name__}: {summary}".split()).removesuffix(":")
    return text if len(text) <= _LONGEST_CAUSE else text[:_LONGEST_CAUSE] + "..."


def _hint(error: BaseException, job: Job, made_up: Sequence[str]) -> str:
    if missing := missing_module(error):
        return _import_hint(missing, job.file, job.stub_missing_imports)
    if isinstance(error, SyntaxError):
        return "mend the syntax, or run the command with the Python version that the project uses"
    if isinstance(error, SystemExit):
        return "give it what it needs, or build the app in a factory that never reaches this exit"
    if isinstance(error, EOFError):
        return f"it reads standard input, which is closed while checking: {_GUARD}"
    if made_up:
        names = ", ".join(f"`{name}`" for name in made_up)
        return (
            f"placeholders stood in for {names}: give defaults, or set `arguments` for this app"
            " under [tool.burr-validate.apps] in pyproject.toml"
        )
    return (
        "mend the error, or set the environment variables and files that the code needs;"
        " `exclude` in [tool.burr-validate] leaves a file out of a folder"
    )


def _import_hint(missing: str, file: Path, stubbing: bool) -> str:
    if missing == "langgraph":
        return "install LangGraph beside burr-validate: its extra is `burr-validate[langgraph]`"
    if not can_stub(missing, file):
        return (
            f"`{missing}` belongs to the project or its framework, so it is never stubbed:"
            " correct the import, install the project, or add its folder to PYTHONPATH"
        )
    install = f"install `{missing}` in the environment that runs burr-validate"
    return install if stubbing else f"{install}, or pass --stub-missing-imports"
