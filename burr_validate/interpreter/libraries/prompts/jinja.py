"""Jinja's environments and templates. Jinja itself parses each text; none is ever rendered."""

import ast
from collections.abc import Iterable
from typing import Any

from burr_validate.interpreter import opaque, values
from burr_validate.interpreter.libraries import containers
from burr_validate.interpreter.libraries.introspection import (
    imported,
    inherits,
    is_class,
    is_installed,
)
from burr_validate.interpreter.libraries.prompts import variables
from burr_validate.interpreter.libraries.prompts.jinja_rendering import Rendering, loaded_source
from burr_validate.interpreter.libraries.prompts.texts import GAP, text_of
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter, Modelled
from burr_validate.interpreter.models import Rows, methods
from burr_validate.interpreter.records import Record
from burr_validate.terms.shapes import Shape, own_attributes
from burr_validate.terms.term import Term, live
from burr_validate.terms.texts import TEMPLATE_SOURCE
from burr_validate.terms.unknowns import unknown

_ENVIRONMENT = "jinja2.environment:Environment"
_TEMPLATE = "jinja2.environment:Template"
_RENDERS = "render render_async"
_NO_EFFECT = ("autoescape", "bytecode_cache", "finalize")  # On which variables are needed.


class ParsedTemplate(Modelled):
    """A template that the body makes."""

    def __init__(self, environment: Any, text: str, tree: Any, names: Iterable[str] = ()) -> None:
        self._environment, self._text, self._tree = environment, text, tree
        self._globals = {*environment.globals, *names}

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name not in _RENDERS.split() or not call.complete:
            return None
        given = containers.merged_arguments(m, NO_KEYWORDS, call)
        if values.carries_state(m, given.entries.values()):
            opaque.escape(m, Call([], given._replace(view=None), call.node))
        self.fill(m, given, call.node)
        return unknown(Shape(str), source=source(m, call))

    def fill(self, m: Interpreter, given: Record, at: ast.AST | None) -> None:
        rendering = Rendering(m, self._environment, given, at, self._globals)
        rendering.template(self._tree)
        variables.left_as_text(m, given, rendering.names, self._text, at)


def parsed(
    m: Interpreter, environment: Any, text: str, at: ast.AST | None, names: Iterable[str] = ()
) -> ParsedTemplate | None:
    """None if the text is not known, or if parsing it would run the user's code."""
    classes = map(type, (environment, *own_attributes(environment)["extensions"].values()))
    has_more_globals = m.frame.file and "globals" in m.frame.file.volatility.mutated
    if text == GAP or has_more_globals or not all(map(is_installed, classes)):
        return None
    try:
        return ParsedTemplate(environment, text, environment.parse(text), names)
    except imported("jinja2.exceptions:TemplateSyntaxError") as error:
        why = f"{error.message.rstrip('.')}, in its line {error.lineno}"
        variables.unparsable(m, text, why, at, type(error), "mend the Jinja syntax on that line")
        return None


def _plain(m: Interpreter, value: Term) -> Any:
    """An option of an environment or a loader. Raises a ValueError if it is not known."""
    value = values.freeze(m, value)
    if value.op in ("list", "tuple"):
        return [_plain(m, each) for each in value.args]
    if value.op == "dict":
        return {name: _plain(m, each) for name, each in value.fields.items()}
    held = value.held if is_class(value.held) else type(value.held)
    if value.op != "const" and not (held.__module__.startswith("jinja2.") and is_installed(held)):
        raise ValueError
    return value.tag if value.op == "const" else value.held


def _made(m: Interpreter, cls: Any, call: Call) -> Any:
    if not (call.complete and call.keywords.closed):
        return None
    named = {name: v for name, v in call.keywords.entries.items() if name not in _NO_EFFECT}
    try:
        return cls(*(_plain(m, v) for v in call.args), **{n: _plain(m, named[n]) for n in named})
    except (ValueError, TypeError):
        return None


def _make(m: Interpreter, call: Call) -> Term | None:
    """An environment or a loader. Extensions, and packages to load from, would be imported."""
    if "extensions" in call.keywords.entries:
        return None
    made = _made(m, call.callee, call)
    return None if made is None else live(made)


def _template(m: Interpreter, call: Call) -> Term | None:
    text = call.get(0, "source")
    if text is None or len(call.args) > 1:
        return None
    options = {name: v for name, v in call.keywords.entries.items() if name != "source"}
    made = _make(
        m, Call([], call.keywords._replace(entries=options), callee=imported(_ENVIRONMENT))
    )
    if made is None:
        return None
    return m.each_case(text, lambda each: _from_text(m, made.held, text_of(m, each), call))


def _from_text(m: Interpreter, environment: Any, text: str, call: Call) -> Term:
    template = parsed(m, environment, text, call.node)
    return live(template) if template else opaque.call_unread(m, None, call)


def _from_environment(m: Interpreter, call: Call) -> Term | None:
    environment, is_text = call.args[0].held, call.callee.__name__ == "from_string"
    if len(call.values()) != 2 or environment is None:
        return None

    def made(given: Term) -> Term:
        text = text_of(m, given)
        return _from_text(
            m, environment, text if is_text else loaded_source(environment, text), call
        )

    return m.each_case(call.values()[1], made)


def _render(m: Interpreter, call: Call) -> Term | None:
    fields = own_attributes(call.args[0].held)
    environment, text = fields.get("environment"), fields.get(TEMPLATE_SOURCE)
    if not inherits(type(environment), _ENVIRONMENT):
        return None
    text = text if type(text) is str else loaded_source(environment, fields["name"] or GAP)
    template = parsed(m, environment, text, call.node, fields["globals"])
    return template.method(m, "render", call._replace(args=call.args[1:])) if template else None


MODELS: Rows = {
    _TEMPLATE: _template,
    _ENVIRONMENT: _make,
    "jinja2.sandbox:SandboxedEnvironment": _make,
    "jinja2.loaders:DictLoader": _make,
    "jinja2.loaders:FileSystemLoader": _make,
    f"{_ENVIRONMENT}.from_string": _from_environment,
    f"{_ENVIRONMENT}.get_template": _from_environment,
    **methods(_TEMPLATE, _RENDERS, _render),
}
