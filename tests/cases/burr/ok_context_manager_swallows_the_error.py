"""The app's own context manager catches the KeyError, as `contextlib.suppress` would."""

import contextlib

from burr.core import ApplicationBuilder, State, action

EXPECTED = []
OPTIONS = {"halt_after": ["sign"]}


@contextlib.contextmanager
def best_effort():
    try:
        yield
    except KeyError as error:
        print("skipped:", error)


@action(reads=["signature"], writes=["signature"])
def sign(state: State) -> State:
    signature = "The team"
    with best_effort():
        signature = state["signature"].strip()
    return state.update(signature=signature)


def builder():
    return ApplicationBuilder().with_actions(sign).with_entrypoint("sign")


def demonstrate():
    assert builder().build().run(**OPTIONS)[2]["signature"] == "The team"
