"""Two short helpers scan a string."""

from burr.core import ApplicationBuilder, action


def skip(value):
    while value and value[0] in " \t":
        value = value[1:]
    return value


def word(value):
    out, value = "", skip(value)
    while value and value[0].isalnum():
        out += value[0]
        value = value[1:]
    return out, skip(value)


@action(reads=["line"], writes=["words"])
def parse(state):
    first, rest = word(state["line"])
    second, rest = word(rest)
    return state.update(words=[first, second])


def builder():
    return ApplicationBuilder().with_actions(parse).with_state(line="a b").with_entrypoint("parse")
