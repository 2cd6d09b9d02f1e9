"""A part of a run that is followed forwards, in terms of the state at its beginning."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import PathCondition, Term, key


class Onward(NamedTuple):
    conditions: PathCondition = ()  # Under which a run comes this far.
    values: Mapping[str, Term] = {}  # Of the keys that have changed on the way.

    def now(self, term: Term) -> Term:
        """A term over the present state, as one over the state at the beginning."""
        return substitute(term, self.values.get)

    def given(self, tests: Iterable[Term]) -> "Onward":
        return self._replace(conditions=(*self.conditions, *map(self.now, tests)))

    def changed(self, names: Iterable[str], after: Callable[[str], Term | None]) -> "Onward":
        changes = {name: self.now(after(name) or key(name)) for name in names}
        return self._replace(values={**self.values, **changes})
