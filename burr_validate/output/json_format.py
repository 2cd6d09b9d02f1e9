"""`--format json`. Its fields are public: more may be added, and none may change its meaning."""

import json
import os
from collections.abc import Mapping
from typing import Any, TextIO

from burr_validate.diagnostics.diagnostic import Diagnostic, Repair
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span, file_and_cell
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.output.digest import Verbosity
from burr_validate.output.fingerprints import fingerprints
from burr_validate.output.places import portable_path

# Times would make each report differ from the last, so only measuring scripts ask for them.
_TIMINGS = "BURR_VALIDATE_TIMINGS"

_Json = dict[str, Any]


def show(results: Results, stream: TextIO, verbosity: Verbosity) -> None:
    """It always holds everything."""
    print(render(results), file=stream)


def render(results: Results) -> str:
    """One JSON document in ASCII, with no final newline."""
    marks = results.fingerprints or fingerprints(results.with_symptoms)
    document = {
        "version": 1,
        "apps": [_app(app, marks) for app in results.apps],
        "failures": [
            {"target": failure.target, "cause": failure.message, "hint": failure.fix}
            for failure in results.failures
        ],
        "notes": [note.text for note in results.notes],
    }
    return json.dumps(document, indent=2)


def _app(app: AppSummary, marks: Mapping[Diagnostic, str]) -> _Json:
    coverage = app.coverage
    times = {"seconds": coverage.seconds, "caller_seconds": coverage.caller_seconds}
    return {
        "target": app.target,
        "problems": [_problem(problem, marks[problem]) for problem in app.problems],
        "unchecked": [
            {"action": gap.action, "reason": gap.text, **_line(gap.span), "fix": gap.fix}
            for gap in app.unchecked
        ],
        "notes": [note.text for note in app.notes],
        "framework": app.framework,
        "actions": [{"name": hop.action, **_line(hop.location)} for hop in coverage.actions],
        "entries": [{**_line(place), "known": known} for place, known in coverage.calls],
        "coverage": {
            "actions": len(coverage.actions),
            "read_in_full": coverage.read_in_full,
            "calls": len(coverage.judged_calls),
            "rules_off": coverage.rules_off,
        },
        **(times if os.environ.get(_TIMINGS) else {}),
    }


def _problem(problem: Diagnostic, fingerprint: str) -> _Json:
    return {
        "rule": problem.code,
        "severity": problem.kind,
        "action": problem.action,
        "keys": problem.keys,
        "message": problem.text,
        "path": problem.path,
        **_range(problem.span),
        "note": problem.note,
        "fix": problem.fix,
        "fingerprint": fingerprint,
        "edits": _edits(problem.repair),
    }


def _edits(repair: Repair | None) -> list[_Json]:
    if repair is None:
        return []
    return [{**_range(span), "text": text, "safe": repair.is_safe} for span, text in repair.edits]


def _line(place: Span | None) -> _Json:
    if place is None:
        return {"file": None, "line": None}
    cell = file_and_cell(place.file)[1]
    return {
        "file": portable_path(place.file),
        **({"cell": cell} if cell else {}),
        "line": place.line,
    }


def _range(span: Span | None) -> _Json:
    """A span whose end is not known ends where it starts."""
    return {
        **_line(span),
        "column": span and span.column,
        "end_line": span and (span.end_line or span.line),
        "end_column": span and (span.end_column or span.column),
    }
