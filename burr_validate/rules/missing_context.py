"""A step needs a context, a key of the config or a store that a call does not give.

**Severity:** error; a warning for a run option, such as `recursion_limit`, that stands under
`configurable`. It applies to LangGraph. A context or a config needs the calls in the source or
those that tests make.

**Why it matters:** the run raises in that step. With no `context=`, `runtime.context` is None,
whatever defaults its class has, and a resume must pass it again. With no store, so is
`runtime.store`.

**How to fix:** pass it to the call, bind it with `with_config`, or compile the graph with a store.

**Stays silent when:** the step tests for it or has a default, a step adds to it, or a server or
the graph around this one gives it.

**Example**, with the mend as a diff:

```diff
 from langgraph.store.memory import InMemoryStore

 class Guest(TypedDict):
     dish: str

 def remember(state, runtime):
     runtime.store.put(("guests",), "favourite", {"dish": state["dish"]})

 graph = StateGraph(Guest).add_node(remember).add_edge(START, "remember")
-check(graph.compile())
+check(graph.compile(store=InMemoryStore()))
```
"""

from collections.abc import Iterator, Mapping

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Respelling
from burr_validate.model.workflow import Fault, RunOptions
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.support.spelling import Speller
from burr_validate.terms import needs
from burr_validate.terms.names import RunOption, shown
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, NONE, Term

NAME = "missing-context"
TRAITS = Traits(needs=Need.PATHS)
_FAULTS = (Fault.NONE_USE, Fault.NONE_FIELD, Fault.MISSING_FIELD)


def check(facts: Facts) -> Iterator[Diagnostic]:
    tree = [] if facts.outer else list(facts.graph_tree())
    sites = [s for each in tree for fault in _FAULTS for s in each.sites[fault] if _is_of_option(s)]
    changed = {name for each in tree for step in each.all_steps for name in step.changes}
    for options in facts.workflow.options:
        for name in options.misplaced:
            message = f"`{name}` stands under `configurable`, where it has no effect"
            fix = f"move `{name}` to the top level of the config"
            step, place = reporting.first_step(facts), options.call
            yield reporting.problem(
                facts, NAME, step, message, fix, key=name, severity="warning", location=place
            )
        values = {n: v for n, v in options.values.items() if v is NONE or n not in changed}
        if not any(_may_fail(site, values) for site in sites):
            continue
        run = facts.starting_with(values)
        for each, site, found in _after_a_pause(run) if options.resumes else _failures(run):
            yield _problem(each, site, found, options)


def _failures(run: Facts) -> Iterator[tuple[Facts, Site, Witness]]:
    for facts in run.graph_tree():
        for fault in _FAULTS:
            yield from ((facts, *each) for each in reporting.failures(facts, fault, _is_of_option))


def _after_a_pause(run: Facts) -> Iterator[tuple[Facts, Site, Witness]]:
    """The failures in steps that can follow whichever pause a call answers."""
    steps = run.workflow.steps.values()
    later = [{step, *run.downstream(step)} for step in steps if step.interrupt]
    for halt in run.workflow.halts:
        halted = [run.workflow.steps[name] for name in halt.steps]
        later += [run.downstream(step) | ({step} if halt.before else set()) for step in halted]
    for site in (site for fault in _FAULTS for site in run.sites[fault] if _is_of_option(site)):
        if later and all(site.step in each for each in later):
            if (
                found := run.reach(site.step, site.goal, Limits(survive=False))
            ).answer is Answer.SAT:
                yield run, site, found


def _is_of_option(site: Site) -> bool:
    return isinstance(site.hazard.key, RunOption)


def _may_fail(site: Site, values: Mapping[str, Term]) -> bool:
    tests = (substitute(test, values.get) for test in site.hazard.when)
    return site.hazard.key in values and FALSE not in tests


def _problem(facts: Facts, site: Site, found: Witness, options: RunOptions) -> Diagnostic:
    hazard, reader = site.hazard, reporting.reader_text(site)
    option, respelling = shown(hazard.key), None
    if hazard.probe is None:
        note, fix = options.remedies[hazard.key]
        key, message = option, f"the {option} is None when {reader} {hazard.detail}"
    elif hazard.fault is Fault.NONE_FIELD:
        key, fix = needs.path_text(hazard.probe.args[0]), "pass a value there, or test it for None"
        note, message = "", f"`{key}` is None when {reader} {hazard.detail}"
    else:
        subject, need = hazard.probe.args[0], hazard.probe.tag
        key, path = need.name, needs.path_text(subject)
        names, are_keys = needs.names_in(substitute(subject, options.values.get))
        read = f'{path}["{key}"]' if need.what == "key" else f"{path}.{key}"
        message = f"{reader} reads `{read}`, but `{path}` has no such {need.what}"
        given = [name for name in names if name not in options.added]
        note = f"it has {reporting.listing(given)}" if given else ""
        fix = f"pass `{key}` in the {option}, or read it with a default"
        if not are_keys:
            fix = f"add `{key}` to the class of `{path}`, and pass it"
        if key in names:
            fix = f'write `{path}["{key}"]`' if are_keys else f"write `{path}.{key}`"
        elif near := Speller(names).nearest(key):
            fix, respelling = f"did you mean `{near}`?", Respelling(key, near)
    if options.call is not None:
        note = "; ".join(filter(None, (f"it comes from this call{line_of(options.call)}", note)))
    return reporting.problem(
        facts,
        NAME,
        site.step,
        message,
        fix,
        key=key,
        found=found,
        location=hazard.location,
        note=note,
        respelling=respelling,
    )
