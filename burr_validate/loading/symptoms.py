"""For each kind of remedy, the failures that call for it. Each gives subjects, with their rank."""

import ast
import re
from collections.abc import Collection, Hashable, Iterator
from pathlib import Path

from burr_validate.loading.diagnosis import Incident
from burr_validate.loading.environment import library_name
from burr_validate.loading.examples import examples_for
from burr_validate.loading.involvement import empty_values
from burr_validate.loading.missing import Missing, MissingResource
from burr_validate.loading.remedies import Rank
from burr_validate.loading.rewriting import fallback_site
from burr_validate.loading.stubs import missing_module
from burr_validate.project.index import last_name

Found = Iterator[tuple[Collection[Hashable], Rank]]

_CREDENTIAL = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SETTING = re.compile(rf"{_CREDENTIAL.pattern}|UR[LI]|ENDPOINT|HOST|DSN|MODEL", re.IGNORECASE)
_MOST_OPTIONAL = 4  # Imports that are tried one at a time.


def import_cycle(incident: Incident) -> Found:
    return (([name], Rank.NAMED) for name in incident.ways_into_cycle)


def unset_variable(incident: Incident) -> Found:
    named = _named_variables(incident)
    yield from ((names, Rank.NAMED) for names in (named[:1], named))
    if not incident.may_lack_variable or incident.lacks_import:
        return
    requests = [each for each in incident.diagnosis.environment.requests if each.variable]
    own = [each.variable for each in requests if not each.library]
    keys = [name for name in own if _CREDENTIAL.search(name)]
    others = [each.variable for each in requests if _CREDENTIAL.search(each.variable)]
    guesses = [it for it in (own[-1:], keys, own, others * (not incident.failed_calls)) if it]
    # Code that asks a person for a key does so only because its variable is not set.
    if isinstance(incident.error, EOFError):
        yield from ((names, Rank.PROMPTED) for names in guesses[:1])
    else:
        yield from ((names, Rank.GUESS) for names in guesses)


def _named_variables(incident: Incident) -> list[str]:
    asked = {request.variable for request in incident.diagnosis.environment.requests}
    return [word for word in dict.fromkeys(re.findall(r"\w+", incident.text)) if word in asked]


def required_settings(incident: Incident) -> Found:
    log, listers = incident.diagnosis.log, incident.diagnosis.environment.listers - {""}
    for raised in incident.chain:
        if type(raised.error).__module__.startswith("pydantic"):
            if any(library_name(frame, log) in listers for frame in raised.below):
                yield [None], Rank.NAMED


def failed_call(incident: Incident) -> Found:
    yield from ((sites, Rank.FAILED_CALL) for sites in incident.failed_calls)
    # A guard may fail on a key that comes from a file of settings, where it is left empty.
    if incident.chain and incident.may_lack_variable and not incident.lacks_import:
        if (raised := incident.chain[0]).frames and raised.gives_up:
            frame, node_path = raised.frames[0]
            empty = empty_values(frame, node_path)
            if any(_SETTING.search(last_name(each)) for each in empty):
                why = incident.diagnosis.failed_with(raised.error)
                resource = MissingResource(Missing.RESULT, f"the check at {node_path.where}", why)
                site = fallback_site(
                    node_path.place.file, node_path.statement, raised.error, resource
                )
                names = (each.id for each in empty if isinstance(each, ast.Name))
                unset = tuple(name for name in names if name in node_path.scope.bound)
                yield [site._replace(unset=unset)], Rank.GUESS


def swallowed_error(incident: Incident) -> Found:
    if incident.error is None:
        yield [None], Rank.GUESS


def import_of_library(incident: Incident) -> Found:
    """Code that carries on without a library may still refuse, later, to work without it."""
    needed = [missing_module(raised.error) for raised in incident.chain if not raised.frames]
    yield [*filter(None, needed)][-1:], Rank.NAMED
    is_unbound = bool(incident.chain) and isinstance(incident.error, NameError)
    if (incident.may_lack_variable or is_unbound) and not isinstance(incident.error, EOFError):
        names = incident.diagnosis.log.done_without.keys()
        named = names & {missing_module(raised.error) for raised in incident.chain}
        alone = [{name} for name in reversed(names)][:_MOST_OPTIONAL]
        yield from ((each, Rank.GUESS) for each in (named, *alone, names))


def file_with_example(incident: Incident) -> Found:
    """An example's settings are real values. Its keys are not, so `.env` comes last."""
    job = incident.diagnosis.job
    found = examples_for(map(Path, sorted(incident.files)), job.file, job.project)
    keys = {each for each in found if Path(each.missing).name.startswith(".env")}
    yield set(found) - keys, Rank.LAST if _named_variables(incident) else Rank.REAL_VALUES
    yield keys, Rank.LAST
