"""Examines a live graph, and gathers the report."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from burr_validate.config.options import Draft, File, Options, layered, normalised
from burr_validate.diagnostics.report import Coverage, Hop, Report
from burr_validate.diagnostics.span import Span
from burr_validate.engine.entries import entries_of
from burr_validate.engine.examining import Examination, examine
from burr_validate.engine.graph_view import graph_view
from burr_validate.engine.locating import Locator, users_frame
from burr_validate.engine.suppression import Suppressions
from burr_validate.fixes.planning import with_repairs
from burr_validate.frameworks.protocol import Framework
from burr_validate.frameworks.registry import framework_of
from burr_validate.model.entry import Does, Entry
from burr_validate.project.files import Sources
from burr_validate.rules.support.running import Findings


class Verdict(NamedTuple):
    report: Report
    sub_graphs: list[object]  # The live graphs that were checked as part of the app.


def check_app(
    target: object, given: Options, calls: Sequence[Entry] = (), home: Span | None = None
) -> Verdict:
    """Checks the app for the calls that were seen to run it. `home` is where it was built."""
    began = time.process_time()
    given = normalised(given)
    framework = framework_of(target)
    reader = framework.reader
    options = layered(normalised(reader.stored_options(target)), given)
    contract = None
    path: File | Draft = options.get("contract")
    if path is not None and path is not Draft.WANTED:
        from burr_validate.contracts.loading import load_contract

        contract = load_contract(path)
    entries = entries_of(options, calls)
    with contextlib.closing(Sources()) as sources:
        examined = examine(reader, target, entries, contract, sources)
        deploy = _deploy(framework, target, examined, sources, options)
        report = _report(deploy.examined, sources, options, home or users_frame())
        report = replace(report, _view=report._view._replace(snapshot=deploy.snapshot))
        if path is Draft.WANTED:
            from burr_validate.contracts.drafting import draft

            report = replace(
                report, _view=report._view._replace(draft=draft(examined.graph_tree[0]))
            )
    steps = (step for facts in examined.graph_tree for step in facts.workflow.steps.values())
    coverage = Coverage(
        framework.name,
        tuple({step.name: Hop(step.name, "", step.location) for step in steps}.values()),
        tuple(_calls(entries)),
        time.process_time() - began,
        mismatch=deploy.mismatch,
    )
    sub_graphs = [facts.workflow.origin for facts in examined.graph_tree[1:]]
    return Verdict(replace(report, _coverage=coverage), sub_graphs)


class _Deploy(NamedTuple):
    examined: Examination
    mismatch: str | None = None
    snapshot: str = ""


def _deploy(
    framework: Framework, target: object, examined: Examination, sources: Sources, options: Options
) -> _Deploy:
    """Adds what the runs of an earlier version would meet."""
    saved = None if (given := options.get("saved")) == "" else given
    against: File | Draft = options.get("against") or None
    if saved is None and against is None:
        return _Deploy(examined)
    from burr_validate.frameworks.databases import ForeignStore
    from burr_validate.saved.checking import DeployCheck

    deploy = DeployCheck(
        framework, target, examined.graph_tree[0], examined.findings.problems, sources
    )
    if against is Draft.WANTED:
        return _Deploy(examined, snapshot=deploy.snapshot())
    parts, mismatch = [examined.findings], ""
    try:
        parts += [] if saved is None else [deploy.with_store(saved)]
        parts += [] if against is None else [deploy.against(against)]
    except ForeignStore as error:
        mismatch = str(error)
        parts.append(Findings([], [], [], [f"Saved runs were not checked: {mismatch}."]))
    findings = Findings._make(sum(lists, []) for lists in zip(*parts))
    findings = findings._replace(problems=list(filter(deploy.still_stands, findings.problems)))
    return _Deploy(examined._replace(findings=findings), mismatch)


def _report(examined: Examination, sources: Sources, options: Options, home: Span | None) -> Report:
    problems, unproved, unread, notes = examined.findings
    levels = {**(options.get("severity") or {})}
    levels.update(dict.fromkeys(options.get("ignore") or (), "off"))
    locator = Locator(examined.graph_tree, sources, home)
    problems = [locator.placed(problem) for problem in problems]
    suppressions = Suppressions(sources.loaded())
    shown = [
        replace(problem, severity=level)
        for problem in problems
        if not suppressions.covers(problem)
        and (level := levels.get(problem.rule, problem.severity)) != "off"
    ]
    view = graph_view(examined.graph_tree)
    order = {name: index for index, name in enumerate(view.actions)}
    shown.sort(key=lambda problem: order.get(problem.action, -1))
    shown = with_repairs(shown, examined.graph_tree, sources)
    gaps = [*unread, *(each.entry for each in unproved if levels.get(each.rule) != "off")]
    gaps = list(dict.fromkeys(map(locator.placed_gap, gaps)))
    return Report(shown, gaps, [*notes, *suppressions.unused()], view)


def _calls(entries: Sequence[Entry]) -> Iterator[tuple[Span, bool]]:
    for call in dict.fromkeys(call for entry in entries for call in entry.calls or [entry]):
        if call.location and call.method and call.method.does in (Does.RUN, Does.STEP):
            yield call.location, call.halts_known or (call.state, call.inputs) != (None, None)
