"""Reads of attributes and subscripts, and tests of membership."""

import ast
import enum
import os
from functools import cached_property
from types import MemberDescriptorType
from typing import Any

from burr_validate.interpreter import objects, values
from burr_validate.interpreter.libraries import descriptors
from burr_validate.interpreter.libraries.descriptors import special
from burr_validate.interpreter.libraries.introspection import (
    class_attribute,
    is_class,
    users_function,
)
from burr_validate.interpreter.libraries.standard import is_self_contained
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.objects import MISSING, BoundMethod
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.stores import store
from burr_validate.interpreter.values import (
    computed_key,
    content,
    freeze,
    is_state,
    needs_value,
    record_of,
    with_name,
)
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms import algebra
from burr_validate.terms.functions import class_of, is_subclass
from burr_validate.terms.logic import all_of, any_of, choose, negate, one_of
from burr_validate.terms.needs import could_have
from burr_validate.terms.term import (
    ABSENT,
    FREE,
    LOCAL,
    NONE,
    TRUE,
    Term,
    const,
    is_ground,
    leaves,
    lift,
    live,
    lost,
    run_constant,
    sequence,
    symbol,
)
from burr_validate.terms.unknowns import any_item, is_unknown, shape_of

__all__ = ["computed_key", "store", "with_name"]

# Exceptions that the unread code of a library is not expected to raise on its own.
_MISTAKES = (LookupError, AttributeError, TypeError)
# Python's own complaints. Nothing suggests that unread code gives cause for one.
_SLIPS = (ArithmeticError, AssertionError, NameError, RecursionError, StopIteration)
_BAD_VALUE = (ValueError, ArithmeticError)
_RAISED_BY: dict[str, tuple[type, ...]] = {"item": (LookupError,), "lost": (Exception,)}


def may_raise(
    m: Interpreter,
    when: Term | None = None,
    raised: tuple[type, ...] = _BAD_VALUE,
    is_settled: bool = False,
    is_valid: bool = False,
) -> None:
    """Inside a `try`: this operation raises one of these errors when `when` holds, or just may.

    It `is_settled` if it raises in every run or in none, so that a path is not free to choose.
    If what it is given `is_valid`, only the world can make it fail.
    """
    for attempt in reversed(m.attempts):
        for handler in attempt.handlers:
            errors = handler.errors
            if when is not None:
                if any(
                    is_subclass(each, raised) or is_subclass(raised[0], (each,)) for each in errors
                ):
                    return m.divert(attempt, handler, when)
            elif not all(is_subclass(error, _MISTAKES) for error in errors):
                known = (*_SLIPS, *_MISTAKES, ValueError) if is_valid else (*_SLIPS, *_MISTAKES)
                is_free = not is_settled and not all(is_subclass(each, known) for each in errors)
                m.divert(attempt, handler, symbol(bool) if is_free else lost(bool))
        if when is None and any(handler.caught for handler in attempt.handlers):
            return


def checked(m: Interpreter, result: Term) -> Term:
    """The result of an operation that raises for some values."""
    if m.attempts:
        raised = _RAISED_BY.get(result.op, _BAD_VALUE)
        may_raise(m, algebra.fails(result), raised)
    return result


def _forks(value: Term) -> bool:
    """Whether the value chooses among objects that need the machine, not just the algebra."""
    return value.op == "ite" and any(option.op in ("ref", "live") for option in leaves(value))


def get_attribute(m: Interpreter, base: Term, name: str, at: ast.AST | None) -> Term:
    if base.op == "live":
        return objects.live_attribute(m, base, name)
    record = record_of(m, base)
    if record is not None:
        return _record_attribute(m, base, record, name, at)
    if not hasattr(None, name):
        needs_value(m, base, at, f"takes `.{name}` of it", AttributeError)
        values.needs_attribute(m, base, name, at)
    if _forks(base) or (base.op == "ite" and any(map(objects.has_behaviour, leaves(base)))):
        return m.each_case(base, lambda each: get_attribute(m, each, name, at))
    if (found := _defined_by_user(base, name)) is not None:
        return objects.member(m, found, class_of(base) or object, base, name)
    if base.op == "ref" or (base.op == "const" and callable(getattr(base.kind, name, None))):
        return live(BoundMethod(base, name))
    return algebra.attribute(freeze(m, base), name)


def _defined_by_user(value: Term, name: str) -> Any:
    """The user's method or property of this name, if the very class of the value is known."""
    is_exact = value.op == "object" or objects.has_behaviour(value) or shape_of(value).exact
    found = class_attribute(class_of(value) or object, name) if is_exact else None
    return found if users_function(found.fget if type(found) is property else found) else None


