"""The apps that a suite has built so far, each with all that its runs were given."""

import threading
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from burr_validate.frameworks.observing import Identity, ObservedBuild
from burr_validate.model.span import Span
from burr_validate.output.plain import short_path
from burr_validate.output.results import Failure

# A test that builds an app for each of many values would otherwise pay for a check of each.
MOST_STARTS = 50


class Start(NamedTuple):
    """One way in which an app was set up."""

    target: object
    options: Mapping[str, Any]


@dataclass
class App:
    name: str
    starts: dict[Hashable, Start] = field(default_factory=dict)
    outlines: set[Hashable] = field(default_factory=set)
    starts_left_out: bool = False
    stands_alone: bool = False
    options: dict[str, set[str]] = field(default_factory=dict)
    nestings: set[bool] = field(default_factory=set)  # Whether its runs were inside another app.


class Registry:
    """The front ends' observer. Parallel actions build and run their apps on other threads."""

    def __init__(self) -> None:
        self.apps: dict[Identity, App] = {}
        self.failures: dict[Failure, None] = {}
        self._lock = threading.RLock()

    def built(self, build: ObservedBuild, place: Span | None) -> None:
        with self._lock:
            app = self.apps.setdefault(build.identity, App(_name(place)))
            app.stands_alone |= build.stands_alone
            if (build.outline, build.detail) in app.starts:
                return
            if len(app.starts) >= MOST_STARTS and build.outline in app.outlines:
                app.starts_left_out = True
                return
            app.starts[build.outline, build.detail] = Start(build.snapshot(), build.options)
            app.outlines.add(build.outline)

    def ran(self, app: Identity, *, nested: bool = False, **options: Collection[str]) -> None:
        with self._lock:
            known = self.apps[app]
            known.nestings.add(nested)
            for option, names in options.items():
                known.options.setdefault(option, set()).update(names)

    def lost(self, error: Exception, place: Span | None) -> None:
        cause = f"a build or a run could not be recorded: {type(error).__name__}: {error}"
        hint = "this is a fault in burr-validate; call `check` on this app in a test instead"
        self.failures[Failure(_name(place), cause, hint)] = None


def _name(place: Span | None) -> str:
    return f"{short_path(place.file)}:{place.line}" if place else "an app"
