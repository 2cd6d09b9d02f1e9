"""`--format sarif`: SARIF 2.1.0, for code scanning."""

import json
import os
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from burr_validate.diagnostics.diagnostic import Diagnostic, Hop, Repair
from burr_validate.diagnostics.plain import details, short_path
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span
from burr_validate.output.digest import Verbosity, mistakes, remarks
from burr_validate.output.fingerprints import fingerprints
from burr_validate.output.places import cell_details, failure_place, on_disk, target_place
from burr_validate.rules.catalog import rule_named

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

_Json = dict[str, Any]


def show(results: Results, stream: TextIO, verbosity: Verbosity) -> None:
    """It always holds everything."""
    print(render(results), file=stream)


def render(results: Results) -> str:
    """One run in ASCII, with no final newline. Only problems are results."""
    rules = sorted({problem.code for problem in results.problems})
    marks = results.fingerprints or fingerprints(results.with_symptoms)
    driver = {
        "name": "burr-validate",
        "version": version("burr-validate"),
        "rules": [_rule(name) for name in rules],
    }
    invocation = {
        "executionSuccessful": not results.failures,
        "toolExecutionNotifications": _notifications(results),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(problem, apps[0], rules.index(problem.code), marks[problem])
            for problem, apps in mistakes(results)
        ],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(name: str) -> _Json:
    rule = rule_named(name)
    return {
        "id": name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.doc, "markdown": rule.doc},
    }


def _result(problem: Diagnostic, target: str, rule_index: int, fingerprint: str) -> _Json:
    place = problem.span or target_place(target)
    extras = [f"{label}: {text}" for label, text in (*cell_details(problem), *details(problem))]
    result = {
        "ruleId": problem.code,
        "ruleIndex": rule_index,
        "level": problem.kind,
        "message": _message("\n".join([problem.text, *extras])),
        "locations": [{**_physical(place), "logicalLocations": [{"name": problem.action}]}],
        "partialFingerprints": {"burrValidate/v1": fingerprint},
    }
    if repair := problem.repair:
        result["fixes"] = [_fix(problem, repair)]
    if hops := list(problem.hops):
        if hops[-1].action == problem.action and problem.span:
            hops[-1] = hops[-1]._replace(location=problem.span)
        # Viewers drop a flow that has a step with no file, as a framework's own action may be.
        steps = [{"location": _step(hop, hop.location or place)} for hop in hops]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    if others := [other for other in problem.related if other.location]:
        result["relatedLocations"] = [
            {"id": number, **_step(other, other.location)} for number, other in enumerate(others, 1)
        ]
    return result


def _fix(problem: Diagnostic, repair: Repair) -> _Json:
    replacements = [
        {"deletedRegion": _region(span), "insertedContent": {"text": text}}
        for span, text in repair.edits
    ]
    file = {"uri": _uri(repair.edits[0].span.file)}
    return {
        "description": _message(problem.fix),
        "artifactChanges": [{"artifactLocation": file, "replacements": replacements}],
        "properties": {"safe": repair.is_safe},
    }


def _step(hop: Hop, place: Span | None) -> _Json:
    text = f"{hop.action}, when {hop.condition}" if hop.condition else hop.action
    return {**_physical(place), "message": _message(text)}


def _notifications(results: Results) -> list[_Json]:
    found = []
    for failure in results.failures:
        text = f"{failure.target} could not be checked: {failure.message}"
        hint = f"\nhint: {failure.fix}" if failure.fix else ""
        notification: _Json = {"level": "error", "message": _message(text + hint)}
        if place := failure_place(failure):
            notification["locations"] = [_physical(place)]
        found.append(notification)
    return found + [
        {"level": "note", "message": _message(f"{label}: {text}")}
        for label, text in remarks(results, Verbosity.VERBOSE)
    ]


def _physical(place: Span | None) -> _Json:
    if (span := on_disk(place)) is None:
        return {}
    file = {"uri": _uri(span.file)}
    return {"physicalLocation": {"artifactLocation": file, "region": _region(span)}}


def _region(span: Span) -> _Json:
    start = {"startLine": max(span.line, 1), "startColumn": max(span.column, 1)}
    return start | (
        {"endLine": span.end_line, "endColumn": span.end_column} if span.end_line else {}
    )


def _uri(file: str) -> str:
    try:
        relative = os.path.relpath(short_path(file))
    except ValueError:  # On another drive.
        return Path(file).absolute().as_uri()
    return quote(os.fsencode(Path(relative).as_posix()))


def _message(text: str) -> _Json:
    """Even in plain text, SARIF takes `[a](b)` for a link and `{0}` for a placeholder."""
    text = re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text)
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}
