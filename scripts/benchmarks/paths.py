"""What `check` costs on Burr: beside parsing the source, at ten times the size, and with flags.

Each timed call reads, parses and compiles the source again: a comment is added to the file first,
so neither the checker nor Python has anything cached for it.
"""

import ast
import gc
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.timing import Figure, best_times
from benchmarks.verifying import Found, require_report

from burr_validate import Report, check
from tests.differential.comparison import imported

FLAGS = 40
SMALL, LARGE = 600, 6_000  # The larger file stays under the limit on source.
HEADER = """
from burr.core import ApplicationBuilder, State, action, default, expr, when

ACTIONS, TRANSITIONS, START = [], [], {}


def builder():
    return (
        ApplicationBuilder()
        .with_actions(*ACTIONS)
        .with_transitions(*TRANSITIONS)
        .with_state(**START)
        .with_entrypoint(ACTIONS[0].__name__)
    )
"""
# Five actions with a branch, a loop, and a read that only a flag makes safe.
STAGE = """

@action(reads=[], writes=["found_{n}", "tries_{n}"])
def plan_{n}(state: State) -> State:
    return state.update(found_{n}=False, tries_{n}=0)


@action(reads=["tries_{n}"], writes=["kind_{n}", "tries_{n}"])
def classify_{n}(state: State, question: str) -> State:
    kind = "search" if question.endswith("?") else "chat"
    return state.update(kind_{n}=kind, tries_{n}=state["tries_{n}"] + 1)


@action(reads=[], writes=["found_{n}", "source_{n}"])
def search_{n}(state: State, question: str) -> State:
    return state.update(found_{n}=True, source_{n}=question.lower())


@action(reads=["found_{n}", "source_{n}"], writes=["answer_{n}"])
def answer_{n}(state: State) -> State:
    if {guard}state["found_{n}"]:
        return state.update(answer_{n}="See " + state["source_{n}"])
    return state.update(answer_{n}="No source")


@action(reads=["answer_{n}"], writes=["good_{n}"])
def review_{n}(state: State, wanted: str) -> State:
    return state.update(good_{n}=wanted in state["answer_{n}"])


ACTIONS += [plan_{n}, classify_{n}, search_{n}, answer_{n}, review_{n}]
TRANSITIONS += [
    ("plan_{n}", "classify_{n}"),
    ("classify_{n}", "search_{n}", when(kind_{n}="search")),
    (["classify_{n}", "search_{n}"], "answer_{n}", default),
    ("answer_{n}", "review_{n}"),
    ("review_{n}", "classify_{n}", expr("not good_{n} and tries_{n} < 3")),
    ("review_{n}", "plan_{following}", default),
]
"""
# Each action hands on what the one before it wrote, and uses it.
COPY = """

@action(reads=["text_{n}", "count_{n}"], writes=["text_{following}", "count_{following}"])
def copy_{n}(state: State) -> State:
    text = state["text_{n}"]
    return state.update(text_{following}=text, count_{following}=state["count_{n}"] + len(text))


ACTIONS.append(copy_{n})
"""
CHAIN = """
TRANSITIONS += [(a.__name__, b.__name__) for a, b in zip(ACTIONS, ACTIONS[1:])]
START.update(text_0={first!r}, count_0=0)
"""
FLAG = """

@action(reads=[], writes=["flag_{n}"])
def ask_{n}(state: State, answer_{n}: bool) -> State:
    return state.update(flag_{n}=answer_{n})


@action(reads=[], writes=["extra_{n}"])
def fetch_{n}(state: State) -> State:
    return state.update(extra_{n}="text")


ACTIONS += [ask_{n}, fetch_{n}]
TRANSITIONS += [
    ("ask_{n}", "fetch_{n}", when(flag_{n}=True)),
    (["ask_{n}", "fetch_{n}"], "{following}", default),
]
"""
USE_FLAG = """
    if {guard}state["flag_{n}"]:
        parts.append(state["extra_{n}"].upper())"""
SET_FLAG = """
    state = state.update(flag_{n}=answer_{n})
    if answer_{n}:
        state = state.update(extra_{n}="text")"""
# It declares the optional keys, as it must to be free of warnings, so they start as None.
ASK_ALL = """

@action(reads=[], writes={keys})
def ask_all(state: State{inputs}) -> State:{body}
    return state


ACTIONS.append(ask_all)
TRANSITIONS.append(("ask_all", "summarise"))
START.update(dict.fromkeys({keys}))
"""
SUMMARY = """

@action(reads={keys}, writes=["summary"])
def summarise(state: State) -> State:
    parts = []{body}
    return state.update(summary=parts)


ACTIONS.append(summarise)
"""


