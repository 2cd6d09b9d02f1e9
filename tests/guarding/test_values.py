"""Which values a schema lets through, seen through a guarded Burr application."""

import dataclasses
import enum
import pickle
import threading
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    NamedTuple,
    NotRequired,
    Optional,
    Protocol,
    TypedDict,
    TypeVar,
)

import pydantic
import pytest
import typing_extensions
from burr.core import ApplicationBuilder, action
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from burr_validate import StateViolation, guard

T = TypeVar("T")


def run(schema, body, **initial):
    """The application after one step of `body`, and the violation, if there was one."""
    builder = (
        ApplicationBuilder()
        .with_actions(write=action(reads=[], writes=[])(lambda state: body(state)))
        .with_entrypoint("write")
        .with_state(**initial)
    )
    app = guard(builder, schema).build()
    try:
        app.step()
    except StateViolation as violation:
        return app, violation
    return app, None


def violation_of(schema, **values):
    app, violation = run(schema, lambda state: state.update(**values))
    for key, value in values.items():
        assert key not in app.state if violation else app.state[key] is value
    return violation


class Quote(BaseModel):
    price: float = Field(gt=0, alias="Price")
    note: str = None  # Pydantic takes a default on trust.


class Offer(Quote):
    days: int = 1


class Range(BaseModel):
    low: int
    high: int

    @model_validator(mode="after")
    def ordered(self):
        assert self.low <= self.high
        return self


class Colour(enum.Enum):
    RED = "red"


class Parsed(BaseModel):
    """Its fields hold what would not pass as input."""

    model_config = ConfigDict(use_enum_values=True)
    colour: Colour
    tags: Annotated[list[str], pydantic.BeforeValidator(lambda text: text.split(","))]
    data: pydantic.Json[list[int]]
    text: pydantic.Base64Str
    url: pydantic.HttpUrl


class Box(BaseModel, Generic[T]):
    item: T


class Source(TypedDict):
    url: str
    rank: "NotRequired[int]"


class Tree(TypedDict):
    children: list["Tree"]


class Page(TypedDict, Generic[T]):
    items: list[T]


class Cat(TypedDict):
    kind: Literal["cat"]
    lives: int


class Dog(TypedDict):
    kind: Literal["dog"]


@dataclasses.dataclass(slots=True)
class Cited:
    source: Source
    count: int = 0


@dataclasses.dataclass
class Link:
    next: Optional["Link"] = None


@dataclasses.dataclass
class Foreign:
    size: int
    client: "OnlyForTypeCheckers" = None  # noqa: F821


class Point(NamedTuple):
    x: int


class Client(Protocol):
    def ask(self): ...


def changed(instance, **fields):
    for name, value in fields.items():
        setattr(instance, name, value)
    return instance


def ring():
    link = Link()
    return changed(link, next=link)


def parsed():
    return Parsed(colour="red", tags="a,b", data="[1]", text="w6k=", url="https://example.com")


