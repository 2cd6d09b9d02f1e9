"""The methods of dicts, lists and sets."""

import ast
from collections.abc import Sequence
from typing import Any

from burr_validate.interpreter import access, iteration, opaque, values
from burr_validate.interpreter.iteration import as_list, exact_items
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.records import Record, shadow
from burr_validate.interpreter.values import as_mapping, content, freeze, record_of
from burr_validate.terms import algebra
from burr_validate.terms.functions import IsInstance
from burr_validate.terms.logic import all_of, choose, negate
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    FREE,
    LOCAL,
    NONE,
    Term,
    const,
    is_ground,
    leaves,
    lost,
    parts,
    sequence,
    symbol,
)
from burr_validate.terms.unknowns import any_item, is_unknown, shape_of

_TAKING = ("pop", "popleft", "popitem", "setdefault")  # They give what they take out.
_SMALL_CHOICE = 60
_IS_CONTAINER = IsInstance((list, dict, set, frozenset))


def read_dict(m: Interpreter, receiver: Term, record: Record, name: str, call: Call) -> Term:
    """A method that leaves a dict, or a state that serves as one, as it is."""
    if name == "get" and call.args:
        default, item = call.get(1, "default") or NONE, call.args[0]

        def get(each: Any) -> Term:
            if (behind := record.behind(each)) is not None and not default.flags & LOCAL:
                return algebra.method("get", (behind, const(each), default))
            return values.or_default(values.ask(m, record, each, call.node), default)

        if record.closed and any(each.op != "const" for each in leaves(item)):
            there = access.has_key(m, record, item, call.node)
            return m.branch(
                there, lambda: access.get_item(m, receiver, item, None), lambda: default
            )
        return access.with_name(m, item, record, call.node, get, None) or lost()
    if name in ("__getitem__", "__contains__") and call.args:
        use = access.get_item if name == "__getitem__" else access.has_member
        return use(m, receiver, call.args[0], call.node)
    if name in ("copy", "keys"):
        return m.allocate(record) if name == "copy" else receiver  # It serves as its own keys.
    if name in ("items", "values"):
        m.findings.used_updates |= record.lineage
        names = iteration.known_items(m, receiver)
        if names is None:
            return _unlisted(m, record, name)
        items = [(there, _entry(m, record, name, key)) for there, key in names]
        return iteration.listed_if(items)
    return opaque.call_unread(m, None, call._replace(args=[receiver, *call.args]))


def _entry(m: Interpreter, record: Record, method: str, key: Term) -> Term:
    value = record.value(key.tag)
    value = value if value.op == "key" else values.present(value)
    return value if method == "values" else sequence("tuple", (key, value))


def _unlisted(m: Interpreter, record: Record, method: str) -> Term:
    """Items that cannot be listed still make the same dict again."""
    items = lost(list)
    if method == "items":
        m.same_answer((items,), m.allocate(record))
    return items


def from_pairs(m: Interpreter, pairs: Term, at: ast.AST | None) -> Record:
    """The dict that a list of keys and values makes."""
    listed = content(m, pairs)
    if listed.op == "lost" and (whole := m.same_answer((listed,), listed)) is not listed:
        return as_mapping(m, whole, at)._replace(style="dict")
    items = iteration.known_items(m, pairs)
    record = NO_KEYWORDS if items is not None else NO_KEYWORDS.opened()
    for there, pair in items or ():
        both = exact_items(m, pair)
        if both is None or len(both) != 2 or both[0].op != "const":
            record = record.opened()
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


def as_dict(m: Interpreter, call: Call) -> Term:
    """`dict(...)`."""
    return m.allocate(merged_arguments(m, NO_KEYWORDS, call))


def replaced(m: Interpreter, value: Term, changes: Record, call: Call) -> Term | None:
    """A copy of a model, a dataclass or a named tuple, with some fields changed."""
    record = record_of(m, values.thaw(m, value))
    if record is None:
        return None
    place = m.place(call.node)
    if values.is_state(record):
        number = m.findings.add_update(changes.entries, m.conditions, place)
        changes = changes._replace(lineage=changes.lineage | {number})
    return m.allocate(record.updated(changes, place))


def holds_object(m: Interpreter, value: Term) -> bool:
    return any(part.op == "object" or shape_of(part).attributes for part in parts(freeze(m, value)))


def change_dict(m: Interpreter, receiver: Term, record: Record, name: str, call: Call) -> Term:
    """A method that changes a dict whose keys are known one by one."""
    result = NONE
    if name == "update":
        record = merged_arguments(m, record, call)
    elif name == "clear":
        record = record._replace(entries={}, shared=FALSE, open=FALSE)
    elif name in ("pop", "setdefault") and call.args and call.args[0].op == "ite":
        return m.each_case(call.args[0], lambda key: _again(m, receiver, name, call, key))
    elif name in ("pop", "setdefault") and call.args and call.args[0].op == "const":
        key, default = call.args[0].tag, call.get(1, "default")
        if (behind := record.behind(key)) is not None and name == "pop" and default is None:
            result = access.item_behind(m, behind, call.args[0], call.node)
        elif name == "pop" and default is None:
            result = values.lookup(m, record, key, call.node, own=True)
        else:
            result = shadow(values.peek(m, record, key), default or NONE)
        record = record.written({key: ABSENT if name == "pop" else result}, m.place(call.node))
    else:
        takes_out = name not in ("add", "setdefault")
        record, result = record.thinned().opened() if takes_out else record.opened(), lost()
    values.write_record(m, receiver, record)
    return result


