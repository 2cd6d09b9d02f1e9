import pytest

from burr_validate.discovery.survey import survey_of
from burr_validate.project.layout import walk
from burr_validate.project.project import Project


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("pyproject.toml", "old/run.py", "old/agent.py", "new/agent.py", "new/only.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x = 1\n")
    return tmp_path


def test_an_import_names_the_module_on_the_importers_own_path(root):
    project, importer = Project(), root / "old/run.py"

    assert project.resolve_import("agent", 0, importer) == root / "old/agent.py"
    assert project.resolve_import("new.agent", 0, importer) == root / "new/agent.py"
    assert project.resolve_import("agent", 1, importer) == root / "old/agent.py"
    assert project.resolve_import("only", 0, importer) is None


def test_unsaved_text_takes_the_place_of_the_file(root):
    text = "\ufefffrom langgraph.graph import StateGraph\r\n\r\ngraph = StateGraph(dict)\r\n"
    project = Project({root / "old/run.py": text, root / "old/fresh.py": "y = 2\n"})

    assert survey_of(project.modules(root / "old/run.py")).on_import == [3]
    assert project.resolve_import("fresh", 0, root / "old/run.py") == root / "old/fresh.py"
    assert root / "old/fresh.py" in walk(root, disk=project.disk)
    assert (root / "old/run.py").read_text() == "x = 1\n"
