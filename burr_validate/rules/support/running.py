"""Runs each rule whose needs are met, and keeps one problem for each mistake."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.inputs import inputs_of
from burr_validate.analysis.supersteps import MOST_EDGES
from burr_validate.diagnostics.report import Problem, Unchecked
from burr_validate.rules.catalog import NAMES, Rule, rule_named
from burr_validate.rules.support.reporting import unchecked
from burr_validate.rules.support.traits import Need, Subject, Unproved


class Findings(NamedTuple):
    problems: list[Problem]
    unproved: list[Unproved]
    unread: list[Unchecked]
    notes: list[str]


def run_rules(graphs: Sequence[Facts]) -> Findings:
    """`graphs` holds the facts of each graph and sub-graph, for each entry."""
    rules = sorted(map(rule_named, NAMES), key=lambda rule: rule.traits[:2])
    found = [each for facts in graphs for rule in rules for each in _check(rule, facts)]
    whole = [facts for facts in graphs if not facts.root.workflow.entry.is_sample]
    notes = [note for facts in whole if not facts.outer for note in _notes(facts, rules)]
    doubts: dict[tuple[str, str, str], Unproved] = {}
    for each in found:
        if isinstance(each, Unproved):
            doubts.setdefault((each.rule, each.entry.action, each.claim), each)
    return Findings(
        list(_distinct(each for each in found if isinstance(each, Problem))),
        list(doubts.values()),
        [gap for facts in whole for gap in _unread(facts)],
        list(dict.fromkeys(notes)),
    )


def _check(rule: Rule, facts: Facts) -> Iterable[Problem | Unproved]:
    """One caller's values can show that a read fails. They show nothing about all runs."""
    is_judged = rule.traits.kind is Subject.READ or not facts.root.workflow.entry.is_sample
    can_run = rule.traits.takes_part or rule.traits.needs in _known(facts)
    return rule.check(facts) if is_judged and can_run else ()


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
    yield from facts.workflow.entry.notes
    if required := [f"`{name}`" for name in inputs_of(facts).required]:
        yield f"A run must be given {', '.join(required)}, which no node writes in time."


def _distinct(problems: Iterable[Problem]) -> Iterable[Problem]:
    """One problem for each action, key and kind of mistake: the first, or else the gravest."""
    kept: dict[int, Problem] = {}
    about: dict[tuple[str, Subject | str, str], int] = {}  # Where in `kept` each mistake is.
    for index, problem in enumerate(problems):
        kind = rule_named(problem.rule).traits.kind
        sort = problem.rule if kind is Subject.OTHER else kind
        marks = [(problem.action, sort, name) for name in problem.keys or [problem.message]]
        if any(mark not in about for mark in marks):
            place = index
        elif problem.severity == "error" and kept[about[marks[0]]].severity == "warning":
            place = about[marks[0]]
            place = place if set(kept[place].keys) <= set(problem.keys) else index
        else:
            continue
        kept[place] = problem
        about.update(dict.fromkeys(marks, place))
    for problem in kept.values():
        # A key that is missing both when it is read and on return is missing for one reason.
        read = about.get((problem.action, Subject.READ, problem.keys[0])) if problem.keys else None
        if problem.rule != "missing-write" or read is None or kept[read].severity != "error":
            yield problem


def _unread(facts: Facts) -> Iterator[Unchecked]:
    for step in facts.all_steps:
        for gap in step.gaps:
            yield unchecked(step, gap.reason, gap.location, gap.fix)
    if cut := next((each for each in facts.supersteps.all if each.cut), None):
        reason = f"its parallel branches combine in too many ways; {MOST_EDGES} are followed"
        fix = "let the branches meet only at a join, and give each its own keys"
        yield unchecked(cut.tasks[0], reason, fix=fix)
