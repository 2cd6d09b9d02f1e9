"""`check`: reads a live graph, runs every rule on it, and gathers the report."""

import contextlib
import gc
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.subgraphs import summarise
from burr_validate.analysis.supersteps import MOST_EDGES
from burr_validate.graph_view import graph_view
from burr_validate.model.workflow import Workflow
from burr_validate.options import regular
from burr_validate.report import Problem, Report, Unchecked
from burr_validate.rules.catalog import NAMES, rule_named
from burr_validate.rules.reporting import name_of
from burr_validate.suppression import Suppressions
from burr_validate.syntax.files import Sources

# Rules that can find fault with one and the same read, or write.
_KINDS = {
    **dict.fromkeys(
        ["placeholder-read", "read-before-write", "undeclared-read", "unset-key"], "read"
    ),
    **dict.fromkeys(["discarded-update", "missing-write", "type-mismatch"], "write"),
}


def check(
    target: object,
    *,
    initial_state_keys: Iterable[str] | None = None,
    entrypoint: str | None = None,
    halt_after: Iterable[str] | None = None,
    halt_before: Iterable[str] | None = None,
    inputs: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    contract: str | os.PathLike[str] | None = None,
) -> Report:
    """Checks a Burr builder, graph or application, or a LangGraph graph, without running it.

    None means "not known", which is not the same as empty. An option that is given here replaces
    the same option of `with_validation`, except that the two `ignore` lists add up.
    """
    options = regular(
        {
            "initial_state_keys": initial_state_keys,
            "entrypoint": entrypoint,
            "halt_after": halt_after,
            "halt_before": halt_before,
            "inputs": inputs,
            "ignore": ignore,
            "contract": contract,
        }
    )
    read, stored = _front_end(target)
    ignored = {*stored.get("ignore", ()), *options.get("ignore", ())}
    options = {**stored, **options}
    terms = None
    if "contract" in options:
        from burr_validate.contracts.loading import load_contract

        terms = load_contract(options["contract"])
    with _collector_paused(), contextlib.closing(Sources()) as sources:
        workflow = read(target, options, sources)
        summarise(workflow)
        return _report(list(Facts(workflow, terms).family()), sources, ignored)


def inner_graphs(target: object) -> list[object]:
    """The live graphs that `check` reads as sub-graphs of this one."""
    pending: list[Workflow] = [_front_end(target)[0](target, {}, Sources())]
    for workflow in pending:  # It grows on the way.
        pending += [child.workflow for step in workflow.steps.values() for child in step.children]
    return [workflow.origin for workflow in pending[1:]]


def _front_end(target: object) -> tuple[Any, Mapping[str, Any]]:
    """Its reader, and its stored options. A framework that is not imported cannot have made it."""
    if "langgraph.graph.state" in sys.modules:
        from burr_validate.frameworks.langgraph import workflow as langgraph

        if langgraph.is_langgraph(target):
            return langgraph.read, {}
    if "burr.core" in sys.modules:
        from burr_validate.frameworks.burr import setup
        from burr_validate.frameworks.burr import workflow as burr

        if setup.is_burr(target):
            return burr.read, setup.stored_options(target)
    raise TypeError(
        "check takes a Burr builder, graph or application, or a LangGraph StateGraph, compiled "
        f"or not; it was given a {type(target).__name__}"
    )


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A check makes many objects and frees few, so collecting would only walk them in vain."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _report(family: list[Facts], sources: Sources, ignored: Collection[str]) -> Report:
    suppressions = Suppressions(sources.loaded())
    rules = [rule_named(name) for name in NAMES]
    found = _distinct(
        problem for facts in family for rule in rules for problem in rule.check(facts)
    )
    shown = [each for each in found if not suppressions.covers(each) and each.rule not in ignored]
    shape = graph_view(family)
    order = {name: index for index, name in enumerate(shape.actions)}
    shown.sort(key=lambda problem: order.get(problem.action, -1))
    notes = [*_skipped(family[0].workflow), *family[0].workflow.notes, *suppressions.unused()]
    gaps = dict.fromkeys(gap for facts in family for gap in _unchecked(facts, ignored))
    return Report(shown, list(gaps), notes, shape)


def _distinct(problems: Iterable[Problem]) -> Iterable[Problem]:
    """One problem for each action, key and kind of mistake: the first, or else the gravest."""
    kept: dict[tuple[str, str, object], Problem] = {}
    for problem in problems:
        mark = (
            problem.action,
            _KINDS.get(problem.rule, problem.rule),
            problem.keys or problem.message,
        )
        first = kept.setdefault(mark, problem)
        if (first.severity, problem.severity) == ("warning", "error"):
            kept[mark] = problem
    for (action, _, keys), problem in kept.items():
        # A key that is missing both when it is read and on return is missing for one reason.
        read = kept.get((action, "read", keys))
        if problem.rule != "missing-write" or not (read and read.severity == "error"):
            yield problem


def _unchecked(facts: Facts, ignored: Collection[str]) -> Iterator[Unchecked]:
    for step in facts.all_steps:
        for reason in step.gaps:
            yield Unchecked(name_of(step), reason)
    for step, rule, reason in facts.unproved:
        if rule not in ignored:
            yield Unchecked(name_of(step), reason)
    for superstep in facts.supersteps.all:
        if superstep.cut:
            reason = f"its parallel branches combine in too many ways; {MOST_EDGES} are followed"
            yield Unchecked(name_of(superstep.tasks[0]), reason)


def _skipped(workflow: Workflow) -> Iterator[str]:
    if workflow.start is None:
        yield (
            "The entrypoint is not known, so the rules on paths were skipped: read-before-write, "
            "placeholder-read, unreachable-action, dead-end, endless-loop and missing-input."
        )
    if not workflow.halts_known:
        yield (
            "The halts are not known, so unreachable-halt, unhandled-value, dead-end and "
            "endless-loop were skipped."
        )
