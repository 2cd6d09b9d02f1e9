"""Every rule, by name."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from inspect import cleandoc
from typing import Any, NamedTuple

from burr_validate.report import Problem
from burr_validate.spelling import Speller

# Where two rules find fault with one action and key, the earlier names the cause and is kept.
NAMES = (
    "discarded-update",
    "type-mismatch",
    "undeclared-write",
    "missing-write",
    "read-before-write",
    "placeholder-read",
    "undeclared-read",
    "unset-key",
    "missing-input",
    "unreachable-halt",
    "unreachable-action",
    "dead-transition",
    "unhandled-value",
    "dead-end",
    "endless-loop",
    "concurrent-write",
    "duplicated-update",
    "missing-checkpointer",
    "contract-mismatch",
    "gate-bypass",
    "gate-auto-pass",
    "gate-not-durable",
)


class Rule(NamedTuple):
    name: str
    doc: str  # Markdown. Its first paragraph is a one-line summary.
    check: Callable[[Any], Iterable[Problem]]

    @property
    def summary(self) -> str:
        return " ".join(self.doc.split("\n\n")[0].split())


@cache
def rule_named(name: str) -> Rule:
    """The rule, or a ValueError that suggests the nearest name."""
    if name not in NAMES:
        hint = Speller(NAMES).hint(name) or f"; the rules are {', '.join(sorted(NAMES))}"
        raise ValueError(f"{name!r} is no rule{hint}")
    module = import_module(f"burr_validate.rules.{name.replace('-', '_')}")
    return Rule(name, cleandoc(module.__doc__ or name), module.check)
