"""The triage workflow in Burr. The steps only write a line of text, so that it runs offline."""

from pathlib import Path

from burr.core import State, action, when
from burr.core.persistence import SQLitePersister

from burr_validate import ApplicationBuilder

DATABASE = str(Path(__file__).with_name("burr.sqlite"))


@action(reads=[], writes=["report", "trail"])
def intake(state: State, report: str) -> State:
    return state.update(report=report.strip()).append(trail="intake")


@action(reads=["report"], writes=["context", "trail"])
def context_load(state: State) -> State:
    return state.update(context=f"changes near: {state['report']}").append(trail="context_load")


@action(reads=["report"], writes=["kind", "trail"])
def classification(state: State) -> State:
    kind = "crash" if "crash" in state["report"].lower() else "defect"
    return state.update(kind=kind).append(trail="classification")


@action(reads=["kind", "context"], writes=["evidence", "trail"])
def evidence_collection(state: State) -> State:
    evidence = f"logs of the {state['kind']}, and {state['context']}"
    return state.update(evidence=evidence).append(trail="evidence_collection")


@action(reads=["evidence"], writes=["cause", "trail"])
def root_cause_analysis(state: State) -> State:
    return state.update(cause=f"found in {state['evidence']}").append(trail="root_cause_analysis")


# Burr passes one call's inputs to every step. If both gates took an input named `approved`, one
# `run(inputs={"approved": True})` would open both. So each gate has an input of its own.
@action(reads=[], writes=["approved", "trail"])
def gate_1(state: State, gate_1_approved: bool) -> State:
    return state.update(approved=gate_1_approved).append(trail="gate_1")


@action(reads=["cause"], writes=["patch", "trail"])
def test_first_fix(state: State) -> State:
    patch = f"a failing test, then a fix for what was {state['cause']}"
    return state.update(patch=patch).append(trail="test_first_fix")


@action(reads=["patch"], writes=["verdict", "trail"])
def validation(state: State) -> State:
    return state.update(verdict=f"tests pass with {state['patch']}").append(trail="validation")


@action(reads=[], writes=["approved", "trail"])
def gate_2(state: State, gate_2_approved: bool) -> State:
    return state.update(approved=gate_2_approved).append(trail="gate_2")


@action(reads=[], writes=["trail"])
def cancelled(state: State) -> State:
    return state.append(trail="cancelled")


def builder(database: str = DATABASE, thread_id: str = "example") -> ApplicationBuilder:
    """The workflow, which carries on from wherever the database has this thread."""
    persister = SQLitePersister(database, connect_kwargs={"check_same_thread": False})
    persister.initialize()
    return (
        ApplicationBuilder()
        .with_actions(
            intake,
            context_load,
            classification,
            evidence_collection,
            root_cause_analysis,
            gate_1,
            test_first_fix,
            validation,
            gate_2,
            cancelled,
        )
        .with_transitions(
            ("intake", "context_load"),
            ("context_load", "classification"),
            ("classification", "evidence_collection"),
            ("evidence_collection", "root_cause_analysis"),
            ("root_cause_analysis", "gate_1"),
            ("gate_1", "test_first_fix", when(approved=True)),
            ("gate_1", "cancelled"),
            ("test_first_fix", "validation"),
            ("validation", "gate_2"),
            ("gate_2", "cancelled", ~when(approved=True)),
        )
        .with_identifiers(app_id=thread_id)
        .initialize_from(
            persister, resume_at_next_action=True, default_state={}, default_entrypoint="intake"
        )
        .with_state_persister(persister)
        .with_validation(halt_before=["gate_1", "gate_2"], halt_after=["cancelled"])
    )
