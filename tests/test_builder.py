"""`Graph.validate` and `build(validate=True)`: the check on declarations alone."""

import asyncio
import pickle

import burr.core
import pydantic
import pytest
from burr.core import Condition, State, action, default, expr, when
from burr.core.graph import GraphBuilder as StockGraphBuilder
from burr.core.persistence import AsyncInMemoryPersister, InMemoryPersister
from burr.integrations.pydantic import PydanticTypingSystem

from burr_validate import ApplicationBuilder, Graph, GraphBuilder, GraphValidationError, Problem

UNSET = "but no action writes them and they are not in the initial state."


def declaring(reads=(), writes=()):
    @action(reads=list(reads), writes=list(writes))
    def step(state: State) -> State:
        return state.update(**dict.fromkeys(writes, 1))

    return step


def graph_of(*transitions, **actions):
    return GraphBuilder().with_actions(**actions).with_transitions(*transitions).build()


def game(builder=ApplicationBuilder):
    """It needs `challenges`, and has no entrypoint yet."""
    return (
        builder()
        .with_actions(play=declaring(writes=["score"]), win=declaring(["score", "challenges"]))
        .with_transitions(("play", "win"))
    )


def resuming(builder, persister, **state):
    return (
        builder.initialize_from(
            persister, resume_at_next_action=True, default_entrypoint="play", **state
        )
        .with_state_persister(persister)
        .with_identifiers(app_id="game", partition_key="player")
    )


class CountingPersister(InMemoryPersister):
    def __init__(self):
        super().__init__()
        self.loads, self.saves = 0, []

    def load(self, *args, **kwargs):
        self.loads += 1
        return super().load(*args, **kwargs)

    def save(self, partition_key, app_id, sequence_id, position, *args, **kwargs):
        self.saves.append(position)
        super().save(partition_key, app_id, sequence_id, position, *args, **kwargs)


@pytest.fixture(params=["build", "abuild"])
def build(request):
    if request.param == "build":
        return lambda builder, **flag: builder.build(**flag)
    return lambda builder, **flag: asyncio.run(builder.abuild(**flag))


def test_the_classes_extend_those_of_burr():
    assert isinstance(ApplicationBuilder(), burr.core.ApplicationBuilder)
    assert isinstance(GraphBuilder(), StockGraphBuilder)
    assert isinstance(graph_of(a=declaring()), Graph)
    assert issubclass(Graph, burr.core.graph.Graph)


def test_a_sound_graph_has_no_entries():
    graph = graph_of(("a", "b", when(x=1)), a=declaring(writes=["x"]), b=declaring(["x"]))

    assert graph.validate() == []


def test_actions_come_in_graph_order_then_transitions_with_keys_sorted():
    graph = graph_of(
        ("zulu", "alpha", expr("turns > limit")),
        ("alpha", "zulu", when(done=False)),
        ("alpha", "alpha", default),
        zulu=declaring(["pear", "apple", "pear"]),
        alpha=declaring(["apple"]),
    )

    assert graph.validate() == [
        f"Action `zulu` reads ['apple', 'pear'], {UNSET}",
        f"Action `alpha` reads ['apple'], {UNSET}",
        f"Transition `zulu` -> `alpha` reads ['limit', 'turns'], {UNSET}",
        f"Transition `alpha` -> `zulu` reads ['done'], {UNSET}",
    ]


@pytest.mark.parametrize(
    "condition",
    [when(n=1), when(n__gt=1), expr("len(n) > 1"), Condition.lmda(bool, ["n"]), ~when(n=1)]
    + [when(n=1) & when(seeded=1), when(seeded=1) | when(n=1)],
)
def test_every_kind_of_condition_names_its_keys(condition):
    graph = graph_of(("a", "a", condition), a=declaring())

    assert graph.validate(["seeded"]) == [f"Transition `a` -> `a` reads ['n'], {UNSET}"]


def test_each_source_of_a_shared_transition_has_its_entry():
    graph = graph_of((["a", "b"], "a", when(n=1)), a=declaring(), b=declaring())

    assert graph.validate() == [f"Transition `{n}` -> `a` reads ['n'], {UNSET}" for n in "ab"]


def test_only_keys_with_two_leading_underscores_are_skipped():
    graph = graph_of(("a", "a", expr("__SEQUENCE_ID < 3")), a=declaring(["__PRIOR_STEP", "_own"]))

    assert graph.validate() == [f"Action `a` reads ['_own'], {UNSET}"]