def repeated(template: str, count: int, broken: bool, following: Callable = str) -> str:
    """Numbered copies. The last of a broken app has its guard the wrong way round."""
    return "".join(
        template.format(n=n, following=following(n + 1), guard="not " * (broken and n == count - 1))
        for n in range(count)
    )


def staged_app(actions: int, broken: bool = False) -> str:
    stages = actions // 5
    return HEADER + repeated(STAGE, stages, broken, lambda n: n % stages)


def chained_app(actions: int, broken: bool = False) -> str:
    """A broken one starts with no text."""
    return HEADER + repeated(COPY, actions, False) + CHAIN.format(first=None if broken else "owl")


def flagged_app(in_one_body: bool, broken: bool) -> str:
    """Each flag says whether its key was written, by an action of its own or all in one body."""
    keys = [f"{stem}_{n}" for n in range(FLAGS) for stem in ("flag", "extra")]
    if in_one_body:
        inputs = repeated(", answer_{n}: bool", FLAGS, broken)
        steps = ASK_ALL.format(keys=keys, inputs=inputs, body=repeated(SET_FLAG, FLAGS, broken))
    else:
        steps = repeated(FLAG, FLAGS, broken, lambda n: f"ask_{n}" if n < FLAGS else "summarise")
    return HEADER + steps + SUMMARY.format(keys=keys, body=repeated(USE_FLAG, FLAGS, broken))


@contextmanager
def checking(source: str, name: str, expected: list[Found]) -> Iterator[Callable[[], Report]]:
    """A job that checks the app, once its report is seen to be right."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"{name}.py")
        with imported(source, file) as module:
            builder = module.builder()

            def job() -> Report:
                with file.open("a") as stream:
                    stream.write("#\n")
                return check(builder)

            require_report(job(), expected, name)
            yield job


def parse_and_walk(source: str) -> None:
    for _ in ast.walk(ast.parse(source)):
        pass


def peak_memory(job: Callable[[], object]) -> int:
    gc.collect()
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def scaling(title: str, app: Callable[..., str], planted: Found) -> list[Figure]:
    few, many = app(SMALL), app(LARGE)
    with (
        checking(few, "small_app", []) as check_few,
        checking(many, "large_app", []) as check_many,
        checking(app(SMALL, broken=True), "broken_app", [planted]) as check_broken,
    ):
        parses = [partial(parse_and_walk, source) for source in (few, many)]
        times = best_times(check_few, check_many, check_broken, *parses, rounds=3)
        memory = peak_memory(check_many) / peak_memory(check_few)
    few_time, many_time, broken_time, few_parse, many_parse = times
    return [
        Figure(f"{title}: check / parse and walk, {SMALL:,} actions", few_time / few_parse, 2.5),
        Figure(f"  the same, {LARGE:,} actions", many_time / many_parse, 2.5),
        Figure(f"  the same, {SMALL:,} actions with a mistake", broken_time / few_parse),
        Figure(f"  time, {LARGE:,} / {SMALL:,} actions", many_time / few_time, 12),
        Figure(f"  peak memory, {LARGE:,} / {SMALL:,} actions", memory, 13),
        Figure(f"  check, {SMALL:,} actions", few_time, unit="s"),
        Figure(f"  check, {LARGE:,} actions", many_time, unit="s"),
    ]


def flags(in_one_body: bool) -> Figure:
    rule = "placeholder-read" if in_one_body else "read-before-write"
    planted = [(rule, "summarise", f"extra_{FLAGS - 1}")]
    with (
        checking(flagged_app(in_one_body, False), "sound_flags", []) as sound,
        checking(flagged_app(in_one_body, True), "broken_flags", planted) as broken,
    ):
        slower = max(best_times(sound, broken, rounds=3))
    where = "one body" if in_one_body else "a graph"
    return Figure(f"{FLAGS} independent flags in {where}", slower, 1, "s")


def run() -> list[Figure]:
    last = SMALL // 5 - 1
    return [
        *scaling("stages", staged_app, ("read-before-write", f"answer_{last}", f"source_{last}")),
        *scaling("copies", chained_app, ("placeholder-read", "copy_0", "text_0")),
        flags(in_one_body=False),
        flags(in_one_body=True),
    ]
