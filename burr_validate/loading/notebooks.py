"""Runs a notebook's cells in order, one statement at a time, so that a run ends only its own."""

import __future__

import ast
import inspect
import linecache
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from burr_validate.discovery.builds import builds_in
from burr_validate.discovery.wiring import wires
from burr_validate.loading.jobs import Job
from burr_validate.loading.lacks import Lack, Missing, Provenance, StandInLog
from burr_validate.loading.recorder import Build, Recorder
from burr_validate.loading.rewriting import Rewriting
from burr_validate.loading.stand_ins import Stub
from burr_validate.loading.steps import OutOfTime
from burr_validate.project.chains import changed_by, names_in
from burr_validate.project.notebooks import read_cells
from burr_validate.project.versions import parse

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_OF_MISSING_DATA = (AttributeError, LookupError, TypeError, ValueError)


class _Statement(NamedTuple):
    file: str
    written: ast.stmt
    runnable: ast.stmt  # With its stand-ins.
    builds: bool


class Notebook:
    def __init__(self, job: Job, recorder: Recorder, rewriting: Rewriting, log: StandInLog) -> None:
        self._job, self._recorder, self._rewriting, self._log = job, recorder, rewriting, log
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.module = ModuleType("__main__")
        # Later cells bind the same names again, so each app keeps the globals of its build.
        self.globals_at: dict[Build, dict[str, Any]] = {}

    def run(self) -> None:
        statements, broken = self._statements()
        sys.modules["__main__"] = self.module
        os.chdir(self._job.file.parent)
        shell = Stub("IPython", Provenance(self._log, Lack(Missing.IMPORT, "IPython")))
        vars(self.module).update(get_ipython=shell, display=shell)
        needed, has_run = _needed(statements), False
        for number, statement in enumerate(statements):
            # What follows a run mostly looks at its result, and there is none.
            if not has_run or number in needed:
                has_run |= self._is_stopped(statement, has_run)
        if broken:
            raise broken

    def _statements(self) -> tuple[list[_Statement], SyntaxError | None]:
        """Those of the cells that come before the first that is no Python."""
        found: list[_Statement] = []
        project = self._job.project
        for file, text in read_cells(self._job.file, project.disk):
            linecache.cache[file] = len(text), None, text.replace("\n", "\n\0").split("\0"), file
            scope, version = project.parsed(Path(file)), project.version(Path(file))
            if scope is None or version is None:
                try:
                    parse(text, file)
                except SyntaxError as error:
                    return found, error
                continue
            for written, runnable in zip(version.tree.body, self._rewriting.tree(version).body):
                builds = not isinstance(written, _DEFINITIONS) and (
                    wires(written) or builds_in(written, scope)
                )
                found.append(_Statement(file, written, runnable, builds))
        return found, None

    def _is_stopped(self, statement: _Statement, has_run: bool) -> bool:
        recorder, names = self._recorder, vars(self.module)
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
        source = self._log.source(Lack(Missing.RUN, "the result of a run", "is never made"))
        for name in _bound(statement.written):
            if isinstance(statement.written, ast.Assign) or name not in names:
                names[name] = Stub(name, source)
        return True

    def _execute(self, statement: _Statement) -> None:
        module = ast.Module([statement.runnable], [])
        code = compile(module, statement.file, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & __future__.annotations.compiler_flag
        result = eval(code, vars(self.module))
        if code.co_flags & inspect.CO_COROUTINE:
            import asyncio

            asyncio.run(_awaited(result))


async def _awaited(result: Any) -> None:
    await result  # From this module, so that the recorder knows the frame for a cell's.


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
