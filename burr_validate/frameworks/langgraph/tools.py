"""A `ToolNode` adds a message, unless the tool that it runs returns a command."""

from collections.abc import Callable
from typing import Any

from burr_validate.frameworks.langgraph import versions
from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.frameworks.langgraph.updates import NodeOutcome, outcomes
from burr_validate.interpreter.api import Call, Execution, Record, attempt, present, record_of
from burr_validate.terms.logic import all_of, cases, negate
from burr_validate.terms.term import TRUE, PathCondition, Term, sequence, symbol
from langgraph.types import Command


def read_tools(
    execution: Execution, node: Any, state: Term | None, take: Callable[[NodeOutcome], None]
) -> None:
    """`state` is what the node can inject into its tools, if that is known."""
    conditions: PathCondition = ()
    messages_key, errors_escape, _ = versions.tool_settings(node)
    only_commands = True
    for number, (name, tool) in enumerate(node.tools_by_name.items(), 1):
        function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
        found: list[NodeOutcome] = []
        plain: list[Term] = []
        called, is_last = symbol(bool), number == len(node.tools_by_name)

        def read() -> None:
            execution.conditions = (*conditions, called)
            call = _injected(execution, node, name, state)
            for end in execution.at_each(execution.returns(function, call)):
                for when, value in cases(end.value, end.conditions):
                    if is_a(value, Command):
                        found.extend(
                            outcomes(execution, end._replace(conditions=when, value=value))
                        )
                    else:
                        plain.append(value)

        known_gaps, heap, hazards = (
            dict(execution.findings.gaps),
            execution.heap.copy(),
            len(execution.findings.hazards),
        )
        if function is None or attempt(read) or not found:
            execution.findings.gaps, only_commands = known_gaps, False
        if not errors_escape:  # A failure becomes a message.
            del execution.findings.hazards[hazards:]
        only_commands &= not plain
        for each in found:
            if is_last and only_commands:  # The node is there to run a tool, and no other is left.
                each = _certain(each, called)
            take(each)
        execution.heap = heap
        conditions += tuple(negate(all_of(each.conditions[len(conditions) :])) for each in found)
    execution.conditions, execution.findings.raises = (
        (),
        execution.findings.raises and errors_escape,
    )
    if not (only_commands and node.tools_by_name):
        message = Record("dict", {messages_key: sequence("list", (symbol(),))})
        take(NodeOutcome(conditions, None, [message], []))


def _certain(outcome: NodeOutcome, called: Term) -> NodeOutcome:
    def without(conditions: PathCondition) -> PathCondition:
        return tuple(test for test in conditions if test != called and test is not TRUE)

    gotos = [each._replace(conditions=without(each.conditions)) for each in outcome.gotos]
    return outcome._replace(conditions=without(outcome.conditions), gotos=gotos)


def _injected(execution: Execution, node: Any, tool: str, state: Term | None) -> Call:
    """The arguments that are marked `InjectedState`. The model gives the others."""
    wanted = versions.injections(node, tool).state
    record = record_of(execution, state) if state else None
    given = {}
    for name, field in wanted.items() if record else ():
        assert record is not None
        given[name] = present(record.value(field)) if field else execution.allocate(record)
    return Call([], Record("dict", given))
