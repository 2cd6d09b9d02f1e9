"""What Python's built-in functions do."""

import builtins
import collections.abc
import random
from dataclasses import dataclass
from typing import Any

from burr_validate.interpreter import access, iteration, objects, opaque, values
from burr_validate.interpreter.iteration import as_list, exact_items
from burr_validate.interpreter.libraries import stdlib
from burr_validate.interpreter.libraries.stdlib import Model
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.objects import Partial
from burr_validate.interpreter.values import content, freeze, needs_value, record_of
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, any_of, choose, negate, one_of, spread
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOST,
    NONE,
    TRUE,
    Box,
    Term,
    const,
    is_ground,
    live,
    lost,
    parts,
    sequence,
    symbol,
)

# Functions whose result depends on their arguments alone, with the result's type.
_PURE_BUILTINS: dict[str, type | None] = {
    **dict.fromkeys(("abs", "divmod", "float", "max", "min", "pow", "range", "round", "sum")),
    **{"chr": str, "format": str, "repr": str, "str": str, "int": int, "ord": int},
}
_TAKE_NONE = ("format", "repr", "str")
_PURE_MODULES = ("json", "math", "re", "statistics", "textwrap", "posixpath")
# Which argument, counted from one, cannot be None: for a function, else for its module.
_TEXT_AT = {"loads": 1, "sub": 3, "subn": 3, "escape": 1, "compile": 1}
_TEXT_AT.update(re=2, math=1, statistics=1, textwrap=1, posixpath=1)
_NOT_PURE = ("dump", "load", "abspath", "realpath", "expanduser", "factorial", "comb", "perm")


@dataclass(frozen=True)
class _IsInstance:
    classes: tuple[type, ...]

    def __call__(self, value: Any) -> bool:
        return self.of_class(type(value))

    def of_class(self, cls: type) -> bool:
        return _is_subclass(cls, self.classes)


def _is_subclass(cls: type, classes: tuple[type, ...]) -> bool:
    """`issubclass`, without the hooks of classes that are not Python's own."""
    own = tuple(each for each in classes if each.__module__ == "collections.abc")
    return any(each in cls.__mro__ for each in classes) or issubclass(cls, own)


def is_instance(m: Interpreter, value: Term, wanted: Term) -> Term:
    found = [part.tag.held for part in parts(wanted) if part.op == "live"]
    classes = tuple(getattr(each, "__origin__", each) for each in found)
    if not classes or not all(isinstance(each, type) for each in classes):
        return lost(bool)

    def fits(option: Term) -> Term:
        record = record_of(m, option)
        cls = content(m, option).kind
        if record is not None:
            cls = record.cls or (dict if record.style == "dict" else collections.abc.Mapping)
        elif option.op == "live":
            cls = type(option.tag.held)
        if cls is not None:
            return const(_is_subclass(cls, classes))
        return algebra.pure(_IsInstance(classes), (freeze(m, option),), bool)

    return spread(value, fits)


def _is_subclass_call(m: Interpreter, call: Call) -> Term:
    classes = [part.tag.held for arg in call.args for part in parts(arg) if part.op == "live"]
    if call.args[0].op == "live" and classes[1:] and all(isinstance(c, type) for c in classes):
        return const(_is_subclass(classes[0], tuple(classes[1:])))
    return lost(bool)


def _length(m: Interpreter, call: Call) -> Term:
    needs_value(m, call.args[0], call.node, "takes its length")
    items = iteration.known_items(m, call.args[0]) if record_of(m, call.args[0]) else None
    if items is not None and all(there is TRUE for there, _ in items):
        return const(len(items))
    return algebra.length(freeze(m, call.args[0]))


def _listed(m: Interpreter, call: Call) -> Term:
    return m.allocate(as_list(m, call.args[0], call.node) if call.args else sequence("list", ()))


def _reordered(m: Interpreter, call: Call) -> Term:
    items = as_list(m, call.args[0], call.node)
    opaque.call_back(m, call)
    frozen, first = freeze(m, items), _like(items)
    if frozen.op == "list" and not frozen.flags & LOST and not any(map(is_ground, frozen.args)):
        first = algebra.opaque(Box(sorted), (frozen,))
    return m.allocate(algebra.each(items, first))


def _like(items: Term) -> Term:
    return symbol() if items.op == "symbol" else lost()


