"""`re`. A search is one test, however its result is asked, and whether or not it is compiled."""

import re
from dataclasses import dataclass
from typing import Any

from burr_validate.interpreter import values
from burr_validate.interpreter.libraries import pure
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.models import Model, Rows
from burr_validate.terms import algebra
from burr_validate.terms.functions import PureFunction
from burr_validate.terms.logic import choose
from burr_validate.terms.term import NONE, Term, lost

_SEARCHES = (re.search, re.match, re.fullmatch)


@dataclass(frozen=True)
class Finds(PureFunction):
    """Whether a search has a match."""

    search: Any

    def __call__(self, *values: Any) -> bool:
        return self.search(*values) is not None

    def is_unbounded(self, args: tuple[Term, ...]) -> bool:
        """A pattern that matches an empty text may match every one."""
        return args[0].op != "const" or self.search is re.fullmatch or not self(args[0].tag, "")


def _searching(search: Any) -> Model:
    def model(m: Interpreter, call: Call) -> Term | None:
        pattern, text, flags = call.get(0, "pattern"), call.get(1, "string"), call.get(2, "flags")
        if pattern is None or text is None:
            return None
        values.needs_value(m, text, call.node, f"passes it to `{search.__name__}`")
        args = [values.freeze(m, each) for each in (pattern, text, flags) if each]
        if args[0].op == "const":
            args[:1], args[2:] = [algebra.pure(re.compile, (args[0], *args[2:]))], []
        match = algebra.pure(search, tuple(args), re.Match)
        return choose(algebra.pure(Finds(search), tuple(args), bool), match, NONE)

    return model


def _of_pattern(function: Any, text_at: int) -> Model:
    """A compiled pattern's method is the module's function, unless it is told where to start."""

    def model(m: Interpreter, call: Call) -> Term:
        if function not in _SEARCHES and len(call.args) == text_at + 1:
            return m.models.call(m, function, call) or lost()
        if len(call.args) == 2:
            return _searching(function)(m, call) or lost()
        return pure.apply(m, getattr(re.Pattern, function.__name__), call, None)

    return model


MODELS: Rows = {
    **{search: _searching(search) for search in _SEARCHES},
    **{
        getattr(re.Pattern, each.__name__): _of_pattern(each, 2 if each in (re.sub, re.subn) else 1)
        for each in (*_SEARCHES, re.findall, re.finditer, re.split, re.sub, re.subn)
    },
}
