"""`--format json`. Its fields are public: add to them only with a new version."""

import json
from typing import Any

from burr_validate.output.places import portable_path
from burr_validate.output.results import AppResult, Results
from burr_validate.report import Problem


def render(results: Results) -> str:
    """One JSON document in ASCII, with no final newline."""
    document = {
        "version": 1,
        "apps": [_app(app) for app in results.apps],
        "failures": [
            {"target": failure.target, "cause": failure.cause, "hint": failure.hint}
            for failure in results.failures
        ],
    }
    return json.dumps(document, indent=2)


def _app(app: AppResult) -> dict[str, Any]:
    return {
        "target": app.target,
        "problems": [_problem(problem) for problem in app.report.problems],
        "unchecked": [{"action": gap.action, "reason": gap.reason} for gap in app.report.unchecked],
        "notes": app.report.notes,
    }


def _problem(problem: Problem) -> dict[str, Any]:
    place = problem.location
    return {
        "rule": problem.rule,
        "severity": problem.severity,
        "action": problem.action,
        "keys": problem.keys,
        "message": problem.message,
        "path": problem.path,
        "file": portable_path(place.file) if place else None,
        "line": place.line if place else None,
        "fix": problem.fix,
    }
