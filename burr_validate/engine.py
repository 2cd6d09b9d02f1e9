"""Reads a live graph for each of its entries, and runs every rule on what it reads."""

from collections.abc import Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.subgraphs import summarise
from burr_validate.frameworks.protocol import Reader
from burr_validate.model.contract import Contract
from burr_validate.model.entry import Entry
from burr_validate.rules.support.running import Findings, run_rules
from burr_validate.syntax.files import Sources


class Examination(NamedTuple):
    family: list[Facts]  # Of the first entry: the graph, then its sub-graphs.
    findings: Findings


def examine(
    reader: Reader,
    target: object,
    entries: Sequence[Entry],
    contract: Contract | None,
    sources: Sources,
) -> Examination:
    families = []
    for entry in entries:
        workflow = reader.read(target, entry, sources)
        summarise(workflow)
        families.append(list(Facts(workflow, contract).family()))
    return Examination(families[0], run_rules([facts for each in families for facts in each]))
