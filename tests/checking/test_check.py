"""What `check` takes, what it gives back, and what it leaves alone."""

import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from burr.core import Application, ApplicationBuilder, GraphBuilder, State
from burr.core.persistence import SQLitePersister

import burr_validate
from burr_validate import GraphValidationError, check
from tests.checking.apps import EARLY_READ, READ, SUPPORT, found, place_of

FROM_THE_START = {"entrypoint": "classify", "initial_state_keys": []}


@pytest.fixture
def app(load):
    return load(SUPPORT)


def test_every_kind_of_target_has_the_same_problems(app):
    expected = check(app.builder)
    graph_builder, application = app.wired(GraphBuilder()), app.builder.build()
    around = ApplicationBuilder().with_graph(graph_builder.build()).with_entrypoint("classify")

    assert found(expected) == EARLY_READ
    assert check(application) == check(around) == expected
    assert check(graph_builder, **FROM_THE_START) == expected
    assert check(graph_builder.build(), **FROM_THE_START) == expected
    assert check(application.graph, initial_state_keys=[]) == expected


@pytest.mark.parametrize(
    "missing, note", [("entrypoint", "entrypoint"), ("initial_state_keys", "initial state")]
)
def test_what_is_not_known_of_a_graph_is_a_note_and_no_guess(app, missing, note):
    report = check(app.wired(GraphBuilder()), **{**FROM_THE_START, missing: None})

    assert report.problems == []
    assert any(f"The {note} is not known" in each for each in report.notes)


def test_an_application_is_checked_from_its_start_after_it_has_run(app):
    application = app.builder.build()
    application.run(halt_after=["reply"], inputs={"kind": "order"})

    assert "draft" in application.state
    assert found(check(application)) == EARLY_READ


def resumed(builder, status):
    """The application, having loaded a run whose last step was `reply`."""
    with SQLitePersister(":memory:") as persister:
        persister.initialize()
        persister.save("mail", "run", 1, "reply", State({"draft": "Saved"}), status)
        builder.with_identifiers(app_id="run", partition_key="mail")
        builder.initialize_from(persister, True, default_state={}, default_entrypoint="classify")
        application = builder.build()
    assert application.state["draft"] == "Saved"
    return application


@pytest.mark.parametrize(
    "maker, status",
    [
        (ApplicationBuilder, "completed"),
        (burr_validate.ApplicationBuilder, "completed"),
        (burr_validate.ApplicationBuilder, "failed"),
    ],
)
def test_an_application_is_checked_from_its_start_and_not_from_what_it_loaded(app, maker, status):
    application = resumed(app.wired(maker()), status)

    for report in check(application), check(application.builder):
        assert found(report) == EARLY_READ
        assert report.problems[0].path == ("classify", "reply")


def test_the_failed_step_that_burr_resumes_at_is_not_taken_for_the_entrypoint(app):
    application = resumed(app.wired(ApplicationBuilder()), "failed")

    report = check(application)

    assert report.problems == []
    assert any("The entrypoint is not known" in note for note in report.notes)
    assert found(check(application, entrypoint="classify")) == EARLY_READ


def test_an_application_without_a_builder_has_no_known_start(app):
    graph = app.wired(GraphBuilder()).build()
    application = Application(graph, State({"draft": "Run to"}), None, "run", "classify")

    assert check(application).problems == []
    assert found(check(application, initial_state_keys=[])) == EARLY_READ


def test_a_problem_says_where_by_which_path_who_else_and_what_to_do(app):
    (problem,) = check(app.builder).problems
    line, column = place_of(READ, SUPPORT)
    writer, _ = place_of('draft="Hello"', SUPPORT)

    place = problem.location
    assert (place.file, place.line, place.column) == (app.__file__, line, column)
    assert problem.path == ("classify", "reply")
    assert problem.message == "`reply` reads `draft` before it is written"
    first, *rest = str(problem).splitlines()
    assert first.endswith(f"app.py:{line}:{column}: error[read-before-write] {problem.message}")
    assert rest == [
        '  path: classify -[kind == "faq"]-> reply',
        f"  note: only `compose` (app.py:{writer}) writes `draft`, "
        "and this path has not written it",
        f"  fix: {problem.fix}",
    ]
    assert problem.fix == "write `draft` on this path, or set it in the initial state"


def test_the_path_is_the_shortest_that_can_be_taken(load):
    never_faq = SUPPORT.replace("kind=kind", 'kind="spam" if kind else "order"')

    (error,) = (p for p in check(load(never_faq).builder).problems if p.severity == "error")

    assert error.path == ("classify", "log", "reply")


@pytest.mark.parametrize(
    "old, new, rule, at",
    [
        ("return state\n", "return state.update(n=1)\n", "undeclared-write", "state.update(n"),
        (f"state.update(sent={READ})", "state  #", "missing-write", "return state  #"),
        ('("classify", "log", when(kind="spam")),', "", "unreachable-action", "def log"),
    ],
)
def test_a_problem_is_at_the_write_the_return_or_else_the_definition(load, old, new, rule, at):
    source = SUPPORT.replace(old, new)

    (problem,) = (each for each in check(load(source).builder).problems if each.rule == rule)

    assert problem.location[1:] == place_of(at, source)


