"""What loading must not do, and how it fails. Only unconfined code can leave a trace."""

import os

import pytest

STORES = """
    import sqlite3
    from burr.core.persistence import BaseStatePersister, SQLitePersister
    from burr.lifecycle import PostApplicationCreateHook
    from burr.tracking import LocalTrackingClient
    from steps import *

    class Mine(BaseStatePersister):
        def initialize(self):
            Path("initialized").touch()
        def load(self, *arguments, **keywords):
            Path("loaded").touch()
        def save(self, *arguments, **keywords):
            Path("saved").touch()
        def list_app_ids(self, *arguments, **keywords):
            Path("listed").touch()

    class Hook(PostApplicationCreateHook):
        def post_application_create(self, **keywords):
            Path("hooked").touch()

    def stored(store):
        store.initialize()
        store.list_app_ids("me")
        return (
            $BUILDER.with_transitions(*SKIPPING)
            .initialize_from(store, True, {}, "classify")
            .with_state_persister(store)
            .with_hooks(Hook())
            .with_tracker(LocalTrackingClient("desk"))
            .with_tracker(project="desk")
            .build()
        )
"""


def test_an_import_builds_with_no_store_and_stops_at_its_first_run(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    source = """
        import atexit, subprocess, sys
        from stores import *
        print("noise"); print("noise", file=sys.stderr); subprocess.run(["echo", "noise"])
        atexit.register(Path("at-exit").touch)

        first = stored(SQLitePersister(":memory:"))
        second = stored(Mine())
        first.visualize("picture", format="png")
        assert first.state.get_all() == {} and first.graph.entrypoint.name == "classify"
        try:
            first.run(halt_after=["reply"], inputs={"kind": "faq"})
        except Exception:
            pass
        Path("after-the-run").touch()
    """
    project.write({"steps.py": "$STEPS", "stores.py": STORES, "app.py": source})

    run = project.shell("check", "app.py", "--unconfined", "--format", "json")

    assert run.rules == dict.fromkeys(["app.py:first", "app.py:second"], ["read-before-write"])
    assert (run.code, run.err) == (1, "")
    assert project.new_files() == set()


def test_a_factory_and_main_stop_at_the_build(project):
    source = """
        $STEPS
        def make():
            app = $GOOD.build()
            Path("after-the-factory").touch()
            return app

        if __name__ == "__main__":
            try:
                app = $BAD.build()
            except:
                pass
            Path("after-main").touch()
    """
    project.write({"app.py": source})

    run = project.check("app.py", "--unconfined")

    assert run.rules == {"app.py:make": [], "app.py:__main__": ["read-before-write"]}
    assert project.new_files() == set()


def test_only_code_that_builds_is_called_and_never_an_action(project):
    source = """
        $STEPS
        @action(reads=[], writes=[])
        def nested(state: State) -> State:
            Path("an-action-ran").touch()
            $BAD.build().run(halt_after=["reply"])
            return state

        def wipe_the_disk():
            Path("wiped").touch()

        app = $GOOD.build()

        if __name__ == "__main__":
            wipe_the_disk()
    """
    project.write({"app.py": source})

    assert project.check("app.py", "--unconfined").rules == {"app.py:app": []}
    assert "an action" in project.check("app.py:nested").failures["app.py:nested"]
    assert project.new_files() == set()


@pytest.mark.parametrize(
    "call",
    [
        "app.step(inputs={'kind': 'x'})",
        "list(app.iterate(halt_after=['reply'], inputs={'kind': 'x'}))",
        "app.stream_result(['reply'], inputs={'kind': 'x'})",
        "asyncio.run(app.arun(halt_after=['reply'], inputs={'kind': 'x'}))",
        "app.run(halt_after=['reply'], inputs={'kind': input()})",
    ],
)
def test_no_kind_of_run_starts_an_action(project, call):
    project.write({"app.py": f"$STEPS\nimport asyncio\napp = $GOOD.build()\n{call}"})

    assert project.check("app.py:app", "--unconfined").rules == {"app.py:app": []}
    assert project.new_files() == set()


def test_a_database_of_the_projects_can_be_read_but_stays_as_it_is(project):
    import sqlite3

    database = sqlite3.connect("data.db")
    database.executescript("create table start (name); insert into start values ('classify');")
    database.close()
    before = (project.folder / "data.db").read_bytes()
    source = """
        $STEPS
        import sqlite3
        data = sqlite3.connect("data.db")
        (start,) = data.execute("select name from start").fetchone()
        data.executescript("drop table start")
        app = $BUILDER.with_transitions(*SOUND).with_entrypoint(start).build()
    """
    project.write({"app.py": source})

    assert project.check("app.py").rules == {"app.py:app": []}
    assert (project.folder / "data.db").read_bytes() == before


def test_a_build_that_validates_gives_problems_and_no_failure(project):
    source = """
        $STEPS
        import burr_validate
        burr_validate.install()
        stock = $BAD.build(validate="deep")
        from burr_validate import ApplicationBuilder
        ours = $GOOD.with_validation(halt_after=["replay"]).build(validate="deep")
    """
    project.write({"app.py": source})

    assert project.shell("check", "--format=json").rules == {
        "app.py:stock": ["read-before-write"],
        "app.py:ours": ["unreachable-halt"],
    }


def test_each_file_that_fails_is_named_with_its_cause_and_the_others_are_checked(project):
    causes = {
        "raises": ("{}['no such key']", "KeyError: 'no such key' (at raises.py:1)"),
        "lacks": ("import no_such_library", "--stub-missing-imports"),
        "exits": ("import sys; sys.exit(0)", "exited"),
        "vanishes": ("import os; os._exit(0)", "exited with code 0"),
        "dies": ("import os; os.kill(os.getpid(), 9)", "signal 9"),
        "asks": ("input()", "standard input"),
        "garbled": ("def (", "SyntaxError"),
        "malformed": ("$STEPS\n$BUILDER.with_entrypoint('nowhere').build()", "nowhere"),
    }
    tail = "\n$STEPS\napp = $BAD.build()"
    project.write({f"{name}.py": source + tail for name, (source, _) in causes.items()})
    project.write({"works.py": tail})

    run = project.check(".")

    behind_their_error = ["asks.py:app", "raises.py:app"]
    assert run.code == 2
    assert run.checked == dict.fromkeys(
        [*behind_their_error, "works.py:app"], ["read-before-write"]
    )
    assert run.failures.keys() == {f"{name}.py" for name in causes}
    for name, (_, cause) in causes.items():
        assert cause in run.failures[f"{name}.py"]


def test_a_file_that_hangs_is_ended_with_what_it_started(project):
    tail = "\n$STEPS\napp = $GOOD.build()"
    deaf = """
        import os, signal, time
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        held = open("pipe", "w")
        os.fork()
        time.sleep(60)
    """
    os.mkfifo("pipe")
    pipe = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    project.write({"slow.py": "import time\ntime.sleep(60)" + tail, "deaf.py": deaf})

    run = project.check("slow.py", "deaf.py", "--timeout", "1.5", "--unconfined")

    assert run.code == 2
    assert "timed out" in run.failures["deaf.py"] and "slow.py:2" in run.failures["slow.py"]
    os.set_blocking(pipe, True)
    assert os.read(pipe, 1) == b""  # It would wait for as long as a process held the other end.
    os.close(pipe)


def test_files_load_at_the_same_time(project):
    waits = "import os, time\nopen('{}', 'w')\nwhile not os.path.exists('{}'): time.sleep(0.01)\n"
    tail = "$STEPS\napp = $GOOD.build()"
    project.write({"a.py": waits.format(1, 2) + tail, "b.py": waits.format(2, 1) + tail})

    assert project.check("--timeout", "20", "--unconfined").rules == {
        "a.py:app": [],
        "b.py:app": [],
    }


@pytest.mark.parametrize(
    "target, cause",
    [
        ("absent.py", "no such file"),
        ("absent.module:app", "no module"),
        ("app.py:ap", "did you mean `app`"),
        ("app.py:SOUND", "not an app"),
        ("app.py:nothing", "builds no app"),
        ("plain/helper.py", "no app"),
        ("plain", "no app"),
        ("notes.txt", "no Python file"),
    ],
)
def test_a_target_with_no_app_is_never_a_pass(project, target, cause):
    source = """
        $STEPS
        def nothing(): ...
        app = $GOOD.build()
    """
    project.write({"app.py": source, "plain/helper.py": "x = 1", "notes.txt": ""})

    run = project.check("app.py:app", target)

    assert (run.code, run.checked) == (2, {"app.py:app": []})
    assert cause in run.failures[target]


def test_apps_after_the_first_run_are_checked(project):
    project.write(
        {"app.py": "$STEPS\napp = $GOOD.build()\napp.step(inputs=KIND)\nlate = $BAD.build()"}
    )

    assert project.check("app.py").rules["app.py:late"] == ["read-before-write"]


def test_it_works_where_a_process_cannot_be_forked(project, monkeypatch):
    monkeypatch.setattr("burr_validate.workspace.pool.can_fork", lambda: False)
    project.write({"app.py": "$STEPS\napp = $BAD.build()"})

    assert project.check("app.py").rules == {"app.py:app": ["read-before-write"]}


def test_a_build_behind_a_flag_is_checked(project):
    gated = "$STEPS\nimport sys\nif '--serve' in sys.argv:\n    app = $BAD.build()"
    project.write({"gated.py": gated, "app.py": "$STEPS\napp = $GOOD.build()"})

    run = project.check(".")

    assert (run.code, sorted(run.rules.values())) == (1, [[], ["read-before-write"]])


def test_a_function_that_only_runs_a_factorys_builder_is_read_and_not_called(project):
    source = """
        $STEPS
        def builder():
            return $GOOD

        def demo():
            Path("called").touch()
            builder().build().run(halt_after=["replay"], inputs=KIND)
    """
    project.write({"app.py": source})

    assert project.check(".", "--unconfined").rules == {"app.py:builder": ["unreachable-halt"]}
    assert project.new_files() == set()
