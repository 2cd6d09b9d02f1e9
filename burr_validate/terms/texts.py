"""What the known parts of a text tell about the whole."""

from itertools import takewhile

from burr_validate.terms.term import Term

# The attribute in which the loader has a Jinja template keep its text.
TEMPLATE_SOURCE = "_burr_validate_source"


def pieces(text: Term) -> list[str | None]:
    """The parts of a text that is put together, in order. One that is not known is None."""
    if text.op == "format" or (text.op == "+" and text.kind is str):
        return [piece for arg in text.args for piece in pieces(arg)]
    return [text.tag if text.op == "const" and text.kind is str else None]


def ends_with(text: Term, end: str, is_start: bool) -> bool | None:
    """Whether a text starts or ends so. None if its known parts do not tell."""
    step = 1 if is_start else -1
    known = "".join(each[::step] for each in takewhile(_is_text, pieces(text)[::step]) if each)
    end = end[::step]
    return True if known.startswith(end) else None if end.startswith(known) else False


def _is_text(piece: str | None) -> bool:
    return piece is not None
