"""A node with an error handler does not fail: the handler runs in place of all that follows it."""

import copy
import dataclasses
from typing import Any

from langgraph._internal._runnable import coerce_to_runnable

from burr_validate.frameworks.langgraph import versions
from burr_validate.model.workflow import FATAL_EARLY, Child, Fork, Route, Step
from burr_validate.terms.logic import all_of, any_of, choose, negate
from burr_validate.terms.term import TRUE, Term, key, symbol

DEFAULT_HANDLER = "__default_error_handler__"


def with_default_handler(graph: Any) -> Any:
    """The graph, or a copy of it with the node that `compile` would add for its default handler."""
    handler = versions.default_error_handler(graph)
    if handler is None or DEFAULT_HANDLER in graph.nodes or not graph.nodes:
        return graph
    spec = dataclasses.replace(
        next(iter(graph.nodes.values())),
        runnable=coerce_to_runnable(handler, name=DEFAULT_HANDLER, trace=False),
        input_schema=graph.state_schema,
        ends=(),
        defer=False,
        is_error_handler=True,
    )
    graph = copy.copy(graph)
    graph.nodes = {**graph.nodes, DEFAULT_HANDLER: spec}
    return graph


def divert_failures(step: Step, handler: str) -> None:
    faults = [all_of(each.when) for each in step.hazards if each.fault in FATAL_EARLY]
    step.hazards = [each for each in step.hazards if each.fault not in FATAL_EARLY]
    fails = symbol(bool)
    works = negate(fails)
    step.completes = any_of((fails, all_of((step.completes, *map(negate, faults)))))
    step.changes = {name: choose(works, value, key(name)) for name, value in step.changes.items()}
    step.children = [_handled(child, works) for child in step.children]
    step.writes = [write._replace(when=(*write.when, works)) for write in step.writes]
    forks = []
    for fork in step.forks:
        routes = [route._replace(test=all_of((works, route.test))) for route in fork.routes]
        hazards = [each._replace(when=(works, *each.when)) for each in fork.hazards]
        forks.append(fork._replace(routes=[*routes, Route((), fails)], hazards=hazards))
    on_error = Route((handler,), fails, "error")
    step.forks = [*forks, Fork((on_error, Route((), works)), after=False, kind="failure")]


def _handled(child: Child, works: Term) -> Child:
    """The handler takes the failures of a sub-graph's nodes as well."""
    for step in child.workflow.steps.values():
        step.hazards = [each for each in step.hazards if each.fault not in FATAL_EARLY]
        step.children = [_handled(each, TRUE) for each in step.children]
    return child if works is TRUE else child._replace(when=(*child.when, works))
