"""Makes one call of the project's source, with the arguments that the code around it gives it."""

import ast
import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.discovery.calls import SourceCall, calls_of, is_constructor, maker_of
from burr_validate.loading import factories
from burr_validate.loading.importing import Importer
from burr_validate.loading.missing import Missing, MissingResource, StandInLog
from burr_validate.loading.recorder import Recorder, Stop
from burr_validate.loading.rewriting import Rewriting
from burr_validate.loading.slices import HOOK, Slice, as_function, holds, slice_for, slice_to
from burr_validate.loading.stand_ins import Stub
from burr_validate.project.index import Function, Scope
from burr_validate.terms.stand_in import is_stand_in

_LONGEST_CHAIN = 4
_MOST_PASSES = 8  # Of a loop around the call.


class Stage(NamedTuple):
    """What a replay works with."""

    importer: Importer
    rewriting: Rewriting
    recorder: Recorder
    log: StandInLog
    files: Sequence[Path]


def sliced(call: SourceCall) -> Slice:
    module = call.scope.module.node
    assert isinstance(module, ast.Module)
    return slice_to(call.node, _top_statement(call), module)


def chain_to(call: SourceCall, files: Sequence[Path]) -> list[SourceCall]:
    """The call, after those that give its function the arguments that it needs for it."""
    chain = [call]
    while len(chain) < _LONGEST_CHAIN:
        scope, reads = chain[0].scope, sliced(chain[0]).reads
        if reads.isdisjoint(each.arg for each in _parameters(scope)):
            break
        callers = [each for each in calls_of(scope, files) if each not in chain]
        if is_constructor(scope):  # It runs whole, as the object needs all that it does.
            if not callers:
                return [] if scope.this and scope.this.arg in reads else chain
            chain.clear()
        elif not callers:
            break
        chain.insert(0, max(callers, key=lambda each: each.has_arguments))
    return chain


def replay(chain: Sequence[SourceCall], stage: Stage, made_up: list[str]) -> list[Any]:
    """What the last call gives, for each time that it is made. Adds to `made_up` as it goes."""
    first = _Replay(chain, stage, made_up)
    first.run()
    if not first.makers:
        return first.results
    again = _Replay(chain, stage, made_up)
    for argument, maker in first.makers.items():
        with contextlib.suppress(Exception):  # A stand-in will do.
            supplier = _Replay(chain_to(maker, stage.files) or [maker], stage, [])
            supplier.may_wait = False
            supplier.run()
            again.late.update((argument, value) for value in supplier.results[:1])
    again.may_wait = False
    made_up.clear()
    again.run()
    return again.results


class _Replay:
    """A slice finds a `_Link` of this under the name HOOK."""

    def __init__(self, chain: Sequence[SourceCall], stage: Stage, made_up: list[str]) -> None:
        self.chain, self.stage, self.made_up = chain, stage, made_up
        self.results: list[Any] = []
        # An argument may be stored by other code, as when a server starts. Then its maker runs
        # first, and the call is made again.
        self.may_wait = True
        self.makers: dict[ast.expr, SourceCall] = {}
        self.late: dict[ast.expr, Any] = {}

    def run(self) -> None:
        recorder = self.stage.recorder
        stops, recorder.stops_at_build = recorder.stops_at_build, False
        try:
            function = _Link(self, 0).function()
            factories.call(function, self._this(function), self.made_up, self.stage.log)
        finally:
            recorder.stops_at_build = stops

    def _this(self, function: Any) -> dict[str, Any]:
        """A method's `self`. A stand-in for it would stand in for the graph's actions too."""
        method = next((each for each in _outward(self.chain[0].scope) if each.this), None)
        if not (method and method.this and method.owner):
            return {}
        if not factories.taken_by(function, {method.this.arg: None}):
            return {}
        owner = function.__globals__[method.owner.name]
        if "classmethod" not in method.decorators:
            owner = factories.call(owner, {}, self.made_up, self.stage.log)
        return {method.this.arg: owner}


