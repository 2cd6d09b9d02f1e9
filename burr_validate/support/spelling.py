"""Suggestions for names that are a near miss of a known one."""

from collections.abc import Iterable
from functools import cached_property

# difflib takes some 3 microseconds for each name that it compares with.
_COMPARISONS = 60_000


def _bare(name: str) -> str:
    return name.casefold().replace("_", "")


class Speller:
    """Suggests known names, and stops suggesting once a fixed amount of work is spent."""

    def __init__(self, known: Iterable[str], cutoff: float = 0.75) -> None:
        self._cutoff = cutoff
        self._known = sorted(name for name in set(known) if isinstance(name, str))
        self._left = _COMPARISONS
        self._answers: dict[str, str | None] = {}

    def nearest(self, name: str) -> str | None:
        if name not in self._answers and self._left > 0:
            from difflib import get_close_matches

            # Names that differ in a few characters only are the slowest to tell apart.
            self._left -= 10 * len(self._known)
            matches = self._slips(str(name)) or get_close_matches(
                str(name), self._known, n=1, cutoff=self._cutoff
            )
            self._answers[name] = matches[0] if matches else None
        return self._answers.get(name)

    def _slips(self, name: str) -> list[str]:
        """The names that differ in case, or by two swapped letters. difflib rates both low."""
        bare = _bare(name)
        swaps = (
            bare[:at] + bare[at + 1] + bare[at] + bare[at + 2 :] for at in range(len(bare) - 1)
        )
        near = [bare, *(swaps if 2 < len(bare) < 8 else ())]
        found = [self._by_letters[each] for each in near if each in self._by_letters]
        return [name] if name in self._known else found

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        return {_bare(name): name for name in reversed(self._known) if _bare(name)}

    def hint(self, name: str) -> str:
        """The end of a sentence about `name`: a question, or nothing."""
        nearest = self.nearest(name)
        return f"; did you mean `{nearest}`?" if nearest else ""
