"""Writes a small Burr app for each seed.

Each payload key has a sign, such as a flag that is set with it. A careful author reads the payload
only behind its sign, in the body or on the way in; most apps also hold a few random slips. Whether
a slip can ever matter is for the oracle to say.
"""

from random import Random

from tests.differential.burr_bodies import Body
from tests.differential.burr_keys import Keys, Write
from tests.differential.vocabulary import PAYLOADS, Predicate

_NAMES = "intake classify fetch compose review revise charge notify escalate archive".split()
_HEADER = """\
from burr.core import Action, ApplicationBuilder, Condition, State, action, default, expr, when

OPTIONS = {}"""


class _App:
    def __init__(self, seed: int) -> None:
        rng = self.rng = Random(f"burr {seed}")
        self.slip_rate = rng.choice([0.1, 0.3, 0.45, 0.6])
        self.keys = Keys(rng)
        names = _NAMES[: rng.randint(3, len(_NAMES))]
        self.bodies = [Body(name, rng, self.keys, self.slip_rate) for name in names]
        self.seeded = {key: self.keys.start[key] for key in self.keys.controls}
        self.trusting: dict[str, str] = {}  # Actions that leave a payload's guard to the way in.

    def slip(self) -> bool:
        return self.rng.random() < self.slip_rate

    def fill_bodies(self) -> None:
        rng, keys, first = self.rng, self.keys, self.bodies[0]
        for key in keys.controls:
            if key in keys.lazy:
                del self.seeded[key]
            elif rng.random() < 0.12:
                setter = rng.choice(self.bodies) if self.slip() else first
                setter.lines += setter.write(Write(key, repr(self.seeded.pop(key))))
        self.seeded |= dict.fromkeys(keys.placeholders)
        jobs: dict[str, list[tuple[str, str]]] = {body.name: [] for body in self.bodies}
        for key in keys.payloads:
            makers = rng.choice([1, 1, 2])
            if key not in keys.placeholders and self.slip() and rng.random() < 0.1:
                makers = 0
            counts = {"produce": makers, "use": rng.randint(1, 4), "retract": rng.random() < 0.35}
            for job, count in counts.items():
                for body in rng.sample(self.bodies[job != "produce" :], min(count, len(jobs) - 1)):
                    jobs[body.name].append((job, key))
        for body in self.bodies:
            mine = jobs[body.name] + [("steer", "")] * rng.choice([0, 1, 1, 2])
            rng.shuffle(mine)
            for job, key in mine:
                body.lines += self.statements(body, job, key)

    def statements(self, body: Body, job: str, key: str) -> list[str]:
        if job == "produce":
            return body.produce(key)
        if job == "use" and body.name not in self.trusting and self.rng.random() < 0.35:
            self.trusting[body.name] = key
            return body.plain_use(key)
        if job == "use":
            lines = body.careful_use(key)
        else:
            lines = body.retract(key) if job == "retract" else body.steer()
        return body.sometimes(lines) if self.rng.random() < 0.2 else lines

    def condition(self, predicate: Predicate) -> str:
        rng, key = self.rng, predicate.key
        text = rng.choice(predicate.holds)
        if key in self.keys.lazy or "state" in text:
            text = text.replace("@", f'state.get("{key}", {self.keys.start.get(key)!r})')
            return f"Condition.lmda(lambda state: {text}, [])"
        roll = rng.random()
        if roll < 0.35 and predicate.when:
            return f"when({predicate.when})"
        if roll < 0.45:
            return f"~{self.condition(predicate.opposite())}"
        if roll < 0.6:
            text = text.replace("@", f's["{key}"]')
            return f"Condition.lmda(lambda s: {text}, {[key]})"
        return f"expr({text.replace('@', key)!r})"

    def any_condition(self) -> str:
        rng, keys = self.rng, self.keys
        if self.slip() and rng.random() < 0.2:
            key = rng.choice(keys.payloads)
            question = PAYLOADS[key].question.replace("@", key)
            guard = f"{key} is not None and " if rng.random() < 0.5 else ""
            return f"expr({guard + question!r})"
        first, second, roll = keys.question(), keys.question(), rng.random()
        if roll < 0.15:
            return f"{self.condition(first)} {rng.choice('&|')} {self.condition(second)}"
        if roll < 0.3 and not {first.key, second.key} & {*keys.lazy}:
            parts = [rng.choice(each.holds).replace("@", each.key) for each in (first, second)]
            return f"expr({rng.choice([' and ', ' or ']).join(parts)!r})"
        return self.condition(first)

    def ways_out(self, index: int) -> list[tuple[str, str]]:
        rng, names = self.rng, [body.name for body in self.bodies]
        onward = names[index + 1 :]
        targets = [
            rng.choice(onward[1:] if onward[1:] and rng.random() < 0.7 else names[: index + 1])
            for _ in range(rng.choice([0, 1, 1, 2]))
        ]
        if not onward and rng.random() < 0.4:  # As in a chat, the caller ends the run.
            return [(names[0], "default")]
        ways = [(target, self.sign_of(target) or self.any_condition()) for target in targets]
        if not onward:
            return ways
        following, beyond = onward[0], rng.choice(onward[1:] or names[:1])
        if following in self.trusting and not self.slip():
            sign = self.keys.signs[self.trusting[following]].predicate
            if beyond not in self.trusting and rng.random() < 0.5:
                return [*ways, (beyond, self.condition(sign.opposite())), (following, "default")]
            ways.append((following, self.condition(sign)))
            return [*ways, (beyond, self.sign_of(beyond) or "default")]
        return [*ways, (following, "default" if rng.random() < 0.9 else self.any_condition())]

    def sign_of(self, target: str) -> str | None:
        if target in self.trusting and not self.slip():
            return self.condition(self.keys.signs[self.trusting[target]].predicate)
        return None

    def source(self) -> str:
        self.fill_bodies()
        actions = {body.name: body.source() for body in self.bodies}
        listed = ", ".join(f"{name}={made}" for name, (_, made) in actions.items())
        builder = [
            "def builder():",
            "    return (",
            "        ApplicationBuilder()",
            f"        .with_actions({listed})",
            "        .with_transitions(",
            *(
                f'            ("{body.name}", "{target}", {condition}),'
                for index, body in enumerate(self.bodies)
                for target, condition in self.ways_out(index)
            ),
            "        )",
            f"        .with_state({', '.join(f'{k}={v!r}' for k, v in self.seeded.items())})",
            f'        .with_entrypoint("{self.bodies[0].name}")',
            "    )",
        ]
        definitions = [text for text, _ in actions.values()]
        return "\n\n\n".join([_HEADER, *definitions, "\n".join(builder)]) + "\n"


def generate(seed: int) -> str:
    """A module with `builder()`, and `OPTIONS` for `check`."""
    return _App(seed).source()
