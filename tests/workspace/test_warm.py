"""A checker that stays: its warm parent, unsaved text, cancelling, and `--watch`."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from burr_validate.config.settings import Settings
from burr_validate.workspace.checker import Cancelled, Checker, CheckRequest
from burr_validate.workspace.pool import Finished
from burr_validate.workspace.warm import WarmParent
from tests.cli.conftest import NODES

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="no forks")]

APP = "from nodes import *\nfrom langgraph.graph import StateGraph\ngraph = $PRICE.compile()"


@pytest.fixture(scope="module")
def checker():
    yield (made := Checker(warm=True))
    made.close()


def found(checker, unsaved=None, **options):
    unsaved = {Path(name).resolve(): text for name, text in (unsaved or {}).items()}
    results = checker.check(CheckRequest(Settings(Path.cwd())), unsaved=unsaved, **options)
    assert results.failures == []
    return {app.target: [each.code for each in app.problems] for app in results.apps}


def test_unsaved_text_is_checked_and_an_edit_loads_only_its_apps(project, checker, loads):
    project.write({"nodes.py": "$NODES", "app.py": APP, "desk.py": "$STEPS\napp = $GOOD.build()"})
    sound = {"app.py:graph": [], "desk.py:app": []}
    broken = {**sound, "app.py:graph": ["undeclared-write"]}
    typo = NODES.replace('{"total"', '{"totla"')
    assert (found(checker), loads()) == (sound, ["app.py", "desk.py"])
    assert (found(checker), loads()) == (sound, [])

    assert (found(checker, {"nodes.py": typo}), loads()) == (broken, ["app.py"])
    assert (found(checker, {"nodes.py": typo}), loads()) == (broken, [])
    assert found(checker, {"nodes.py": "from new import *", "new.py": typo}) == broken
    assert found(checker, {"nodes.py": "from new import *", "new.py": NODES}) == sound
    assert "more.py:graph" in found(checker, {"more.py": Path("app.py").read_text()})
    assert found(checker) == sound

    # The parent holds `orjson` by now, and a module of that name must still win.
    project.write({"orjson.py": typo, "nodes.py": "from orjson import *"})
    assert found(checker) == broken

    project.write({"nodes.py": "$NODES\nwhile True: pass"})
    with pytest.raises(Cancelled):
        found(checker, meanwhile=lambda *_: threading.Thread(target=checker.cancel).start())
    assert found(checker, {"nodes.py": NODES}) == sound
    assert all(name.startswith("../temporary") for name in project.new_files())


def test_a_new_problem_is_told_while_other_files_still_load(project, checker):
    slow = (
        "import nodes, time\ntime.sleep(60 * hasattr(nodes, 'SLOW'))\n$STEPS\napp = $GOOD.build()"
    )
    project.write({"nodes.py": "$NODES", "shop.py": APP, "desk.py": slow})
    found(checker)
    told = []

    def early(results):
        told.append({app.target: len(app.problems) for app in results.apps})
        checker.cancel()

    with pytest.raises(Cancelled):
        found(
            checker, {"nodes.py": NODES.replace('{"total"', '{"totla"') + "SLOW = 1"}, early=early
        )

    assert told == [{"desk.py:app": 0, "shop.py:graph": 1}]


LIBRARIES = {
    "tidy": "import os\nos.remove('orders.csv')\nHOME = os.getpid()",
    "busy": "import os, threading\nthreading.Thread(target=threading.Event().wait).start()\n"
    "HOME = os.getpid()",
    "nosy": "import os, settings\nHOME = os.getpid()",
}


def test_the_parent_is_confined_and_holds_only_what_is_safe_to_fork(project, monkeypatch):
    from burr_validate.loading.jobs import Job

    project.write({f"env/site-packages/{name}.py": text for name, text in LIBRARIES.items()})
    asks = f"import os, {', '.join(LIBRARIES)}\n"
    asks += "raise ValueError([it.__name__ for it in (tidy, busy, nosy) if it.HOME != os.getpid()])"
    project.write({"orders.csv": "2", "settings.py": "", "app.py": f"{asks}\n{APP}"})
    monkeypatch.setattr(sys, "prefix", str(project.folder / "env"))
    for folder in ("", "env/site-packages"):
        monkeypatch.syspath_prepend(project.folder / folder)
    parent = WarmParent("fork")

    job = Job(project.folder / "app.py", "app.py", search=True)
    (finished,) = [
        it for it in parent.run([job], 60, [], list(LIBRARIES), []) if type(it) is Finished
    ]
    parent.close()

    assert "['tidy']" in finished.outcome.failures[0].message
    assert os.path.exists("orders.csv")


def test_watch_reports_after_each_edit_and_ends_on_ctrl_c(project, tmp_path):
    far = "import sys; sys.path.append('../far')\n"
    project.write({"../far/nodes.py": "$NODES", "app.py": far + APP})
    command = [sys.executable, "-m", "burr_validate", "check", "--watch", "--format=json"]

    def next_report():
        lines = iter(process.stdout.readline, "}\n")
        text = "".join(line or pytest.fail("it has ended") for line in lines) + "}"
        return [len(app["problems"]) for app in json.loads(text)["apps"]]

    def default_interrupt():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=default_interrupt
    ) as process:
        (watchdog := threading.Timer(240, process.kill)).start()
        try:
            assert next_report() == [0]
            project.write({"../far/nodes.py": NODES.replace('{"total"', '{"totla"')})
            assert next_report() == [1]
            project.write({"desk.py": "$STEPS\napp = $GOOD.build()"})
            assert next_report() == [1, 0]
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
            watchdog.cancel()
            watchdog.join()
    assert process.returncode == 130 and os.listdir(tmp_path / "temporary") == []
