"""The one record for everything that a check tells the user."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from burr_validate.diagnostics.span import Edit, Span

Severity = Literal["error", "warning"]
Kind = Literal[
    "error",  # A failure or a silent loss that a run can really meet.
    "warning",  # It works, and is very likely not what was meant.
    "unchecked",  # Code that could not be read, or a failure that could not be proved.
    "note",  # Something that the user can act on.
    "detail",  # A note that asks for nothing. The text report shows it only with --verbose.
    "skipped",  # An app that was passed over, in a run that can still pass.
    "failure",  # A target that could not be checked.
]

# The codes of the notes that say whether a store or a snapshot is the app's own.
COMPARED = "saved-runs"
FOREIGN = "foreign-runs"  # Its subject is the reason.


class Hop(NamedTuple):
    """An action on a problem's path, with the condition that led to it ("" if there is none)."""

    action: str
    condition: str = ""
    location: Span | None = None


class Respelling(NamedTuple):
    """A name in the problem's span that is a near miss of a known one."""

    wrong: str
    right: str


class Repair(NamedTuple):
    """Edits that mend a problem. Safe ones cannot change a run that works."""

    edits: tuple[Edit, ...]
    is_safe: bool
    digest: str  # Of the text that they were made for.


@dataclass(frozen=True)
class Diagnostic:
    code: str  # The rule that found it, or that could not decide. Otherwise, a name for its kind.
    kind: Kind
    message: str  # With `arguments` or `option`, a template for `text`.
    span: Span | None = None
    action: str = ""
    keys: tuple[str, ...] = ()
    fix: str = ""
    note: str = ""
    hops: tuple[Hop, ...] = ()  # The way from the entrypoint to the failure.
    related: tuple[Hop, ...] = ()  # Further actions involved, such as the writers that it skips.
    subject: str = ""  # What tells it from its like in one action, such as a transition's target.
    arguments: tuple[str, ...] = ()  # The names that a note lists. Like notes unite theirs.
    option: str = ""  # The option that would settle it: an argument of `check`, or its flag.
    respelling: Respelling | None = None
    repair: Repair | None = None
    source: str = ""  # The line that it is reported at.

    @property
    def is_problem(self) -> bool:
        return self.kind in ("error", "warning")

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(hop.action for hop in self.hops)

    @property
    def text(self) -> str:
        """The message, with `{names}` and `{option}` filled in."""
        if not (self.arguments or self.option):
            return self.message
        names = ", ".join(f"`{name}`" for name in self.arguments)
        return self.message.format(names=names, option=f"`{self.option}`")


def note(code: str, message: str, names: Iterable[str] = (), *, option: str = "") -> Diagnostic:
    """Whole sentences. With `names` or `option`, the user's own words go in `names` alone."""
    return Diagnostic(code, "note", message, arguments=tuple(names), option=option)


def detail(code: str, message: str, names: Iterable[str] = (), *, option: str = "") -> Diagnostic:
    """As `note`, for what the user need not act on."""
    return Diagnostic(code, "detail", message, arguments=tuple(names), option=option)


def of_kind(diagnostics: Iterable[Diagnostic], *kinds: Kind) -> list[Diagnostic]:
    return [each for each in diagnostics if each.kind in kinds]