VALUES = [
    (float, [19.99, 20], ["19.99", "$19.99", None, True]),
    (int, [3], ["3", 3.0, True]),
    (bool, [True], [1, "true"]),
    (str | None, ["a", None], [b"a", 1]),
    (Annotated[float, Field(gt=0)], [1], [0, -1.5]),
    (Annotated[list[int], Field(max_length=2)], [[1, 2]], [[1, 2, 3], (1,), [1, "2"]]),
    (Literal["a", "b"], ["a"], ["c"]),
    (Colour, [Colour.RED], ["red"]),
    (datetime, [datetime(2020, 1, 1)], ["2020-01-01"]),
    (Path, [Path("a")], ["a"]),
    (Sequence[int], [[1], (1,)], [["1"], "1"]),
    (Mapping[str, int], [{"a": 1}], [{"a": "1"}]),
    (Point, [Point(1)], [Point("1")]),
    (threading.Event, [threading.Event()], ["event"]),
    (Any, [threading.Lock(), None], []),
    (Quote, [Quote(Price=1), Offer(Price=1)], [{"price": 1.0}, {"Price": 1.0}]),
    (Quote, [], [changed(Quote(Price=1), price="1"), changed(Quote(Price=1), price=-1)]),
    (Quote, [], [changed(Offer(Price=1), days="2"), Quote.model_construct()]),
    (dict[str, list[Quote]], [{"a": [Quote(Price=1)]}], [{"a": [Quote.model_construct(Price="")]}]),
    (Range, [Range(low=1, high=2)], [changed(Range(low=1, high=2), low=3)]),
    (Parsed, [parsed()], [changed(parsed(), colour="blue"), changed(parsed(), tags="a,b")]),
    (Box[int], [Box[int](item=1), Box(item=1)], [Box(item="1")]),
    (Link, [Link(Link()), ring()], [Link(Link(1))]),
]
# No pydantic model can be declared with these on Python 3.11.
PLAIN_VALUES = [
    (Source, [{"url": "u"}, {"url": "u", "rank": 1}], [{}, {"url": "u", "rank": "1"}]),
    (list[Source] | None, [[{"url": "u"}], None], [[{"url": 1}]]),
    (Tree, [{"children": [{"children": []}]}], [{"children": [{"children": 1}]}]),
    (Page[int], [{"items": [1]}], [{"items": ["1"]}]),
    (Annotated[Cat | Dog, Field(discriminator="kind")], [{"kind": "dog"}], [{"kind": "cat"}]),
    (Cited, [Cited({"url": "u"})], [Cited({"url": 1}), Cited({"url": "u"}, "1"), {"url": "u"}]),
    (Foreign, [Foreign(1, object())], [Foreign("1")]),
    (Client, [object()], []),
]


def as_model(annotation):
    config = ConfigDict(arbitrary_types_allowed=True)
    return pydantic.create_model("Schema", __config__=config, x=(annotation, ...), other=(int, ...))


def as_typed_dict(annotation):
    return TypedDict("Schema", {"x": NotRequired[annotation], "other": int})


def as_backported_typed_dict(annotation):
    return typing_extensions.TypedDict("Schema", {"x": annotation, "other": int})


def as_dataclass(annotation):
    return dataclasses.make_dataclass("Schema", [("x", annotation), ("other", int)])


@pytest.mark.parametrize(
    "make, annotation, good, bad",
    [(as_model, *row) for row in VALUES]
    + [
        (make, *row)
        for make in (as_typed_dict, as_backported_typed_dict, as_dataclass)
        for row in VALUES + PLAIN_VALUES
    ],
)
def test_a_value_passes_only_if_it_already_has_the_type(make, annotation, good, bad):
    schema = make(annotation)

    assert [violation_of(schema, x=value) for value in good] == [None] * len(good)
    assert [getattr(violation_of(schema, x=value), "key", value) for value in bad] == ["x"] * len(
        bad
    )


class Order(BaseModel):
    model_config = ConfigDict(str_max_length=5, extra="allow")
    code: str = Field(alias="Code")
    ids: list[int]
    price: float
    low: int
    high: int

    @field_validator("code")
    @classmethod
    def no_spaces(cls, code):
        if " " in code:
            raise ValueError("has a space")
        return code.upper()

    @field_validator("ids", mode="before")
    @classmethod
    def in_order(cls, ids):
        ids.sort()
        return ids

    @field_validator("price", mode="before")
    @classmethod
    def without_sign(cls, price):
        return float(str(price).lstrip("$"))

    @field_validator("high")
    @classmethod
    def above_low(cls, high, info):
        assert high >= info.data["low"], f"{info.field_name} is below low"
        return high


def test_field_validators_and_the_models_configuration_can_refuse():
    assert "has a space" in str(violation_of(Order, code="a b"))
    assert "at most 5 characters" in str(violation_of(Order, code="abcdef"))
    assert "validator raised AttributeError" in str(violation_of(Order, ids=3))


def test_validators_change_no_value():
    app, violation = run(Order, lambda state: state.update(code="ab", ids=[2, 1]))

    assert (violation, app.state["code"], app.state["ids"]) == (None, "ab", [2, 1])


def test_a_value_that_a_validator_would_convert_is_still_the_wrong_value():
    assert violation_of(Order, price="$19.99").key == "price"


