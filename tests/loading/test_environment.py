"""Stand-ins for variables, services and files, and the bugs that must not get one."""

import json

import pytest

pytestmark = pytest.mark.slow

DROPPED = ["undeclared-write"]
GRAPH = "\ngraph = $TYPO.compile()\n"

# Each is what comes before the graph, and what the report must name.
LACKS = {
    "a lookup": ("KEY = os.environ['SHOP_KEY']", "variable `SHOP_KEY`"),
    "a number": ("PORT = int(os.getenv('SHOP_PORT'))", "variable `SHOP_PORT`"),
    "a copy": ("os.environ['A'] = os.getenv('SHOP_KEY')", "variable `SHOP_KEY`"),
    "an exit": ("if 'SHOP' not in os.environ: sys.exit('no')", "variable `SHOP`"),
    "a prompt": ("if not os.getenv('SHOP'): os.environ['SHOP'] = input()", "variable `SHOP`"),
    "a swallowed error": (
        "try: key = os.environ['SHOP']\nexcept KeyError: pass\nprint(key)",
        "variable `SHOP`",
    ),
    "an empty key": ("API_KEY = ''\nassert API_KEY, 'fill it in'", "the check at app.py"),
    "a file": (
        "with open('gone.json') as f: a, b = json.load(f)['pair']",
        "`open(...)` at app.py",
    ),
    "a guard on a file": (
        "def read():\n  if not Path('gone').exists(): raise ValueError('no')\nsize = read().size",
        "the check at app.py",
    ),
    "a wrapped error": (
        "try: text = Path('gone').read_text()\nexcept OSError as e: raise RuntimeError from e",
        "`Path(...).read_text(...)`",
    ),
    "a patient client": (
        "for _ in range(9):\n"
        "  try: socket.create_connection(('127.0.0.1', $PORT)); break\n"
        "  except OSError:\n"
        "    if _ == 8: raise\n"
        "    time.sleep(30 * bool(os.environ['SHOP']))",
        "`socket.create_connection(...)`",
    ),
    "an async connection": (
        "async def start(): return await asyncio.open_connection('127.0.0.1', $PORT)\n"
        "reader, writer = asyncio.run(start())",
        "`asyncio.open_connection(...)`",
    ),
    "an empty reader": (
        "import configparser\nini = configparser.ConfigParser()\nini.read('a.ini')\nini['a']['b']",
        "`ini['a']`",
    ),
    "a table": ("rows = sqlite3.connect('a.db').execute('select * from t')", "no such table"),
    "a command line": (
        "parser = argparse.ArgumentParser(); parser.add_argument('x'); given = parser.parse_args()",
        "`parser.parse_args(...)`",
    ),
}
HEAD = "$NODES\nimport argparse, asyncio, json, os, socket, sqlite3, sys, time\n"


def test_what_the_environment_lacks_is_stood_in_for_and_named(project, dead_port):
    names = {kind: f"{kind.replace(' ', '_')}/app.py" for kind in LACKS}
    sources = {names[kind]: HEAD + source + GRAPH for kind, (source, _) in LACKS.items()}
    project.write({name: text.replace("$PORT", str(dead_port)) for name, text in sources.items()})

    run = project.check(".")

    assert run.rules == {f"{name}:graph": DROPPED for name in names.values()}
    notes = {app["target"]: " ".join(app["notes"]) for app in run.data["apps"]}
    for kind, (_, named) in LACKS.items():
        assert named.replace("app.py", names[kind]) in notes[f"{names[kind]}:graph"]
    assert project.new_files() == set()


def test_a_factory_gets_past_errors_in_other_modules_and_one_that_it_swallows(project):
    helpers = """
        import json
        def rates(): return json.load(open("rates.json"))
        def prompt(): return open("prompt.txt").read()
    """
    source = """
        $NODES
        from helpers import prompt, rates

        def main():
            try:
                name = f"{rates()} {prompt()}"
                $TYPO.compile(name=name)
            except Exception as error:
                print(error)
    """
    project.write({"helpers.py": helpers, "app.py": source})

    run = project.check(".")

    assert run.rules == {"app.py:main": DROPPED}
    assert "rates.json" in run.notes and "prompt.txt" in run.notes