def test_any_declared_write_counts_wherever_it_stands():
    graph = graph_of(
        ("first", "later"),
        first=declaring(["own", "late", "stray"], ["own"]),
        later=declaring(writes=["late"]),
        unreachable=declaring(writes=["stray"]),
    )

    assert graph.validate() == []


def test_bodies_are_not_read():
    @action(reads=["tone"], writes=[])
    def greet(state: State) -> State:
        return state.update(tone=state.get("tone", "warm"))

    assert graph_of(greet=greet).validate() == [f"Action `greet` reads ['tone'], {UNSET}"]


@pytest.mark.parametrize("shape", [list, tuple, set, iter, dict.fromkeys])
def test_initial_keys_are_any_iterable(shape):
    graph = graph_of(a=declaring(["x"]), b=declaring(["x", "y", "z"]))

    assert graph.validate(shape(["y", "x"])) == [f"Action `b` reads ['z'], {UNSET}"]


@pytest.mark.parametrize("keys", ["x", b"x", 7])
def test_a_bare_string_or_a_non_iterable_is_a_type_error(keys):
    with pytest.raises(TypeError, match="initial_state_keys takes a collection of names"):
        graph_of(a=declaring(["x"])).validate(keys)


def test_a_near_miss_gets_a_suggestion():
    graph = graph_of(a=declaring(["chalenges"]), b=declaring(["scor"], ["score"]))

    assert graph.validate(["challenges"]) == [
        f"Action `a` reads ['chalenges'], {UNSET} Did you mean 'challenges'?",
        f"Action `b` reads ['scor'], {UNSET} Did you mean 'score'?",
    ]


def test_a_refusal_lists_every_problem(build):
    builder = game().with_transitions(("win", "play", when(again=True))).with_entrypoint("play")

    with pytest.raises(GraphValidationError) as refusal:
        build(builder, validate=True)

    assert isinstance(refusal.value, ValueError)
    assert str(refusal.value) == (
        "Graph validation failed:\n"
        f"  - Action `win` reads ['challenges'], {UNSET}\n"
        f"  - Transition `win` -> `play` reads ['again'], {UNSET}"
    )
    assert all(isinstance(problem, Problem) for problem in refusal.value.problems)
    assert [(p.rule, p.severity, p.action, p.keys) for p in refusal.value.problems] == [
        ("unset-key", "error", "win", ("challenges",)),
        ("unset-key", "error", "win", ("again",)),
    ]


def test_a_refusal_can_be_sent_to_another_process():
    with pytest.raises(GraphValidationError) as refusal:
        game().with_entrypoint("play").build(validate=True)

    copy = pickle.loads(pickle.dumps(refusal.value))

    assert (str(copy), copy.problems) == (str(refusal.value), refusal.value.problems)


class Player(pydantic.BaseModel):
    challenges: list[str] | None = None
    score: int = 0


@pytest.mark.parametrize(
    "seed",
    [
        lambda builder: builder.with_state(challenges=None),
        lambda builder: builder.with_state(State({"challenges": None})),
        lambda builder: builder.with_typing(PydanticTypingSystem(Player)).with_state(Player()),
    ],
    ids=["keywords", "State", "pydantic"],
)
def test_with_state_gives_the_initial_keys(seed, build):
    app = build(seed(game().with_entrypoint("play")), validate=True)

    last, _, state = asyncio.run(app.arun(halt_after=["win"]))

    assert (last.name, state["score"], state["challenges"]) == ("win", 1, None)


def test_default_state_gives_the_initial_keys():
    builder = resuming(game(), InMemoryPersister(), default_state={"challenges": []})

    assert builder.build(validate=True).state["challenges"] == []


def test_override_values_do_not_count_since_a_first_run_lacks_them():
    builder = resuming(
        game(), InMemoryPersister(), default_state={}, override_state_values={"challenges": []}
    )

    with pytest.raises(GraphValidationError, match="challenges"):
        builder.build(validate=True)
    assert "challenges" not in builder.build().state