def test_a_validator_sees_the_other_fields_but_does_not_demand_them():
    assert "high is below low" in str(violation_of(Order, low=5, high=1))
    assert violation_of(Order, low=1, high=5) is None
    assert violation_of(Order, high=1) is None


@pytest.mark.parametrize(
    "decorate, other",
    [
        (dataclasses.dataclass, int),
        (dataclasses.dataclass, Client),  # Pydantic refuses this class, so it gets a stand-in.
        (pydantic.dataclasses.dataclass, int),
    ],
)
def test_a_dataclass_has_constraints_and_validators_too(decorate, other):
    @decorate
    class Stock:
        supplier: other
        count: int = Field(default=0, ge=0)

        @field_validator("count")
        @classmethod
        def even(cls, count):
            assert count % 2 == 0
            return count

    assert [bool(violation_of(Stock, count=n)) for n in (2, -2, 3)] == [False, True, True]


def test_every_field_of_a_dataclass_is_a_key():
    @dataclasses.dataclass
    class Totals:
        _count: int
        total: int = dataclasses.field(init=False)

    assert violation_of(Totals, _count=1, total=1) is None
    assert "expects int" in str(violation_of(Totals, total="1"))


def test_a_key_outside_the_schema_is_refused_with_the_nearest_name():
    message = "`write` wrote 1 to `prise`, which is not in the schema; did you mean `price`?"

    assert str(violation_of(Order, prise=1)) == message


@pytest.mark.parametrize(
    "annotation, value, ending",
    [
        (float, "$19.99", "'$19.99' to `x`, which expects float: Input should be a valid number"),
        (int | str, 1.5, "expects int | str: Input should be a valid integer, or a valid string"),
        (list[Source], [{"url": 1}], "x[0]['url'] is 1: Input should be a valid string"),
        (Cited | int, Cited({}), "expects Cited | int: x.source['url']: Field required"),
    ],
)
def test_the_message_names_the_value_the_type_and_the_place(annotation, value, ending):
    assert str(violation_of(as_typed_dict(annotation), x=value)).endswith(ending)


class Noisy:
    def __repr__(self):
        return "\x1b[2J\n" * 1000


@pytest.mark.parametrize(
    "value", ["a" * 10**6, list(range(10**5)), Noisy(), [10**5000]], ids=lambda v: type(v).__name__
)
def test_the_message_is_one_short_line(value):
    message = str(violation_of(as_typed_dict(float), x=value))

    assert len(message) < 250 and message.isprintable()


def test_a_violation_is_a_value_error_that_can_cross_processes():
    violation = violation_of(Order, low="1")

    copy = pickle.loads(pickle.dumps(violation))

    assert isinstance(copy, ValueError)
    assert (copy.action, copy.key, str(copy)) == ("write", "low", str(violation))


@pytest.mark.parametrize(
    "annotation, make, spoil",
    [
        (set[int], lambda: {1}, lambda x: x.add("2")),
        (deque[int], lambda: deque([1]), lambda x: x.append("2")),
        (dict[str, int], lambda: Counter(a=2), lambda x: x.update(b=0.5)),
        (tuple[list[int]], lambda: ([1],), lambda x: x[0].append("2")),
        (list[Quote], lambda: [Quote(Price=1)], lambda x: changed(x[0], price="1")),
        (Cited, lambda: Cited({"url": "u"}), lambda x: x.source.clear()),
        (Cited, lambda: Cited({"url": "u"}), lambda x: delattr(x, "source")),
    ],
)
def test_a_bad_change_in_place_is_taken_back(annotation, make, spoil):
    value = make()

    app, violation = run(
        as_typed_dict(annotation), lambda state: (spoil(state["x"]), state)[1], x=value
    )

    assert violation.key == "x"
    assert app.state["x"] is value and value == make()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.sampled_from([float, list[int], dict[str, float | None], list[str] | bool]), JSON)
def test_on_plain_data_the_verdict_is_that_of_strict_pydantic(annotation, value):
    try:
        pydantic.TypeAdapter(annotation).validate_python(value, strict=True)
        valid = True
    except pydantic.ValidationError:
        valid = False

    assert (violation_of(as_typed_dict(annotation), x=value) is None) == valid
