"""`[tool.burr-validate]` in pyproject.toml."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.config.options import OPTIONS, Takes, anchored, normalised
from burr_validate.project.documents import read_document
from burr_validate.project.layout import shown
from burr_validate.support.errors import UsageError
from burr_validate.support.spelling import Speller

MAX_SECONDS = 86_400
FAIL_ON = ("error", "warning", "unchecked")  # Each is stricter than the one before.


class _Kind(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]
    is_secret: bool = False


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def is_seconds(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value <= MAX_SECONDS


def _table_of(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda table: isinstance(table, dict) and all(map(accepts, table.values()))


_NAMES = _Kind("a list of strings", _is_names)
_TEXT = _Kind("a string", lambda value: isinstance(value, str))
_TABLE = _Kind("a table", lambda value: isinstance(value, dict))
_FLAG = _Kind("true or false", lambda value: isinstance(value, bool))
_KINDS = {Takes.NAMES: _NAMES, Takes.LEVELS: _TABLE, Takes.STORE: _TEXT._replace(is_secret=True)}

_OPTIONS = {
    name.replace("_", "-"): _KINDS.get(option.takes, _TEXT) for name, option in OPTIONS.items()
}
_OF_APP = {**_OPTIONS, "arguments": _TABLE}
_OF_COMMAND = {
    "targets": _NAMES,
    "exclude": _NAMES,
    "notebooks": _FLAG,
    "stub-missing-imports": _FLAG,
    "env": _Kind("a table of strings", _table_of(_TEXT.accepts), is_secret=True),
    "timeout": _Kind(f"a number of seconds, above 0 and at most {MAX_SECONDS}", is_seconds),
    "fail-on": _Kind('"error", "warning" or "unchecked"', lambda value: value in FAIL_ON),
    "baseline": _TEXT,
    "per-file-ignores": _Kind("a table of lists of rules", _table_of(_is_names)),
}
_OF_PROJECT = {**_OPTIONS, **_OF_COMMAND, "apps": _TABLE}


@dataclass(frozen=True)
class Settings:
    folder: Path  # Paths in the settings start here.
    targets: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    notebooks: bool = False
    stub_missing_imports: bool = False
    env: dict[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 60
    fail_on: str = "error"
    baseline: str | None = None
    per_file_ignores: dict[str, list[str]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    # Each target's options, and its factory's arguments.
    apps: dict[str, tuple[dict[str, Any], dict[str, Any]]] = field(default_factory=dict)


def load_settings(start: Path) -> Settings:
    """Those of the nearest pyproject.toml that has any, looking no higher than the repository."""
    for folder in (start, *start.parents):
        if (file := folder / "pyproject.toml").is_file():
            import tomllib

            tools = read_document(file, tomllib.loads).get("tool")
            if isinstance(tools, dict) and "burr_validate" in tools:
                raise UsageError(f"{shown(file)}: [tool.burr_validate] is [tool.burr-validate]")
            if isinstance(tools, dict) and "burr-validate" in tools:
                return _settings(file, tools["burr-validate"])
        if (folder / ".git").exists():
            break
    return Settings(start)


def _settings(file: Path, table: Any) -> Settings:
    faults = _faults("tool.burr-validate", table, _OF_PROJECT)
    apps = table.get("apps") if isinstance(table, dict) else None
    apps = apps if isinstance(apps, dict) else {}
    for target, app in apps.items():
        faults += _faults(f'tool.burr-validate.apps."{target}"', app, _OF_APP)
    if faults:
        raise UsageError(f"{shown(file)}: {'; '.join(faults)}")
    return Settings(
        file.parent,
        options=_options(table, file.parent),
        apps={t: (_options(app, file.parent), app.get("arguments", {})) for t, app in apps.items()},
        **{name.replace("-", "_"): table[name] for name in _OF_COMMAND if name in table},
    )


def _faults(where: str, table: Any, known: Mapping[str, _Kind]) -> list[str]:
    if not isinstance(table, dict):
        return [f"`{where}` must be a table"]
    faults = []
    for name, value in table.items():
        if name not in known:
            hint = Speller(known).hint(name) or f" (the settings are {', '.join(sorted(known))})"
            faults.append(f"unknown setting `{name}` in [{where}]{hint}")
        elif not known[name].accepts(value):
            given = "" if known[name].is_secret else f", not {value!r:.60}"
            faults.append(f"`{name}` in [{where}] must be {known[name].description}{given}")
        else:
            faults += [f"`{name}` in [{where}]: {fault}" for fault in rule_faults(name, value)]
    return faults


def rule_faults(setting: str, value: Any) -> list[str]:
    """What is wrong with the rules and levels that a setting names."""
    parts: Iterable[Mapping[str, Any]] = ()
    if setting == "severity":
        parts = ({setting: {rule: level}} for rule, level in value.items())
    elif setting in ("ignore", "per-file-ignores"):
        lists = [value] if setting == "ignore" else value.values()
        parts = ({"ignore": [rule]} for rules in lists for rule in rules)
    faults = []
    for part in parts:
        try:
            normalised(part)
        except ValueError as error:
            faults.append(str(error))
    return faults


def _options(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    options = {name.replace("-", "_"): table[name] for name in _OPTIONS if name in table}
    return {name: anchored(name, value, folder) for name, value in options.items()}
