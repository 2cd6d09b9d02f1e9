"""A node with an error handler does not fail: the handler runs in place of all that follows it."""

from burr_validate.model.logic import all_of, any_of, choose, negate
from burr_validate.model.terms import key, outside
from burr_validate.model.workflow import FATAL_EARLY, Fork, Route, Step


def divert_failures(step: Step, handler: str | None) -> None:
    """`handler` is None where it is added only when the graph is compiled."""
    faults = [all_of(each.when) for each in step.hazards if each.fault in FATAL_EARLY]
    step.hazards = [each for each in step.hazards if each.fault not in FATAL_EARLY]
    fails = outside(bool)
    works = negate(fails)
    step.completes = any_of((fails, all_of((step.completes, *map(negate, faults)))))
    step.changes = {name: choose(works, value, key(name)) for name, value in step.changes.items()}
    step.writes = [write._replace(when=(*write.when, works)) for write in step.writes]
    forks = []
    for fork in step.forks:
        routes = [route._replace(test=all_of((works, route.test))) for route in fork.routes]
        hazards = [each._replace(when=(works, *each.when)) for each in fork.hazards]
        forks.append(fork._replace(routes=[*routes, Route((), fails)], hazards=hazards))
    on_error = Route((handler,) if handler else (), fails, "error")
    step.forks = [*forks, Fork((on_error, Route((), works)), after=False)]
