"""Flags, settings, and the halts that run-like calls give."""

import pytest

APP = "$STEPS\napp = $BAD.build()"
FACTORY = """$STEPS
ACTIONS = classify.bind(kind="faq"), compose, reply
def make(app_id=None):
    return $GOOD.with_identifiers(app_id).build()
"""
TYPO = ["unreachable-halt"]


@pytest.mark.parametrize(
    "flags, rules",
    [
        ("--initial-key draft", []),
        ("--ignore read-before-write", []),
        ("--entrypoint compose --ignore dead-end,unreachable-action", []),
        ("--initial-key draft --halt-after reply --halt-after replay", TYPO),
        ("--initial-key draft --halt-before replay", TYPO),
        ("--initial-key draft --halt-after reply --input knd", ["missing-input"]),
        ("--initial-key draft --halt-after reply --input=", ["missing-input"]),
        ("--initial-key draft --halt-after reply --input kind", []),
    ],
)
def test_flags_are_the_options_of_check(project, flags, rules):
    project.write({"app.py": APP})

    assert project.check("app.py", *flags.split()).rules == {"app.py:app": rules}


def test_warnings_fail_only_when_asked_to(project):
    project.write({"app.py": "$STEPS\napp = $GOOD.build()"})
    warned = ("app.py", "--entrypoint", "compose")

    assert project.check(*warned).rules == {"app.py:app": ["unreachable-action"]}
    assert [project.check(*warned, *f).code for f in ([], ["--fail-on", "warning"])] == [0, 1]
    project.write({"pyproject.toml": "[tool.burr-validate]\nfail-on = 'warning'"})
    assert [project.check(*warned, *f).code for f in ([], ["--fail-on", "error"])] == [1, 0]


@pytest.mark.parametrize(
    "running",
    [
        "app = make()\napp.run(halt_after=['replay'])",
        "if __name__ == '__main__':\n    make('1').run(halt_before=('replay',))",
        "HALTS = ['replay']\ndef serve(id):\n"
        "    app = make(id)\n    [*app.iterate(halt_after=HALTS)]",
        "async def serve():\n    await make().astream_result(['replay'])",
        "class A:\n  def __init__(self): self.it = make()\n"
        "  def go(self): self.it.run(halt_after=['replay'])",
        "apps = {'a': make()}\napps['a'].run(halt_after=['replay'])",
    ],
)
def test_literal_halts_come_from_the_apps_own_runs(project, running):
    project.write({"app.py": FACTORY + running})

    run = project.check("app.py")

    assert list(run.rules.values()) == [TYPO]
    assert "dead-end" not in run.notes


def test_halts_come_from_a_file_that_is_not_imported(project):
    serve = "import app\nopen('imported', 'w')\napp.make().run(halt_after=['replay'])"
    project.write({"app.py": FACTORY, "serve.py": serve})

    assert project.check(".").rules == {"app.py:make": TYPO}
    assert project.new_files() == set()


def test_halts_go_to_their_own_app_and_are_united(project):
    running = """
one, two, three = make(), make(), make()
first = make()
second = make()
def serve():
    first.run(halt_after=["replay"])
    second.run(halt_after=["compose"])
    second.run(halt_after=["reply"])
"""
    project.write({"app.py": FACTORY + running})

    found = project.check("app.py").rules

    assert found.pop("app.py:first") == TYPO
    assert found == {f"app.py:{name}": [] for name in ("one", "two", "three", "second")}


@pytest.mark.parametrize(
    "running",
    [
        "def drive(app):\n    app.run(halt_after=['other'])",
        "def serve(app):\n    app = app or make()\n    app.run(halt_after=['other'])",
        "def serve(stops):\n    make().run(halt_after=stops)",
        "def a(): make().run(halt_after=['compose'])\ndef b(**more): make().run(**more)",
        "def a(): make().run(halt_after=['compose'])\ndef b(): make().step()",
        "def a(): make().run(halt_after=['compose'])\ndef b(it): it.run(halt_after=['reply'])",
        "H = ['compose']\nH.append('reply')\ndef a(): make().run(halt_after=H)",
    ],
)
def test_uncertain_halts_stay_unknown_and_the_report_says_so(project, running):
    project.write({"app.py": FACTORY + running})

    run = project.check("app.py")

    assert run.rules == {"app.py:make": []}
    assert sum("dead-end" in line for line in run.notes.splitlines()) == 1


def test_a_flag_wins_over_the_halts_of_a_run(project):
    project.write({"app.py": FACTORY + "def a(): make().run(halt_after=['replay'])"})

    assert project.check("app.py", "--halt-after", "reply").rules == {"app.py:make": []}


SETTINGS = """\
[tool.burr-validate]
targets = ["src"]
exclude = ["src/old"]
ignore = ["unreachable-action"]
stub-missing-imports = true

[tool.burr-validate.apps."src/seeded.py:app"]
initial-state-keys = ["draft"]

[tool.burr-validate.apps."late:app"]
entrypoint = "compose"
halt-after = ["replay"]
"""


@pytest.mark.parametrize("saved", [SETTINGS, "\ufeff" + SETTINGS.replace("\n", "\r\n")])
def test_a_bare_check_takes_everything_from_the_settings(project, monkeypatch, saved):
    names = ("seeded", "late", "plain", "old/plain")
    project.write({f"src/{name}.py": "import lacking\n" + APP for name in names})
    project.write({"elsewhere/app.py": APP})
    (project.folder / "pyproject.toml").write_bytes(saved.encode())

    assert project.check().rules == {
        "late:app": TYPO,
        "src/plain.py:app": ["read-before-write"],
        "src/seeded.py:app": [],
    }
    monkeypatch.chdir("src")
    assert project.check("seeded.py").rules == {"seeded.py:app": []}
    assert project.check("late.py", "--halt-after", "reply").rules == {"late.py:app": []}


@pytest.mark.parametrize(
    "settings, named",
    [
        ("target = ['.']", "`target` in [tool.burr-validate]; did you mean `targets`"),
        ("targets = '.'", "`targets`"),
        ("timeout = true", "`timeout`"),
        ("timeout = nan", "`timeout`"),
        ("fail-on = ['warning']", "`fail-on`"),
        ("ignore = ['dead-ends']", "`dead-end`"),
        ("apps = 3", "`apps`"),
        ("apps.'app.py' = 3", "app.py"),
        ("apps.'app.py'.halt_after = ['a']", "`halt-after`"),
        ("apps.'app.py'.inputs = [1]", "`inputs`"),
        ("apps.'gone.py:app'.inputs = []", "gone.py"),
        ("targets = [", "pyproject.toml"),
        pytest.param("x = " + "[" * 5000, "nested", id="deep"),
        pytest.param("#" * 2_000_000, "larger", id="huge"),
    ],
)
def test_a_bad_setting_is_an_error_that_names_it(project, settings, named):
    project.write({"app.py": APP, "pyproject.toml": f"[tool.burr-validate]\n{settings}"})

    run = project.check("app.py")

    assert (run.code, run.out) == (2, "") and named in run.err


@pytest.mark.parametrize(
    "arguments, named",
    [
        ("", "COMMAND"),
        ("check --timeout 0", "--timeout"),
        ("check --format xml", "--format"),
        ("check --ignore unset-keys", "`unset-key`"),
        ("check --halt x", "--halt"),
        ("check --contract absent.json", "absent.json"),
        ("explain unset-keys", "`unset-key`"),
    ],
)
def test_wrong_usage_is_exit_code_2(project, arguments, named):
    run = project.run(*arguments.split())

    assert run.code == 2 and named in run.err
