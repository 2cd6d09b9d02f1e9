"""`build(validate="deep")` and `with_validation`."""

import asyncio
import logging

import pytest
from burr.core import State, action, default, when

from burr_validate import ApplicationBuilder, GraphValidationError, check


@action(reads=[], writes=["kind"])
def classify(state: State, question: str) -> State:
    return state.update(kind="faq" if question.endswith("?") else "other")


@action(reads=[], writes=["draft"])
def compose(state: State) -> State:
    return state.update(draft="Hello")


@action(reads=["draft"], writes=["sent"])
def reply(state: State) -> State:
    return state.update(sent=state["draft"])


def broken():
    """A question skips `compose`, so `reply` has no draft."""
    return (
        ApplicationBuilder()
        .with_actions(classify, compose, reply)
        .with_transitions(
            ("classify", "reply", when(kind="faq")),
            ("classify", "compose", default),
            ("compose", "reply"),
        )
        .with_entrypoint("classify")
    )


def mended():
    return broken().with_state(draft="See the FAQ")


def refused_for(builder):
    with pytest.raises(GraphValidationError) as refusal:
        builder.build(validate="deep")
    return [(problem.rule, problem.action, problem.keys) for problem in refusal.value.problems]


def test_deep_refuses_a_crash_that_declarations_allow():
    with pytest.raises(KeyError, match="draft"):
        broken().build(validate=True).run(halt_after=["reply"], inputs={"question": "Why?"})

    assert refused_for(broken()) == [("read-before-write", "reply", ("draft",))]


def test_abuild_refuses_with_the_place_and_the_path():
    with pytest.raises(GraphValidationError) as refusal:
        asyncio.run(broken().abuild(validate="deep"))

    (problem,) = refusal.value.problems
    assert (problem.path, problem.location.file) == (("classify", "reply"), __file__)
    assert str(refusal.value).startswith("Graph validation failed:\n  - ")
    assert f"test_builder_deep.py:{problem.location.line}:" in str(refusal.value)


def test_a_refused_builder_is_mended_in_place(caplog):
    builder = broken()
    refused_for(builder)

    app = builder.with_state(draft="See the FAQ").build(validate="deep")
    _, _, state = app.run(halt_after=["reply"], inputs={"question": "Why?"})

    assert state["sent"] == "See the FAQ"
    assert caplog.records == []


def test_warnings_are_logged_and_do_not_refuse(caplog):
    app = mended().with_actions(spare=compose).build(validate="deep")

    (record,) = caplog.records
    assert (record.name, record.levelno) == ("burr_validate", logging.WARNING)
    assert "warning[unreachable-action]" in record.getMessage()
    assert app.get_next_action().name == "classify"


def test_a_repeated_build_logs_each_warning_once(caplog):
    for request in range(3):
        mended().with_actions(idle=compose).with_state(user=request).build(validate="deep")

    assert len(caplog.records) == 1


def test_a_refusal_holds_the_errors_and_the_log_the_warnings(caplog):
    problems = refused_for(broken().with_actions(spare=compose))

    assert problems == [("read-before-write", "reply", ("draft",))]
    assert "`spare`" in caplog.text


def test_deep_accepts_a_key_only_read_with_get():
    @action(reads=["tone"], writes=["greeting"])
    def greet(state: State) -> State:
        return state.update(greeting=state.get("tone", "warm"))

    builder = ApplicationBuilder().with_actions(greet).with_entrypoint("greet")

    with pytest.raises(GraphValidationError, match="tone"):
        builder.build(validate=True)
    assert builder.build(validate="deep").step()[2]["greeting"] == "warm"


@pytest.mark.parametrize(
    "options, problem",
    [
        ({"halt_after": ["reply", "send"]}, ("unreachable-halt", "send", ())),
        ({"halt_before": ["reply", "send"]}, ("unreachable-halt", "send", ())),
        ({"halt_after": ["reply"], "inputs": []}, ("missing-input", "classify", ("question",))),
    ],
)
def test_with_validation_gives_deep_more_to_check(options, problem):
    assert refused_for(mended().with_validation(**options)) == [problem]


@pytest.mark.parametrize(
    "options",
    [
        {"ignore": ["read-before-write"]},
        {"initial_state_keys": ["draft"]},
        {"entrypoint": "compose"},
    ],
)
def test_with_validation_can_clear_a_problem(options):
    app = broken().with_validation(**options).build(validate="deep")

    assert (app.entrypoint, "draft" in app.state) == ("classify", False)


def test_options_add_up_and_a_later_value_replaces_an_earlier():
    builder = mended().with_validation(halt_after=["send"], inputs=iter(["topic"]))
    builder.with_validation(halt_after=["reply"])

    for _ in range(2):
        assert refused_for(builder) == [("missing-input", "classify", ("question",))]


def test_check_uses_the_options_unless_it_is_given_its_own():
    builder = broken().with_validation(entrypoint="compose")

    assert check(builder).ok
    assert check(builder.build()).ok
    assert not check(builder, entrypoint="classify").ok
    assert not check(broken()).ok


def test_with_validation_neither_switches_the_check_on_nor_changes_the_plain_one():
    options = {"initial_state_keys": ["draft"], "ignore": ["unset-key"], "halt_after": ["send"]}
    builder = ApplicationBuilder().with_actions(reply).with_entrypoint("reply")

    assert builder.with_validation(**options).build().entrypoint == "reply"
    with pytest.raises(GraphValidationError, match=r"Action `reply` reads \['draft'\]"):
        builder.build(validate=True)


@pytest.mark.parametrize(
    "options, error, cause",
    [
        ({"halt_after": "reply"}, TypeError, r"not one string: use \['reply'\]"),
        ({"inputs": [1]}, TypeError, "inputs takes names as strings"),
        ({"entrypoint": ["classify"]}, TypeError, "entrypoint takes the name of an action"),
        ({"halts": ["reply"]}, TypeError, "halts"),
        ({"ignore": ["dead-ends"]}, ValueError, "did you mean `dead-end`"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, error, cause):
    with pytest.raises(error, match=cause):
        broken().with_validation(**options)
