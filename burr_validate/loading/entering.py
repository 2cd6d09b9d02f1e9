"""The ways into a file that has been imported: a factory, its `__main__` block, or one call."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from types import FunctionType
from typing import Any

from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked
from burr_validate.discovery.calls import SourceCall
from burr_validate.discovery.survey import is_main
from burr_validate.loading import factories
from burr_validate.loading.found import FoundApps
from burr_validate.loading.jobs import Job
from burr_validate.loading.remedy_table import fix_for
from burr_validate.loading.replay import Stage, chain_to, replay
from burr_validate.loading.running import LoadAttempt, Runner
from burr_validate.loading.steps import Task

NO_APP_HINT = (
    "name a Burr or LangGraph builder, graph, application or factory, as in `file.py:name`"
)
_OWN_FACTORY = "build it in a function of its own, or `exclude` the file in [tool.burr-validate]"
_METHODS = (FunctionType, property, cached_property)


class FactoryRunner:
    def __init__(self, job: Job, runner: Runner) -> None:
        self._job, self._runner = job, runner
        self.recorder, self._log = runner.recorder, runner.log
        self.may_repeat = runner.log.is_allowed  # Else the code's effects are real.

    def enter(self, name: str, label: str, known: Mapping[str, Any] | None = None) -> LoadAttempt:
        """Runs the factory of this name, or `__main__`. It gets what it takes of `known`."""

        def work(made_up: list[str]) -> list[Any]:
            if name == "__main__":
                return self._run_main()
            return [self._call(name, known or {}, made_up)]

        return self._runner.attempt(Task.FACTORY, label, work)

    def replay(self, call: SourceCall, label: str, with_callers: bool = True) -> LoadAttempt | None:
        """None if the call can be made only by an object that no code makes."""
        runner, files = self._runner, self._job.runners
        stage = Stage(runner.importer, runner.rewriting, self.recorder, self._log, files)
        if not (chain := chain_to(call, files) if with_callers else [call]):
            return None
        return runner.attempt(Task.FACTORY, label, lambda made_up: replay(chain, stage, made_up))

    def puts_off(self, found: FoundApps) -> bool:
        """Whether to leave out further callers and flags, as the file will be tried again."""
        runner = self._runner
        is_put_off = not runner.is_thorough and bool(found.failures or found.refusals)
        runner.has_put_off |= is_put_off
        return is_put_off

    def without_app(self, label: str, attempt: LoadAttempt | None, way: str = "") -> Diagnostic:
        """For code that gave no app, and no error. `way` says where the source shows one."""
        if attempt and (resource := attempt.stand_in):
            cause = f"what it gives comes from a stand-in for {resource}"
            return not_checked(label, cause, fix_for(resource))
        if not way:
            return self._runner.unexplained(
                not_checked(label, "it builds no app when called", NO_APP_HINT)
            )
        cause = f"running the code did not get as far as the app that is built {way}"
        return self._runner.unexplained(not_checked(label, cause, _OWN_FACTORY))

    def arguments(self, name: str) -> Mapping[str, Any]:
        """Those that the settings give."""
        for wanted in (name, None):
            for app in self._job.apps:
                if app.name == wanted and app.arguments:
                    return app.arguments
        return {}

    def parts_of(self, name: str) -> list[Callable[..., Any]]:
        """What is called to enter it: a function or a class, or a class and then its method."""
        owner, last = self._owner(name)
        member = inspect.getattr_static(owner, last, None) if isinstance(owner, type) else None
        if isinstance(member, _METHODS):
            return [owner, member] if isinstance(member, FunctionType) else [owner]
        return [factories.plain(getattr(owner, last))]

    def needs_arguments(self, name: str) -> bool:
        return "." in name or bool(factories.lacking(self.parts_of(name)[0], {}))

    def last_arguments(self, name: str) -> dict[str, Any]:
        """What it was given when it last built an app."""
        seen = self.recorder.arguments
        functions = map(factories.function_of, self.parts_of(name))
        codes = (each.__code__ for each in functions if isinstance(each, FunctionType))
        found = (seen.get((code.co_filename, code.co_qualname), {}) for code in codes)
        return {key: value for given in found for key, value in given.items()}

    def _owner(self, name: str) -> tuple[Any, str]:
        *path, last = name.split(".")
        owner: Any = self._runner.module
        for part in path:
            owner = getattr(owner, part)
        return owner, last

    def _call(self, name: str, known: Mapping[str, Any], made_up: list[str]) -> Any:
        def call(factory: Any, its_name: str) -> Any:
            given = factories.taken_by(factory, known) | {**self.arguments(its_name)}
            made_up.extend(key for key, it in given.items() if self._log.is_argument(it))
            if factories.takes_any_keyword(factory) and (
                known or factories.lacking(factory, given)
            ):
                self._log.unpacked += 1  # A real caller may spread more keys into the state.
            return factories.call(factory, given, made_up, self._log)

        owner, last = self._owner(name)
        member = inspect.getattr_static(owner, last, None) if isinstance(owner, type) else None
        if isinstance(member, _METHODS):
            before = len(self.recorder.builds)
            owner = call(owner, name.rpartition(".")[0])
            method = str(self._job.file), name
            made = [b for b in self.recorder.builds[before:] if method in b.functions]
            if made and not (known and factories.taken_by(getattr(owner, last), known)):
                return None  # Making the object called it.
            if not isinstance(member, FunctionType):
                return getattr(owner, last)
        return call(factories.plain(getattr(owner, last)), name)

    def _run_main(self) -> list[Any]:
        """Runs the `__main__` block in the imported module, so that the rest runs only once."""
        module = self._job.project.parsed(self._job.file)
        assert module is not None
        body = module.node.body
        futures = [s for s in body if getattr(s, "module", None) == "__future__"]
        main = [each for block in filter(is_main, body) for each in getattr(block, "body")]
        code = self._runner.rewriting.compiled([*futures, *main], module.file.path)
        exec(code, vars(self._runner.module))
        return []
