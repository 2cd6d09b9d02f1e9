"""State that is a pydantic model or a dataclass: LangGraph builds it anew for each function.

The user's own validators run each time, so they are read, and a field is what they make of it.
"""

import dataclasses
from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple

from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Overlay,
    Record,
    View,
    attempt,
    class_function,
    field_defaults,
    freeze,
    innermost,
    model_view,
    record_of,
    shadow,
)
from burr_validate.model.workflow import Cause, Fault, Hazard
from burr_validate.project.files import Sources, Unreadable, library_of
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.logic import choose, negate
from burr_validate.terms.term import ABSENT, FALSE, TRUE, Term, key, live, lost, symbol

_LARGEST_FIELD = 60


class Construction(NamedTuple):
    view: View
    hazards: list[Hazard]  # Those of required fields have no location.


def construction(schema: Any, sources: Sources) -> Construction:
    defaults = field_defaults(schema) or {}
    if dataclasses.is_dataclass(schema):  # A field that is no argument is set by the class itself.
        unset = [f.name for f in dataclasses.fields(schema) if not f.init]
        defaults = {**defaults, **{name: shadow(defaults[name], lost()) for name in unset}}
    hooks = _Hooks(schema, Execution(sources, Overlay()))
    if not hooks.any:
        view = model_view(schema)
        late = {n: v for n, v in defaults.items() if v.op == "lost" and n not in view.special}
        required = [_required(n, key(n)) for n, value in defaults.items() if value is ABSENT]
        return Construction(view._replace(special={**view.special, **late}), required)
    fields: dict[str, Term] = {}
    findings = hooks.execution.findings
    if attempt(lambda: fields.update(hooks.build(defaults))) or findings.gaps:
        return Construction(View(frozenset(defaults), {name: lost() for name in defaults}), [])
    special = {
        name: lost(value.kind) if value.size > _LARGEST_FIELD else value
        for name, value in fields.items()
        if value != key(name)
    }
    return Construction(View(frozenset(defaults), special), findings.hazards)


def _required(name: str, value: Term) -> Hazard:
    detail = "its model requires it"
    return Hazard(Fault.ABSENT_READ, name, (is_absent(value),), None, detail, Cause.ENTRY)


def _is_users(function: Any) -> bool:
    return type(function) is FunctionType and not library_of(function.__code__.co_filename)


class _Hooks:
    """The user's functions that run while an instance is built."""

    def __init__(self, schema: Any, execution: Execution) -> None:
        self.execution = execution
        self._schema = schema
        decorators = getattr(schema, "__pydantic_decorators__", None)
        self._whole = list(decorators.model_validators.values()) if decorators else []
        self._single = list(decorators.field_validators.values()) if decorators else []
        self._is_dated = bool(decorators and (decorators.validators or decorators.root_validators))
        hooks = (class_function(schema, name) for name in ("__post_init__", "model_post_init"))
        self._last = [hook for hook in map(innermost, hooks) if _is_users(hook)]
        fields = getattr(schema, "__pydantic_fields__", {})
        self._annotated = {
            name: [each.func for each in field.metadata if hasattr(each, "func")]
            for name, field in fields.items()
        }
        self.any = bool(self._whole or self._single or self._last or self._is_dated) or any(
            self._annotated.values()
        )

    def build(self, defaults: dict[str, Term]) -> dict[str, Term]:
        m = self.execution
        if self._is_dated or any(each.info.mode == "wrap" for each in self._whole):
            raise Unreadable("its validators are of a kind that is not read")
        given = m.allocate(Record("dict", {}, View(frozenset(defaults)), TRUE))
        for each in reversed(self._whole):
            if each.info.mode == "before":
                given = self._call(each.func, given)
        data = record_of(m, given)
        if data is None or data.open is not FALSE:
            raise Unreadable("a validator gives keys that cannot be named")
        fields = {}
        for name, default in defaults.items():
            value = freeze(m, data.value(name))
            if default is ABSENT and is_absent(value) is not FALSE:
                m.findings.hazards.append(_required(name, value))
            fields[name] = self._validated(name, value, default)
        instance = m.allocate(Record("model", fields, cls=self._schema))
        for hook in self._last:
            self._call(hook, instance)
        for each in self._whole:
            if each.info.mode == "after":
                self._call(each.func, instance)
        built = record_of(m, instance)
        assert built is not None
        return {name: freeze(m, built.value(name)) for name in defaults}

    def _validated(self, name: str, value: Term, default: Term) -> Term:
        """A default is not validated."""
        m, functions = self.execution, list(self._validators(name))

        def validate() -> Term:
            result = value
            for function in functions:
                result = freeze(m, self._call(function, result)) if function else lost()
            return result

        if not functions:
            return shadow(value, default)
        before = m.findings.extent()
        result = m.branch(negate(is_absent(value)), validate, lambda: default)
        m.findings.forget_hazards(before)  # To refuse a value is what a validator is for.
        return choose(is_absent(value), default, result)

    def _validators(self, name: str) -> Iterator[Any]:
        """In the order in which they run. None stands for one that is not read."""
        own = [each for each in self._single if {name, "*"} & {*each.info.fields}]
        yield from (each.func for each in reversed(own) if each.info.mode == "before")
        yield from (None for _ in self._annotated.get(name, ()))
        for each in own:
            if each.info.mode != "before":
                yield None if each.info.mode == "wrap" else each.func

    def _call(self, function: Any, *values: Term) -> Term:
        """A further parameter, such as `info`, is unknown."""
        code = getattr(innermost(function), "__code__", None)
        count = code.co_argcount - hasattr(function, "__self__") if code else 1
        arguments = [*values, *(symbol() for _ in range(count))][:count]
        return self.execution.invoke(live(function), Call(arguments, NO_KEYWORDS))
