"""Reads a contract file, or refuses it with every cause at once.

Pydantic is not used: it cannot see a repeated field, it skips the checks across fields once one
field is wrong, and each of its messages would have to be worded again.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from burr_validate.diagnostics.plain import printable
from burr_validate.model.contract import Contract, Gate
from burr_validate.support.documents import UnreadableDocument, read_document
from burr_validate.support.errors import UnusableSource
from burr_validate.support.spelling import Speller

VERSION = 2
MAX_STEPS = 10_000
MAX_CLAUSES = 1_000  # Names in `protects`, `requires` and `leads_to`. Each may need a search.
MAX_CAUSES = 100
_MAX_SHOWN = 80

_TABLES = ("requires", "leads_to")
# The required and the optional fields, by version.
_FIELDS = {
    1: (("version", "name", "steps"), ("gates", "$schema")),
    2: (("version", "name"), ("steps", "gates", *_TABLES, "$schema")),
}
_GATE_FIELDS = {
    1: (("decision", "on_reject"), ()),
    2: (("decision",), ("protects", "on_reject", "durable")),
}


class _Object(dict[str, Any]):
    """A JSON object that remembers its repeated names, of which `json` keeps only the last."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = _repeated(name for name, _ in pairs) if len(pairs) > len(self) else []


def load_contract(path: str | os.PathLike[str]) -> Contract:
    """The contract in a JSON file, or a ValueError that names the file and each cause."""
    try:
        document = read_document(path, _parse)
    except UnreadableDocument as error:
        raise _refusal(path, [str(error)]) from None
    if causes := list(islice(_faults(document), MAX_CAUSES + 1)):
        raise _refusal(path, causes)
    gates = {
        name: Gate(**{**gate, "protects": tuple(gate.get("protects", ()))})
        for name, gate in document.get("gates", {}).items()
    }
    tables = [
        {action: tuple(names) for action, names in document.get(table, {}).items()}
        for table in _TABLES
    ]
    contract = Contract(document["name"], tuple(document.get("steps", ())), gates, *tables)
    lists = [gate.protects for gate in gates.values()]
    lists += (names for table in tables for names in table.values())
    if (count := sum(map(len, lists))) > MAX_CLAUSES:
        listed = f"`protects`, `requires` and `leads_to` list {count:,} actions"
        raise _refusal(path, [f"it is too large: {listed}, and the limit is {MAX_CLAUSES:,}"])
    return contract


def _refusal(path: str | os.PathLike[str], causes: list[str]) -> UnusableSource:
    title = f"{printable(os.fspath(path))} is not a usable contract:"
    if len(causes) == 1:
        return UnusableSource(f"{title} {causes[0]}")
    if len(causes) > MAX_CAUSES:
        causes = [*causes[:MAX_CAUSES], f"and more: only the first {MAX_CAUSES} causes are listed"]
    return UnusableSource("\n  - ".join([title, *causes]))


def _parse(raw: bytes) -> Any:
    try:
        return json.loads(raw, object_pairs_hook=_Object, parse_int=_number)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise ValueError("the file is empty") from None
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"JSON syntax error at {place}: {_syntax_cause(error)}") from None


def _number(digits: str) -> int:
    if len(digits) > _MAX_SHOWN:
        raise ValueError("it holds a number with too many digits")
    return int(digits)


def _syntax_cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if before.endswith(",") and after.startswith(("]", "}")) or "trailing comma" in error.msg:
        return "JSON allows no trailing comma"
    return error.msg.removesuffix(" at").removesuffix(" starting")


def _faults(document: Any) -> Iterator[str]:
    if not isinstance(document, _Object):
        yield f"it must be a JSON object, not {_described(document)}"
        return
    stated = document.get("version", VERSION)
    is_number = type(stated) in (int, float)  # In Python, `true` is an int and equals 1.
    if is_number and stated > VERSION:  # Its other fields may be right in that version.
        yield (
            f"`version` {_described(stated)} is later than this burr-validate reads "
            f"(version {VERSION}); upgrade burr-validate"
        )
        return
    if not is_number or stated not in _FIELDS:
        yield f"`version` must be the number 1 or 2, not {_described(stated)}"
    version = 1 if is_number and stated == 1 else VERSION
    yield from _field_faults(document, _FIELDS, version)
    for field in ("name", "$schema"):
        if field in document:
            yield from _text_faults(document[field], f"`{field}`")
    steps = document.get("steps")
    if "steps" in document:
        yield from ["`steps` is empty"] if steps == [] else _list_faults(steps, "`steps`", "step")
    if "gates" in document:
        yield from _gate_faults(document["gates"], steps, version)
    for table in (table for table in _TABLES if table in document and version > 1):
        yield from _table_faults(document[table], f"`{table}`")


