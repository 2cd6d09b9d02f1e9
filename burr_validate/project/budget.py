"""The work that the callers of one file's apps may take. It is counted, so it repeats exactly."""

_WORK = 2_000_000
# What each thing costs, in about a microsecond.
PER_PARSED_CHARACTER = 2
PER_SEARCHED_FILE = 10
PER_EXPRESSION = 100
PER_READING = 10_000


class ReadingBudget:
    def __init__(self) -> None:
        self._left = _WORK

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def allows(self, work: int) -> bool:
        self._left -= work
        return self._left >= 0