@pytest.mark.parametrize("validate", [True, "deep"])
def test_saved_state_is_not_loaded_for_the_check(validate):
    @action(reads=["challenges"], writes=[])
    def play(state: State) -> State:
        print(state["challenges"])
        return state

    persister = CountingPersister()
    persister.save("player", "game", 0, "play", State({"challenges": []}), "completed")
    builder = resuming(ApplicationBuilder().with_actions(play), persister, default_state={})

    with pytest.raises(GraphValidationError, match="challenges"):
        builder.build(validate=validate)
    assert persister.loads == 0
    assert builder.build().state["challenges"] == []
    with pytest.raises(GraphValidationError, match="challenges"):
        builder.build(validate=validate)  # The builder now holds what it loaded.


def test_a_key_that_saved_state_lacks_is_no_ground_for_refusal():
    persister = InMemoryPersister()
    persister.save("player", "game", 0, "play", State({"score": 9}), "completed")

    app = resuming(game(), persister, default_state={"challenges": []}).build(validate=True)

    assert (app.state["score"], "challenges" in app.state) == (9, False)


def test_abuild_checks_before_an_async_persister_loads():
    persister = AsyncInMemoryPersister()
    saved = State({"challenges": ["saved"]})
    asyncio.run(persister.save("player", "game", 0, "play", saved, "completed"))

    with pytest.raises(GraphValidationError, match="challenges"):
        asyncio.run(resuming(game(), persister, default_state={}).abuild(validate=True))
    mended = resuming(game(), persister, default_state={"challenges": []})
    assert asyncio.run(mended.abuild(validate=True)).state["challenges"] == ["saved"]


@pytest.mark.parametrize(
    "mend",
    [
        lambda builder: builder.with_state(challenges=[]),
        lambda builder: builder.with_actions(deal=declaring(writes=["challenges"])),
    ],
    ids=["seeded", "written"],
)
def test_a_refused_builder_can_be_mended_and_saves_each_step_once(mend):
    persister = CountingPersister()
    builder = game().with_entrypoint("play").with_state_persister(persister)
    for _ in range(2):
        with pytest.raises(GraphValidationError):
            builder.build(validate=True)

    mend(builder).build(validate=True).run(halt_after=["win"])

    assert persister.saves == ["play", "win"]


@pytest.mark.parametrize("validate", [True, "deep"])
@pytest.mark.parametrize(
    "malformed",
    [
        lambda builder: builder(),
        lambda builder: game(builder),
        lambda builder: game(builder).with_entrypoint("nowhere"),
        lambda builder: game(builder).with_entrypoint("play").with_transitions(("win", "nowhere")),
        lambda builder: game(builder).with_entrypoint("play").with_transitions(("play", "play")),
    ],
    ids=["empty", "no entrypoint", "unknown entrypoint", "unknown target", "two defaults"],
)
def test_the_errors_of_burr_come_through_as_they_are(malformed, validate, build):
    with pytest.raises(Exception) as stock:
        build(malformed(burr.core.ApplicationBuilder))
    with pytest.raises(Exception) as ours:
        build(malformed(ApplicationBuilder), validate=validate)

    assert (ours.type, str(ours.value)) == (stock.type, str(stock.value))


@pytest.mark.parametrize("flag", [{}, {"validate": False}])
def test_without_the_flag_everything_is_burr(flag, build):
    ours = build(game().with_entrypoint("play"), **flag)
    stock = build(game(burr.core.ApplicationBuilder).with_entrypoint("play"))

    assert type(ours) is type(stock)
    ends = [asyncio.run(app.arun(halt_after=["win"]))[2].get_all() for app in (ours, stock)]
    assert ends[0] == ends[1]


@pytest.mark.parametrize("maker", [StockGraphBuilder, GraphBuilder])
def test_with_graph_takes_stock_graphs_and_ours(maker):
    builder = ApplicationBuilder().with_graph(game(maker).build()).with_entrypoint("play")

    with pytest.raises(GraphValidationError, match="Action `win` reads"):
        builder.build(validate=True)
    app = builder.with_state(challenges=[]).build(validate=True)
    assert app.run(halt_after=["win"])[2]["score"] == 1


@pytest.mark.parametrize("value", ["Deep", "true", "", 1, 0, None, ["deep"]])
def test_any_other_value_of_the_flag_is_refused(value, build):
    with pytest.raises(ValueError) as refusal:
        build(game().with_entrypoint("play").with_state(challenges=[]), validate=value)

    assert str(refusal.value) == f'validate must be False, True or "deep", not {value!r}'