def _again(m: Interpreter, receiver: Term, name: str, call: Call, key: Term) -> Term:
    record = as_mapping(m, receiver, call.node)
    return change_dict(m, receiver, record, name, call._replace(args=[key, *call.args[1:]]))


def change(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    """A method that changes a list, a set or a dict in place, if the value is one."""
    old = content(m, receiver)
    args = call.args if receiver.op == "ref" else [freeze(m, each) for each in call.args]
    if name in _TAKING and receiver.op == "ref" and old.op == "ite" and old.size <= _SMALL_CHOICE:

        def each_case(option: Term) -> Term:
            m.heap[receiver.tag] = option
            return change(m, receiver, name, call)

        return m.each_case(old, each_case)
    new, result = _exactly(m, old, name, args, call) or _roughly(m, old, name, args, call)
    if name == "pop" and old.keys and args and args[0].op == "const" and args[0].kind is str:
        if not args[1:]:
            values.needs_key(m, receiver, args[0].tag, call.node)
        result = algebra.method("get", (freeze(m, old), *(freeze(m, each) for each in args)))
    if receiver.op == "ref":
        m.heap[receiver.tag] = new
    elif receiver.op == "key":
        values.change_in_place(m, receiver.tag, freeze(m, new) if new.flags & LOCAL else new)
        m.findings.changed.setdefault(receiver.tag, (m.conditions, m.place(call.node)))
    else:
        values.may_mutate(m, receiver, surely=True)
        if receiver.op in ("list", "dict", "set"):
            _forget_holder(m, call)
        for variable, value in m.frame.variables.items():
            if value is receiver and receiver.op != "const":
                m.frame.variables[variable] = new
    if result is not NONE or old.kind in (list, dict, frozenset) or receiver.op == "ref":
        return result
    # It may be any object with such a method, and then its answer is not known.
    answer = (
        opaque.call_unread(m, None, call._replace(args=[], keywords=NO_KEYWORDS))
        if is_unknown(old)
        else symbol()
    )
    return (
        answer if not old.keys else choose(algebra.pure(_IS_CONTAINER, (old,), bool), NONE, answer)
    )


def try_key(m: Interpreter, items: Term, call: Call) -> Term:
    """Runs the `key` of a sort on the first item, if there is one, and gives its result."""
    key = call.get(None, "key") or NONE
    if key is NONE:
        return NONE
    first = Call([iteration.first_of(items)], NO_KEYWORDS, call.node)
    is_used = all_of((algebra.truthy(freeze(m, items)), negate(algebra.identical(key, NONE))))
    return m.branch(is_used, lambda: m.invoke(key, first), lost)


def _forget_holder(m: Interpreter, call: Call) -> None:
    """A value with no cell of its own is changed, so the variable around it is out of date."""
    holder = getattr(getattr(call.node, "func", None), "value", None)
    if not isinstance(holder, (ast.Subscript, ast.Attribute)):
        return
    while isinstance(holder, (ast.Subscript, ast.Attribute)):
        holder = holder.value
    if isinstance(holder, ast.Name) and (value := m.frame.variables.get(holder.id)):
        if value.op == "ref" and record_of(m, value) is None:
            values.overwrite(m, value)
        elif not value.flags & LOCAL:
            m.frame.variables[holder.id] = algebra.mutated(value, surely=True)


def _exactly(
    m: Interpreter, old: Term, name: str, args: Sequence[Term], call: Call
) -> tuple[Term, Term] | None:
    """The new value and the result, where both are known."""
    if name == "append" and args:
        return algebra.append(old, args[0]), NONE
    if name == "extend" and args:
        return algebra.add(old, as_list(m, args[0], call.node)), NONE
    if name == "clear" and old.kind in (list, frozenset):
        return sequence("list" if old.kind is list else "set", ()), NONE
    if name == "pop" and old.op == "append" and not args:
        return old.args[0], old.args[1]
    if old.op == "set" and name in ("add", "update") and len(args) == 1:
        added = args if name == "add" else exact_items(m, args[0])
        return (
            None
            if added is None
            else (sequence("set", tuple(dict.fromkeys((*old.args, *added)))), NONE)
        )
    if old.op != "list":
        return None
    items = list(old.args)
    if name in ("reverse", "appendleft"):
        return sequence("list", (*args, *items) if args else tuple(items[::-1])), NONE
    at = args[0] if args and name != "popleft" else const(0 if name == "popleft" else -1)
    if at.op == "const" and at.kind is int:
        if name == "insert" and args[1:]:
            return sequence("list", (*items[: at.tag], args[1], *items[at.tag :])), NONE
        if name in ("pop", "popleft") and -len(items) <= at.tag < len(items):
            taken = items.pop(at.tag)
            return sequence("list", tuple(items)), taken
    if name == "sort" and call.keywords is NO_KEYWORDS and is_ground(old):
        return algebra.pure(sorted, (old,), list), NONE
    return None


def _roughly(
    m: Interpreter, old: Term, name: str, args: Sequence[Term], call: Call
) -> tuple[Term, Term]:
    try_key(m, old, call)
    if values.carries_state(m, [old, *args]):
        m.gap(
            "it keeps its state in a container that is not followed", call.node, opaque.PASS_VALUES
        )
    if name in ("sort", "reverse", "insert", "appendleft"):
        new = algebra.each(algebra.append(old, args[-1]) if args else old, lost())
    else:
        new = lost(old.kind)
    if name not in _TAKING:
        return new, NONE
    return new, any_item(old) if is_unknown(old) and old.flags == FREE and not old.keys else lost()
