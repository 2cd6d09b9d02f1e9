"""A contract file reads as it was meant, or is refused with its name and each cause."""

import copy
import json
import os
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from burr_validate.contracts.loading import MAX_CAUSES, MAX_CLAUSES, MAX_STEPS, load_contract
from burr_validate.model.contract import Contract, Gate
from burr_validate.support.documents import MAX_BYTES

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "docs" / "contract.schema.json").read_text())

GATE = {"decision": "approved", "on_reject": "annulé"}
GOOD = {"version": 1, "name": "ship", "steps": ["plan", "review"], "gates": {"review": GATE}}
LOADED = Contract("ship", ("plan", "review"), {"review": Gate("approved", "annulé")})
DESK = {
    "version": 2,
    "name": "desk",
    "gates": {"review": {"decision": "approved", "protects": ["refund"]}},
    "requires": {"send": ["redact"]},
    "leads_to": {"refund": ["receipt"]},
}
TEXT = json.dumps(GOOD, indent=2, ensure_ascii=False)


def without(field, document=GOOD):
    return {name: value for name, value in document.items() if name != field}


def with_gate(gate):
    return {**GOOD, "gates": {"review": gate}}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content)
        path = tmp_path / "team.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def refusal(path):
    """The causes in the error, which must name the file."""
    with pytest.raises(ValueError) as caught:
        load_contract(path)
    title, _, causes = str(caught.value).partition(" is not a usable contract:")
    assert title == str(path)
    return [cause.strip() for cause in causes.strip(" -\n").split("\n  - ")]


