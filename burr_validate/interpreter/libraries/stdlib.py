"""What functions from the modules of the standard library do."""

import json
import operator
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from burr_validate.interpreter import access, methods, opaque
from burr_validate.interpreter.iteration import exact_items
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.objects import Partial
from burr_validate.interpreter.values import content, freeze, needs_value, record_of
from burr_validate.terms import algebra
from burr_validate.terms.concrete import NotConcrete
from burr_validate.terms.logic import any_of, choose, negate, one_of, spread
from burr_validate.terms.term import FALSE, NONE, TRUE, Term, const, live, node, sequence, symbol

Model = Callable[[Interpreter, Call], Term | None]
MOST_CHOICES = 16


def _copy(m: Interpreter, call: Call) -> Term:
    record = record_of(m, call.args[0])
    if record is not None:
        return m.allocate(record)
    value = call.args[0]
    if value.op == "live" or value.op == "const":
        return value
    return m.allocate(content(m, value))


def as_dict(m: Interpreter, call: Call) -> Term:
    return m.allocate(methods.merged_arguments(m, NO_KEYWORDS, call))


def _replace(m: Interpreter, call: Call) -> Term | None:
    record = record_of(m, call.args[0])
    return record and m.allocate(record.updated(call.keywords, m.place(call.node)))


def _first(m: Interpreter, call: Call) -> Term:
    return call.args[0]


def _gather(m: Interpreter, call: Call) -> Term:
    results = sequence("list", tuple(call.args)) if call.complete else call.args[-1]
    if call.get(None, "return_exceptions") is TRUE:
        caught = set(map(id, m.frame.unawaited))
        m.findings.hazards[:] = [
            hazard for hazard in m.findings.hazards if id(hazard) not in caught
        ]
        results = algebra.each(freeze(m, results), symbol())
    return m.allocate(results)


def _reduce(m: Interpreter, call: Call) -> Term | None:
    items = exact_items(m, call.args[1]) if len(call.args) > 1 else None
    if not items:
        return None
    result, *rest = [*call.args[2:], *items]
    for item in rest:
        result = m.invoke(call.args[0], Call([result, item], NO_KEYWORDS, call.node))
    return result


def _itemgetter(m: Interpreter, call: Call) -> Term | None:
    is_known = all(each.op == "const" for each in call.args)
    return live(operator.itemgetter(*(each.tag for each in call.args))) if is_known else None


def items_of(m: Interpreter, names: list[Term], call: Call) -> Term:
    """What an `itemgetter` of these names gives."""
    items = [access.get_item(m, call.args[-1], name, call.node) for name in names]
    return items[0] if len(items) == 1 else sequence("tuple", tuple(items))


def _choice(m: Interpreter, call: Call) -> Term | None:
    """Like `_randint`, a method of the module's hidden generator, which comes first."""
    needs_value(m, call.args[-1], call.node, "chooses from it")
    items = exact_items(m, call.args[-1])
    return one_of(items, lambda: symbol(bool)) if items and len(items) <= MOST_CHOICES else None


def _randint(m: Interpreter, call: Call) -> Term | None:
    if len(call.args) != 3 or any(end.op != "const" for end in call.args[1:]):
        return None
    value, low, high = symbol(int), call.args[1], call.args[2]
    if low.kind is high.kind is int and 0 <= high.tag - low.tag < MOST_CHOICES:
        return one_of(map(const, range(low.tag, high.tag + 1)), lambda: symbol(bool))
    return choose(algebra.less(value, low), low, choose(algebra.less(high, value), high, value))


def _fraction(m: Interpreter, call: Call) -> Term:
    value = symbol(float)
    m.rule_out(
        any_of((algebra.less(value, algebra.ZERO), negate(algebra.less(value, algebra.ONE))))
    )
    return value


def leave(m: Interpreter, call: Call) -> None:
    m.throw(SystemExit, TRUE)
    m.fail()


def _unknown(kind: type) -> Model:
    """A function that only looks at its arguments."""
    return lambda m, call: symbol(kind)


MODELS: dict[str, Model] = {
    "asyncio.create_task": _first,
    "asyncio.ensure_future": _first,
    "asyncio.gather": _gather,
    "asyncio.iscoroutine": _unknown(bool),
    "asyncio.run": _first,
    "asyncio.shield": _first,
    "asyncio.sleep": lambda m, call: NONE,
    "asyncio.to_thread": lambda m, c: m.invoke(c.args[0], c._replace(args=c.args[1:])),
    "asyncio.wait_for": _first,
    "copy.copy": _copy,
    "copy.deepcopy": _copy,
    "dataclasses.asdict": as_dict,
    "dataclasses.replace": _replace,
    "functools.partial": lambda m, c: live(Partial(c.args[0], c._replace(args=c.args[1:]))),
    "functools.reduce": _reduce,
    "inspect.isawaitable": _unknown(bool),
    "inspect.iscoroutine": _unknown(bool),
    "operator.itemgetter": _itemgetter,
    "os.getenv": lambda m, call: opaque.environment(call),
    "pprint.pformat": _unknown(str),
    "pprint.pprint": lambda m, call: NONE,
    "random.Random.choice": _choice,
    "random.Random.randint": _randint,
    "random.Random.random": _fraction,
    "sys.exit": leave,
    "time.monotonic": _unknown(float),
    "time.perf_counter": _unknown(float),
    "time.sleep": lambda m, call: NONE,
    "time.time": _unknown(float),
    "typing.assert_never": leave,
    "typing.cast": lambda m, call: call.args[1],
    "uuid.uuid4": _unknown(uuid.UUID),
}


@dataclass(frozen=True)
class _Unevaluated:
    """A pure function that is not carried out, as its arguments are not all positional."""

    function: Any

    def __call__(self, *args: Any) -> Any:
        raise NotConcrete


def pure(m: Interpreter, function: Any, call: Call, kind: type | None) -> Term:
    opaque.call_back(m, call)
    args = tuple([freeze(m, value) for value in call.values()])
    if call.keywords.entries or not call.complete:
        function = _Unevaluated(function)
    result = algebra.pure(function, args, kind)
    if m.attempts and kind is not str and args:

        def fails(first: Term) -> Term:
            if first.op == "pure" and first.tag is json.dumps and function is json.loads:
                return FALSE
            return algebra.fails(node("pure", (first, *args[1:]), kind, function))

        access.may_raise(m, spread(args[0], fails))
    return result
