"""What Burr's persisters cannot save."""

from collections.abc import Callable

from burr.core import serde
from burr.core.persistence import SQLitePersister
from burr.core.state import FIELD_SERIALIZATION

from burr_validate.model.workflow import Unsaveable

_AS_TEXT = Unsaveable(
    "saves as text, so a run that is loaded again holds a string",
    "store a dict, a list or a pydantic model, or register the class with `burr.core.serde`",
    raises=False,
)
_AS_BYTES = Unsaveable(
    "cannot write as JSON once it is pickled, so the run raises",
    "register the class with a serialiser that gives plain data",
    raises=True,
)
_PICKLING = "burr.integrations.serde.pickle"


def limits_of(persister: object) -> Callable[[str, type], Unsaveable | None] | None:
    """Only Burr's own persisters are known to save the state as JSON."""
    bases = [base for base in type(persister).__mro__ if "save" in vars(base)]
    if not bases or not (
        bases[0] is SQLitePersister
        or bases[0].__module__.startswith("burr.integrations.persisters.")
    ):
        return None
    return _unsaveable


def _unsaveable(key: str, cls: type) -> Unsaveable | None:
    registered = serde.serialize.registry.keys() - {object}
    if key in FIELD_SERIALIZATION or cls is type(None):
        return None
    if registered.isdisjoint(cls.__mro__):
        return _AS_TEXT
    return _AS_BYTES if serde.serialize.dispatch(cls).__module__ == _PICKLING else None
