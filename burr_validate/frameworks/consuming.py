"""Runs a consumer once for each kind of value that it may be handed, and compares the runs.

A use is wrong if it fails for every delivery that gets there, or for one that a run is shown to
hand over. The analysis decides the second.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from types import CoroutineType

from burr_validate.frameworks.pieces import LAZY
from burr_validate.frameworks.watching import DeliveryWatcher, NameTest, Place, Slip, own_tests
from burr_validate.model.consumers import (
    Consumer,
    Consumption,
    Delivery,
    Misreading,
    Moment,
    Occasion,
    StateRead,
)
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Cause, Fault, Hazard, UnknownName, Workflow
from burr_validate.support.spelling import Speller
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import FREE, LOST, PathCondition, parts

MOST_DELIVERIES = 80  # Of one call. With more, a use that fails for all of them proves nothing.
_OF_STATE = (
    Fault.ABSENT_READ,
    Fault.OPTIONAL_READ,
    Fault.HIDDEN_READ,
    Fault.HIDDEN_OPTIONAL_READ,
    Fault.MISSING_FIELD,
)
_SHOWS_STATE = (Occasion.PERHAPS, Occasion.PAUSE, Occasion.STATE, Occasion.END)
_ASYNC = (Operation.AWAIT, Operation.ITERATE, Operation.ITERATE_ASYNC)
_LONGEST_TEXT = 60
_VERBS = {
    Operation.CALL: "calls `{text}`, but `{subject}` is {piece}",
    Operation.UNPACK: "unpacks `{text}` from {piece}",
    Operation.ITERATE: "iterates over `{text}`, which is {piece}",
    Operation.ITERATE_ASYNC: "takes `{text}` with `async for`, but it is {piece}",
    Operation.AWAIT: "awaits `{subject}`, which is not async, and gives {piece}",
    Operation.SEARCH: "tests `{text}`, but what it looks in is {piece}",
    Operation.COMPARE: "tests `{text}`, but what it compares with that text is {piece}",
    Operation.SERIALISE: "has `{text}`, but that is {piece}, and JSON cannot hold it",
}
_READS = "reads `{text}`, but `{subject}` is {piece}"

# Runs the code with the watcher's delivery, and gives its hazards. None if it could not be read.
Reading = Callable[[DeliveryWatcher], Sequence[Hazard] | None]
# The names that are tested together with the one at this place.
Companions = Callable[[NameTest], Sequence[str]]


def once(read: Consumer) -> Consumer:
    """The scenarios of one app have the same steps, so the code is read for the first alone."""
    found: list[Consumption] = []

    def consumer(workflow: Workflow, call: RunCall) -> Consumption:
        if not found:
            found.append(read(workflow, call))
        return found[0]

    return consumer


def consumption_of(
    deliveries: Sequence[Delivery], read: Reading, companions: Companions, who: str = "the caller"
) -> Consumption:
    watchers = [DeliveryWatcher(each) for each in deliveries[:MOST_DELIVERIES]]
    hazards = [read(each) for each in watchers]
    is_whole = len(deliveries) <= MOST_DELIVERIES and None not in hazards
    return Consumption(
        [each for pair in zip(watchers, hazards) for each in _state_reads(*pair)],
        [*_misreadings(watchers, is_whole, who), *_taken_for_states(watchers, who)],
        list(_unknown_names(watchers, companions, who)),
        {step for each in watchers if each.leaves_loop and (step := each.delivery.moment.step)},
        any(each.passed for each in watchers),
    )


def _state_reads(watcher: DeliveryWatcher, hazards: Sequence[Hazard] | None) -> Iterator[StateRead]:
    moment = watcher.delivery.moment
    for hazard in hazards or () if moment.occasion in _SHOWS_STATE else ():
        if hazard.fault in _OF_STATE and hazard.key and not hazard.key.startswith("__"):
            when = own_tests(hazard.when, watcher.before)
            # A test on what else the caller knows, such as its own input, may tell what is there.
            is_sure = not any(test.flags for test in when) and hazard.cause is Cause.BODY
            is_sure &= not watcher.sees_later_state
            if watcher.is_stream and (hazard.location in watcher.in_loop) == (
                moment.occasion is Occasion.END
            ):
                is_sure = False  # Its loop sees each state, and the code after that the last.
            yield StateRead(
                moment if is_sure else Moment(Occasion.PERHAPS),
                hazard._replace(when=when, cause=Cause.CALLER),
            )


def _misreadings(
    watchers: Sequence[DeliveryWatcher], is_whole: bool, who: str
) -> Iterator[Misreading]:
    for place in dict.fromkeys(place for each in watchers for place in each.slips):
        slips = [(each, each.slips[place]) for each in watchers if place in each.slips]
        is_sound = any(place in each.passed for each in watchers)
        is_plain = all(slip.is_certain and not _is_lost(slip.when) for _, slip in slips)
        if is_whole and is_plain and not is_sound:
            watcher, slip = slips[0]
            yield _misreading(watcher, slip, place, Moment(Occasion.ALWAYS, None, slip.when), who)
            continue
        for watcher, slip in slips:
            moment = watcher.delivery.moment
            tests = [part for test in slip.when if test.flags & FREE for part in parts(test)]
            if slip.is_proof and watcher.carried.isdisjoint(tests):
                moment = moment._replace(when=(*moment.when, *slip.when))
                yield _misreading(watcher, slip, place, moment, who)


def _is_lost(conditions: PathCondition) -> bool:
    return any(test.flags & LOST for test in conditions)


def _misreading(
    watcher: DeliveryWatcher, slip: Slip, place: Place, moment: Moment, who: str
) -> Misreading:
    at, operation = place
    piece, name = slip.piece, slip.operand.tag if slip.operand else None
    subject = getattr(at, "func", None) or getattr(at, "value", at)
    claim = _VERBS.get(operation, _READS).format(
        text=_text(at), subject=_text(subject), piece=piece.text
    )
    known = [each for each in piece.parts if isinstance(each, str)]
    fix = piece.fix
    if operation in (Operation.ITEM, Operation.ATTRIBUTE) and piece.kind not in LAZY:
        what = "attribute" if operation is Operation.ATTRIBUTE else "key"
        claim += f", which has no such {'item' if slip.error is IndexError else what}"
        if (name in known or piece.is_state) and (what == "key") != (piece.kind is dict):
            right = f'["{name}"]' if what == "attribute" else f".{name}"
            fix = f"write `{_text(subject)}{right}`"
        elif isinstance(name, str) and name not in known and (near := Speller(known).nearest(name)):
            fix = f"did you mean `{near}`?"
        elif not fix and known:
            fix = f"test for it first, or read {' or '.join(f'`{each}`' for each in known[:4])}"
    elif operation is Operation.SERIALISE:
        fix = "pass only plain data, such as the `content` of a message"
    elif operation is Operation.AWAIT and piece.kind not in LAZY:
        fix = "drop the `await`, or call the async method"
    is_async = piece.kind is CoroutineType or operation is Operation.AWAIT
    is_async |= operation in _ASYNC and (piece.kind in LAZY or at is watcher.site)
    return Misreading(
        moment,
        slip.location,
        f"{who} {claim}",
        fix or "test what it is first",
        "" if is_async else watcher.delivery.note,
        raises=slip.error is not None and not slip.is_caught,
        is_async=is_async,
        tests=slip.when[:-1],
    )


def _text(node: ast.AST) -> str:
    text = ast.unparse(node)
    text = text if '"' in text else text.replace("'", '"')
    text = text[1:-1] if isinstance(node, ast.Tuple) else text
    if len(text) > _LONGEST_TEXT and isinstance(node, ast.Call):
        return f"{ast.unparse(node.func)[-_LONGEST_TEXT:]}(...)"
    return text if len(text) <= _LONGEST_TEXT else f"...{text[-_LONGEST_TEXT:]}"


def _name_tests(watchers: Sequence[DeliveryWatcher]) -> list[tuple[DeliveryWatcher, NameTest]]:
    """Those that are not reported as failing, and that the chunks of no other mode may pass."""
    skipped = {at for each in watchers for at, _ in each.slips}
    skipped.update(at for each in watchers for at in each.keyed)
    tests = {(test.at, test.name): (each, test) for each in watchers for test in each.name_tests}
    return [pair for pair in tests.values() if pair[1].at not in skipped]


def _taken_for_states(watchers: Sequence[DeliveryWatcher], who: str) -> Iterator[Misreading]:
    """A key of the state is looked for among the names, and nothing else ever is."""
    for watcher, test in (
        () if any(each.looked_inside for each in watchers) else _name_tests(watchers)
    ):
        if test.name in test.names.mistaken and isinstance(test.at, ast.expr):
            yield Misreading(
                Moment(Occasion.ALWAYS),
                test.location,
                f"{who} looks for the key `{test.name}` in a chunk whose keys are the names of "
                f"{test.names.noun}s, and never finds it",
                'look in the update of a node, or stream with `stream_mode="values"`',
                watcher.delivery.note,
                raises=False,
            )
            return


def _unknown_names(
    watchers: Sequence[DeliveryWatcher], companions: Companions, who: str
) -> Iterator[UnknownName]:
    for _, test in _name_tests(watchers):
        name, names = test.name, test.names
        if name in names.mistaken:
            continue
        is_near = Speller(names.known, cutoff=0.85).nearest(name) is not None
        others = companions(test)
        if name not in others and (
            is_near or not names.is_open and set(others).isdisjoint(names.known)
        ):
            claim, effect = f"{who} tests for", "so that never matches"
            yield UnknownName(name, names.noun, names.known, claim, effect, test.location)


def tested_with(root: ast.AST, test: NameTest) -> list[str]:
    """The other texts in the condition around a test."""
    around = (
        node
        for node in ast.walk(root)
        if node is test.at
        or isinstance(node, ast.BoolOp)
        and isinstance(node.op, ast.Or)
        and test.at in ast.walk(node)
    )
    texts = (getattr(node, "value", None) for node in ast.walk(next(around, test.at)))
    return [text for text in texts if isinstance(text, str) and text != test.name]
