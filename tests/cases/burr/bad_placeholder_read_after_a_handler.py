"""The handler notes that the call failed, but no transition looks at the note."""

import pytest
from burr.core import ApplicationBuilder, State, action

EXPECTED = [("placeholder-read", "publish", "forecast")]
OPTIONS = {"halt_after": ["publish"]}


def weather(city: str) -> str:
    if city != "Oslo":
        raise ConnectionError(f"no station in {city}")
    return "snow"


@action(reads=[], writes=["forecast", "failed"])
def fetch(state: State, city: str) -> State:
    try:
        return state.update(forecast=weather(city), failed=False)
    except ConnectionError:
        return state.update(failed=True)


@action(reads=["forecast"], writes=["headline"])
def publish(state: State) -> State:
    return state.update(headline=state["forecast"].title())


def builder():
    app = ApplicationBuilder().with_actions(fetch, publish).with_transitions(("fetch", "publish"))
    return app.with_state(forecast=None).with_entrypoint("fetch")


def demonstrate():
    assert builder().build().run(**OPTIONS, inputs={"city": "Oslo"})[2]["headline"] == "Snow"
    with pytest.raises(AttributeError):
        builder().build().run(**OPTIONS, inputs={"city": "Rome"})
