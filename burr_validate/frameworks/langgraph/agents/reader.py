"""The nodes and routers that `create_agent` and `create_react_agent` add.

Their code is not read: it is long, it changes with each release, and no mistake in it would be the
user's. What they do is stated here, and only the user's functions that they call are read.
"""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import Runnable

from burr_validate.frameworks.langgraph import runnables, runtime
from burr_validate.frameworks.langgraph.agents import (
    approvals,
    entrypoints,
    middleware,
    offers,
    requests,
)
from burr_validate.frameworks.langgraph.agents.closures import UnknownRelease, module_of
from burr_validate.frameworks.langgraph.agents.functional import stands_for_entrypoint
from burr_validate.frameworks.langgraph.agents.middleware import JUMP, MESSAGES, RESPONSE, Hook
from burr_validate.frameworks.langgraph.agents.parts import NodeReading
from burr_validate.frameworks.langgraph.agents.spec import (
    FORMATTER,
    TOOLS,
    AgentSpec,
    exits_of,
    is_factorys,
    spec_of,
    tool_wrapper,
)
from burr_validate.frameworks.langgraph.agents.tools import ToolReader
from burr_validate.frameworks.langgraph.agents.toolset import is_tool_node, tools_of
from burr_validate.frameworks.langgraph.agents.wrappers import (
    Passage,
    Wrapped,
    hooks_of,
    pass_through,
)
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.messages import last_calls
from burr_validate.frameworks.langgraph.returns import NodeOutcome
from burr_validate.frameworks.langgraph.routing import Choice, Target
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Interpreter,
    Record,
    as_langchain_parses,
    definition,
    innermost,
    lookup,
    parsed_shape,
    unknown_of,
)
from burr_validate.model.workflow import Fault, Hazard, Step, UnknownName
from burr_validate.terms.algebra import holds, item, pure
from burr_validate.terms.functions import IsInstance
from burr_validate.terms.logic import all_of, any_of, cases, choose, negate, one_of
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    key,
    live,
    lost,
    sequence,
    symbol,
)
from burr_validate.terms.unknowns import unknown

_JUMPS = ("end", "model", TOOLS)