def test_a_report_raises_its_errors_and_not_its_warnings(app):
    report = check(app.builder, entrypoint="log")
    mild = check(app.builder, entrypoint="compose")

    with pytest.raises(GraphValidationError) as refusal:
        report.raise_for_errors()
    mild.raise_for_errors()

    assert (report.ok, mild.ok) == (False, True)
    assert {each.rule for each in mild.problems} == {"unreachable-action"}
    assert [each.action for each in report.problems] == ["classify", "compose", "reply"]
    assert refusal.value.problems == report.problems[2:]
    assert pickle.loads(pickle.dumps(report)) == report


@pytest.mark.parametrize(
    "halts, severity",
    [
        ({"halt_after": ["reply"]}, "error"),
        ({"halt_after": ["compose", "reply"]}, "error"),
        ({"halt_after": ["log", "reply"]}, "error"),
        ({"halt_after": ["classify", "reply"]}, "warning"),
        ({"halt_before": ["reply"]}, "warning"),
    ],
)
def test_a_failure_is_a_warning_only_if_every_path_to_it_passes_a_halt(app, halts, severity):
    report = check(app.builder, **halts)

    assert found(report) == [("read-before-write", severity, "reply", ("draft",))]
    assert ("passes a halt" in str(report)) == (severity == "warning")


def test_an_error_on_a_longer_path_beats_a_warning_on_a_shorter(load):
    source = SUPPORT.replace("log, compose, reply)", "log, compose, reply, wait=log, more=log)")
    source = source.replace('"reply", when(kind="faq")),', '"wait", when(kind="faq")),')
    source = source.replace('(["log", "compose"]', '("log", "more"), (["wait", "more", "compose"]')

    report = check(load(source).builder, halt_after=["wait", "reply"])

    assert found(report) == EARLY_READ
    assert report.problems[0].path == ("classify", "log", "more", "reply")


@pytest.mark.parametrize("way_in, failing", [("reply", ["reply"]), ("log", ["reply", "again"])])
def test_only_what_can_be_the_first_failure_of_a_run_is_reported(load, way_in, failing):
    app = load(SUPPORT.replace('(["log", "compose"], "reply")', '("compose", "reply")'))
    app.builder.with_actions(again=app.reply).with_transitions((way_in, "again"))

    assert [each.action for each in check(app.builder).problems] == failing


def test_a_write_that_is_kept_though_undeclared_serves_its_readers(load):
    source = SUPPORT.replace("kind=kind", 'kind=kind, draft=""')

    assert found(check(load(source).builder)) == [
        ("undeclared-write", "warning", "classify", ("draft",))
    ]


def test_checking_runs_nothing_and_changes_no_builder(load):
    app = load("""
        from burr.core import Action, ApplicationBuilder, Condition, action
        from burr.core.persistence import SQLitePersister

        calls = []

        @action(reads=[], writes=["draft"])
        def compose(state):
            calls.append("action")
            return state.update(draft=helper())

        def helper():
            calls.append("helper")

        class Reply(Action):
            reads, writes = ["draft"], []

            def run(self, state):
                calls.append("run")
                return {"text": state["draft"]}

            def update(self, result, state):
                calls.append("update")
                return state

        class Store(SQLitePersister):
            def load(self, *args, **options):
                calls.append("load")

            def save(self, *args, **options):
                calls.append("save")

        test = Condition.lmda(lambda state: calls.append("condition"), ["draft"])
        store, reply = Store(":memory:"), Reply()
        store.initialize()
        builder = (
            ApplicationBuilder()
            .with_actions(compose, reply=reply)
            .with_transitions(("compose", "compose", test), ("compose", "reply"))
            .initialize_from(store, True, default_state={"n": [1]}, default_entrypoint="compose")
            .with_state_persister(store)
        )
        """)

    def snapshot():
        parts = app.builder, app.builder.graph_builder, app.reply
        return [{name: repr(value) for name, value in vars(part).items()} for part in parts]

    before = snapshot()
    check(app.builder, halt_after=["reply"], inputs=[], initial_state_keys=["more"])

    assert (app.calls, snapshot()) == ([], before)
    assert gc.isenabled()
    with app.store:
        app.builder.build().run(halt_after=["reply"])
    assert set(app.calls) == {"load", "action", "helper", "condition", "run", "update", "save"}


EVERY_CASE = """
import os
from burr_validate import check
from tests.apps.pages import apps_with_builder

for app in filter(lambda app: app.problems, apps_with_builder()):
    with app.imported() as case:
        report = check(case.builder(), **getattr(case, "OPTIONS", {}))
        folder = os.path.basename(os.path.dirname(case.__file__))
        print(f"{report} {report.draw().source}".replace(folder, ""))
"""


def test_the_output_does_not_vary_with_the_hash_seed():
    first, second = (
        subprocess.run(
            [sys.executable, "-c", EVERY_CASE],
            env={**os.environ, "PYTHONHASHSEED": seed},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            check=True,
            text=True,
        ).stdout
        for seed in "12"
    )

    assert first.count("error[") > 20
    assert first == second
