"""Each of 300 actions copies the value that the one before it wrote."""

from burr.core import ApplicationBuilder, action

SIZE = 300


def copier(source, target):
    @action(reads=[source], writes=[target])
    def copy(state):
        return state.update(**{target: state[source]})

    return copy


def builder():
    actions = {f"copy{n}": copier(f"key{n}", f"key{n + 1}") for n in range(SIZE)}
    edges = [(f"copy{n}", f"copy{n + 1}") for n in range(SIZE - 1)]
    return (
        ApplicationBuilder()
        .with_actions(**actions)
        .with_transitions(*edges)
        .with_state(key0=0)
        .with_entrypoint("copy0")
    )
