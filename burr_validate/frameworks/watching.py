"""Hands one delivery to the code that consumes it, and notes how each use of it goes."""

import ast
import contextlib
from collections.abc import Iterator
from types import CoroutineType
from typing import NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.pieces import LAZY
from burr_validate.interpreter import api
from burr_validate.interpreter.api import Interpreter, Kind, Record, View, Watcher
from burr_validate.model.consumers import Delivery, NameSet, Piece
from burr_validate.project.mutations import MUTATORS
from burr_validate.terms.logic import cases, choose
from burr_validate.terms.operations import Operation, Raises, raises
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOST,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    leaves,
    lost,
    made,
    sequence,
    symbol,
)

Place = tuple[ast.AST, Operation]
_LARGEST = 200  # A larger value is not looked into.
_CONTAINERS = ("ite", "list", "tuple", "append", "+", "each")
_LOOK_UPS = (Operation.ITEM, Operation.ASK, Operation.SEARCH)
_HARMLESS = (Operation.PASS, Operation.TEST, Operation.DECLARE)


class Slip(NamedTuple):
    """A use of a piece that raises, or that has the same answer whatever the run does."""

    piece: Piece
    operand: Term | None
    error: type | None
    when: PathCondition
    location: Span | None
    is_certain: bool  # It does not depend on what the piece holds.
    is_proof: bool  # It counts even if other deliveries pass there.
    is_caught: bool


class NameTest(NamedTuple):
    name: str
    names: NameSet
    at: ast.AST
    location: Span | None


