"""Two versions of a Burr app, and real runs that the first saves and the second resumes."""

import copy
from dataclasses import dataclass, field

from burr.core.persistence import SQLitePersister


@dataclass
class Act:
    name: str
    writes: dict
    reads: list = field(default_factory=list)
    asks: list = field(default_factory=list)  # Keys that it reads with `get`.
    needs: str = ""  # The condition on the way to it.
    fails: bool = False
    typed: bool = False


@dataclass
class App:
    steps: list
    pause: int
    seeds: dict
    overrides: dict = field(default_factory=dict)
    by_position: bool = True
    fields: dict = field(default_factory=dict)  # Of the typed state.
    ticket: str = "class Ticket(BaseModel):\n    text: str"

    def source(self):
        fields = "".join(f"\n    {name}: {kind}" for name, kind in self.fields.items())
        edges = [
            f"({a.name!r}, {b.name!r}, {f'expr({b.needs!r})' if b.needs else 'default'})"
            for a, b in zip(self.steps, self.steps[1:])
        ]
        return _MODULE.format(
            app=self,
            fields=fields or " pass",
            actions="\n".join(map(_action, self.steps)),
            names=", ".join(step.name for step in self.steps),
            edges=", ".join(edges),
            first=self.steps[0].name,
            halts=[self.steps[self.pause].name, self.steps[-1].name],
        )


_MODULE = """
from burr.core import ApplicationBuilder, action, default, expr
from pydantic import BaseModel
{app.ticket}
class Typed(BaseModel):{fields}
{actions}
OPTIONS = dict(halt_after={halts})
def builder(store, run="new"):
    made = ApplicationBuilder().with_actions({names}).with_transitions({edges})
    made.initialize_from(store, {app.by_position}, {app.seeds}, {first!r},
                         override_state_values={app.overrides})
    return made.with_state_persister(store).with_identifiers(app_id=run)
"""


def _action(act):
    head = f"(reads={act.reads + act.asks}, writes={list(act.writes)})\ndef {act.name}(state"
    if act.typed:
        lines = [f"state.{name} = {value}" for name, value in act.writes.items()]
        return f"@action.pydantic{head}: Typed) -> Typed:\n    {'; '.join(lines)}\n    return state"
    lines = [f"state[{name!r}]" for name in act.reads] + [f"state.get({n!r})" for n in act.asks]
    lines += ["raise OSError"] * act.fails
    values = ", ".join(f"{name}={value}" for name, value in act.writes.items())
    return f"@action{head}):\n    " + "\n    ".join([*lines, f"return state.update({values})"])


def _first(rng):
    steps = []
    for number in range(rng.randint(5, 8)):
        earlier = [name for step in steps for name in step.writes]
        reads = rng.sample(earlier, min(len(earlier), rng.randint(0, 2)))
        value = rng.choice(["'text'", "3", "[1]", "True"])
        steps.append(Act(f"step{number}", {f"key{number}": value}, reads))
    steps[-1].writes["finished"] = "True"
    return App(steps, rng.randint(1, len(steps) - 4), {"topic": "owls"})


def _rename(step):
    step.name += "_v2"


def _rename_key(app, old):
    for step in app.steps:
        step.writes = {f"{k}_v2" if k == old else k: v for k, v in step.writes.items()}
        step.reads = [f"{name}_v2" if name == old else name for name in step.reads]


def _remove(app, index):
    gone = app.steps.pop(index)
    for step in app.steps:
        step.reads = [name for name in step.reads if name not in gone.writes]
    app.pause -= index <= app.pause


def _typed(app, later, kind="str"):
    app.steps[0].writes["note"] = "'text'"
    app.steps[later].typed, app.steps[later].reads = True, ["note"]
    app.fields = {"note": kind, **dict.fromkeys(app.steps[later].writes, "object = None")}


