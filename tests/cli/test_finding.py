"""Which apps the command finds, and under which names."""

import pytest

BROKEN = ["read-before-write"]

KINDS = """
    $STEPS
    import contextlib, functools

    unbuilt = $BAD
    app = $BAD.build()

    def factory():
        return $BAD.build()

    async def later():
        return await $BAD.abuild()

    @functools.lru_cache
    def cached():
        return $BAD

    @contextlib.asynccontextmanager
    async def managed():
        yield $BAD.build()

    short = lambda: $BAD

    class Agent:
        def __init__(self, model: str):
            self.app = $BAD.build()

    class Desk:
        def open(self):
            return $BAD.build()
"""
NAMES = ["unbuilt", "app", "factory", "later", "cached", "managed", "short", "Agent", "Desk.open"]


def test_a_name_is_a_builder_an_application_or_any_kind_of_factory(project):
    project.write({"kinds.py": KINDS})
    targets = [f"kinds.py:{name}" for name in NAMES]

    run = project.check(*targets)

    assert (run.code, run.rules) == (1, dict.fromkeys(targets, BROKEN))


def test_a_file_gives_all_of_its_apps(project):
    project.write({"kinds.py": KINDS})

    assert project.check("kinds.py").rules == {f"kinds.py:{name}": BROKEN for name in NAMES}


def test_a_name_gives_that_app_alone(project):
    project.write({"two.py": "$STEPS\nbad = $BAD.build()\ngood = $GOOD.build()"})

    run = project.check("two:good")

    assert (run.code, run.rules) == (0, {"two:good": []})


def test_main_gives_a_factory_its_real_arguments(project):
    source = """
        $STEPS
        def make(transitions):
            return $BUILDER.with_transitions(*transitions).with_entrypoint("classify").build()

        def main():
            make(SKIPPING).run(halt_after=["reply"], inputs={"kind": "faq"})

        if __name__ == "__main__":
            main()
    """
    project.write({"app.py": source})

    run = project.check("app.py")

    assert run.rules == {"app.py:make": BROKEN}
    assert "Placeholders" not in run.notes


def test_apps_without_a_name_go_by_their_line(project):
    project.write(
        {"steps.py": "$STEPS", "app.py": "from steps import *\nall = [$BAD.build() for _ in 'ab']"}
    )

    assert project.check(".").rules == {"app.py:2": BROKEN, "app.py:2#2": BROKEN}


def test_a_builder_that_is_built_twice_is_checked_as_it_was_each_time(project):
    source = """
        $STEPS
        builder = $BAD
        first = builder.build()
        second = builder.with_state(draft="").build()
    """
    project.write({"app.py": source})

    assert project.check("app.py").rules == {"app.py:first": BROKEN, "app.py:second": []}


def test_an_app_found_in_several_ways_is_reported_once(project):
    source = """
        $STEPS
        def base():
            return $BUILDER

        def make(name="x"):
            return base().with_transitions(*SKIPPING).with_entrypoint("classify").build()

        app = alias = make()

        if __name__ == "__main__":
            make("y")
    """
    project.write({"app.py": source, "serve.py": "from app import app"})

    assert project.check(".", "app.py", "serve.py").rules == {"app.py:app": BROKEN}


def test_a_graph_inside_an_app_is_checked_only_there(project):
    graphs = """
        $STEPS
        used = GraphBuilder().with_actions(*ACTIONS).with_transitions(*SKIPPING).build()
        spare = GraphBuilder().with_actions(*ACTIONS).with_transitions(*SOUND).build()

        def made():
            return GraphBuilder().with_actions(*ACTIONS).with_transitions(*SOUND).build()
    """
    app = """
        from burr.core import ApplicationBuilder
        import graphs

        def one():
            return ApplicationBuilder().with_graph(graphs.used).with_entrypoint("classify").build()

        def two():
            return ApplicationBuilder().with_graph(graphs.made()).with_entrypoint("classify")
    """
    project.write({"graphs.py": graphs, "app.py": app})

    assert project.check(".").rules == {
        "app.py:one": BROKEN,
        "app.py:two": [],
        "graphs.py:spare": [],
    }
    assert project.check("graphs.py:used", "--entrypoint=classify", "--initial-key=").code == 1


