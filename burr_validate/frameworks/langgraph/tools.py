"""A `ToolNode` adds a message, unless the tool that it runs returns a command."""

from collections.abc import Callable
from typing import Any

from langgraph.types import Command

from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.frameworks.langgraph.updates import Outcome, outcomes
from burr_validate.interpreter import values
from burr_validate.interpreter.execution import Reader, attempt
from burr_validate.interpreter.machine import Call
from burr_validate.interpreter.records import Record
from burr_validate.terms.logic import all_of, cases, negate
from burr_validate.terms.term import TRUE, Guard, Term, outside, sequence


def read_tools(
    reader: Reader, node: Any, state: Term | None, take: Callable[[Outcome], None]
) -> None:
    """`state` is what the node can inject into its tools, if that is known."""
    guard: Guard = ()
    policy = getattr(node, "_handle_tool_errors", True)
    errors_escape = policy is False or getattr(policy, "__name__", "").startswith("_default")
    only_commands = True
    for number, (name, tool) in enumerate(node.tools_by_name.items(), 1):
        function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
        found: list[Outcome] = []
        plain: list[Term] = []
        called, is_last = outside(bool), number == len(node.tools_by_name)

        def read() -> None:
            reader.guard = (*guard, called)
            call = _injected(reader, node, name, state)
            for end in reader.at_each(reader.returns(function, call)):
                for when, value in cases(end.value, end.guard):
                    if is_a(value, Command):
                        found.extend(outcomes(reader, end._replace(guard=when, value=value)))
                    else:
                        plain.append(value)

        known_gaps, heap, hazards = dict(reader.gaps), reader.heap.copy(), len(reader.hazards)
        if function is None or attempt(read) or not found:
            reader.gaps, only_commands = known_gaps, False
        if not errors_escape:  # A failure becomes a message.
            del reader.hazards[hazards:]
        only_commands &= not plain
        for each in found:
            if is_last and only_commands:  # The node is there to run a tool, and no other is left.
                each = _certain(each, called)
            take(each)
        reader.heap = heap
        guard += tuple(negate(all_of(each.guard[len(guard) :])) for each in found)
    reader.guard, reader.raises = (), reader.raises and errors_escape
    if not (only_commands and node.tools_by_name):
        message = Record("dict", {node._messages_key: sequence("list", (outside(),))})
        take(Outcome(guard, None, [message], []))


def _certain(outcome: Outcome, called: Term) -> Outcome:
    def without(guard: Guard) -> Guard:
        return tuple(test for test in guard if test != called and test is not TRUE)

    gotos = [each._replace(guard=without(each.guard)) for each in outcome.gotos]
    return outcome._replace(guard=without(outcome.guard), gotos=gotos)


def _injected(reader: Reader, node: Any, tool: str, state: Term | None) -> Call:
    """The arguments that are marked `InjectedState`. The model gives the others."""
    wanted = getattr(getattr(node, "_injected_args", {}).get(tool), "state", {})
    record = values.record_of(reader, state) if state else None
    given = {}
    for name, field in wanted.items() if record else ():
        assert record is not None
        given[name] = values.present(record.value(field)) if field else reader.allocate(record)
    return Call([], Record("dict", given))