BUGS = {
    "NameError": "try: open('gone')\nexcept OSError: defualts()",
    "KeyError": "{'client': os.environ['SHOP']}['cleint']",
    "TypeError": "def send(key, text): ...\nsend(os.environ['SHOP'])",
    "AttributeError": "os.getenv('OPTIONAL'); None.strip()",
    "AssertionError": "os.getenv('OPTIONAL'); assert 1 + 1 == 3",
    "RuntimeError": "raise RuntimeError('not written yet')",
    "JSONDecodeError": "json.loads('{')",
    "ValueError": "os.environ['SHOP']; $PRICE.add_edge('price', 'nowhere').compile()",
}


def test_a_bug_stays_a_failure_and_the_graph_before_it_is_checked(project):
    project.write({f"{name}.py": HEAD + GRAPH + bug for name, bug in BUGS.items()})

    run = project.check(".")

    assert (run.code, run.checked) == (2, {f"{name}.py:graph": DROPPED for name in BUGS})
    assert {
        each["target"]: each["cause"].split()[0].rstrip(":") for each in run.data["failures"]
    } == {f"{name}.py": name for name in BUGS}


def test_nothing_made_up_is_written_and_no_picture_is_emptied(project):
    source = """
        $NODES
        import os
        graph = $TYPO.compile()
        with open("graph.png", "wb") as picture:
            picture.write(graph.get_graph().draw_png())
        key = os.environ["SHOP_KEY"]
        for name in ("old.txt", "new.txt"):
            Path(name).write_text(key)
            assert Path(name).read_text() == key
    """
    project.write({"app.py": source, "graph.png": "picture", "old.txt": "mine"})

    assert project.check(".").rules == {"app.py:graph": DROPPED}
    assert project.new_files() == set()
    assert [(project.folder / n).read_text() for n in ("graph.png", "old.txt")] == [
        "picture",
        "mine",
    ]


def test_a_stand_in_grounds_no_problem(project):
    source = """
        $NODES
        import os
        WAY, LIMIT = os.environ["WAY"], int(os.environ["LIMIT"])
        LABEL = f"{WAY.lower()}-lane"

        def route(state):
            return LABEL if LIMIT > 5 else WAY

        graph = $PRICE.add_conditional_edges("price", route, {"a-lane": END, "b": END}).compile()
    """
    project.write({"app.py": source})

    assert project.check(".").rules == {"app.py:graph": []}


WIRINGS = {
    "branch": "if MODE.lower() == 'fast':\n  builder.add_edge('price', 'extra')",
    "flag": "FAST = MODE in ('a', 'b')\nbuilder.add_edge('price', 'extra' if FAST else END)",
    "number": "FULL = bool(int(MODE))\nif FULL:\n  builder.add_edge('price', 'extra')",
    "names": "for name in MODE.split(','):\n  builder.add_node(name, price)",
    "file": "for a, b in json.load(open('edges.json')):\n  builder.add_edge(a, b)",
}


def test_wiring_that_depends_on_a_stand_in_is_no_pass(project):
    start = HEAD + "MODE = os.environ['MODE']\nbuilder = $TYPO.add_node('extra', price)\n"
    end = "\ngraph = builder.compile()"
    project.write({f"{name}.py": start + wiring + end for name, wiring in WIRINGS.items()})

    run = project.check(".")

    assert (run.code, run.checked) == (2, {f"{name}.py:graph": DROPPED for name in WIRINGS})
    assert run.failures.keys() == run.checked.keys()
    assert all("wiring depends on a stand-in" in cause for cause in run.failures.values())


