"""One reviewed file for each format. After a deliberate change, review and replace the file."""

import json
from importlib.metadata import version
from pathlib import Path

from burr_validate.output import github, json_format
from burr_validate.output.picture import picture
from burr_validate.rules.catalog import rule_named
from tests.output.reading import shown, valid_sarif


def golden(name):
    return (Path(__file__).parent / "golden" / name).read_text()


def test_text(results):
    assert shown(results) == golden("report.txt")


def test_json(results):
    assert json_format.render(results) + "\n" == golden("report.json")


def test_json_has_every_field_of_the_released_version_1(results):
    released = json.loads((Path(__file__).parents[1] / "released" / "report-1.json").read_text())

    def as_released(now, then):
        if isinstance(then, dict):
            return {name: as_released(now[name], then[name]) for name in then}
        if isinstance(then, list):
            return [as_released(*pair) for pair in zip(now, then, strict=True)]
        return now

    assert as_released(json.loads(json_format.render(results)), released) == released


def test_github(results):
    assert github.render(results) + "\n" == golden("report.github")


def test_dot(results):
    assert picture(results.apps[0]).source == golden("report.dot")


def test_sarif(results):
    document = valid_sarif(results)

    driver = document["runs"][0].pop("tool")["driver"]
    assert document == json.loads(golden("report.sarif"))
    assert (driver["name"], driver["version"]) == ("burr-validate", version("burr-validate"))
    rules = [rule_named("read-before-write"), rule_named("unreachable-action")]
    assert [
        (each["id"], each["shortDescription"]["text"], each["help"]["markdown"])
        for each in driver["rules"]
    ] == [(rule.name, rule.summary, rule.doc) for rule in rules]
