"""Reads a live graph once, and runs the rules for its entries united and for each start."""

from collections.abc import Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.engine.entries import samples_of, united
from burr_validate.frameworks.protocol import Reader
from burr_validate.model.contract import Contract
from burr_validate.model.entry import Entry
from burr_validate.project.files import Sources
from burr_validate.rules.support.running import Findings, run_rules


class Examination(NamedTuple):
    graph_tree: list[Facts]  # Of all entries united: the graph, then its sub-graphs.
    findings: Findings


def examine(
    reader: Reader,
    target: object,
    entries: Sequence[Entry],
    contract: Contract | None,
    sources: Sources,
) -> Examination:
    whole = united(entries)
    workflow = reader.read(target, whole, sources)
    graph_tree = list(Facts(workflow, contract).graph_tree())
    samples = [reader.enter(workflow, target, each, sources) for each in samples_of(whole)]
    others = [facts for each in samples for facts in Facts(each).graph_tree()]
    return Examination(graph_tree, run_rules([*graph_tree, *others]))
