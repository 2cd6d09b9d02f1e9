"""A step that pauses several times is given its answers by their order alone."""

import ast
import hashlib
from collections.abc import Iterator
from typing import Any

from burr_validate.model.saved import Question, SavedRun
from burr_validate.model.workflow import Step, Workflow
from burr_validate.saved.causes import Stranding, Why, stranding
from burr_validate.syntax.files import Sources, Unreadable


def asked_in(step: Step, sources: Sources) -> list[ast.expr]:
    """What the function that holds the step's first pause asks, in the order of its text."""
    try:
        file = sources.file(step.interrupt.file) if step.interrupt else None
    except Unreadable:
        return []
    for function in reversed([*ast.walk(file.tree)]) if file else ():
        if file and isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            for first in (call for call in calls if file.locate(call) == step.interrupt):
                alike = (call for call in calls if ast.dump(call.func) == ast.dump(first.func))
                return [call.args[0] for call in sorted(alike, key=file.locate) if call.args]
    return []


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
        nodes = asked_in(step, sources)
        for asked in run.questions:
            if asked.number < len(nodes) and matches(asked, nodes[asked.number]) is False:
                if any(matches(asked, node) for node in nodes):
                    cause = f"`{step.name}` now asks another question first, which gets its answer"
                    fix = "ask the new question after the old ones, or in a node of its own"
                    yield stranding(Why.QUESTION, step.name, cause, fix, span=step.interrupt)
                    return
