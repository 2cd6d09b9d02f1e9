"""Runs each rule whose needs are met, and keeps one problem for each mistake."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import MOST_EDGES
from burr_validate.report import Problem, Unchecked
from burr_validate.rules.catalog import NAMES, Rule, rule_named
from burr_validate.rules.support.reporting import unchecked
from burr_validate.rules.support.traits import Kind, Need, Unproved


class Findings(NamedTuple):
    problems: list[Problem]
    unproved: list[Unproved]
    unread: list[Unchecked]
    notes: list[str]


def run_rules(graphs: Sequence[Facts]) -> Findings:
    """`graphs` holds the facts of each graph and sub-graph, for each entry."""
    rules = sorted(map(rule_named, NAMES), key=lambda rule: rule.traits[:2])
    found = [
        each
        for facts in graphs
        for rule in rules
        if rule.traits.needs in _known(facts)
        for each in rule.check(facts)
    ]
    notes = [note for facts in graphs if not facts.outer for note in _notes(facts, rules)]
    return Findings(
        list(_distinct(each for each in found if isinstance(each, Problem))),
        [each for each in found if isinstance(each, Unproved)],
        [gap for facts in graphs for gap in _unread(facts)],
        list(dict.fromkeys(notes)),
    )


def _known(facts: Facts) -> Need:
    known = Need.HALTS if facts.workflow.halts_known else Need.NOTHING
    if facts.workflow.start is not None:
        known |= Need.ENTRYPOINT
    return known | Need.PATHS if facts.has_paths else known


def _notes(facts: Facts, rules: Sequence[Rule]) -> Iterator[str]:
    for needs, lack in (
        (Need.ENTRYPOINT | Need.PATHS, "The entrypoint is not known"),
        (Need.HALTS, "The halts are not known"),
    ):
        if needs not in _known(facts):
            *others, last = sorted(rule.name for rule in rules if rule.traits.needs & needs)
            yield f"{lack}, so {', '.join(others)} and {last} were skipped."
    yield from facts.workflow.notes


def _distinct(problems: Iterable[Problem]) -> Iterable[Problem]:
    """One problem for each action, key and kind of mistake: the first, or else the gravest."""
    kept: dict[tuple[str, Kind | str, object], Problem] = {}
    for problem in problems:
        kind = rule_named(problem.rule).traits.kind
        sort = problem.rule if kind is Kind.OTHER else kind
        mark = problem.action, sort, problem.keys or problem.message
        first = kept.setdefault(mark, problem)
        if (first.severity, problem.severity) == ("warning", "error"):
            kept[mark] = problem
    for (action, _, keys), problem in kept.items():
        # A key that is missing both when it is read and on return is missing for one reason.
        read = kept.get((action, Kind.READ, keys))
        if problem.rule != "missing-write" or not (read and read.severity == "error"):
            yield problem


def _unread(facts: Facts) -> Iterator[Unchecked]:
    for step in facts.all_steps:
        for gap in step.gaps:
            yield unchecked(step, gap.reason, gap.location, gap.fix)
    for superstep in facts.supersteps.all:
        if superstep.cut:
            reason = f"its parallel branches combine in too many ways; {MOST_EDGES} are followed"
            yield unchecked(superstep.tasks[0], reason)
