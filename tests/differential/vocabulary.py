"""The state keys of generated apps, with the ways in which people test and use them.

Source text is given as templates in which `@` stands for the key's value.
"""

from random import Random
from typing import Any, NamedTuple

MODES = ("faq", "order", "refund")
# No test tells apart two counts, or two lengths, from this one upwards.
CEILING = 4


class Predicate(NamedTuple):
    """A question about one key: its spellings, those of its opposite, and both as `when` takes."""

    key: str
    holds: tuple[str, ...]
    fails: tuple[str, ...]
    when: str = ""
    when_not: str = ""

    def opposite(self) -> "Predicate":
        return Predicate(self.key, self.fails, self.holds, self.when_not, self.when)


class Payload(NamedTuple):
    """A kind of value that one action produces and another uses. Each use fails on `None`."""

    annotation: str
    sample: Any
    uses: tuple[str, ...]
    question: str


TEXT = Payload("str", "some text", ("@.upper()", "len(@)", "@[:3]", '@ + "!"'), "len(@) > 3")
NUMBER = Payload("int", 7, ("@ + 1", "@ > 5", "2 * @", "@ / 10"), "@ > 5")
RECORD = Payload(
    "dict",
    {"name": "x"},
    ('@["name"]', '@.get("name")', "[part for part in @]", "len(@)"),
    '@["name"] == "x"',
)
PAYLOADS = {"draft": TEXT, "summary": TEXT, "score": NUMBER, "price": NUMBER, "profile": RECORD}


def is_set(key: str) -> Predicate:
    return Predicate(
        key,
        ("@", "@", "@ is True", "bool(@)"),
        ("not @", "not @", "@ is False"),
        f"{key}=True",
        f"{key}=False",
    )


def equals(key: str, value: str) -> Predicate:
    return Predicate(
        key,
        (f'@ == "{value}"', f'"{value}" == @'),
        (f'@ != "{value}"', f'not @ == "{value}"'),
        f'{key}="{value}"',
        f'{key}__ne="{value}"',
    )


def among(key: str, first: str, second: str) -> Predicate:
    both = f'"{first}", "{second}"'
    return Predicate(
        key,
        (f"@ in ({both})", f"@ in {{{both}}}", f'(@ == "{first}" or @ == "{second}")'),
        (f"@ not in [{both}]",),
        f"{key}__in=[{both}]",
        f"{key}__notin=[{both}]",
    )


def at_least(key: str, bound: int) -> Predicate:
    return Predicate(
        key,
        (f"@ >= {bound}", f"@ > {bound - 1}", f"{bound} <= @"),
        (f"@ < {bound}", f"@ <= {bound - 1}"),
        f"{key}__gte={bound}",
        f"{key}__lt={bound}",
    )


def has_items(key: str) -> Predicate:
    return Predicate(key, ("@", "len(@) > 0", "len(@) >= 1"), ("not @", "len(@) == 0", "@ == []"))


def is_filled(key: str) -> Predicate:
    return Predicate(
        key,
        ("@ is not None", "@ is not None", "@"),
        ("@ is None", "@ is None", "not @"),
        f"{key}__isnot=None",
        f"{key}__is=None",
    )


def is_present(key: str) -> Predicate:
    return Predicate(
        key,
        (f'"{key}" in state', f'state.get("{key}") is not None', f'state.get("{key}")'),
        (f'"{key}" not in state', f'state.get("{key}") is None'),
    )


def mode_question(rng: Random, key: str) -> Predicate:
    if rng.random() < 0.7:
        return equals(key, rng.choice(MODES))
    return among(key, *rng.sample(MODES, 2))


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines or ["pass"]]


def guarded_use(rng: Random, use: str, holds: str, fails: str, leave: str) -> list[str]:
    """Lines that evaluate `use` only where the test `holds`. `leave` is an early return."""
    return rng.choice(
        [
            [f"if {holds}:", f"    seen = {use}"],
            [f"if {holds}:", f"    seen = {use}"],
            [f"if {fails}:", "    seen = None", "else:", f"    seen = {use}"],
            [f"if {fails}:", f"    {leave}", f"seen = {use}"],
            [f"seen = {use} if {holds} else None"],
            [f"seen = ({holds}) and {use}"],
            [f"seen = ({fails}) or {use}"],
            [f"usable = {holds}", "if usable:", f"    seen = {use}"],
        ]
    )