def _set(m: Interpreter, call: Call) -> Term:
    if call.args and (record := record_of(m, call.args[0])) and record.shared is TRUE:
        return m.allocate(record)  # It serves as the set of its keys.
    items = as_list(m, call.args[0], call.node) if call.args else sequence("list", ())
    if items.op == "list":
        return m.allocate(sequence("set", items.args))
    return m.allocate(algebra.pure(frozenset, (freeze(m, items),)))


def _zip(m: Interpreter, call: Call) -> Term:
    columns = [exact_items(m, arg) for arg in call.args]
    listed = [as_list(m, arg, call.node) for arg in call.args]
    if known := [column for column in columns if column is not None]:
        rows = [
            tuple(
                c[at] if c else algebra.item(items, const(at)) for c, items in zip(columns, listed)
            )
            for at in range(min(map(len, known)))
        ]
        return sequence("list", tuple(sequence("tuple", row) for row in rows))
    pair = sequence("tuple", tuple(map(iteration.first_of, listed)))
    return algebra.each(listed[0], pair)


def _enumerate(m: Interpreter, call: Call) -> Term:
    start, items = call.get(1, "start") or const(0), exact_items(m, call.args[0])
    if items is not None:
        pairs = [(algebra.add(start, const(at)), item) for at, item in enumerate(items)]
        return sequence("list", tuple(sequence("tuple", pair) for pair in pairs))
    listed = as_list(m, call.args[0], call.node)
    return algebra.each(listed, sequence("tuple", (lost(int), iteration.first_of(listed))))


def _quantifier(every: bool) -> Model:
    def model(m: Interpreter, call: Call) -> Term:
        items = iteration.known_items(m, call.args[0])
        if items is None:
            listed = freeze(m, as_list(m, call.args[0], call.node))
            return algebra.pure(all if every else any, (listed,), bool)
        if every:
            return all_of(any_of((negate(there), values.test(m, item))) for there, item in items)
        return any_of(all_of((there, values.test(m, item))) for there, item in items)

    return model


def _map(m: Interpreter, call: Call) -> Term | None:
    if len(call.args) != 2:
        return None

    def apply(item: Term) -> Term:
        return m.invoke(call.args[0], Call([item], NO_KEYWORDS, call.node))

    if (items := exact_items(m, call.args[1])) is not None:
        return sequence("list", tuple(map(apply, items)))
    listed = as_list(m, call.args[1], call.node)
    first = iteration.first_of(listed)
    return algebra.each(listed, m.branch(algebra.truthy(listed), lambda: apply(first), lost))


def _filter(m: Interpreter, call: Call) -> Term:
    opaque.call_back(m, call)
    return algebra.some_of(freeze(m, as_list(m, call.args[-1], call.node)))


def _next(m: Interpreter, call: Call) -> Term:
    items, default = iteration.known_items(m, call.args[0]), call.get(1, "default")
    if items and default is None:
        default = items[-1][1]
    if items is None or default is None:
        return _like(content(m, call.args[0])) if call.args[0].op != "live" else symbol()
    for there, item in reversed(items):
        default = choose(there, item, default)
    return default


def _attribute_or_absent(m: Interpreter, call: Call) -> Term:
    base, name = call.args[0], values.as_name(m, call.args[1])
    record = record_of(m, base)
    if name.op != "const":
        if record is not None and values.is_state(record):
            m.gap("it reads a key that is computed at run time", call.node)
        return choose(lost(bool), lost(), ABSENT)
    if record is not None and record.style == "model":
        if objects.class_attribute(record.cls or object, name.tag) is objects.MISSING:
            return values.peek(m, record, name.tag)
    elif record is not None:
        return access.get_attribute(m, base, name.tag, None) if hasattr({}, name.tag) else ABSENT
    elif base.op != "live":
        there = algebra.pure(hasattr, (freeze(m, base), name), bool)
        return choose(there, algebra.attribute(freeze(m, base), name.tag), ABSENT)
    found = access.get_attribute(m, base, name.tag, call.node)
    return choose(symbol(bool), found, ABSENT) if found.op == "symbol" else found


def _getattr(m: Interpreter, call: Call) -> Term:
    if len(call.args) > 2:
        return values.or_default(_attribute_or_absent(m, call), call.args[2])

    def take(name: Any) -> Term:
        return access.get_attribute(m, call.args[0], str(name), call.node)

    record = record_of(m, call.args[0]) or NO_KEYWORDS
    return access.with_name(m, call.args[1], record, call.node, take, "reads") or lost()


