"""One summary for an app that was built in several ways, as with each value of a flag."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from burr_validate.diagnostics.diagnostic import Diagnostic, detail
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.loading.jobs import LoadedSummary
from burr_validate.rules.catalog import rule_named


def united(builds: Sequence[LoadedSummary], name: str) -> AppSummary:
    """The first gives the picture and the coverage. The others add what only they show."""
    summaries = [each.result for each in builds if isinstance(each.result, AppSummary)]
    first = summaries[0]
    kept = list(first.diagnostics)
    for build, summary in zip(builds[1:], summaries[1:]):
        known = {(_sameness(each), each.kind) for each in kept}
        for each in (*summary.problems, *summary.unchecked):
            if known.isdisjoint((_sameness(each), kind) for kind in ("error", each.kind)):
                kept = [old for old in kept if not _is_weaker(old, each)]
                kept.append(_with_way(each, build))
    kept = [each for each in kept if not _is_used_elsewhere(each, summaries)]
    if ways := [each.variant.way for each in builds if each.variant]:
        kept.append(detail("variants", f"Also checked as it is built {', and '.join(ways)}."))
    uses = first.uses._replace(
        found=tuple(dict.fromkeys(use for each in summaries for use in each.uses.found)),
        unread=tuple(dict.fromkeys(code for each in summaries for code in each.uses.unread)),
    )
    return replace(first, target=name, diagnostics=tuple(kept), uses=uses)


def _sameness(found: Diagnostic) -> Hashable:
    return found.code, found.action, found.keys, found.subject, found.span


def _is_weaker(old: Diagnostic, new: Diagnostic) -> bool:
    return new.kind == "error" and old.kind != "error" and _sameness(old) == _sameness(new)


def _with_way(found: Diagnostic, build: LoadedSummary) -> Diagnostic:
    if build.variant is None:
        return found
    way = f"this is so when the app is built {build.variant.way}"
    return replace(found, note=f"{found.note}; {way}" if found.note else way)


def _is_used_elsewhere(found: Diagnostic, summaries: Sequence[AppSummary]) -> bool:
    """Whether it calls something unused, which another way of building the app does use."""
    if not (found.is_problem and rule_named(found.code).traits.finds_unused):
        return False
    return any(
        found.action in each.graph.names()
        and (found.code, found.action) not in ((it.code, it.action) for it in each.problems)
        for each in summaries
    )