def versions(rng, change):
    """The app before and after the change."""
    old = _first(rng)
    rest = old.pause
    later = rng.randint(rest + 1, len(old.steps) - 2)
    if change.startswith("failed"):
        old.steps[rest].fails = True
    elif change.startswith("typed"):
        _typed(old, later)
    elif change.startswith("stored"):
        old.steps[0].writes["ticket"] = "Ticket(text='hello')"
    elif change == "label renamed":
        old.steps[rest].writes["kind"], old.steps[rest + 1].needs = "'faq'", "kind == 'faq'"
    elif change.startswith("key renamed"):
        old.steps[later].reads.append("key0" if change.endswith("before") else f"key{later - 1}")
    new = copy.deepcopy(old)
    new.steps[rest].fails = False
    CHANGES[change](new, rest, later)
    return old, new


def _new_key(reading, seeded=True, **settings):
    def change(app, rest, later):
        if seeded:
            app.seeds["tier"] = "gold"
        else:
            app.steps.insert(1, Act("rate", {"tier": "'gold'"}))
            app.pause, later = app.pause + 1, later + 1
        if reading == "needs":
            app.steps[later].needs = "tier == 'gold'"
        else:
            getattr(app.steps[later], reading).append("tier")
        vars(app).update(settings)

    return change


def _new_field(kind):
    def change(app, rest, later):
        app.fields["tier"], app.seeds["tier"] = kind, "gold"
        app.steps[later].reads.append("tier")

    return change


def _retyped(app, rest, later):
    app.fields["note"], app.steps[0].writes["note"] = "list", "['text']"


def _ticket(text, made="Ticket(text='hello')"):
    def change(app, rest, later):
        app.ticket, app.steps[0].writes["ticket"] = text, made

    return change


def _relabelled(app, rest, later):
    app.steps[rest].writes["kind"], app.steps[rest + 1].needs = "'help'", "kind == 'help'"


def _renamed_and_mended(by_position):
    def change(app, rest, later):
        _rename(app.steps[rest])
        app.overrides, app.by_position = {"__PRIOR_STEP": app.steps[rest].name}, by_position

    return change


def _inserted_after(app, rest, later):
    app.steps.insert(rest + 1, Act("rate", {"tier": "'gold'"}))
    app.steps[later + 1].reads.append("tier")


_TICKET = App.ticket
CHANGES = {
    "nothing": lambda app, rest, later: None,
    "resting action renamed": lambda app, rest, later: _rename(app.steps[rest]),
    "resting action removed": lambda app, rest, later: _remove(app, rest),
    "next action renamed": lambda app, rest, later: _rename(app.steps[rest + 1]),
    "earlier action renamed": lambda app, rest, later: _rename(app.steps[0]),
    "later action removed": lambda app, rest, later: _remove(app, later),
    "action and key inserted after": _inserted_after,
    "action and key inserted before": _new_key("reads", seeded=False),
    "failed action kept": lambda app, rest, later: None,
    "failed action renamed": lambda app, rest, later: _rename(app.steps[rest]),
    "new default key": _new_key("reads"),
    "new default key with get": _new_key("asks"),
    "new default key overridden": _new_key("reads", overrides={"tier": "gold"}),
    "condition on a new key": _new_key("needs"),
    "key renamed before": lambda app, rest, later: _rename_key(app, "key0"),
    "key renamed nearby": lambda app, rest, later: _rename_key(app, f"key{later - 1}"),
    "label renamed": _relabelled,
    "prior step overridden": _renamed_and_mended(False),
    "prior step overridden in vain": _renamed_and_mended(True),
    "typed field with a default": _new_field("str = 'plain'"),
    "typed field required": _new_field("str"),
    "typed field retyped": _retyped,
    "stored class with a new default": _ticket(f"{_TICKET}\n    tier: int = 0"),
    "stored class with a new field": _ticket(
        f"{_TICKET}\n    tier: int", "Ticket(text='', tier=1)"
    ),
    "stored class renamed": _ticket(_TICKET.replace("Ticket", "Case"), "Case(text='')"),
}


def open_store(path):
    store = SQLitePersister(str(path))
    store.initialize()
    return store


def target(module, store):
    return module.builder(store)


def pause(module, store):
    try:
        module.builder(store, "paused").build().run(**module.OPTIONS)
    except OSError:
        pass


def resumes(module, store):
    """Whether the run gets to its end."""
    try:
        app = module.builder(store, "paused").build()
        return "finished" in app.run(halt_after=module.OPTIONS["halt_after"][1:])[2]
    except (KeyError, ValueError):
        return False


def close_store(store):
    store.connection.close()
