"""Notes where a setting decides which way a body goes.

A setting is a known value that a module, an object or a factory holds. Today's value may show a
failure. Another run may have another, so it never shows that a branch is dead.
"""

import ast

from burr_validate.interpreter.machine import Interpreter
from burr_validate.terms.term import Term, is_ground


def note(m: Interpreter, value: Term, is_own: bool) -> None:
    """The body has taken this value from outside. If `is_own`, no module holds it."""
    if is_ground(value):
        m.settings.reads += 1
        m.settings.values[value] = is_own or m.settings.values.get(value, False)


def after_test(m: Interpreter, test: ast.expr, reads_before: int) -> None:
    """The test had a known answer. It may have read a setting, or a variable that holds one."""
    held = (m.frame.variables.get(each.id) for each in ast.walk(test) if type(each) is ast.Name)
    is_flag = (
        each in m.settings.values or each.op == "const" and each.kind is bool
        for each in held
        if each
    )
    if m.settings.reads > reads_before or any(is_flag):
        decides(m)


def decides(m: Interpreter) -> None:
    """With other settings, the running function may give any label that it names."""
    function, labels = m.frame.function, m.findings.other_labels
    if m.frame.node in m.settings.deciders:
        return
    m.settings.deciders.add(m.frame.node)
    m.findings.is_configured = True
    for node in ast.walk(m.frame.node or ast.Pass()):
        named = function.__globals__.get(node.id) if function and type(node) is ast.Name else None
        if type(label := node.value if type(node) is ast.Constant else named) is str:
            labels.add(label)
