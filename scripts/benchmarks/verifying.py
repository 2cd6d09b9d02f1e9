"""A time counts only if the answer was right."""

from burr_validate import Report

Found = tuple[str, str, str | None]  # A rule, an action and a key.


def problems_of(report: Report) -> list[Found]:
    return [(p.rule, p.action, key) for p in report.problems for key in p.keys or [None]]


def require(actual: object, expected: object, what: str) -> None:
    if actual != expected:
        raise SystemExit(f"Wrong answer for {what}: {str(actual)[:500]}, not {str(expected)[:500]}")


def require_report(report: Report, expected: list[Found], what: str) -> None:
    """Exactly these problems, with nothing left unchecked."""
    require((problems_of(report), report.unchecked), (expected, []), what)
