"""An action declares a read of `challenges`, which is a list in the module and never in the state.

Burr runs it, but the declaration is untrue, and whoever trusts it and writes `state["challenges"]`
gets a KeyError. Run it with `python examples/constant_declared_as_read.py`.
"""

from burr.core import State, action, expr

from burr_validate import ApplicationBuilder, GraphValidationError

challenges = ["riddle", "maze", "dragon"]


@action(reads=["solved"], writes=["solved"])
def solve(state: State) -> State:
    return state.append(solved=challenges[len(state["solved"])])


@action(reads=["solved", "challenges"], writes=["verdict"])
def win(state: State) -> State:
    return state.update(verdict=f"You beat {len(state['solved'])} of {len(challenges)}.")


@action(reads=["solved"], writes=["verdict"])
def win_mended(state: State) -> State:
    return state.update(verdict=f"You beat {len(state['solved'])} of {len(challenges)}.")


def adventure(ending=win_mended) -> ApplicationBuilder:
    return (
        ApplicationBuilder()
        .with_actions(solve, win=ending)
        .with_transitions(
            ("solve", "win", expr(f"len(solved) == {len(challenges)}")),
            ("solve", "solve"),
        )
        .with_state(solved=[])
        .with_entrypoint("solve")
    )


def main() -> None:
    try:
        adventure(win).build(validate=True)
    except GraphValidationError as refusal:
        print(refusal)

    _, _, state = adventure(win_mended).build(validate=True).run(halt_after=["win"])
    print(f"\nWithout that read: {state['verdict']}")


if __name__ == "__main__":
    main()
