"""Method calls. The class of the receiver decides what runs, wherever it is known."""

import ast
import re
from pathlib import PurePath
from types import FunctionType

from burr_validate.interpreter import access, iteration, objects, opaque, values
from burr_validate.interpreter.frames import UNKNOWN_ARGUMENTS
from burr_validate.interpreter.libraries import containers, formats, hints, pure, sets
from burr_validate.interpreter.libraries.containers import from_pairs, merged_arguments
from burr_validate.interpreter.libraries.introspection import class_attribute, subclasses
from burr_validate.interpreter.libraries.prompts.texts import text_of
from burr_validate.interpreter.libraries.pydantic.classes import QUERIES
from burr_validate.interpreter.libraries.standard import is_self_contained, stays_as_it_is
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import content, freeze, needs_value, record_of
from burr_validate.project.mutations import MUTATORS
from burr_validate.terms import algebra
from burr_validate.terms.concrete import PURE_METHODS, is_pure_method
from burr_validate.terms.functions import class_of
from burr_validate.terms.logic import choose
from burr_validate.terms.names import CallName, StandInName
from burr_validate.terms.shapes import ANY, PLAIN_CLASSES
from burr_validate.terms.stand_in import MARK
from burr_validate.terms.term import (
    FREE,
    LOST,
    Term,
    const,
    is_ground,
    leaves,
    lost,
    origin_of,
    symbol,
)
from burr_validate.terms.unknowns import shape_of, unknown

__all__ = ["call_method", "from_pairs", "merged_arguments"]

# The methods of a text whose first argument cannot be None.
_NEED_TEXT = frozenset(
    "count endswith find index partition removeprefix removesuffix replace startswith".split()
)
# Beside a list's own, the methods by which the containers of the standard library change.
_CHANGING = MUTATORS | {"set_seq1", "set_seq2", "set_seqs", "subtract"}


