"""Tells a lack of environment from a bug in the project."""

import ast
import os
import re
import traceback
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from burr_validate.discovery.wiring import decides_shape, shape_names, wires
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.loading.environment import Environment, library_name, receiver_class
from burr_validate.loading.failures import describe, text_of
from burr_validate.loading.involvement import involved
from burr_validate.loading.jobs import Job
from burr_validate.loading.missing import CodeSpan, Missing, MissingResource, StandInLog, place_of
from burr_validate.loading.node_paths import NodePath, node_path_at
from burr_validate.loading.outside import is_outside, looks_outside
from burr_validate.loading.remedies import FallbackSite, Proposal, Rank
from burr_validate.loading.rewriting import fallback_site
from burr_validate.loading.stubs import missing_module
from burr_validate.project.chains import header, names_in
from burr_validate.project.index import last_name
from burr_validate.project.layout import is_installed

_MOST_FAILURES = 2


class _Raised(NamedTuple):
    """An error, where it passed through the user's code."""

    error: BaseException
    frames: list[tuple[FrameType, NodePath]]  # Innermost first.
    below: list[FrameType]  # Those of libraries, under the first of the user's.

    @property
    def gives_up(self) -> bool:
        """Whether the user's code raised it by choice, at a guard."""
        node_path = self.frames[0][1]
        asserts = isinstance(self.error, AssertionError) and isinstance(
            node_path.statement, ast.Assert
        )
        return node_path.is_guard or asserts


class Incident(NamedTuple):
    """What is known of one failure. The later fields are empty if no stand-in could help."""

    diagnosis: "Diagnosis"
    error: BaseException | None
    files: Collection[str]  # The project's that have run.
    ways_into_cycle: Sequence[str] = ()
    chain: Sequence[_Raised] = ()  # The error and those behind it.
    text: str = ""  # Of them all.
    lacks_import: bool = False
    may_lack_variable: bool = False
    failed_calls: Sequence[
        Sequence[FallbackSite]
    ] = ()  # Each choice of code that may give a stand-in.


