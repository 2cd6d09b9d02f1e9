"""What the methods of a pydantic model do."""

from burr_validate.interpreter import access, values
from burr_validate.interpreter.iteration import exact_items
from burr_validate.interpreter.libraries import constructors, containers, hints
from burr_validate.interpreter.libraries.pydantic.classes import (
    MODEL,
    is_root_model,
    model_fields,
)
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.models import Rows
from burr_validate.interpreter.records import Record
from burr_validate.terms import algebra
from burr_validate.terms.functions import PureFunction
from burr_validate.terms.logic import all_of, choose, spread
from burr_validate.terms.shapes import FILLED_TEXT, Shape, own_attributes
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, FALSE, LOST, NONE, TRUE, Term, const, lost, sequence
from burr_validate.terms.unknowns import is_left_out, is_unknown, shape_of, unknown

_DUMPED = Shape(dict, filled=True)
_UNNAMED = Record("dict", open=TRUE)


class _FromOutside(PureFunction):
    """Whether a value is one that a caller or unread code gave, and not a model's own dump."""

    def __call__(self, *values: object) -> bool:
        return False

    def simplify(self, args: tuple[Term, ...]) -> Term | None:
        value = args[0]
        if value.keys and value.op != "call":
            return None
        return const(is_unknown(value) and value.flags != LOST and not shape_of(value).filled)


_FROM_OUTSIDE = _FromOutside()


def _validate(m: Interpreter, call: Call) -> Term | None:
    cls = call.args[0].held
    if len(call.args) != 2 or model_fields(cls) is None or is_root_model(cls):
        return None
    data = call.args[1]
    given = values.record_of(m, data)
    if given is not None:
        return data if given.cls is cls else constructors.from_fields(m, cls, given, call)
    values.needs_value(m, data, call.node, "validates it", ValueError)
    access.may_raise(m)
    data = values.freeze(m, data)
    is_reply = constructors.is_reply(data)
    instance = constructors.from_fields(m, cls, _UNNAMED, call, is_reply or data.op == "key")
    record = values.record_of(m, instance)
    if record is not None and not is_reply and data.op == "key":
        # What the state holds may leave a field out only if it came from outside.
        outside = algebra.pure(_FROM_OUTSIDE, (data,), bool)
        optional = {
            name: choose(all_of((outside, value.args[0])), NONE, value.args[2])
            for name, value in record.entries.items()
            if value.op == "ite" and is_left_out(value.args[0])
        }
        m.heap[instance.tag] = record._replace(entries={**record.entries, **optional})
    return instance


def _adapt(m: Interpreter, call: Call) -> Term | None:
    """What a live `TypeAdapter` makes of data from outside."""
    annotation = own_attributes(call.args[0].held).get("_type")
    if len(call.args) != 2 or not constructors.is_reply(values.freeze(m, call.args[1])):
        return None
    access.may_raise(m)
    return values.thaw(m, unknown(hints.shape_for(annotation, True), Origin.REPLY, source(m, call)))


def _dump(m: Interpreter, call: Call) -> Term | None:
    """The fields that `model_dump` gives with these options."""
    model = values.record_of(m, values.thaw(m, call.args[0]))
    if model is None or model.cls is None:
        return None
    if model.view is not None:  # It reads what the body has assigned to the state.
        m.findings.read_back.update(model.entries)
    if is_root_model(model.cls) or _dumps_its_own_way(model.cls):
        return lost()
    is_json = call.get(None, "mode") == const("json")
    entries = {name: _dumped(m, value, is_json, call) for name, value in model.entries.items()}
    record = model._replace(style="dict", cls=None, entries=entries)
    infos = (model_fields(model.cls) or {}).values()
    for option, value in call.keywords.entries.items():
        names = [each.tag for each in exact_items(m, value) or () if each.op == "const"]
        if option == "exclude" and names and values.record_of(m, value) is None:
            record = record.written(dict.fromkeys(names, ABSENT), None)
        elif option == "include" and names:
            record = record._replace(entries={n: record.value(n) for n in names}, shared=FALSE)
        elif option == "exclude_none" and value is TRUE and record.closed:
            fields = record.entries.items()
            entries = {n: choose(algebra.identical(v, NONE), ABSENT, v) for n, v in fields}
            record = record._replace(entries=entries)
        elif option != "mode" and value is not FALSE:
            if option != "by_alias" or any(f.serialization_alias for f in infos):
                return m.allocate(_UNNAMED)
    return m.allocate(record)


def _dumps_its_own_way(cls: type) -> bool:
    decorators = getattr(cls, "__pydantic_decorators__")
    own = decorators.model_serializers, decorators.field_serializers, decorators.computed_fields
    return any(own)


def _dumped(m: Interpreter, value: Term, is_json: bool, call: Call) -> Term:
    """A model inside a model becomes a dict too."""

    def plain(each: Term) -> Term:
        record, now = values.record_of(m, each), values.content(m, each)
        if record is not None and record.style == "model" and not is_json:
            return _dump(m, Call([each], NO_KEYWORDS, call.node)) or lost()
        if (record is not None and record.style == "model") or now.op == "object":
            return lost(dict)
        if now.op == "list":
            return m.allocate(sequence("list", tuple(spread(item, plain) for item in now.args)))
        shape = shape_of(now)
        if shape.attributes:
            return unknown(_DUMPED) if not shape.nullable else lost()
        if shape.item is not None and shape.item.attributes:
            return algebra.each(now, unknown(_DUMPED))
        if containers.holds_object(m, each):
            return lost(now.kind)
        if is_json and now.op == "const" and now.kind not in (str, int, float, bool, type(None)):
            return algebra.attribute(now, "value") if hasattr(now.tag, "_value_") else lost(str)
        return each

    return spread(value, plain)


def _copy(m: Interpreter, call: Call) -> Term | None:
    update = call.keywords.entries.get("update", NONE)
    changes = NO_KEYWORDS if update is NONE else values.as_mapping(m, update, call.node)
    return containers.replaced(m, call.args[0], changes, call)


def _as_json(m: Interpreter, call: Call) -> Term:
    return unknown(FILLED_TEXT)


MODELS: Rows = {
    f"{MODEL}.{name}": model
    for names, model in (
        ("model_validate model_validate_json parse_obj parse_raw", _validate),
        ("model_dump dict", _dump),
        ("model_copy copy", _copy),
        ("model_dump_json json", _as_json),
    )
    for name in names.split()
} | {f"pydantic.type_adapter:TypeAdapter.validate_{kind}": _adapt for kind in ("json", "python")}
