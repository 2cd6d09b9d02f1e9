"""Makes a program as small as it can be while the judge still says the same of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tests.fuzzing.programs import Program
from tests.fuzzing.syntax import Tree, holes

Grammar = dict[str, list[str]]
_IF = "if <Test>:\n    <Block>"


def shrink(program: Program, still_shows: Callable[[Program], bool]) -> Program:
    grammar, tried = program.hazard.grammar(), {program.tree}
    while True:
        for tree in _simpler(program.tree, grammar):
            if tree not in tried:
                tried.add(tree)
                if still_shows(smaller := replace(program, tree=tree)):
                    program = smaller
                    break
        else:
            return program


def _simplest(sort: str, grammar: Grammar) -> Tree:
    first = grammar[sort][0]
    return Tree(sort, first, tuple(_simplest(inner, grammar) for inner in holes(first)))


def _simpler(tree: Tree, grammar: Grammar) -> Iterator[Tree]:
    """Trees with one part replaced by a part of itself, or by the simplest of its sort."""
    if tree == _simplest(tree.sort, grammar):
        return
    yield _simplest(tree.sort, grammar)
    _, *parts = tree.walk()
    yield from (part for part in parts if part.sort == tree.sort)
    if holes(tree.production):
        plain = [each for each in grammar[tree.sort][:2] if not holes(each)]
        yield from (Tree(tree.sort, each) for each in plain)
    if tree.sort == "Test":
        for part in (part for child in tree.children for part in [*child.walk()][1:]):
            if part.sort in ("Int", "Text", "List", "Dict"):
                yield from (Tree("Test", f"(<{part.sort}> {op} ?)", (part,)) for op in ("==", "!="))
    if tree.sort == "Block" and tree.production not in (_IF, "<Step>"):
        step = Tree("Block", "<Step>", (next(part for part in parts if part.sort == "Step"),))
        yield from (Tree("Block", _IF, (part, step)) for part in parts if part.sort == "Test")
    if tree.sort == "Evaluate":
        yield Tree(tree.sort, grammar[tree.sort][0], tree.children)
    for index, child in enumerate(tree.children):
        yield from (tree.with_child(index, simpler) for simpler in _simpler(child, grammar))
