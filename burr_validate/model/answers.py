"""Where a step asks its caller for something, and what it does with the answer."""

from collections.abc import Sequence
from typing import NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import PathCondition, Term


class AnswerUse(NamedTuple):
    operation: Operation
    value: Term  # The answer, or something that is made of it.
    operand: Term | None
    when: PathCondition
    location: Span | None = None
    text: str = ""  # As it is written.
    caught: tuple[type, ...] = ()  # The errors that a handler around it takes.
    fix: str = ""  # For a use by a library, whose code the user does not see.


class Ask(NamedTuple):
    """A pause in a step's body, or an input of an action."""

    answer: Term  # The unknown that stands for the answer in all the step's terms.
    when: PathCondition = ()
    location: Span | None = None
    payload: Term | None = None  # What the caller is shown, if that is known.
    input: str = ""
    uses: Sequence[AnswerUse] = ()
