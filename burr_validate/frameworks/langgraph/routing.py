"""Turns what routers and commands give into forks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langgraph.constants import END
from langgraph.types import Command, Send

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph.messages import plainer
from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.interpreter.api import (
    Execution,
    Interpreter,
    Record,
    content,
    freeze,
    made,
    record_of,
    samples,
)
from burr_validate.model.workflow import Fork, Route
from burr_validate.project.files import library_of
from burr_validate.terms.algebra import equal, holds
from burr_validate.terms.logic import all_of, any_of, cases, negate
from burr_validate.terms.rewriting import assume, substitute
from burr_validate.terms.term import (
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    is_scalar,
    leaves,
    lost,
    parts,
)
from burr_validate.terms.unknowns import is_unknown, shape_of


class Target(NamedTuple):
    label: Term
    sent: bool = False
    payload: Record | None = None  # Of a `Send`, if its keys are known.


class Choice(NamedTuple):
    """Where to go when `guard` holds. Choices that are not `extra` exclude each other."""

    conditions: PathCondition
    targets: Sequence[Target]
    place: Span | None
    extra: bool = False


def choices(
    execution: Execution,
    value: Term,
    conditions: PathCondition,
    place: Span | None,
    there: Term = TRUE,
) -> Iterator[Choice]:
    """A label, a `Send`, or a list of them."""
    for when, option in cases(content(execution, value), conditions):
        is_list = option.kind in (list, tuple)
        items = samples(execution, option, ()) if is_list else [((), option)]
        sure = []
        made: dict[int, Target] = {}
        for more, item in items:
            for further, each in cases(item, more):
                target = made.setdefault(id(each), _target(execution, each))
                if further or there is not TRUE:
                    yield Choice((*when, there, *further), [target], place, extra=True)
                else:
                    sure.append(target)
        yield Choice(when, sure, place)


def _target(execution: Execution, item: Term) -> Target:
    if not is_a(item, Send):
        return Target(freeze(execution, item))
    node, payload = item.args
    record = record_of(execution, payload)
    return Target(freeze(execution, node), True, record and frozen(execution, record))


def frozen(m: Interpreter, record: Record) -> Record:
    """The record as it is now, with no references left in it."""
    return record._replace(entries={n: freeze(m, value) for n, value in record.entries.items()})


class Routes(NamedTuple):
    """What the routes of one graph can refer to."""

    nodes: Collection[str]
    send: Callable[[str, Target], tuple[str, dict[str, Term]]]  # The step to run, and its payload.
    written: Callable[[str], list[Term]]  # All that nodes write to a key.
    declared: Callable[[str], list[Term]]  # The values of a key whose type has only a few.


class ForkMaker:
    def __init__(self, routes: Routes, ends: Mapping[Any, str] | None, enforced: bool) -> None:
        self._routes = routes
        self._ends = ends or {}  # Each label with its node.
        self._enforced = enforced and bool(ends)  # A label that is not among them raises.
        self.has_ends = bool(ends)
        self._used: set[Any] = set()
        self._sent: dict[tuple[int, str], tuple[str, dict[str, Term]]] = {}
        self._unlisted: list[Term] = []
        self.is_open = False  # It may lead to nodes that are not known.

    def forks(self, found: Sequence[Choice], after: bool) -> list[Fork]:
        main: dict[Any, Route] = {}
        forks = []
        for choice in found:
            routes = self._options(choice)
            if choice.extra:
                forks.append(Fork(routes, ordered=True, after=after))
                continue
            for route in routes:
                mark = (route.targets, route.label, route.unknown)
                same = main.get(mark)
                main[mark] = same._replace(test=any_of((same.test, route.test))) if same else route
        unused = [
            Route(self._node(name), FALSE, _text(label), ends=name == END)
            for label, name in self._ends.items()
            if label not in self._used and (name in self._routes.nodes or name == END)
        ]
        routes, unlisted = [*main.values(), *unused], any_of(self._unlisted)
        return [Fork(routes, after=after, drawn=after, unlisted=unlisted), *forks]

    def _node(self, name: str) -> tuple[str, ...]:
        return () if name == END else (name,)

    def _options(self, choice: Choice) -> list[Route]:
        """One route, or one for each value of a label that is not constant."""
        routes = [Route((), plainer(all_of(choice.conditions)), "", choice.place)]
        for target in choice.targets:
            routes = [
                self._joined(route, test, label, target)
                for route in routes
                for test, label in self._labels(target.label, route.test)
            ][:200]
        return [route for route in routes if route.test is not FALSE]

    def _labels(self, label: Term, path: Term) -> list[tuple[Term, Term | None]]:
        """Each constant that a label can be, and when. None stands for a place not known."""
        if label.op == "const":
            return [(TRUE, label)]
        if is_a(label, Command):
            gotos = cases(label.fields["goto"])
            return [(all_of(when), made(Command, {"goto": goto})) for when, goto in gotos]
        if label.op == "ite":
            return [
                (all_of((*when, test)), each)
                for when, option in cases(label)
                for test, each in self._labels(option, all_of((path, *when)))
            ]
        if label.kind is bool:
            return [(label, TRUE), (negate(label), FALSE)]
        written = allowed(label, path) or self._values(label)
        if not self._ends:
            self.is_open |= written is None
            known = [(equal(label, each), each) for each in written or ()]
            return [*known, (lost(bool), None)] if written is None else [*known]
        declared = [const(each) for each in self._ends if is_scalar(each)]
        if len(declared) < len(self._ends):
            self.is_open = True
        elif self._enforced and label.keys and not label.flags:
            self._unlisted.append(all_of((path, *(negate(equal(label, e)) for e in declared))))
        strays = [each for each in written or () if each.tag not in self._ends]
        return [(equal(label, each), each) for each in declared] + [
            ((holds if label.op == "key" else equal)(label, each), each) for each in strays
        ]

    def _values(self, label: Term) -> list[Term] | None:
        """What a label that is made from one key can be, if nodes write only constants there."""
        if len(label.keys) != 1 or label.flags:
            return None
        (name,) = label.keys
        values = self._routes.written(name)
        known = [each for each in values if each.op == "const"]
        if not self._ends and not (known and known == values) and self._routes.declared(name):
            values = known + self._routes.declared(name)
        found = [substitute(label, {name: each}.get) for each in values]
        options = list(dict.fromkeys(option for each in found for option in leaves(each)))
        return options if options and all(each.op == "const" for each in options) else None

    def _rests_on_a_field(self, test: Term) -> bool:
        """A field of an object of unknown type may have only the values that a router tests for."""
        for compared in (each for each in parts(test) if each.op in ("==", "in")):
            written = (value for name in compared.keys for value in self._routes.written(name))
            for value in (*compared.args, *written):
                if any(_is_untyped_field(each) for each in parts(value)):
                    return True
        return False

    def _meant(self, route: Route, goto: Term) -> Route:
        """The places that a refused command names count as reached, so that it is one mistake."""
        names = [each.tag for each in parts(goto) if each.op == "const"]
        self._used.update(each for each, node in self._ends.items() if node in names)
        nodes = [name for name in dict.fromkeys(names) if name in self._routes.nodes]
        return route._replace(targets=(*route.targets, *nodes[:1]))

    def _joined(self, route: Route, test: Term, label: Term | None, target: Target) -> Route:
        route = route._replace(test=all_of((route.test, test)))
        if label is None:
            return route
        if is_a(label, Command):
            refusal = "returns a `Command`, which only a node may do"
            fix = "return the name of the next node, or move this code into a node"
            route = route._replace(unknown="Command", refusal=refusal, fix=fix)
            return self._meant(route, label.fields["goto"])
        name = label.tag
        if not target.sent and self._enforced:
            self._used.add(name)
            name = self._ends.get(name)
        else:
            self._used.update(each for each, node in self._ends.items() if node == name)
        route = route._replace(label=", ".join(filter(None, (route.label, _text(label.tag)))))
        if name == END:
            # With a library's router, such as `tools_condition`, the user has not named it.
            return route._replace(ends=not (route.location and library_of(route.location.file)))
        if name not in self._routes.nodes:
            if label is NONE and self._rests_on_a_field(route.test):
                route = route._replace(test=all_of((route.test, lost(bool))))
            return route._replace(unknown=_text(label.tag), falls_off=label.tag is None)
        name = str.__str__(name)
        if not target.sent:
            return route._replace(targets=(*route.targets, name))
        if (id(target), name) not in self._sent:
            self._sent[id(target), name] = self._routes.send(name, target)
        name, payload = self._sent[id(target), name]
        return route._replace(targets=(*route.targets, name), payloads=(*route.payloads, payload))


def allowed(label: Term, path: Term) -> list[Term] | None:
    """The values that a label can have on a path, if the path has tested it against a list."""
    tests = [each for each in parts(path) if each.op == "==" and each.args[0] == label]
    tests = [each for each in dict.fromkeys(tests) if each.args[1].op == "const"]
    rest = path
    for test in tests:
        rest = assume(rest, test, False)
    return [each.args[1] for each in tests] if tests and rest is FALSE else None


def _is_untyped_field(value: Term) -> bool:
    is_field = value.op == "attr" or (value.op == "item" and value.args[1].kind is str)
    return is_field and is_unknown(value) and shape_of(value.args[0]).cls is None


def _text(label: Any) -> str:
    return str(getattr(label, "value", label))
