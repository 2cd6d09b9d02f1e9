"""A first module for a contract: its steps in one line, with a real gate where it has one."""

import builtins
import keyword
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.plain import printable
from burr_validate.frameworks.scaffolding import EmptyAction, Scaffolder
from burr_validate.model.contract import Contract
from burr_validate.model.workflow import Fork, Route, Step, Workflow
from burr_validate.rules import contract_mismatch, gate_bypass
from burr_validate.terms.algebra import truthy
from burr_validate.terms.term import key, symbol

_LONGEST_IDENTIFIER = 40


def scaffold(contract: Contract, scaffolder: Scaffolder) -> str:
    """The module's source, or a ValueError that says why there can be none."""
    if not contract.steps:
        raise ValueError("it has no `steps`, which give a scaffold its actions and their order")
    stubs = _stubs(contract, scaffolder.TAKEN)
    causes = scaffolder.refusals(stubs)
    texts = [text for stub in stubs for text in (stub.name, stub.decision or "")]
    causes += [
        f"no store can save the name `{t}`" for t in texts if re.search(r"[\ud800-\udfff]", t)
    ]
    if outside := [name for name in contract.actions if name not in {*texts[::2]}]:
        causes += [f"`{name}` is not one of its `steps`" for name in outside]
    else:
        causes += [f"with its `steps` in one line, {each}" for each in _breaches(contract, stubs)]
    if causes:
        raise ValueError(printable("; ".join(causes[:5])))
    return scaffolder.module(contract.name, stubs)


def _stubs(contract: Contract, taken: Collection[str]) -> list[EmptyAction]:
    following = dict(zip_longest(contract.steps, contract.steps[1:]))
    following |= {name: None for name in contract.rejections if name not in following}
    stubs = []
    for name, function in zip(following, _identifiers(following, taken)):
        stub = EmptyAction(name, function, following[name])
        if gate := contract.gates.get(name):
            # A rejection must not end a run that still owes a step, so such a gate asks again.
            later = set(contract.after(name))
            owes = any(a not in later and later & {*bs} for a, bs in contract.leads_to.items())
            on_reject = gate.on_reject or (name if owes else None)
            stub = stub._replace(decision=gate.decision, on_reject=on_reject)
        stubs.append(stub)
    return stubs


def _identifiers(names: Iterable[str], taken: Collection[str]) -> list[str]:
    used, found = {*taken, *keyword.kwlist, *dir(builtins)}, []
    for number, name in enumerate(names, 1):
        word = "_".join(re.findall(r"[a-z0-9]+", name[:_LONGEST_IDENTIFIER].lower()))
        word = word if word[:1].isalpha() else f"step_{word or number}"
        while word in used:
            word += f"_{number}"
        used.add(word)
        found.append(word)
    return found


def _breaches(contract: Contract, stubs: Sequence[EmptyAction]) -> list[str]:
    """What the contract's own rules would say of the module."""
    steps = {}
    for stub in stubs:
        step = steps[stub.name] = Step(stub.name)
        routes = [Route((stub.following,) if stub.following else ())]
        if stub.decision:
            step.changes = {stub.decision: symbol(bool)}
            approved = routes[0]._replace(test=truthy(key(stub.decision)))
            routes = [approved, Route((stub.on_reject,) if stub.on_reject else ())]
        step.forks = [Fork(routes, ordered=True)]
    workflow = Workflow(steps, None)
    workflow.start_at(stubs[0].name, "step")
    facts = Facts(workflow, contract)
    return [each.message for rule in (contract_mismatch, gate_bypass) for each in rule.check(facts)]
