"""The built-in functions that work on containers."""

from burr_validate.interpreter import access, iteration, values
from burr_validate.interpreter.iteration import as_list, exact_items
from burr_validate.interpreter.libraries import containers, descriptors, pure, sets
from burr_validate.interpreter.libraries.clock import MOST_CHOICES
from burr_validate.interpreter.libraries.reflection import is_instance
from burr_validate.interpreter.libraries.table import gives, taking
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.models import Model, Rows
from burr_validate.interpreter.values import content, freeze, needs_value, record_of
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of, any_of, choose, negate, one_of
from burr_validate.terms.shapes import Shape
from burr_validate.terms.term import (
    FALSE,
    FREE,
    LOST,
    NONE,
    TRUE,
    Box,
    Term,
    const,
    is_ground,
    lost,
    sequence,
    symbol,
)
from burr_validate.terms.unknowns import any_item, is_unknown

__all__ = ["MODELS", "is_instance"]


def _length(m: Interpreter, call: Call) -> Term:
    needs_value(m, call.args[0], call.node, "takes its length")
    record = record_of(m, call.args[0])
    if record and (size := descriptors.special(m, record, call.args[0], "__len__")):
        return size
    items = iteration.known_items(m, call.args[0]) if record else None
    if items is not None and all(there is TRUE for there, _ in items):
        return const(len(items))
    return algebra.length(freeze(m, call.args[0]))


def _listed(m: Interpreter, call: Call) -> Term:
    items = as_list(m, call.args[0], call.node) if call.args else sequence("list", ())
    if items.kind is None and items.flags == FREE and is_unknown(items):
        items = algebra.each(items, any_item(items))  # It is a list now, whatever it was.
    return m.allocate(items)


def _reordered(m: Interpreter, call: Call) -> Term:
    items = as_list(m, call.args[0], call.node)
    containers.try_key(m, items, call)
    frozen, first = freeze(m, items), _like(items)
    if frozen.op == "list" and not frozen.flags & LOST and not any(map(is_ground, frozen.args)):
        first = algebra.opaque(Box(sorted), (frozen,))
    return m.allocate(algebra.each(items, first))


def _like(items: Term) -> Term:
    return any_item(items) if is_unknown(items) and not items.keys else lost()


def _set(m: Interpreter, call: Call) -> Term:
    if call.args and (record := record_of(m, call.args[0])) and record.shared is TRUE:
        return m.allocate(record)  # It serves as the set of its keys.
    items = as_list(m, call.args[0], call.node) if call.args else sequence("list", ())
    if items.op == "list":
        return m.allocate(sets.of_items(items.args))
    return m.allocate(algebra.pure(frozenset, (freeze(m, items),)))


def _zip(m: Interpreter, call: Call) -> Term:
    if values.carries_state(m, call.args) and any(record_of(m, arg) for arg in call.args):
        if any(exact_items(m, arg) is None for arg in call.args):
            access.computed_key(m, "reads", call.node)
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
    def passes(item: Term) -> Term:
        test = call.args[0]
        return values.test(
            m, item if test is NONE else m.invoke(test, Call([item], NO_KEYWORDS, call.node))
        )

    if (items := exact_items(m, call.args[1])) is not None and len(items) <= MOST_CHOICES:
        return iteration.listed_if([(passes(item), item) for item in items])
    listed = as_list(m, call.args[1], call.node)
    m.branch(algebra.truthy(freeze(m, listed)), lambda: passes(iteration.first_of(listed)), lost)
    return algebra.some_of(freeze(m, listed))


def _next(m: Interpreter, call: Call) -> Term:
    """What `zip` and its like give is held as a list, which loses its first item here."""
    first, given = _first(m, call), call.args[0]
    if given.op == "ref" and content(m, given).kind is list:
        m.heap[given.tag] = lost(list)
    elif given.kind is list:
        for name in [name for name, value in m.frame.variables.items() if value is given]:
            m.frame.variables[name] = lost(list)
    return first


