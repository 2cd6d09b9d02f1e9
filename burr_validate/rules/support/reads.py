"""What the rules on reads share: one problem for keys that fail together, and near misses."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Respelling
from burr_validate.model.workflow import Cause
from burr_validate.support.spelling import Speller
from burr_validate.terms.names import ScopedName, shown

Read = tuple[Site, Witness]
UNSEEN_CALLER = "it is an error unless every caller passes `{}` in"


def together(
    reads: Iterable[Read], mistake: Callable[[Site], Hashable] | None = None
) -> list[list[Read]]:
    """The reads in groups, one for each mistake. By default, what is demanded at once is one."""
    groups: dict[Hashable, dict[str, Read]] = {}
    for index, (site, found) in enumerate(reads):
        if mistake is not None:
            mark = mistake(site)
        else:
            mark = site.reader if site.hazard.cause is Cause.ENTRY else index
        groups.setdefault(mark, {}).setdefault(shown(site.hazard.key), (site, found))
    return [list(group.values()) for group in groups.values()]


def keys_of(group: Sequence[Read]) -> tuple[str, ...]:
    return tuple(shown(site.hazard.key) for site, _ in group)


def with_keys(problem: Diagnostic, group: Sequence[Read]) -> Diagnostic:
    premises = (each._replace(name=name) for each in problem.premises for name in keys_of(group))
    return replace(problem, keys=keys_of(group), premises=tuple(premises)) if group[1:] else problem


class NearMisses:
    """Finds the key that a read most likely means."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @cached_property
    def _speller(self) -> Speller:
        facts = self._facts
        known = (*facts.providers.provided, *facts.workflow.known_keys)
        return Speller(name for name in known if not facts.reserves(name))

    def of(self, site: Site) -> Respelling | None:
        """None for a key that a schema names, since that is spelt as it was meant."""
        facts, name = self._facts, site.hazard.key
        if isinstance(name, ScopedName):
            right = Speller(facts.providers.sent_to(name.scope)).nearest(shown(name))
        elif name in facts.workflow.known_keys or facts.is_provided(name):
            return None
        else:
            right = self._speller.nearest(name)
        return Respelling(shown(name), right) if right and right != shown(name) else None


def did_you_mean(near: Respelling) -> str:
    return f"did you mean `{near.right}`?"
