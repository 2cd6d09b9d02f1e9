"""What small Burr apps may import: a model client, and short ways to wire."""

from unittest.mock import AsyncMock, Mock

from burr.core import ApplicationBuilder, Result, action, default, when

# Clients of a model service. `burr_runs` gives them answers; to the check they are a library's.
llm, allm = Mock(), AsyncMock()

READS = ["doc", "user", "found", "history", "question"]
step = action(reads=READS, writes=["out"])


def wire(*transitions, **state):
    """A builder from transitions between actions. The first is the entrypoint.

    A string stands for an action of that name which does nothing.
    """
    actions = {}

    def name(each):
        if isinstance(each, list):
            return [name(inner) for inner in each]
        known = each if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
        actions.setdefault(known, Result() if isinstance(each, str) else each)
        return known

    named = [(*map(name, each[:2]), *each[2:]) for each in transitions]
    builder = ApplicationBuilder().with_actions(**actions).with_entrypoint(next(iter(actions)))
    builder = builder.with_transitions(*(each for each in named if each[1:]))
    return builder.with_state(**state) if state else builder


def chain(*actions, **state):
    return wire(actions[:1], *zip(actions, actions[1:]), **state)


@action(reads=[], writes=["question"])
def listen(state):
    return state.update(question=llm.ask("?"))


@action(reads=[], writes=["doc", "user", "found"])
def fetch(state):
    return state.update(doc={"text": "Returns are free."}, user={"name": "Ada"}, found=True)


def after_fetch(act):
    """Where `fetch` is skipped, `doc` is absent, `user` is None and `found` is False."""
    return wire(
        (listen, fetch, when(question="yes")),
        (listen, act, default),
        (fetch, act),
        user=None,
        found=False,
        history=[],
    )