class DeliveryWatcher(Watcher):
    def __init__(self, delivery: Delivery) -> None:
        self.delivery = delivery
        self.site: ast.AST | None = None  # The call that gives it.
        self.passed: set[Place] = set()
        self.slips: dict[Place, Slip] = {}
        self.name_tests: list[NameTest] = []
        self.looked_inside = False  # It takes an item of a dict of names.
        self.keyed: set[ast.AST] = set()  # Where it looks into a state, or into data of any shape.
        self.handed: list[ast.AST | None] = []  # The arguments that are pieces with parts.
        self._sees_all = True  # Its loop takes each item, and cannot tell them by their number.
        self.leaves_loop = False
        self.sees_later_state = False  # It also reads the state off the app, after other calls.
        self.carried: set[Term] = set()  # What variables hold from other passes of its loop.
        self.before: PathCondition = ()  # The path on which it is handed over.
        self.in_loop: set[Span | None] = set()  # Where the state is read during its own pass.
        self._pieces: dict[object, tuple[Piece, Term]] = {}
        self._none: Piece | None = None
        self._loops: list[int] = []  # For each loop over the stream, the `try` blocks around it.

    def hand_over(self, m: Interpreter, site: ast.AST | None = None) -> Term:
        m.watcher, self.site, self.before = self, site, m.conditions
        return self.value_of(m, self.delivery.piece)

    def value_of(self, m: Interpreter, piece: Piece) -> Term:
        value = self._made(m, piece)
        if value is NONE:
            self._none = piece
        elif piece.text and (value.op != "const" or value.kind is str):
            self._pieces[_identity(value)] = piece, value
        return value

    def _made(self, m: Interpreter, piece: Piece) -> Term:
        kind, term = piece.kind, piece.term
        if term is not None:
            # A copy of a text can be told from the same one in the source.
            return const("".join([*term.tag])) if term.kind is str and term.op == "const" else term
        parts = {
            name: (
                choose(part.when, self.value_of(m, part), ABSENT)
                if part.when is not FALSE
                else ABSENT
            )
            for name, part in piece.parts.items()
        }
        items = tuple(parts.values())
        if kind is CoroutineType:
            return api.put_off(m, Kind.COROUTINE, items[0], self.site)
        if kind in LAZY:
            return api.put_off(m, Kind.GENERATOR, sequence("list", items), self.site)
        if kind is tuple or kind is list:
            return (
                sequence("tuple", items) if kind is tuple else m.allocate(sequence("list", items))
            )
        if piece.is_state:
            view = View(piece.visible)
            return m.allocate(Record("dict" if kind is dict else "immutable", parts, view, TRUE))
        if kind is dict:
            if piece.names:
                parts = {
                    self.value_of(m, _key(name, piece.names)).tag: it for name, it in parts.items()
                }
            return m.allocate(Record("dict", parts, open=TRUE if piece.is_open else FALSE))
        return m.allocate(Record("model", parts, cls=kind))

    def piece_at(self, value: Term) -> Piece | None:
        found = self._none if value is NONE else self._pieces.get(_identity(value), (None,))[0]
        return found

    def holds_piece(self, m: Interpreter, value: Term) -> bool:
        """Whether the value is a piece, or a container that is made of some."""
        if value is not NONE and self.piece_at(value):
            return True
        if value.size > _LARGEST:
            return False
        record = api.record_of(m, value) if value.op == "ref" else None
        held = api.content(m, value)
        inner = held.args[held.op == "ite" :] if held.op in _CONTAINERS else ()
        inner = tuple(record.entries.values()) if record else inner
        is_flat = (each for each in inner if each.op != "ref" or self.piece_at(each))
        return any(self.holds_piece(m, each) for each in is_flat)

    def note_exit(self, m: Interpreter) -> None:
        """The code leaves a loop here."""
        self.leaves_loop |= bool(self._loops) and not any(test.flags for test in self._path(m))

    @contextlib.contextmanager
    def looping(self, m: Interpreter, node: ast.For | ast.AsyncFor, items: Term) -> Iterator[None]:
        """The one item stands for any of the stream's, so other passes may have come before."""
        if self._loops or not self.is_stream or not self.holds_piece(m, items):
            yield
            return
        for name in _changed_in(node).intersection(m.frame.variables):
            if not self.holds_piece(m, m.frame.variables[name]):
                m.frame.variables[name] = value = symbol()
                self.carried.add(value)
        wrapped = getattr(node.iter, "args", ())
        self._sees_all = type(node.iter) is not ast.Subscript and not {*wrapped} & {*self.handed}
        hazards, since = m.findings.hazards, len(m.findings.hazards)
        self._loops.append(len(m.attempts))
        try:
            yield
        finally:
            self._loops.pop()
            self.in_loop.update(each.location for each in hazards[since:] if self._sees_all)

    @property
    def is_stream(self) -> bool:
        piece = self.delivery.piece
        return piece.kind in LAZY and piece.kind is not CoroutineType

    def see(
        self,
        m: Interpreter,
        operation: Operation,
        value: Term,
        operand: Term | None,
        at: ast.AST | None,
    ) -> None:
        if operation is Operation.PASS:
            if value.op not in ("symbol", "const") and self.holds_piece(m, value):
                self.handed.append(at)
        if operation in _HARMLESS or at is None or m.frame.site or value.size > _LARGEST:
            return
        for conditions, option in cases(value) if value.op == "ite" else [((), value)]:
            if any(m.decide(test) is FALSE for test in conditions):
                continue
            piece = self.piece_at(option)
            if operation is Operation.SERIALISE and not piece and self.holds_piece(m, option):
                piece = Piece("made of what the run gives")
            known = piece and operand and api.freeze(m, operand)
            if piece and self._note(m, piece, (at, operation), option, known or None, conditions):
                continue
            is_unknown = option.flags & LOST or option in self.carried
            if piece or not (is_unknown or operation is Operation.COMPARE):
                self.passed.add((at, operation))

    def _note(
        self,
        m: Interpreter,
        piece: Piece,
        place: Place,
        value: Term,
        operand: Term | None,
        conditions: PathCondition,
    ) -> bool:
        """Whether this use of the piece is a slip."""
        at, operation = place
        if piece.names:
            self._note_names(m, piece, place, value, operand)
        elif operation in _LOOK_UPS and (piece.is_state or value.op == "lost" and not value.kind):
            self.keyed.add(at)
        failure = self._failure(m, piece, place, value, operand)
        if failure is None and not _is_idle(piece, operation, operand):
            return False
        found = m.handler_for(failure.error) if failure else None
        when = m.decide(failure.when) if failure else TRUE
        if when is FALSE or found and not found[1].catches_all:
            return False
        depth = next((n for n, each in enumerate(m.attempts) if found and each is found[0]), -1)
        is_caught = found is not None and depth >= (self._loops[0] if self._loops else 0)
        is_proof = failure is not None and not is_caught and not piece.is_state
        slip = Slip(
            piece,
            operand,
            failure and failure.error,
            (*self._path(m), *conditions, when),
            m.place(at),
            when is TRUE,
            is_proof and (bool(self._loops) and self._sees_all or not self.is_stream),
            is_caught,
        )
        self.slips.setdefault(place, slip)
        return True

    def _path(self, m: Interpreter) -> PathCondition:
        return own_tests(m.conditions, self.before)

    def _failure(
        self, m: Interpreter, piece: Piece, place: Place, value: Term, operand: Term | None
    ) -> Raises | None:
        at, operation = place
        # The async helpers of a caller are run as if they were plain, so only the call can tell.
        if operation is Operation.AWAIT and getattr(at, "value") is not self.site:
            return None
        if operation is Operation.ITERATE_ASYNC and piece.kind not in LAZY and at is not self.site:
            return None
        record = api.record_of(m, value)
        if operation is Operation.ITEM and record and operand and operand.op == "const":
            if record.style == "dict" and record.entries.get(operand.tag) is ABSENT:
                return Raises(KeyError)
        if piece.is_state and piece.is_open:
            return None
        if piece.kind in LAZY or piece.is_state and piece.kind is not dict:
            return raises(operation, made(piece.kind, {}, closed=True), operand)
        known = api.freeze(m, value)
        if known.op == "object":
            known = made(known.cls, known.fields, closed=not piece.is_open and piece.term is None)
        elif piece.is_open and piece.kind in (list, tuple) and operation is not Operation.SERIALISE:
            known = lost(piece.kind)
        return raises(operation, known, operand)

    def _note_names(
        self, m: Interpreter, piece: Piece, place: Place, value: Term, operand: Term | None
    ) -> None:
        at, operation = place
        assert piece.names is not None
        is_name = piece.kind is None
        if is_name and operation is not Operation.COMPARE:
            return
        if not is_name and operation not in (*_LOOK_UPS, Operation.COMPARE):
            self.looked_inside |= operand != const("get")
            return
        record = api.record_of(m, value)
        held = record.entries if record else {}  # The caller may have added keys of its own.
        for name in _texts(operand):
            if name in piece.names.known:
                self.looked_inside = True
            elif not name.startswith("__") and name and name not in held:
                self.name_tests.append(NameTest(name, piece.names, at, m.place(at)))


