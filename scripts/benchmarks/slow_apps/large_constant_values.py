"""The body would build a large grid and a long string. Reading it must build neither."""

from burr.core import ApplicationBuilder, action


@action(reads=[], writes=["grid", "padding"])
def prepare(state):
    return state.update(grid=[[[0] * 200] * 200] * 200, padding=("x" * 1000) * 1000 * 1000)


def builder():
    return ApplicationBuilder().with_actions(prepare).with_entrypoint("prepare")
