"""Many flags do not multiply, and past a budget the check says what it left unchecked."""

import pytest

from burr_validate import check
from burr_validate.analysis import budget as budgets
from tests.checking.apps import EARLY_READ, SUPPORT, found, reasons

FLAGS = range(40)
HEAD = "from burr.core import ApplicationBuilder, action, when\n"


def flags_in_a_graph(unguarded):
    """Each `ask` sets a flag, which chooses whether `fill` writes the key that `use` may read."""
    source = HEAD + "builder = ApplicationBuilder().with_entrypoint('ask0')\n"
    for n in FLAGS:
        source += f"""
@action(reads=[], writes=["flag{n}"])
def ask{n}(state, answer{n}: bool):
    return state.update(flag{n}=answer{n})

@action(reads=[], writes=["key{n}"])
def fill{n}(state):
    return state.update(key{n}=1)

builder.with_actions(ask{n}, fill{n}).with_transitions(
    ("ask{n}", "fill{n}", when(flag{n}=True)),
    (["ask{n}", "fill{n}"], "{'use' if n == FLAGS[-1] else f'ask{n + 1}'}"),
)
"""
    keys = [f"{word}{n}" for n in FLAGS for word in ("flag", "key")]
    source += f"@action(reads={keys}, writes=[])\ndef use(state):\n"
    for n in FLAGS:
        source += f"    if state['flag{n}'] {'!=' if n == unguarded else '=='} True:\n"
        source += f"        print(state['key{n}'])\n"
    return source + "    return state\nbuilder.with_actions(use)\n"


def flags_in_a_body(unguarded):
    keys = [f"key{n}" for n in FLAGS]
    source = f"{HEAD}@action(reads={keys}, writes={keys})\n"
    source += f"def use(state, {', '.join(f'flag{n}' for n in FLAGS)}):\n"
    for n in FLAGS:
        source += f"    if flag{n}:\n        state = state.update(key{n}=1)\n"
    for n in FLAGS:
        source += f"    if {'not ' * (n == unguarded)}flag{n}:\n        print(state['key{n}'])\n"
    source += f"    return state.update({', '.join(f'{key}=0' for key in keys)})\n"
    return source + "builder = ApplicationBuilder().with_actions(use).with_entrypoint('use')\n"


@pytest.mark.parametrize("unguarded", [None, 0, 39])
@pytest.mark.parametrize("source_with", [flags_in_a_graph, flags_in_a_body])
def test_forty_independent_flags_are_settled_within_the_budget(load, source_with, unguarded):
    report = check(load(source_with(unguarded)).builder)

    mistake = ("read-before-write", "error", "use", (f"key{unguarded}",))
    assert found(report) == [mistake] * (unguarded is not None)
    assert report.unchecked == []


def test_a_failure_that_is_too_far_off_is_unchecked(load):
    app = load(SUPPORT + """
from burr.core import expr

@action(reads=["n"], writes=["n"])
def count(state):
    return state.update(n=state["n"] + 1)

builder = wired(ApplicationBuilder()).with_actions(count).with_entrypoint("count").with_state(n=0)
builder.with_transitions(("count", "classify", expr("n == 1000000")), ("count", "count"))
""")

    report = check(app.builder)

    assert report.problems == []
    assert "`draft`" in reasons(report)["reply"] and "budget" in reasons(report)["reply"]
    assert reasons(report)["reply"] in str(report)
    assert check(app.builder, ignore=["read-before-write"]).unchecked == []


@pytest.mark.parametrize("budget", ["ONE_SEARCH", "ALL_SEARCHES"])
def test_a_spent_budget_turns_a_problem_into_an_unchecked_entry(load, monkeypatch, budget):
    builder = load(flags_in_a_graph(unguarded=0)).builder
    monkeypatch.setattr(budgets, budget, (5, 0))

    report = check(builder)

    assert report.problems == []
    assert any("`key0`" in each.reason and "budget" in each.reason for each in report.unchecked)


@pytest.mark.parametrize(
    "body",
    [
        "n = 0\n    " * 30_001,
        "n = " + " + ".join(["len(state)"] * 900) + "\n    ",
    ],
    ids=["long", "deep"],
)
def test_a_body_that_is_too_complex_is_unchecked_and_the_others_are_read(load, body):
    source = SUPPORT.replace("return state\n", f"{body}return state\n")

    report = check(load(source).builder)

    assert found(report) == EARLY_READ
    assert ["too complex" in reason for reason in reasons(report).values()] == [True]


def test_a_very_long_body_is_still_read_for_its_plain_mistakes(load):
    long_start = "    n = 0\n" * 20_000
    choices = "".join(
        f"    if word.startswith('{n}'):\n        total = total * {n + 2} + len(word)\n"
        for n in range(20)
    )
    source = (
        "from burr.core import ApplicationBuilder, action\n"
        "@action(['word'], ['total'])\n"
        "def score(state):\n"
        "    word = state['word']\n"
        "    total = len(word)\n"
        f"{long_start}{choices}"
        "    return state.update(total=total, extra=1)\n"
        "builder = ApplicationBuilder().with_actions(score).with_entrypoint('score')\n"
    )

    report = check(load(source).builder.with_state(word="7 owls"))

    assert [(p.rule, p.keys) for p in report.problems] == [("undeclared-write", ("extra",))]
    assert "so long" in reasons(report)["score"]


def test_a_read_after_a_write_that_cannot_be_seen_is_unchecked(load):
    source = SUPPORT.replace("state.update(kind=kind)", "eval('state.update(kind=kind, draft=1)')")

    app = load(source)
    report = check(app.builder)

    _, _, state = app.builder.build().run(halt_after=["reply"], inputs={"kind": "faq"})
    assert state["sent"] == 1
    assert report.problems == []
    assert "classify" in reasons(report)
