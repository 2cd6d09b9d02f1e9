"""The built-in functions that take an iterator's items one by one, and iterators with no end."""

import builtins
import contextlib
import itertools
import sys

from burr_validate.interpreter import lazy, opaque
from burr_validate.interpreter.frames import Call
from burr_validate.interpreter.iteration import Endless, as_list
from burr_validate.interpreter.lazy import Consumer, Kind, Suspended
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.models import Model, lazily
from burr_validate.interpreter.objects import Closure, Partial
from burr_validate.terms import algebra
from burr_validate.terms.term import MOST_ITEMS, Box, Term, leaves, lift, live, lost


def _finish(m: Interpreter, call: Call) -> Term:
    return m.models.call(m, call.callee, call) or opaque.call_unread(m, Box(call.callee), call)


def _has_generator(call: Call) -> bool:
    return any(lazy.is_generator(option) for each in call.args for option in leaves(each))


def _iterator(m: Interpreter, call: Call) -> Term | None:
    """`iter`, whose result is used up as it is read."""
    if len(call.args) != 1 or _has_generator(call):
        return call.args[0] if len(call.args) == 1 else None
    items = as_list(m, call.args[0], call.node)
    made = Suspended(m, Kind.ITERATOR, lambda on_yield: items, call.node)
    del m.pending[made]
    return live(made)


def _next(m: Interpreter, call: Call) -> Term | None:
    if call.args and call.args[0].op == "live" and type(call.args[0].tag.held) is Endless:
        return lost(call.args[0].tag.held.first.kind)
    if not _has_generator(call):
        return None
    return _finish(m, call._replace(args=[lazy.first_only(m, call.args[0]), *call.args[1:]]))


def _in_part(m: Interpreter, call: Call) -> Term | None:
    """A function that stops as soon as it has its answer."""
    if not _has_generator(call):
        return None
    return _finish(m, lazy.mapped(call, lambda each: lazy.consume(m, each, True)))


def _deferred(takes_all: bool) -> Model:
    """A function that runs the code which it is given only when its own items are taken."""

    def model(m: Interpreter, call: Call) -> Term | None:
        given = [type(each.tag.held) for each in call.values() if each.op == "live"]
        if not any(each in (Closure, Partial, Suspended) for each in given):
            return None

        def run(on_yield: Consumer | None) -> Term:
            is_whole = takes_all and on_yield is None
            with contextlib.nullcontext() if is_whole else m.doubting(m.source(call.node)):
                items = _finish(m, lazy.consume_arguments(m, call))
            return as_list(m, items, None)

        return live(Suspended(m, Kind.ITERATOR, run, call.node))

    return model


def _range(m: Interpreter, call: Call) -> Term | None:
    """A range of constants stays one if it is too long to list."""
    ends = [each.tag for each in call.args if each.op == "const" and each.kind is int]
    if not 0 < len(ends) == len(call.values()) <= 3 or 0 in ends[2:]:
        return None
    return lift(range(*ends)) if sys.maxsize // 2 > max(map(abs, ends)) > MOST_ITEMS else None


def _count(m: Interpreter, call: Call) -> Term:
    return live(Endless(call.get(0, "start") or algebra.ZERO))


def _repeat(m: Interpreter, call: Call) -> Term | None:
    return live(Endless(call.args[0])) if len(call.values()) == len(call.args) == 1 else None


def _cycle(m: Interpreter, call: Call) -> Term | None:
    items = as_list(m, call.args[0], call.node) if call.args else lost()
    return live(Endless(items.args[0])) if items.op in ("list", "tuple") and items.args else None


MODELS = lazily(
    {
        iter: _iterator,
        builtins.aiter: _iterator,
        next: _next,
        builtins.anext: _next,
        all: _in_part,
        any: _in_part,
        range: _range,
        itertools.count: _count,
        itertools.cycle: _cycle,
        itertools.repeat: _repeat,
        **dict.fromkeys(
            (map, filter, enumerate, itertools.chain, itertools.starmap), _deferred(True)
        ),
        **dict.fromkeys((zip, itertools.islice, itertools.takewhile), _deferred(False)),
    }
)