def call_method(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    record = record_of(m, receiver)
    if record is not None:
        result = _record_method(m, receiver, record, name, call)
        if result is not None:
            return result
    if receiver.op == "live":
        return _live_method(m, receiver, name, call)
    if not hasattr(None, name):
        at = call.node.func if isinstance(call.node, ast.Call) else call.node
        needs_value(m, receiver, at, f"calls `.{name}()` on it", AttributeError)
        if name not in MUTATORS:
            values.needs_attribute(m, receiver, name, at)
    if receiver.op == "ite" and (name in MUTATORS or any(map(_is_special, leaves(receiver)))):
        return m.each_case(receiver, lambda each: call_method(m, each, name, call))
    if (function := _by_class(m, receiver, name)) is not None:
        return m.invoke(function, call)
    if name in MUTATORS and _may_be_container(receiver):
        if name != "update" or not values.carries_state(m, call.values()):
            return containers.change(m, receiver, name, call)
    return _value_method(m, receiver, name, call)


def _record_method(
    m: Interpreter, receiver: Term, record: Record, name: str, call: Call
) -> Term | None:
    result = m.overlay.method(m, record, name, call)
    if result is not None:
        return result
    if record.style == "model":
        if name == "get" and call.args and values.is_state(record):
            if class_attribute(record.cls or object, name) is objects.MISSING:
                access.refuse_as_mapping(m, record, call.args[0], call.node)
                return lost()
        return m.invoke(access.get_attribute(m, receiver, name, call.node), call)
    if name in ("issuperset", "isdisjoint", "intersection") and len(call.args) == 1:
        return sets.method(m, receiver, name, call.args[0], call.node)  # It serves as its keys.
    if name not in MUTATORS or record.style != "dict":
        return containers.read_dict(m, receiver, record, name, call)
    if receiver.op == "ref" and isinstance(m.heap[receiver.tag], Record):
        return containers.change_dict(m, receiver, record, name, call)
    return None


def _live_method(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    function = objects.live_attribute(m, receiver, name)
    takes = name in ("pop", "popleft")  # From a source outside, such as a script of replies.
    if function.op in ("symbol", "lost") and stays_as_it_is(receiver.held) and not takes:
        opaque.escape(m, call)
        return lost(None, source(m, call))
    if function.op == "symbol":
        return opaque.call_unread(m, (receiver.tag, name), call)
    return m.invoke(function, call)


def _is_special(value: Term) -> bool:
    """Whether a method of this value needs more than the algebra."""
    if value.op == "const":
        return value.kind is str and "{" in value.tag or objects.has_behaviour(value)
    return value.op in ("ref", "live", "object") or shape_of(value).cls not in (
        None,
        *PLAIN_CLASSES,
    )


def _may_be_container(value: Term) -> bool:
    return shape_of(value).cls in (None, object, list, dict, set)


def _by_class(m: Interpreter, receiver: Term, name: str) -> Term | None:
    """The method that the value's class defines, unless it may be of a subclass with its own."""
    if receiver.op == "key":
        shape = hints.shape_for(values.declared_type(m, receiver.tag))
    else:
        shape = shape_of(receiver)
    cls = shape.cls or (class_of(receiver) if receiver.op in ("const", "object") else None)
    if cls is None or cls in PLAIN_CLASSES or name in shape.results:
        return None
    found = class_attribute(cls, name)
    if receiver.op == "const" and not objects.has_behaviour(receiver):
        has_model = callable(found) and m.models.find(found, UNKNOWN_ARGUMENTS)
        is_own_kind = cls is re.Pattern or (issubclass(cls, PurePath) and has_model)
        return objects.bound(found, receiver) if is_own_kind and callable(found) else None
    if type(found) not in (FunctionType, classmethod, staticmethod):
        return None
    if shape is not ANY and not shape.exact and objects.is_users(m, cls):
        if any(name in vars(each) for each in subclasses(cls)):
            return None
    if receiver.op == "key" and not objects.is_users(m, cls) or name in QUERIES and receiver.keys:
        return None
    return objects.member(m, found, cls, receiver, name)


def _value_method(m: Interpreter, receiver: Term, name: str, call: Call) -> Term:
    if name == "copy" and not call.values():
        return m.allocate(content(m, receiver))
    if name in ("format", "format_map"):
        text = text_of(m, receiver)
        if MARK not in text:
            filled = formats.fill(m, text, name, call)
            return filled if receiver.op == "const" else symbol(str)  # A file may change.
        if "{" in text:
            formats.fill(m, text, name, call)
        if values.is_state(call.keywords) or (
            name != "format" and values.carries_state(m, call.args)
        ):
            m.gap("it fills a text that is not known from its state", call.node, opaque.PASS_VALUES)
    if receiver.kind is str and call.args:
        _needs_text(m, name, call)
    if len(call.args) == 1 and (answer := sets.method(m, receiver, name, call.args[0], call.node)):
        return answer
    subject = freeze(m, receiver)
    if (shape := shape_of(subject).results.get(name)) is not None and not shape.filled:
        opaque.escape(m, call)
        return values.thaw(m, unknown(shape, origin_of(subject), source(m, call)))
    if shape is not None or _is_pure(subject, name, call):
        if call.keywords.entries or not call.keywords.closed:
            given = call._replace(args=[subject, *call.args])
            return pure.apply(m, pure.MethodCall(name), given, PURE_METHODS.get(name))
        result = algebra.method(name, (subject, *(freeze(m, value) for value in call.args)))
        if m.attempts and (name == "index" or result.op == "lost" and is_ground(subject)):
            return access.checked(m, result)
        return values.thaw(m, result) if result.op == "list" else result
    return _unknown_method(m, receiver, subject, name, call)


def _needs_text(m: Interpreter, name: str, call: Call) -> None:
    if name in _NEED_TEXT:
        needs_value(m, call.args[0], call.node, f"passes it to `.{name}()`")
    elif name == "join":
        needs_value(m, call.args[0], call.node, "iterates over it")
        for there, item in iteration.known_items(m, call.args[0]) or ():
            if item.keys or item.op == "live":
                needs_value(m, choose(there, item, const("")), call.node, "joins it")


def _is_pure(subject: Term, name: str, call: Call) -> bool:
    """Where the class is not known, the name of a built-in's method is taken for that method."""
    if subject.op in ("const", "pure", "method") and subject.kind is not None:
        return name not in _CHANGING and is_pure_method(subject.kind, name) or name in PURE_METHODS
    if name == "get" and (subject.op == "symbol" or _is_stand_in(subject)):
        return _plain(call) and not _is_stand_in(subject) and bool(call.args)
    return name in PURE_METHODS


def _is_stand_in(subject: Term) -> bool:
    return any(isinstance(each, StandInName) for each in subject.keys)


def _plain(call: Call) -> bool:
    return call.keywords.closed and all(is_ground(value) for value in call.values())


def _unknown_method(m: Interpreter, receiver: Term, subject: Term, name: str, call: Call) -> Term:
    is_container = subject.kind in (list, dict, frozenset) and name not in QUERIES
    if receiver.op == "ref" and (name in _CHANGING or is_container):
        m.heap[receiver.tag] = lost(subject.kind)
    elif subject.keys and name not in QUERIES:
        values.may_mutate(m, receiver, surely=True)
    is_of_text = hasattr(str, name) and any(each.flags & LOST for each in call.values())
    if is_of_text or (subject.flags & LOST and is_self_contained(class_of(subject))):
        given = [freeze(m, each) for each in call.values()]
        opaque.escape(m, call, is_settled=opaque.are_settled(given))
        return lost(None, source(m, call))
    if subject.keys and _plain(call) and not _is_stand_in(subject):
        access.may_raise(m)
        return algebra.method(name, (subject, *call.values()))
    if subject.flags == FREE and not call.values() and call.keywords.closed:
        # Its answer is related to all else that is asked of the value, but may differ each time.
        access.may_raise(m)
        return algebra.method(CallName(name, object()), (subject,))
    return opaque.call_unread(m, None, call)
