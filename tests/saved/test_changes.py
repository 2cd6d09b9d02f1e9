"""The changes in `changes.md`, each against a real run."""

import re
from pathlib import Path

import pytest

from burr_validate import check
from tests.saved import kit
from tests.saved.comparison import DEPLOYS, imported, snapshot_of

PAGE = Path(__file__).with_name("changes.md").read_text()
CHANGES = re.findall(r"^## (\w+): (.*?)\n.*?```diff\n(.*?)```", PAGE, re.S | re.M)


def version(block, left_out):
    lines = [line[1:] for line in block.splitlines() if not line.startswith(left_out)]
    return "\n".join(["from tests.saved.kit import *", *lines])


def pause(module, store):
    if hasattr(module, "pause"):
        return module.pause(store)
    module.builder(store).invoke(module.GIVEN, kit.THREAD)


def resumes(module, store):
    try:
        if hasattr(module, "resume"):
            return module.resume(store)
        return module.builder(store).invoke(kit.Command(resume=True), kit.THREAD).get("done")
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def problems(module, store, **option):
    report = check(module.builder(store), **module.OPTIONS, **option)
    return [" ".join([p.severity, p.rule, p.action, *p.keys]) for p in report.problems]


@pytest.mark.parametrize("framework, name, block", CHANGES, ids=[each[1] for each in CHANGES])
def test_a_change_is_judged_as_its_run_turns_out(framework, name, block, tmp_path):
    deploys, runs, snapshot = DEPLOYS[framework.lower()], tmp_path / "runs.db", tmp_path / "s.json"
    store = deploys.open_store(runs)
    with imported(tmp_path / "old.py", version(block, "+")) as old:
        pause(old, store)
        snapshot.write_text(snapshot_of(old.builder(store), old.OPTIONS))
        assert problems(old, store, saved=runs, against=snapshot) == problems(old, store)

    with imported(tmp_path / "new.py", version(block, "-")) as new:
        if new.SAVED is None:
            with pytest.raises(ValueError, match="of another graph"):
                problems(new, store, saved=runs)
        saved = None if new.SAVED is None else problems(new, store, saved=runs)
        against = None if new.AGAINST is None else problems(new, store, against=snapshot)
        is_broken = not resumes(new, store)
    deploys.close_store(store)

    assert is_broken == any(each.startswith("error") for each in new.SAVED or ())
    assert (saved, against) == (new.SAVED, new.AGAINST)
