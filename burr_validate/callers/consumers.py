"""Reads the code that is handed a call's result, once for each kind of thing that it may get."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burr_validate.callers.overlay import CallerOverlay, Tools
from burr_validate.callers.sites import CallSite
from burr_validate.callers.slicing import EXIT, is_discarded, sliced
from burr_validate.frameworks.consuming import consumption_of, once, tested_with
from burr_validate.frameworks.hooks.arguments import Arguments
from burr_validate.frameworks.pieces import LAZY
from burr_validate.frameworks.watching import DeliveryWatcher, NameTest
from burr_validate.interpreter import api
from burr_validate.interpreter.api import Call, Execution, Interpreter
from burr_validate.model.consumers import (
    Consumer,
    Consumption,
    Delivery,
    Misreading,
    Moment,
    Occasion,
)
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Hazard, Workflow
from burr_validate.project.imports import WORK
from burr_validate.project.index import Scope, constant_text, last_name
from burr_validate.project.values import Code, Context, way_to
from burr_validate.support.budget import Budget
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import FREE, LOST, NONE, Term, lost, parts, symbol

_FUEL = 8_000  # For all that one call hands over.
_DELIVERY_FUEL = 1_200
_HELPER_FUEL = 400
_MOST_HELPERS = 16  # That are followed for one delivery.
_ALWAYS = Moment(Occasion.ALWAYS)
_LOOKS_FOR_PAUSES = re.compile(r"__interrupt__|\.interrupts\b|get_state\b")


class Certainty(NamedTuple):
    """How far the app that a call runs is known to be the one that is checked."""

    has_steps: bool = False  # It has the same steps, at least in some runs of the code.
    is_only: bool = False  # The call runs no other app.
    has_state: bool = False  # It starts on the same state too.


def consumer_of(tools: Tools, site: CallSite, given: Arguments, certainty: Certainty) -> Consumer:
    return once(_SiteConsumer(tools, site, given, certainty).read)


class _SiteConsumer:
    def __init__(self, tools: Tools, site: CallSite, given: Arguments, sure: Certainty) -> None:
        self._tools, self._site, self._given, self._sure = tools, site, given, sure
        self._scopes = {site.context.scope}  # All that have been read.
        self._pause_handler: Misreading | None = None
        self._budget = Budget(_FUEL)

    def read(self, workflow: Workflow, call: RunCall) -> Consumption:
        sure, calls = self._sure, self._tools.calls
        general = calls.deliveries(None, call, self._given)
        if not general:
            return Consumption()
        if is_discarded(self._site.context.scope, self._site.node, is_awaited=False):
            if (piece := general[0][0].piece).kind in LAZY:
                message = f"the caller drops {piece.text}, so the call does nothing"
                is_async = bool(call.method and call.method.is_async)
                return Consumption(
                    (), [Misreading(_ALWAYS, call.location, message, piece.fix, is_async=is_async)]
                )
        own = calls.deliveries(workflow, call, self._given) if sure.has_steps else general
        found = self._in_any_shape(own)
        if sure.has_steps and not sure.is_only and found.misreadings:
            # A test on anything else may tell which app it is.
            plain = [each for each in found.misreadings if not _asks_more(each)]
            found = found._replace(misreadings=[*self._in_any_shape(general).misreadings, *plain])
        if self._pause_handler and sure.is_only and not call.is_nested and _can_pause(workflow):
            found = found._replace(misreadings=[*found.misreadings, self._pause_handler])
        return found if sure.has_state else found._replace(reads=())

    def _in_any_shape(self, shapes: Sequence[Sequence[Delivery]]) -> Consumption:
        """Where unknown keywords decide the shape, the code is right if it suits one of them."""
        found = self._consumption(shapes[0])
        for deliveries in shapes[1:] if found.misreadings or found.unknown_names else ():
            other = self._consumption(deliveries)
            if other.is_used and not other.misreadings:
                return other
        return found

    def _consumption(self, deliveries: Sequence[Delivery]) -> Consumption:
        if is_discarded(self._site.context.scope, self._site.node) and not self._tools.calls.STATE:
            deliveries = deliveries[:1]
        with self._tools.resolver.imports.budget.limited_to(WORK):
            return consumption_of(deliveries, self._run, self._companions)

    def _run(self, watcher: DeliveryWatcher) -> Sequence[Hazard] | None:
        if self._budget.is_spent:
            return None
        overlay = _ConsumerOverlay(self._tools, self._site, self._given.visit, watcher)
        execution = Execution(self._tools.sources, overlay)
        *_, root = self._site.context.stack()
        with execution.budget.limited_to(_DELIVERY_FUEL):
            failed = api.attempt(lambda: overlay.run_root(execution, root))
            is_read = not execution.budget.is_spent and (not failed or execution.findings.raises)
        self._budget.allows(execution.budget.spent)
        self._scopes |= overlay.scopes
        self._pause_handler = self._pause_handler or overlay.pause_handler
        if self._tools.resolver.imports.budget.is_spent:  # Some name may be unresolved.
            watcher.slips.clear()
            return None
        return execution.findings.hazards if is_read else None

    def _companions(self, test: NameTest) -> Sequence[str]:
        """A name that another app has counts as its own companion, if this code may serve that."""
        holders = [each for each in self._scopes if any(test.at is n for n in ast.walk(each.node))]
        scope = max(holders, key=lambda each: getattr(each.node, "lineno", 0), default=None)
        others = tested_with(scope.node if scope else test.at, test)
        if not test.names.is_the_apps:
            return others
        imports, adders = self._tools.resolver.imports, self._tools.calls.VOCABULARY.steps
        pattern = rf"(?:{'|'.join(adders)})\([^)]*\b{re.escape(test.name)}\b[\"']?\s*[,=)]"
        is_shared = (
            scope is not self._site.context.scope or self._site.context.call or self._site.is_open
        )
        is_anothers = is_shared and imports.has(test.name, pattern, imports.files)
        is_anothers = is_anothers or scope is not None and _is_own_label(test.name, scope)
        return [test.name] if is_anothers or not self._sure.is_only else others


def _is_own_label(name: str, scope: Scope) -> bool:
    """Whether the file passes the text around, and so may mix it with the names of steps."""
    passed: list[ast.expr] = []
    for node in ast.walk(scope.module.node):
        if isinstance(node, ast.Call) and last_name(node.func) != "get":
            passed += [*node.args, *(word.value for word in node.keywords)]
        elif isinstance(node, ast.Dict):
            passed += node.values
    return any(constant_text(each) == name for each in passed)


def _asks_more(misreading: Misreading) -> bool:
    symbols = (part for test in misreading.tests for part in parts(test))
    return any(each.op in ("symbol", "call") for each in symbols)


def _can_pause(workflow: Workflow) -> bool:
    return workflow.store != "none" and any(step.interrupt for step in workflow.steps.values())


class _ConsumerOverlay(CallerOverlay):
    helper_fuel = _HELPER_FUEL

    def __init__(self, tools: Tools, site: CallSite, visit: int, watcher: DeliveryWatcher) -> None:
        super().__init__(tools, site.node, site.context, site.method)
        self._watcher, self._visits_to_go = watcher, visit
        self._entered: ast.Call | None = None
        self.helpers_left = _MOST_HELPERS
        self.scopes = {each.scope for each in site.context.stack()}
        self.pause_handler: Misreading | None = None

    def models(self) -> api.Rows:
        return {**super().models(), json.dumps: _dumps}

    def _body(self, context: Context) -> list[ast.stmt]:
        self.scopes.add(context.scope)
        state = self._calls.STATE if context == self._goal else None
        return sliced(context.scope, self._focus(context), with_result=True, state=state)

    def _visit(self, m: Interpreter, call: Call) -> Term:
        self._visits_to_go -= 1
        if self._visits_to_go != -1:
            return lost()
        self._note_pause_handler(m)
        return self._watcher.hand_over(m, self._site)

    def _note_pause_handler(self, m: Interpreter) -> None:
        error = self._calls.PAUSE_ERROR
        found = m.handler_for(error) if error else None
        if (
            error
            and found
            and not found[1].catches_all
            and not any(_looks_for_pauses(self._site, self._goal))
        ):
            message = (
                f"the caller waits for `{error.__name__}`, which a call never raises: "
                "a paused run returns, and is taken for finished"
            )
            fix = 'look for `"__interrupt__"` in the result'
            self.pause_handler = Misreading(_ALWAYS, found[1].place, message, fix, raises=False)

    def _state_of_app(self, m: Interpreter, is_own: bool) -> Term:
        """Other calls may have changed it, so it shows only which keys are never there."""
        if not is_own or self._visits_to_go >= 0:
            return super()._state_of_app(m, is_own)
        self._watcher.sees_later_state = True
        return self._state(m)

    def _is_worth_reading(self, m: Interpreter, context: Context, call: Call) -> bool:
        is_handed = any(self._watcher.holds_piece(m, each) for each in call.values())
        return is_handed and self._may_read(context) or super()._is_worth_reading(m, context, call)

    def call_at(self, m: Interpreter, node: ast.Call) -> Term | None:
        """What unread code says of a piece may tell its shape, so a test on that proves nothing."""
        if node is EXIT:
            self._watcher.note_exit(m)
            return NONE
        if node is self._site and self._contexts[-1] == self._goal:
            return self._visit(m, Call([], api.NO_KEYWORDS))  # Its arguments have been read.
        if node is self._entered:
            self._entered = None
            found = (
                self._resolver.values(node.func, self._contexts[-1]) if self._is_callers(m) else ()
            )
            if any(type(it) is Code and isinstance(it.scope.node, ast.ClassDef) for it in found):
                api.arguments(m, node)  # To validate a large model for each delivery is too dear.
                return symbol()
            return super().call_at(m, node)
        self._entered, handed = node, len(self._watcher.handed)
        result = api.evaluate(m, node)
        is_unread = result.op in ("symbol", "call") and result.flags & (FREE | LOST) == FREE
        if len(self._watcher.handed) > handed and is_unread and not self._watcher.piece_at(result):
            return lost(result.kind)
        return result


def _dumps(m: Interpreter, call: Call) -> None:
    if call.args and call.keywords.closed and not {"default", "cls"} & call.keywords.entries.keys():
        m.watch(Operation.SERIALISE, call.args[0], call.node)


def _looks_for_pauses(call: ast.Call, context: Context) -> Iterator[object]:
    """The other ways in which the code around a call looks for a pause."""
    return (_LOOKS_FOR_PAUSES.search(ast.unparse(scope.node)) for scope, _ in way_to(call, context))
