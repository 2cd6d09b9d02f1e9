"""Stubbed imports and made-up arguments."""

import pytest

STUB = "--stub-missing-imports"


def test_stubs_serve_as_anything_and_are_named(project):
    source = """
        import importlib
        import heavy.models.chat as chat
        from typing import Optional
        from pydantic import BaseModel
        from burr.core import Action
        from tracing import traced, Base, Error
        from helpers_we_lack import *
        from steps import *

        vectors = importlib.import_module("vectors.store")
        client = chat.Client(key=from_the_star()).with_options(retries=3)
        with vectors.open() as store:
            size = store["size"] * 2 + 1

        class Tool(Base[int], frozen=True):
            def __init__(self):
                super().__init__(name="tool")
                self.register()

        class Mixed(Base, BaseModel):
            maybe: Optional[chat.Client] = None
            either: chat.Client | None = None
            tool: Tool

        @traced
        class Settings:
            entry = "classify"

        Mixed(tool=Tool.load())

        @traced(name="reply")
        @action(reads=["draft"], writes=["sent"])
        @traced
        def reply(state: State) -> State:
            return state.update(sent=client.send(state["draft"]))

        app = (
            ApplicationBuilder().with_actions(classify, compose, reply)
            .with_transitions(*SKIPPING).with_entrypoint(Settings.entry).build()
        )
    """
    project.write({"steps.py": "$STEPS", "app.py": source})

    run = project.check(".", STUB)

    assert run.rules == {"app.py:app": ["read-before-write"]}
    assert "`heavy`, `helpers_we_lack`, `tracing`, `vectors`" in run.notes


def test_stubs_are_unpacked_parsed_read_and_inherited_from(project):
    source = """
        $STEPS
        import json, os, re
        from browser.common.keys import Keys
        from heavy import Client, load

        class Mine(Client):
            def connect(self):
                return super().connect().session

        model, *others, tokenizer = load()
        with open(model.path) as file:
            size = json.loads(file.read())["size"]
        words = re.findall("a", tokenizer.text), os.path.join("a", model.folder), Keys.ENTER
        Mine().connect()
        app = $BAD.build()
    """
    project.write({"app.py": source})

    assert project.check(".", STUB).rules == {"app.py:app": ["read-before-write"]}


def test_a_name_that_a_library_no_longer_has_is_stubbed_with_the_flag(project):
    project.write(
        {"app.py": "from pydantic import BaseModel, retired\n$STEPS\napp = $GOOD.build()"}
    )

    assert STUB in project.check(".").failures["app.py"]
    assert "no longer: `pydantic.retired`" in project.check(".", STUB).notes


def test_a_model_stays_real_when_pydantic_lacks_a_library_for_one_field(project):
    source = """
        $STEPS
        from pydantic import BaseModel, EmailStr

        class Customer(BaseModel):
            address: EmailStr
            start: str = "classify"

        start = Customer.model_fields["start"].default
        app = $BUILDER.with_transitions(*SKIPPING).with_entrypoint(start).build()
    """
    project.write({"app.py": source})

    assert project.check(".", STUB).rules == {"app.py:app": ["read-before-write"]}


def test_a_stubbed_value_is_unknown(project):
    source = """
        $STEPS
        import config
        wiring = *SKIPPING, ("reply", "compose", expr(f"len(kind) > {config.LIMIT}"))
        spread = $BAD.with_state(**config.DEFAULTS)

        def formatted():
            return $BUILDER.with_transitions(*wiring).with_entrypoint("classify")
    """
    project.write({"app.py": source})

    run = project.check("app.py", STUB)

    assert run.rules == {"app.py:spread": [], "app.py:formatted": ["read-before-write"]}


def test_a_library_or_a_fallback_never_sees_a_stub(project):
    source = """
        import pandas_we_lack, importlib.util, sys
        assert "pandas_we_lack" not in sys.modules
        assert importlib.util.find_spec("pandas_we_lack") is None
        try:
            import faster_json as json
        except ImportError:
            import json
        assert json.dumps(1) == "1"
        try:
            import required
        except ImportError:
            sys.exit("install it")
        $STEPS
        from burr.integrations.persisters.b_psycopg2 import PostgreSQLPersister
        store = PostgreSQLPersister.from_values("db", "me", "secret", "no.invalid", 1)
        store.initialize()
        app = $GOOD.with_state_persister(store).build()
    """
    project.write({"app.py": source})

    run = project.shell("check", "--format=json", STUB)

    assert run.rules == {"app.py:app": []}
    assert "`pandas_we_lack`" in run.notes and "`required`" in run.notes
    assert "faster_json" not in run.notes and "`pandas`" not in run.notes


@pytest.mark.parametrize(
    "line", ["import desk.gone", "from .gone import x", "import shared", "import burr.coer"]
)
def test_the_project_and_the_framework_are_never_stubbed(project, line):
    source = f"{line}\n$STEPS\napp = $GOOD.build()"
    project.write({"desk/__init__.py": "", "desk/app.py": source, "libs/shared/__init__.py": ""})

    run = project.check("desk", STUB)

    assert run.code == 2 and "never stubbed" in run.failures["desk/app.py"]


def test_arguments_are_made_up_by_annotation_and_said_to_be(project):
    source = """
        from __future__ import annotations
        $STEPS
        import os
        from typing import Literal
        from burr.tracking import LocalTrackingClient

        def make(name: str, limit: int | None, mode: Literal["a"], log_dir: str, llm: Absent, raw):
            assert name.upper() and range(limit) and {"a": 1}[mode]
            os.makedirs(log_dir), llm.bind(tools=[]), LocalTrackingClient(raw)
            wiring = *SKIPPING, ("reply", "compose", expr(f"len(kind) > {limit}"))
            builder = $BUILDER.with_transitions(*wiring).with_identifiers(app_id=name)
            return builder.with_entrypoint("classify").build()
    """
    project.write({"app.py": source})

    run = project.check("app.py")

    assert run.rules == {"app.py:make": ["read-before-write"]}
    assert "`name`, `limit`, `mode`, `log_dir`, `llm`, `raw`" in run.notes
    assert project.new_files() == set()


@pytest.mark.parametrize(
    "seeding",
    [
        "with_entrypoint('classify').with_state(**start)",
        "with_entrypoint('classify').with_state(start)",
        "with_entrypoint('classify').with_state(State(start))",
        "initialize_from(object(), True, start, 'classify')",
    ],
)
@pytest.mark.parametrize("end", ["", ".build()"])
def test_a_made_up_state_may_hold_any_key(project, seeding, end):
    chain = f"$BUILDER.with_transitions(*SKIPPING).{seeding}{end}"
    project.write({"app.py": f"$STEPS\ndef make(start: dict):\n    return {chain}"})

    assert project.check("app.py").rules == {"app.py:make": []}


def test_a_factory_that_refuses_placeholders_takes_configured_arguments(project):
    source = """
        $STEPS
        def make(start: str, /, seeded=False):
            state = {"draft": ""} if seeded else {}
            builder = $BUILDER.with_transitions(*SKIPPING).with_state(**state)
            return builder.with_entrypoint(start).build()
    """
    settings = '[tool.burr-validate.apps."app.py:make"]\narguments = { start = "classify", %s }'
    project.write({"app.py": source})
    assert "`arguments`" in project.check(".").failures["app.py:make"]

    project.write({"pyproject.toml": settings % "seeded = true"})
    run = project.check(".")
    assert run.rules == {"app.py:make": []} and "Placeholders" not in run.notes

    project.write({"pyproject.toml": settings % "seedd = true"})
    assert "`seedd`" in project.check().failures["app.py:make"]
