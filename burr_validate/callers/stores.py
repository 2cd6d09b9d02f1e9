"""Tells whether a factory gives its app a store, whatever it is passed."""

from burr_validate.callers.reading import CallReader
from burr_validate.model.scenario import Method
from burr_validate.project.values import App, Context
from burr_validate.terms.algebra import identical, truthy
from burr_validate.terms.logic import cases, conjuncts, negate
from burr_validate.terms.term import NONE, Term


def always_has_store(app: App, reader: CallReader) -> bool:
    """So it is where a missing argument is replaced, as in `saver or InMemorySaver()`."""
    reading = reader.read(app.finisher, Context(app.context.scope), Method(""), helpers=0)
    stores = [given.get(0, reader.calls.STORES[0]) for given in reading.visits]
    options = [option for store in stores for option in cases(store)]

    def is_checked(tests: list[Term], value: Term) -> bool:
        return negate(identical(value, NONE)) in tests or truthy(value) in tests

    checked = [value for tests, value in options if is_checked(conjuncts(tests), value)]
    others = [value for _, value in options if value not in checked]
    is_made = all(
        each.op in ("symbol", "call", "object") and each not in reading.parameters
        for each in others
    )
    return bool(checked) and set(checked) <= reading.parameters and is_made
