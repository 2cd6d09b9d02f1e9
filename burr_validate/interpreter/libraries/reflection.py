"""The built-in functions that ask about classes and attributes."""

import collections.abc
from types import UnionType
from typing import Any, get_args, get_origin

from burr_validate.interpreter import access, objects, values
from burr_validate.interpreter.libraries.introspection import is_class
from burr_validate.interpreter.libraries.table import gives_none, taking
from burr_validate.interpreter.libraries.typing_forms import is_form
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.models import Rows
from burr_validate.interpreter.values import content, freeze, record_of
from burr_validate.terms import algebra
from burr_validate.terms.functions import IsInstance, is_subclass
from burr_validate.terms.logic import choose, negate, spread
from burr_validate.terms.needs import HAS_ATTRIBUTE
from burr_validate.terms.shapes import defines
from burr_validate.terms.term import ABSENT, LOST, SEQUENCES, Term, const, live, lost, parts, symbol

_OWN_CALLABLES = (objects.Closure, objects.BoundMethod, objects.Partial)


def _type_of(value: object) -> type:
    return type(value)


def _classes(wanted: Term) -> tuple[type, ...] | None:
    """What the second argument of `isinstance` names."""
    found: list[Any] = []
    for part in parts(wanted):
        if part.op in SEQUENCES:
            continue
        held = type(None) if part == const(None) else part.held
        for each in get_args(held) if type(held) is UnionType else (held,):
            found.append(get_origin(each) or each if is_form(each) else None)
    return tuple(found) if found and all(map(is_class, found)) else None


def is_instance(m: Interpreter, value: Term, wanted: Term) -> Term:
    classes = _classes(wanted)
    if classes is None:
        return lost(bool)

    def fits(option: Term) -> Term:
        record = record_of(m, option) if option.op == "ref" else None
        if record is None:
            return algebra.pure(IsInstance(classes), (_as_made(m, option),), bool)
        cls = record.cls or (dict if record.style == "dict" else collections.abc.Mapping)
        return const(is_subclass(cls, classes))

    return spread(value, fits)


def _as_made(m: Interpreter, value: Term) -> Term:
    """A set is held as a frozen one."""
    return symbol(set) if content(m, value).op == "set" else freeze(m, value)


def _is_subclass(m: Interpreter, call: Call) -> Term:
    cls, classes = call.args[0].held, _classes(call.args[1])
    return const(is_subclass(cls, classes)) if is_class(cls) and classes else lost(bool)


def _attribute_or_absent(m: Interpreter, call: Call) -> Term:
    base, name = call.args[0], values.as_name(m, call.args[1])
    record = record_of(m, base)
    if name.op == "ite":
        return m.each_case(name, lambda n: _attribute_or_absent(m, call._replace(args=[base, n])))
    if name.op != "const":
        if record is not None and values.is_state(record):
            access.computed_key(m, "reads", call.node)
        return choose(lost(bool), lost(), ABSENT)
    if record is not None and record.style == "model":
        if not defines(record.cls or object, name.tag):
            if values.is_state(record) or values.is_complete(record) or name.tag in record.entries:
                return values.ask(m, record, name.tag, call.node if call.args[2:] else None)
    elif record is not None:
        return access.get_attribute(m, base, name.tag, None) if hasattr({}, name.tag) else ABSENT
    elif base.op != "live":
        there = algebra.pure(HAS_ATTRIBUTE, (freeze(m, base), name), bool)
        return choose(there, algebra.attribute(freeze(m, base), name.tag), ABSENT)
    elif objects.surely_lacks(m, base.held, name.tag):
        return ABSENT
    found = access.get_attribute(m, base, name.tag, None)
    if found.op not in ("symbol", "lost"):
        return found
    return choose(lost(bool) if found.flags & LOST else symbol(bool), found, ABSENT)


def _getattr(m: Interpreter, call: Call) -> Term:
    if len(call.args) > 2:
        return values.or_default(_attribute_or_absent(m, call), call.args[2])

    def take(name: Any) -> Term:
        return access.get_attribute(m, call.args[0], str(name), call.node)

    record = record_of(m, call.args[0]) or NO_KEYWORDS
    return access.with_name(m, call.args[1], record, call.node, take, "reads") or lost()


def _type(m: Interpreter, call: Call) -> Term:
    value = call.args[0]
    if (record := record_of(m, value)) is not None:
        cls = record.cls or (dict if record.style == "dict" else None)
    elif value.op == "live":
        cls = type(value.held)
    elif content(m, value).op in ("const", "list", "tuple", "format") or value.kind is bool:
        cls = content(m, value).kind
    else:
        return algebra.pure(_type_of, (freeze(m, value),)) if value.keys else lost()
    return live(cls) if cls is not None and cls not in _OWN_CALLABLES else lost()


def compare_type(m: Interpreter, left: Term, right: Term) -> Term | None:
    """`type(value) is cls` or `in classes`, taken for `isinstance`. None for anything else."""
    return is_instance(m, left.args[0], right) if left.tag is _type_of else None


def _super(m: Interpreter, call: Call) -> Term:
    function = m.frame.function
    owner = objects.load_name(m, "__class__")
    if function is None or owner.op != "live" or not function.__code__.co_argcount:
        return lost()
    receiver = m.frame.variables[function.__code__.co_varnames[0]]
    record = record_of(m, receiver)
    cls = record.cls if record else type(receiver.held) if receiver.op == "live" else None
    if cls is None or owner.held not in cls.__mro__:
        return lost()
    return live(objects.Super(receiver, cls.__mro__[cls.__mro__.index(owner.held) + 1 :]))


def _callable(m: Interpreter, call: Call) -> Term:
    def answer(value: Term) -> Term:
        if type(value.held) in _OWN_CALLABLES:
            return const(True)
        return is_instance(m, value, live(collections.abc.Callable))

    return spread(call.args[0], answer)


def _vars(m: Interpreter, call: Call) -> Term:
    return access.get_attribute(m, call.args[0], "__dict__", call.node)


def _set_attribute(m: Interpreter, call: Call) -> Term:
    value = call.args[2] if call.args[2:] else ABSENT
    return access.store(m, call.args[0], call.args[1], value, call.node, "model")


def _set_plainly(m: Interpreter, call: Call) -> Term:
    base, name, value = call.args[:3]
    return access.store(m, base, name, value, call.node, "model", hooks=False)


MODELS: Rows = {
    callable: taking(1, _callable),
    delattr: taking(2, _set_attribute),
    getattr: taking(2, _getattr),
    hasattr: taking(2, lambda m, call: negate(algebra.is_absent(_attribute_or_absent(m, call)))),
    isinstance: taking(2, lambda m, call: is_instance(m, call.args[0], call.args[1])),
    issubclass: taking(2, _is_subclass),
    object.__init__: gives_none,
    object.__setattr__: taking(3, _set_plainly),
    "pydantic.main:BaseModel.__setattr__": taking(3, _set_plainly),
    setattr: taking(3, _set_attribute),
    super: _super,
    type: taking(1, _type),
    vars: taking(1, _vars),
}
