"""The command on small projects, whose truth comes from running them."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import project  # noqa: F401

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
FILE = re.compile(r"^```\w+ (\S+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
APPS = dict(FILE.findall((HERE / "apps.md").read_text("utf-8")))


def sections():
    for page in ("projects.md", "finding.md", "arguments.md", "order.md"):
        for section in (HERE / page).read_text("utf-8").split("\n## ")[1:]:
            yield pytest.param(section, id=section.partition("\n")[0])


def crashes(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(sys, "dont_write_bytecode", True)
        try:
            runpy.run_path(str(folder / "app.py"), run_name="__main__")
        except (KeyError, ValueError, TypeError, NotImplementedError):
            return True
        finally:
            for name, module in list(sys.modules.items()):
                if str(vars(module).get("__file__")).startswith(str(folder)):
                    del sys.modules[name]
    return False


@pytest.mark.parametrize("section", list(sections()))
def test_project(project, monkeypatch, section):  # noqa: F811
    claims = section.split("\n\n")[1]
    files = dict(FILE.findall(section))
    shared = {name: text for name, text in APPS.items() if re.search(rf"\b{name[:-3]}\b", section)}
    project.write({**shared, **files})

    run = project.check()

    assert run.failures == {}
    problems = [problem for app in run.data["apps"] for problem in app["problems"]]
    found = {" ".join([each["rule"], each["action"], *each["keys"]]) for each in problems}
    assert found == set(re.findall(r"`(.*?)`", claims)), run.notes
    if "says so" in claims:
        assert "not judged" in run.notes
    else:
        assert "not judged" not in run.notes
    if re.search("It (crashes|runs)", claims):
        assert crashes(project.folder, monkeypatch) == ("It crashes" in claims)
