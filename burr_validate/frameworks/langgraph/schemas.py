"""What a LangGraph graph's schemas and channels say about its keys."""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin

from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Overlay,
    Record,
    View,
    attempt,
    choices_of,
    freeze,
    unknown_of,
)
from burr_validate.interpreter.libraries.annotations import expectation, kind_of, model_expectations
from burr_validate.interpreter.libraries.constructors import field_defaults
from burr_validate.interpreter.libraries.models import model_view
from burr_validate.model.workflow import Expectation
from burr_validate.syntax.files import Sources
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose, spread
from burr_validate.terms.names import PayloadKey
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import NONE, TRUE, Term, key, lift, lost, symbol
from langgraph.channels.base import BaseChannel
from langgraph.channels.binop import BinaryOperatorAggregate
from langgraph.channels.last_value import LastValue
from langgraph.graph.message import add_messages

ROOT = "__root__"  # The one channel of a graph whose state has no fields.
_ADDING = (operator.add, operator.iadd, operator.concat)

Reducer = Callable[[Term, Term], Term]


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


class Schemas:
    def __init__(self, graph: Any, sources: Sources) -> None:
        self._graph = graph
        self._sources = sources
        self._states: dict[Any, Record] = {}
        self.channels: Mapping[str, Any] = graph.channels
        self.is_root = ROOT in self.channels
        self.is_opaque = self.is_root and not isinstance(self.channels[ROOT], LastValue)
        self.reducers: dict[str, Reducer] = {
            name: self._reducer(channel)
            for name, channel in self.channels.items()
            if not isinstance(channel, LastValue)
        }
        self.adding = frozenset(
            name
            for name in self.reducers
            if any(getattr(self.channels[name], "operator", None) is each for each in _ADDING)
        )

    def keys_of(self, schema: Any) -> list[str]:
        return [name for name in self._graph.schemas[schema] if name in self.channels]

    def state(self, schema: Any, also: Collection[str] = ()) -> Record:
        """The state as a function with this schema is given it."""
        record = self._states.get(schema)
        if record is None:
            record = self._states[schema] = self._state(schema)
        if record.style == "dict" and record.view and any(map(record.view.hides, also)):
            visible = frozenset((*(record.view.visible or ()), *also))
            return record._replace(view=record.view._replace(visible=visible))
        return record

    def _state(self, schema: Any) -> Record:
        if self.is_root:
            return Record("dict", {}, View(), TRUE)
        names = self._graph.schemas[schema]
        managed = {name: symbol() for name in names if name in self._graph.managed}
        if field_defaults(schema) is None:
            return Record("dict", {}, View(frozenset(names), managed), TRUE)
        view = model_view(schema)
        return Record(
            "model", {}, view._replace(special={**view.special, **managed}), TRUE, cls=schema
        )

    def defaults(self) -> dict[str, Term]:
        """The empty values that reducers start with."""
        channels = ((name, self.channels[name]) for name in self.reducers)
        return {name: lift(each.get()) for name, each in channels if _has_value(each)}

    def unknown(self, name: str, origin: Origin = Origin.OPAQUE) -> Term:
        """A value from outside, of the key's type where that has only a few values."""
        annotation = getattr(self.channels.get(name), "typ", None)
        is_few = annotation is bool or choices_of(annotation) is not None
        return unknown_of(annotation if is_few else None, origin)

    def narrowed(self, name: str, value: Term) -> Term:
        def narrow(option: Term) -> Term:
            if option.op not in ("symbol", "call", "attr", "item") or option.kind or option.keys:
                return option
            annotation = getattr(self.channels.get(name), "typ", None)
            if not option.flags or name in self.reducers or choices_of(annotation) is None:
                return option
            return self.unknown(name)

        return spread(value, narrow)

    def _reducer(self, channel: Any) -> Reducer:
        function = getattr(channel, "operator", None)

        def reduce(old: Term, new: Term) -> Term:
            if any(function is each for each in _ADDING):
                result = algebra.add(old, new)
            elif function is add_messages or getattr(function, "func", None) is _ADD_MESSAGES:
                result = spread(new, lambda each: _with_messages(old, each))
            else:
                result = self._custom(function, old, new)
            return result if _has_value(channel) else choose(algebra.is_absent(old), new, result)

        return reduce

    def _custom(self, function: Any, old: Term, new: Term) -> Term:
        reader, found = Execution(self._sources, Overlay()), []
        call = Call([old, new], NO_KEYWORDS)
        attempt(lambda: found.append(freeze(reader, reader.result(function, call))))
        return found[0] if found and not reader.findings.gaps else lost()

    def expectations(self, readers: Mapping[str, Any]) -> dict[str, list[Expectation]]:
        """`readers` gives each node's schema."""
        found: dict[str, list[Expectation]] = {}
        state = self._graph.state_schema
        for name, each in model_expectations(state).items():
            found[name] = [each]
        for node, schema in readers.items():
            for name, each in model_expectations(schema).items() if schema is not state else ():
                found.setdefault(name, []).append(each._replace(reader=node))
        checked = {n for s in self._graph.schemas for n in getattr(s, "__pydantic_fields__", ())}
        for name, channel in self.channels.items():
            if name in self.reducers:  # It may take another type than its field's.
                found.pop(name, None)
                if (
                    name in self.adding
                    and kind_of(_plain(channel.typ)) is list
                    and _has_value(channel)
                ):
                    found[name] = [expectation(list, f"the reducer of {name}")]
            elif name not in checked and name != ROOT:
                found[name] = [_hint(expectation(channel.typ, state.__name__))]
        return found


_ADD_MESSAGES = getattr(add_messages, "__wrapped__", add_messages)


def _plain(annotation: Any) -> Any:
    while get_origin(annotation) in (Annotated, Required, NotRequired):
        annotation = get_args(annotation)[0]
    return annotation


def _has_value(channel: BaseChannel[Any, Any, Any]) -> bool:
    return isinstance(channel, BinaryOperatorAggregate) and channel.is_available()


def _hint(strict: Expectation) -> Expectation:
    """A type that nothing enforces. Such a key is often reset with None."""
    return strict._replace(
        rejects=lambda v: None if v is NONE else strict.rejects(v), enforced=False
    )


def _with_messages(old: Term, new: Term) -> Term:
    """`add_messages`: new messages are appended, and those that are there already are kept."""
    if new == old or (new.op == "touched" and new.args[0] == old):
        return old
    if new.op == "append":
        return algebra.append(_with_messages(old, new.args[0]), symbol())
    if new.op == "list":
        for item in new.args:
            old = lost(list) if item.op == "lost" else algebra.append(old, symbol())
        return old
    if new.op in ("dict", "tuple", "format", "const", "symbol", "call"):
        return algebra.append(old, symbol())
    return lost(list)
