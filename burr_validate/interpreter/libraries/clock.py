"""`time`, `datetime`, `uuid` and `random`, which give a new value each time."""

import datetime
import random
import time
import uuid

from burr_validate.interpreter.iteration import exact_items
from burr_validate.interpreter.libraries.table import gives, gives_none, taking
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.models import Rows
from burr_validate.interpreter.values import freeze, needs_value
from burr_validate.terms.logic import one_of
from burr_validate.terms.shapes import FILLED_TEXT, Shape
from burr_validate.terms.term import NONE, Term, const, sequence, symbol
from burr_validate.terms.unknowns import any_item, is_unknown, unknown

MOST_CHOICES = 16
_SECONDS = Shape(float, exact=True, bounds=(0, None), filled=True)
_AS_TEXT = dict.fromkeys(("ctime", "isoformat", "strftime"), FILLED_TEXT)
_MOMENT = Shape(datetime.datetime, exact=True, results=_AS_TEXT)
_UUID = Shape(uuid.UUID, exact=True, attributes={"hex": FILLED_TEXT})
_BELOW_ONE = 1 - 2**-53


def _choice(m: Interpreter, call: Call) -> Term | None:
    """Like `_randint`, a method of the module's hidden generator, which comes first."""
    needs_value(m, call.args[-1], call.node, "chooses from it")
    items = exact_items(m, call.args[-1])
    if items and len(items) <= MOST_CHOICES:
        return one_of(items, lambda: symbol(bool))
    return any_item(whole) if is_unknown(whole := freeze(m, call.args[-1])) else None


def _randint(m: Interpreter, call: Call) -> Term | None:
    low, high = call.args[1], call.args[2]
    if not (low.op == high.op == "const" and low.kind is high.kind is int):
        return None
    if 0 <= high.tag - low.tag < MOST_CHOICES:
        return one_of(map(const, range(low.tag, high.tag + 1)), lambda: symbol(bool))
    return unknown(Shape(int, bounds=(low.tag, high.tag)))


def _randrange(m: Interpreter, call: Call) -> Term | None:
    low, high = (const(0), *call.args[1:])[-2:]
    is_plain = len(call.values()) in (2, 3) and high.op == "const" and high.kind is int
    return _randint(m, call._replace(args=[NONE, low, const(high.tag - 1)])) if is_plain else None


def _uniform(m: Interpreter, call: Call) -> Term | None:
    ends = [each.tag for each in call.args[1:] if each.op == "const" and each.kind in (int, float)]
    return unknown(Shape(float, bounds=(min(ends), max(ends)))) if len(ends) == 2 else None


def _choices(m: Interpreter, call: Call) -> Term | None:
    """One item, by weights that are taken to leave out none."""
    chosen = None if call.get(None, "k") else _choice(m, call._replace(args=call.args[:2]))
    return chosen and m.allocate(sequence("list", (chosen,)))


MODELS: Rows = {
    **dict.fromkeys((time.monotonic, time.perf_counter, time.time), gives(_SECONDS)),
    **dict.fromkeys((datetime.datetime.now, datetime.datetime.utcnow), gives(_MOMENT)),
    datetime.date.today: gives(Shape(datetime.date, exact=True, results=_AS_TEXT)),
    random.Random.choice: taking(2, _choice),
    random.Random.randint: taking(3, _randint),
    random.Random.choices: taking(2, _choices),
    random.Random.randrange: taking(2, _randrange),
    random.Random.uniform: _uniform,
    random.random: gives(Shape(float, exact=True, bounds=(0, _BELOW_ONE))),
    time.sleep: gives_none,
    time.strftime: gives(FILLED_TEXT),
    **dict.fromkeys((uuid.uuid1, uuid.uuid4), gives(_UUID)),
}