def _type(m: Interpreter, call: Call) -> Term:
    record = record_of(m, call.args[0])
    return live(record.cls) if record and record.cls else lost()


def _super(m: Interpreter, call: Call) -> Term:
    function = m.frame.function
    owner = objects.load_name(m, "__class__")
    if function is None or owner.op != "live" or not function.__code__.co_argcount:
        return lost()
    receiver = m.frame.variables[function.__code__.co_varnames[0]]
    record = record_of(m, receiver)
    cls = record.cls if record else type(receiver.tag.held) if receiver.op == "live" else None
    if cls is None or owner.tag.held not in cls.__mro__:
        return lost()
    return live(objects.Super(receiver, cls.__mro__[cls.__mro__.index(owner.tag.held) + 1 :]))


def _callable(m: Interpreter, call: Call) -> Term:
    def answer(value: Term) -> Term:
        if value.op != "live":
            return FALSE if value.kind or value.op == "ref" else symbol(bool)
        held = value.tag.held
        return const(callable(held) or isinstance(held, (objects.Closure, objects.Method, Partial)))

    return spread(call.args[0], answer)


_MODELS: dict[str, Model] = {
    **stdlib.MODELS,
    "builtins.all": _quantifier(True),
    "builtins.any": _quantifier(False),
    "builtins.bool": lambda m, call: values.test(m, call.args[0]) if call.args else FALSE,
    "builtins.callable": _callable,
    "builtins.dict": stdlib.as_dict,
    "builtins.enumerate": _enumerate,
    "builtins.filter": _filter,
    "builtins.frozenset": _set,
    "builtins.getattr": _getattr,
    "builtins.hasattr": lambda m, call: negate(algebra.is_absent(_attribute_or_absent(m, call))),
    "builtins.id": lambda m, call: symbol(int),
    "builtins.isinstance": lambda m, call: is_instance(m, call.args[0], call.args[1]),
    "builtins.issubclass": _is_subclass_call,
    "builtins.iter": _listed,
    "builtins.len": _length,
    "builtins.list": _listed,
    "builtins.map": _map,
    "builtins.next": _next,
    "builtins.print": lambda m, call: NONE,
    "builtins.reversed": _reordered,
    "builtins.set": _set,
    "builtins.setattr": lambda m, c: access.store(
        m, c.args[0], c.args[1], c.args[2], c.node, "model"
    ),
    "builtins.sorted": _reordered,
    "builtins.super": _super,
    "builtins.tuple": _listed,
    "builtins.type": _type,
    "builtins.vars": stdlib.as_dict,
    "builtins.zip": _zip,
}
_TAKE_NOTHING = {"bool", "dict", "list", "print", "set", "super", "tuple"}
_TAKE_NOTHING |= {"exit", "gather", "getenv", "monotonic", "perf_counter", "time", "uuid4"}


def call_library(m: Interpreter, function: Any, call: Call) -> Term | None:
    """The result of a function that we have a model of. Else None."""
    if function is random.random:  # A method in C, which names no module.
        return stdlib.MODELS["random.Random.random"](m, call)
    module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str):
        return None
    module = module.partition(".")[0].lstrip("_")
    model = _MODELS.get(f"{module}.{name}")
    if model is not None:
        return model(m, call) if call.args or name in _TAKE_NOTHING else None
    if module == "builtins" and name in _PURE_BUILTINS and function is vars(builtins)[name]:
        if name not in _TAKE_NONE:
            for arg in call.args[: 1 if name == "round" else 2]:
                needs_value(m, arg, call.node, f"passes it to `{name}`")
        if name in ("max", "min", "sum") and len(call.args) == 1:
            items = exact_items(m, call.args[0]) or []
            for item in items if name == "sum" else ():
                needs_value(m, item, call.node, "adds it up")
            if "key" in call.keywords.entries and 0 < len(items) <= stdlib.MOST_CHOICES:
                opaque.call_back(m, call)
                return one_of(items, lambda: symbol(bool))
        return stdlib.pure(m, function, call, _PURE_BUILTINS[name])
    if module in _PURE_MODULES and name not in _NOT_PURE and not isinstance(function, type):
        if at := _TEXT_AT.get(name, _TEXT_AT.get(module)):
            for arg in call.args[at - 1 : at]:
                needs_value(m, arg, call.node, f"passes it to `{name}`")
        return stdlib.pure(m, function, call, str if name == "dumps" else None)
    return None
