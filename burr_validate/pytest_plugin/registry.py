"""The apps that a suite has built so far, each with the calls that ran it."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from inspect import currentframe
from types import CellType, FrameType
from typing import Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, not_checked
from burr_validate.diagnostics.plain import short_path
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.frameworks.fingerprints import (
    Birthplace,
    Fingerprint,
    closure_cells,
)
from burr_validate.frameworks.hooks import Hooks, setup_print, users_place
from burr_validate.model.scenario import RunCall
from burr_validate.terms.term import NONE, Term, lost, parts

# A test that builds an app for each of many values would otherwise pay for a check of each.
MOST_STARTS = 50
_START = "_burr_validate_start"


class Start(NamedTuple):
    """One way in which an app was set up."""

    target: object
    setup: Hashable
    options: Mapping[str, Any]
    closures: list[tuple[CellType, Any]]  # What its functions closed over when it was built.
    result: Callable[[], Any]  # The app that the test was given, for as long as that lives.


@dataclass
class SuiteApp:
    home: Span | None
    fingerprint: Fingerprint
    starts: dict[Hashable, Start] = field(default_factory=dict)
    reports: dict[Hashable, AppSummary] = field(default_factory=dict)  # They outlive their starts.
    is_checked: bool = False  # No start or call has been added since those reports.
    kinds_of_start: set[Hashable] = field(default_factory=set)
    starts_left_out: bool = False
    stands_alone: bool = False
    calls: dict[Hashable, dict[Hashable, RunCall]] = field(default_factory=dict)  # By setup.

    @property
    def name(self) -> str:
        return _name(self.home)


class Registry:
    """The hooks' listener. Parallel actions build and run their apps on other threads."""

    def __init__(self) -> None:
        self.apps: dict[Hashable, SuiteApp] = {}
        self.failures: dict[Diagnostic, None] = {}
        self.inner: set[Hashable] = set()  # The shapes of the graphs checked inside others.
        self._built: dict[object, tuple[SuiteApp, Hashable]] = {}  # By the hooks' key of an app.
        self.lock = threading.RLock()

    def birthplace(self) -> Birthplace:
        return Birthplace()

    def built(self, hooks: Hooks, target: Any, result: Any, *, last_call: bool = False) -> None:
        fingerprint, values = hooks.fingerprint(target), hooks.makeup(target)
        options = hooks.stored_options(target)
        if "contract" in options:  # The test may change the working folder.
            options["contract"] = os.path.abspath(options["contract"])
        mark = setup_print(hooks, target)
        with self.lock:
            identity = fingerprint.shape, fingerprint.entrypoint
            app = self.apps.setdefault(identity, SuiteApp(users_place(currentframe()), fingerprint))
            app.stands_alone |= values.stands_alone
            self._built[hooks.key(result)] = app, fingerprint.setup
            if same := app.starts.get(mark):
                if same.result() is None:
                    app.starts[mark] = same._replace(result=weakref.ref(result))
                return
            others = (app.starts.keys() | app.reports.keys()) - {mark}
            if len(others) >= MOST_STARTS and mark.kind in app.kinds_of_start:
                app.starts_left_out = True
                return
            closures = list(closure_cells(values.code))
            start = Start(target, fingerprint.setup, options, closures, weakref.ref(result))
            app.starts[mark], app.is_checked = start, False
            app.kinds_of_start.add(mark.kind)

    def called(self, hooks: Hooks, app: Any, call: RunCall) -> None:
        found = self._built.get(hooks.key(app)) if hooks.recognises(app) else None
        if found is None:
            return
        known, setup = found
        nones = frozenset(name for name, value in (call.state or {}).items() if value is NONE)
        with self.lock:
            calls = known.calls.setdefault(setup, {})
            if (mark := (call.fingerprint, nones)) not in calls:
                calls[mark], known.is_checked = _without_objects(call), False

    @contextlib.contextmanager
    def letting_go(self) -> Iterator[None]:
        """Meanwhile only its own app holds each start, which is lost if that app is collected."""
        lent = [loan for app in self.apps.values() for loan in _lend(app)]
        try:
            yield
        finally:
            for app, mark, result in lent:
                if (alive := result()) is not None:
                    app.starts[mark] = vars(alive).pop(_START)

    def lost(self, error: Exception, caller: FrameType) -> None:
        cause = f"a build or a run could not be recorded: {type(error).__name__}: {error}"
        hint = "this is a fault in burr-validate; call `check` on this app in a test instead"
        self.failures[not_checked(_name(users_place(caller)), cause, hint)] = None


def _lend(app: SuiteApp) -> Iterator[tuple[SuiteApp, Hashable, Callable[[], Any]]]:
    starts, app.starts = app.starts, {}
    for mark, start in starts.items():
        if (alive := start.result()) is not None and _START not in vars(alive):
            vars(alive)[_START] = start
            yield app, mark, start.result


def _without_objects(call: RunCall) -> RunCall:
    """The call, which keeps none of the test's objects alive."""

    def plain(value: Term) -> Term:
        return lost(value.kind) if any(each.op == "live" for each in parts(value)) else value

    def plain_values(values: Mapping[str, Term] | None) -> Mapping[str, Term] | None:
        return values and {name: plain(value) for name, value in values.items()}

    return replace(
        call,
        state=plain_values(call.state),
        configurable=plain_values(call.configurable),
        input_values=plain_values(call.input_values) or {},
        resume=call.resume and plain(call.resume),
        config=call.config and plain(call.config),
        context=call.context and plain(call.context),
        thread=call.thread and plain(call.thread),
    )


def _name(place: Span | None) -> str:
    return f"{short_path(place.file)}:{place.line}" if place else "an app"
