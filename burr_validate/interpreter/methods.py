"""Method calls on dicts, models, lists and values that are not known."""

import ast
import os
import string
from collections.abc import Callable
from functools import partial
from typing import Any

from burr_validate.interpreter import access, iteration, objects, opaque, values
from burr_validate.interpreter.iteration import as_list, exact_items
from burr_validate.interpreter.libraries import sets
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.records import Record, shadow
from burr_validate.interpreter.values import as_mapping, content, freeze, needs_value, record_of
from burr_validate.syntax.mutations import MUTATORS
from burr_validate.terms import algebra
from burr_validate.terms.concrete import PURE_METHODS
from burr_validate.terms.logic import choose, negate
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    FREE,
    LOCAL,
    NONE,
    TRUE,
    Term,
    const,
    is_ground,
    leaves,
    lost,
    sequence,
    symbol,
)

_SET_METHODS: dict[str, Callable[..., Term | None]] = {
    "difference": partial(sets.select, shared=False),
    "intersection": partial(sets.select, shared=True),
    "issubset": sets.within,
}
_DUMPS = ("model_dump", "dict", "_asdict")
_COPIES = ("model_copy", "copy", "_replace")


def call_method(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    if name == "run_in_executor" and len(call.args) > 1:
        return m.invoke(call.args[1], call._replace(args=call.args[2:]))
    record = record_of(m, receiver)
    if record is not None:
        result = m.overlay.method(m, record, name, call)
        if result is not None:
            return result
        if record.style == "model":
            return _model_method(m, receiver, record, name, call)
        if name not in MUTATORS or record.style != "dict":
            return _mapping_method(m, receiver, record, name, call)
        if receiver.op == "ref" and isinstance(m.heap[receiver.tag], Record):
            return _change_dict(m, receiver, record, name, call)
    if receiver.op == "live":
        if receiver.tag.held is os.environ and name == "get":
            return opaque.environment(call)
        if receiver.tag.held is dict and name == "fromkeys" and call.args:
            value = call.get(1, "value") or NONE
            if (names := exact_items(m, call.args[0])) is not None:
                pairs = tuple(sequence("tuple", (each, value)) for each in names)
                return m.allocate(from_pairs(m, sequence("list", pairs), call.node))
        function = objects.live_attribute(m, receiver, name)
        if function.op == "symbol":
            return opaque.call_unread(m, (receiver.tag, name), call)
        return m.invoke(function, call)
    if not hasattr(None, name):
        at = call.node.func if isinstance(call.node, ast.Call) else call.node
        needs_value(m, receiver, at, f"calls `.{name}()` on it", AttributeError)
    if objects.enum_behaviour(receiver, name):
        return m.invoke(access.get_attribute(m, receiver, name, call.node), call)
    if receiver.op == "ite" and (
        name in MUTATORS or any(option.op in ("ref", "live") for option in leaves(receiver))
    ):
        return m.each_case(receiver, lambda each: call_method(m, each, name, call))
    if name in MUTATORS and not values.carries_state(m, call.values() if name == "update" else ()):
        return _change(m, receiver, name, call)
    return _value_method(m, receiver, name, call)


def _value_method(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    if name == "copy":
        return m.allocate(content(m, receiver))
    if name in ("format", "format_map") and receiver.kind is str and receiver.op == "const":
        return _fill(m, receiver.tag, name, call)
    if name == "join" and call.args:
        needs_value(m, call.args[0], call.node, "iterates over it")
        for there, item in iteration.known_items(m, call.args[0]) or ():
            if item.keys and receiver.kind is str:
                needs_value(m, choose(there, item, const("")), call.node, "joins it")
    if name in _SET_METHODS and len(call.args) == 1:
        if answer := _SET_METHODS[name](m, receiver, call.args[0], at=call.node):
            return answer
    subject = freeze(m, receiver)
    if name in PURE_METHODS and (name != "get" or subject.op != "symbol" or _plain(m, call)):
        args = (subject, *(freeze(m, value) for value in call.values()))
        if call.keywords.entries or not call.keywords.closed:
            return algebra.compute("method", args, PURE_METHODS[name], f"{name} with keywords")
        result = algebra.method(name, args)
        return access.checked(m, result) if name == "index" else result
    if subject.keys or subject.flags & FREE:
        if name != "model_dump" and not name.startswith(("is", "has", "to_", "get")):
            values.touch(m, receiver)
        if _plain(m, call) and (subject.keys or name.startswith(("is", "has"))):
            access.may_raise(m)
            return algebra.method(name, (subject, *call.values()))
    return opaque.call_unread(m, None, call)


def _plain(m: Interpreter, call: Call) -> bool:
    return call.keywords.closed and all(is_ground(value) for value in call.values())


def _fill(m: Interpreter, template: str, name: str, call: Call) -> Term:
    """`str.format`, whose fields are required keys."""
    fields = as_mapping(m, call.args[0], call.node) if name == "format_map" else call.keywords
    pieces = [freeze(m, arg) for arg in call.args] if name == "format" else []
    try:
        parsed = list(string.Formatter().parse(template))
    except ValueError:
        return lost(str)
    for text, field, _, _ in parsed:
        pieces.append(const(text))
        if field and (field := field.partition(".")[0].partition("[")[0]).isidentifier():
            pieces.append(freeze(m, values.lookup(m, fields, field, call.node)))
    if all(map(is_ground, pieces)) and call.keywords is NO_KEYWORDS:
        return algebra.method("format", (const(template), *(freeze(m, a) for a in call.args)))
    return algebra.compute("format", (*pieces, symbol(str)), str)


def _mapping_method(m: Interpreter, receiver: Term, record: Record, name: str, call: Call) -> Term:
    if name == "get" and call.args:
        default = call.get(1, "default") or NONE

        def get(each: Any) -> Term:
            return values.or_default(values.peek(m, record, each), default)

        if record.closed and any(each.op != "const" for each in leaves(call.args[0])):
            there = access.has_key(m, record, call.args[0], call.node)
            item = call.args[0]
            return m.branch(
                there, lambda: access.get_item(m, receiver, item, None), lambda: default
            )
        return access.with_name(m, call.args[0], record, call.node, get, "reads") or lost()
    if name in ("__getitem__", "__contains__") and call.args:
        use = access.get_item if name == "__getitem__" else access.has_member
        return use(m, receiver, call.args[0], call.node)
    if name in ("copy", "keys"):
        return m.allocate(record)
    if name in ("items", "values"):
        m.findings.used_updates |= record.lineage
        if not record.closed:
            return lost(list)
        items = [
            (negate(algebra.is_absent(value)), _entry(name, key, values.present(value)))
            for key, value in record.entries.items()
        ]
        return iteration.listed_if(items)
    return opaque.call_unread(m, None, call._replace(args=[receiver, *call.args]))


def _entry(name: str, key: Any, value: Term) -> Term:
    return value if name == "values" else sequence("tuple", (const(key), value))


def from_pairs(m: Interpreter, pairs: Term, at: ast.AST | None) -> Record:
    """The dict that a list of keys and values makes."""
    items = iteration.known_items(m, pairs)
    record = NO_KEYWORDS if items is not None else NO_KEYWORDS.loosened()
    for there, pair in items or ():
        both = exact_items(m, pair)
        if both is None or len(both) != 2 or both[0].op != "const":
            record = record.loosened()
        else:
            value = choose(there, both[1], record.value(both[0].tag))
            record = record.written({both[0].tag: value}, m.place(at))
    return record


def merged_arguments(m: Interpreter, base: Record, call: Call) -> Record:
    """As `dict.update`: the base, then a mapping or pairs, then keywords."""
    place = m.place(call.node)
    for source in call.args[:1]:
        is_pairs = record_of(m, source) is None and content(m, source).kind in (list, tuple)
        more = from_pairs(m, source, call.node) if is_pairs else as_mapping(m, source, call.node)
        base = base.updated(more, place)
    return base.updated(call.keywords, place)


def _change_dict(m: Interpreter, receiver: Term, record: Record, name: str, call: Call) -> Term:
    if name == "update":
        m.heap[receiver.tag] = merged_arguments(m, record, call)
    elif name == "clear":
        m.heap[receiver.tag] = record._replace(entries={}, shared=FALSE, loose=FALSE)
    elif name in ("pop", "setdefault") and call.args and call.args[0].op == "const":
        key, default = call.args[0].tag, call.get(1, "default")
        if name == "pop" and default is None:
            result = values.lookup(m, record, key, call.node)
        else:
            result = shadow(values.peek(m, record, key), default or NONE)
        entry = ABSENT if name == "pop" else result
        m.heap[receiver.tag] = record.written({key: entry}, m.place(call.node))
        return result
    else:
        m.heap[receiver.tag] = record.loosened()
        return lost()
    return NONE


def _model_method(m: Interpreter, receiver: Term, record: Record, name: str, call: Call) -> Term:
    method = objects.class_attribute(record.cls or object, name)
    inherited = getattr(method, "__module__", "").partition(".")[0] in ("pydantic", "collections")
    if method is objects.MISSING and name == "get" and call.args:
        access.refuse_as_mapping(m, record, call.args[0], call.node)
        return lost()
    if inherited and name in _DUMPS:
        return m.allocate(_dump(m, record._replace(style="dict", cls=None), call))
    if inherited and name in _COPIES:
        changes = call.keywords if name == "_replace" else NO_KEYWORDS
        if update := call.keywords.entries.get("update"):
            changes = as_mapping(m, update, call.node)
        if values.is_state(record):
            changes = changes._replace(lineage=changes.lineage | {len(m.findings.updates)})
            m.findings.add_update(changes.entries, m.conditions, m.place(call.node))
        return m.allocate(record.updated(changes, m.place(call.node)))
    if inherited and name in ("model_dump_json", "json"):
        return symbol(str)
    return m.invoke(access.get_attribute(m, receiver, name, call.node), call)


def _dump(m: Interpreter, record: Record, call: Call) -> Record:
    """The fields that `model_dump` gives with these options."""
    for option, value in call.keywords.entries.items():
        names = [each.tag for each in exact_items(m, value) or () if each.op == "const"]
        if option == "exclude" and names and record_of(m, value) is None:
            record = record.written(dict.fromkeys(names, ABSENT), None)
        elif option == "include" and names:
            entries = {name: record.value(name) for name in names}
            record = record._replace(entries=entries, shared=FALSE)
        elif option == "exclude_none" and value is TRUE and record.closed:
            fields = record.entries.items()
            entries = {n: choose(algebra.identical(v, NONE), ABSENT, v) for n, v in fields}
            record = record._replace(entries=entries)
        elif option != "mode" and value is not FALSE:
            return Record("dict", loose=TRUE)
    return record


def _change(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    """A method that changes a list, set or dict in place."""
    old = content(m, receiver)
    arg = call.args[-1] if call.args else lost()
    if receiver.op != "ref":
        arg = freeze(m, arg)
    if name == "append" or (name == "add" and old.op == "set"):
        new = algebra.append(old, arg) if name == "append" else sequence("set", (*old.args, arg))
    elif name == "extend":
        new = algebra.add(old, as_list(m, arg, call.node))
    elif name == "clear" and old.kind is list:
        new = sequence("list", ())
    elif name in ("sort", "reverse", "insert"):
        new = algebra.each(algebra.append(old, arg) if name == "insert" else old, lost())
    else:
        new = symbol(old.kind) if old.op == "symbol" else lost(old.kind)
    result = NONE
    if name in ("pop", "popleft", "popitem", "setdefault"):
        result = symbol() if old.op == "symbol" else lost()
    if receiver.op == "ref":
        m.heap[receiver.tag] = new
    elif receiver.op == "key":
        values.change_in_place(m, receiver.tag, freeze(m, new) if new.flags & LOCAL else new)
        m.findings.changed.setdefault(receiver.tag, (m.conditions, m.place(call.node)))
    else:
        values.touch(m, receiver)
        for variable, value in m.frame.variables.items():
            if value is receiver and receiver.op != "const":
                m.frame.variables[variable] = new
        if receiver.op == "symbol" and result is NONE:
            return opaque.call_unread(m, None, call._replace(args=[], keywords=NO_KEYWORDS))
    return result
