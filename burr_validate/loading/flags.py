"""Builds an app with each value of its factory's boolean, enum and `Literal` arguments."""

import enum
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, note
from burr_validate.discovery.survey import AppSource
from burr_validate.discovery.wiring import is_shaped_by
from burr_validate.interpreter.api import shape_for
from burr_validate.loading import factories
from burr_validate.loading.entering import FactoryRunner
from burr_validate.loading.found import FoundApps
from burr_validate.loading.jobs import Refusal, Variant
from burr_validate.loading.recorder import Build
from burr_validate.loading.running import LoadAttempt
from burr_validate.terms.shapes import Shape
from burr_validate.terms.stand_in import is_stand_in

MOST_SHAPES = 8
_MOST_TRIALS = 32
_TOO_MANY = note(
    "more-shapes",
    f"Its flags may wire it in more ways than the {MOST_SHAPES} that are checked. To check another,"
    " set them in this app's `arguments` in pyproject.toml.",
)

_Picks = tuple[int, ...]  # For each flag, the number of its value.


class _Flag(NamedTuple):
    name: str
    values: tuple[Any, ...]  # The first is the one that the app was built with.


class FlagTrials:
    """Changes one flag at a time, and goes on from each choice that gives a new shape."""

    def __init__(
        self, runner: FactoryRunner, found: FoundApps, entry: AppSource, label: str
    ) -> None:
        self._runner, self._found, self._label = runner, found, label
        self._name = name = entry.name
        self._builders = list(filter(None, entry.builders.values()))
        self._given = runner.last_arguments(name)
        configured = runner.arguments(name)
        flags = (each for part in runner.parts_of(name) for each in _flags(part, self._given))
        self._flags = [flag for flag in flags if flag.name not in configured]

    def run(self) -> None:
        if not (self._flags and self._runner.may_repeat) or self._runner.puts_off(self._found):
            return
        if (first := self._build(start := (0,) * len(self._flags)).result) is None:
            return
        failed: dict[_Picks, LoadAttempt] = {}
        shapes: dict[Hashable, _Picks] = {first.fingerprint.graph: start}
        waiting = deque(self._neighbours(start))
        seen = {start, *waiting}
        for _ in range(_MOST_TRIALS):
            if not waiting or len(shapes) == MOST_SHAPES:
                break
            attempt = self._build(picks := waiting.popleft())
            if attempt.failure:
                failed[picks] = attempt
            elif (build := attempt.result) and build.fingerprint.graph not in shapes:
                shapes[build.fingerprint.graph] = picks
                build.variant = Variant(first.fingerprint.graph, f"with `{self._spelt(picks)}`")
                self._found.keep(build, None, self._label)
                waiting += (fresh := [it for it in self._neighbours(picks) if it not in seen])
                seen.update(fresh)
        shaping = {name for picks in shapes.values() for name in self._changed(picks)}
        notes = [each for picks in failed for each in self._report(failed[picks], picks, shaping)]
        if len(shapes) > 1:
            self._replace_guesses(first, set(shapes))
            notes += [_TOO_MANY] * bool(waiting)
        for build in self._found.apps:
            build.notes += notes if build.fingerprint.graph == first.fingerprint.graph else []

    def _build(self, picks: _Picks) -> LoadAttempt:
        chosen = {flag.name: flag.values[pick] for flag, pick in zip(self._flags, picks)}
        return self._runner.enter(self._name, self._label, {**self._given, **chosen})

    def _neighbours(self, picks: _Picks) -> Iterator[_Picks]:
        for place, flag in enumerate(self._flags):
            for pick in range(1, len(flag.values)) if picks[place] == 0 else ():
                yield (*picks[:place], pick, *picks[place + 1 :])

    def _report(
        self, attempt: LoadAttempt, picks: _Picks, shaping: set[str]
    ) -> Iterator[Diagnostic]:
        """Its own code may refuse a choice, or need more for it. The framework must not refuse."""
        assert attempt.failure is not None
        if attempt.is_refused_wiring:
            cause = f"with `{self._spelt(picks)}`: {attempt.failure.message}"
            self._found.failures.append(replace(attempt.failure, message=cause))
        elif shaping.issuperset(changed := self._changed(picks)) or any(
            is_shaped_by(each.node, changed) for each in self._builders
        ):
            self._found.refusals.append(Refusal(attempt.failure, frozenset()))  # For the remedies.
            way, cause = self._spelt(picks), attempt.failure.message
            yield note("unbuilt-shape", f"It is not checked with `{way}`, which fails: {cause}.")

    def _changed(self, picks: _Picks) -> list[str]:
        return [flag.name for flag, pick in zip(self._flags, picks) if pick]

    def _replace_guesses(self, first: Build, graphs: set[Hashable]) -> None:
        """A stand-in for a flag gave one of these shapes, which a real value has now given too."""
        names, apps = {flag.name for flag in self._flags}, self._found.apps
        own = [it for it in apps if not it.variant and it.fingerprint.graph in graphs]
        guesses = [build for build in own if not names.isdisjoint(build.made_up)]
        if guesses == own:
            first.named = any(build.named for build in guesses)
            for build in guesses:
                del apps[build]
            self._found.keep(first, self._name, self._label)

    def _spelt(self, picks: _Picks) -> str:
        changed = ((flag.name, flag.values[pick]) for flag, pick in zip(self._flags, picks) if pick)
        return ", ".join(f"{name}={_spelt(value)}" for name, value in changed)


def _flags(factory: Callable[..., Any], given: Mapping[str, Any]) -> Iterator[_Flag]:
    for parameter in factories.named_parameters(factory):
        values = _values(shape_for(factories.annotation(parameter, factory)))
        values = values or _values(shape_for(type(parameter.default)))
        present = given.get(parameter.name, parameter.default)
        first = [] if present is parameter.empty or is_stand_in(present) else [present]
        if len(values) > 1:
            yield _Flag(parameter.name, (*first, *(each for each in values if each not in first)))


def _values(shape: Shape) -> tuple[Any, ...]:
    if shape.choices or shape.options:
        return shape.choices or tuple(value for each in shape.options for value in _values(each))
    return (False, True) if shape.cls is bool else ()


def _spelt(value: Any) -> str:
    return f"{type(value).__name__}.{value.name}" if isinstance(value, enum.Enum) else repr(value)
