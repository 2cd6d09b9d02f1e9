"""What the rules on the code around a graph share."""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.results import misreadings
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.terms.functions import class_of
from burr_validate.terms.term import Term


def misreading_problems(facts: Facts, rule: str, is_async: bool) -> Iterator[Diagnostic]:
    for misreading, step, found in misreadings(facts):
        if misreading.is_async is is_async:
            yield reporting.problem(
                facts,
                rule,
                step,
                misreading.message,
                misreading.fix,
                found=found,
                severity="error" if misreading.raises else "warning",
                location=misreading.location,
                note=misreading.note,
            )


def described(value: Term) -> str:
    """A value that a caller passes."""
    if value.op == "const":
        return f"`{value.tag!r}`".replace("'", '"')
    if value.op == "dict":
        keys = reporting.listing(map(str, value.tag))
        return (
            f"a dict with the key{'s' * (len(value.tag) > 1)} {keys}" if keys else "an empty dict"
        )
    cls = class_of(value)
    return f"a `{cls.__name__}`" if cls else "a value"
