"""Turns a live graph into its summary."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.config.options import Draft, File, Level, Options, layered, normalised
from burr_validate.diagnostics.diagnostic import FOREIGN, Diagnostic, Hop, of_kind
from burr_validate.diagnostics.graph import GraphView
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary, Coverage
from burr_validate.diagnostics.uses import AppUses, Namespace, UnreadCode
from burr_validate.engine.graph_view import graph_view
from burr_validate.engine.locating import Locator, users_frame
from burr_validate.engine.scenarios import samples_of, scenario_of
from burr_validate.engine.suppression import Suppressions
from burr_validate.fixes.planning import with_repairs
from burr_validate.frameworks.protocol import Framework, Reader
from burr_validate.frameworks.registry import framework_of
from burr_validate.interpreter.api import attempt
from burr_validate.model.contract import Contract
from burr_validate.model.scenario import Does, RunCall, Scenario
from burr_validate.project.files import Sources
from burr_validate.project.project import Project
from burr_validate.rules.support.running import rules_off, run_rules


class Surroundings(NamedTuple):
    """The project in which an app stands."""

    project: Project
    files: Sequence[Path] = ()  # Those that may call it.
    wants_uses: bool = False  # To find them takes a pass over the files that a check does not need.


def check_app(
    target: object,
    given: Options,
    calls: Sequence[RunCall] = (),
    home: Span | None = None,
    surroundings: Surroundings | None = None,
) -> tuple[AppSummary, list[object]]:
    """The app's summary, and the live sub-graphs that were checked as part of it.

    `calls` are those that were seen to run it, and `home` is where it was built.
    """
    began = time.process_time()
    given = normalised(given)
    framework = framework_of(target)
    options = layered(normalised(framework.reader.stored_options(target)), given)
    contract = _contract(options)
    scenario = scenario_of(options, calls)
    around, home = surroundings or Surroundings(Project()), home or users_frame()
    with contextlib.closing(Sources(around.project.disk)) as sources:
        graphs, found = _judged(framework.reader, target, scenario, contract, sources)
        found, document = _with_saved_runs(framework, target, graphs[0], found, sources, options)
        uses = cache(partial(_uses, graphs, sources, around, home))
        view = graph_view(graphs[0])
        found = _shown(found, graphs, view, sources, options, home, uses)
        found_uses = uses() if around.wants_uses else AppUses()
        if _wants_draft(options.get("contract")):
            from burr_validate.contracts.drafting import draft

            document = draft(graphs[0])
    steps = [step for facts in graphs for step in facts.workflow.steps.values()]
    actions = {step.name: Hop(step.name, "", step.location) for step in steps}
    switched_off = [rule for rule, level in _levels(options).items() if level == "off"]
    coverage = Coverage(
        tuple(actions.values()),
        tuple(_calls(scenario)),
        time.process_time() - began,
        read_in_full=len(
            actions.keys() - {step.name for step in steps if step.gaps or step.unread}
        ),
        rules_off=tuple(sorted({*switched_off, *rules_off(graphs[0])})),
    )
    summary = AppSummary(
        framework=framework.name,
        diagnostics=tuple(found),
        uses=found_uses,
        coverage=coverage,
        graph=view,
        document=document,
    )
    return summary, [facts.workflow.origin for facts in graphs[1:]]


def _uses(
    graphs: Sequence[Facts], sources: Sources, around: Surroundings, home: Span | None
) -> AppUses:
    from burr_validate.engine.uses.finding import find_uses

    workflows = [facts.workflow for facts in graphs]
    search, found = partial(find_uses, workflows, sources, around.project, around.files, home), []
    if reason := attempt(lambda: found.append(search())):  # It must not cost the app its check.
        return AppUses((), tuple(UnreadCode(home, None, each, reason) for each in Namespace))
    return found[0]


def _wants_draft(path: File | Draft) -> bool:
    return path is Draft.WANTED


def _contract(options: Options) -> Contract | None:
    path = options.get("contract")
    if path is None or _wants_draft(path):
        return None
    from burr_validate.contracts.loading import load_contract

    return load_contract(path)


def _judged(
    reader: Reader,
    target: object,
    whole: Scenario,
    contract: Contract | None,
    sources: Sources,
) -> tuple[list[Facts], list[Diagnostic]]:
    """Reads the graph once, and runs the rules for the whole scenario and for each start.

    The facts are those of the whole scenario: the graph's, then its sub-graphs'.
    """
    workflow = reader.read(target, whole, sources)
    graphs = list(Facts(workflow, contract).graph_tree())
    samples = [reader.enter(workflow, target, each, sources) for each in samples_of(whole)]
    others = [facts for each in samples for facts in Facts(each).graph_tree()]
    return graphs, run_rules([*graphs, *others])


def _with_saved_runs(
    framework: Framework,
    target: object,
    facts: Facts,
    found: list[Diagnostic],
    sources: Sources,
    options: Options,
) -> tuple[list[Diagnostic], str]:
    """Adds what the runs of an earlier version would meet, or makes the snapshot asked for."""
    saved = None if (given := options.get("saved")) == "" else given
    against = options.get("against") or None
    if saved is None and against is None:
        return found, ""
    from burr_validate.frameworks.databases import ForeignStore
    from burr_validate.saved.checking import DeployCheck

    deploy = DeployCheck(framework, target, facts, of_kind(found, "error", "warning"), sources)
    if _wants_draft(against):
        return found, deploy.snapshot()
    try:
        found = found + ([] if saved is None else deploy.with_store(saved))
        found = found + ([] if against is None else deploy.against(against))
    except ForeignStore as error:
        message = f"Saved runs were not checked: {error}."
        found = [*found, Diagnostic(FOREIGN, "note", message, subject=str(error))]
    return list(filter(deploy.still_stands, found)), ""


def _levels(options: Options) -> dict[str, Level]:
    return {**(options.get("severity") or {}), **dict.fromkeys(options.get("ignore") or (), "off")}


def _shown(
    found: Sequence[Diagnostic],
    graphs: Sequence[Facts],
    view: GraphView,
    sources: Sources,
    options: Options,
    home: Span | None,
    uses: Callable[[], AppUses],
) -> list[Diagnostic]:
    """Each in its place, at the user's level for its rule, and with the edits that mend it."""
    levels, locator = _levels(options), Locator(graphs, sources, home, uses)
    placed = [locator.placed(each) for each in found if each.is_problem]
    suppressions = Suppressions(sources.loaded())
    problems = [
        replace(problem, kind=level)
        for problem in placed
        if not suppressions.covers(problem)
        and (level := levels.get(problem.code, problem.kind)) != "off"
    ]
    order = {name: index for index, name in enumerate(dict.fromkeys(view.names()))}
    problems.sort(key=lambda problem: order.get(problem.action, -1))
    gaps = (locator.placed(e) for e in of_kind(found, "unchecked") if levels.get(e.code) != "off")
    return [
        *with_repairs(problems, graphs, sources, uses),
        *{(gap.action, gap.message, gap.span and gap.span.start): gap for gap in gaps}.values(),
        *of_kind(found, "note", "detail"),
        *suppressions.unused(),
    ]


def _calls(scenario: Scenario) -> Iterator[tuple[Span, bool]]:
    for call in scenario.calls:
        if call.location and call.method and call.method.does in (Does.RUN, Does.STEP):
            yield call.location, call.halts_known or (call.state, call.inputs) != (None, None)
