"""The options of `check`, their errors, and suppression by option and by comment."""

import re

import pytest

from burr_validate import check
from tests.checking.apps import EARLY_READ, READ, SUPPORT, found, place_of


@pytest.fixture
def builder(load):
    return load(SUPPORT).builder


@pytest.mark.parametrize("kind", [list, tuple, set, iter, dict.fromkeys])
def test_names_come_in_any_collection(builder, kind):
    assert check(builder, initial_state_keys=kind(["draft"])).problems == []


@pytest.mark.parametrize("option, rule", [("inputs", "missing-input"), ("halt_after", "dead-end")])
def test_none_is_not_the_same_as_empty(builder, option, rule):
    builder.with_state(draft="")

    assert check(builder, **{option: None}).problems == []
    assert [each.rule for each in check(builder, **{option: []}).problems] == [rule]


def test_a_note_says_which_rules_lack_the_halts(builder):
    (note,) = check(builder).notes

    assert "halts are not known" in note and "dead-end" in note
    assert check(builder, halt_after=["reply"]).notes == []


def test_a_halt_may_be_a_tag(load):
    builder = load(SUPPORT.replace('writes=["sent"]', 'writes=["sent"], tags=["end"]')).builder

    assert found(check(builder, halt_after=["@tag:end"])) == EARLY_READ
    lost = check(builder, halt_after=["@tag:endd"]).problems[0]
    assert (lost.rule, lost.action, lost.location.file) == (
        "unreachable-halt",
        "@tag:endd",
        __file__,
    )
    assert "`@tag:end`" in lost.fix


@pytest.mark.parametrize(
    "options, error, cause",
    [
        ({"halt_after": "reply"}, TypeError, r"not one string: use \['reply'\]"),
        ({"ignore": "dead-end"}, TypeError, "ignore takes a collection"),
        ({"halt_before": 3}, TypeError, "halt_before takes a collection of names, not int"),
        ({"inputs": [1]}, TypeError, "inputs takes names as strings, not 1"),
        ({"entrypoint": ["log"]}, TypeError, "the name of an action, not list"),
        ({"entrypoint": "clasify"}, ValueError, "'clasify' is no action.*`classify`"),
        ({"contract": {}}, TypeError, "the path of a file, not dict"),
        ({"ignore": ["dead_end"]}, ValueError, "'dead_end' is no rule.*`dead-end`"),
        ({"ignore": ["all"]}, ValueError, "'all' is no rule; the rules are async-mismatch"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(builder, options, error, cause):
    with pytest.raises(error, match=cause):
        check(builder, **options)


@pytest.mark.parametrize("target", [None, "app.py", print])
def test_another_target_is_refused_by_its_type(target):
    with pytest.raises(TypeError, match=f"given a {type(target).__name__}"):
        check(target)


def test_ignore_leaves_out_its_rules_and_no_others(builder):
    report = check(builder, entrypoint="log", ignore=["unreachable-action"])

    assert found(report) == EARLY_READ
    assert check(builder, ignore=["read-before-write"]).ok


def commented(comment, line=f"{READ})"):
    return SUPPORT.replace(line, f"{line}  {comment}")


def report_on(load, source):
    return check(load(source).builder, halt_after=["reply"])


@pytest.mark.parametrize(
    "comment",
    [
        "# burr-validate: ignore[read-before-write]",
        "#burr-validate:ignore[ read-before-write, ]",
        "# noqa: E501  # burr-validate: ignore[read-before-write] The caller seeds it.",
    ],
)
def test_a_comment_on_the_reported_line_suppresses_the_problem(load, comment):
    report = report_on(load, commented(comment))

    assert (report.problems, report.notes) == ([], [])


@pytest.mark.parametrize("line", ["def log(state):", "@action(reads=[], writes=[])"])
def test_a_problem_at_a_definition_is_suppressed_there_or_on_its_decorator(load, line):
    builder = load(commented("# burr-validate: ignore[unreachable-action]", line)).builder

    assert [each.action for each in check(builder, entrypoint="compose").problems] == ["classify"]


@pytest.mark.parametrize(
    "rule, line", [("dead-end", f"{READ})"), ("read-before-write", "def reply(state):")]
)
def test_a_comment_for_another_rule_or_line_suppresses_nothing_and_is_noted(load, rule, line):
    source = commented(f"# burr-validate: ignore[{rule}]", line)

    report = report_on(load, source)

    number, _ = place_of(line, source)
    assert found(report) == EARLY_READ
    assert report.notes == [f"The comment at app.py:{number} suppresses no {rule} here."]


def test_each_rule_of_a_comment_is_judged_alone(load):
    report = report_on(load, commented("# burr-validate: ignore[dead-end, read-before-write]"))

    assert report.problems == []
    assert ["no dead-end" in note for note in report.notes] == [True]


def test_a_comment_is_not_called_unused_when_the_option_also_ignores_its_rule(load):
    builder = load(commented("# burr-validate: ignore[read-before-write]")).builder

    assert check(builder, halt_after=["reply"], ignore=["read-before-write"]).notes == []


def test_a_comment_in_a_function_of_another_app_is_left_alone(load):
    source = SUPPORT + "def other(state):\n    pass  # burr-validate: ignore[dead-end]\n"

    assert report_on(load, source).notes == []


def test_a_string_is_no_comment(load):
    source = SUPPORT.replace(READ, f'{READ} + "# burr-validate: ignore[read-before-write]"')

    assert found(report_on(load, source)) == EARLY_READ


def test_an_unknown_rule_in_a_comment_is_refused_with_its_place_and_the_nearest(load):
    source = commented("# burr-validate: ignore[read-before-wirte]")
    place = re.escape(f"app.py:{place_of(READ, source)[0]}: 'read-before-wirte' is no rule")

    with pytest.raises(ValueError, match=f"{place}.*`read-before-write`"):
        report_on(load, source)


@pytest.mark.parametrize("comment", ["ignore", "ignore[]", "ignore read-before-write"])
def test_a_comment_that_names_no_rule_suppresses_nothing_and_is_noted(load, comment):
    report = report_on(load, commented(f"# burr-validate: {comment}"))

    assert found(report) == EARLY_READ
    assert ["names no rule" in note and "ignore[rule]" in note for note in report.notes] == [True]