def _field_faults(
    fields: _Object,
    versions: Mapping[int, tuple[Sequence[str], Sequence[str]]],
    version: int,
    where: str = "",
) -> Iterator[str]:
    required, optional = versions[version]
    known = (*required, *optional)
    for field in fields.repeated:
        yield f"{where}the field {_named(field)} is repeated"
    for field in (field for field in fields if field not in known):
        if field in versions[VERSION][1]:
            yield f"{where}the field `{field}` needs `version` {VERSION}"
            continue
        hint = _hint(Speller(known), field) or f"; the fields are {', '.join(map(_named, known))}"
        yield f"{where}unknown field {_named(field)}{hint}"
    for field in required:
        if field not in fields:
            yield f"{where}the field `{field}` is missing"


def _text_faults(value: Any, what: str) -> Iterator[str]:
    if not isinstance(value, str):
        yield f"{what} must be a string, not {_described(value)}"
    elif not value:
        yield f"{what} is empty"


def _list_faults(names: Any, what: str, noun: str = "action", owner: str = "") -> Iterator[str]:
    if not isinstance(names, list):
        yield f"{what} must be a list of action names, not {_described(names)}"
        return
    if len(names) > MAX_STEPS:
        yield f"{what} is too large: it has {len(names):,} items, and the limit is {MAX_STEPS:,}"
    for number, name in enumerate(names, 1):
        yield from _text_faults(name, f"item {number} of {what}")
    for name in _repeated(_names_in(names)):
        yield f"the {noun} {_named(name)} is repeated in {what}"
    if owner and owner in names:
        yield f"{what} names {_named(owner)} itself"


def _object_faults(entries: Any, what: str, noun: str) -> Iterator[str]:
    if not isinstance(entries, _Object):
        yield f"{what} must be an object with a field for each {noun}, not {_described(entries)}"
        return
    for name in entries.repeated:
        yield f"the {noun} {_named(name)} is repeated in {what}"
    if "" in entries:
        yield f"a name in {what} is empty"


def _table_faults(table: Any, what: str) -> Iterator[str]:
    yield from _object_faults(table, what, "action")
    for action, names in table.items() if isinstance(table, _Object) else ():
        yield from _list_faults(names, f"{what} of {_named(action)}", owner=action)


def _gate_faults(gates: Any, steps: Any, version: int) -> Iterator[str]:
    yield from _object_faults(gates, "`gates`", "gate")
    usable = isinstance(steps, list) and len(steps) <= MAX_STEPS
    known = set(_names_in(steps)) if usable else set()
    speller = Speller(step for step in known if len(step) <= _MAX_SHOWN)
    for name, gate in gates.items() if isinstance(gates, _Object) else ():
        where = f"gate {_named(name)}"
        if known and name and name not in known:  # With no usable steps, that is the one cause.
            yield f"{where} is not one of the `steps`{_hint(speller, name)}"
        if not isinstance(gate, _Object):
            wanted = " and ".join(map(_named, _GATE_FIELDS[version][0]))
            yield f"{where} must be an object with {wanted}, not {_described(gate)}"
            continue
        yield from _field_faults(gate, _GATE_FIELDS, version, f"{where}: ")
        for field in ("decision", "on_reject"):
            if field in gate:
                yield from _text_faults(gate[field], f"{where}: `{field}`")
        if version > 1:
            yield from _list_faults(gate.get("protects", []), f"`protects` of {where}", owner=name)
            if not isinstance(durable := gate.get("durable", True), bool):
                yield f"{where}: `durable` must be true or false, not {_described(durable)}"


def _names_in(steps: list[Any]) -> Iterator[str]:
    return (step for step in steps if isinstance(step, str) and step)


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _hint(speller: Speller, name: str) -> str:
    if len(name) > _MAX_SHOWN:
        return ""
    return printable(speller.hint(name) or speller.hint(name.lower()))


def _named(name: str) -> str:
    return f"`{_short(name)}`"


def _described(value: Any) -> str:
    if isinstance(value, (list, dict)):
        return "a list" if isinstance(value, list) else "an object"
    return _short(json.dumps(value, ensure_ascii=False))


def _short(text: str) -> str:
    return printable(text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}...")