def _first(m: Interpreter, call: Call) -> Term:
    items, default = iteration.known_items(m, call.args[0]), call.get(1, "default")
    if items and default is None:
        default = items[-1][1]
    if items is None or default is None:
        listed = content(m, call.args[0])
        if listed.op == "live":  # It stands for a source outside, as a script of replies does.
            access.may_raise(m)
            return symbol()
        if default is None or listed.kind is not list:
            return _like(listed)
        first = listed.args[1] if listed.op == "each" else _like(listed)
        return choose(algebra.truthy(freeze(m, listed)), first, default)
    for there, item in reversed(items):
        default = choose(there, item, default)
    return default


def _extreme(m: Interpreter, call: Call) -> Term | None:
    """`max` or `min` by a key."""
    if len(call.args) != 1 or "key" not in call.keywords.entries:
        return None
    listed = as_list(m, call.args[0], call.node)
    ranks = containers.try_key(m, listed, call)
    items = exact_items(m, listed)
    if items and len(items) <= MOST_CHOICES:
        is_open = freeze(m, ranks).flags & FREE
        return one_of(items, lambda: symbol(bool) if is_open else lost(bool))
    some = listed.args[1] if listed.op == "each" and not listed.args[1].keys else _like(listed)
    default = call.get(None, "default")
    return some if default is None else choose(algebra.truthy(freeze(m, listed)), some, default)


def _sum(m: Interpreter, call: Call) -> None:
    items = content(m, call.args[0])
    like = [each for each in items.args[1:] if items.op == "each" and each.op == "live"]
    for item in exact_items(m, call.args[0]) or like:
        needs_value(m, item, call.node, "adds it up")


def _sorted(m: Interpreter, call: Call) -> Term:
    if all(is_ground(freeze(m, each)) for each in call.values()):
        return values.thaw(m, pure.apply(m, sorted, call, list), force=True)
    return _reordered(m, call)


def _reversed(m: Interpreter, call: Call) -> Term:
    if (items := exact_items(m, call.args[0])) is not None:
        return m.allocate(sequence("list", tuple(reversed(items))))
    listed = freeze(m, as_list(m, call.args[0], call.node))
    return m.allocate(algebra.each(listed, algebra.item(listed, const(-1))))


def _tuple(m: Interpreter, call: Call) -> Term:
    items = as_list(m, call.args[0], call.node) if call.args else sequence("list", ())
    return sequence("tuple", items.args) if items.op == "list" else m.allocate(items)


def _from_keys(m: Interpreter, call: Call) -> Term | None:
    if (names := exact_items(m, call.args[0])) is None:
        return None
    pairs = tuple(sequence("tuple", (each, call.get(1, "value") or NONE)) for each in names)
    return m.allocate(containers.from_pairs(m, sequence("list", pairs), call.node))


def _print(m: Interpreter, call: Call) -> Term:
    if stream := call.get(None, "file"):
        values.may_mutate(m, stream)
    return NONE


MODELS: Rows = {
    all: taking(1, _quantifier(True)),
    any: taking(1, _quantifier(False)),
    bool: lambda m, call: values.test(m, call.args[0]) if call.args else FALSE,
    dict: containers.as_dict,
    dict.fromkeys: taking(1, _from_keys),
    enumerate: taking(1, _enumerate),
    filter: taking(2, _filter),
    frozenset: _set,
    id: gives(Shape(int)),
    iter: taking(1, _listed),
    len: taking(1, _length),
    list: _listed,
    map: _map,
    max: _extreme,
    min: _extreme,
    next: taking(1, _next),
    print: _print,
    reversed: taking(1, _reversed),
    set: _set,
    sorted: taking(1, _sorted),
    sum: taking(1, _sum),
    tuple: _tuple,
    zip: taking(1, _zip),
}
