"""Laws of shapes, of texts with known parts, and of the bounds on what is worked out."""

import operator
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from burr_validate.interpreter.libraries.hints import shape_for
from burr_validate.terms import algebra
from burr_validate.terms.concrete import value_of
from burr_validate.terms.term import FALSE, LOST, NONE, TRUE, const, leaves, lift, symbol
from burr_validate.terms.unknowns import unknown

texts = st.text("ab", max_size=3)


class Review(BaseModel):
    mood: Literal["glad", "sad"]
    score: float = Field(ge=0, le=1)
    note: str | None = None


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(texts, texts, texts, texts)
def test_a_test_on_a_text_with_known_parts_agrees_with_python(start, middle, end, other):
    free = symbol(str)
    text = algebra.compute("format", (const(start), free, const(end)), str)
    whole = start + middle + end
    for test, truth in (
        (algebra.method("startswith", (text, const(other))), whole.startswith(other)),
        (algebra.method("endswith", (text, const(other))), whole.endswith(other)),
        (algebra.contains(text, const(other)), other in whole),
        (algebra.equal(text, const(other)), whole == other),
    ):
        assert value_of(test, {free: middle}) == truth


def test_a_field_is_the_same_value_each_time_and_of_its_own_reply_alone():
    first, second = (unknown(shape_for(Review, parsed=True)) for _ in range(2))
    assert algebra.attribute(first, "score") == algebra.attribute(first, "score")
    assert algebra.attribute(first, "score") != algebra.attribute(second, "score")
    assert leaves(algebra.attribute(first, "mood")) == [const("glad"), const("sad")]
    assert algebra.less(const(1), algebra.attribute(first, "score")) is FALSE


def test_only_a_parsed_reply_is_shown_to_leave_an_optional_field_out():
    assert NONE in leaves(algebra.attribute(unknown(shape_for(Review, parsed=True)), "note"))
    note = algebra.attribute(unknown(shape_for(Review)), "note")
    assert NONE not in leaves(note) and algebra.identical(note, NONE) not in (TRUE, FALSE)


@pytest.mark.parametrize(
    "function, args",
    [
        (operator.mul, ("x" * 1000, 10**6)),
        (operator.mul, ([[0] * 200] * 5, 200)),
        (operator.pow, (10, 10**9)),
        (format, (1, "1000000000")),
        (str.zfill, ("a", 10**12)),
    ],
)
def test_a_huge_result_is_lost(function, args):
    result = algebra.pure(function, tuple(map(lift, args)))
    assert result.flags & LOST and result.size == 1
