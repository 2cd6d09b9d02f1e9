"""`--format concise`: one line for each problem, as compilers write them."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TextIO

from burr_validate.diagnostics.plain import headline, place_text, printable
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span
from burr_validate.output.digest import Verbosity, last_line, mistakes
from burr_validate.output.places import target_place
from burr_validate.output.terminal import write


def show(results: Results, stream: TextIO, verbosity: Verbosity) -> None:
    """The last line goes to standard error, so that a script can parse all that it is given."""
    write([[(line, "")] for line in _lines(results)], stream, colour=False)
    stream.flush()
    print(last_line(results), file=sys.stderr)


def _lines(results: Results) -> Iterator[str]:
    for problem, apps in mistakes(results):
        yield headline(replace(problem, span=problem.span or _top(apps[0])))
    for failure in results.failures:
        text = f"{failure.target} could not be checked: {failure.message}"
        place = place_text(failure.span or _top(failure.target))
        yield f"{place}: error[{failure.code}] {printable(text)}"


def _top(target: str) -> Span:
    return target_place(target) or Span(target, 1)
