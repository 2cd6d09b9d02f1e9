"""Records: dicts, models and states whose keys are known one by one."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.logic import choose
from burr_validate.terms.term import ABSENT, FALSE, TRUE, Term, key, lost

Style = Literal["dict", "immutable", "model"]


class View(NamedTuple):
    """What a function sees of the state."""

    visible: Collection[str] | None = None  # None means every key.
    special: Mapping[str, Term] = {}  # Keys that it sees as something else, such as a default.
    of_task: bool = False  # It is not the step's own state, but what a sub-graph made of that.

    def hides(self, name: str) -> bool:
        return self.visible is not None and name not in self.visible

    def value(self, name: Any) -> Term:
        if not isinstance(name, str) or self.hides(name):
            return ABSENT
        # A member of a string enum is the same key as its value.
        name = name if type(name) is str else str.__str__(name)
        return self.special.get(name) or key(name)


class Record(NamedTuple):
    """Never changed: a write makes a new one. An entry whose value is ABSENT is deleted."""

    style: Style
    entries: Mapping[Any, Term] = {}
    view: View | None = None
    shared: Term = FALSE  # When keys without an entry show the view.
    open: Term = FALSE  # When keys without an entry may hold anything.
    places: Mapping[Any, Span | None] = {}  # Where each entry was written.
    lineage: frozenset[int] = frozenset()  # The updates that it carries, by number.
    cls: type | None = None
    escaped: bool = False  # Unread code has had it, and may have added to it.
    # For an object's `__dict__`: the heap cells of this dict and of that object.
    mirror: tuple[int, int] | None = None
    base: Term | None = None  # Of an open one: the unknown dict that all its other keys come from.

    def value(self, name: Any) -> Term:
        found = self.entries.get(name)
        if found is not None:
            return found
        found = ABSENT if self.view is None else self.view.value(name)
        if self.shared is not TRUE:
            found = choose(self.shared, found, ABSENT)
        if self.open is not FALSE:
            found = choose(self.open, choose(lost(bool), lost(), found), found)
        return found

    def behind(self, name: Any) -> Term | None:
        """The unknown dict in which a key is to be looked for, if it is not among the entries."""
        is_plain = self.open is TRUE and not self.escaped and name not in self.entries
        return self.base if is_plain else None

    @property
    def closed(self) -> bool:
        """Whether its entries are all that it has."""
        return self.shared is FALSE and self.open is FALSE

    def written(self, entries: Mapping[Any, Term], place: Span | None) -> "Record":
        style, old, view, shared, opens, places, *rest = self
        places = {**places, **dict.fromkeys(entries, place)}
        entries = {**old, **entries}
        return tuple.__new__(Record, (style, entries, view, shared, opens, places, *rest))

    def opened(self) -> "Record":
        """After a write of keys that cannot be named."""
        entries = {name: choose(lost(bool), lost(), old) for name, old in self.entries.items()}
        return self._replace(entries=entries, open=TRUE, base=None)

    def thinned(self) -> "Record":
        """After the removal of keys that cannot be named."""
        entries = {name: choose(lost(bool), old, ABSENT) for name, old in self.entries.items()}
        return self._replace(
            entries=entries, shared=choose(self.shared, lost(bool), FALSE), base=None
        )

    def updated(self, other: "Record", place: Span | None) -> "Record":
        """As `dict.update`."""
        result = self if other.open is FALSE else self.opened()
        names = list(other.entries)
        if other.shared is not FALSE:
            names += [name for name in self.entries if name not in other.entries]
            shared = choose(other.shared, TRUE, self.shared)
            result = result._replace(view=other.view, shared=shared)
        entries = {name: shadow(other.value(name), result.value(name)) for name in names}
        result = result.written(entries, place)
        return result._replace(
            places={**result.places, **other.places},
            lineage=self.lineage | other.lineage,
            escaped=self.escaped or other.escaped,
            base=other.base if self.closed and not self.entries else result.base,
        )


def shadow(value: Term, fallback: Term) -> Term:
    """The value, or the fallback where the value is absent."""
    if value is ABSENT:
        return fallback
    if value.op == "ite":
        return choose(value.args[0], *(shadow(arg, fallback) for arg in value.args[1:]))
    if value.op == "key" and fallback is not ABSENT and fallback != value:
        return choose(is_absent(value), fallback, value)
    return value


def blend(first: Record, second: Record, pick: Callable[[Term, Term], Term]) -> Record:
    """One record that stands for either. `pick` does the same for two values."""
    entries = {
        name: pick(first.value(name), second.value(name))
        for name in {**first.entries, **second.entries}
    }
    return Record(
        first.style,
        entries,
        first.view or second.view,
        pick(first.shared, second.shared),
        pick(first.open, second.open),
        {**second.places, **first.places},
        first.lineage | second.lineage,
        first.cls,
        first.escaped or second.escaped,
        first.mirror,
        first.base if first.base == second.base else None,
    )
