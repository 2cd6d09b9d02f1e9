"""Finds the apps of one file by running as little of it as will do."""

from functools import cached_property
from pathlib import Path
from typing import Any

from burr_validate.diagnostics.diagnostic import Diagnostic, note, skipped
from burr_validate.diagnostics.results import Failure
from burr_validate.diagnostics.span import file_and_cell
from burr_validate.discovery.survey import AppSource
from burr_validate.frameworks.registry import FRAMEWORKS, imported
from burr_validate.loading import factories
from burr_validate.loading.caveats import notes_on, remedy_for, shape_choices
from burr_validate.loading.jobs import Job, Named
from burr_validate.loading.loaded import Loaded as Loaded
from burr_validate.loading.recorder import Build
from burr_validate.loading.running import LoadAttempt, Runner
from burr_validate.loading.stand_ins import Stub
from burr_validate.loading.stubs import can_stub, is_importable
from burr_validate.project.layout import is_installed, shown
from burr_validate.support.spelling import Speller

NO_APP_HINT = (
    "name a Burr or LangGraph builder, graph, application or factory, as in `file.py:name`"
)
_WORKFLOW = "is an `@entrypoint` workflow, which has no graph to check."
_RUNS_EARLY = 'move the run under `if __name__ == "__main__":`'


def load_once(job: Job, runner: Runner) -> Loaded:
    return _Loader(job, runner).load()