class AgentReader:
    """It serves any graph, since a tool node or a hook can stand in one that no factory made."""

    def __init__(self, graph: Any) -> None:
        self._graph = graph
        self._narrowing: Sequence[Term] = ()  # By what its wrappers choose among the tools.
        self._adds_tools = False  # They may add some, which a wrapper of the tools then runs.

    @cached_property
    def spec(self) -> AgentSpec | None:
        return spec_of(self._graph)

    def tool_identities(self) -> set[int]:
        nodes = (bare(node.runnable) for node in self._graph.nodes.values())
        tools = (tool for node in nodes if is_tool_node(node) for tool in tools_of(node))
        return {id(innermost(tool.function(False))) for tool in tools}

    def gates(self) -> Collection[str]:
        with contextlib.suppress(UnknownRelease):  # Its nodes have been left unchecked for that.
            return approvals.gates_of(self.spec) if self.spec else ()
        return ()

    def unknown_gates(
        self, steps: Mapping[str, Step], inherited: Collection[str]
    ) -> list[UnknownName]:
        is_known = (
            self.gates() and not self._adds_tools and not any(s.unread for s in steps.values())
        )
        return (
            list(approvals.unknown_gates(self.spec, steps, inherited))
            if is_known and self.spec
            else []
        )

    def read(self, run: NodeReading, runnable: Any, given: Term) -> bool:
        """Reads the node if a library has made it."""
        try:
            return self._read(run, runnable, given)
        except UnknownRelease as error:
            run.execution.findings.gaps = {error.gap: None}
            raise

    def _read(self, run: NodeReading, runnable: Any, given: Term) -> bool:
        function, hook = runnables.function_of(runnable), hook_at(
            runnable, run.overlay.host.is_async
        )
        if stands_for_entrypoint(self._graph.nodes[run.step.name]):
            entrypoints.read(run, runnable, given)
            return True
        if is_tool_node(runnable):
            ToolReader(run, runnable, self.spec, self._narrowing).read()
            return True
        if hook is not None and not hook.is_users:
            update = middleware.library_update(hook, run.overlay.host.keys)
            if middleware.gated_tools(hook.owner):
                run.overlay.ask_for_decisions(
                    run.execution, definition(run.execution.sources, function)
                )
        elif not is_factorys(function):
            return False
        elif self.spec is None:
            raise UnknownRelease(module_of(function), "model")
        elif run.step.name == FORMATTER:
            update = Record("dict", {RESPONSE: _parsed(self.spec.responses[0], is_instance=False)})
        else:
            update = self._model(run, self.spec, given)
        run.take(NodeOutcome(run.execution.conditions, None, [update], [], is_bare=True))
        return True

    def _model(self, run: NodeReading, spec: AgentSpec, given: Term) -> Record:
        execution, prompt = run.execution, spec.prompt
        passage = self._wrap(run, spec)
        if run.state is not None and not spec.has_pre_model_hook:
            messages = lookup(execution, run.state, MESSAGES, None)
            is_changed = any(
                MESSAGES in each.changed or "state" in each.changed for each in passage.handled
            )
            if not (is_changed or callable(prompt) or execution.findings.gaps):
                run.overlay.send(execution, messages)
        if issubclass(type(prompt), Runnable):
            if runnables.is_followed(prompt):
                runnables.run(execution, prompt, given)
        elif callable(prompt) and not issubclass(type(prompt), StandIn):
            names = runnables.parameters_among(prompt, ("config", "store", "runtime"))
            execution.invoke(live(prompt), runnables.call_with(execution, given, names))
        if spec.model_chooser is not None and not issubclass(type(spec.model_chooser), StandIn):
            call = Call([given, runtime.argument(execution, "runtime")], NO_KEYWORDS)
            execution.invoke(live(spec.model_chooser), call)
        replies = sequence("list", (unknown_of(AIMessage, Origin.REPLY),))
        if spec.parses_each_reply and RESPONSE not in passage.update.entries:
            parsed = _parsed(spec.responses[0], is_instance=True)
            has_tools = spec.tool_node is not None and spec.tool_node.tools_by_name
            passage.write(
                RESPONSE, choose(last_calls(replies), NONE, parsed) if has_tools else parsed
            )
        elif spec.parses_each_reply or any("response_format" in e.changed for e in passage.handled):
            passage.write(RESPONSE, symbol())
        return passage.update.written({MESSAGES: replies}, None)

    def _wrap(self, run: NodeReading, spec: AgentSpec) -> Passage:
        tools = tools_of(spec.tool_node) if spec.tool_node else []
        parsed = symbol()

        def request(part: Execution, state: Term) -> Term:
            known = {"state": state, "runtime": runtime.argument(part, "runtime")}
            known.update(tools=symbol(list), messages=symbol(list), model_settings=symbol(dict))
            return requests.request(part, requests.MODEL_REQUEST, known)

        def response(m: Interpreter) -> Term:
            return requests.response(m, {"result": symbol(list), RESPONSE: parsed})

        what = "a `ModelResponse` or an `AIMessage`"
        wrapped = Wrapped("wrap_model_call", request, response, what, parsed)
        hooks = list(hooks_of(run, wrapped, (Hook(owner, None) for owner in spec.model_wrappers)))
        passage = pass_through(run, wrapped, hooks, Passage(run.execution.conditions, run.state))
        changed = [each for each in passage.handled if TOOLS in each.changed]
        self._narrowing = [
            term for each in changed for term in (each.changed[TOOLS], *each.conditions)
        ]
        # With any wrapper of the tools, LangChain leaves it to that to run what it does not know.
        if spec.tool_node is not None and tool_wrapper(spec.tool_node) is not None:
            self._adds_tools = bool(changed)
        else:
            known = {tool.name for tool in tools}
            for title, when, place, fields in changed:
                for name, when, place in offers.added(fields[TOOLS], when, place):
                    if name not in known and not any(tool.is_made_up for tool in tools):
                        detail = (
                            f"offers the model the tool `{name}`, which the agent does not have"
                        )
                        fix = f"add `{name}` to the agent's `tools`, or to those of the middleware"
                        run.refuse(Fault.UNKNOWN_TOOL, title, when, place, detail, fix, name)
        return passage

    def choices(self, router: Any, step: Step, ends: Mapping[Any, str]) -> list[Choice]:
        """Where a factory's router leads, in terms of the state that its node was given."""
        try:
            exits, spec = exits_of(router, step.name), self.spec
        except UnknownRelease as error:
            step.gaps = [*step.gaps, error.gap]
            return [Choice((), [Target(one_of(map(const, ends), lambda: lost(bool)))], None)]
        found = []
        stays: PathCondition = ()
        for when, value, write in _jumps(step) if exits.jumps else ():
            if value.op != "const" or value.tag in exits.jumps:
                labels = [exits.jumps[value.tag]] if value.op == "const" else list(ends)
                found.append(Choice((*stays, *when), [_any_of(labels)], write.location))
                stays += (negate(all_of(when)),)
        if exits.default is not None:
            return [*found, Choice(stays, [_any_of([exits.default])], None)]
        others = [label for label in ends if label != TOOLS]
        messages = step.after(MESSAGES) or key(MESSAGES)
        if TOOLS in ends and others:
            found.append(Choice((*stays, last_calls(messages)), [_any_of([TOOLS])], None))
            stays += (negate(last_calls(messages)),)
        if len(others) == 2:
            again = exits.jumps.get("model", others[0])
            goes_on = _goes_on(spec, step, messages)
            found.append(Choice((*stays, goes_on), [_any_of([again])], None))
            stays, others = (*stays, negate(goes_on)), [each for each in others if each != again]
        return [*found, Choice(stays, [_any_of(others or list(ends))], None)]

    def ignored_jumps(
        self, step: Step, runnable: Any, following: Collection[str]
    ) -> Iterator[Hazard]:
        """A hook that declares no jump has a plain edge, to the `following` nodes."""
        if (hook := hook_at(runnable, False)) is None or not hook.is_users:
            return
        for _, value, write in _jumps(step):
            if value.op == "const" and value.tag in _JUMPS and following:
                if not _leads_there(step.name, value.tag, following):
                    detail = f"returns a `{JUMP}` that it does not declare, so the jump is ignored"
                    fix = f'declare `can_jump_to=["{value.tag}"]` on the hook'
                    yield Hazard(Fault.IGNORED_JUMP, JUMP, (), write.location, detail, fix=fix)


