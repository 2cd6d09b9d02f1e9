"""The grammar of generated bodies, and the trees that are drawn from it.

The files in grammar/ list productions under `== Sort`. `<Sort>` in a production is a hole for
another. The grammar is that of Python and its library, whatever the interpreter handles.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from random import Random

HOLE = re.compile(r"( *)<([A-Z][a-z]+)>")
STATEMENTS = ("Block", "Evaluate", "Fact")


def _productions() -> Iterator[tuple[str, list[str]]]:
    for file in sorted(Path(__file__).with_name("grammar").glob("*.txt")):
        text = re.sub(r"(?m)^#.*\n", "", file.read_text(encoding="utf-8"))
        for section in re.split(r"(?m)^== ", text)[1:]:
            sort, _, listed = section.partition("\n")
            yield sort, listed.strip().split("\n\n" if sort in STATEMENTS else "\n")


GRAMMAR = dict(_productions())


def holes(production: str) -> list[str]:
    return [sort for _, sort in HOLE.findall(production)]


@dataclass(frozen=True)
class Tree:
    sort: str
    production: str
    children: tuple["Tree", ...] = ()

    def walk(self) -> Iterator["Tree"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def with_child(self, index: int, child: "Tree") -> "Tree":
        return replace(self, children=(*self.children[:index], child, *self.children[index + 1 :]))

    def text(self, evaluate: Callable[[str], object]) -> str:
        numbers = count(1)

        def written(tree: Tree, outer: int) -> str:
            number = next(numbers) if "$" in tree.production else 0
            parts = [written(child, number) for child in tree.children]
            text = re.sub(r"(?<=\w)\$", str(number), tree.production)
            text = text.replace("fact@", f"fact{outer}")
            if text.endswith(" ?)"):
                text = f"{text[:-2]}{evaluate(parts[0])!r})"
            return HOLE.sub(lambda hole: textwrap.indent(parts.pop(0), hole[1]), text)

        return written(self, 0)


def draw(rng: Random, grammar: Mapping[str, list[str]], sort: str, depth: int) -> Tree:
    """A tree in which productions nest about `depth` deep. Only the first leads out of a sort."""
    choices = grammar[sort]
    if depth <= 0:
        choices = [each for each in choices if not holes(each)] or choices
        if sort in holes("".join(choices)):
            choices = choices[:1]
    production = rng.choice(choices)
    children = (
        draw(rng, grammar, inner, depth - 1 if inner == sort else _depth(rng, inner, sort, depth))
        for inner in holes(production)
    )
    return Tree(sort, production, tuple(children))


def _depth(rng: Random, sort: str, outer: str, depth: int) -> int:
    values = ("Int", "Text", "List", "Dict", "Test")
    if sort in values:
        return depth - 1 if outer in values else rng.choice([0, 1, 2, 2, 3])
    return rng.choice([0, 0, 1, 2]) if sort == "Maybe" else 1
