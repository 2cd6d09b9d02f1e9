"""Texts that are filled in: `str.format`, `%` and `string.Template`. Their fields are reads."""

import ast
import operator
import re
import string

from burr_validate.interpreter import access, opaque
from burr_validate.interpreter.iteration import exact_items
from burr_validate.interpreter.libraries.prompts import variables
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import as_mapping, freeze, needs_value, record_of
from burr_validate.terms import algebra
from burr_validate.terms.concrete import called
from burr_validate.terms.stand_in import MARK
from burr_validate.terms.term import Term, const, lost

_FIELD_PART = re.compile(r"\.([^.[]+)|\[([^\]]+)\]")
_PERCENT = re.compile(r"%(?:\(([^)]*)\))?([-#0 +]*\d*(?:\.\d+)?.)", re.DOTALL)
_CONVERSIONS = {"s": str, "r": repr, "a": ascii}


def _joined(pieces: list[Term]) -> Term:
    return algebra.compute("format", tuple(each for each in pieces if each != const("")), str)


def fill(m: Interpreter, template: str, name: str, call: Call) -> Term:
    """`str.format` or `str.format_map`."""
    named = as_mapping(m, call.args[0], call.node) if name == "format_map" else call.keywords
    if name == "format_map" and named.cls is not None:
        return opaque.call_unread(m, None, call, returns=str)
    try:
        parsed = list(string.Formatter().parse(template))
    except ValueError as error:
        variables.unparsable(m, template, error, call.node, ValueError)
        return lost(str)
    pieces, automatic = [], iter(range(len(parsed)))
    for text, field, spec, conversion in parsed:
        pieces.append(const(text))
        if field is None:
            continue
        first = re.split(r"[.[]", field, maxsplit=1)[0]
        if first and not first.isdecimal():
            value = variables.required(m, named, first, call.node)
        else:
            position = int(first) if first else next(automatic)
            is_given = position < len(call.args) - (not call.complete)
            if not is_given and call.complete and name == "format" and MARK not in template:
                why = f"fills {variables.template_name(call.node)} with no value for `{{{field}}}`"
                variables.refuse(m, why, call.node, IndexError)
            value = call.args[position] if is_given else lost()
        value = _inside(m, value, field[len(first) :], call.node)
        if conversion in _CONVERSIONS:
            value = algebra.pure(_CONVERSIONS[conversion], (freeze(m, value),), str)
        if spec:
            needs_value(m, value, call.node, "formats it")
            how = fill(m, spec, name, call) if "{" in spec else const(spec)
            value = algebra.pure(format, (freeze(m, value), how), str)
        pieces.append(freeze(m, value))
    return _joined(pieces)


def _inside(m: Interpreter, value: Term, path: str, at: ast.AST | None) -> Term:
    """What the rest of a field such as `{order[lines][0].name}` picks out."""
    for attribute, index in _FIELD_PART.findall(path):
        if attribute:
            value = access.get_attribute(m, value, attribute, at)
        else:
            value = access.get_item(m, value, const(int(index) if index.isdecimal() else index), at)
    return value


def percent(m: Interpreter, template: str, given: Term, at: ast.AST | None) -> Term:
    """`template % given`."""
    record = record_of(m, given)
    listed = iter(exact_items(m, given) or () if given.op == "tuple" else (given,))
    pieces, end = [], 0
    for match in _PERCENT.finditer(template):
        name, spec = match.groups()
        pieces.append(const(template[end : match.start()]))
        end = match.end()
        if spec == "%":
            pieces.append(const("%"))
            continue
        if name is None:
            value = next(listed, None) or lost()
        elif record is not None:
            value = variables.required(m, record, name, at)
        else:
            value = access.get_item(m, given, const(name), at)
        if spec[-1] not in _CONVERSIONS:
            needs_value(m, value, at, "formats it")
        pieces.append(algebra.pure(_percent, (const(f"%{spec}"), freeze(m, value)), str))
    return _joined([*pieces, const(template[end:])])


def _percent(spec: str, value: object) -> str:
    return called(operator.mod, [spec, (value,)])  # type: ignore[no-any-return]


def substitute(
    m: Interpreter, template: string.Template, fields: Record, at: ast.AST | None
) -> Term:
    """`Template.substitute`."""
    pieces, end = [], 0
    for match in template.pattern.finditer(template.template):
        name = match["named"] or match["braced"]
        if match["invalid"] is not None:
            why = f"`{template.template[match.start() :].split()[0][:20]}` is no placeholder"
            fix = "write `$$` for a dollar sign"
            variables.unparsable(m, template.template, why, at, ValueError, fix)
        pieces.append(const(template.template[end : match.start()]))
        pieces.append(freeze(m, variables.required(m, fields, name, at)) if name else const("$"))
        end = match.end()
    return _joined([*pieces, const(template.template[end:])])
