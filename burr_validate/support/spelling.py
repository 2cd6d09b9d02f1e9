"""Suggestions for names that are a near miss of a known one."""

from collections.abc import Iterable

# difflib takes some 3 microseconds for each name that it compares with.
_COMPARISONS = 60_000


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
            matches = get_close_matches(str(name), self._known, n=1, cutoff=self._cutoff)
            self._answers[name] = matches[0] if matches else None
        return self._answers.get(name)

    def hint(self, name: str) -> str:
        """The end of a sentence about `name`: a question, or nothing."""
        nearest = self.nearest(name)
        return f"; did you mean `{nearest}`?" if nearest else ""
