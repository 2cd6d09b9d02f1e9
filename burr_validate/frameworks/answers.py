"""Notes what a step does with the answer to a pause, or with an input."""

import ast

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter.api import Interpreter, Watcher, freeze
from burr_validate.model.answers import AnswerUse, Ask
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import FREE, Term, parts

_LARGEST = 60  # A larger value is not looked into.
_MOST_USES = 200


class AnswerWatcher(Watcher):
    def __init__(self) -> None:
        self.asks: list[Ask] = []
        self.uses: dict[Term, list[AnswerUse]] = {}  # By answer.

    def see(
        self,
        m: Interpreter,
        operation: Operation,
        value: Term,
        operand: Term | None,
        at: ast.AST | None,
    ) -> None:
        if operation is Operation.DECLARE:
            if value in self.uses and operand and operand.op == "symbol":
                self.uses[operand] = self.uses[value]
                self.asks[:] = [
                    it._replace(answer=operand) if it.answer == value else it for it in self.asks
                ]
            return
        if not value.flags & FREE or value.size > _LARGEST:
            return
        for answer in self.uses.keys() & {each for each in parts(value) if each.op == "symbol"}:
            if len(uses := self.uses[answer]) < _MOST_USES:
                handlers = (handler for attempt in m.attempts for handler in attempt.handlers)
                use = AnswerUse(
                    operation,
                    freeze(m, value),
                    operand and freeze(m, operand),
                    m.conditions,
                    m.place(at),
                    (
                        ast.unparse(at).replace("'", '"')
                        if at and operation is not Operation.PASS
                        else ""
                    ),
                    tuple(error for handler in handlers for error in handler.errors),
                )
                uses.append(use)


def ask(
    m: Interpreter, answer: Term, place: Span | None, payload: Term | None = None, name: str = ""
) -> Term:
    """Notes that the step asks for this answer here, and gives it back. `name` is an input's."""
    uses = _watcher(m).uses.setdefault(answer, [])
    add_ask(m, Ask(answer, m.conditions, place, payload and freeze(m, payload), name, uses))
    return answer


def add_ask(m: Interpreter, asked: Ask) -> None:
    _watcher(m).asks.append(asked)


def _watcher(m: Interpreter) -> AnswerWatcher:
    if not isinstance(m.watcher, AnswerWatcher):
        m.watcher = AnswerWatcher()
    return m.watcher


def asks_of(m: Interpreter) -> list[Ask]:
    return m.watcher.asks if isinstance(m.watcher, AnswerWatcher) else []
