"""Whether an error came from a stand-in that the code could not use."""

import ast
import dis
import inspect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType, ModuleType
from typing import Any

from burr_validate.loading.missing import MissingResource, StandInLog
from burr_validate.loading.node_paths import NodePath, node_path_at
from burr_validate.project.chains import changed_by, closure, header, names_in, within
from burr_validate.terms.stand_in import MARK, is_stand_in

_DEEPEST = 3
_WIDEST = 40
_CONTAINERS = (list, tuple, set, frozenset, dict, str)


def involved(
    log: StandInLog,
    error: BaseException,
    frame: FrameType,
    node_path: NodePath,
    below: Sequence[FrameType],
) -> MissingResource | None:
    """What the stand-in was for. `below` has the frames of the libraries that `frame` called."""
    if not log.used:
        return None
    if log.cut_short and _is_not_set_up(error):
        return log.cut_short
    node = node_path.node
    operands: list[ast.AST] = [node]
    if node_path.is_guard:
        operands += [part for branch in node_path.branches for part in header(branch)]
    elif isinstance(node, ast.stmt) and (tested := header(node)):
        operands = tested
    elif not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        operands = [node_path.statement]
    elif isinstance(node, ast.Call) and not below and _is_miscalled(node, frame, error):
        return None
    values = [_value(each, frame) for operand in operands for each in _references(operand)]
    if node_path.is_guard:  # What it tests may have been worked out from one.
        names = ["self", *sources(node_path, operands)]
        values += [frame.f_locals.get(name, frame.f_globals.get(name)) for name in names]
    values += [value for each in below for value in _arguments(each)]
    depth = _DEEPEST
    # What holds a stand-in is not to blame for a key or an attribute that it lacks.
    if isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Load):
        depth = 0
    found = _search(log, values, depth) or _through_decision(log, node_path, operands)
    return found or (log.used[-1] if _speaks_of_stand_in(error) else None)


def _is_not_set_up(error: BaseException) -> bool:
    """Whether an object lacks an attribute that one of its methods sets, had that run."""
    if not isinstance(error, AttributeError):
        return False
    members = (each for cls in type(error.obj).__mro__ for each in vars(cls).values())
    steps = (step for each in members if inspect.isfunction(each) for step in dis.Bytecode(each))
    return any(step.opname == "STORE_ATTR" and step.argval == error.name for step in steps)


def empty_values(frame: FrameType, node_path: NodePath) -> list[ast.expr]:
    """Those that a guard tests, and that hold None or no text."""
    tests = [
        part
        for branch in (*node_path.branches[-1:], node_path.statement)
        for part in header(branch)
    ]
    found = [each for test in tests for each in _references(test)]
    values = (_value(each, frame, ...) for each in found)
    return [each for each, it in zip(found, values) if it is None or type(it) is str and not it]


def _references(node: ast.AST) -> Iterator[ast.expr]:
    """Its names, each with the attributes that are taken of it."""
    parts = list(within(node))
    owners = {part.value for part in parts if isinstance(part, ast.Attribute)}
    return (p for p in parts if isinstance(p, (ast.Name, ast.Attribute)) and p not in owners)


def _value(node: ast.expr, frame: FrameType, unknown: object = None) -> Any:
    if isinstance(node, ast.Name):
        return frame.f_locals.get(node.id, frame.f_globals.get(node.id, unknown))
    if not isinstance(node, ast.Attribute):
        return unknown
    owner = _value(node.value, frame, unknown)
    if is_stand_in(owner) or type(owner) in _CONTAINERS or inspect.isfunction(owner):
        return owner
    return inspect.getattr_static(owner, node.attr, unknown)


def _arguments(frame: FrameType) -> list[Any]:
    names = inspect.getargs(frame.f_code)
    return [frame.f_locals.get(name or "") for name in (*names.args, names.varargs, names.varkw)]


def _is_miscalled(call: ast.Call, frame: FrameType, error: BaseException) -> bool:
    """Python itself refused the arguments of a function, whatever their values."""
    spreads = any(isinstance(each, ast.Starred) for each in call.args)
    spreads |= any(word.arg is None for word in call.keywords)
    callee = _value(call.func, frame)
    is_python = inspect.isfunction(callee) or (
        isinstance(callee, type) and inspect.isfunction(inspect.getattr_static(callee, "__init__"))
    )
    return type(error) is TypeError and is_python and not spreads


def _search(log: StandInLog, values: Iterable[Any], depth: int) -> MissingResource | None:
    level = list(values)
    for _ in range(depth + 1):
        for value in level:
            if resource := log.resource_behind(value) or (is_stand_in(value) and log.used[-1]):
                return resource
        level = [part for value in level[:500] for part in itertools.islice(_parts(value), _WIDEST)]
    return None


def _parts(value: Any) -> Iterable[Any]:
    kind = type(value)
    if issubclass(kind, dict):
        return itertools.chain.from_iterable(dict.items(value))
    if kind in (list, tuple, set, frozenset):
        return list(value)
    if issubclass(kind, type):
        return list(vars(value).values())
    if issubclass(kind, ModuleType) or not kind.__dictoffset__:
        return ()
    return list(object.__getattribute__(value, "__dict__").values())


def sources(node_path: NodePath, operands: list[ast.AST]) -> set[str]:
    """The variables in the operands, and those that they were worked out from."""
    names = names_in(operands)
    statements = [node for node in within(node_path.scope.node) if isinstance(node, ast.Assign)]
    return closure(names, ((changed_by(each), names_in([each.value])) for each in statements))


def _through_decision(
    log: StandInLog, node_path: NodePath, operands: list[ast.AST]
) -> MissingResource | None:
    """A stand-in has no items and equals nothing, so what it decides is often empty or unset."""
    scope, names = node_path.scope, sources(node_path, operands)
    for decision in reversed(log.decisions):
        is_here = decision.callers[0][0] == node_path.place.file
        other = node_path_at(decision.place, scope.project) if is_here else None
        if other and other.scope is scope:
            leads_here = other.statement in (*node_path.branches, node_path.statement)
            falls_through = (
                node_path.is_guard and scope.parent is not None and not node_path.branches
            )
            if (
                leads_here
                and node_path.is_guard
                or falls_through
                or changed_by(other.statement) & names
            ):
                return decision.resource
    return None


def _speaks_of_stand_in(error: BaseException) -> bool:
    """Code in C has no frames to look at, and names the class that it could not use."""
    text = " ".join(each for each in error.args if type(each) is str)
    return MARK in text or isinstance(error, TypeError) and "Stub" in text