class _Loader:
    def __init__(self, job: Job, runner: Runner) -> None:
        self._job, self._runner, self._survey = job, runner, runner.survey
        self._defined = {name for each in job.project.modules(job.file)[:1] for name in each.bound}
        self._notes: list[Diagnostic] = []
        self._skipped: list[Failure] = []
        self._recorder = self._runner.recorder
        self._stopped_at: tuple[str, int] | None = None
        self._apps: dict[Build, None] = {}
        self._failures: list[Failure] = []
        self._refusals: list[tuple[Failure, frozenset[tuple[str, str]]]] = []
        self._tried = False  # Whether a factory or `__main__` was run.

    def load(self) -> Loaded:
        job, runner, survey = self._job, self._runner, self._survey
        names = [named for named in job.names if named.name not in survey.workflows]
        for name in (
            survey.workflows if job.search else {n.name for n in job.names} & {*survey.workflows}
        ):
            self._notes.append(skipped("functional-api", f"{self._label(name)} {_WORKFLOW}"))
        self._searches = job.search and (survey.builds or not survey.workflows)
        self._searches = self._searches and not self._skip_stubbed_agents()
        if names or self._searches:
            self._find(names)
        self._recorder.listening = False
        for build in self._recorder.builds:
            build.served = not job.served.isdisjoint(build.names)
        for build in self._apps:
            build.notes += notes_on(runner.lacks_of(build))
        builds = self._recorder.builds
        return Loaded(
            list(self._apps),
            self._failures,
            builds,
            self._refusals,
            self._notes,
            self._skipped,
            list(shape_choices(builds, runner.log, job.project)),
            runner.steps,
            vars(runner.module),
            runner.globals_at,
        )

    def _find(self, names: list[Named]) -> None:
        label = self._job.label if self._searches else names[0].label
        failed = self._runner.import_file(label)
        self._stopped_at = self._recorder.stopped_at
        if not failed and not self._runner.module.__name__:
            failed = self._runner.unexplained(
                Failure(label, self._cut_short("it was imported"), _RUNS_EARLY)
            )
        self._name_objects()
        if failed:
            self._failures.append(failed)
            self._keep_finished(names)
            return
        for named in names:
            self._find_named(named)
        if self._searches:
            self._search()

    def _keep_finished(self, names: list[Named]) -> None:
        """The import has failed. What it had built by then is still worth checking."""
        for build in self._recorder.builds:
            if build.on_import:
                for named in names:
                    if named.name in (*build.names, self._line(build)):
                        build.named = True
                        self._keep(build, named.name, named.label)
                if self._searches:
                    self._keep_if_here(build)

    def _is_here(self, file: str) -> bool:
        return file_and_cell(file)[0] == str(self._job.file)

    def _cut_short(self, before: str) -> str:
        file, line = self._stopped_at or ("", 0)
        return f"loading stopped where {shown(file)}:{line} starts a run, before {before}"

    def _keep(self, build: Build, name: str | None, label: str) -> None:
        if name and name not in build.names:
            build.names.append(name)
        build.label = build.label or label
        self._apps[build] = None

    def _label(self, name: object) -> str:
        return f"{self._job.label}:{name}"

    def _line(self, build: Build) -> str:
        """The name of an app that has none: its line or cell, and its number there."""
        ordinal = f"#{build.serial + 1}" if build.serial else ""
        if cell := file_and_cell(build.site[0])[1]:
            return f"cell{cell}.{build.site[1]}{ordinal}"
        return f"{build.site[1]}{ordinal}" if self._is_here(build.site[0]) else "?"

    def _find_named(self, named: Named) -> None:
        if named.name == "__main__" and self._survey.main_body:
            attempt = self._runner.enter(named.name, named.label)
        elif made := [b for b in self._recorder.builds if self._line(b) == named.name]:
            attempt = LoadAttempt(made[0], [], None)
        elif (value := self._look_up(named)) is None:
            return
        elif build := self._recorder.build_of(value):
            attempt = LoadAttempt(build, [], None)
        elif any(framework.loading.is_workflow(value) for framework in FRAMEWORKS):
            self._notes.append(skipped("functional-api", f"{named.label} {_WORKFLOW}"))
            return
        elif isinstance(value, (property, cached_property)) or (
            callable(value) and not self._is_step(value)
        ):
            attempt = self._runner.enter(named.name, named.label)
        else:
            kind = "an action" if self._is_step(value) else f"a `{type(value).__name__}`"
            self._failures.append(Failure(named.label, f"it is {kind}, not an app", NO_APP_HINT))
            return
        build = attempt.result or next(reversed(attempt.builds), None)
        if attempt.failure or build is None:
            self._failures.append(attempt.failure or self._built_none(named.label, attempt))
        else:
            build.named = True
            self._keep(build, named.name, named.label)

    def _built_none(self, label: str, attempt: LoadAttempt) -> Failure:
        if lack := attempt.stand_in:
            cause = f"what it gives comes from a stand-in for {lack}"
            return Failure(label, cause, remedy_for(lack))
        return self._runner.unexplained(Failure(label, "it builds no app when called", NO_APP_HINT))

    def _look_up(self, named: Named) -> Any:
        value: Any = self._runner.module
        for part in named.name.split("."):
            owner, value = value, getattr(value, part, None)
            if value is None or isinstance(value, Stub):
                if lack := self._runner.log.lack_behind(value):
                    cause, hint = f"it comes from a stand-in for {lack}", remedy_for(lack)
                elif hasattr(owner, part):
                    cause, hint = f"`{part}` is None after the import", NO_APP_HINT
                elif self._stopped_at and part in self._defined:
                    cause, hint = self._cut_short(f"`{part}` was defined"), _RUNS_EARLY
                elif owner is self._runner.module and part in self._defined and self._survey.main:
                    cause = f"the import does not define `{part}`"
                    hint = f"if the `__main__` block does, name `{self._label('__main__')}`"
                else:
                    cause = f"there is no `{part}` in it{Speller(dir(owner)).hint(part)}"
                    hint = f"correct the name, or give `{self._job.label}` alone to find its apps"
                failed = Failure(named.label, cause, hint)
                self._failures.append(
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
        is_here = self._is_here(build.site[0] or build.fingerprint.origin.file)
        if build.names and (is_here or self._job.must_have_app):
            self._keep(build, None, self._label(build.names[0]))
        elif is_here and build.on_import:
            self._keep(build, None, self._label(self._line(build)))

    def _search(self) -> None:
        for build in list(self._recorder.builds):
            self._keep_if_here(build)
        self._try_entries()
        if self._stopped_at:
            self._report_unreached(*self._stopped_at)
        if not (self._apps or self._failures or self._refusals):
            self._report_no_app()
        if self._runner.is_retry:
            self._drop_empty_agents()

    def _skip_stubbed_agents(self) -> bool:
        """Whether the file has nothing but agents of a library that would be stubbed."""
        job, libraries = self._job, self._survey.libraries
        lacking = [name for name in sorted(libraries) if can_stub(name, job.file)]
        lacking = [name for name in lacking if job.stub_missing_imports and not is_importable(name)]
        for name in lacking:
            cause = f"it builds an agent with `{name}`, which is not installed"
            failure = Failure(job.label, cause, f"install `{name}` to have that agent checked")
            is_all = len(lacking) == len(libraries) and not self._survey.finishes
            (self._failures if is_all and job.must_have_app else self._skipped).append(failure)
        return bool(lacking) and is_all

    def _drop_empty_agents(self) -> None:
        """A prebuilt agent with no tools and a made-up model holds nothing of the project's."""
        for build in list(self._apps):
            places = [place for _, place in build.fingerprint.actions]
            is_empty = len(places) == 1 and is_installed(places[0])
            if is_empty and not build.named and len(self._apps) > 1:
                del self._apps[build]
                self._notes.append(
                    skipped("no-own-code", f"{build.label} has no code of the project's to check.")
                )

    def _report_no_app(self) -> None:
        if (self._tried or self._survey.on_import) and self._survey.finishes:
            cause = "no app was found: its source builds one, but running it did not get that far"
            hint = "set what that code depends on, or `exclude` the file in [tool.burr-validate]"
            self._failures.append(self._runner.unexplained(Failure(self._job.label, cause, hint)))
        elif self._job.must_have_app and not self._notes:
            self._failures.append(Failure(self._job.label, "no app was found in it", NO_APP_HINT))

    def _try_entries(self) -> None:
        """Calls factories that need nothing, then `__main__`, then those that need stand-ins."""
        taken = {named.name for named in self._job.names}
        ready: list[AppSource] = []
        needy: list[AppSource] = []
        for entry in self._survey.factories:
            name = entry.name.removesuffix(".__init__").removesuffix(".__post_init__")
            value = vars(self._runner.module).get(name.partition(".")[0])
            if name in taken or not callable(value) or self._is_step(value):
                continue
            if factories.is_abstract(value):
                continue
            needs = "." in name or factories.lacking(
                factories.plain(value), self._runner.arguments(name)
            )
            (needy if needs else ready).append(entry._replace(name=name))
        main = self._survey.main if not self._stopped_at and "__main__" not in taken else None
        # A factory that calls another knows better what to pass it than a stand-in does.
        needy.sort(key=lambda entry: (str(self._job.file), entry.name) in entry.builders)
        failed = []
        for entry in (*ready, *filter(None, [main]), *needy):
            if (
                entry in needy
                and self._is_covered(entry)
                and not self._runner.arguments(entry.name)
            ):
                continue
            if missed := self._try(entry):
                failed.append((entry, missed))
        self._tried = bool(ready or needy or main)
        for entry, missed in failed:
            if entry is main and any(missed.cause == known.cause for known in self._failures):
                continue  # It only called a factory that has failed already.
            if entry in needy and not self._is_covered(entry):
                self._refusals.append((missed, entry.builders))
            elif self._runner.arguments(entry.name) or not self._is_covered(entry):
                self._failures.append(missed)

    def _try(self, entry: AppSource) -> Failure | None:
        label = self._label(entry.name)
        attempt = self._runner.enter(entry.name, label)
        made = [build for build in attempt.builds if not build.on_import]
        if attempt.failure:  # Only what was finished before the error is worth checking.
            made = [build for build in made if build.fingerprint.finished]
        if main := attempt.result or next(reversed(made), None):
            self._keep(main, entry.name, label)
        for build in made:
            self._keep(build, None, self._label(self._line(build)))
        return attempt.failure

    def _is_covered(self, entry: AppSource) -> bool:
        """Whether all the functions that build for it have already given an app."""
        done = {c for build in self._apps for c in build.callers | build.fingerprint.origin.callers}
        return bool(entry.builders) and entry.builders <= done

    def _report_unreached(self, file: str, line: int) -> None:
        here = Path(file) == self._job.file
        later = [*self._survey.on_import, *(entry.line for entry in self._survey.factories)]
        if not here and not self._apps:
            cause = self._cut_short("an app of this file was built")
            self._failures.append(
                self._runner.unexplained(Failure(self._job.label, cause, _RUNS_EARLY))
            )
        elif not here or any(other > line for other in later):
            message = (
                f"The import stopped at the run in {shown(file)}:{line}: no later app is checked."
            )
            for build in self._apps:
                build.notes.append(note("stopped-import", message))
