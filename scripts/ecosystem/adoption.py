"""Tries `--write-baseline` and `--fix` on the project in the working folder.

The sandbox forgets every write when a program ends, so all the steps are one program, which is run
there. It prints what it found, and exits with 1 if a promise is broken.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

BASELINE = "/tmp/baseline.json"


def check(*flags: str) -> dict[str, Any]:
    done = subprocess.run([sys.executable, *sys.argv[1:], *flags], capture_output=True)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def faults(report: dict[str, Any]) -> set[tuple[Any, ...]]:
    problems = (problem for app in report["apps"] for problem in app["problems"])
    marks = {(each["file"], each["rule"], each["action"], *each["keys"]) for each in problems}
    return marks | {(failure["target"],) for failure in report["failures"]}


def sources() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path().rglob("*.py") if path.is_file()}


def main() -> int:
    original, before = sources(), faults(check("--write-baseline", BASELINE))
    known = len(json.loads(Path(BASELINE).read_bytes())["problems"])
    broken = [
        f"outside the baseline: {mark}" for mark in faults(check("--baseline", BASELINE)) - before
    ]
    broken += [f"not put in the baseline: {mark}" for mark in before if len(mark) > 1]
    check("--fix")
    fixed = sources()
    changed = [path for path, content in fixed.items() if content != original.get(path)]
    for path in changed:
        compile(fixed[path], path, "exec")
    if changed:
        after = faults(check("--fix", "--baseline", BASELINE))
        broken += [f"new after --fix: {mark}" for mark in after - before]
        broken += ["a second --fix changed a file"] * (sources() != fixed)
    print(f"problems in the baseline: {known}; files fixed: {len(changed)}", *broken, sep="\n")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
