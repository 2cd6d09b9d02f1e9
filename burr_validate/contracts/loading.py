"""Reads a contract file, or refuses it with every cause at once."""

import json
import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from burr_validate.model.contract import Contract, Gate
from burr_validate.output.plain import printable
from burr_validate.spelling import Speller

VERSION = 1
MAX_BYTES = 1024 * 1024
MAX_STEPS = 10_000
MAX_DEPTH = 20
MAX_CAUSES = 100
_MAX_SHOWN = 80

# The closing quote is optional so that a string that never ends is scanned once.
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)


class _Unreadable(Exception):
    """The file holds no JSON to look into."""


class _Object(dict[str, Any]):
    """A JSON object that remembers its repeated names, of which `json` keeps only the last."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = _repeated(name for name, _ in pairs) if len(pairs) > len(self) else []


def load_contract(path: str | os.PathLike[str]) -> Contract:
    """The contract in a JSON file, or a ValueError that names the file and each cause."""
    try:
        document = _parse(_read(path))
    except _Unreadable as error:
        raise _refusal(path, [str(error)]) from None
    if causes := list(islice(_faults(document), MAX_CAUSES + 1)):
        raise _refusal(path, causes)
    gates = {name: Gate(**gate) for name, gate in document.get("gates", {}).items()}
    return Contract(document["name"], tuple(document["steps"]), gates)


def _refusal(path: str | os.PathLike[str], causes: list[str]) -> ValueError:
    title = f"{printable(os.fspath(path))} is not a usable contract:"
    if len(causes) == 1:
        return ValueError(f"{title} {causes[0]}")
    if len(causes) > MAX_CAUSES:
        causes = [*causes[:MAX_CAUSES], f"and more: only the first {MAX_CAUSES} causes are listed"]
    return ValueError("\n  - ".join([title, *causes]))


def _read(path: str | os.PathLike[str]) -> bytes:
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            raise _Unreadable("it is a folder, not a file")
        if not stat.S_ISREG(mode):  # Opening a pipe could wait for ever.
            raise _Unreadable("it is not a regular file")
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise _Unreadable("the file does not exist") from None
    except (OSError, ValueError) as error:
        raise _Unreadable(f"it cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(raw) > MAX_BYTES:
        raise _Unreadable(f"the file is too large: the size limit is {MAX_BYTES:,} bytes")
    return raw


def _parse(raw: bytes) -> Any:
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _Unreadable(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    if not text.strip():
        raise _Unreadable("the file is empty")
    if _too_deep(text):
        raise _Unreadable(f"it is nested too deeply: the depth limit is {MAX_DEPTH} levels")
    try:
        return json.loads(text, object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise _Unreadable(f"JSON syntax error at {place}: {_syntax_cause(error)}") from None
    except ValueError:
        raise _Unreadable("it holds a number with too many digits") from None


def _too_deep(text: str) -> bool:
    """Asked before parsing, since the parser's own limit is the interpreter's stack."""
    depth = 0
    for token in _STRING_OR_BRACKET.findall(text):
        depth += (token in "[{") - (token in "]}")
        if depth > MAX_DEPTH:
            return True
    return False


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
    if "version" in document:
        yield from _version_faults(document["version"])
    yield from _field_faults(document, ("version", "name", "steps"), ("gates", "$schema"))
    for field in ("name", "$schema"):
        if field in document:
            yield from _text_faults(document[field], f"`{field}`")
    steps = document.get("steps")
    if "steps" in document:
        yield from _step_faults(steps)
    if "gates" in document:
        yield from _gate_faults(document["gates"], steps)


def _version_faults(version: Any) -> Iterator[str]:
    is_number = type(version) in (int, float)  # In Python, `true` is an int and equals 1.
    if is_number and version > VERSION:
        yield (
            f"`version` {_described(version)} is later than this burr-validate reads "
            f"(version {VERSION}); upgrade burr-validate"
        )
    elif not is_number or version != VERSION:
        yield f"`version` must be the number {VERSION}, not {_described(version)}"


def _field_faults(
    fields: _Object, required: Sequence[str], optional: Sequence[str] = (), where: str = ""
) -> Iterator[str]:
    known = (*required, *optional)
    for field in fields.repeated:
        yield f"{where}the field {_named(field)} is repeated"
    for field in (field for field in fields if field not in known):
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


def _step_faults(steps: Any) -> Iterator[str]:
    if not isinstance(steps, list):
        yield f"`steps` must be a list of action names, not {_described(steps)}"
        return
    if not steps:
        yield "`steps` is empty"
    if len(steps) > MAX_STEPS:
        yield f"`steps` is too large: it has {len(steps):,} items, and the limit is {MAX_STEPS:,}"
    for number, step in enumerate(steps, 1):
        yield from _text_faults(step, f"item {number} of `steps`")
    for step in _repeated(_names_in(steps)):
        yield f"the step {_named(step)} is repeated in `steps`"


def _gate_faults(gates: Any, steps: Any) -> Iterator[str]:
    if not isinstance(gates, _Object):
        yield f"`gates` must be an object with a field for each gate, not {_described(gates)}"
        return
    for name in gates.repeated:
        yield f"the gate {_named(name)} is repeated in `gates`"
    usable = isinstance(steps, list) and len(steps) <= MAX_STEPS
    known = set(_names_in(steps)) if usable else set()
    speller = Speller(step for step in known if len(step) <= _MAX_SHOWN)
    for name, gate in gates.items():
        where = f"gate {_named(name)}"
        if known and name not in known:  # With no usable steps, that is the one cause.
            yield f"{where} is not one of the `steps`{_hint(speller, name)}"
        if not isinstance(gate, _Object):
            wanted = "an object with `decision` and `on_reject`"
            yield f"{where} must be {wanted}, not {_described(gate)}"
            continue
        yield from _field_faults(gate, ("decision", "on_reject"), where=f"{where}: ")
        for field in ("decision", "on_reject"):
            if field in gate:
                yield from _text_faults(gate[field], f"{where}: `{field}`")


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
