"""What a load lacks, and a log of what the user's code does with the stand-ins for it."""

import enum
import itertools
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

from burr_validate.terms.stand_in import StandIn

_MOST_REPEATS = 8  # Of one decision. Later ones come from a loop, and tell nothing new.


class Missing(enum.Enum):
    IMPORT = enum.auto()
    NAME = enum.auto()  # In an installed library.
    ARGUMENT = enum.auto()
    VARIABLE = enum.auto()
    SETTING = enum.auto()  # A field of a settings class.
    RESULT = enum.auto()  # Of code that needs a service, a file or a person.
    FILE = enum.auto()  # One of settings, for which the project has an example.
    RUN = enum.auto()  # In a notebook, what a run would have left.
    IMPORT_ORDER = enum.auto()  # The project's own way into a cycle of imports.
    ERROR = enum.auto()  # One that the user's code swallows, and that would say what it lacks.


class MissingResource(NamedTuple):
    """One thing that was not there. All that is made from its stand-in is traced back to it."""

    kind: Missing
    name: str
    why: str = ""  # For a result: the end of a sentence about it, after "which".

    @property
    def is_environment(self) -> bool:
        return self.kind in (Missing.VARIABLE, Missing.SETTING, Missing.RESULT)

    def __str__(self) -> str:
        kind = {Missing.ARGUMENT: "the argument ", Missing.VARIABLE: "the variable "}
        return self.name if self.why else f"{kind.get(self.kind, '')}`{self.name}`"


class CodeSpan(NamedTuple):
    """The source of one instruction. Columns count bytes from 0, as the parser's do."""

    file: str
    line: int
    end_line: int
    column: int
    end_column: int


def place_of(frame: FrameType, instruction: int | None = None) -> CodeSpan:
    index = max(frame.f_lasti if instruction is None else instruction, 0) // 2
    numbers = next(itertools.islice(frame.f_code.co_positions(), index, None))
    return CodeSpan(frame.f_code.co_filename, *(number or 0 for number in numbers))


class Decision(NamedTuple):
    """The user's code tested, counted or went through a stand-in, and got a made-up answer."""

    resource: MissingResource
    place: CodeSpan
    callers: tuple[tuple[str, str], ...]  # The running functions, innermost first.
    builds: int  # How many builds came before it.


class NoStandIn(Exception):
    """A stand-in is needed where none is allowed."""

    def __init__(self, resource: MissingResource) -> None:
        self.resource = resource


class StandInLog:
    def __init__(self, is_own: Callable[[FrameType], bool], builds: Callable[[], int]) -> None:
        self.is_own, self._builds = is_own, builds
        self.is_allowed = True
        self.clear()

    def clear(self) -> None:
        self.used: list[MissingResource] = []
        self.decisions: dict[Decision, None] = {}
        self._repeats: dict[tuple[MissingResource, CodeType, int, int], int] = {}
        self.unpacked = (
            0  # How often one was read as a mapping, which hides the keys it would have.
        )
        self.cut_short: MissingResource | None = None  # Why code was last given up for a stand-in.
        self.done_without: dict[str, None] = {}  # Missing modules whose `except` carried on.
        self.decorated: dict[int, tuple[object, MissingResource]] = (
            {}
        )  # What a stub left as it was, by id.

    def source(self, resource: MissingResource) -> "Provenance":
        """Records that a stand-in is about to be made."""
        if not self.is_allowed and resource.kind is not Missing.RUN:
            raise NoStandIn(resource)
        self.used.append(resource)
        return Provenance(self, resource)

    def decide(self, resource: MissingResource, frame: FrameType) -> None:
        key = resource, frame.f_code, frame.f_lasti, self._builds()
        if self._repeats.get(key, 0) < _MOST_REPEATS and self.is_own(frame):
            self._repeats[key] = self._repeats.get(key, 0) + 1
            codes = (each.f_code for each in outward(frame) if self.is_own(each))
            callers = tuple((code.co_filename, code.co_qualname) for code in codes)
            self.decisions[Decision(resource, place_of(frame), callers, self._builds())] = None

    def is_argument(self, value: Any) -> bool:
        """Whether it stands in for an argument."""
        resource = self.resource_behind(value)
        return resource is not None and resource.kind is Missing.ARGUMENT

    def resource_behind(self, value: Any) -> MissingResource | None:
        """What this value stands in for, if it is a stand-in."""
        if issubclass(type(value), StandIn):
            source = getattr(value, "_stand_in_source", None)
            return source.resource if type(source) is Provenance else None
        return self.decorated.get(id(value), (None, None))[1]


class Provenance(NamedTuple):
    """What each stand-in carries."""

    log: StandInLog
    resource: MissingResource

    def decide(self, frame: FrameType) -> None:
        self.log.decide(self.resource, frame)

    def __deepcopy__(self, _: object) -> "Provenance":
        return self


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    """The frame and its callers, as far as the start of the child process."""
    while frame and frame.f_globals.get("__name__") != "burr_validate.workspace.pool":
        yield frame
        frame = frame.f_back
