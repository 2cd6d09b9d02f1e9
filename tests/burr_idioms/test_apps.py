"""Apps as users write them, checked and then run on the real Burr.

Each file in apps/ is a table of apps, each under a line `=== name`. An app sets `APP`, or defines
an action `act` for `after_fetch`; after a line `---` comes only the body of `act`. Text before a
line `--- module name` is a module of its own. Comments list all that the report must hold:

    # error: rule key      at this line; alone on its line, anywhere. Likewise `# warning:`.
    # unchecked: action
    # unproved: action     it may be unchecked or not, and has no problem either way

Some run must fail in each action that has an error, and no run in any other. An app whose mistake
raises nothing, or that raises on purpose, says what its runs do in `TRUTH(runs)`.
"""

import logging
import re
import textwrap
from pathlib import Path

import pytest

from burr_validate import check
from tests.burr_idioms import kit, world

_MARK = re.compile(r"# (error|warning): ([\w-]+) ?([^\s#]*)")


def _apps():
    for file in sorted(Path(__file__).parent.glob("apps/*.txt")):
        _, *parts = re.split(r"^=== (.*)\n", file.read_text(encoding="utf-8"), flags=re.M)
        for name, text in zip(parts[::2], parts[1::2]):
            yield pytest.param(text, id=f"{file.stem}/{name.replace(' ', '_')}")


def _modules(text):
    *others, main = re.split(r"^--- module (\w+)\n", text, flags=re.M)
    head, cut, body = main.partition("---\n")
    if cut:
        main = f"{head}@step\ndef act(state):\n{textwrap.indent(body, '    ')}"
    for name, source in [*zip(others[1::2], others[::2]), ("app", main)]:
        future, rest = re.fullmatch(r"(from __future__.*?\n)?(.*)", source, re.S).groups("")
        yield name, future + kit.PRELUDE + rest


def _marks(modules):
    for name, source in modules.items():
        for number, line in enumerate(source.splitlines(), 1):
            place = None if line.lstrip().startswith("#") else (name, number)
            yield from ((mark, place) for mark in _MARK.findall(line))


@pytest.mark.parametrize("text", list(_apps()))
def test_the_report_matches_what_burr_does(text, load, monkeypatch):
    monkeypatch.setattr(logging.root.manager, "disable", logging.CRITICAL)
    modules = dict(_modules(text))
    app = vars([load(source, name) for name, source in modules.items()][-1])
    builder = app["APP"] if "APP" in app else kit.after_fetch(app["act"])
    graph = builder.graph_builder.build()
    sources = {transition.from_.name for transition in graph.transitions}
    ends = [action.name for action in graph.actions if action.name not in sources]
    options = {"halt_after": ends, **app.get("OPTIONS", {})}

    report = check(builder, **options)
    answers, inputs = app.get("ANSWERS", world.ANSWERS), app.get("INPUTS", {})
    runs = world.explore(builder, options["halt_after"], answers, inputs)

    failures = {run.path[-1]: type(run.error) for run in runs if run.error or run.endless}
    marks = list(_marks(modules))
    story = f"{report}\nruns fail in: {failures}"
    found = sorted(((p.severity, p.rule, ",".join(p.keys)), p.location) for p in report.problems)
    assert [mark for mark, _ in found] == sorted(mark for mark, _ in marks), story
    located = {(mark, (Path(at.file).stem, at.line)) for mark, at in found if at}
    assert {each for each in marks if each[1]} <= located, story
    gaps = {gap.action for gap in report.unchecked} - set(re.findall(r"# unproved: (\w+)", text))
    assert gaps == set(re.findall(r"# unchecked: (\w+)", text)), story
    if "TRUTH" in app:
        assert app["TRUTH"](runs), story
    else:
        assert set(failures) == {
            p.path[-1] for p in report.problems if p.severity == "error"
        }, story
