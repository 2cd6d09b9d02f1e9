"""What `burr-validate uses` prints: the uses of one name, or a table of all keys."""

import json
import linecache
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from burr_validate.diagnostics.plain import counted, place_text, printable
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span, file_and_cell
from burr_validate.diagnostics.uses import Namespace, UnreadCode, Use, UseKind
from burr_validate.output.places import portable_path

_WIDEST_SOURCE = 100
_OUTSIDE = "(caller)"  # What stands outside any step: an input, a first value, a read of a result.


def uses_of(results: Results, name: str | None) -> list[Use]:
    """Each once, however many apps share it. With no name, those of all keys."""
    found = (use for app in results.apps for use in app.uses.found)
    wanted = (u for u in found if (u.name == name if name else u.namespace is Namespace.KEY))
    distinct = {use[:5]: use for use in wanted}.values()
    return sorted(distinct, key=lambda use: (use.name, use.namespace, use.span, use.action or ""))


def _unread(results: Results, uses: Sequence[Use], name: str | None) -> list[UnreadCode]:
    """The code that may have more of these uses, in the apps that have any."""
    found = []
    for app in results.apps:
        spaces = {use.namespace for use in app.uses.found if name in (None, use.name)}
        spaces = spaces if name else {Namespace.KEY}
        for code in app.uses.unread:
            is_near = name in code.names if code.names is not None else True
            found += [code] * (is_near and (code.namespace in spaces or not uses))
    told = {(use.span.file, use.span.line) for use in uses}
    doubts = (e for e in found if not (e.names and e.span and e.span[:2] in told))
    return list({(each.span, each.reason): each for each in doubts}.values())


def show_json(results: Results, name: str | None, stream: TextIO) -> None:
    uses = uses_of(results, name)
    document = {
        "version": 1,
        "uses": [
            {
                "name": use.name,
                "of": use.namespace,
                "kind": use.kind,
                "action": use.action,
                **_place(use.span),
                "type": use.type or None,
            }
            for use in uses
        ],
        "unread": [
            {"action": code.action, **_place(code.span), "reason": code.reason}
            for code in _unread(results, uses, name)
        ],
        "failures": [
            {"target": failure.target, "cause": failure.message, "hint": failure.fix}
            for failure in results.failures
        ],
    }
    print(json.dumps(document, indent=2), file=stream)


def _place(span: Span | None) -> dict[str, Any]:
    if span is None or not span.line:
        return {"file": None, "line": None, "column": None}
    cell = file_and_cell(span.file)[1]
    where = {"file": portable_path(span.file), **({"cell": cell} if cell else {})}
    return {**where, "line": span.line, "column": span.column}


def show_text(results: Results, name: str | None, stream: TextIO) -> None:
    uses = uses_of(results, name)
    lines = [*(_listing(uses) if name else _table(uses))]
    for code in _unread(results, uses, name):
        place = code.span and place_text(code.span)
        where = " ".join(filter(None, [place, code.action and f"in `{code.action}`"])) or "the app"
        lines.append(f"not read: {where}: {code.reason}")
    for failure in results.failures:
        lines.append(f"error: {failure.target} could not be checked: {failure.message}")
    encoding = stream.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _where(span: Span | None) -> str:
    return place_text(span) if span and span.line else "(a library)"


def _listing(uses: Sequence[Use]) -> Iterator[str]:
    for namespace in Namespace:
        if own := [use for use in uses if use.namespace is namespace]:
            types = " or ".join(dict.fromkeys(use.type for use in own if use.type))
            noun = f"key of type {types}" if types else namespace.value
            yield f"`{own[0].name}` is a {noun}, with {counted(len(own), 'use')}."
            own.sort(key=lambda use: [*UseKind].index(use.kind))
            rows = ([_where(u.span), u.kind, u.action or "", _source(u.span)] for u in own)
            yield from _columns(rows)


def _source(span: Span) -> str:
    text = linecache.getline(span.file, span.line).strip()
    return text if len(text) <= _WIDEST_SOURCE else text[:_WIDEST_SOURCE] + "..."


def _table(uses: Sequence[Use]) -> Iterator[str]:
    keys: dict[str, list[Use]] = {}
    for use in uses:
        keys.setdefault(use.name, []).append(use)

    def doers(own: list[Use], kind: UseKind) -> str:
        return ", ".join(sorted({use.action or _OUTSIDE for use in own if use.kind is kind})) or "-"

    rows = [
        [name, doers(own, UseKind.WRITE), doers(own, UseKind.READ)] for name, own in keys.items()
    ]
    yield from (
        _columns([["key", "written by", "read by"], *rows]) if rows else ["No key was found."]
    )


def _columns(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 48) for column in zip(*table)]
    for row in table:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip()
