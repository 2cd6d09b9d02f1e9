"""One action checks 30 gauges in a helper, inside a `try`. Nothing is wrong."""

import json

from burr.core import ApplicationBuilder, State, action

GAUGES = [f"gauge{number}" for number in range(30)]
FIELDS = ("level", "time", "flow", "peak", "trend", "depth")


def bulletin(readings):
    lines = []
    for gauge in GAUGES:
        row = readings.get(gauge)
        if row and row.get("fresh"):
            for field in FIELDS:
                if row.get(field) is not None:
                    lines.append(f"{row['name']} {field}: {row[field]['value']}")
    return lines


@action(reads=GAUGES, writes=["text"])
def publish(state: State) -> State:
    try:
        text = json.dumps(bulletin({key: state.get(key) for key in GAUGES}))
    except Exception:
        text = ""
    return state.update(text=text)


def builder():
    builder = ApplicationBuilder().with_actions(publish).with_state(**dict.fromkeys(GAUGES))
    return builder.with_entrypoint("publish")
