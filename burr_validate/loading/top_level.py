"""Runs a file's top level one statement at a time, so that a run of an app ends only its own."""

import __future__

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from burr_validate.discovery.builds import builds_in
from burr_validate.discovery.survey import is_main
from burr_validate.discovery.wiring import wires
from burr_validate.loading.jobs import Job
from burr_validate.loading.missing import Missing, MissingResource, Provenance, StandInLog
from burr_validate.loading.recorder import Build, Recorder
from burr_validate.loading.rewriting import Rewriting
from burr_validate.loading.stand_ins import Stub
from burr_validate.loading.steps import OutOfTime
from burr_validate.project.chains import changed_by, names_in

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_OF_MISSING_DATA = (AttributeError, LookupError, TypeError, ValueError)


class _Statement(NamedTuple):
    file: str
    written: ast.stmt
    runnable: ast.stmt  # With its stand-ins.
    builds: bool


class TopLevel:
    def __init__(self, job: Job, recorder: Recorder, rewriting: Rewriting, log: StandInLog) -> None:
        self._job, self._recorder, self._rewriting, self._log = job, recorder, rewriting, log
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._names: dict[str, Any] = {}
        # Later statements bind the same names again, so each app keeps the globals of its build.
        self.globals_at: dict[Build, dict[str, Any]] = {}

    def run(self, module: ModuleType, files: Iterable[Path]) -> None:
        """Runs the cells of a notebook."""
        self._names = vars(module)
        shell = Stub("IPython", Provenance(self._log, MissingResource(Missing.IMPORT, "IPython")))
        self._names.update(get_ipython=shell, display=shell)
        self._run([each for file in files for each in self._statements(file)], has_run=False)

    def go_on(self, module: ModuleType, line: int) -> None:
        """Runs the rest of a module, whose import was stopped at a run on this line."""
        self._names = vars(module)
        self.globals_at |= dict.fromkeys(self._recorder.builds, dict(self._names))
        every = [each for each in self._statements(self._job.file) if not is_main(each.written)]
        for each in every:
            if getattr(each.written, "module", None) == "__future__":
                self._execute(each)
            elif each.written.lineno <= line <= (each.written.end_lineno or line):
                self._stand_in_for(each.written)
        self._run([each for each in every if each.written.lineno > line], has_run=True)

    def _run(self, statements: list[_Statement], has_run: bool) -> None:
        needed = _needed(statements)
        for number, statement in enumerate(statements):
            # What follows a run mostly looks at its result, and there is none.
            if not has_run or number in needed:
                has_run |= self._is_stopped(statement, has_run)

    def _statements(self, file: Path) -> Iterator[_Statement]:
        scope, version = self._job.project.parsed(file), self._job.project.version(file)
        assert scope is not None and version is not None
        for written, runnable in zip(version.tree.body, self._rewriting.tree(version).body):
            builds = not isinstance(written, _DEFINITIONS) and (
                wires(written) or builds_in(written, scope)
            )
            yield _Statement(str(file), written, runnable, builds)

    def _is_stopped(self, statement: _Statement, has_run: bool) -> bool:
        recorder, names = self._recorder, self._names
        known = len(recorder.builds)
        try:
            self._execute(statement)
            if recorder.stopped_at is None:
                return False
        except BaseException as error:
            # An app that has not run lacks the state and history that later cells may read.
            is_plain = not statement.builds and not isinstance(statement.written, _DEFINITIONS)
            is_excused = has_run and is_plain and isinstance(error, _OF_MISSING_DATA)
            if isinstance(error, OutOfTime) or recorder.stopped_at is None and not is_excused:
                raise
        finally:
            sys.settrace(None)  # A stop has set it.
            self.globals_at |= {build: dict(names) for build in recorder.builds[known:]}
        recorder.stopped_at = recorder.stopped_for = None
        self._stand_in_for(statement.written)
        return True

    def _stand_in_for(self, run: ast.stmt) -> None:
        source = self._log.source(
            MissingResource(Missing.RUN, "the result of a run", "is never made")
        )
        for name in _bound(run):
            if isinstance(run, ast.Assign) or name not in self._names:
                self._names[name] = Stub(name, source)

    def _execute(self, statement: _Statement) -> None:
        module = ast.Module([statement.runnable], [])
        code = compile(module, statement.file, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & __future__.annotations.compiler_flag
        result = eval(code, self._names)
        if code.co_flags & inspect.CO_COROUTINE:
            import asyncio

            asyncio.run(_awaited(result))


async def _awaited(result: Any) -> None:
    await result  # From this module, so that the recorder knows the frame for an import's.


def _bound(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]


def _needed(statements: list[_Statement]) -> set[int]:
    """The definitions, the statements that build, and those that give any of these a value."""
    definitions = [each.written for each in statements if isinstance(each.written, _DEFINITIONS)]
    always = set[str]().union(*(names_in([d]) - _locals(d) for d in definitions))
    needed, wanted = set(), set[str]()
    for number, (_, written, _, builds) in reversed(list(enumerate(statements))):
        changed = changed_by(written)
        is_assignment = isinstance(written, (ast.Assign, ast.AnnAssign))
        feeds = changed & wanted or is_assignment and changed & always
        if builds or feeds or isinstance(written, _DEFINITIONS):
            needed.add(number)
            targets = getattr(written, "targets", ())
            wanted -= {target.id for target in targets if isinstance(target, ast.Name)}
            if not isinstance(written, _DEFINITIONS):
                loads = (n for n in ast.walk(written) if isinstance(n, ast.Name))
                wanted |= {name.id for name in loads if isinstance(name.ctx, ast.Load)}
    return needed


def _locals(definition: ast.stmt) -> set[str]:
    parameters = {node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)}
    return parameters | set(_bound(definition))
