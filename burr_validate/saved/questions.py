"""A step that pauses several times is given its answers by their order alone."""

import ast
import hashlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from burr_validate.model.saved import Question, SavedRun
from burr_validate.model.workflow import Step, Workflow
from burr_validate.project.files import Sources, Unreadable
from burr_validate.project.versions import FunctionNode
from burr_validate.saved.causes import Stranding, Why, stranding

_Blocks = tuple[tuple[ast.AST, str], ...]  # Around a call, those that may not run just once.
_REPEATS = (
    ast.For,
    ast.AsyncFor,
    ast.While,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)
_CHOOSES = ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.ExceptHandler, ast.match_case


class Asking(NamedTuple):
    """One call that pauses, and how many answers the step can have been given by then."""

    text: ast.expr
    fewest: int
    most: float


def asked_in(step: Step, sources: Sources) -> list[Asking]:
    """What the function that holds the step's first pause asks, in the order of its text."""
    try:
        file = sources.file(step.interrupt.file) if step.interrupt else None
    except Unreadable:
        return []
    for function in reversed([*ast.walk(file.tree)]) if file else ():
        if file and isinstance(function, FunctionNode):
            calls = sorted(_calls(function, ()), key=lambda each: file.locate(each[0]))
            for first in (call for call, _ in calls if file.locate(call) == step.interrupt):
                alike = [each for each in calls if ast.dump(each[0].func) == ast.dump(first.func)]
                lines = range(function.lineno, (function.end_lineno or 0) + 1)
                home, here = step.location, file.locate(first)
                return _counted(alike, bool(home and home.file == here.file and home.line in lines))
    return []


def _calls(node: ast.AST, around: _Blocks) -> Iterator[tuple[ast.Call, _Blocks]]:
    if isinstance(node, ast.Call) and node.args:
        yield node, around
    for name, part in ast.iter_fields(node):
        is_block = isinstance(node, _REPEATS) or (isinstance(node, _CHOOSES) and name != "test")
        for each in part if isinstance(part, list) else [part]:
            if isinstance(each, ast.AST):
                yield from _calls(each, (*around, (node, name)) if is_block else around)


def _counted(calls: list[tuple[ast.Call, _Blocks]], is_own: bool) -> list[Asking]:
    """A loop, or the step that calls this helper, may have asked any number of questions."""
    found, is_bounded = [], is_own
    for number, (call, blocks) in enumerate(calls):
        is_bounded &= not any(isinstance(node, _REPEATS) for node, _ in blocks)
        sure = sum(blocks[: len(earlier)] == earlier for _, earlier in calls[:number])
        found.append(Asking(call.args[0], sure, number if is_bounded else math.inf))
    return found


def digest(question: ast.expr) -> str:
    return hashlib.sha256(ast.unparse(question).encode()).hexdigest()[:12]


def matches(asked: Question, node: ast.expr) -> bool | None:
    """Whether the source asks this question. None if its text does not tell."""
    return asked.digest == digest(node) if asked.digest else _matches(asked.value, node)


def _matches(value: Any, node: ast.expr | None) -> bool | None:
    if isinstance(node, ast.Constant):
        return type(value) is type(node.value) and bool(value == node.value)
    if isinstance(node, ast.JoinedStr):
        pieces = [str(each.value) for each in node.values if isinstance(each, ast.Constant)]
        return type(value) is str and all(piece in value for piece in pieces)
    if isinstance(node, ast.Dict) and all(isinstance(each, ast.Constant) for each in node.keys):
        fields = dict(zip((getattr(each, "value") for each in node.keys), node.values))
        if type(value) is not dict or value.keys() != fields.keys():
            return False
        return all(_matches(value[name], part) is not False for name, part in fields.items())
    return None


def reordered(workflow: Workflow, run: SavedRun, sources: Sources) -> Iterator[Stranding]:
    pausing = [step for name in run.place.at if (step := workflow.steps[name]).interrupt]
    for step in pausing if len(pausing) == 1 else ():
        calls = asked_in(step, sources)
        for asked in run.questions:
            in_turn = (each for each in calls if each.fewest <= asked.number <= each.most)
            same = [each for each in calls if matches(asked, each.text)]
            if same and all(matches(asked, each.text) is False for each in in_turn):
                cause = f"`{step.name}` now asks another question first, which gets its answer"
                fix = "ask the new question after the old ones, or in a node of its own"
                if asked.number > same[0].most:
                    cause = (
                        f"`{step.name}` now asks one question fewer, and the next gets its answer"
                    )
                    fix = "keep the old question until these runs have ended"
                yield stranding(Why.QUESTION, step.name, cause, fix, span=step.interrupt)
                return
