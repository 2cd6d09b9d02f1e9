"""An action keeps its own count in the state, and declares the read but not the write.

Burr keeps a function's undeclared write, so this runs until the action becomes a class or takes a
pydantic model. Run it with `python examples/undeclared_write.py`.
"""

from burr.core import Result, State, action, default, when

from burr_validate import ApplicationBuilder, GraphValidationError


def dial(state: State) -> State:
    attempts = state.get("attempts", 0) + 1
    return state.update(attempts=attempts, connected=attempts == 3)


def redialler(writes: tuple[str, ...] = ("connected", "attempts")) -> ApplicationBuilder:
    @action(reads=["attempts"], writes=list(writes))
    def call(state: State) -> State:
        return dial(state)

    return (
        ApplicationBuilder()
        .with_actions(call, done=Result("connected"))
        .with_transitions(("call", "done", when(connected=True)), ("call", "call", default))
        .with_entrypoint("call")
    )


def main() -> None:
    try:
        redialler(writes=("connected",)).build(validate=True)
    except GraphValidationError as refusal:
        print(refusal)

    _, _, state = redialler().build(validate=True).run(halt_after=["done"])
    print(f"\nWith the write declared: connected after {state['attempts']} attempts.")


if __name__ == "__main__":
    main()
