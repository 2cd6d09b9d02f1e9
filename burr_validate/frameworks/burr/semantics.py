"""How a Burr application behaves, where frameworks differ."""

from burr_validate.model.semantics import Semantics

SEMANTICS = Semantics(reserved_prefixes=("__",))
