"""`concurrent.futures`."""

from burr_validate.interpreter import lazy
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.managers import Manager
from burr_validate.interpreter.models import lazily, methods
from burr_validate.interpreter.tasks import started, submitted
from burr_validate.interpreter.values import content
from burr_validate.terms.term import Term, live, lost, sequence

_THREADS = "concurrent.futures.thread:ThreadPoolExecutor"


class Pool(Manager):
    """A pool of threads."""

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name == "map":
            return m.invoke(live(map), call._replace(keywords=NO_KEYWORDS))
        return submit(m, call) if name == "submit" else None


def submit(m: Interpreter, call: Call) -> Term | None:
    """Starts the function that comes first on the other arguments."""
    return submitted(m, call.args[0], call._replace(args=call.args[1:])) if call.args else None


def as_completed(m: Interpreter, call: Call) -> Term | None:
    if not call.args or content(m, call.args[0]).op == "ref":
        return None
    return lazy.map_items(m, lazy.consume(m, call.args[0]), lambda each: started(m, each))


def wait(m: Interpreter, call: Call) -> Term | None:
    done = as_completed(m, call)
    return done and sequence("tuple", (done, lost(list)))


def _on_pool(m: Interpreter, call: Call) -> Term | None:
    """A method of a pool that the module made when it was imported."""
    return Pool().method(m, call.callee.__name__, call._replace(args=call.args[1:]))


MODELS = lazily(
    {
        "concurrent.futures:as_completed": as_completed,
        "concurrent.futures:wait": wait,
        _THREADS: lambda m, call: live(Pool()),
        **methods(_THREADS, "map submit", _on_pool),
    }
)
