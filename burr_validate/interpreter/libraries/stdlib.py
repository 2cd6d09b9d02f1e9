"""`collections`, `dataclasses`, `functools`, `operator`, `os`, `sys` and their small kin."""

import collections
import collections.abc
import dataclasses
import functools
import itertools
import operator
import os
import string
import sys
import types
import typing

from burr_validate.interpreter import access, opaque, values
from burr_validate.interpreter.iteration import as_list, concatenate, exact_items
from burr_validate.interpreter.libraries import containers, formats
from burr_validate.interpreter.libraries.prompts.texts import text_of
from burr_validate.interpreter.libraries.table import gives, source, taking
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.models import InstanceOf, Rows
from burr_validate.interpreter.objects import Partial
from burr_validate.terms.shapes import Shape
from burr_validate.terms.stand_in import MARK
from burr_validate.terms.term import ABSENT, NONE, TRUE, Term, lift, live, lost, sequence, symbol

_NamedTuple = collections.namedtuple("_NamedTuple", ())  # All named tuples share its code.


def _as_dict(m: Interpreter, call: Call) -> Term | None:
    """Objects inside it become dicts too."""
    record = values.record_of(m, call.args[0])
    if record is None:
        return None
    inner = [name for name, value in record.entries.items() if containers.holds_object(m, value)]
    record = record.written({name: lost() for name in inner}, None)
    return m.allocate(record._replace(style="dict", cls=None))


def _replace(m: Interpreter, call: Call) -> Term | None:
    return containers.replaced(m, call.args[0], call.keywords, call)


def _reduce(m: Interpreter, call: Call) -> Term | None:
    items = exact_items(m, call.args[1]) if len(call.args) > 1 else None
    if items is None or not (items or call.args[2:]):
        return None
    result, *rest = [*call.args[2:], *items]
    for item in rest:
        result = m.invoke(call.args[0], Call([result, item], NO_KEYWORDS, call.node))
    return result


def _itemgetter(m: Interpreter, call: Call) -> Term | None:
    is_known = all(each.op == "const" for each in call.args)
    return live(operator.itemgetter(*(each.tag for each in call.args))) if is_known else None


def _items_of(m: Interpreter, call: Call) -> Term:
    """What an `itemgetter` gives."""
    names = map(lift, call.callee.__reduce__()[1])
    items = [access.get_item(m, call.args[-1], name, call.node) for name in names]
    return items[0] if len(items) == 1 else sequence("tuple", tuple(items))


def _leave(m: Interpreter, call: Call) -> Term | None:
    m.throw(SystemExit, TRUE)
    m.fail()
    return None


def _environ_get(m: Interpreter, call: Call) -> Term | None:
    is_environ = call.args[0].held is os.environ
    return opaque.environment(m, call._replace(args=call.args[1:])) if is_environ else None


def _chain(m: Interpreter, call: Call) -> Term | None:
    lists = [as_list(m, each, call.node) for each in call.args]
    return concatenate(lists) if call.complete else None


def _deque(m: Interpreter, call: Call) -> Term:
    """One with no limit serves as a list."""
    given, limit = call.get(0, "iterable"), call.get(1, "maxlen") or NONE
    items = as_list(m, given, call.node) if given else sequence("list", ())
    return m.allocate(items if limit is NONE else lost(list, source(m, call)))


def _default_dict(m: Interpreter, call: Call) -> Term:
    """It has whichever key is asked for, so no read of it fails."""
    opaque.call_back(m, call)
    if values.carries_state(m, call.values()):
        m.gap("it copies its state into a `defaultdict`", call.node, opaque.PASS_VALUES)
    return m.allocate(lost(None, source(m, call)))


def _new_template(m: Interpreter, call: Call) -> Term:
    return m.each_case(call.args[0], lambda text: live(string.Template(text_of(m, text))))


def _template(m: Interpreter, call: Call) -> Term | None:
    template = call.args[0].held
    if type(template) is not string.Template or type(template.template) is not str:
        return None
    fields = containers.merged_arguments(m, NO_KEYWORDS, call._replace(args=call.args[1:]))
    filled = formats.substitute(m, template, fields, call.node)
    if MARK not in template.template:
        return filled
    opaque.escape(m, call)
    return symbol(str)


def _item_store(m: Interpreter, call: Call) -> Term:
    value = call.args[2] if call.args[2:] else ABSENT
    return access.store(m, call.args[0], call.args[1], value, call.node, "dict")


MODELS: Rows = {
    collections.abc.Mapping.get: taking(2, _environ_get),
    collections.OrderedDict: containers.as_dict,
    collections.defaultdict: _default_dict,
    collections.deque: _deque,
    dataclasses.asdict: taking(1, _as_dict),
    dataclasses.replace: taking(1, _replace),
    functools.partial: taking(
        1, lambda m, c: live(Partial(c.args[0], c._replace(args=c.args[1:])))
    ),
    functools.reduce: _reduce,
    itertools.chain: _chain,
    operator.delitem: taking(2, _item_store),
    operator.getitem: taking(2, lambda m, c: access.get_item(m, c.args[0], c.args[1], c.node)),
    operator.itemgetter: taking(1, _itemgetter),
    InstanceOf(operator.itemgetter): taking(1, _items_of),
    operator.setitem: taking(3, _item_store),
    os.getenv: lambda m, call: opaque.environment(m, call),
    string.Template: taking(1, _new_template),
    string.Template.substitute: taking(1, _template),
    string.Template.safe_substitute: gives(Shape(str)),
    types.MappingProxyType: taking(1, lambda m, call: call.args[0]),
    InstanceOf("_sitebuiltins:Quitter"): _leave,
    sys.exit: _leave,
    typing.assert_never: _leave,
    typing.cast: taking(2, lambda m, call: call.args[1]),
    _NamedTuple._asdict: taking(1, containers.as_dict),
    _NamedTuple._replace: taking(1, _replace),
}
