"""The hooks by which a class takes over what is done to its instances."""

import ast
from typing import Any

from burr_validate.interpreter import values
from burr_validate.interpreter.libraries.introspection import (
    MISSING,
    class_attribute,
    users_function,
)
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.terms.functions import class_of
from burr_validate.terms.term import ABSENT, TRUE, Term, live


def special(m: Interpreter, record: Record, base: Term, name: str, *args: Term) -> Term | None:
    """Calls a method such as `__getitem__`, if the user's class has it."""
    method = users_function(class_attribute(record.cls, name)) if record.cls else None
    return method and m.invoke(live(method), Call([base, *args], NO_KEYWORDS))


def is_data_descriptor(value: Any) -> bool:
    """Whether a class attribute comes before an instance's own value of that name."""
    return type(value) is property or bool(users_function(class_attribute(type(value), "__set__")))


def intercept(
    m: Interpreter, base: Term, name: Term, value: Term, at: ast.AST | None, hooks: bool = True
) -> bool:
    """Runs the user's `__setattr__`, setter or descriptor for an assignment, if there is one."""
    record = values.record_of(m, base)
    cls = record.cls if record else class_of(base)
    if cls is None:
        return False
    given = [] if value is ABSENT else [value]
    hook = users_function(class_attribute(cls, "__setattr__" if given else "__delattr__"))
    if hooks and hook:
        m.invoke(live(hook), Call([base, name, *given], NO_KEYWORDS, at))
        return True
    found = class_attribute(cls, name.tag) if name.op == "const" else MISSING
    if type(found) is property:
        setter = found.fset if given else found.fdel
        if setter is None:
            m.throw(AttributeError, TRUE)
            m.fail()
        m.invoke(live(setter), Call([base, *given], NO_KEYWORDS, at))
        return True
    setter = users_function(class_attribute(type(found), "__set__" if given else "__delete__"))
    if setter:
        m.invoke(live(setter), Call([live(found), base, *given], NO_KEYWORDS, at))
    return setter is not None
