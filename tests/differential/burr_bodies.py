"""The source of one generated Burr action."""

import re
from random import Random

from tests.differential.burr_keys import INPUTS, KINDS, Keys, Write
from tests.differential.vocabulary import PAYLOADS, TEXT, Predicate, guarded_use, indented


class Body:
    """Collects an action's statements. Where `slip` comes true, its author makes a mistake."""

    def __init__(self, name: str, rng: Random, keys: Keys, slip_rate: float) -> None:
        self.name = name
        self.lines: list[str] = []
        self._rng, self._keys, self._slip_rate = rng, keys, slip_rate
        self._style = rng.choices(["chain", "pair", "collect", "class"], [5, 2, 2, 1])[0]
        self._helpers: list[str] = []
        self._reads: set[str] = set()
        self.writes: set[str] = set()
        self._skippable: set[str] = set()  # Payloads that only some paths write.

    def slip(self) -> bool:
        return self._rng.random() < self._slip_rate

    def value(self, key: str) -> str:
        self._reads.add(key)
        if key in self._keys.lazy:
            return f'state.get("{key}", {self._keys.start[key]!r})'
        return f'state["{key}"]'

    def asked(self, predicate: Predicate) -> str:
        return self._rng.choice(predicate.holds).replace("@", self.value(predicate.key))

    def question(self) -> str:
        rng = self._rng
        if rng.random() < 0.25:
            return rng.choice(["agreed", "not again", '"?" in text', 'choice == "faq"'])
        first = self.asked(self._keys.question())
        if rng.random() < 0.2:
            return f"{first} {rng.choice(['and', 'or'])} {self.asked(self._keys.question())}"
        if rng.random() < 0.1:
            return self._helper("state", [f"return {first}"], "state")
        return first

    def leave(self) -> str:
        ends = {"pair": "return {}, state", "collect": "return state.update(**updates)"}
        return ends.get(self._style, "return state")

    def _helper(self, parameter: str, lines: list[str], argument: str) -> str:
        """Defines a function and returns a call of it."""
        name = f"{self.name}_helper_{len(self._helpers)}"
        self._helpers.append("\n".join([f"def {name}({parameter}):", *indented(lines)]))
        return f"{name}({argument})"

    def _use(self, key: str) -> str:
        use, value = self._rng.choice(PAYLOADS[key].uses), self.value(key)
        roll = self._rng.random()
        if roll < 0.12:
            inner = use.replace("@", f'current["{key}"]')
            return self._helper("current", [f"return {inner}"], "state")
        if roll < 0.2:
            return self._helper(key, [f"return {use.replace('@', key)}"], value)
        return use.replace("@", value)

    def plain_use(self, key: str) -> list[str]:
        if self._rng.random() < 0.2:
            use = self._rng.choice(PAYLOADS[key].uses).replace("@", key)
            return [f"{key} = {self.value(key)}", f"seen = {use}"]
        return [f"seen = {self._use(key)}"]

    def careful_use(self, key: str) -> list[str]:
        rng, sign = self._rng, self._keys.signs[key].predicate
        if self.slip():
            if rng.random() < 0.3:
                return self.plain_use(key)
            sign = rng.choice([sign.opposite(), self._keys.question(), self._keys.question()])
        elif key not in self._keys.placeholders and rng.random() < 0.08:
            return ["try:", *indented(self.plain_use(key)), "except KeyError:", "    seen = None"]
        holds, fails = self.asked(sign), self.asked(sign.opposite())
        if rng.random() < 0.15:
            extra = self._keys.question()
            holds += f" and {self.asked(extra)}"
            fails += f" or {self.asked(extra.opposite())}"
        if rng.random() < 0.1:
            lines = guarded_use(rng, self._use(key), holds, fails, "return None")
            return [self._helper("state", lines, "state")]
        return guarded_use(rng, self._use(key), holds, fails, self.leave())

    def write(self, *writes: Write) -> list[str]:
        calls: dict[str, dict[str, str]] = {}
        for key, value, method in writes:
            self.writes.add(key)
            if "@" in value:
                value = value.replace("@", self.value(key))
            value = re.sub(r"<(\w+)>", lambda match: self.value(match[1]), value)
            calls.setdefault(method, {})[key] = value
        lines = []
        if self._style == "collect":
            lines = [f'updates["{k}"] = {v}' for k, v in calls.pop("update", {}).items()]
        chain = "".join(
            f".{method}({', '.join(f'{key}={value}' for key, value in values.items())})"
            for method, values in calls.items()
        )
        if (
            chain
            and not re.search(rf"\b({'|'.join(INPUTS)})\b", chain)
            and self._rng.random() < 0.1
        ):
            call = self._helper("state", [f"return state{chain}"], "state")
            return [*lines, f"state = {call}"]
        return [*lines, f"state = state{chain}"] if chain else lines

    def produce(self, key: str) -> list[str]:
        payload, sign = PAYLOADS[key], self._keys.signs[key]
        value = repr(payload.sample)
        if payload is TEXT and self._rng.random() < 0.3:
            value = 'f"about {agreed}"'
        if sign.on and self.slip():  # The sign goes up whether or not the payload is made.
            self._skippable.add(key)
            made = self.write(Write(key, value))
            return [f"if {self.question()}:", *indented(made), *self.write(*sign.on)]
        lines = self.write(Write(key, value), *sign.on)
        if self._rng.random() < 0.3:
            self._skippable.add(key)
            return self.sometimes(lines)
        return lines

    def retract(self, key: str) -> list[str]:
        sign = self._keys.signs[key]
        lines = [] if self.slip() else self.write(*sign.off)
        if key in self._keys.placeholders and not self.slip():
            return lines
        if key in self.writes and not self.slip():
            return lines
        kept = [other for other in self._keys.controls + self._keys.payloads if other != key]
        wipes = [f"wipe(delete={[key]})", f"wipe(keep={kept})", f"subset(*{kept})"]
        return [*lines, f"state = state.{self._rng.choices(wipes, [6, 2, 1])[0]}"]

    def steer(self) -> list[str]:
        key = self._rng.choice(self._keys.controls if self.slip() else self._keys.free)
        if KINDS[key] == "counter" and self._rng.random() < 0.15:
            return self.write(Write(key, "0"))
        return self.write(self._keys.change(key))

    def sometimes(self, lines: list[str]) -> list[str]:
        roll = self._rng.random()
        if roll < 0.3:
            return [f"if {self.question()}:", f"    {self.leave()}", *lines]
        otherwise = ["else:", *indented(self.steer())] if roll < 0.6 else []
        return [f"if {self.question()}:", *indented(lines), *otherwise]

    def _declared_writes(self) -> list[str]:
        """Burr fails a step that lacks a declared write, and forgives a function the reverse."""
        if self._style == "class" or self.slip():
            return sorted(self.writes)
        risky = (self.writes - set(self._keys.controls + self._keys.placeholders)) | {
            *self._keys.lazy
        }
        if not any(line.lstrip().startswith("return") for line in self.lines):
            risky &= self._skippable | {*self._keys.lazy}
        return sorted(self.writes - risky)

    def source(self) -> tuple[str, str]:
        """The definitions, and the expression that gives the action."""
        lines = [*["updates = {}"] * (self._style == "collect"), *self.lines, self.leave()]
        if self._style == "chain" and lines[-2:-1] and lines[-2].startswith("state = "):
            lines[-2:] = [lines[-2].replace("state = ", "return ", 1)]
        inputs = [name for name in INPUTS if re.search(rf"\b{name}\b(?!')", "\n".join(lines))]
        parameters = "".join(f", {name}: {INPUTS[name][0]}" for name in inputs)
        reads, writes = sorted(self._reads), self._declared_writes()
        if self._style != "class":
            head = f"def {self.name}(state: State{parameters}):"
            text = [f"@action(reads={reads}, writes={writes})", head, *indented(lines)]
            return "\n\n\n".join([*self._helpers, "\n".join(text)]), self.name
        members = [
            f"reads = {reads}",
            f"writes = {writes}",
            f"inputs = {inputs}",
            f"def run(self, state: State{parameters}) -> dict:",
            f"    return {{{', '.join(f'{name!r}: {name}' for name in inputs)}}}",
            "def update(self, result: dict, state: State) -> State:",
            *indented([*(f'{name} = result["{name}"]' for name in inputs), *lines]),
        ]
        text = [f"class {self.name.title()}(Action):", *indented(members)]
        return "\n\n\n".join([*self._helpers, "\n".join(text)]), f"{self.name.title()}()"
