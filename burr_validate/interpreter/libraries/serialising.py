"""`json` and `copy`, which make new values out of old ones."""

import copy
import json
from typing import Any

from burr_validate.interpreter import values
from burr_validate.interpreter.libraries import pure
from burr_validate.interpreter.libraries.table import taking
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.models import Rows
from burr_validate.terms.functions import PureFunction
from burr_validate.terms.logic import spread
from burr_validate.terms.term import LOCAL, Term, lost, node, parts

_DEEPEST = 6


class _Loads(PureFunction):
    """`json.loads`, which undoes `json.dumps`."""

    def __call__(self, *values: Any) -> Any:
        return json.loads(*values)

    def simplify(self, args: tuple[Term, ...]) -> Term | None:
        text = args[0]
        if text.op != "pure" or text.tag is not json.dumps:
            return None
        return lost() if any(map(_changes_in_json, parts(text))) else text.args[0]


def _changes_in_json(value: Term) -> bool:
    has_other_keys = value.op == "dict" and any(type(name) is not str for name in value.tag)
    return has_other_keys or value.op in ("object", "set", "tuple")


_LOADS = _Loads()


def _loads(m: Interpreter, call: Call) -> Term:
    text = call.args[0]
    values.needs_value(m, text, call.node, "passes it to `loads`")
    if (state := m.same_answer((text,), text)) is not text:
        return m.allocate(values.as_mapping(m, state, call.node)._replace(style="dict"))
    return values.thaw(m, pure.apply(m, _LOADS, call, None))


def _dumps(m: Interpreter, call: Call) -> Term | None:
    """The text of the whole state remembers it, for a copy that is made by reading it back."""
    record = values.record_of(m, call.args[0])
    if record is None or not values.is_state(record):
        return None
    m.findings.used_updates |= record.lineage
    text = lost(str)
    m.same_answer((text,), m.allocate(record))
    return text


def _copy(m: Interpreter, call: Call) -> Term:
    record, value = values.record_of(m, call.args[0]), call.args[0]
    if record is not None:
        return m.allocate(record)
    return value if value.op in ("live", "const") else m.allocate(values.content(m, value))


def _deep(m: Interpreter, value: Term, depth: int) -> Term:
    if not value.flags & LOCAL or value.op == "ite":
        return spread(value, lambda each: _deep(m, each, depth)) if value.flags & LOCAL else value
    if depth > _DEEPEST:
        return lost()
    if value.op != "ref":
        args = tuple(_deep(m, each, depth + 1) for each in value.args)
        return node(value.op, args, value.kind, value.tag)
    cell = m.heap[value.tag]
    if isinstance(cell, Term):
        return m.allocate(_deep(m, cell, depth + 1))
    entries = {name: _deep(m, each, depth + 1) for name, each in cell.entries.items()}
    return m.allocate(cell._replace(entries=entries))


def _deep_copy(m: Interpreter, call: Call) -> Term:
    return _deep(m, call.args[0], 0) if call.args[0].flags & LOCAL else _copy(m, call)


MODELS: Rows = {
    copy.copy: taking(1, _copy),
    copy.deepcopy: taking(1, _deep_copy),
    json.dumps: taking(1, _dumps),
    json.loads: taking(1, _loads),
}
