"""The one record for everything that a check tells the user."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from burr_validate.diagnostics.graph import Arrow
from burr_validate.diagnostics.span import Edit, Span

Severity = Literal["error", "warning"]
Kind = Literal[
    "error",  # A failure or a silent loss that a run can really meet.
    "warning",  # It works, and is very likely not what was meant.
    "unchecked",  # Code that could not be read, or a failure that could not be proved.
    "note",  # Something that the user can act on.
    "detail",  # A note that asks for nothing. The text report shows it only with --verbose.
    "failure",  # A target that could not be checked.
]

# The codes of the notes that say whether a store or a snapshot is the app's own.
COMPARED = "saved-runs"
FOREIGN = "foreign-runs"  # Its subject is the reason.
UNKNOWN_KEYS = "unknown-keys"  # That of a note which says that any key may be there at the start.


class Hop(NamedTuple):
    """An action on a problem's path, with the condition that led to it ("" if there is none)."""

    action: str
    condition: str = ""
    location: Span | None = None
    within: tuple[str, ...] = ()  # The actions whose sub-graphs hold it, the outermost first.


class Respelling(NamedTuple):
    """A name in the problem's span that is a near miss of a known one."""

    wrong: str
    right: str


class Repair(NamedTuple):
    """Edits that mend a problem. Safe ones cannot change a run that works."""

    edits: tuple[Edit, ...]
    is_safe: bool
    digest: str  # Of the text that they were made for.


class Effect(NamedTuple):
    """What one mistake does to a run, and another problem may only be a symptom of."""

    what: Literal[
        "unwritten",  # A key lacks a write that was meant for it.
        "undeclared",  # A key is in no schema.
        "untested",  # A key gets a value that is a near miss of one that is tested for.
        "unrouted",  # A step's router gives a label that leads nowhere.
        "unreached",  # A step is cut off by a misspelt name.
    ]
    name: str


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
    effects: tuple[Effect, ...] = ()
    premises: tuple[Effect, ...] = ()  # If other problems have all these effects, it is left out.
    respelling: Respelling | None = None
    repair: Repair | None = None
    target: str = ""  # For a failure, what could not be checked.
    source: str = ""  # The line that it is reported at.
    # Where `span` was found by a search of the wiring, the action's own place. Stored fingerprints
    # and suppression comments know the problem by that.
    anchor: Span | None = None
    transition: Arrow | None = None  # The one at fault, if its framework keeps no place for it.

    @property
    def is_problem(self) -> bool:
        return self.kind in ("error", "warning")

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(hop.action for hop in self.hops)

    @property
    def identity(self) -> Hashable:
        """The same for one mistake, whichever app or path shows it."""
        text = "" if self.keys and self.span else self.text
        return self.code, self.action, self.keys, self.span, self.subject, text

    @property
    def text(self) -> str:
        return self.worded(None)

    def worded(self, most_names: int | None) -> str:
        """The message, with `{names}` and `{option}` filled in."""
        if not (self.arguments or self.option):
            return self.message
        names = [f"`{name}`" for name in self.arguments[:most_names]]
        more = f" and {rest} more" if (rest := len(self.arguments) - len(names)) else ""
        return self.message.format(names=", ".join(names) + more, option=f"`{self.option}`")

    def causes_among(self, problems: Iterable["Diagnostic"]) -> list["Diagnostic"]:
        """Those that together explain it. Beside other writers, a lost one must be on its path."""
        causes = [
            each
            for each in (problems if self.premises else ())
            if not set(each.effects).isdisjoint(self.premises)
            and (not self.related or each.action in self.path)
        ]
        explained = {effect for cause in causes for effect in cause.effects}
        return causes if explained.issuperset(self.premises) else []


def note(code: str, message: str, names: Iterable[str] = (), *, option: str = "") -> Diagnostic:
    """Whole sentences. With `names` or `option`, the user's own words go in `names` alone."""
    return Diagnostic(code, "note", message, arguments=tuple(names), option=option)


def detail(code: str, message: str, names: Iterable[str] = (), *, option: str = "") -> Diagnostic:
    """As `note`, for what the user need not act on."""
    return Diagnostic(code, "detail", message, arguments=tuple(names), option=option)


def not_checked(target: str, cause: str, hint: str, span: Span | None = None) -> Diagnostic:
    """A failure: why a target could not be checked, and what to try."""
    return Diagnostic("not-checked", "failure", cause, span, fix=hint, target=target)


def of_kind(diagnostics: Iterable[Diagnostic], *kinds: Kind) -> list[Diagnostic]:
    return [each for each in diagnostics if each.kind in kinds]
