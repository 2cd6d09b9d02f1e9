"""Every rule, by name. Each other module of this package is one rule."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from burr_validate.support.spelling import Speller

if TYPE_CHECKING:
    from burr_validate.analysis.facts import Facts
    from burr_validate.diagnostics.diagnostic import Diagnostic
    from burr_validate.rules.support.traits import Traits

NAMES = tuple(
    file.removesuffix(".py").replace("_", "-")
    for file in sorted(os.listdir(os.path.dirname(__file__)))
    if file.endswith(".py") and file not in ("__init__.py", "catalog.py")
)


class Rule(NamedTuple):
    name: str
    doc: str  # Markdown. Its first paragraph is a one-line summary.
    traits: "Traits"
    check: Callable[["Facts"], Iterable["Diagnostic"]]

    @property
    def summary(self) -> str:
        return " ".join(self.doc.split("\n\n")[0].split())


def require_rule(name: str) -> None:
    """Raises a ValueError that suggests the nearest name. It imports no rule."""
    if name not in NAMES:
        hint = Speller(NAMES).hint(name) or f"; the rules are {', '.join(NAMES)}"
        raise ValueError(f"{name!r} is no rule{hint}")


@cache
def rule_named(name: str) -> Rule:
    require_rule(name)
    module = import_module(f"burr_validate.rules.{name.replace('-', '_')}")
    return Rule(name, (module.__doc__ or name).strip(), module.TRAITS, module.check)
