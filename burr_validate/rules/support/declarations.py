"""`unset-key` on declarations alone: the rule behind `Graph.validate` and `validate=True`."""

from collections.abc import Iterable, Sequence

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.declaration import Declaration
from burr_validate.support.spelling import Speller


def unset_keys(
    declarations: Sequence[Declaration], initial_keys: Iterable[str]
) -> list[Diagnostic]:
    """One problem for each declaration that reads keys which nothing provides."""
    known = set(initial_keys)
    for declaration in declarations:
        known.update(declaration.writes)
    suspects = [each for each in declarations if not known.issuperset(each.reads)]
    if not suspects:
        return []
    speller = Speller(known)
    problems = []
    for suspect in suspects:
        keys = sorted({key for key in suspect.reads if key not in known})
        if keys:
            problems.append(_problem(suspect, keys, speller))
    return problems


def _problem(declaration: Declaration, keys: list[str], speller: Speller) -> Diagnostic:
    if declaration.target is None:
        reader = f"Action `{declaration.action}`"
    else:
        reader = f"Transition `{declaration.action}` -> `{declaration.target}`"
    message = (
        f"{reader} reads {keys}, but no action writes them and they are not in the initial state."
    )
    if near := dict.fromkeys(filter(None, map(speller.nearest, keys))):
        message += f" Did you mean {', '.join(map(repr, near))}?"
    return Diagnostic(
        code="unset-key",
        kind="error",
        action=declaration.action,
        keys=tuple(keys),
        message=message,
        fix="declare each key as a write of the action that sets it, or seed it in the state",
    )
