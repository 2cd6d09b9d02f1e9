"""The types that a graph's schemas and reducers demand of what is written."""

import operator
from collections.abc import Callable, Iterator, Set, ValuesView

from burr_validate.frameworks.langgraph.schemas import ROOT, Schemas
from burr_validate.interpreter.api import expectation, model_expectations
from burr_validate.model.workflow import Expectation
from burr_validate.terms.functions import class_of
from burr_validate.terms.term import NONE, Term


def expectations(schemas: Schemas) -> dict[str, list[Expectation]]:
    graph, state = schemas.graph, schemas.graph.state_schema
    found = {name: [each] for name, each in model_expectations(state).items()}
    for node, spec in graph.nodes.items():
        if spec.input_schema is not state:
            for name, each in model_expectations(spec.input_schema).items():
                found.setdefault(name, []).append(each._replace(reader=node))
    checked = {n for s in graph.schemas for n in getattr(s, "__pydantic_fields__", ())}
    for name, channel in schemas.channels.items():
        if channel.reduce:  # It may take another type than its field's.
            found.pop(name, None)
            if channel.operator and channel.empty.kind is list:
                text = f"its reducer, `operator.{channel.operator.__name__}`, adds that to a list"
                found[name] = [Expectation(text, _unaddable(channel.operator), fix=_as_list)]
        elif name not in checked and name != ROOT:
            found[name] = [_hint(expectation(schemas.type_of(name), state.__name__))]
    return found


def _unaddable(adder: object) -> Callable[[Term], str | None]:
    def rejects(value: Term) -> str | None:
        cls = class_of(value)
        if cls is None or issubclass(cls, list) or issubclass(list, cls):
            return None
        if adder is operator.iadd and (hasattr(cls, "__iter__") or hasattr(cls, "__getitem__")):
            return None
        if cls.__module__ != "builtins" and hasattr(cls, "__radd__"):
            return None
        return repr(value.tag)[:60] if value.op == "const" else f"one `{cls.__name__}`"

    return rejects


def _as_list(value: Term) -> str:
    if value is NONE:
        return "write `[]`, or leave the key out, where there is nothing to add"
    if issubclass(class_of(value) or object, (tuple, range, Set, Iterator, ValuesView)):
        return "add its items with `list(value)`, or add it as one item with `[value]`"
    return "wrap it in a list, as `[value]`"


def _hint(strict: Expectation) -> Expectation:
    """A type that nothing enforces. Such a key is often reset with None."""
    return strict._replace(
        rejects=lambda v: None if v is NONE else strict.rejects(v), enforced=False
    )
