"""A support desk whose quick route skips the action that writes the draft.

python examples/support.py                                  # prints the report
burr-validate draw examples/support.py -o docs/picture.svg  # draws it
"""

from burr.core import State, action, default, when

from burr_validate import ApplicationBuilder, check


@action(reads=[], writes=["question", "kind"])
def classify(state: State, question: str) -> State:
    kind = "faq" if "opening hours" in question else "order"
    return state.update(question=question, kind=kind)


@action(reads=["question"], writes=["order"])
def look_up(state: State) -> State:
    return state.update(order=state["question"].split()[-1])


@action(reads=["order"], writes=["draft"])
def compose(state: State) -> State:
    return state.update(draft=f"Order {state['order']} is on its way.")


@action(reads=["draft"], writes=["answer"])
def reply(state: State) -> State:
    return state.update(answer=state["draft"] + " Anything else?")


@action(reads=[], writes=["answer"])
def escalate(state: State) -> State:
    return state.update(answer="A person will write to you.")


def builder() -> ApplicationBuilder:
    return (
        ApplicationBuilder()
        .with_actions(classify, look_up, compose, reply, escalate)
        .with_transitions(
            ("classify", "reply", when(kind="faq")),  # Nothing has written `draft` yet.
            ("classify", "look_up", default),
            ("look_up", "compose"),
            ("compose", "reply"),
            ("escalate", "reply"),  # Nothing leads to `escalate`.
        )
        .with_entrypoint("classify")
        .with_validation(halt_after=["reply"], inputs=["question"])
    )


if __name__ == "__main__":
    print(check(builder()))
