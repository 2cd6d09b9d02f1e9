"""A first contract for a graph, for its team to review."""

from collections.abc import Collection, Mapping
from typing import Any

from burr_validate.contracts.loading import MAX_STEPS, VERSION
from burr_validate.report import Report

_Successors = Mapping[str, list[str]]


def draft(report: Report, name: str) -> dict[str, Any]:
    """The contract, ready for `json.dumps`: each action is a step or a gate's `on_reject`."""
    graph_view = report._view
    inner = set(graph_view.inner)
    successors: dict[str, list[str]] = {a: [] for a in graph_view.actions if a not in inner}
    for arrow in graph_view.arrows:
        if arrow.source in successors and arrow.target in successors:
            successors[arrow.source].append(arrow.target)
    gates = {
        action: {"decision": decision, "on_reject": on_reject}
        for action, decision, on_reject in graph_view.gates
        if action in successors
    }
    rejections = {gate["on_reject"] for gate in gates.values()} - gates.keys()
    steps = [
        action for action in _in_order(successors, graph_view.entries) if action not in rejections
    ]
    if not 0 < len(steps) <= MAX_STEPS:
        raise ValueError(
            f"a contract holds 1 to {MAX_STEPS:,} steps, and this graph has {len(steps):,}"
        )
    return {
        "version": VERSION,
        "name": name or "workflow",
        "steps": steps,
        "gates": {step: gates[step] for step in steps if step in gates},
    }


def _in_order(successors: _Successors, entries: Collection[str]) -> list[str]:
    """Reverse postorder, in which an action follows all that a run must pass to reach it.

    Where one order lets each action be reached only through the one before it, this is that order.
    """
    # Without an entrypoint, the likeliest start is an action that nothing leads to.
    targets = {target for found in successors.values() for target in found}
    starts = [entry for entry in entries if entry in successors]
    starts += sorted(successors, key=targets.__contains__)
    seen: set[str] = set()
    order: list[str] = []
    for start in starts:
        if start in seen:
            continue
        seen.add(start)
        finished = []
        stack = [(start, reversed(successors[start]))]
        while stack:
            action, targets_left = stack[-1]
            target = next((target for target in targets_left if target not in seen), None)
            if target is None:
                finished.append(action)
                stack.pop()
            else:
                seen.add(target)
                stack.append((target, reversed(successors[target])))
        order += reversed(finished)
    return order