SAME = {
    "clean": TEXT,
    "BOM": TEXT.encode("utf-8-sig"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "tabs and blank lines": "\n" + TEXT.replace("  ", "\t") + "\n\n",
    "PowerShell's redirection": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "escapes": json.dumps(GOOD),
    "sorted keys": json.dumps(GOOD, sort_keys=True),
    "reversed keys": dict(reversed(with_gate(dict(reversed(GATE.items()))).items())),
    "$schema": {"$schema": "contract.schema.json", **GOOD},
    "version 1.0": {**GOOD, "version": 1.0},
    "at the size limit": TEXT.encode().ljust(MAX_BYTES),
}


@pytest.mark.parametrize("form", SAME)
def test_a_contract_as_editors_save_it_reads_the_same(saved, form):
    assert load_contract(saved(SAME[form])) == LOADED


def test_gates_may_be_left_out(saved):
    assert load_contract(str(saved(without("gates")))) == Contract("ship", LOADED.steps, {})


def test_version_2_needs_only_a_name(saved):
    assert load_contract(saved({"version": 2, "name": "desk"})) == Contract("desk")
    assert load_contract(saved({**GOOD, "version": 2})) == LOADED
    assert load_contract(saved(DESK)) == Contract(
        "desk",
        (),
        {"review": Gate("approved", None, ("refund",))},
        {"send": ("redact",)},
        {"refund": ("receipt",)},
    )


def test_brackets_in_names_are_not_nesting(saved):
    name = '\\"' + "[{" * 50
    assert load_contract(saved({**GOOD, "name": name})).name == name


def test_the_most_steps_allowed_are_read(saved):
    steps = [f"step {number}" for number in range(MAX_STEPS)]
    assert load_contract(saved({**without("gates"), "steps": steps})).steps == tuple(steps)


# What the published schema refuses too.
BAD_SHAPES = [
    ([GOOD], "it must be a JSON object, not a list"),
    (None, "it must be a JSON object, not null"),
    (without("version"), "the field `version` is missing"),
    (without("name"), "the field `name` is missing"),
    (without("steps"), "the field `steps` is missing"),
    ({**GOOD, "version": 3, "new": 1}, "`version` 3 is later than this burr-validate reads"),
    ({**GOOD, "version": 0}, "`version` must be the number 1 or 2, not 0"),
    ({**GOOD, "version": True}, "`version` must be the number 1 or 2, not true"),
    ({**GOOD, "version": "1"}, '`version` must be the number 1 or 2, not "1"'),
    ({**GOOD, "name": 3}, "`name` must be a string, not 3"),
    ({**GOOD, "name": ""}, "`name` is empty"),
    ({**GOOD, "$schema": {}}, "`$schema` must be a string, not an object"),
    ({**GOOD, "owner": "me"}, "unknown field `owner`; the fields are `version`, `name`, `steps`"),
    ({**GOOD, "gate": {}}, "unknown field `gate`; did you mean `gates`?"),
    ({**GOOD, "GATES": {}}, "unknown field `GATES`; did you mean `gates`?"),
    ({**GOOD, "steps": "plan"}, '`steps` must be a list of action names, not "plan"'),
    ({**GOOD, "steps": []}, "`steps` is empty"),
    ({**GOOD, "steps": ["review", ["plan"]]}, "item 2 of `steps` must be a string, not a list"),
    ({**GOOD, "steps": ["review", ""]}, "item 2 of `steps` is empty"),
    ({**GOOD, "steps": ["review"] * 3}, "the step `review` is repeated in `steps`"),
    ({**GOOD, "steps": list(map(str, range(MAX_STEPS + 1)))}, "`steps` is too large"),
    ({**GOOD, "gates": ["review"]}, "`gates` must be an object"),
    ({**GOOD, "gates": None}, "`gates` must be an object"),
    (with_gate("approved"), "gate `review` must be an object with `decision` and `on_reject`"),
    (with_gate(without("decision", GATE)), "gate `review`: the field `decision` is missing"),
    (with_gate({**GATE, "on_reject": None}), "gate `review`: `on_reject` must be a string"),
    (with_gate({**GATE, "onReject": "x"}), "gate `review`: unknown field `onReject`; did you mean"),
    ({**GOOD, "requires": {}}, "the field `requires` needs `version` 2"),
    (with_gate({**GATE, "protects": []}), "gate `review`: the field `protects` needs `version` 2"),
    (with_gate(without("on_reject", GATE)), "gate `review`: the field `on_reject` is missing"),
    ({**DESK, "lead_to": {}}, "unknown field `lead_to`; did you mean `leads_to`?"),
    ({**DESK, "requires": ["redact"]}, "`requires` must be an object with a field for each"),
    ({**DESK, "requires": {"": []}}, "a name in `requires` is empty"),
    ({**DESK, "leads_to": {"a": "b"}}, "`leads_to` of `a` must be a list of action names"),
    ({**DESK, "leads_to": {"a": ["b", "b"]}}, "the action `b` is repeated in `leads_to` of `a`"),
    ({**DESK, "gates": {"a": {}}}, "gate `a`: the field `decision` is missing"),
    ({**DESK, "gates": {"a": {**GATE, "protects": [1]}}}, "item 1 of `protects` of gate `a` must"),
    ({**DESK, "gates": {"a": {**GATE, "durable": 0}}}, "gate `a`: `durable` must be true or false"),
]
BAD_FILES = [
    ({**DESK, "requires": {"a": ["a"]}}, "`requires` of `a` names `a` itself"),
    ({**DESK, "steps": ["refund"]}, "gate `review` is not one of the `steps`"),
    ({**DESK, "requires": {"a": list(map(str, range(MAX_CLAUSES)))}}, "it is too large"),
    ("", "the file is empty"),
    ('{"version": 1\n "name": "x"}', "JSON syntax error at line 2, column 2: Expecting ','"),
    ('{"steps": ["a",\n]}', "JSON syntax error at line"),
    ("// ours\n" + TEXT, "JSON syntax error at line 1, column 1: JSON has no comments"),
    (TEXT + TEXT, "JSON syntax error at line 14, column 2: Extra data"),
    (TEXT.encode("cp1252"), "line 11 is not UTF-8 text"),
    (TEXT.replace('"name"', '"name": "x", "name"'), "the field `name` is repeated"),
    (TEXT.replace('"review": {', '"review": 1, "review": {'), "the gate `review` is repeated"),
    (
        TEXT.replace('"decision"', '"decision": "x", "decision"'),
        "gate `review`: the field `decision` is repeated",
    ),
    (
        {**GOOD, "gates": {"reveiw": GATE}},
        "gate `reveiw` is not one of the `steps`; did you mean `review`?",
    ),
    (TEXT.replace(": 1", ": NaN"), "`version` must be the number 1 or 2, not NaN"),
    (TEXT.replace(": 1", ": " + "9" * 5000), "it holds a number with too many digits"),
    (TEXT.encode().ljust(MAX_BYTES + 1), "it is larger than"),
    ("[" * 500_000 + "]" * 500_000, "it is nested too deeply"),
    ('{"a":' * 100_000, "it is nested too deeply"),
    ('"' + '\\"' * 500_000, "JSON syntax error at line 1, column 1: Unterminated string"),
]
BAD = BAD_SHAPES + BAD_FILES


@pytest.mark.parametrize("content, cause", BAD, ids=[cause for _, cause in BAD])
def test_one_mistake_gives_its_one_cause(saved, content, cause):
    assert [found[: len(cause)] for found in refusal(saved(content))] == [cause]


@pytest.mark.parametrize("text", ['{"steps": ["a",\n]}', '{"version": 1, }'])
def test_a_trailing_comma_is_named(saved, text):
    assert refusal(saved(text))[0].endswith("JSON allows no trailing comma")


def test_every_cause_is_listed_at_once(saved):
    path = saved(
        '{"version": 1, "$schema": 0, "nmae": "x", "steps": ["a", "a"], "gates": {"b": {}}}'
    )

    assert refusal(path) == [
        "unknown field `nmae`; did you mean `name`?",
        "the field `name` is missing",
        "`$schema` must be a string, not 0",
        "the step `a` is repeated in `steps`",
        "gate `b` is not one of the `steps`",
        "gate `b`: the field `decision` is missing",
        "gate `b`: the field `on_reject` is missing",
    ]


def test_a_flood_of_causes_is_cut_short_and_says_so(saved):
    causes = refusal(saved({**GOOD, **{f"x{number}": 0 for number in range(50_000)}}))

    assert causes[MAX_CAUSES:] == [f"and more: only the first {MAX_CAUSES} causes are listed"]


def test_names_in_a_refusal_are_short_and_cannot_steer_a_terminal(saved):
    (cause,) = refusal(saved({**GOOD, "\x1b[2J\n\ud800" + "x" * 100_000: 0}))

    assert cause.isprintable() and len(cause) < 200
    assert cause.startswith("unknown field `\\x1b[2J\\n\\ud800xxx")


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    assert refusal(tmp_path / "absent.json") == ["the file does not exist"]
    assert refusal(tmp_path) == ["it is a folder, not a file"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mkfifo")
def test_a_pipe_is_refused_without_waiting_for_a_writer(tmp_path):
    os.mkfifo(tmp_path / "pipe")

    assert refusal(tmp_path / "pipe") == ["it is not a regular file"]


def test_the_published_schema_takes_good_contracts_and_refuses_bad_shapes():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    valid = jsonschema.Draft202012Validator(SCHEMA).is_valid

    assert valid(GOOD) and valid(without("gates")) and valid(DESK)
    assert valid(json.loads((ROOT / "examples" / "triage" / "contract.json").read_text()))
    assert [cause for document, cause in BAD_SHAPES if valid(document)] == []


WORDS = st.sampled_from(
    ["", "plan", "review", "$schema", *GOOD, *GATE, *DESK, "protects", "durable"]
)
VALUES = st.recursive(
    WORDS | st.sampled_from([None, True, 0, 1, 1.0, 1.5, 2, GATE]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def edited_contracts(draw):
    """The good contract, with one field set or removed at any level."""
    document = copy.deepcopy(draw(st.sampled_from([GOOD, DESK])))
    fields = draw(st.sampled_from([document, document["gates"], document["gates"]["review"]]))
    field = draw(st.sampled_from(list(fields)) | WORDS)
    if draw(st.booleans()):
        fields[field] = draw(VALUES)
    else:
        fields.pop(field, None)
    return document


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(document=edited_contracts())
def test_the_schema_and_the_loader_agree(tmp_path_factory, document):
    path = tmp_path_factory.getbasetemp() / "edited.json"
    path.write_text(json.dumps(document))
    valid = jsonschema.Draft202012Validator(SCHEMA).is_valid(document)

    try:
        assert load_contract(path).name == document["name"] and valid
    except ValueError:  # These two causes are beyond JSON Schema.
        assert not valid or all(c.endswith("itself") or "one of the" in c for c in refusal(path))
