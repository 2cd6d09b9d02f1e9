"""A first contract for a graph, for its team to review. The rules confirm each line of it."""

import copy
import dataclasses
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from burr_validate.analysis.detours import moves
from burr_validate.analysis.dominators import reverse_postorder
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import unknowns
from burr_validate.contracts.loading import MAX_CLAUSES, MAX_STEPS
from burr_validate.model.contract import Contract, Gate
from burr_validate.model.workflow import Step
from burr_validate.rules import contract_mismatch, gate_auto_pass, gate_bypass
from burr_validate.rules.support.gates import GateStep, decision_of, steps_named
from burr_validate.terms.algebra import equal
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import FALSE, TRUE, origin_of

_MOST_SEARCHES = 200  # For `protects`, shared among the gates.


def draft(facts: Facts) -> str:
    """The contract as JSON. It is of version 1 if that can say it, and its name is left empty."""
    graph_tree = list(facts.graph_tree())
    order = list(dict.fromkeys(_in_order(facts)))
    seen = {gate.step.name: gate for gate in _gates(graph_tree)} if facts.has_paths else {}
    gates = {name: seen[name].gate for name in order if name in seen}
    rejections = {gate.on_reject for gate in gates.values()}
    own = [name for name in order if name in facts.workflow.steps and name not in rejections]
    line = Contract("", tuple(own), gates)
    if 0 < len(own) <= MAX_STEPS and gates.keys() <= set(own) and _meets(facts, line):
        return _as_json(line)
    searches = max(1, _MOST_SEARCHES // max(1, len(gates)))
    for name in gates:
        protected = tuple(_protected(facts, seen[name], order, searches))
        gates[name] = dataclasses.replace(gates[name], protects=protected)
    guarded = [name for gate in gates.values() for name in gate.protects]
    leads_to = dict(_followers(facts, guarded))
    left = max(0, MAX_CLAUSES - len(guarded) - len(leads_to))
    requires = dict(islice(_forerunners(facts, order, gates), left)) if facts.has_paths else {}
    return _as_json(Contract("", (), gates, requires, leads_to))


def _meets(facts: Facts, contract: Contract) -> bool:
    held = copy.copy(facts)
    held.contract = contract
    return not any(any(rule.check(held)) for rule in (contract_mismatch, gate_bypass))


def _in_order(facts: Facts) -> Iterator[str]:
    """Each action after all that a run must pass to reach it, and a sub-graph's after its own.

    Where one order lets each action be reached only through the one before it, this is that order.
    """
    start, steps = facts.workflow.start, facts.workflow.steps
    reached = reverse_postorder(start, lambda s: facts.successors(s)[::-1])[1:] if start else []
    inner = [each for each in facts.graph_tree() if each.outer and each.outer.facts is facts]
    for step in (step for step in (*reached, *steps.values()) if step.name and not step.internal):
        yield step.name
        for child in (each for each in inner if each.outer and each.outer.step is step):
            yield from _in_order(child)


def _gates(graph_tree: list[Facts]) -> Iterator[GateStep]:
    """A gate writes a yes or a no from outside, by which some route is chosen."""
    root = graph_tree[0]
    for facts in graph_tree:
        for step in facts.workflow.steps.values():
            if step.children or not (step.inputs or step.interrupt):
                continue
            for name in _written(step):
                namesakes = (each for _, each in steps_named(root, step.name))
                if _steers(graph_tree, step, name) and not any(
                    gate_auto_pass.fault(each, name) for each in namesakes
                ):
                    gate = Gate(name, durable=root.workflow.store == "durable")
                    yield _with_on_reject(GateStep(facts, step, gate))
                    break


def _written(step: Step) -> list[str]:
    exits = [route.exit for fork in step.forks for route in fork.routes if route.exit]
    return list(dict.fromkeys([*step.changes, *(name for each in exits for name in each.updates)]))


def _steers(graph_tree: list[Facts], gate: Step, name: str) -> bool:
    value, possible = decision_of(gate, name), graph_tree[0].solver.possible
    if not any(origin_of(each) is Origin.DEMANDED for each in unknowns(value)):
        return False
    answers = [equal(value, TRUE), equal(value, FALSE)]
    tests = (
        substitute(route.test, {name: value}.get)
        for facts in graph_tree
        for step in facts.workflow.steps.values()
        for fork in step.forks
        for route in fork.routes
        if step is gate or name in route.test.keys
    )
    return all(possible([each]) for each in answers) and any(
        possible([test, answers[0]]) != possible([test, answers[1]]) for test in tests
    )


def _with_on_reject(gate: GateStep) -> GateStep:
    if gate.facts.outer is None and len(list(steps_named(gate.facts, gate.step.name))) == 1:
        for move in moves(gate.facts, gate.step):
            tried = gate._replace(gate=dataclasses.replace(gate.gate, on_reject=move.step.name))
            if not move.step.internal and not any(gate_bypass.rejections(tried, ())):
                return tried
    return gate


def _protected(facts: Facts, gate: GateStep, order: list[str], searches: int) -> Iterator[str]:
    """The actions that some run reaches, and none without an approval. A sub-graph is one."""
    asks, done = gate.step.name, {gate.step.name, gate.gate.on_reject}
    for name in islice((n for n in order[order.index(asks) :] if n not in done), searches):
        places = list(steps_named(facts, name))
        is_covered = all(
            owner.outer and owner.outer.step.name in done - {asks} for owner, _ in places
        )
        if is_covered:
            done.add(name)
        elif any(owner.supersteps_of(step) for owner, step in places):
            if gate_bypass.unapproved_run(facts, gate, name) is None:
                done.add(name)
                yield name


def _followers(facts: Facts, protected: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """What an approved action always leads to, such as a receipt."""
    for name in dict.fromkeys(protected):
        owner, step = next(steps_named(facts, name))
        following = {move.step.name for move in moves(owner, step) if not move.step.internal}
        if len(following) == 1 and (only := following.pop()) != name:
            if contract_mismatch.skipped_after(facts, name, only) is None:
                yield name, (only,)


def _forerunners(
    facts: Facts, order: list[str], gates: dict[str, Gate]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """For each action, the last that every path to it passes, unless that says nothing new."""
    steps, precedes = facts.workflow.steps, facts.dominators.precedes
    reached = [name for name in order if name in steps and steps[name] in facts.reachable]
    for at, name in enumerate(reached):
        earlier = (reached[index] for index in range(at - 1, 0, -1))
        nearest = next((each for each in earlier if precedes(each, name)), None)
        gate = gates.get(nearest or "")
        if nearest is None or (gate and name in (*gate.protects, gate.on_reject)):
            continue
        if contract_mismatch.skipped_before(facts, name, nearest) is None:
            yield name, (nearest,)


def _as_json(contract: Contract) -> str:
    gates: dict[str, dict[str, Any]] = {}
    for name, gate in contract.gates.items():
        said = {"decision": gate.decision, "protects": gate.protects, "on_reject": gate.on_reject}
        gates[name] = {field: value for field, value in said.items() if value}
        gates[name] |= {} if gate.durable else {"durable": False}
    if contract.steps and all(gate.keys() == {"decision", "on_reject"} for gate in gates.values()):
        return json.dumps({"version": 1, "name": "", "steps": contract.steps, "gates": gates})
    tables = {"requires": contract.requires, "leads_to": contract.leads_to}
    fields = {"steps": contract.steps, "gates": gates, **tables}
    return json.dumps({"version": 2, "name": "", **{k: v for k, v in fields.items() if v}})
