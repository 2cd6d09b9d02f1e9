"""The examples of the build-time check, run as their readers run them."""

import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
REFUSAL = (
    "Graph validation failed:\n"
    "  - Action `{}` reads ['{}'], but no action writes them and they are not in the initial state."
)


def output_of(name, folder):
    done = subprocess.run(
        [sys.executable, EXAMPLES / name], capture_output=True, text=True, cwd=folder
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr == ""
    return done.stdout


def test_quickstart_refuses_two_broken_apps_and_runs_the_mended_one(tmp_path):
    output = output_of("quickstart.py", tmp_path)

    assert REFUSAL.format("reply", "customer") + " Did you mean 'costumer'?" in output
    assert "error[read-before-write]" in output
    assert "path: classify -[" in output
    assert output.endswith("Dear Sam: Please see our FAQ.\n")


def test_a_constant_declared_as_a_read_is_refused(tmp_path):
    assert output_of("constant_declared_as_read.py", tmp_path) == (
        REFUSAL.format("win", "challenges") + "\n\nWithout that read: You beat 3 of 3.\n"
    )


def test_a_key_that_is_read_and_written_without_a_declaration_is_refused(tmp_path):
    assert output_of("undeclared_write.py", tmp_path) == (
        REFUSAL.format("call", "attempts")
        + "\n\nWith the write declared: connected after 3 attempts.\n"
    )
