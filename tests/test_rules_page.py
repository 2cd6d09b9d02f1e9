"""The rules page is up to date, and each rule's example fails and is mended as it says."""

import json
import re

import pytest

from burr_validate.cli.main import main
from burr_validate.rules.catalog import NAMES, rule_named
from scripts import rules_page


def test_the_page_is_what_the_script_writes():
    assert rules_page.PAGE.read_text("utf-8") == rules_page.page(), "run scripts/rules_page.py"


@pytest.fixture
def report_on(load, tmp_path, monkeypatch, capsys):
    """Runs one side of a rule's diff: "-" is the code before it, and "+" the code after."""
    monkeypatch.chdir(tmp_path)
    for file, fields in rules_page.CONTRACTS.items():
        (tmp_path / file).write_text(json.dumps(fields))

    def report_on(name, side):
        (diff,) = re.findall(r"```diff\n(.*?)```", rule_named(name).doc, flags=re.DOTALL)
        *lines, call = [line[1:] for line in diff.splitlines() if line[:1] in ("", " ", side)]
        if call.startswith("check("):
            report = load("\n".join([rules_page.IMPORTS, *lines, f"report = {call}"])).report
            return {problem.rule for problem in report.problems}, report.unchecked
        # Only a call of the app shows this mistake, and the command reads the calls.
        (tmp_path / "app.py").write_text("\n".join([rules_page.IMPORTS, *lines, call]))
        main(["check", "app.py", "--format", "json"])
        (app,) = json.loads(capsys.readouterr().out)["apps"]
        return {problem["rule"] for problem in app["problems"]}, app["unchecked"]

    return report_on


@pytest.mark.parametrize("name", NAMES)
def test_the_failing_example_breaks_its_rule_and_no_other(name, report_on):
    assert report_on(name, "-")[0] == {name}


@pytest.mark.parametrize("name", NAMES)
def test_the_mended_example_is_read_in_full_and_has_no_problem(name, report_on):
    assert report_on(name, "+") == (set(), [])
