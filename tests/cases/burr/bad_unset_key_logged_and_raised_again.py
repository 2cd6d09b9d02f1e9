"""A handler that logs the error and raises it again guards nothing."""

import logging

import pytest
from burr.core import ApplicationBuilder, State, action

EXPECTED = [("unset-key", "invoice", "rate")]
OPTIONS = {"halt_after": ["invoice"]}


@action(reads=["hours", "rate"], writes=["total"])
def invoice(state: State) -> State:
    try:
        return state.update(total=state["hours"] * state["rate"])
    except Exception:
        logging.getLogger(__name__).exception("no invoice")
        raise


def builder():
    return ApplicationBuilder().with_actions(invoice).with_state(hours=3).with_entrypoint("invoice")


def demonstrate():
    with pytest.raises(KeyError, match="rate"):
        builder().build().run(**OPTIONS)
