"""Writes a small LangGraph graph for each seed, from nested choices, fan-outs and loops.

A careful author reads a key that is sure to be there, guards the others, and waits for every branch
of a fan-out; most graphs also hold a few random slips. The oracle says which of them matter.
"""

from dataclasses import dataclass, field
from random import Random

from tests.differential import vocabulary as words
from tests.differential.vocabulary import MODES, PAYLOADS, Predicate, guarded_use, indented

# Every value of an input that a generated test can tell from the others.
INPUTS = {"rush": (False, True), "member": (False, True), "intent": (*MODES, "unheard of")}
_HEADER = """\
import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command"""

# What an author knows of each payload: None if it is there, else the test that says whether it is.
Known = dict[str, Predicate | None]


def sample(key: str) -> object:
    """A value that a payload key could hold in a healthy run."""
    return PAYLOADS[key.partition("_")[0]].sample


@dataclass
class _Node:
    name: str
    lines: list[str] = field(default_factory=list)  # They may return ALL or NOTHING of the update.
    update: dict[str, str] = field(default_factory=dict)
    goto: list[str] = field(default_factory=list)  # Lines that set `target`, for a Command.
    returns: str = ""
    deferred: bool = False

    def source(self) -> str:
        update = "{" + ", ".join(f'"{key}": {value}' for key, value in self.update.items()) + "}"
        result = f"Command(goto=target, update={update})" if self.goto else update
        # A node that routes, or counts a loop's rounds, never leaves that out.
        nothing = result if self.goto or "rounds" in update else "{}"
        lines = [line.replace("ALL", result).replace("NOTHING", nothing) for line in self.lines]
        body = [*self.goto, *lines, f"return {result}"]
        return "\n".join([f"def {self.name}(state: State){self.returns}:", *indented(body)])


