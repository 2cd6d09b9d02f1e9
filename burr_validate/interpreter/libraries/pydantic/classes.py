"""What a pydantic model's class says about its instances."""

from typing import Any, NamedTuple

from burr_validate.interpreter.libraries.introspection import (
    class_attribute,
    imported,
    inherits,
    is_class,
)

MODEL = "pydantic.main:BaseModel"
# Methods of every model that change nothing. They serve where the class of a value is not known.
QUERIES = frozenset("dict json model_copy model_dump model_dump_json".split())


class Constraints(NamedTuple):
    """What `Field(ge=1)` and its kin demand."""

    low: float | None = None
    high: float | None = None
    filled: bool = False
    others: bool = False  # There are demands that these do not express.


def is_model(cls: Any) -> bool:
    return inherits(cls, MODEL)


def stock(name: str) -> Any:
    """A method as `BaseModel` defines it."""
    return imported(f"{MODEL}.{name}")


def is_root_model(cls: Any) -> bool:
    return is_model(cls) and class_attribute(cls, "__pydantic_root_model__") is True


def model_fields(cls: Any) -> dict[str, Any] | None:
    """The `FieldInfo` of each field of a model, or of a dataclass that pydantic checks."""
    fields = class_attribute(cls, "__pydantic_fields__") if is_class(cls) else None
    return fields if type(fields) is dict else None


def setting(cls: type, name: str) -> Any:
    config = class_attribute(cls, "model_config")
    return config.get(name) if type(config) is dict else None


def takes_other_fields(cls: type) -> bool:
    """Whether an instance may have attributes that the class does not name."""
    is_stock = class_attribute(cls, "__getattr__") is stock("__getattr__")
    return not is_stock or setting(cls, "extra") == "allow"


def validated_fields(cls: Any) -> set[str]:
    """The fields whose values the user's validators may replace. "*" stands for all."""
    fields = model_fields(cls)
    if fields is None:
        return set()
    decorators = class_attribute(cls, "__pydantic_decorators__")
    names = {"*"} if decorators.model_validators or decorators.root_validators else set()
    for each in [*decorators.field_validators.values(), *decorators.validators.values()]:
        names.update(each.info.fields)
    return names | {n for n, f in fields.items() if any(hasattr(e, "func") for e in f.metadata)}


def aliases(cls: type) -> dict[str, str]:
    """The field that each other name stands for in a constructor."""
    fields = (model_fields(cls) or {}).items()
    return {f.validation_alias: name for name, f in fields if type(f.validation_alias) is str}


def limits(field: Any, is_whole: bool) -> Constraints:
    """`is_whole` says that the field is a whole number, so that an open bound has a last value."""
    found = Constraints()
    for each in field.metadata:
        named = {n: getattr(each, n, None) for n in ("ge", "gt", "le", "lt", "min_length")}
        name, value = next(((n, v) for n, v in named.items() if v is not None), ("", None))
        if not isinstance(value, (int, float)):
            found = found._replace(others=True)
        elif name == "min_length":
            found = found._replace(filled=value > 0, others=found.others or value > 1)
        elif name in ("ge", "gt"):
            found = found._replace(low=value + (is_whole and name == "gt"))
        else:
            found = found._replace(high=value - (is_whole and name == "lt"))
    return found
