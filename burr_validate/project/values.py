"""What an expression in the calling code may stand for."""

import ast
import enum
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from burr_validate.project.index import Scope

# Where a call ends, as (file, line, column). Calls in a chain start alike, and end apart.
CallEnd = tuple[str, int | None, int | None]


@dataclass(frozen=True)
class Context:
    """A scope as it runs: for one call, or with no `call` for any."""

    scope: Scope
    call: ast.Call | None = None
    caller: "Context | None" = None
    this: "ProjectObject | None" = None
    outer: "Context | None" = None  # The function that defined it.

    def stack(self) -> Iterator["Context"]:
        context: Context | None = self
        while context:
            yield context
            context = context.caller


class Unresolved(enum.Enum):
    ANYTHING = "a value that cannot be told"
    ARGUMENT = "a value that a caller passes, where no call is being followed"


@dataclass(frozen=True)
class Code:
    """A function or a class of the project."""

    scope: Scope
    this: "ProjectObject | None" = None
    outer: Context | None = None


@dataclass(frozen=True)
class ProjectObject:
    cls: Scope
    call: ast.Call | None = None  # That which made it, if it is known.
    caller: Context | None = None


@dataclass(frozen=True)
class Module:
    """A module of the project, or with no `file` a dotted name that may lead to one."""

    file: Path | None
    dotted: str
    level: int
    importer: Path


@dataclass(frozen=True)
class Definition:
    """An expression that is no name: a constant, a display, or a call of a library."""

    node: ast.expr
    context: Context
    is_opaque: bool = False  # It is only some part of that, or code may have changed it since.


@dataclass(frozen=True)
class Builder:
    file: str
    line: int
    context: Context


@dataclass(frozen=True)
class App:
    """What the call of `build` or `compile` gives, or that of a library's own factory."""

    finisher: ast.Call
    context: Context
    builder: Builder | None = None
    is_configured: bool = False  # A method has made a copy of it, with settings of its own.


Value = Unresolved | Code | ProjectObject | Module | Definition | Builder | App


def call_end(call: ast.Call, context: Context) -> CallEnd:
    return context.scope.file.path, call.end_lineno, call.end_col_offset


def way_to(call: ast.Call, context: Context) -> list[tuple[Scope, ast.Call]]:
    """The calls from the outermost scope to this one, each with the scope that makes it."""
    way = []
    for each in context.stack():
        way.append((each.scope, call))
        call = each.call or call
    return way[::-1]


def builder_place(value: Value) -> tuple[str, int] | None:
    """The file and the line on which a builder, or an app's builder, is made."""
    builder = value.builder if isinstance(value, App) else value
    return (builder.file, builder.line) if isinstance(builder, Builder) else None