def hook_at(runnable: Any, is_async: bool) -> Hook | None:
    """The hook that a middleware's node runs. An async run prefers the async form."""
    if runnables.function_of(runnable) is None:
        return None
    forms = [getattr(runnable, name, None) for name in ("func", "afunc")]
    hooks = [None if each is None else middleware.hook_of(each) for each in forms]
    return hooks[is_async] or hooks[not is_async]


def _goes_on(spec: AgentSpec | None, step: Step, messages: Term) -> Term:
    """When the model is asked again, though no call is left for the tools."""
    waits = (
        holds(step.after(RESPONSE) or key(RESPONSE), NONE)
        if spec and spec.parses_each_reply
        else FALSE
    )
    if step.name != TOOLS:  # A hook may have answered the calls.
        return any_of((waits, pure(IsInstance((ToolMessage,)), (item(messages, const(-1)),), bool)))
    ends_at_once = spec is None or any(tool.live.return_direct for tool in tools_of(spec.tool_node))
    return symbol(bool) if ends_at_once else TRUE


def _leads_there(name: str, jump: str, following: Collection[str]) -> bool:
    """Whether the plain edge goes where the jump would."""
    if jump == "end":
        return (
            not name.endswith(".after_agent")
            and all(each == "__end__" or each.endswith(".after_agent") for each in following)
            or set(following) == {"__end__"}
        )
    return jump == "model" and name.endswith(".before_agent") and set(following) == {"model"}


def _jumps(step: Step) -> Iterator[tuple[PathCondition, Term, Any]]:
    for write in step.writes:
        for when, value in cases(write.value, write.when) if write.key == JUMP else ():
            yield when, value, write


def _parsed(schema: Any, is_instance: bool) -> Term:
    """`create_agent` gives an instance of a dataclass, where a model itself gives a dict."""
    shape = parsed_shape(schema)
    return unknown(shape if is_instance else as_langchain_parses(schema, shape), Origin.REPLY)


def _any_of(labels: Collection[Any]) -> Target:
    return Target(one_of(map(const, labels), lambda: symbol(bool)))