def test_only_the_variables_that_are_needed_are_made_up(project):
    source = """
        $NODES
        import os
        first, second, traced = os.getenv("FIRST"), os.getenv("SECOND"), os.getenv("TRACED")
        if not (first and second):
            raise SystemExit("not configured")
        builder = $PRICE
        if traced:
            builder.add_node("trace", misspelt).add_edge("price", "trace")
        graph = builder.compile()
    """
    project.write({"app.py": source})

    run = project.check(".")

    assert run.rules == {"app.py:graph": []}
    assert "`FIRST`" in run.notes and "`SECOND`" in run.notes and "TRACED" not in run.notes


def test_a_settings_class_keeps_the_defaults_that_decide_the_wiring(project, with_clients):
    source = """
        $NODES
        from pydantic import PostgresDsn
        from pydantic_settings import BaseSettings

        class Settings(BaseSettings):
            shop_key: str
            shop_database: PostgresDsn
            review: bool = False

        builder = $PRICE
        if Settings().review:
            builder.add_node("review", misspelt).add_edge("price", "review")
        graph = builder.compile()
    """
    project.write({"app.py": source})
    run = project.check(".")
    assert run.rules == {"app.py:graph": []} and "`Settings.shop_key`" in run.notes

    project.write({"pyproject.toml": "[tool.burr-validate]\nenv = { REVIEW = 'true' }"})
    assert project.check(".").rules == {"app.py:graph": DROPPED}


def test_a_library_that_takes_a_name_only_once_gets_a_new_process(project):
    library = "names = set()\ndef register(name):\n  assert name not in names\n  names.add(name)"
    source = """
        import os, sys
        sys.path.append("env/site-packages")
        import metrics
        metrics.register("orders")
        os.environ["FIRST"], os.environ["SECOND"]
        $NODES
        graph = $TYPO.compile()
    """
    project.write({"env/site-packages/metrics.py": library, "app.py": source})

    assert project.check(".").rules == {"app.py:graph": DROPPED}


def test_an_action_whose_helper_was_stood_in_for_is_still_read(project):
    source = """
        $NODES
        def prompt():
            return Path("gone.txt").read_text()

        FIRST = prompt()

        def ask(state):
            return {"item": prompt(), "totl": 1}

        graph = StateGraph(Order).add_node(ask).add_edge(START, "ask").compile()
    """
    project.write({"app.py": source})

    run = project.check(".")

    assert (run.rules, run.data["apps"][0]["unchecked"]) == ({"app.py:graph": DROPPED}, [])


SECRET = "sk-9f8e7d6c5b4a39281706-zyxwvu"
LEAKS = """
    $NODES
    import os
    KEY, LANE = os.environ["SHOP_KEY"], os.environ["LANE"]
    graph = $PRICE.add_conditional_edges("price", lambda state: KEY, {"a": END}).compile()
    other = $PRICE.add_conditional_edges("price", lambda state: LANE, {"a": END}).compile()
    {}[KEY[:12] + "..." + KEY[-9:], LANE]
"""


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": f"[tool.burr-validate.env]\nSHOP_KEY = '{SECRET}'\nLANE = 'swift'"},
        {"env": {"SHOP_KEY": SECRET, "LANE": "swift"}},
        {"env": ".env", ".env": f'\ufeffexport SHOP_KEY="{SECRET}"\r\nLANE=swift # note\r\n'},
    ],
    ids=["settings", "manifest", "file of the manifest"],
)
def test_env_sets_variables_whose_values_are_never_printed(project, files):
    files = {**files, "app.py": LEAKS}
    if env := files.pop("env", None):
        files["langgraph.json"] = json.dumps({"graphs": {"a": "./app.py:graph"}, "env": env})
    project.write(files)

    run = project.check("app.py")

    assert all("unhandled-value" in rules for rules in run.checked.values()) and run.checked
    assert "$SHOP_KEY" in run.failures["app.py"] and "stand-in" not in run.out
    assert not any(part in run.out + run.err for part in (SECRET[:9], SECRET[-9:], "swift"))
