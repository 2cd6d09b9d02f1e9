"""Runs each rule whose needs are met, and keeps one problem for each mistake."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.inputs import inputs_of
from burr_validate.analysis.supersteps import MOST_EDGES
from burr_validate.diagnostics.diagnostic import UNKNOWN_KEYS, Diagnostic, detail, note, of_kind
from burr_validate.diagnostics.plain import some_of
from burr_validate.rules.catalog import NAMES, Rule, rule_named
from burr_validate.rules.support.reporting import unchecked
from burr_validate.rules.support.traits import Need, Subject


def run_rules(graphs: Sequence[Facts]) -> list[Diagnostic]:
    """`graphs` holds the facts of each graph and sub-graph, for each entry."""
    rules = sorted(map(rule_named, NAMES), key=lambda rule: rule.traits[:2])
    found = [each for facts in graphs for rule in rules for each in _check(rule, facts)]
    whole = [facts for facts in graphs if not facts.root.workflow.scenario.is_sample]
    notes = [each for facts in whole if not facts.outer for each in _notes(facts)]
    doubts: dict[tuple[str, str, str], Diagnostic] = {}
    for each in of_kind(found, "unchecked"):
        doubts.setdefault((each.code, each.action, each.subject), each)
    return [
        *_as_grave_as_symptoms(list(_distinct(each for each in found if each.is_problem))),
        *(gap for facts in whole for gap in _unread(facts)),
        *doubts.values(),
        *dict.fromkeys(notes),
    ]


def _check(rule: Rule, facts: Facts) -> Iterable[Diagnostic]:
    """One caller's values can show that a run fails. They show nothing about all runs."""
    is_witnessed = rule.traits.kind is Subject.READ or rule.traits.shows_one_run
    is_judged = is_witnessed or not facts.root.workflow.scenario.is_sample
    can_run = rule.traits.needs in _known(facts)
    return rule.check(facts) if is_judged and can_run else ()


def _known(facts: Facts) -> Need:
    known = Need.HALTS if facts.workflow.halts_known else Need.NOTHING
    if facts.workflow.start is not None:
        known |= Need.ENTRYPOINT
    if all(each.code != UNKNOWN_KEYS for each in facts.root.workflow.notes):
        known |= Need.KEYS
    return known | Need.PATHS if facts.has_paths else known


def rules_off(facts: Facts, among: Need = ~Need.NOTHING) -> list[str]:
    """Those that cannot run, or only in part, since one of these things is not known."""
    lacking = among & ~_known(facts)
    rules = map(rule_named, NAMES)
    return [rule.name for rule in rules if (rule.traits.needs | rule.traits.wants) & lacking]


def _notes(facts: Facts) -> Iterator[Diagnostic]:
    for needs, lack, option in (
        (Need.ENTRYPOINT | Need.PATHS, "The entrypoint is not known", "entrypoint"),
        (Need.HALTS, "The halts are not known", "halt_after"),
    ):
        if names := some_of(sorted(rules_off(facts, needs)), None):
            message = f"{lack}, so {names} were skipped. Give {{option}} to switch them on."
            yield note(f"unknown-{option}", message, option=option)
    yield from facts.workflow.notes
    yield from facts.workflow.scenario.notes
    if required := inputs_of(facts).required:
        message = "A run must be given {names}, which no node writes in time."
        yield detail("required-keys", message, required)


def _distinct(problems: Iterable[Diagnostic]) -> Iterable[Diagnostic]:
    """One problem for each action, key and kind of mistake: the first, or else the gravest."""
    kept: dict[int, Diagnostic] = {}
    about: dict[tuple[Hashable, Subject | str, str], int] = {}  # Where in `kept` each mistake is.
    for index, problem in enumerate(problems):
        kind = rule_named(problem.code).traits.kind
        sort = problem.code if kind is Subject.OTHER else kind
        marks = [(_step_of(problem), sort, name) for name in problem.keys or [problem.message]]
        if any(mark not in about for mark in marks):
            place = index
        elif problem.kind == "error" and kept[about[marks[0]]].kind == "warning":
            place = about[marks[0]]
            place = place if set(kept[place].keys) <= set(problem.keys) else index
        else:
            continue
        kept[place] = problem
        about.update(dict.fromkeys(marks, place))
    for problem in kept.values():
        # A key that is missing both when it is read and on return is missing for one reason.
        read = (
            about.get((_step_of(problem), Subject.READ, problem.keys[0])) if problem.keys else None
        )
        is_unwritten = problem.premises and rule_named(problem.code).traits.kind is Subject.WRITE
        if not is_unwritten or read is None or kept[read].kind != "error":
            yield problem


def _step_of(problem: Diagnostic) -> Hashable:
    """Two sub-graphs may give one name to different functions."""
    last = problem.hops[-1] if problem.hops else None
    is_inner = last and last.within and last.action == problem.action
    return problem.action, last.location if last and is_inner else None


def _as_grave_as_symptoms(problems: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """A cause is reported in the place of its symptoms, so it takes their severity."""
    causes = [each for each in problems if each.effects]
    grave = {cause for error in of_kind(problems, "error") for cause in error.causes_among(causes)}
    for each in problems:
        yield replace(each, kind="error") if each.effects and each in grave else each


def _unread(facts: Facts) -> Iterator[Diagnostic]:
    for step in facts.all_steps:
        for gap in step.gaps:
            yield unchecked("unread", step, gap.reason, gap.location, gap.fix)
    if cut := next((each for each in facts.supersteps.all if each.cut), None):
        reason = f"its parallel branches combine in too many ways; {MOST_EDGES} are followed"
        fix = "let the branches meet only at a join, and give each its own keys"
        yield unchecked("too-many-branches", cut.tasks[0], reason, fix=fix)
