"""The options of a check: one definition for Python, the command line and the settings."""

import enum
import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, cast, get_args

from burr_validate.support.spelling import Speller


class Takes(enum.Enum):
    NAMES = "a collection of names"
    ACTION = "the name of an action"
    FILE = "the path of a file"
    STORE = "a path, a URL or a live store"
    LEVELS = "a mapping from rules to levels"


# Among the flags of a request, it asks for the uses of each app's keys and steps.
WANTS_USES = "wants_uses"


class Draft(enum.Enum):
    """In place of a path: the command asks for a first contract, or for a snapshot."""

    WANTED = enum.auto()


class Option(NamedTuple):
    """How an option is given. Its setting has its name, with hyphens."""

    takes: Takes
    flag: str
    metavar: str
    help: str


Level = Literal["error", "warning", "off"]
Names = Iterable[str] | None
File = str | os.PathLike[str] | None


class BuildOptions(TypedDict, total=False):
    """None, like an option that is left out, means "not known"."""

    halt_after: Annotated[
        Names, Option(Takes.NAMES, "--halt-after", "ACTION", "a run stops after this action")
    ]
    halt_before: Annotated[
        Names, Option(Takes.NAMES, "--halt-before", "ACTION", "a run stops before this action")
    ]
    inputs: Annotated[
        Names, Option(Takes.NAMES, "--input", "NAME", "an input that the caller passes")
    ]
    initial_state_keys: Annotated[
        Names, Option(Takes.NAMES, "--initial-key", "KEY", "a key that the state has at the start")
    ]
    caller_writes: Annotated[
        Names, Option(Takes.NAMES, "--caller-writes", "KEY", "a key that the caller sets at a halt")
    ]
    ignore: Annotated[Names, Option(Takes.NAMES, "--ignore", "RULE", "leave this rule out")]
    severity: Annotated[
        Mapping[str, Level] | None,
        Option(Takes.LEVELS, "--severity", "RULE=LEVEL", "report a rule as error, warning or off"),
    ]
    entrypoint: Annotated[
        str | None,
        Option(Takes.ACTION, "--entrypoint", "ACTION", "the action that a run starts with"),
    ]
    contract: Annotated[
        File, Option(Takes.FILE, "--contract", "FILE", "hold the app to this workflow contract")
    ]


class Options(BuildOptions, total=False):
    """A build never looks at saved state, so only `check` takes these."""

    saved: Annotated[
        object,
        Option(
            Takes.STORE,
            "--saved",
            "SOURCE",
            "check the runs in this SQLite file or postgresql:// URL",
        ),
    ]
    against: Annotated[
        File,
        Option(
            Takes.FILE,
            "--against",
            "FILE",
            "check the runs that this snapshot's graph could have left",
        ),
    ]


OPTIONS: Mapping[str, Option] = {
    name: hint.__metadata__[0] for name, hint in Options.__annotations__.items()
}
_NameList = Literal[
    "halt_after", "halt_before", "inputs", "initial_state_keys", "caller_writes", "ignore"
]


def names(option: str, given: Iterable[str]) -> tuple[str, ...]:
    """An iterable of names as a tuple. A bare string would be read letter by letter."""
    if isinstance(given, (str, bytes)):
        raise TypeError(f"{option} takes a collection of names, not one string: use [{given!r}]")
    if not isinstance(given, Iterable):
        raise TypeError(f"{option} takes a collection of names, not {type(given).__name__}")
    return tuple(given)


def names_of(options: Options, option: _NameList) -> tuple[str, ...] | None:
    given = options.get(option)
    return None if given is None else tuple(given)


def normalised(options: Mapping[str, Any]) -> Options:
    """The options that were given, each checked or refused with its cause."""
    checked: dict[str, Any] = {}
    for option, value in options.items():
        if option not in OPTIONS:
            raise TypeError(f"`{option}` is no option of check{Speller(OPTIONS).hint(option)}")
        if value is None:
            continue
        takes = OPTIONS[option].takes
        if takes is Takes.NAMES:
            value = names(option, value)
            if odd := [name for name in value if not isinstance(name, str)]:
                raise TypeError(f"{option} takes names as strings, not {odd[0]!r}")
        elif takes is Takes.STORE:
            pass  # Only the app's framework can tell a live store.
        elif takes is Takes.LEVELS and isinstance(value, Mapping):
            value = _levels(value)
        elif takes is Takes.LEVELS or not isinstance(
            value, (str, os.PathLike, Draft) if takes is Takes.FILE else str
        ):
            raise TypeError(f"{option} takes {takes.value}, not {type(value).__name__}")
        checked[option] = value
    if checked.get("ignore"):
        from burr_validate.rules.catalog import require_rule

        for name in checked["ignore"]:
            require_rule(name)
    return cast(Options, checked)


def _levels(given: Mapping[str, Any]) -> dict[str, Any]:
    from burr_validate.rules.catalog import require_rule

    for rule, level in given.items():
        require_rule(rule)
        if level not in get_args(Level):
            hint = Speller(get_args(Level), cutoff=0.6).hint(str(level).lower())
            raise ValueError(f"{rule} can be error, warning or off, not {level!r}{hint}")
    return dict(given)


def anchored(option: str, value: Any, folder: os.PathLike[str]) -> Any:
    """A path made absolute, since the user's code may change the working folder."""
    if OPTIONS[option].takes not in (Takes.FILE, Takes.STORE) or "://" in value:
        return value
    return os.path.join(folder, value) if value else ""  # As from `--no-saved`.


def layered(*layers: Options) -> Options:
    """Later layers replace the options of earlier ones, but `ignore` and `severity` add up."""
    options: Options = {}
    for layer in layers:
        options |= layer
    options["ignore"] = [rule for layer in layers for rule in layer.get("ignore") or ()]
    options["severity"] = {
        rule: level for layer in layers for rule, level in (layer.get("severity") or {}).items()
    }
    return options
