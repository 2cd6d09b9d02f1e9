"""Runs `burr-validate check . --stub-missing-imports` on each checkout in FOLDER, in a sandbox.

docs/contributing/real-projects.md has the method. A saved run in place of FOLDER is read again.
It exits with 1 if an error is false or has no verdict yet, or if `--adopt` finds a fault.
"""

import argparse
import sys
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from ecosystem import bugs, planting, speed, summary, verdicts
from ecosystem.changes import changes, findings
from ecosystem.mistakes import Kind
from ecosystem.runs import Project, Run, adopt, check
from ecosystem.sandbox import Sandbox, SandboxError
from pydantic import ValidationError


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=__doc__)
    add = made.add_argument
    add("folder", type=Path, metavar="FOLDER", help="a folder of checkouts, or a saved run")
    add("--python", default="python3.13", help="has the checker installed (default: python3.13)")
    add("--only", nargs="+", metavar="WORD", help="the projects whose names hold one of these")
    add("--flag", action="append", default=[], help="one more for the command: --flag=--notebooks")
    add("--show", action="store_true", help="print each app, problem, failure and unchecked entry")
    add("--save", type=Path, metavar="RUN", help="write the run to this file")
    add("--compare", type=Path, metavar="RUN", help="print what came or went since this run")
    add("--verdicts", type=Path, default=verdicts.TABLE, metavar="TABLE", help="another table")
    add(
        "--adopt",
        action="store_true",
        help="try --write-baseline and --fix where it finds problems",
    )
    add("--bugs", type=Path, metavar="TABLE", help="score these fixed bugs, from the histories")
    add("--speed", action="store_true", help="time checks, rechecks, edits in the server and ty")
    add("--edits", type=int, default=3, help="to time in each project (default: 3)")
    add("--plant", action="store_true", help="make mistakes one at a time, and count those found")
    add("--limit", type=int, default=8, help="of mistakes in each project (default: 8)")
    add("--seed", type=int, default=0, help="chooses the mistakes (default: 0)")
    add("--kind", action="append", type=Kind, choices=list(Kind), help="plant only this kind")
    return made


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line if line.isprintable() else repr(line)[1:-1], flush=True)


def chosen(names: Iterable[str], words: list[str] | None) -> list[str]:
    found = [name for name in names if any(word.lower() in name.lower() for word in words or [""])]
    if not found:
        raise FileNotFoundError("no project was found")
    return sorted(found, key=str.lower)


def checkouts(options: argparse.Namespace) -> list[str]:
    return chosen((path.name for path in options.folder.iterdir() if path.is_dir()), options.only)


def load(path: Path) -> Run:
    try:
        return Run.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise OSError(f"{path} is not a saved run: {error.errors()[0]['msg']}") from error


def describe(name: str, project: Project, in_full: bool) -> None:
    say([summary.row(name, [project]), *summary.breakdown([project])])
    if in_full:
        say(f"    {finding}" for finding in findings(project))


def survey(options: argparse.Namespace) -> Run:
    if options.folder.is_file():
        run = load(options.folder)
        run.projects = {name: run.projects[name] for name in chosen(run.projects, options.only)}
        say([summary.HEADING])
        for name, project in run.projects.items():
            describe(name, project, options.show)
        return run
    names = checkouts(options)
    sandbox = Sandbox(options.python)
    run = Run(python=sandbox.version)
    say([summary.HEADING])
    for name in names:
        checkout = options.folder / name
        project = run.projects[name] = check(sandbox, checkout, options.flag)
        describe(name, project, options.show)
        if options.adopt and any(project.problems()):
            done = adopt(sandbox, checkout, options.flag)
            project.adoption_failed = done.code != 0
            say(f"    {line}" for line in (done.stdout + done.stderr).splitlines())
        if options.plant:
            mistakes = planting.sample(checkout, project, options.seed, options.kind or list(Kind))
            for mistake in islice(mistakes, max(options.limit, 0)):
                planted = planting.plant(sandbox, checkout, options.flag, project, mistake)
                project.planted.append(planted)
                say([f"    {planted}"])
        if options.save:
            options.save.write_text(run.model_dump_json(indent=1), encoding="utf-8")
    return run


def score_bugs(options: argparse.Namespace) -> None:
    table = bugs.read(options.bugs)
    wanted = chosen(map(str, table), options.only)
    sandbox, scores = Sandbox(options.python), []
    for bug in (bug for bug in table if str(bug) in wanted):
        scores.append(bugs.score(sandbox, options.folder / bug.checkout, bug, options.flag))
        say(scores[-1].lines())
    say(["", *bugs.totals(scores)])


def time_checks(options: argparse.Namespace) -> None:
    sandbox, projects = Sandbox(options.python), {}
    for name in checkouts(options):
        projects[name] = speed.measure(sandbox, options.folder / name, options.flag, options.edits)
        say([speed.row(name, projects[name])])
    say(["", *speed.totals(projects)])


def main() -> int:
    options = parser().parse_args()
    try:
        if options.bugs or options.speed:
            (score_bugs if options.bugs else time_checks)(options)
            return 0
        before = load(options.compare) if options.compare else None
        table = verdicts.read(options.verdicts)
        run = survey(options)
    except (OSError, SandboxError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    judged = verdicts.Judged(run, table)
    say(["", *summary.totals(run), *judged.totals(), *judged.doubtful_errors()])
    say(planting.totals(run))
    if before:
        changed = list(changes(before, run))
        say(["", f"Changes since {options.compare}: {len(changed)}", *changed])
    failed = [name for name, project in run.projects.items() if project.adoption_failed]
    say(f"The baseline or the fixes failed on {name}." for name in failed)
    return int(bool(judged.doubtful_errors() or failed))


if __name__ == "__main__":
    sys.exit(main())
