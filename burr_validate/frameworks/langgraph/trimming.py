"""Writes that mean to shorten a list, and that its reducer undoes."""

import inspect
from collections.abc import Iterator

from langchain_core.messages import RemoveMessage, filter_messages, trim_messages

from burr_validate.frameworks.langgraph import messages
from burr_validate.frameworks.langgraph.channels import Channel
from burr_validate.model.workflow import Fault, Hazard, Write
from burr_validate.terms.symbols import Callee
from burr_validate.terms.term import NONE, Box, Term, const, key, leaves, parts

_SHORTENERS = [
    Callee((Box(inspect.unwrap(each)), None)) for each in (trim_messages, filter_messages)
]
# The whole list is no cut, and the last message alone is a common way to change nothing.
_NO_CUTS = ((NONE, NONE), (const(0), NONE), (const(-1), NONE))


def undone_trims(write: Write, channel: Channel) -> Iterator[Hazard]:
    if not write.replaces and (found := _undone(write, channel)):
        detail, fix = found
        yield Hazard(Fault.UNDONE_TRIM, write.key, write.when, write.location, detail, fix=fix)


def _undone(write: Write, channel: Channel) -> tuple[str, str] | None:
    """What goes wrong, and the fix."""
    name, pieces = write.key, list(_pieces(write.value))
    if any(part.kind is RemoveMessage for piece in pieces for part in parts(piece)):
        if channel.operator or channel.reduce is None:
            return (
                f"writes a `RemoveMessage` to `{name}`, where it is stored and removes nothing",
                f"give `{name}` the reducer `add_messages`, which is what acts on it",
            )
        return None
    others = [piece for piece in pieces if not _is_cut(piece, name)]
    if len(others) != len(pieces) - 1:
        return None
    if channel.operator:
        return (
            f"writes a part of `{name}` back to it, and its reducer adds that part again",
            "to keep only that part, wrap it in `Overwrite(...)`",
        )
    if channel.merges_messages and all(_is_kept_or_new(piece, name) for piece in others):
        return (
            f"writes a part of `{name}` back to it, but `add_messages` keeps the rest too",
            "put `RemoveMessage(id=REMOVE_ALL_MESSAGES)` before the messages to keep",
        )
    return None


def _pieces(value: Term) -> Iterator[Term]:
    """The items and the lists that a list is put together from."""
    if value.op in ("+", "append", "list"):
        yield from (piece for each in value.args for piece in _pieces(each))
    else:
        yield value


def _is_cut(piece: Term, name: str) -> bool:
    if piece.op == "call":
        return piece.tag in _SHORTENERS and key(name) in piece.args
    if piece.op != "item" or piece.args[1].kind is not slice:
        return False
    return piece.args[0] == key(name) and piece.args[1].args[:2] not in _NO_CUTS


def _is_kept_or_new(piece: Term, name: str) -> bool:
    """Anything else may be a removal, or a new version of a message that was cut off."""
    return all(
        messages.is_stored(each, [name])
        or (messages.message_class(each) is not None and not each.fields.get("id", NONE).keys)
        for each in leaves(piece)
    )