class _Link:
    """One call of the chain. Its public methods are what the slice calls."""

    def __init__(self, whole: _Replay, number: int) -> None:
        self._whole, self._number, self._stage = whole, number, whole.stage
        self._call = whole.chain[number]
        self._is_last = number == len(whole.chain) - 1

    def function(self) -> Callable[..., Any]:
        """The slice, as a function of the parameters that it reads."""
        scope, stage = self._call.scope, self._stage
        around = [each.node for each in _outward(scope) if isinstance(each.node, Function)]
        found = sliced(self._call)
        definition = as_function(found, around, self._call.node)
        names = stage.importer.imported(scope.path)
        if names is None:
            names = self._sliced_module(definition, found)
        elif not around:  # Its statements have run, and must leave the module as it is.
            names = {**names}
        hook = ast.arg(HOOK)
        maker = ast.parse("def maker(): return").body[0]
        assert isinstance(maker, ast.FunctionDef)
        maker.args.args = [hook]
        maker.body = [definition, ast.Return(ast.Name(definition.name, ast.Load()))]
        made: dict[str, Any] = {}
        exec(stage.rewriting.compiled([maker], scope.file.path), names, made)
        function: Any = made["maker"](self)
        function.__code__ = function.__code__.replace(co_qualname=scope.name)
        return function  # type: ignore[no-any-return]

    def _sliced_module(self, definition: Function, found: Slice) -> dict[str, Any]:
        """The module may be a server or a script. Only what the slice reads of it is run."""
        module, top = self._call.scope.module, _top_statement(self._call)
        assert isinstance(module.node, ast.Module)
        body = module.node.body
        before = body[: body.index(top)] if self._call.scope is module else body
        names = self._stage.importer.empty_module(module.path)
        classes = [each.name for each in _outward(self._call.scope.owner) if each.parent]
        this = self._call.scope.this
        reads_self = this is not None and this.arg in found.reads
        needed = slice_for(definition, classes * reads_self, before, module.node)
        exec(self._stage.rewriting.compiled(needed, module.file.path), names)
        return names

    def some(self, items: Any) -> list[Any]:
        return [items] if is_stand_in(items) else list(itertools.islice(items, _MOST_PASSES))

    def callee(self, function: Any) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._is_last:
                return self._made(function, list(arguments), keywords)
            given = inspect.signature(function).bind(*arguments, **keywords).arguments
            if this := self._whole.chain[self._number + 1].scope.this:
                given[this.arg] = getattr(function, "__self__", given.get(this.arg))
            inner = _Link(self._whole, self._number + 1).function()
            taken = factories.taken_by(inner, given)
            return factories.start(inner, taken, self._whole.made_up, self._stage.log)

        return call

    def _made(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        node, whole = self._call.node, self._whole
        if not any(isinstance(each, ast.Starred) for each in node.args):
            arguments = list(map(self._settled, node.args, arguments))
        for word in node.keywords:
            if word.arg:
                keywords[word.arg] = self._settled(word.value, keywords[word.arg])
        if whole.makers:
            return None
        given = [*arguments, *keywords.values(), getattr(function, "__self__", None)]
        if not self._call.scope.this and not any(map(self._stage.log.is_argument, given)):
            whole.made_up.clear()  # Nothing that was made up has got as far as the call.
        if whole.made_up and any(word.arg is None for word in node.keywords):
            self._stage.log.unpacked += 1  # A real caller may spread more keys into the state.
        self._stage.recorder.stops_at_build = True
        with self._until_stopped():
            return function(*arguments, **keywords)

    def _settled(self, argument: ast.expr, value: Any) -> Any:
        """A variable that holds None here may be set by the time that the real call is made."""
        whole, scope = self._whole, self._call.scope
        is_passed_on = getattr(argument, "id", "") in (each.arg for each in _parameters(scope))
        is_unset = value is None and not (is_passed_on or isinstance(argument, ast.Constant))
        if not (is_unset or self._stage.log.is_argument(value)):
            return value
        if whole.late.get(argument) is not None:
            return whole.late[argument]
        if whole.may_wait and (maker := maker_of(argument, scope, self._stage.files)):
            whole.makers[argument] = maker
        if not is_unset:
            return value
        whole.made_up.append(name := ast.unparse(argument))
        return Stub(name, self._stage.log.source(MissingResource(Missing.ARGUMENT, name)))

    @contextlib.contextmanager
    def _until_stopped(self) -> Iterator[None]:
        """A stop ends only the call, which a loop may make again."""
        recorder = self._stage.recorder
        try:
            yield
        except Stop:
            self._whole.results += [recorder.stopped_for.result] if recorder.stopped_for else []
            recorder.resume()

    def finish(self, result: Any) -> None:
        with self._until_stopped():
            self._keep(factories.finished(result))

    async def finish_async(self, result: Any) -> None:
        with self._until_stopped():
            self._keep(await factories.awaited(result))

    def _keep(self, result: Any) -> None:
        self._stage.recorder.stops_at_build = False
        if self._is_last and not self._whole.makers:
            self._whole.results.append(result)


def _top_statement(call: SourceCall) -> ast.stmt:
    return next(each for each in call.scope.module.node.body if holds(each, call.node))


def _outward(scope: Scope | None) -> Iterator[Scope]:
    while scope:
        yield scope
        scope = scope.parent


def _parameters(scope: Scope) -> list[ast.arg]:
    return [*scope.parameters, *filter(None, [scope.this])]
