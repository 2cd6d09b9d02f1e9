"""`check`: examines a live graph, and gathers the report."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple, Unpack

from burr_validate.engine import Examination, examine
from burr_validate.entries import entries_of
from burr_validate.frameworks.registry import framework_of
from burr_validate.graph_view import graph_view
from burr_validate.model.entry import Entry
from burr_validate.options import Options, layered, normalised
from burr_validate.report import Report
from burr_validate.suppression import Suppressions
from burr_validate.syntax.files import Sources


class Verdict(NamedTuple):
    report: Report
    sub_graphs: list[object]  # The live graphs that were checked as part of the app.


def check(target: object, **options: Unpack[Options]) -> Report:
    """Checks a Burr builder, graph or application, or a LangGraph graph, without running it.

    None means "not known", which is not the same as empty. An option that is given here replaces
    the same option of `with_validation`, except that the two `ignore` lists add up.
    """
    return check_app(target, options).report


def check_app(target: object, given: Options, calls: Sequence[Entry] = ()) -> Verdict:
    """As `check`, for the calls that were seen to run the app."""
    given = normalised(given)
    reader = framework_of(target).reader
    options = layered(normalised(reader.stored_options(target)), given)
    contract = None
    if (path := options.get("contract")) is not None:
        from burr_validate.contracts.loading import load_contract

        contract = load_contract(path)
    with contextlib.closing(Sources()) as sources:
        examined = examine(reader, target, entries_of(options, calls), contract, sources)
        report = _report(examined, Suppressions(sources.loaded()), options)
    return Verdict(report, [facts.workflow.origin for facts in examined.family[1:]])


def _report(examined: Examination, suppressions: Suppressions, options: Options) -> Report:
    problems, unproved, unread, notes = examined.findings
    ignored = set(options.get("ignore") or ())
    shown = [
        each for each in problems if not suppressions.covers(each) and each.rule not in ignored
    ]
    view = graph_view(examined.family)
    order = {name: index for index, name in enumerate(view.actions)}
    shown.sort(key=lambda problem: order.get(problem.action, -1))
    gaps = dict.fromkeys([*unread, *(each.entry for each in unproved if each.rule not in ignored)])
    return Report(shown, list(gaps), [*notes, *suppressions.unused()], view)
