"""The state of one generated Burr app: its keys, and the signs that say a payload is there."""

from random import Random
from typing import Any, NamedTuple

from tests.differential import vocabulary as words
from tests.differential.vocabulary import MODES, PAYLOADS, Predicate

KINDS = {
    "approved": "flag",
    "urgent": "flag",
    "cached": "flag",
    "intent": "mode",
    "stage": "mode",
    "attempts": "counter",
    "turns": "counter",
    "retries_left": "countdown",
    "level": "number",
    "docs": "list",
    "issues": "list",
}
# Every value of an input that a generated test can tell from the others.
INPUTS = {
    "agreed": ("bool", (False, True)),
    "again": ("bool", (False, True)),
    "choice": ("str", (*MODES, "new", "unheard of")),
    "amount": ("int", (0, 1, 2, 3)),
    "text": ("str", ("", "a question?", "why? a remark", "a remark")),
}


class Write(NamedTuple):
    key: str
    value: str
    method: str = "update"


class Sign(NamedTuple):
    """How the app knows that a payload is there, and the writes that keep that knowledge true."""

    predicate: Predicate
    on: tuple[Write, ...] = ()
    off: tuple[Write, ...] = ()


class Keys:
    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self.controls = rng.sample(list(KINDS), rng.randint(3, 6))
        self.start = {key: self._first_value(KINDS[key]) for key in self.controls}
        self.payloads = rng.sample(list(PAYLOADS), rng.randint(1, 3))
        self.placeholders = [key for key in self.payloads if rng.random() < 0.4]
        # Never seeded: always read with a default.
        self.lazy = [key for key in self.controls if rng.random() < 0.1]
        self.free = list(self.controls)  # Those that are no payload's sign.
        self.signs = {key: self._sign(key) for key in self.payloads}

    def _first_value(self, kind: str) -> Any:
        choices: dict[str, list[Any]] = {
            "flag": [False, False, True],
            "mode": ["new", *MODES],
            "countdown": [1, 2, 3],
            "list": [[]],
        }
        return self._rng.choice(choices.get(kind, [0]))

    def _sign(self, payload: str) -> Sign:
        rng = self._rng
        if len(self.free) < 2 or rng.random() < 0.3:
            own = words.is_filled if payload in self.placeholders else words.is_present
            return Sign(own(payload))
        key = self.free.pop(rng.randrange(len(self.free)))
        first = self.start[key]
        off = (Write(key, repr(first)),)
        match KINDS[key]:
            case "flag":
                is_set = words.is_set(key)
                predicate, on = is_set.opposite() if first else is_set, Write(key, repr(not first))
            case "mode":
                mode = rng.choice([mode for mode in MODES if mode != first])
                predicate, on = words.equals(key, mode), Write(key, repr(mode))
            case "list":
                predicate, on = words.has_items(key), Write(key, '"x"', "append")
            case "number":
                predicate, on = words.at_least(key, 2), Write(key, rng.choice("23"))
            case "counter":
                predicate, on = words.at_least(key, rng.choice([1, 1, 2])), self.change(key)
            case _:
                predicate, on = words.at_least(key, first).opposite(), self.change(key)
        return Sign(predicate, (on,), off)

    def question(self) -> Predicate:
        """Any test of a control key."""
        rng = self._rng
        key = rng.choice(self.free if rng.random() < 0.7 else self.controls)
        match KINDS[key]:
            case "flag":
                predicate = words.is_set(key)
            case "mode":
                predicate = words.mode_question(rng, key)
            case "list":
                predicate = words.has_items(key)
            case _:
                predicate = words.at_least(key, rng.randint(1, 3))
        return predicate if rng.random() < 0.6 else predicate.opposite()

    def change(self, key: str) -> Write:
        """Any write of a control key. `@` is its old value; other names are inputs or keys."""
        rng = self._rng
        twins = [f"<{other}>" for other in self.controls if KINDS[other] == KINDS[key]]
        twins.remove(f"<{key}>")
        match KINDS[key]:
            case "flag":
                from_inputs = ["agreed", "again", "not agreed", 'text.endswith("?")', "amount > 1"]
                return Write(key, rng.choice(["True", "False", "not @", *from_inputs, *twins]))
            case "mode":
                either = "{!r} if agreed else {!r}".format(*rng.sample(MODES, 2))
                return Write(key, rng.choice([*map(repr, MODES), "choice", either, either, *twins]))
            case "number":
                return Write(key, rng.choice(["amount", "amount", "1", "3"]))
            case "counter":
                return rng.choice([Write(key, "@ + 1"), Write(key, "1", "increment")])
            case "countdown":
                return Write(key, "@ - 1")
        grown = [Write(key, '"x"', "append"), Write(key, '@ + ["x"]'), Write(key, '[*@, "x"]')]
        return rng.choice([*grown, Write(key, "[]"), Write(key, "text.split()")])
