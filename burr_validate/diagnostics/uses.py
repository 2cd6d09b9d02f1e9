"""The places that name a state key or a step."""

from enum import StrEnum
from typing import NamedTuple

from burr_validate.diagnostics.span import Edit, Span


class Namespace(StrEnum):
    """A key and a step may have one name, and are still two things."""

    KEY = "key"
    STEP = "step"


class UseKind(StrEnum):
    DECLARE = "declare"
    WRITE = "write"
    READ = "read"
    MENTION = "mention"


class Spelling(NamedTuple):
    """The text that gives a use its name. A rename puts the new name there.

    It is mostly the name alone. A step that is named after its function has no such text, so
    `before` and `after` hold the code that gives it a name of its own.
    """

    span: Span
    is_identifier: bool = False
    before: str = ""
    after: str = ""
    also: tuple[Edit, ...] = ()  # What that code needs elsewhere.

    def edits(self, name: str) -> list[Edit]:
        return [Edit(self.span, self.before + name + self.after), *self.also]


class Use(NamedTuple):
    """Its `span` is the name's own text, or the constant or function that stands for it.

    With neither spellings nor an obstacle, a rename rightly leaves it as it is.
    """

    name: str
    namespace: Namespace
    kind: UseKind
    span: Span
    action: str | None = None  # The step in whose body, declaration or router it stands.
    spellings: tuple[Spelling, ...] = ()  # For a constant, that is its definition.
    obstacle: str = ""  # Why it cannot be edited, as the end of a sentence.
    type: str = ""  # Of a declared key, as it is written.


class UnreadCode(NamedTuple):
    """Code that may use names in ways that no `Use` shows."""

    span: Span | None
    action: str | None
    namespace: Namespace
    reason: str  # A sentence without its full stop.
    names: tuple[str, ...] | None = None  # Those that it may use. None for any.


class AppUses(NamedTuple):
    found: tuple[Use, ...] = ()
    unread: tuple[UnreadCode, ...] = ()
    is_saved: bool = False  # Runs may have been saved under these names.
