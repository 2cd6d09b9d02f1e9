"""The command as a process: under pre-commit, and with nowhere to write."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
HOOKS = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def test_the_hook_under_the_real_pre_commit(project, tmp_path):
    """The app needs a library that burr-validate itself does not bring."""
    (hooks := tmp_path / "hooks").mkdir()
    shutil.copy(HOOKS, hooks)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add the hook"]):
        git(hooks, *arguments)
    config = f"""
        repos:
          - repo: {hooks}
            rev: {git(hooks, "rev-parse", "HEAD").strip()}
            hooks: [{{id: burr-validate}}]
    """
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    git(project.folder, "init")

    def commit_hook(app):
        project.write({".pre-commit-config.yaml": config, "app.py": f"import networkx\n{app}"})
        git(project.folder, "add", ".")
        command = [sys.executable, "-m", "pre_commit", "run"]
        environment = {**os.environ, "PATH": path, "PRE_COMMIT_HOME": str(tmp_path / "cache")}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    refused = commit_hook("$STEPS\napp = $BAD")
    assert refused.returncode == 1 and "error[read-before-write]" in refused.stdout
    assert commit_hook("$STEPS\napp = $GOOD").returncode == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is full")
def test_a_full_standard_output_is_one_line(project):
    with open("/dev/full", "w") as full:
        run = project.shell("explain", "dead-end", stdout=full)

    cause = "the report cannot be written: No space left on device"
    assert (run.code, run.err) == (2, f"burr-validate: error: {cause}\n")


def test_a_closed_standard_output_is_one_line(project):
    run = project.shell("explain", "dead-end", preexec_fn=lambda: os.close(1))

    assert run.code == 2 and run.err.count("\n") == 1 and "is closed" in run.err


def test_an_old_burr_gets_one_sentence():
    code = (
        "import burr.core, burr_validate; del burr.core.Condition._parse_kwarg; burr_validate.Graph"
    )

    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert "needs apache-burr 0.42 or later" in done.stderr.splitlines()[-1]