def _record_attribute(m: Interpreter, base: Term, record: Record, name: str, at: Any) -> Term:
    if record.style != "model":
        found = m.overlay.attribute(m, record, name)
        if found is ABSENT:
            fix = f'write `{_state_name(at)}["{name}"]`'
            _misread(m, name, AttributeError, at, "its state has keys but no such attribute", fix)
        elif found is None and base.op == "ref" and not could_have(dict, name):
            if values.is_complete(record) and record.style == "dict":
                fault = values.missing_from(m, record, "attribute", name, TRUE, at)
                m.throw(AttributeError, TRUE, [fault])
        return values.present(found) if found else live(BoundMethod(base, name))
    if name == "__dict__":
        own = m.allocate(record)
        mirror = (own.tag, base.tag) if base.op == "ref" else None
        m.heap[own.tag] = record._replace(style="dict", cls=None, mirror=mirror)
        return own
    is_absent = record.value(name) is ABSENT
    if record.cls is not None:
        if name == "__class__":
            return live(record.cls)
        inherited = class_attribute(record.cls, name)
        if inherited is not MISSING and (is_absent or descriptors.is_data_descriptor(inherited)):
            if not (type(inherited) is MemberDescriptorType and values.is_complete(record)):
                found = objects.member(m, inherited, record.cls, base, name)
                if type(inherited) is cached_property and base.op == "ref" and not is_state(record):
                    store(m, base, const(name), found, at, "model", hooks=False)
                return found
    if is_absent and not is_state(record):
        if found := special(m, record, base, "__getattr__", const(name)):
            return found
        if name.startswith("_") or not values.is_complete(record):
            return m.same_answer((base, const(name)), lost() if name[0] == "_" else symbol())
    return values.lookup(m, record, name, at, own=True)


def _state_name(at: ast.AST | None) -> str:
    holder = at.func if isinstance(at, ast.Call) else at
    return getattr(getattr(holder, "value", None), "id", "state")


def _misread(m: Interpreter, name: str, error: type, at: Any, detail: str, fix: str) -> None:
    m.throw(error, TRUE, [Hazard(Fault.MISREAD, name, m.conditions, m.place(at), detail, fix=fix)])


def get_item(m: Interpreter, base: Term, index: Term, at: ast.AST | None) -> Term:
    record = record_of(m, base)
    if record is not None:
        if record.style == "model":
            return _model_item(m, base, record, index, at)
        is_own = bool(base.flags & LOCAL)
        if index.op == "const":
            if (behind := record.behind(index.tag)) is not None:
                return item_behind(m, behind, index, at)
            return values.lookup(m, record, index.tag, at, is_own)
        result = with_name(m, index, record, at, lambda n: values.lookup(m, record, n, at), "reads")
        return result or _unknown_item(m, record, freeze(m, index))
    needs_value(m, base, at, "subscripts it")
    if index.op == "const" and index.kind is str:
        values.needs_key(m, base, index.tag, at)
    if issubclass(type(base.held), enum.EnumType):
        members: dict[Any, Any] = dict(base.held._member_map_)
        table = Record("dict", {name: const(member) for name, member in members.items()})
        return _unknown_item(m, table, freeze(m, index))
    if content(m, base).kind in (list, tuple, str):
        needs_value(m, index, at, "uses it as an index")
    if base.op == "live":
        return _live_item(m, base, index, at)
    if _forks(base):
        return m.each_case(base, lambda each: get_item(m, each, index, at))
    items, index = content(m, base), freeze(m, index)
    if items.op in ("list", "tuple") and items.args and is_ground(items) and index.flags == FREE:
        if not index.keys and index.kind is not slice:  # As in a script of replies.
            chosen = one_of(dict.fromkeys(items.args), lambda: symbol(bool))
            return m.same_answer((items, index), chosen)
    if index.kind is slice and items.op in ("list", "tuple") and is_ground(index):
        picked = algebra.item(sequence("list", tuple(map(const, range(len(items.args))))), index)
        if picked.op == "list":
            part = sequence(items.op, tuple(items.args[each.tag] for each in picked.args))
            return m.allocate(part) if items.op == "list" else part
    result = algebra.item(items, index)
    if result.op == "item" and items.op == "attr" and index.kind is int and is_unknown(items):
        # An item of a reply's list says nothing of the list, nor of the reply's other fields.
        result = m.same_answer((result,), any_item(items))
    if result.op == "lost" and items.op in ("list", "tuple") and index.op == "const" and m.attempts:
        m.throw(IndexError if index.kind is int else TypeError, TRUE)
    if result.op == "lost" and items.flags & LOCAL:
        result = algebra.compute("item", (freeze(m, items), index))
    return checked(m, result) if result.op in ("item", "lost") else result