def own_tests(conditions: PathCondition, before: PathCondition) -> PathCondition:
    """The tests since `before`, less the guesses that unread code in a `try` has not raised."""
    return tuple(
        test
        for test in conditions
        if test is not TRUE and test not in before
        if not (test.op == "not" and test.args[0].op == "symbol" and not test.args[0].tag.source)
    )


def _identity(value: Term) -> object:
    if value.op == "const":
        return id(value.tag)
    return value if value.op in ("ref", "symbol", "lost", "live") else id(value)


def _key(name: str, names: NameSet) -> Piece:
    return Piece(f"the name of a {names.noun}", const(name), names=names)


def _texts(operand: Term | None) -> list[str]:
    """The texts that a name is compared with. One that is looked for inside another is none."""
    found: list[object] = []
    for each in leaves(operand) if operand else ():
        if each.op == "dict":
            found += each.tag
        for item in each.args if each.op in ("list", "tuple", "set") else [each]:
            found += [item.tag] * (item.op == "const")
    return [str.__str__(each) for each in found if isinstance(each, str)]


def _is_idle(piece: Piece, operation: Operation, operand: Term | None) -> bool:
    """Whether it tests a tuple for a text, which that tuple can neither be nor hold."""
    if (
        piece.kind is not tuple
        or operand is None
        or operand.op != "const"
        or operand.kind is not str
    ):
        return False
    may_hold = piece.names or any(
        part.term
        and (
            part.term.op != "const"
            or part.term == operand
            or operand.tag in (part.names.known if part.names else ())
        )
        for part in piece.parts.values()
    )
    is_search = operation is Operation.SEARCH and bool(piece.parts) and not piece.is_open
    return operation is Operation.COMPARE or (is_search and not may_hold)


def _changed_in(loop: ast.AST) -> set[str]:
    """The variables that the loop assigns, or changes in place."""
    names = set()
    for node in ast.walk(loop):
        is_store = type(getattr(node, "ctx", None)) in (ast.Store, ast.Del)
        if is_store or isinstance(node, ast.Attribute) and node.attr in MUTATORS:
            while isinstance(node, (ast.Attribute, ast.Subscript)):
                node = node.value
            names.add(getattr(node, "id", ""))
    return names
