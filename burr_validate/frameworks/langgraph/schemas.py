"""What a LangGraph graph's schemas say about its keys, and what each function sees of them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, get_origin

from burr_validate.frameworks.langgraph import versions
from burr_validate.frameworks.langgraph.channels import Channel, Reducer, channel_of
from burr_validate.frameworks.langgraph.construction import construction
from burr_validate.frameworks.langgraph.conversion import converted
from burr_validate.interpreter.api import Record, View, choices_of, field_defaults, unknown_of
from burr_validate.model.workflow import Hazard
from burr_validate.project.files import Sources
from burr_validate.terms.logic import spread
from burr_validate.terms.names import PayloadKey
from burr_validate.terms.stand_in import StandIn, is_stand_in
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, TRUE, Term, const, key, lost, symbol

ROOT = "__root__"  # The one channel of a graph whose state has no fields.
_KEYLESS = (list, tuple, set, str, int, float, bool)


class Payload(Mapping[str, Term]):
    """What a node that is sent a payload sees: keys of its own. It notes which are asked for."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.asked: dict[str, Term] = {}

    def __getitem__(self, name: str) -> Term:
        return self.asked.setdefault(name, key(PayloadKey(name, self.owner)))

    def __iter__(self) -> Iterator[str]:
        return iter(self.asked)

    def __len__(self) -> int:
        return len(self.asked)


class _Inherited(Mapping[str, Term]):
    """The keys that only a stubbed schema could declare. LangGraph itself may change them."""

    def __init__(self, declared: Collection[str]) -> None:
        self._declared = declared

    def __getitem__(self, name: str) -> Term:
        if name in self._declared:
            raise KeyError(name)
        return lost()

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _is_made_up(schema: Any) -> bool:
    if not isinstance(schema, type):
        return is_stand_in(schema)
    # Beside a model or a TypedDict, a stub is among the bases only as they were written.
    bases = (*schema.__bases__, *vars(schema).get("__orig_bases__", ()))
    return schema is StandIn or any(map(_is_made_up, bases))


class Schemas:
    def __init__(self, graph: Any, sources: Sources) -> None:
        self.graph = graph
        self._sources = sources
        self._states: dict[Any, Record | None] = {}
        self._hazards: dict[Any, list[Hazard]] = {}
        self.channels: Mapping[str, Channel] = {
            name: channel_of(live, sources) for name, live in graph.channels.items()
        }
        self.reducers: dict[str, Reducer] = {
            name: channel.reduce for name, channel in self.channels.items() if channel.reduce
        }
        self.adding = frozenset(name for name, each in self.channels.items() if each.adds)
        self.unsaved = frozenset(name for name, each in self.channels.items() if not each.saved)
        self.message_lists = frozenset(
            name
            for name, each in self.channels.items()
            if each.merges_messages and each.empty.kind is list
        )
        root = self.channels.get(ROOT)
        # A schema that is a stand-in, or extends one, has keys and reducers that are not known.
        self.is_partial = any(map(_is_made_up, graph.schemas))
        self.is_root = root is not None and not self.is_partial
        self.takes_any_key = self.is_root or self.is_partial
        # The state is one value, such as a list of messages, that has no keys to miss.
        self.is_keyless = root is not None and (
            root.merges_messages
            or root.empty.kind in _KEYLESS
            or (get_origin(self.type_of(ROOT)) or self.type_of(ROOT)) in _KEYLESS
        )
        # Beside the keys of a node's own schema, no node's update reaches a plain dict.
        is_mixed = self.is_root and len(self.channels) > 1
        self.is_opaque = self.is_root and (self.is_keyless or ROOT in self.reducers or is_mixed)

    def type_of(self, name: str) -> Any:
        return getattr(self.graph.channels.get(name), "typ", None)

    def keys_of(self, schema: Any) -> list[str]:
        names = self.graph.schemas[schema]
        return [name for name in names if name in self.channels and name != ROOT]

    def state(self, schema: Any, also: Collection[str] = ()) -> Record | None:
        """The state as a function with this schema is given it. None if it has no known keys."""
        if schema not in self._states:
            self._states[schema] = None if self.is_opaque else self._state(schema)
        record = self._states[schema]
        if record and record.style == "dict" and record.view and any(map(record.view.hides, also)):
            visible = frozenset((*(record.view.visible or ()), *also))
            return record._replace(view=record.view._replace(visible=visible))
        return record

    def _state(self, schema: Any) -> Record | None:
        if self.takes_any_key:
            inherited = _Inherited(self.channels) if self.is_partial else {}
            return Record("dict", {}, View(None, inherited), TRUE)
        names = self.graph.schemas[schema]
        managed = {name: symbol() for name in names if name in self.graph.managed}
        if not versions.is_built(schema, list(names)):
            return Record("dict", {}, View(frozenset(names), managed), TRUE)
        if field_defaults(schema) is None:
            return None
        view, hazards = construction(schema, self._sources)
        self._hazards[schema] = [each for each in hazards if each.key not in managed]
        private = {name: symbol() for name in getattr(schema, "__private_attributes__", ())}
        view = View(
            frozenset((*(view.visible or ()), *private)), {**view.special, **private, **managed}
        )
        return Record("model", {}, view, TRUE, cls=schema)

    def entry_hazards(self, state: Record | None) -> list[Hazard]:
        """What can go wrong as the state is built, before a function is called with it."""
        if state is None or state.view is None or isinstance(state.view.special, Payload):
            return []
        return self._hazards.get(state.cls, [])

    def defaults(self) -> dict[str, Term]:
        """The empty values that reducers start with."""
        return {
            name: each.empty for name, each in self.channels.items() if each.empty is not ABSENT
        }

    def choices(self, name: str) -> list[Term]:
        """The values of a key that is declared as a `Literal` or an enum."""
        return [const(each) for each in choices_of(self.type_of(name)) or ()]

    def unknown(self, name: str, origin: Origin = Origin.OPAQUE) -> Term:
        """A value from outside, of the key's type where that has only a few values."""
        annotation = self.type_of(name)
        is_few = annotation is bool or choices_of(annotation) is not None
        return unknown_of(annotation if is_few else None, origin)

    def as_read(self, name: str, value: Term) -> Term:
        """A value that is written, as the nodes see it once a pydantic state has taken it in."""
        return converted(value, self.graph.state_schema, name, name in self.reducers)

    def narrowed(self, name: str, value: Term) -> Term:
        def narrow(option: Term) -> Term:
            if option.op not in ("symbol", "call", "attr", "item") or option.kind or option.keys:
                return option
            if not option.flags or name in self.reducers or choices_of(self.type_of(name)) is None:
                return option
            return self.unknown(name)

        return spread(value, narrow)
