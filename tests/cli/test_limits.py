"""No source makes the search for apps hang, or fills the memory."""

from burr_validate.discovery import builds
from burr_validate.project.disk import LARGEST_FILE
from burr_validate.project.versions import Version

APP = "from burr.core import ApplicationBuilder\n$STEPS\napp = $GOOD\n"
TABLE = "TABLE = [\n" + "    (1, 'glaze', [2, 3]),\n" * (LARGEST_FILE // 20) + "]\n"


def test_a_variable_that_is_reassigned_from_itself_many_times_is_followed(project):
    steps = "".join(f'    text = text.replace("&{n};", "{n}")\n' for n in range(200))
    project.write({"app.py": f"def tidy(text):\n{steps}    return text\n{APP}"})

    assert project.check(".").rules == {"app.py:app": []}


def test_a_builder_that_is_reassigned_many_times_is_still_returned(project):
    steps = "    builder = builder.with_state(tries=0)\n" * 100
    helper = f"$STEPS\ndef make():\n    builder = $GOOD\n{steps}    return builder.build()\n"
    project.write({"app.py": helper})

    assert project.check(".").rules == {"app.py:make": []}


def test_a_search_that_runs_out_of_budget_is_a_failure(project, monkeypatch):
    monkeypatch.setattr(builds, "_WORK", 500)
    project.write({"app.py": APP})

    run = project.check(".")

    assert run.code == 2 and "too much code" in run.failures["app.py"]


def test_a_huge_file_with_an_app_is_refused_before_it_is_parsed(project, monkeypatch):
    parsed, make = [], Version.__init__
    monkeypatch.setattr(Version, "__init__", lambda *it: parsed.append(it[1]) or make(*it))
    project.write({"app.py": TABLE + APP, "small.py": APP})

    for run in (project.check("."), project.check("app.py", "small.py")):
        assert run.code == 2 and "larger than 2,000,000 bytes" in run.failures["app.py"]
        assert run.checked == {"small.py:app": []}
    assert not any(path.endswith("app.py") for path in parsed)


def test_a_huge_file_of_data_is_passed_over(project):
    project.write({"table.py": TABLE, "app.py": APP})

    assert project.check(".").rules == {"app.py:app": []}
