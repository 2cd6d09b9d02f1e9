"""Names that are not plain locals: those of enclosing functions, and globals.

A branch copies only the variables of its own frame. So a variable that another frame assigns, by
`nonlocal` or `global`, is kept in the heap.
"""

import ast
import sys
from collections.abc import Hashable

from burr_validate.interpreter import objects
from burr_validate.interpreter.frames import Frame
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.paths import SHARED
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.unimported import LateImport
from burr_validate.terms.logic import spread
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.term import ABSENT, Box, Term, leaves, live, lost, symbol


def _shared(m: Interpreter) -> Record:
    cell = m.heap[SHARED]
    assert isinstance(cell, Record)
    return cell


def _module_of(frame: Frame) -> Hashable:
    return Box(frame.function.__globals__) if frame.function else frame.file


def find(m: Interpreter, frame: Frame | None, name: str) -> Term | None:
    """The variable of this frame or of one around it."""
    while frame is not None and name not in frame.globals:
        if value := frame.variables.get(name):
            return value
        if name in frame.shared and (value := _shared(m).entries.get((frame, name))):
            return spread(value, lambda each: lost() if each is ABSENT else each)
        frame = frame.parent
    return None


def load(m: Interpreter, name: str) -> Term:
    frame = m.frame
    if frame.parent is not None or frame.shared:
        if value := find(m, frame, name):
            return value
    assigned = _shared(m).entries
    if not assigned:
        return _global(m, name)
    value = assigned.get((_module_of(frame), name)) or assigned.get((frame.function, name))
    if value and ABSENT not in leaves(value):
        return value
    earlier = _global(m, name)
    return spread(value, lambda each: earlier if each is ABSENT else each) if value else earlier


def _global(m: Interpreter, name: str) -> Term:
    value = m.overlay.free_name(m, name) or objects.load_name(m, name)
    return imported(m, value.held) if type(value.held) is LateImport else value


def imported(m: Interpreter, name: LateImport) -> Term:
    """What a dotted path gives. If its module is not imported, an unknown that keeps the path."""
    parent, _, last = name.path.rpartition(".")
    if (module := sys.modules.get(parent)) is not None and last in own_attributes(module):
        return objects.live_attribute(m, live(module), last)
    if (module := sys.modules.get(name.path)) is not None:
        return live(module)
    unknown = symbol()
    m.unimported[unknown] = name.path
    return unknown


def bind(m: Interpreter, name: str, value: Term) -> None:
    frame = m.frame
    if name not in frame.shared or frame.is_class_body:
        frame.variables[name] = value
        return
    record, owner = _shared(m), _module_of(frame) if name in frame.globals else frame
    if name in frame.nonlocals:
        outer = frame.parent
        while outer is not None and (outer, name) not in record.entries:
            outer = outer.parent
        owner = outer or frame.function
    m.heap[SHARED] = record._replace(entries={**record.entries, (owner, name): value})


def declare(m: Interpreter, node: ast.Global | ast.Nonlocal) -> None:
    frame, names = m.frame, frozenset(node.names)
    frame.shared |= names
    if isinstance(node, ast.Global):
        frame.globals |= names
    else:
        frame.nonlocals |= names


def assigned_inside(node: ast.AST) -> frozenset[str]:
    """The names that some function inside this one declares `nonlocal`."""
    names: list[str] = []
    pending = [node]
    while pending:
        statement = pending.pop()
        if isinstance(statement, ast.Nonlocal):
            names += statement.names
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            if type(inner := getattr(statement, block, None)) is list:
                pending += inner
    return frozenset(names)


def captured(m: Interpreter, node: ast.AST, frame: Frame) -> list[Term]:
    """The variables around a piece of code that it names."""
    names = dict.fromkeys(each.id for each in ast.walk(node) if type(each) is ast.Name)
    m.spend(len(names) // 4)
    return [value for name in names if (value := find(m, frame, name))]
