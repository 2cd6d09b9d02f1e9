"""The result cache: a file loads again when a thing that it depends on changes, and only then."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from burr_validate.support.cache_folder import VARIABLE
from burr_validate.workspace import cache

pytestmark = pytest.mark.slow


def app_writing(key, before=""):
    """An app that has a problem unless `key` gives "total"."""
    return (
        f"$NODES\nimport glob, importlib.metadata, os, sqlite3, subprocess, sys\n{before}\n"
        f"KEY = {key}\ndef step(state): return {{KEY: 1}}\n"
        "graph = StateGraph(Order).add_node(step).add_edge(START, 'step').compile()\n"
    )


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def rewrite_unnoticed(name, text):
    before = os.stat(name)
    write(name, text)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def set_row(key):
    with closing(sqlite3.connect("keys.db")) as database:
        database.executescript(f"drop table if exists t; create table t as select '{key}'")


def link(target):
    write(f"{target}/key", target)
    Path("current").unlink(missing_ok=True)
    os.symlink(target, "current")


def install(version):
    shutil.rmtree("env", ignore_errors=True)
    write(f"env/site-packages/kit-{version}.dist-info/METADATA", f"Name: kit\nVersion: {version}\n")


ROW = ".execute('select * from t').fetchone()[0]"
ENV = "sys.path.append('env/site-packages')"
OPTIONAL = "try: from extra import key\nexcept ImportError: key = 'total'"
# Each is the app, and a function that makes it write a given key.
DEPENDENCIES = {
    "a module": (app_writing("k.KEY", "import k"), lambda key: write("k.py", f"KEY = {key!r}")),
    "a file, with its size and time kept": (
        app_writing("open('key').read()"),
        lambda key: (rewrite_unnoticed if os.path.exists("key") else write)("key", key),
    ),
    "a file that was missing": (
        app_writing("'totla' if Path('flag').exists() else 'total'"),
        lambda key: key == "total" or write("flag", ""),
    ),
    "a file that a stand-in took the place of": (
        app_writing("open('key').read()"),
        lambda key: key == "total" or write("key", key),
    ),
    "a module that was missing": (
        app_writing("key", OPTIONAL),
        lambda key: key == "total" or write("extra.py", f"key = {key!r}"),
    ),
    "a package that hides a module": (
        app_writing("k.KEY", "import k"),
        lambda key: write("k.py" if key == "total" else "k/__init__.py", f"KEY = {key!r}"),
    ),
    "a folder": (
        app_writing("max(glob.glob('keys/*'))[5:]", "open('log', 'w')"),
        lambda key: write(f"keys/{key}", ""),
    ),
    "a size": (
        app_writing("'total' if os.path.getsize('key') else 'totla'"),
        lambda key: write("key", "x" * (key == "total")),
    ),
    "a link": (app_writing("open('current/key').read()", "open('log', 'w')"), link),
    "a database": (app_writing(f"sqlite3.connect('keys.db'){ROW}"), set_row),
    "an attached database": (
        app_writing(f"sqlite3.connect('').execute('attach \"keys.db\" as k'){ROW}"),
        set_row,
    ),
    "a file that C opens": (
        app_writing("os.read(ctypes.CDLL(None).open(b'key.txt', 0), 9).decode()", "import ctypes"),
        lambda key: write("key.txt", key),
    ),
    "a variable": (
        app_writing("os.getenv('KEY', 'total')"),
        lambda key: os.environ.update(KEY=key),
    ),
    "a variable among all": (
        app_writing("dict(os.environ).get('KEY', 'total')"),
        lambda key: key == "total" or os.environ.update(KEY=key),
    ),
    "a .env file": (
        app_writing("os.environ['KEY']", "import dotenv; dotenv.load_dotenv()"),
        lambda key: write(".env", f"KEY={key}"),
    ),
    "a setting": (
        app_writing("os.environ['KEY']"),
        lambda key: write("pyproject.toml", f"[tool.burr-validate.env]\nKEY = '{key}'"),
    ),
    "a manifest": (
        app_writing("os.environ['KEY']"),
        lambda key: write("langgraph.json", '{"graphs": {}, "env": {"KEY": "%s"}}' % key),
    ),
    "a package's version": (
        app_writing("'total' if importlib.metadata.version('kit') == '1' else 'totla'", ENV),
        lambda key: install(1 if key == "total" else 2),
    ),
    "an installed module": (
        app_writing("kit.KEY", f"{ENV}; import kit"),
        lambda key: write("env/site-packages/kit.py", f"KEY = {key!r}"),
    ),
}


@pytest.mark.parametrize("kind", DEPENDENCIES)
def test_a_change_to_a_dependency_is_seen(project, loads, monkeypatch, kind):
    monkeypatch.setenv("KEY", "")
    monkeypatch.delenv("KEY")
    app, make_it_write = DEPENDENCIES[kind]
    project.write({"app.py": app})
    make_it_write("total")
    first = project.check("app.py")

    assert (first.rules, loads()) == ({"app.py:graph": []}, ["app.py"])
    assert (project.check("app.py"), loads()) == (first, [])

    make_it_write("totla")
    assert project.check("app.py").rules == {"app.py:graph": ["undeclared-write"]}


READER = "$NODES\ndef tax(state): return {'total': state['total'] + 1}\n" + (
    "graph = StateGraph(Order).add_node(tax).add_edge(START, 'tax').compile()\n"
)


def test_only_what_an_edit_affects_is_loaded_again(project, loads, monkeypatch):
    project.write({"a.py": READER, "b.py": app_writing("'total'"), "other.py": "x = 1"})
    project.check()
    assert loads() == ["a.py", "b.py"]

    project.write({"other.py": "import os", "new.py": "import json", "README.md": "Notes"})
    monkeypatch.setenv("UNREAD", "1")
    assert (project.check().code, loads()) == (0, [])

    project.write({"b.py": app_writing("'totla'")})
    assert (project.check().code, loads()) == (1, ["b.py"])

    project.write({"web/serve.py": "from a import graph\ngraph.invoke({'item': 'tea'})"})
    assert project.check().rules["a.py:graph"] == ["read-before-write"]
    assert project.check("--ignore", "read-before-write").rules["a.py:graph"] == []


@pytest.mark.parametrize(
    "before, arguments",
    [
        ("", ["--no-cache"]),
        ("", ["--unconfined"]),
        ("", ["--saved", "keys.db"]),
        ("def make():\n  while True: pass\n  return $PRICE.compile()", ["--timeout=2"]),
        ("def make():\n  os._exit(1)\n  return $PRICE.compile()", []),
        ("subprocess.run(['cat', 'keys.db'])", []),
    ],
    ids=["no cache", "unconfined", "saved runs", "time-out", "crash", "process"],
)
def test_what_is_never_cached(project, loads, before, arguments):
    project.write({"app.py": app_writing("'total'", before)})
    set_row("total")

    assert project.check(*arguments) == project.check(*arguments)
    assert loads() == ["app.py", "app.py"]


def test_a_linked_temporary_folder_and_a_further_link_to_a_library_change_nothing(
    project, loads, monkeypatch
):
    os.symlink("temporary", "../linked")
    monkeypatch.setenv("TMPDIR", os.path.abspath("../linked"))
    needy = "def make(data_dir: str):\n  Path(data_dir).resolve()\n  return $PRICE.compile()"
    project.write({"app.py": f"$NODES\nimport sys\n{ENV}\nimport kit\n{needy}"})
    write("env/site-packages/kit.py", "")
    for link_name in ("../one", "../two"):
        os.link("env/site-packages/kit.py", link_name)
        assert project.check().rules == {"app.py:make": []}

    assert loads() == ["app.py"]


def test_a_library_is_compiled_once_and_gets_no_pycache(project, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(project.folder / "env"))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    project.write({"app.py": app_writing("kit.KEY", f"{ENV}; import kit")})
    project.write({"env/site-packages/kit.py": "KEY = 'total'"})
    project.check()

    rewrite_unnoticed("env/site-packages/kit.py", "KEY = 'totla'")  # Python trusts its bytecode.

    assert project.check("--no-cache").rules == {"app.py:graph": []}
    assert project.new_files() == set()


def entries():
    return list(Path(os.environ[VARIABLE]).glob("*/" + "?" * 32))


def test_a_damaged_or_unwritable_cache_only_costs_time(project, monkeypatch):
    project.write({"app.py": app_writing("'totla'")})
    first = project.check()
    for damage in (lambda data: data[: len(data) // 2], lambda data: data[:-9] + b"123456789"):
        for file in entries():
            file.write_bytes(damage(file.read_bytes()))
        assert entries() and project.check() == first

    monkeypatch.setenv(VARIABLE, str(project.folder / "app.py"))
    assert project.check() == first


def test_the_size_is_bounded(project, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project.write({"app.py": app_writing("'total'")})
    project.check()
    monkeypatch.setattr(cache, "LARGEST", sum(file.stat().st_size for file in entries()) * 1.2)

    project.check("--ignore=dead-end")

    assert len(entries()) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="the folder is another elsewhere")
def test_runs_at_once_share_the_users_folder_and_a_hit_loads_next_to_nothing(project, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    project.write({"app.py": app_writing("'totla'")})
    command = [sys.executable, "-X", "importtime", "-m", "burr_validate", "check"]
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    both = [subprocess.Popen(command, **pipes) for _ in range(2)]
    (first, _), (second, _) = (each.communicate() for each in both)
    third = subprocess.run(command, **pipes)

    assert first == second == third.stdout and "totla" in first
    assert {name[:28] for name in project.new_files()} == {"../home/.cache/burr-validate"}
    heavy = (
        "pydantic",
        "langgraph",
        "burr_validate.discovery",
        "multiprocessing",
        "rich",
        "pickle",
    )
    assert [name for name in heavy if f" {name}" in third.stderr] == []


# For each file of a project, the texts that it may have. None is for no file.
VARIANTS = {
    "keys.py": ["KEY = 'total'", "KEY = 'totla'", "KEY = open('key.txt').read()", "KEY = (", None],
    "keys/__init__.py": [None, None, "import os\nKEY = os.getenv('KEY', 'total')"],
    "key.txt": ["total", "totla", None],
    "shop.py": [app_writing("keys.KEY", "import keys"), app_writing("'total'"), READER],
    "tax.py": [READER, READER.replace("+ 1", "+ state['tip']"), "from shop import graph", None],
    "desk.py": ["$STEPS\napp = $GOOD.build()", "$STEPS\napp = $BAD.build()", None],
    "web/serve.py": [
        "from tax import graph\ngraph.invoke({'item': 'tea'})",
        "from tax import graph\ngraph.invoke({'item': 'tea', 'total': 1})",
        "from relay import graph\ngraph.invoke({'item': 'tea'})",
        "from desk import app\napp.run(halt_after=['replay'])",
        None,
    ],
    "relay.py": ["from tax import graph", "from shop import graph", "graph = None", None],
    "pyproject.toml": ["", "[tool.burr-validate]\nexclude = ['web']", None],
}


@pytest.mark.parametrize("seed", range(2))
def test_after_random_edits_the_cached_report_is_the_uncached_one(
    project, monkeypatch, loads, seed
):
    chance, reports, saved = random.Random(seed), set(), 0
    project.write({name: texts[0] for name, texts in VARIANTS.items() if texts[0]})
    for _ in range(int(os.environ.get("EDITS", 12))):
        monkeypatch.setenv("KEY", chance.choice(["total", "totla"]))
        name = chance.choice(list(VARIANTS))
        if (text := chance.choice(VARIANTS[name])) is None:
            Path(name).unlink(missing_ok=True)
        else:
            project.write({name: text})

        cached, few = project.check(), loads()

        assert cached == project.check("--no-cache"), name
        reports.add(cached)
        saved += len(loads()) - len(few)
    assert len(reports) > 2 and saved > 2
