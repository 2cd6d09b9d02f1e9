"""Writes docs/rules.md from the rules' docstrings: `python scripts/rules_page.py`."""

import json
from pathlib import Path

from burr_validate.rules.catalog import NAMES, Rule, rule_named

PAGE = Path(__file__).parents[1] / "docs" / "rules.md"

IMPORTS = """\
import operator
from typing import Annotated, TypedDict

from burr.core import ApplicationBuilder, Result, State, action, expr, when
from burr.core.action import Input
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from burr_validate import check
"""

CONTRACTS = {
    "contract.json": {
        "version": 1,
        "name": "mail",
        "steps": ["draft", "edit", "send"],
        "gates": {},
    },
    "gated.json": {
        "version": 1,
        "name": "mail",
        "steps": ["ask", "send"],
        "gates": {"ask": {"decision": "ok", "on_reject": "stop"}},
    },
}

_OPENING = """\
<!-- Made by scripts/rules_page.py from the docstrings in burr_validate/rules/. Edit those. -->

# Rules

An **error** is a failure or a silent loss on a path that can be taken. A **warning** is something
that works and is very likely not what was meant. One mistake gets one problem, where a run would
first fail. `burr-validate explain RULE` prints a rule's section of this page.

{table}

## Halts

On Burr, any action may be where the caller stops. So `unreachable-halt`, `unhandled-value`,
`dead-end` and `endless-loop` run only when the halts are known, from the [calling
code](guide/coverage.md#the-calling-code) or from [the options](guide/command.md#options).
A caller can also write state while a run is paused. So a failure whose path passes a halt or a
static interrupt is a warning, unless the callers' writes are known, or nothing at all sets the
key.

## Suppression

`check(app, ignore=["dead-end"])` leaves a rule out, and `severity` changes its level. To silence
one problem, put a comment on the line that it is reported at:

```text
    return state.update(reply=state["draft"])  # burr-validate: ignore[read-before-write]
```

Separate several rules with commas. For a problem at a `def`, the comment may also stand on a
decorator. An unknown rule name is an error that suggests the nearest. A comment that names no
rule, or suppresses nothing, gets a note in the report.

## Running the examples

Each example is a diff: the rule fires on the code before it, and the code after it has no problem.
Print the result of `check` to see the report. Save an example that ends in a call of the app as a
file, and give that to the command. The examples share these imports:

```python
{imports}```

The rules that need a [contract](guide/contracts.md) use these files:

{contracts}
"""


def _row(rule: Rule) -> str:
    if "**Severity:**" not in rule.doc:
        raise SystemExit(f"The docstring of {rule.name} needs a paragraph `**Severity:** ...`.")
    severity = rule.doc.split("**Severity:**")[1].split("\n\n")[0]
    levels = " or ".join(level for level in ("error", "warning") if level in severity)
    return f"| [`{rule.name}`](#{rule.name}) | {rule.summary} | {levels} |"


def page() -> str:
    rules = [rule_named(name) for name in sorted(NAMES)]
    opening = _OPENING.format(
        table="\n".join(
            ["| Rule | Reported when | Severity |", "| --- | --- | --- |", *map(_row, rules)]
        ),
        imports=IMPORTS,
        contracts="\n\n".join(
            f"`{name}`:\n\n```json\n{json.dumps(fields)}\n```" for name, fields in CONTRACTS.items()
        ),
    )
    return opening + "".join(f"\n## {rule.name}\n\n{rule.doc}\n" for rule in rules)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
