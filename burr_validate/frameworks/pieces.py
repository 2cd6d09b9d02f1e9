"""Short ways to describe what a run hands over."""

from collections.abc import Iterator, Mapping
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from burr_validate.model.consumers import NameSet, Piece
from burr_validate.model.scenario import Method
from burr_validate.model.workflow import Step, Workflow
from burr_validate.terms.logic import negate
from burr_validate.terms.predicates import is_absent
from burr_validate.terms.term import ABSENT, Term, const, leaves, lost, symbol

LAZY = (CoroutineType, GeneratorType, AsyncGeneratorType)


def anything(text: str, kind: type | None = None) -> Piece:
    """A value on which a test may go either way, whatever the other parts are."""
    return Piece(text, symbol(kind))


def unseen(text: str, kind: type | None = None) -> Piece:
    """A value that may tell what the other parts are, so that a test on it proves nothing."""
    return Piece(text, lost(kind))


def a_name(name: str | None, names: NameSet | None) -> Piece:
    text = f"the name of a {names.noun}" if names else "a name"
    return Piece(text, symbol(str) if name is None else const(name), names=names)


def a_tuple(text: str, *items: Piece, fix: str = "") -> Piece:
    return Piece(text, kind=tuple, parts=dict(enumerate(items)), fix=fix)


def a_dict(text: str, parts: Mapping[Any, Piece], is_open: bool = False, fix: str = "") -> Piece:
    return Piece(text, kind=dict, parts=parts, is_open=is_open, fix=fix)


def piece_of(text: str, value: Term) -> Piece:
    """A value that a step has made. What it may be on other paths is not told."""
    if value.op != "dict":
        return (
            Piece(text, value) if value.op != "ite" or ABSENT not in leaves(value) else unseen(text)
        )
    parts = {}
    for name, item in value.fields.items():
        options = [each for each in leaves(item) if each is not ABSENT]
        inner = piece_of(f"`{name}` in {text}", options[0] if len(options) == 1 else item)
        parts[name] = inner._replace(
            when=negate(is_absent(item)) if item.op == "ite" else inner.when
        )
    return a_dict(text, parts)


def as_returned(method: Method, piece: Piece, is_stream: bool) -> Piece:
    """What the method itself gives, where it yields or returns the piece."""
    kind: type = CoroutineType
    text, fix = f"the coroutine that `{method.name}` gives", "`await` the call"
    if is_stream:
        kind, loop = (
            (AsyncGeneratorType, "async for") if method.is_async else (GeneratorType, "for")
        )
        text = f"the {'async ' * method.is_async}generator that `{method.name}` gives"
        fix = f"take its items with `{loop}`"
    elif not method.is_async:
        return piece
    return Piece(text, kind=kind, parts={0: piece}, fix=fix)


def workflows_in(workflow: Workflow) -> Iterator[Workflow]:
    """It, and its sub-graphs at any depth."""
    yield workflow
    for step in workflow.steps.values():
        for child in step.children:
            yield from workflows_in(child.workflow)


def steps_in(workflow: Workflow) -> Iterator[Step]:
    return (step for each in workflows_in(workflow) for step in each.steps.values())
