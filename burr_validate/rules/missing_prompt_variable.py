"""A template is filled without a variable that it needs, or cannot be parsed.

**Severity:** error where the template raises. It is a warning where the variable renders as nothing
or stays in the text as it was written, and where a handler for every error hides the failure.

**Why it matters:** the action fails, or the model gets a prompt with a hole in it. The rule knows
`str.format`, `%`, `string.Template`, Jinja, and LangChain's templates in each format, also as a
step of a chain. A template may come from another module or from a file. A text that names the
action's variables in braces, and is sent to a model with no `f` before it, counts too.

**How to fix:** pass the variable, or take it out of the template. Double the braces of a JSON
sample.

**Stays silent when:** the text or the names that fill it are not known, a handler expects the
error, or Jinja only tests the variable or gives it a default. A template that is filled from the
whole state reads its keys, which other rules judge. Jinja drops the text of a template that is made
from a string on import, so only the command checks one of those.

**Example**, with the mend as a diff:

```diff
 PROMPT = "Describe {product} in a {tone} tone."

 @action(reads=["product"], writes=["prompt"])
 def describe(state):
-    return state.update(prompt=PROMPT.format(product=state["product"]))
+    return state.update(prompt=PROMPT.format(product=state["product"], tone="warm"))

 app = ApplicationBuilder().with_actions(describe).with_entrypoint("describe")
 check(app.with_state(product="oak desk"))
```
"""

from collections.abc import Iterator
from dataclasses import replace

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Cause, Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.refusals import is_reachable_within
from burr_validate.rules.support.traits import Traits

NAME = "missing-prompt-variable"
TRAITS = Traits(is_local=True)
_RAISING = (Fault.BROKEN_TEMPLATE, Fault.UNFILLED_VARIABLE)
_SILENT = (Fault.BLANK_VARIABLE, Fault.LITERAL_VARIABLE)


def check(facts: Facts) -> Iterator[Diagnostic]:
    fills: dict[object, list[tuple[Site, Witness]]] = {}
    for site, found in reporting.mistakes(facts, *_RAISING, *_SILENT):
        hazard = site.hazard
        if found.answer is Answer.SAT or is_reachable_within(facts, hazard):
            fill = (site.step, hazard.location, hazard.fault, hazard.detail)
            fills.setdefault(fill, []).append((site, found))
        elif hazard.fault in _RAISING and hazard.cause is not Cause.CAUGHT:
            claim = f"it {_what(site, [hazard.key])}"
            yield reporting.unproved(NAME, site.step, claim, found, hazard.location)
    for sites in fills.values():
        yield _problem(facts, *sites[0], [site.hazard.key for site, _ in sites if site.hazard.key])


def _what(site: Site, names: list[str]) -> str:
    hazard, listed = site.hazard, reporting.listing(names)
    if hazard.fault is Fault.UNFILLED_VARIABLE:
        return f"fills {hazard.detail} without {listed}, which it needs"
    if hazard.fault is Fault.BLANK_VARIABLE:
        return f"fills {hazard.detail} without {listed}, so nothing is rendered there"
    return hazard.detail


def _problem(facts: Facts, site: Site, found: Witness, names: list[str]) -> Diagnostic:
    is_hidden = site.hazard.cause is Cause.CAUGHT
    problem = reporting.at_site(
        facts,
        NAME,
        site,
        found,
        f"{reporting.reader_text(site)} {_what(site, names)}",
        f"pass {reporting.listing(names)}, or take {'them' if names[1:] else 'it'} out of the text",
        severity="warning" if is_hidden or site.hazard.fault in _SILENT else "error",
        note="a handler for every error hides the failure" if is_hidden else "",
    )
    return replace(problem, keys=tuple(names))
