"""`[tool.burr-validate]` in pyproject.toml."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from burr_validate.errors import UsageError
from burr_validate.options import OPTIONS, Takes
from burr_validate.spelling import Speller
from burr_validate.syntax.layout import shown

MAX_BYTES = 1_000_000
MAX_SECONDS = 86_400


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def is_seconds(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value <= MAX_SECONDS


_Kind = tuple[str, Callable[[Any], bool]]
_NAMES: _Kind = ("a list of strings", _is_names)
_TEXT: _Kind = ("a string", lambda value: isinstance(value, str))
_TABLE: _Kind = ("a table", lambda value: isinstance(value, dict))

# The options of `check`, by their names there but with hyphens.
_OPTIONS = {
    name.replace("_", "-"): _NAMES if option.takes is Takes.NAMES else _TEXT
    for name, option in OPTIONS.items()
}
_OF_APP = {**_OPTIONS, "arguments": _TABLE}
_OF_PROJECT: dict[str, _Kind] = {
    **_OPTIONS,
    "targets": _NAMES,
    "exclude": _NAMES,
    "stub-missing-imports": ("true or false", lambda value: isinstance(value, bool)),
    "timeout": (f"a number of seconds, above 0 and at most {MAX_SECONDS}", is_seconds),
    "fail-on": ('"error" or "warning"', lambda value: value in ("error", "warning")),
    "apps": _TABLE,
}


@dataclass(frozen=True)
class Settings:
    folder: Path  # Paths in the settings start here.
    targets: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    stub_missing_imports: bool = False
    timeout: float = 60
    fail_on: str = "error"
    options: dict[str, Any] = field(default_factory=dict)
    # Each target's options, and its factory's arguments.
    apps: dict[str, tuple[dict[str, Any], dict[str, Any]]] = field(default_factory=dict)


def read_document(file: Path, parse: Callable[[str], Any]) -> Any:
    """A small file that a user wrote, parsed."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        return parse(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        cause = "it is not UTF-8; save it as UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except (OSError, ValueError) as error:
        cause = str(error)
    raise UsageError(f"{shown(file)} cannot be read: {cause}")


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
    plain = ("targets", "exclude", "stub-missing-imports", "timeout", "fail-on")
    return Settings(
        file.parent,
        options=_options(table, file.parent),
        apps={t: (_options(app, file.parent), app.get("arguments", {})) for t, app in apps.items()},
        **{name.replace("-", "_"): table[name] for name in plain if name in table},
    )


def _faults(where: str, table: Any, known: Mapping[str, _Kind]) -> list[str]:
    if not isinstance(table, dict):
        return [f"`{where}` must be a table"]
    faults = []
    for name, value in table.items():
        if name not in known:
            hint = Speller(known).hint(name) or f" (the settings are {', '.join(sorted(known))})"
            faults.append(f"unknown setting `{name}` in [{where}]{hint}")
        elif not known[name][1](value):
            faults.append(f"`{name}` in [{where}] must be {known[name][0]}, not {value!r:.60}")
        elif name == "ignore":
            faults += [f"`ignore` in [{where}]: {fault}" for fault in unknown_rules(value)]
    return faults


def unknown_rules(names: list[str]) -> list[str]:
    """What is wrong with each name that is no rule."""
    from burr_validate.rules.catalog import require_rule

    faults = []
    for name in names:
        try:
            require_rule(name)
        except ValueError as error:
            faults.append(str(error))
    return faults


def _options(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    options = {name.replace("-", "_"): table[name] for name in _OPTIONS if name in table}
    if "contract" in options:
        options["contract"] = str(folder / options["contract"])
    return options
