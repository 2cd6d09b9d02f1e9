"""A broken app is refused when it is built, and the mended one runs.

Run it with `python examples/quickstart.py`.
"""

from burr.core import State, action, default, when

from burr_validate import ApplicationBuilder, GraphValidationError


@action(reads=[], writes=["kind"])
def classify(state: State, message: str) -> State:
    return state.update(kind="faq" if message.endswith("?") else "complaint")


@action(reads=[], writes=["draft"])
def apologise(state: State) -> State:
    return state.update(draft="We are sorry, and we will put it right.")


@action(reads=["customer", "draft"], writes=["answer"])
def reply(state: State) -> State:
    return state.update(answer=f"Dear {state['customer']}: {state['draft']}")


def support_desk(**initial_state: str) -> ApplicationBuilder:
    return (
        ApplicationBuilder()
        .with_actions(classify, apologise, reply)
        .with_transitions(
            ("classify", "reply", when(kind="faq")),
            ("classify", "apologise", default),
            ("apologise", "reply"),
        )
        .with_state(**initial_state)
        .with_entrypoint("classify")
    )


def main() -> None:
    print("1. A key is misspelt in the initial state. validate=True refuses the app:\n")
    try:
        support_desk(costumer="Sam").build(validate=True)
    except GraphValidationError as refusal:
        print(refusal)

    print('\n2. One path skips the action that writes `draft`. That takes validate="deep":\n')
    builder = support_desk(customer="Sam")
    builder.build(validate=True)  # Passes: some action does declare that it writes `draft`.
    try:
        builder.build(validate="deep")
    except GraphValidationError as refusal:
        print(refusal)

    print("\n3. With a first value for `draft`, the app passes and runs:\n")
    app = support_desk(customer="Sam", draft="Please see our FAQ.").build(validate="deep")
    _, _, state = app.run(halt_after=["reply"], inputs={"message": "When do you open?"})
    print(state["answer"])


if __name__ == "__main__":
    main()