def test_a_folder_imports_only_the_files_that_build_an_app(project):
    touch = "open('imported', 'w')\n"
    hidden = touch + "$STEPS\napp = $BAD.build()"
    project.write(
        {
            "app.py": "$STEPS\napp = $GOOD.build()",
            "download.py": touch + "import re\nre.compile('ApplicationBuilder()')  # StateGraph",
            "bot.py": touch + "from telegram.ext import ApplicationBuilder\nApplicationBuilder()",
            "hints.py": touch + "from burr.core import ApplicationBuilder\nb: ApplicationBuilder",
            "old.py": "print 'no app, and no Python 3'",
            "py312/pyvenv.cfg": "",
            **dict.fromkeys(["py312/a.py", ".cache/a.py", "tests/a.py", "test_a.py"], hidden),
        }
    )

    assert project.check(".").rules == {"app.py:app": []}
    assert project.new_files() == set()
    assert project.check("tests").rules == {"tests/a.py:app": BROKEN}


def test_aliases_subclasses_and_imported_builders_are_recognised(project):
    wire = ".with_actions(*ACTIONS).with_transitions(*SKIPPING).with_entrypoint('classify')"
    head = "from steps import *\n"
    project.write(
        {
            "steps.py": "$STEPS",
            "a.py": f"{head}from burr.core import ApplicationBuilder as B\napp = B(){wire}",
            "b.py": f"{head}import burr.core as c\napp = c.ApplicationBuilder[dict](){wire}",
            "c.py": f"{head}class Mine(ApplicationBuilder): ...\napp = Mine(){wire}",
            "d.py": f"{head}base = $BAD",
            "e.py": "from d import base\napp = base.with_state(draft='').build()",
        }
    )

    assert project.check().rules == {
        **dict.fromkeys(["a.py:app", "b.py:app", "c.py:app"], BROKEN),
        "e.py:app": [],
    }


@pytest.mark.parametrize("marker", [["src/desk/__init__.py", "src/desk/flows/__init__.py"], []])
@pytest.mark.parametrize("target", [".", "src/desk/flows/app.py", "desk.flows.app:app"])
def test_src_layouts_and_relative_imports_work(project, marker, target):
    source = "import desk.steps\nfrom ..steps import *\napp = $BAD.build()"
    project.write(
        {
            **dict.fromkeys(marker, ""),
            "src/desk/steps.py": "$STEPS",
            "src/desk/flows/app.py": source,
        }
    )

    assert list(project.check(target).rules.values()) == [BROKEN]


def test_any_file_name_will_do_and_neighbours_of_one_name_stay_apart(project):
    source = "from steps import *\napp = $BAD.build()"
    names = ["one/json.py", "one/my-app.v2.py", "one/__main__.py", "one/a b.py"]
    project.write({"one/steps.py": "$STEPS", **dict.fromkeys([*names, "two/app.py"], source)})
    project.write({"two/steps.py": "$STEPS\nSKIPPING = SOUND"})

    expected = {f"{name}:app": BROKEN for name in names}
    assert project.check(".").rules == {**expected, "two/app.py:app": []}


def test_a_file_that_gives_a_factory_its_arguments_is_imported_too(project):
    factory = """
        $STEPS
        def make(transitions):
            assert transitions in (SOUND, SKIPPING)
            return $BUILDER.with_transitions(*transitions).with_entrypoint("classify").build()

        def lenient(transitions):
            return $BUILDER.with_transitions(*transitions).with_entrypoint("classify").build()
    """
    main = "import factory as f\none = f.make(f.SKIPPING)\ntwo = f.lenient(f.SOUND)"
    project.write({"factory.py": factory, "main.py": main})

    assert project.check(".").rules == {"main.py:one": BROKEN, "main.py:two": []}
    assert project.check("factory.py").rules == {
        "factory.py:make": BROKEN,
        "factory.py:lenient": [],
    }


def test_a_server_that_sets_up_a_shared_graph_alike_adds_no_app(project):
    start = "ApplicationBuilder().with_graph(graph).with_entrypoint('classify')"
    graph = "graph = GraphBuilder().with_actions(*ACTIONS).with_transitions(*SKIPPING).build()"
    server = f"from app import *\ndef get(user: str):\n    return {start}%s.build()"
    project.write(
        {
            "app.py": f"$STEPS\n{graph}\ndef make():\n    return {start}.build()",
            "alike.py": server % "",
            "seeded.py": server % ".with_state(draft=user)",
        }
    )

    assert project.check(".").rules == {"app.py:make": BROKEN, "seeded.py:get": []}


@pytest.mark.parametrize("target", ["APP.PY", "APP.PY:app", "."])
def test_a_suffix_in_capitals_is_a_python_file(project, target):
    project.write({"APP.PY": "$STEPS\napp = $BAD", "APP_test.PY": "raise SystemExit"})

    assert project.check(target).rules == {"APP.PY:app": BROKEN}
