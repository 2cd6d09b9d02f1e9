"""The app that the tests of `check` share, as source, and short ways to compare reports."""

# On a "faq", `reply` reads `draft`, which only `compose` writes. The other way there is longer.
SUPPORT = """\
from burr.core import ApplicationBuilder, GraphBuilder, action, when

@action(reads=[], writes=["kind"])
def classify(state, kind: str):
    return state.update(kind=kind)

@action(reads=[], writes=[])
def log(state):
    return state

@action(reads=[], writes=["draft"])
def compose(state):
    return state.update(draft="Hello")

@action(reads=["draft"], writes=["sent"])
def reply(state):
    return state.update(sent=state["draft"])

def wired(builder):
    return builder.with_actions(classify, log, compose, reply).with_transitions(
        ("classify", "log", when(kind="spam")),
        ("classify", "reply", when(kind="faq")),
        ("classify", "compose"),
        (["log", "compose"], "reply"),
    )

builder = wired(ApplicationBuilder()).with_entrypoint("classify")
"""
READ = 'state["draft"]'
EARLY_READ = [("read-before-write", "error", "reply", ("draft",))]


def found(report):
    return [(each.rule, each.severity, each.action, each.keys) for each in report.problems]


def place_of(text, source):
    """The line and column, from 1, at which the text first stands."""
    lines = source[: source.index(text)].split("\n")
    return len(lines), len(lines[-1]) + 1


def reasons(report):
    return {each.action: each.reason for each in report.unchecked}