class Diagnosis:
    def __init__(self, job: Job, log: StandInLog, environment: Environment) -> None:
        self.job, self.log, self.environment = job, log, environment
        # By the user's call.
        self._failures_under: dict[CodeSpan, set[CodeSpan]] = defaultdict(set)

    def symptom(self, error: BaseException) -> object:
        """Equal for the same error in another try."""
        places = tuple(node_path.place for _, node_path in self._raised(error).frames)
        return places, type(error).__qualname__, re.sub(r"0x\w+", "", text_of(error))

    def failed_with(self, error: BaseException) -> str:
        return f"failed with {describe(error, self.job.secrets, 120)}"

    def incident(self, error: BaseException | None, modules: Iterable[ModuleType]) -> "Incident":
        """With no error, the code gave up in silence. `modules` are the project's that it ran."""
        frames = traceback.walk_tb(error.__traceback__ if error else None)
        files = {frame.f_code.co_filename for frame, _ in frames if self.log.is_own(frame)}
        files |= {str(vars(each).get("__file__")) for each in modules}
        found = Incident(self, error, files, may_lack_variable=error is None)
        chain = list(self._chain(error))
        errors = [raised.error for raised in chain]
        if not chain or any(isinstance(each, SyntaxError) for each in errors):
            return found
        if cycle := self._ways_into_cycle(chain[0]):
            return found._replace(ways_into_cycle=cycle)
        lacks_import = any(map(_is_import_error, errors))
        if lacks_import and not self.job.stub_missing_imports:
            return found
        text = " ".join(map(text_of, errors))
        return found._replace(
            chain=chain,
            text=text,
            lacks_import=lacks_import,
            may_lack_variable=any(self._may_lack_variable(raised, text) for raised in chain),
            failed_calls=[
                sites
                for raised in reversed(chain)
                if raised.frames and (resource := self._missing_resource(raised, errors))
                for sites in self._fallback_sites(raised, resource)
            ],
        )

    def past_error(self, error: BaseException) -> list[Proposal]:
        """For the project's own error, in code that has no part in wiring a graph."""
        raised = self._raised(error)
        if not raised.frames or isinstance(error, SyntaxError) or missing_module(error):
            return []
        node_path = raised.frames[0][1]
        if wires(node_path.statement) and not header(node_path.statement):
            return []
        why = self.failed_with(error)
        resource = MissingResource(
            Missing.RESULT, f"`{_shown(node_path.node)}` at {node_path.where}", why
        )
        choices = self._fallback_sites(raised, resource)
        return [Proposal.of(Missing.RESULT, sites, Rank.LAST) for sites in choices]

    def past_run(self, stop: BaseException) -> list[Proposal]:
        """For an import that was stopped because another module runs an app of its own."""
        frames = self._raised(stop).frames
        node_path = next(
            (node_path for frame, node_path in frames if frame.f_code.co_name == "<module>"), None
        )
        if (
            node_path is None
            or node_path.place.file == str(self.job.file)
            or wires(node_path.path[1])
        ):
            return []
        resource = MissingResource(Missing.RESULT, f"the run at {node_path.where}", "is left out")
        site = fallback_site(node_path.place.file, node_path.path[1], stop, resource)
        return [Proposal.of(Missing.RESULT, [site], Rank.LAST)]

    def is_from_library(self, error: BaseException) -> bool:
        below = self._raised(error).below
        return any(
            is_installed(each.f_code.co_filename) and not _is_machinery(each) for each in below
        )

    def _ways_into_cycle(self, raised: _Raised) -> list[str]:
        """A module that is part of a cycle may load only if the project imports another first."""
        importing = [
            frame.f_globals["__name__"]
            for frame, _ in reversed(raised.frames)
            if frame.f_code.co_name == "<module>"
        ]
        is_cycle = type(raised.error) is ImportError and raised.error.name in importing
        if not is_cycle or self.job.names or "." not in importing[0]:
            return []  # A script, or a module that a server is told to import, does come first.
        others = importing[importing.index(str(getattr(raised.error, "name"))) + 1 :]
        return others[:3]

    def _raised(self, error: BaseException) -> _Raised:
        frames: list[tuple[FrameType, NodePath]] = []
        below: list[FrameType] = []
        entry = error.__traceback__
        while entry:
            frame = entry.tb_frame
            place = place_of(frame, entry.tb_lasti)
            if self.log.is_own(frame) and (node_path := node_path_at(place, self.job.project)):
                frames.append((frame, node_path))
                below.clear()
            else:
                below.append(frame)
            entry = entry.tb_next
        return _Raised(error, frames[::-1], below)

    def _chain(self, error: BaseException | None) -> Iterator[_Raised]:
        """The error and those behind it. A slip in a handler owes nothing to what it handled."""
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            yield (raised := self._raised(error))
            if raised.frames and not raised.below and not raised.gives_up:
                return
            members = error.exceptions if isinstance(error, BaseExceptionGroup) else [None]
            error = error.__cause__ or error.__context__ or members[0]

    def _may_lack_variable(self, raised: _Raised, text: str) -> bool:
        if not raised.frames or raised.gives_up or isinstance(raised.error, EOFError):
            return bool(raised.frames)
        node_path = raised.frames[0][1]
        if isinstance(raised.error, NameError):  # A handler may have skipped its assignment.
            return getattr(node_path.node, "id", "") in node_path.scope.bound
        is_library = any(library_name(frame, self.log) for frame in raised.below)
        return is_library or "None" in text or "''" in text

    def _missing_resource(
        self, raised: _Raised, errors: Sequence[BaseException]
    ) -> MissingResource | None:
        """What was missing where the error arose. None if that is the project's own bug."""
        (frame, node_path), error = raised.frames[0], raised.error
        behind = errors[errors.index(error) :]
        if any(map(_is_import_error, behind)):
            by_library = any(not _is_machinery(each) for each in raised.below)
            name = next(filter(None, map(missing_module, behind)), None) or _shown(node_path.node)
            return MissingResource(Missing.IMPORT, name) if by_library else None
        if resource := involved(self.log, error, frame, node_path, raised.below):
            return resource
        if (
            any(map(is_outside, behind))
            or self._was_refused(raised)
            or looks_outside(node_path, error)
        ):
            what = "the check" if node_path.is_guard else f"`{_shown(node_path.node)}`"
            return MissingResource(
                Missing.RESULT, f"{what} at {node_path.where}", self.failed_with(error)
            )
        return None

    def _was_refused(self, raised: _Raised) -> bool:
        """Whether it comes from a library that has looked for something and not found it."""
        node_path = raised.frames[0][1]
        if isinstance(raised.error, EOFError):
            return not isinstance(node_path.path[-2], ast.Expr)  # Else it only waits for a person.
        if isinstance(raised.error, SystemExit):
            return any(frame.f_globals.get("__name__") == "argparse" for frame in raised.below)
        if raised.below and receiver_class(raised.below[0]) is type(os.environ):
            return raised.below[-1].f_locals.get("value") is ...  # A key left to be filled in.
        libraries = {library_name(frame, self.log) for frame in raised.below} - {""}
        objects = set(map(receiver_class, raised.below))
        if node_path.is_guard and self._was_called_by_lister(raised):
            return True
        return bool(libraries) and any(
            request.library and (request.place == node_path.place or request.objects & objects)
            for request in self.environment.requests
        )

    def _was_called_by_lister(self, raised: _Raised) -> bool:
        """As the validator of a settings class is."""
        frames = (frame for frame, _ in traceback.walk_tb(raised.error.__traceback__))
        listers = self.environment.listers - {""}
        return any(library_name(frame, self.log) in listers for frame in frames)

    def _fallback_sites(
        self, raised: _Raised, resource: MissingResource
    ) -> list[list[FallbackSite]]:
        """The code that may give a stand-in for the error.

        The smallest comes first, unless a call keeps failing further and further on, as one does
        that reads a missing file of settings. Then it is stood in for as a whole.
        """
        for _, node_path in raised.frames[1:]:
            self._failures_under[node_path.place].add(raised.frames[0][1].place)
        found = list(self._choices(raised, resource))
        spent = [each for each in found if len(self._failures_under[each[0]]) > _MOST_FAILURES]
        return [points for _, points in (*spent[:1], *found)]

    def _choices(
        self, raised: _Raised, resource: MissingResource
    ) -> Iterator[tuple[CodeSpan, list[FallbackSite]]]:
        for number, (_, node_path) in enumerate(raised.frames):
            statement, is_last = node_path.statement, number == len(raised.frames) - 1
            choices: list[Sequence[Any]] = []
            if number == 0 and raised.gives_up:
                tested = names_in(p for b in (*node_path.branches, statement) for p in header(b))
                scope = node_path.scope.node
                shapes = any(decides_shape(scope, branch) for branch in node_path.branches)
                must_go_on = is_last or node_path.is_needed_whole
                if must_go_on and not (shapes or tested & shape_names(scope)):
                    choices = [[statement]]
            elif _is_building(node_path.node):
                return
            elif "super" not in names_in([node_path.node]) or is_last or node_path.is_needed_whole:
                is_simple = not header(statement) and not hasattr(statement, "items")
                can_go = is_simple and not isinstance(statement, ast.Return)
                choices = [node_path.expressions(), [statement] * (can_go and not wires(statement))]
            for nodes in filter(None, choices):
                file = node_path.place.file
                yield node_path.place, [
                    fallback_site(file, node, raised.error, resource) for node in nodes
                ]
            if node_path.is_needed_whole and not isinstance(node_path.scope.node, ast.ClassDef):
                return


def _is_import_error(error: BaseException) -> bool:
    return isinstance(error, ImportError) and not is_outside(error)


def _is_machinery(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(("importlib", "burr_validate."))


def _is_building(node: ast.AST) -> bool:
    call = node.value if isinstance(node, ast.Await) else node
    if not isinstance(call, ast.Call):
        return False
    is_regex = getattr(getattr(call.func, "value", None), "id", "") == "re"
    return wires(call) or last_name(call.func) in ANY.finishers and not is_regex


def _shown(node: Any) -> str:
    """Without its arguments, among which a key may be written."""
    if isinstance(node, ast.Await):
        return _shown(node.value)
    if items := getattr(node, "items", None):
        return _shown(items[0].context_expr)
    if isinstance(node, ast.Call):
        return f"{_shown(node.func)}(...)"
    if isinstance(node, ast.Attribute):
        return f"{_shown(node.value)}.{node.attr}"
    return ast.unparse(node).partition("\n")[0][:60]
