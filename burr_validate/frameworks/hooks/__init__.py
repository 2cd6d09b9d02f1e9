"""The hook layer: how the command and the pytest plugin learn of builds and calls."""

import ast
import enum
from collections.abc import Hashable, Iterable, Mapping, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.fingerprints import Birthplace, Fingerprint, coarse_print, fine_print
from burr_validate.frameworks.hooks.arguments import Arguments
from burr_validate.frameworks.interception import Patches
from burr_validate.frameworks.vocabulary import Vocabulary
from burr_validate.model.consumers import Delivery
from burr_validate.model.scenario import Method, RunCall
from burr_validate.terms.term import Term

if TYPE_CHECKING:
    from burr_validate.interpreter.api import Overlay
    from burr_validate.model.workflow import Workflow

_LIBRARIES = ("burr", "burr_validate", "langgraph", "langchain", "langchain_core", "asyncio")


class Policy(enum.Enum):
    STOP = "a build opens no store, and the listener ends the user's code at a run"
    OBSERVE = "everything runs as it would"


class Listener(Protocol):
    def birthplace(self) -> Birthplace:
        """Where the user's code is now. Only asked under `Policy.STOP`."""

    def built(self, hooks: "Hooks", target: Any, result: Any, *, last_call: bool = False) -> None:
        """`target` is the app as it is now, and the user's code is given `result` for it.

        After a `last_call` the code that is running has built all that is wanted of it.
        """

    def called(self, hooks: "Hooks", app: Any, call: RunCall) -> None:
        """The user's code is about to make this call."""


class Makeup(NamedTuple):
    """The live values in which two builds of one graph may differ."""

    settings: Sequence[Any]  # The starting state and the stores.
    code: Sequence[Any]  # Actions and conditions, with what they close over.
    stands_alone: bool  # It is an app even if its graph is also a sub-graph.


class Calls(Protocol):
    """What the calls of a framework's apps mean, be they real or read from the source."""

    METHODS: Mapping[str, Method]
    VOCABULARY: Vocabulary
    CLUES: str  # A pattern. A file that lacks it calls no app that it does not build or import.
    CHOOSER: str | None  # The method that picks the next step, which a project may replace.
    STORES: Sequence[
        str
    ]  # The attributes that hold an app's stores, which a project may set later.
    STATE: str | None  # The attribute that holds an app's present state.
    PAUSE_ERROR: type[BaseException] | None  # Ends a step that pauses, and never the call.

    def call_of(self, app: Any, method: Method, arguments: Arguments) -> RunCall: ...

    def result_of(self, method: Method, arguments: Arguments, state: Term) -> Term | None:
        """What the call returns, given the final state, for the arguments of later calls."""

    def deliveries(
        self, workflow: "Workflow | None", call: RunCall, arguments: Arguments
    ) -> Sequence[Sequence[Delivery]]:
        """What the call hands over, for each shape that unknown keywords may give it.

        With no workflow, only what holds for any app is told.
        """

    def is_recognisable(self, call: ast.Call, method: Method) -> bool:
        """Whether only an app of this framework is called so, whatever the receiver is."""

    def remembers(self, app: Any) -> bool:
        """Whether a call may go on with a run that another process or app has saved."""

    def overlay(self) -> "Overlay":
        """What the framework's functions do in a caller's code."""


class Hooks(Protocol):
    @property
    def calls(self) -> Calls: ...

    def install(self, patches: Patches, listener: Listener, policy: Policy) -> None: ...

    def recognises(self, value: object) -> bool:
        """Whether it is an app. A builder that has no steps yet is not."""

    def is_step(self, value: object) -> bool:
        """Whether it is something that only a run may call."""

    def key(self, app: Any) -> object:
        """Equal for two objects that stand for one build."""

    def fingerprint(self, app: Any) -> Fingerprint: ...

    def makeup(self, app: Any) -> Makeup: ...

    def parts(self, app: Any) -> list[object]:
        """The graphs that were merged into it, at any depth."""

    def stored_options(self, app: Any) -> dict[str, Any]: ...

    def has_state(self, app: Any) -> bool:
        """Whether it is given its starting state when it is built."""

    def unseeded_reads(self, app: Any) -> Iterable[str]:
        """The keys that it declares as reads, and that its starting state lacks."""


class SetupPrint(NamedTuple):
    """What tells apart the builds of one graph. Two that have the same are duplicates."""

    kind: Hashable  # Its keys, flags and empty values, which most often pick a branch.
    detail: Hashable


def setup_print(hooks: Hooks, app: Any) -> SetupPrint:
    values, options = hooks.makeup(app), hooks.stored_options(app)
    kind = hooks.fingerprint(app).setup, tuple(map(coarse_print, values.settings)), repr(options)
    return SetupPrint(kind, tuple(map(fine_print, [*values.settings, *values.code])))


def users_place(frame: FrameType | None) -> Span | None:
    """The nearest line on the stack that is not a framework's."""
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return Span(frame.f_code.co_filename, frame.f_lineno) if frame else None
