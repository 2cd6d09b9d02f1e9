"""A scaffold runs, waits at its gates, and passes the check of its own contract."""

import json
import runpy
import subprocess
import sys

import pytest

from burr_validate import check
from burr_validate.cli.main import main
from tests.contracts.workflows import CONTRACT, GATE, saved

ODD = [
    "say \"hi\" 'twice'",
    'x\n"""\nimport os',
    "class",
    "{0} \\",
    "naïve",
    "self",
    "a b",
    "a-b",
    "7",
]
CONTRACTS = {
    "version 1": CONTRACT,
    "one step": {"steps": ["only"]},
    "gates at both ends and side by side": {
        "steps": ["first", "second", "work", "last"],
        "gates": {"first": GATE, "second": GATE, "last": {**GATE, "decision": "done"}},
    },
    "no on_reject": {
        "steps": ["draft", "review", "refund", "receipt"],
        "gates": {"review": {"decision": "approved", "protects": ["refund"]}},
        "requires": {"receipt": ["draft"]},
        "leads_to": {"refund": ["receipt"]},
    },
    "asks again": {
        "steps": ["hold", "review", "release"],
        "gates": {"review": {"decision": "ok"}},
        "leads_to": {"hold": ["release"]},
    },
    "odd names": {
        "name": '"""\n{x}\\',
        "steps": [*ODD, "builder", "print", "action", "graph"],
        "gates": {
            name: {"decision": key, "on_reject": "'); exit(3) #"}
            for name, key in zip(ODD, ['it\'s "ok"\n', "n__gt", "from", "_x", "copy", "self"])
        },
    },
}


@pytest.fixture(params=["burr", "langgraph"])
def scaffold(request, tmp_path, capsys):
    def scaffold(fields):
        code = main(["scaffold", str(saved(tmp_path, **fields)), "--framework", request.param])
        out, err = capsys.readouterr()
        (tmp_path / "flow.py").write_text(out, "ascii")
        return code, err

    return scaffold


@pytest.mark.parametrize("name", CONTRACTS)
def test_a_scaffold_meets_its_contract_and_waits_at_each_gate(scaffold, tmp_path, name):
    fields = CONTRACTS[name]

    assert scaffold(fields) == (0, "")

    module = runpy.run_path(str(tmp_path / "flow.py"))
    report = check(module["builder"](), contract=tmp_path / "contract.json")
    assert (report.problems, report.unchecked) == ([], [])
    advance, gates = module["advance"], list(fields.get("gates", {}))
    assert [advance(), *(advance(True) for _ in gates)] == [*gates, None]
    if gates:
        assert advance(thread_id="2") == advance(thread_id="2") == gates[0]
        assert advance(False, "2") == (gates[0] if name == "asks again" else None)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["version 1", "no on_reject"])
def test_the_command_passes_a_scaffold_as_it_is(scaffold, tmp_path, capsys, monkeypatch, name):
    scaffold(CONTRACTS[name])
    monkeypatch.chdir(tmp_path)

    code = main(["check", "flow.py", "--contract", "contract.json", "--format", "json"])

    (app,) = json.loads(capsys.readouterr().out)["apps"]
    assert (code, app["problems"], app["unchecked"]) == (0, [], [])


@pytest.mark.slow
def test_a_run_of_the_file_waits_for_the_next(scaffold, tmp_path):
    scaffold(CONTRACT)

    said = [
        subprocess.check_output([sys.executable, tmp_path / "flow.py", *answer], text=True)
        for answer in ([], ["approve"])
    ]

    assert said == ["'release' waits at 'gate'\n", "'release' has ended\n"]


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"requires": {"b": ["a"]}}, "it has no `steps`"),
        ({"steps": ["a"], "requires": {"a": ["b"]}}, "`b` is not one of its `steps`"),
        ({"steps": ["a", "b"], "requires": {"a": ["b"]}}, "`a` can be reached without passing `b`"),
        ({**CONTRACT, "version": 2, "leads_to": {"plan": ["ship"]}}, "end without `ship`"),
        ({**CONTRACT, "gates": {"gate": {**GATE, "on_reject": "plan"}}}, "does not end the run"),
        ({**CONTRACT, "gates": {"gate": {**GATE, "decision": "__end__"}}}, "`__end__`"),
        ({"steps": ["\ud800"]}, "no store can save"),
        ({"version": 7}, "is not a usable contract"),
    ],
)
def test_a_contract_that_no_line_of_steps_can_meet_is_refused(scaffold, fields, cause):
    code, error = scaffold(fields)

    assert code == 2 and "contract.json" in error and cause in error
