"""The edits that rename a key or a step, or the reason why they cannot be made safely."""

import builtins
import keyword
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from burr_validate.diagnostics.plain import short_path
from burr_validate.diagnostics.span import Edit, Span, file_and_cell
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.diagnostics.uses import Namespace, Use

_PLAIN_NAME = re.compile(r"[^\W_][\w .-]*(?<![ .])")


class RenameRefused(Exception):
    """Its message is a sentence for the user."""


def sharing(apps: Sequence[AppSummary], use: Use) -> list[AppSummary]:
    """The apps that have this use, and those that have one of theirs, as through a schema."""
    places, found = set(_places(use)), list[AppSummary]()
    others = [(app, {p for each in _alike(app, use) for p in _places(each)}) for app in apps]
    has_no_place = not places
    while fresh := [
        each for each in others if each[1] & places or has_no_place and use in each[0].uses.found
    ]:
        found += [app for app, _ in fresh]
        places.update(*(own for _, own in fresh))
        others = [each for each in others if not any(each is it for it in fresh)]
    return found


def renamed(apps: Sequence[AppSummary], use: Use, new_name: str) -> list[Edit]:
    """The edits for every use of the name, in the apps that share it. Raises RenameRefused."""
    own = sharing(apps, use)
    uses = [each for app in own for each in _alike(app, use)]
    if new_name == use.name:
        return []
    spellings = {spelling for each in uses for spelling in each.spellings}
    edits = sorted({edit for spelling in spellings for edit in spelling.edits(new_name)})
    reasons = [
        *_against_name(own, uses, new_name),
        *_against_uses(apps, own, use),
        *(
            f"two of its edits overlap{_at(second.span)}"
            for first, second in pairwise(edits)
            if first.span.file == second.span.file and second.span[1:3] < first.span[3:]
        ),
    ]
    if reasons or not edits:
        reason = reasons[0] if reasons else "no checked app has it"
        raise RenameRefused(f"`{use.name}` cannot be renamed to `{new_name}`: {reason}.")
    return edits


def _alike(app: AppSummary, use: Use) -> list[Use]:
    return [each for each in app.uses.found if each[:2] == use[:2]]


def _places(use: Use) -> list[Span]:
    return [span for span in (use.span, *(each.span for each in use.spellings)) if span.line]


def _at(span: Span | None) -> str:
    return f" at {short_path(span.file)}:{span.line}" if span and span.line else ""


def _against_name(apps: Sequence[AppSummary], uses: Sequence[Use], name: str) -> Iterator[str]:
    if not _PLAIN_NAME.fullmatch(name) or "__" in name:
        yield (
            "a name starts with a letter or a digit, and goes on with those, spaces, `.`, `-`"
            " and single underscores"
        )
    for use in (use for use in uses if any(each.is_identifier for each in use.spellings)):
        if not name.isidentifier() or keyword.iskeyword(name):
            yield f"it is written as a Python name{_at(use.span)}, which the new one cannot be"
        elif use.namespace is Namespace.KEY and hasattr(builtins, name):
            if any(app.framework == "burr" for app in apps):
                yield "a Burr condition would take the new name for Python's built-in"
    for other in (each for app in apps for each in app.uses.found if each.name == name):
        yield f"the app has a {other.namespace} of that name{_at(other.span)}"


def _against_uses(apps: Sequence[AppSummary], own: Sequence[AppSummary], use: Use) -> Iterator[str]:
    uses = [each for app in own for each in _alike(app, use)]
    spans = {spelling.span for each in uses for spelling in each.spellings}
    yield from (f"{each.obstacle}{_at(each.span)}" for each in uses if each.obstacle)
    for span in sorted(span for span in spans if file_and_cell(span.file)[1]):
        yield f"it is used in a notebook{_at(span)}"
    everywhere = [each for app in apps for each in app.uses.found if each.name == use.name]
    for other in (each for each in everywhere if each.namespace is not use.namespace):
        for span in sorted(spans.intersection(_places(other))):
            yield f"the text{_at(span)} names both a key and a step"
    # What one app's search could not tell may be known to be another app's.
    told = {(each.span.file, each.span.line, each.span.column) for each in everywhere}
    for code in (each for app in own for each in app.uses.unread):
        if code.namespace is use.namespace and (code.names is None or use.name in code.names):
            if not (code.names and code.span and any(_holds(code.span, *each) for each in told)):
                yield f"the code{_at(code.span)} may use it, and {code.reason}"


def _holds(span: Span, file: str, line: int, column: int) -> bool:
    return (
        span.file == file and span[1:3] <= (line, column) < span[3:] and span.line == span.end_line
    )
