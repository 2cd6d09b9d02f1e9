"""What burr-validate asks of a framework."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from burr_validate.frameworks.guard_protocol import Guarder
    from burr_validate.frameworks.hooks import Hooks
    from burr_validate.frameworks.saved_runs import SavedRuns
    from burr_validate.frameworks.scaffolding import Scaffolder
    from burr_validate.model.scenario import Scenario
    from burr_validate.model.workflow import Workflow
    from burr_validate.project.files import Sources


class Reader(Protocol):
    """Turns a framework's live objects into the model."""

    def recognises(self, target: object) -> bool: ...

    def stored_options(self, target: object) -> dict[str, Any]:
        """The options of `check` that the app carries itself."""

    def read(self, target: Any, scenario: "Scenario", sources: "Sources") -> "Workflow": ...

    def enter(
        self, workflow: "Workflow", target: Any, scenario: "Scenario", sources: "Sources"
    ) -> "Workflow":
        """A copy of what `read` gave, for a run that starts on another state."""


class Loading(Protocol):
    """Keeps the import of a user's file from reaching out through the framework."""

    def neutralise(self) -> None: ...


class Framework(Protocol):
    """Each part is imported when it is first asked for, as that imports the framework."""

    name: str  # That of its top-level package.
    module: str  # Its hooks are put in once this is imported.
    app_modules: Sequence[str]  # No app can exist until one of these is.
    targets: str  # What `check` takes, for messages.

    @property
    def reader(self) -> Reader: ...

    @property
    def hooks(self) -> "Hooks": ...

    @property
    def loading(self) -> Loading: ...

    @property
    def guarder(self) -> "Guarder": ...

    @property
    def scaffolder(self) -> "Scaffolder": ...

    @property
    def saved_runs(self) -> "SavedRuns": ...
