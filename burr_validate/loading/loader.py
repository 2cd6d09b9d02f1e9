"""Finds the apps of one file by running as little of it as will do."""

from functools import cached_property
from typing import Any

from burr_validate.diagnostics.diagnostic import not_checked
from burr_validate.discovery.survey import AppSource
from burr_validate.frameworks.registry import imported
from burr_validate.loading import factories
from burr_validate.loading.branches import Branches
from burr_validate.loading.caveats import shape_choices
from burr_validate.loading.entering import NO_APP_HINT, FactoryRunner
from burr_validate.loading.factory_search import FactorySearch
from burr_validate.loading.found import FoundApps
from burr_validate.loading.jobs import Job, Named
from burr_validate.loading.loaded import Loaded as Loaded
from burr_validate.loading.recorder import Build
from burr_validate.loading.remedy_table import fix_for, notes_on
from burr_validate.loading.running import Runner
from burr_validate.loading.stand_ins import Stub
from burr_validate.project.layout import is_installed, shown
from burr_validate.support.spelling import Speller

_RUNS_EARLY = 'move the run under `if __name__ == "__main__":`'


def load_once(job: Job, runner: Runner) -> Loaded:
    return _Loader(job, runner).load()


class _Loader:
    def __init__(self, job: Job, runner: Runner) -> None:
        self._job, self._runner, self._survey = job, runner, runner.survey
        self._defined = {name for each in job.project.modules(job.file)[:1] for name in each.bound}
        self._recorder = runner.recorder
        self._found = FoundApps(job)
        self._entries = FactoryRunner(job, runner)
        self._factories = FactorySearch(job, self._entries, self._found)
        self._stopped_at: tuple[str, int] | None = None

    def load(self) -> Loaded:
        job, runner, found = self._job, self._runner, self._found
        self._find()
        self._recorder.listening = False
        builds = self._recorder.builds
        for build in builds:
            build.served = not job.served.isdisjoint(build.names)
        for build in found.apps:
            build.notes += notes_on(runner.resources_of(build))
        return Loaded(
            list(found.apps),
            found.failures,
            builds,
            found.refusals,
            found.done,
            list(shape_choices(builds, runner.log, job.project)),
            runner.steps,
            vars(runner.module),
            runner.globals_at,
        )

    def _find(self) -> None:
        label = self._job.label if self._job.search else self._job.names[0].label
        failed = self._runner.import_file(label)
        self._stopped_at = self._recorder.stopped_at
        if not failed and not self._runner.module.__name__:
            failed = self._runner.unexplained(
                not_checked(label, self._cut_short("it was imported"), _RUNS_EARLY)
            )
        self._name_objects()
        if failed:
            self._found.failures.append(failed)
            self._keep_finished()
            return
        self._found.count_as_done(self._recorder.builds)
        for named in self._job.names:
            self._find_named(named)
        if self._job.search:
            self._search()

    def _keep_finished(self) -> None:
        """The import has failed. What it had built by then is still worth checking."""
        for build in self._recorder.builds:
            if build.on_import:
                for named in self._job.names:
                    if named.name in (*build.names, self._found.line(build)):
                        self._keep_named(build, named)
                if self._job.search:
                    self._keep_if_here(build)

    def _cut_short(self, before: str) -> str:
        file, line = self._stopped_at or ("", 0)
        return f"loading stopped where {shown(file)}:{line} starts a run, before {before}"

    def _keep_named(self, build: Build, named: Named) -> None:
        build.named = True
        self._found.keep(build, named.name, named.label)

    def _find_named(self, named: Named) -> None:
        made = (each for each in self._recorder.builds if self._found.line(each) == named.name)
        if named.name == "__main__" and self._survey.main_body:
            self._load_factory(self._survey.main or AppSource(named.name, 0), named)
        elif build := next(made, None):
            self._keep_named(build, named)
        elif (value := self._look_up(named)) is None:
            return
        elif build := self._recorder.build_of(value):
            self._keep_named(build, named)
            self._factories.vary(build, self._runnable_factories())
        elif isinstance(value, (property, cached_property)) or (
            callable(value) and not self._is_step(value)
        ):
            known = (each for each in self._survey.factories if each.name == named.name)
            self._load_factory(next(known, AppSource(named.name, 0)), named)
        else:
            kind = "an action" if self._is_step(value) else f"a `{type(value).__name__}`"
            failure = not_checked(named.label, f"it is {kind}, not an app", NO_APP_HINT)
            self._found.failures.append(failure)

    def _load_factory(self, entry: AppSource, named: Named) -> None:
        known = len(self._found.failures)
        attempt = self._factories.load(entry, named.label)
        if attempt.failure:
            self._found.failures.append(attempt.failure)
        elif not (self._found.has(named.label) or attempt.result or self._found.failures[known:]):
            self._found.failures.append(self._entries.without_app(named.label, attempt))

    def _look_up(self, named: Named) -> Any:
        value: Any = self._runner.module
        for part in named.name.split("."):
            owner, value = value, getattr(value, part, None)
            if value is None or isinstance(value, Stub):
                if resource := self._runner.log.resource_behind(value):
                    cause, hint = f"it comes from a stand-in for {resource}", fix_for(resource)
                elif hasattr(owner, part):
                    cause, hint = f"`{part}` is None after the import", NO_APP_HINT
                elif self._stopped_at and part in self._defined:
                    cause, hint = self._cut_short(f"`{part}` was defined"), _RUNS_EARLY
                elif owner is self._runner.module and part in self._defined and self._survey.main:
                    cause = f"the import does not define `{part}`"
                    hint = f"if the `__main__` block does, name `{self._found.label('__main__')}`"
                else:
                    cause = f"there is no `{part}` in it{Speller(dir(owner)).hint(part)}"
                    hint = f"correct the name, or give `{self._job.label}` alone to find its apps"
                failed = not_checked(named.label, cause, hint)
                self._found.failures.append(
                    self._runner.unexplained(failed) if part in self._defined else failed
                )
                return None
        return value

    def _is_step(self, value: object) -> bool:
        return any(framework.hooks.is_step(value) for framework in imported())

    def _name_objects(self) -> None:
        """Gives each app that the module holds its name there, which the configuration may use."""
        known = len(self._recorder.builds)
        for name, value in list(vars(self._runner.module).items()):
            if (build := self._recorder.build_of(value)) and name not in build.names:
                build.names.append(name)
        for unbuilt in self._recorder.builds[known:]:
            unbuilt.open_state = self._runner.log.unpacked > 0

    def _keep_if_here(self, build: Build) -> None:
        found = self._found
        is_here = found.is_here(build.site[0] or build.fingerprint.origin.file)
        if build.names and (is_here or self._job.must_have_app):
            found.keep(build, None, found.label(build.names[0]))
        elif is_here and build.on_import:
            found.keep(build, None, found.label(found.line(build)))

    def _search(self) -> None:
        found, survey = self._found, self._survey
        for build in list(self._recorder.builds):
            self._keep_if_here(build)
        taken = {named.name for named in self._job.names}
        for name in survey.workflows:
            if name not in taken and not found.has(found.label(name)):
                self._find_named(Named(name, found.label(name)))
        if self._stopped_at and not found.is_here(self._stopped_at[0]):
            if survey.on_import or survey.factories:
                cause = self._cut_short("every app of this file was built")
                failure = not_checked(self._job.label, cause, _RUNS_EARLY)
                found.failures.append(self._runner.unexplained(failure))
            return
        entries = [each for each in self._runnable_factories() if each.name not in taken]
        main = survey.main if "__main__" not in taken else None
        self._factories.run(entries, main)
        Branches(self._entries, found).reach(survey.calls_on_import, has_failed=False)
        if not (found.apps or found.failures or found.refusals):
            self._report_no_app(has_tried=bool(entries or main or survey.on_import))
        self._drop_empty_agents()

    def _runnable_factories(self) -> list[AppSource]:
        names = vars(self._runner.module)
        values = ((each, names.get(each.name.partition(".")[0])) for each in self._survey.factories)
        return [
            entry
            for entry, value in values
            if callable(value) and not (self._is_step(value) or factories.is_abstract(value))
        ]

    def _drop_empty_agents(self) -> None:
        """A nameless prebuilt agent with no tools, made on the way to an app, is a part of it."""
        for build in list(self._found.apps):
            places = [place for _, place in build.fingerprint.actions]
            is_empty = len(places) == 1 and is_installed(places[0])
            if is_empty and not (build.names or build.variant) and len(self._found.apps) > 1:
                del self._found.apps[build]

    def _report_no_app(self, has_tried: bool) -> None:
        if has_tried and self._survey.finishes:
            cause = "no app was found: its source builds one, but running it did not get that far"
            hint = "set what that code depends on, or `exclude` the file in [tool.burr-validate]"
            failure = self._runner.unexplained(not_checked(self._job.label, cause, hint))
            self._found.failures.append(failure)
        elif self._job.must_have_app:
            failure = not_checked(self._job.label, "no app was found in it", NO_APP_HINT)
            self._found.failures.append(failure)
