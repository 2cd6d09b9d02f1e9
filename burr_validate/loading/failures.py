"""Says why a file could not be loaded, and what to try."""

import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace
from subprocess import SubprocessError

from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked
from burr_validate.diagnostics.span import Span
from burr_validate.loading.factories import BadArguments
from burr_validate.loading.jobs import Job
from burr_validate.loading.missing import Missing, StandInLog
from burr_validate.loading.newer_python import needed_version
from burr_validate.loading.sandbox.audit import is_refusal
from burr_validate.loading.secrets import Secrets
from burr_validate.loading.stubs import can_stub, missing_module
from burr_validate.project.layout import is_installed, shown
from burr_validate.project.notebooks import BrokenNotebook

_GUARD = 'move that code under `if __name__ == "__main__":`'
_EXCLUDE = "`exclude` in [tool.burr-validate] leaves a file out of a folder"
WAY_OUT = "loading reaches no service and changes no file, unless you pass --unconfined"
_RUNNING = "{}.{}".format(*sys.version_info)


def failure(
    label: str, error: BaseException, job: Job, log: StandInLog, made_up: Sequence[str] = ()
) -> Diagnostic:
    places = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if log.is_own(f)]
    span = Span(places[-1][0].f_code.co_filename, places[-1][1]) if places else None
    if isinstance(error, BadArguments):
        return not_checked(label, str(error), "correct `arguments` in pyproject.toml")
    if isinstance(error, BrokenNotebook):
        cause = f"it is a broken notebook: {error}"
        return not_checked(label, cause, "restore it, or open it in Jupyter and save it again")
    if isinstance(error, SyntaxError) and error.filename:
        span = Span(error.filename, error.lineno or 1)
        cause = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        cause = f"it exited while loading: SystemExit({job.secrets.in_error(repr(error.code))})"
    else:
        cause = describe(error, job.secrets)
    cause += f" (at {shown(span.file)}:{span.line})" if span else ""
    if version := needed_version(error, job.file):
        cause = f"it needs Python {version} or newer, and this is Python {_RUNNING}: {cause}"
        return not_checked(
            label, cause, f"install burr-validate for Python {version}, and run that"
        )
    return not_checked(label, cause, _hint(error, job, log, made_up), span)


def with_way_out(
    failed: Diagnostic, error: BaseException | None, has_refused: bool, log: StandInLog
) -> Diagnostic:
    """Names `--unconfined` in a failure that the sandbox may have caused."""
    if isinstance(error, (SyntaxError, ModuleNotFoundError, BadArguments, BrokenNotebook)):
        return failed
    said = {failed.message, *(resource.why for resource in log.used)}
    if has_refused or isinstance(error, SubprocessError) or any(map(is_refusal, said)):
        return replace(failed, fix=f"{failed.fix}; {WAY_OUT}")
    return failed


def text_of(error: BaseException) -> str:
    return str(traceback.TracebackException(type(error), error, None, lookup_lines=False))


def describe(error: BaseException, secrets: Secrets | None = None, longest: int = 600) -> str:
    """The error's kind and message, on one line of bounded length."""
    said = text_of(error)[: 10 * longest]
    said = secrets.in_error(said) if secrets else said
    text = " ".join(f"{type(error).__name__}: {said}".split()).removesuffix(":")
    return text if len(text) <= longest else text[:longest] + "..."


def _hint(error: BaseException, job: Job, log: StandInLog, made_up: Sequence[str]) -> str:
    if missing := missing_module(error):
        return _import_hint(missing, job)
    if isinstance(error, ImportError) and is_installed(error.path or ""):
        stub = ", or pass --stub-missing-imports" * (not job.stub_missing_imports)
        return f"correct the name, or install the version of `{error.name}` that has it{stub}"
    if isinstance(error, SyntaxError):
        return f"mend the syntax, or if it is for a newer Python than {_RUNNING}, run that one"
    if isinstance(error, SystemExit):
        return "give it what it needs, or build the app in a factory that never reaches this exit"
    if isinstance(error, EOFError):
        return f"it reads standard input, which is closed while checking: {_GUARD}"
    if made_up and not isinstance(error, NameError):
        names = ", ".join(f"`{name}`" for name in made_up)
        return (
            f"stand-ins took the place of {names}: give defaults, or set `arguments` for this app"
            " under [tool.burr-validate.apps] in pyproject.toml"
        )
    resources = dict.fromkeys(resource for resource in log.used if resource.is_environment)
    if resources and not isinstance(error, NameError):
        has_variables = any(resource.kind is not Missing.RESULT for resource in resources)
        return (
            f"stand-ins took the place of {', '.join(map(str, resources))}: if the error comes from"
            f" one, supply it{' (`env` in [tool.burr-validate] sets variables)' * has_variables}"
        )
    return f"mend the error; {_EXCLUDE}"


def _import_hint(missing: str, job: Job) -> str:
    if missing == "langgraph":
        return "install LangGraph beside burr-validate: its extra is `burr-validate[langgraph]`"
    if not can_stub(missing, job):
        return (
            f"`{missing}` belongs to the project or its framework, so it is never stubbed:"
            " correct the import, install the project, or add its folder to PYTHONPATH"
        )
    install = f"install `{missing}` in the environment that runs burr-validate"
    return install if job.stub_missing_imports else f"{install}, or pass --stub-missing-imports"