def item_behind(m: Interpreter, original: Term, index: Term, at: ast.AST | None) -> Term:
    """An item of the dict that was made of this value."""
    if index.kind is str:
        values.needs_key(m, original, index.tag, at, converted=True)
    return checked(m, algebra.item(original, index))


def _model_item(m: Interpreter, base: Term, record: Record, index: Term, at: Any) -> Term:
    if result := special(m, record, base, "__getitem__", index):
        return result
    if index.op == "const" and index.kind is int and not is_state(record):
        return _field_at(record, index.tag)
    if is_state(record):
        refuse_as_mapping(m, record, index, at)
    elif index.op == "const" and index.kind is str and base.op == "ref":
        values.needs_key(m, freeze(m, base), index.tag, at)
    return lost()


def _field_at(record: Record, position: int) -> Term:
    fields = list(record.entries.values())
    return fields[position] if -len(fields) <= position < len(fields) else lost()


def refuse_as_mapping(m: Interpreter, record: Record, name: Term, at: Any) -> None:
    if name.op == "const":
        detail = "its state is a model, which has attributes but no keys"
        _misread(m, str(name.tag), TypeError, at, detail, f"write `{_state_name(at)}.{name.tag}`")


def _unknown_item(m: Interpreter, record: Record, index: Term) -> Term:
    """A table looked up by a value that is not known. Keys outside it raise."""
    if not record.closed or not record.entries:
        return lost()
    result = None
    for name, value in reversed(list(record.entries.items())):
        match = algebra.equal(index, const(name))
        result = value if result is None else choose(match, value, result)
    missing = negate(has_key(m, record, index, None))
    if not m.throw(KeyError, missing):
        m.rule_out(missing)
    return values.present(result or ABSENT)


def _live_item(m: Interpreter, base: Term, index: Term, at: ast.AST | None) -> Term:
    held = base.held
    if method := users_function(class_attribute(type(held), "__getitem__")):
        return m.invoke(live(method), Call([base, index], NO_KEYWORDS, at))
    if is_class(held):
        return base  # A generic class with its arguments.
    index = freeze(m, index)
    if base in m.changed_outside:
        return lost()
    if index.op == "const":
        if held is os.environ:
            return run_constant(f"environment {index.tag}")
        if type(held) in (dict, list, tuple):
            try:
                return lift(held[index.tag])
            except (LookupError, TypeError):
                return lost()
    return lost() if is_self_contained(type(held)) and is_ground(index) else symbol()


def has_key(m: Interpreter, record: Record, name: Term, at: ast.AST | None) -> Term:
    def there(each: Any) -> Term:
        values.note_read(m, record, each, at)
        return negate(algebra.is_absent(values.peek(m, record, each)))

    if name.op == "const" and (behind := record.behind(name.tag)) is not None:
        return algebra.contains(behind, name)
    if name.op != "const" and record.closed:
        name = freeze(m, name)
        matches = [all_of((algebra.equal(name, const(n)), there(n))) for n in record.entries]
        return any_of(matches)
    return with_name(m, name, record, at, there, None) or lost(bool)


def has_member(m: Interpreter, container: Term, member: Term, at: ast.AST | None) -> Term:
    record = record_of(m, container)
    if record is not None:
        if record.style != "model":
            return has_key(m, record, member, at)
        answer = special(m, record, container, "__contains__", member)
        return values.test(m, answer) if answer else lost(bool)
    needs_value(m, container, at, "looks for something in it")
    if container.kind is str:
        needs_value(m, member, at, "looks for it in a text")
    if container.op == "live":
        if method := users_function(class_attribute(type(container.held), "__contains__")):
            return values.test(
                m, m.invoke(live(method), Call([container, member], NO_KEYWORDS, at))
            )
        cls = type(container.held)
        is_fixed = is_self_contained(cls) and is_ground(member)
        if is_fixed or container in m.changed_outside:
            return lost(bool)
        if container.held is os.environ and member.op == "const":
            return negate(algebra.identical(run_constant(f"environment {member.tag}"), NONE))
        return algebra.opaque(container.tag, (freeze(m, member),), bool)
    return algebra.contains(freeze(m, container), freeze(m, member))