class _Graph:
    def __init__(self, seed: int) -> None:
        rng = self.rng = Random(f"langgraph {seed}")
        self.slip_rate = rng.choice([0.1, 0.35, 0.5, 0.65])
        self.inputs = sorted(rng.sample(list(INPUTS), rng.choice([1, 2, 2])))
        self.schema = {key: type(INPUTS[key][0]).__name__ for key in self.inputs}
        self.schema["log"] = "Annotated[list, operator.add]"
        self.defaults: dict[str, str] = {}  # Keys that are always read with a default.
        self.nodes: list[_Node] = []
        self.payloads: list[str] = []
        self.functions: list[str] = []
        self.wiring: list[str] = []

    def slip(self) -> bool:
        return self.rng.random() < self.slip_rate

    def new_key(self, stem: str, annotation: str) -> str:
        key = f"{stem}_{len(self.schema)}"
        self.schema[key] = annotation
        return key

    def asked(self, predicate: Predicate) -> str:
        key = predicate.key
        value = f'state.get("{key}", {self.defaults[key]})' if key in self.defaults else None
        return self.rng.choice(predicate.holds).replace("@", value or f'state["{key}"]')

    def question(self) -> Predicate:
        key = self.rng.choice(self.inputs)
        asked = words.mode_question(self.rng, key) if key == "intent" else words.is_set(key)
        return asked if self.rng.random() < 0.6 else asked.opposite()

    def edge(self, source: _Node, target: _Node) -> None:
        self.wiring.append(f'graph.add_edge("{source.name}", "{target.name}")')

    def read(self, known: Known) -> list[str]:
        rng = self.rng
        key = rng.choice(list(known)[-3:])
        sign = known[key]
        if self.slip() and rng.random() < 0.7:
            key = rng.choice([key, rng.choice(self.payloads)])
            sign = rng.choice([None, self.question(), sign and sign.opposite()])
        use = rng.choice(PAYLOADS[key.partition("_")[0]].uses).replace("@", f'state["{key}"]')
        if rng.random() < 0.15:
            name = f"helper_{len(self.functions)}"
            self.functions.append(f"def {name}(state):\n    return {use}")
            use = f"{name}(state)"
        if sign is None:
            return [f"seen = {use}"]
        leave = "return NOTHING" if self.slip() else "return ALL"
        return guarded_use(rng, use, self.asked(sign), self.asked(sign.opposite()), leave)

    def node(self, known: Known) -> _Node:
        """A new node, which reads what is known and adds to it."""
        rng, node = self.rng, _Node(f"node_{len(self.nodes)}")
        self.nodes.append(node)
        for _ in range(rng.choice([0, 1, 1, 1, 2]) if known else 0):
            node.lines += self.read(known)
        if rng.random() < 0.3:
            node.update["log"] = f'["{node.name}"]'
        if rng.random() < 0.75:
            if self.payloads and rng.random() < 0.1 + self.slip_rate / 3:
                key = rng.choice(self.payloads[-2:])
            else:
                stem = rng.choice(list(PAYLOADS))
                self.payloads.append(key := self.new_key(stem, PAYLOADS[stem].annotation))
            node.update[key] = repr(sample(key))
            known[key] = None
            if rng.random() < 0.12:
                needless = self.question()
                node.lines += [f"if {self.asked(needless)}:", "    return NOTHING"]
                known[key] = needless.opposite()
        return node

    def sign(self, key: str, writers: list[_Node], chosen_by: Predicate) -> Predicate:
        """A way to tell that an optional branch has written the key."""
        kind = self.rng.choice(["same test", "presence", "flag", "list", "count"])
        if kind in ("same test", "presence"):
            return chosen_by if kind == "same test" else words.is_present(key)
        if kind == "flag":
            mark, value = self.new_key("done", "bool"), "True"
            self.defaults[mark] = "False"
            predicate = words.is_set(mark)
        elif kind == "list":
            mark, value = self.new_key("hits", "Annotated[list, operator.add]"), '["x"]'
            predicate = words.has_items(mark)
        else:
            mark, value = self.new_key("tally", "Annotated[int, operator.add]"), "1"
            predicate = words.at_least(mark, 1)
        writer = next(node for node in writers if key in node.update)
        (self.rng.choice(self.nodes) if self.slip() else writer).update[mark] = value
        return predicate

    def route(self, source: _Node, test: str, yes: list[str], no: list[str]) -> None:
        """Sends the run from `source` to one of two lists of nodes."""
        style = self.rng.choice(["map", "list", "literal", "bare", "command", "typed command"])
        targets = list(dict.fromkeys(yes + no))
        labels = {t: f"to_{t.strip('_')}" if style == "map" else t for t in targets}
        first, second = (
            repr([labels[each] for each in side] if side[1:] else labels[side[0]])
            for side in (yes, no)
        )
        literal = f"Literal[{', '.join(map(repr, targets))}]"
        if "command" in style:
            source.goto = [f"target = {first} if {test} else {second}"]
            source.returns = f" -> Command[{literal}]" if style == "typed command" else ""
            return
        lines = self.rng.choice(
            [
                [f"return {first} if {test} else {second}"],
                [f"if {test}:", f"    return {first}", f"return {second}"],
            ]
        )
        name = f"after_{source.name}"
        returns = f" -> {literal}" if style == "literal" and len(yes + no) == 2 else ""
        self.functions.append("\n".join([f"def {name}(state: State){returns}:", *indented(lines)]))
        ends = {"map": f", { {labels[t]: t for t in targets} }", "list": f", {targets}"}
        self.wiring.append(
            f'graph.add_conditional_edges("{source.name}", {name}{ends.get(style, "")})'
        )

    def branch(self, known: Known, depth: int, length: int) -> tuple[_Node, _Node]:
        """A run of nodes and blocks: its first node and its last."""
        first = last = self.node(known)
        for _ in range(length):
            if depth and len(self.nodes) < 10 and self.rng.random() < 0.35 * depth + 0.1:
                block = self.rng.choice([self.choice] * 2 + [self.fan_out] * 3 + [self.loop])
                last = block(last, known, depth - 1)
            else:
                self.edge(last, last := self.node(known))
        return first, last

    def choice(self, source: _Node, known: Known, depth: int) -> _Node:
        rng, asked = self.rng, self.question()
        if rng.random() < 0.3:  # The node decides, and the router reads its verdict.
            verdict = self.new_key("verdict", "str")
            source.update[verdict] = f'"pass" if {self.asked(asked)} else "fail"'
            self.defaults[verdict] = "None"
            asked = words.equals(verdict, "pass")
        arms, before = [], dict(known)
        for side in [asked, asked.opposite()][: rng.choice([1, 2, 2])]:
            inside, start = dict(before), len(self.nodes)
            arms.append(self.branch(inside, depth, rng.choice([0, 0, 1])))
            for key in [key for key in inside if key not in before]:
                if inside[key] is not None:
                    known[key] = words.is_present(key)
                else:
                    known[key] = None if key in known else self.sign(key, self.nodes[start:], side)
        merge = self.node(known)
        other = arms[1][0].name if arms[1:] else rng.choice([merge.name] * 4 + ["__end__"])
        self.route(source, self.asked(asked), [arms[0][0].name], [other])
        for _, last in arms:
            self.edge(last, merge)
        return merge

    def fan_out(self, source: _Node, known: Known, depth: int) -> _Node:
        rng, before, arms = self.rng, dict(known), []
        waits = "edges" if self.slip() else rng.choice(["join", "join", "defer", "even"])
        shared = rng.choice([0, 1])
        for _ in range(rng.choice([2, 2, 3])):
            inside = dict(before)
            length = shared if waits == "even" else rng.choice([0, 0, 1, 2])
            arms.append(self.branch(inside, 0 if waits == "even" else depth, length))
            known |= {key: sign for key, sign in inside.items() if key not in before}
        merge = self.node(known)
        merge.deferred = waits == "defer"
        firsts = [first.name for first, _ in arms]
        if rng.random() < 0.3:
            fewer = firsts[:-1] if self.slip() or waits == "join" else firsts[::-1]
            self.route(source, self.asked(self.question()), firsts, fewer)
        else:
            for first, _ in arms:
                self.edge(source, first)
        if waits == "join":
            lasts = [last.name for _, last in arms]
            self.wiring.append(f'graph.add_edge({lasts}, "{merge.name}")')
        else:
            for _, last in arms:
                self.edge(last, merge)
        return merge

    def loop(self, source: _Node, known: Known, depth: int) -> _Node:
        rng = self.rng
        first, last = self.branch(known, depth, rng.choice([0, 1, 1]))
        self.edge(source, first)
        self.edge(last, tail := self.node(known))
        if rng.random() < 0.5:
            rounds = self.new_key("rounds", "Annotated[int, operator.add]")
            tail.update[rounds] = "1"
        else:
            rounds = self.new_key("rounds", "int")
            self.defaults[rounds] = "0"
            tail.update[rounds] = f'state.get("{rounds}", 0) + 1'
        if late := [key for key in tail.update if key in known]:  # Known from the second round on.
            sign = words.at_least(rounds, 1)
            first.lines += self.read({late[0]: sign})
        after = self.node(known)
        again = self.asked(words.at_least(rounds, rng.randint(1, 3)).opposite())
        if rng.random() < 0.3:
            again += f" and {self.asked(self.question())}"
        self.route(tail, again, [first.name], [after.name])
        return after

    def source(self) -> str:
        first, last = self.branch({}, 2, self.rng.choice([2, 2, 3]))
        added = self.rng.sample(self.nodes, len(self.nodes))
        builder = [
            "graph = StateGraph(State)",
            *(f"graph.add_node({node.name}{', defer=True' * node.deferred})" for node in added),
            f'graph.add_edge(START, "{first.name}")',
            *self.wiring,
            f'graph.add_edge("{last.name}", END)',
            "return graph",
        ]
        fields = [f"{key}: {annotation}" for key, annotation in self.schema.items()]
        parts = [
            f'{_HEADER}\n\nOPTIONS = {{"initial_state_keys": {self.inputs}}}',
            "\n".join(["class State(TypedDict):", *indented(fields)]),
            *(node.source() for node in self.nodes),
            *self.functions,
            "\n".join(["def builder():", *indented(builder)]),
        ]
        return "\n\n\n".join(parts) + "\n"


def generate(seed: int) -> str:
    """A module with `builder()`, and `OPTIONS` for `check`. `after_x` is the router of node `x`."""
    return _Graph(seed).source()
