"""What LangChain's middleware for approvals shows a caller, and what it reads of the answer."""

from burr_validate.diagnostics.span import Span
from burr_validate.model.answers import AnswerUse, Ask
from burr_validate.terms.algebra import ZERO, item
from burr_validate.terms.operations import Operation
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import NONE, PathCondition, const, mapping, symbol

_KINDS = ("approve", "edit", "reject", "respond")
_FIX = 'resume with `{"decisions": [{"type": "approve"}]}`, with one decision for each request'


def decisions_ask(when: PathCondition, place: Span | None) -> Ask:
    answer = symbol(None, Origin.DEMANDED)
    decisions = item(answer, const("decisions"))
    first = item(decisions, ZERO)
    kinds = mapping(dict.fromkeys(_KINDS, NONE))
    uses = [
        AnswerUse(Operation.ITEM, value, index, (), place, text, fix=fix)
        for value, index, text, fix in (
            (answer, const("decisions"), 'answer["decisions"]', _FIX),
            (decisions, ZERO, 'answer["decisions"][0]', _FIX),
            (first, const("type"), 'decision["type"]', _FIX),
            (
                kinds,
                item(first, const("type")),
                'decision["type"]',
                f"its type must be one of {', '.join(_KINDS)}",
            ),
        )
    ]
    payload = mapping({"action_requests": symbol(list), "review_configs": symbol(list)})
    return Ask(answer, when, place, payload, uses=uses)
