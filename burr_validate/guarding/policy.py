"""Which fields decide about a key, in a graph and in its sub-graphs."""

from collections.abc import Callable, Collection, Container, Mapping
from typing import Any

from burr_validate.guarding.schema import Field, fields_in
from burr_validate.guarding.snapshots import Histories
from burr_validate.guarding.strict import Parsing
from burr_validate.guarding.watch import ActionWatch
from burr_validate.support.spelling import Speller


class FieldPolicy:
    """The rules of a whole graph: the fields that the user chose, or else the graph's own."""

    def __init__(
        self, chosen: Mapping[str, Field] | None, schemas: Collection[Any], allows_extra: bool
    ) -> None:
        self.histories = Histories()
        self._chosen = chosen
        self._allows_extra = allows_extra
        self._schemas = schemas
        self._own = fields_in(schemas, Parsing.TO_PARSE)
        self._read = len(schemas)
        # For each key of plain data that was met so far, a test that only says yes or no.
        self.quick: dict[str, Callable[..., bool]] = {}

    def _own_fields(self) -> Mapping[str, Field]:
        if self._read != len(self._schemas):  # A node that was added later brought a schema.
            self._own = fields_in(self._schemas, Parsing.TO_PARSE)
            self._read = len(self._schemas)
        return self._own

    def _known(self) -> Mapping[str, Field]:
        return self._own_fields() if self._chosen is None else self._chosen

    def fields(self, key: str) -> tuple[Field, ...] | None:
        """The fields that a key's value must satisfy. None for a key that is not allowed."""
        field = self._known().get(key)
        if field is None:
            return () if self._allows_extra else None
        if field.is_plain:
            self.quick[key] = field.validator.isinstance_python
        return (field,)

    def hint(self, key: str) -> str:
        return Speller(self._known()).hint(key)

    def watch(self, action: str) -> ActionWatch:
        return ActionWatch(action, self)

    def inside(
        self, schemas: Collection[Any], shared: Container[str], reduced: Container[str]
    ) -> "FieldPolicy":
        return _SubgraphRules(self, schemas, shared, reduced)


class _SubgraphRules(FieldPolicy):
    """A sub-graph's own fields, and its parent's for what it hands up.

    The parent would refuse such a value in the end, but the sub-graph's checkpoint would keep it.
    """

    def __init__(
        self,
        parent: FieldPolicy,
        schemas: Collection[Any],
        shared: Container[str],
        reduced: Container[str],
    ) -> None:
        # Where the user chose the keys that matter, a sub-graph's other keys do not.
        is_partial = parent._allows_extra and parent._chosen is not None
        super().__init__(parent._chosen, () if is_partial else schemas, parent._allows_extra)
        self.histories = parent.histories
        self._parent, self._shared, self._reduced = parent, shared, reduced

    def _known(self) -> Mapping[str, Field]:
        return self._own_fields()

    def fields(self, key: str) -> tuple[Field, ...] | None:
        if self._chosen and key in self._chosen and key not in self._reduced:
            return (self._chosen[key],)
        above = self._parent.fields(key) if key in self._shared else ()
        if above is None or not self._schemas:
            return above
        if (own := self._known().get(key)) is None:
            return above if self._allows_extra else None
        # Where the two types differ, the sub-graph may be keeping a draft under that key.
        return (own, *[field for field in above if own.expected in (field.expected, "Any")])
