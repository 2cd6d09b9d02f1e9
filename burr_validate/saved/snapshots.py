"""Describes where a graph's runs can rest, and checks a later graph against that."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.supersteps import Superstep
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits
from burr_validate.diagnostics.diagnostic import COMPARED, Diagnostic, note
from burr_validate.frameworks.saved_runs import RunLoader, SavedRuns
from burr_validate.model.saved import Arrival, Place, Question, SavedRun, Tracked
from burr_validate.model.workflow import Fault, Step
from burr_validate.project.files import Sources
from burr_validate.rules import missing_input
from burr_validate.rules.support import reporting
from burr_validate.saved import questions
from burr_validate.saved.causes import Causes
from burr_validate.saved.document import (
    ArrivalRecord,
    Keys,
    PlaceRecord,
    SnapshotDocument,
    values_of,
)
from burr_validate.saved.exploring import MISSING, Explorer, Variant
from burr_validate.saved.outlines import Outliner
from burr_validate.saved.resuming import Resumer
from burr_validate.saved.turns import NextTurns
from burr_validate.terms.names import PayloadKey, ScopedName, SentStep, shown


class _Describer:
    def __init__(
        self, facts: Facts, framework: SavedRuns, sources: Sources, initial: Variant | None = None
    ) -> None:
        self._facts, self._framework, self._sources = facts, framework, sources
        self._explorer = Explorer(facts, initial)
        self._joins = sorted(framework.triggers(facts.workflow.origin).joins.items())
        self._records = Outliner(framework.keeps_class).records
        self._types = framework.declared_types(facts.workflow.origin)

    def places(self) -> Iterator[PlaceRecord]:
        workflow = self._facts.workflow
        saves_next = workflow.semantics.saves_next_steps
        for edge, variants in self._explorer.along.items():
            for variant in variants.values() if edge.target and edge.source.depth else ():
                if not saves_next and (edge.pauses or not workflow.halts_known):
                    yield PlaceRecord(after=edge.source.tasks[0].name, state=self._keys(variant))
        for superstep, variants in self._explorer.entering.items() if saves_next else ():
            for variant in variants.values():
                if any(edge.pauses for edge in superstep.incoming):
                    yield self._before(superstep, variant)
                yield from self._inside(superstep, variant)

    def endings(self) -> Iterator[PlaceRecord]:
        for superstep, variant in self._explorer.endings():
            yield PlaceRecord(state=self._keys(variant), ran=sorted(set(_ran(superstep))))

    def _keys(self, variant: Variant) -> Keys:
        reserves = self._facts.workflow.semantics.reserves
        own = (name for name in variant if not isinstance(name, ScopedName) and not reserves(name))
        return {name: self._records(variant[name], self._types.get(name)) for name in sorted(own)}

    def _before(self, superstep: Superstep, variant: Variant) -> PlaceRecord:
        steps = self._facts.workflow.steps
        sent = {name: step for name, step in steps.items() if isinstance(name, SentStep)}
        payloads = {
            step.name: {
                shown(key): self._records(options)
                for key, options in variant.items()
                if isinstance(key, PayloadKey) and key.scope == name
            }
            for name, step in sent.items()
            if step in superstep.tasks
        }
        ran = _ran(superstep)
        return PlaceRecord(
            at=sorted(task.name for task in superstep.tasks if task not in sent.values()),
            state=self._keys(variant),
            ran=sorted(set(ran)),
            arrivals=list(self._arrivals(ran)),
            payloads=payloads,
        )

    def _arrivals(self, ran: list[str]) -> Iterator[ArrivalRecord]:
        for name, join in self._joins:
            arrived: set[str] = set()
            for step in ran:
                arrived = set() if arrived == join.sources else arrived
                arrived |= {step} & join.sources
            if arrived and arrived != join.sources:
                yield ArrivalRecord(join=name, target=join.target, arrived=sorted(arrived))

    def _inside(self, superstep: Superstep, variant: Variant) -> Iterator[PlaceRecord]:
        """The pauses in the body of a step, and in its sub-graphs."""
        pausing = [task for task in superstep.tasks if task.interrupt or task.pauses_inside]
        if not pausing:
            return
        done = [task for task in superstep.tasks if task not in pausing]
        written = {
            n: self._explorer.over(variant, v) for task in done for n, v in task.changes.items()
        }
        place = self._before(superstep, variant)
        place.done, place.pending = sorted(task.name for task in done), self._keys(written)
        place.arriving = [
            ArrivalRecord(join=name, target=join.target, arrived=[step])
            for name, join in self._joins
            for step in place.done
            if step in join.sources
        ]
        for task in pausing:
            inner = list(self._in_children(task, variant))
            yield from (place.model_copy(update={"inner": {task.name: each}}) for each in inner)
            if not inner:
                asked = [
                    questions.digest(each.text) for each in questions.asked_in(task, self._sources)
                ]
                yield place.model_copy(update={"questions": asked})

    def _in_children(self, step: Step, variant: Variant) -> Iterator[PlaceRecord]:
        for facts in self._facts.graph_tree():
            if facts.outer and facts.outer.facts is self._facts and facts.outer.step is step:
                given = {
                    n: self._explorer.over(variant, v) for n, v in facts.workflow.initial.items()
                }
                initial = {name: options for name, options in given.items() if options != MISSING}
                yield from _Describer(facts, self._framework, self._sources, initial).places()


def _ran(superstep: Superstep) -> list[str]:
    """The steps before it on the shortest way there, in order."""
    names: list[str] = []
    while superstep.depth:
        superstep = superstep.incoming[0].source
        names += [task.name for task in superstep.tasks if task.name]
    return names[::-1]


def _run(record: PlaceRecord) -> SavedRun:
    arrivals, arriving = (
        tuple(Arrival(each.join, each.target, frozenset(each.arrived)) for each in records)
        for records in (record.arrivals, record.arriving)
    )
    unseen = [
        *(Tracked("key", name) for name in record.state),
        *(Tracked("node", name) for name in record.ran),
    ]
    place = Place(
        tuple(record.at),
        record.after,
        frozenset(record.ran),
        arrivals,
        frozenset(record.done),
        arriving,
        frozenset(unseen),
    )
    names = reporting.listing([*record.at, *record.payloads])
    return SavedRun(
        f"after `{record.after}`" if record.after else f"at {names or 'its end'}",
        place,
        values_of(record.state),
        [(name, values_of(keys)) for name, keys in record.payloads.items()],
        values_of(record.pending),
        [Question(number, digest=digest) for number, digest in enumerate(record.questions)],
        {name: _run(inner) for name, inner in record.inner.items()},
    )


def _needs(facts: Facts) -> Mapping[str, tuple[Step, Site | None]]:
    """What a first run must be given: inputs up to its first halt, or keys of the state."""
    found: dict[str, tuple[Step, Site | None]] = {}
    limits = Limits(survive=False, pause=False)
    for step in facts.workflow.steps.values():
        if step.inputs and facts.reach(step, (), limits).answer is Answer.SAT:
            found = {**dict.fromkeys(step.inputs, (step, None)), **found}
    for site in facts.sites[Fault.ABSENT_READ] if facts.workflow.semantics.calls_take_state else ():
        if site.hazard.key in facts.workflow.known_keys and site.hazard.key not in found:
            if facts.reach(site.step, site.goal, Limits(survive=False)).answer is Answer.SAT:
                found[site.hazard.key] = site.step, site
    return found


def describe(
    name: str, facts: Facts, framework: SavedRuns, resumer: Resumer, sources: Sources
) -> SnapshotDocument:
    if facts.workflow.start is None:
        raise ValueError("a snapshot needs the app's entrypoint: give --entrypoint")
    describer, turns = _Describer(facts, framework, sources), NextTurns(facts.workflow)
    places = [*describer.places(), *(describer.endings() if turns.may_come else ())]
    for place in places:
        # An outline stands for more states than runs reach. What fails on those is no change.
        judged = resumer.judge(turns.of(_run(place), is_any_thread=True), is_ours=True)
        place.known = sorted({each.mark for each in judged.strandings})
    steps: dict[str, set[str]] = {}
    for step in facts.workflow.steps.values():
        steps.setdefault(step.name, set()).update(each.name for each in facts.successors(step))
    return SnapshotDocument(
        version=1,
        framework=name,
        steps={step: sorted(targets) for step, targets in steps.items()},
        inputs=sorted(_needs(resumer.layout.first_run)),
        places=places,
    )


def check_against(
    snapshot: SnapshotDocument, loaded: RunLoader, resumer: Resumer
) -> list[Diagnostic]:
    causes = Causes()
    unproved: list[Diagnostic] = []
    for record in snapshot.places:
        run = loaded(_run(record))
        judged = resumer.judge(run, is_ours=True)
        causes.add(
            [each for each in judged.strandings if each.mark not in record.known], 1, [run.id]
        )
        unproved += judged.unproved
    problems = [*causes.of_snapshot(), *_new_inputs(snapshot, resumer.layout.first_run)]
    limit = "The snapshot holds the places where a run pauses. {option} also sees runs that failed."
    return [*problems, *unproved, note(COMPARED, limit, option="saved")]


def _new_inputs(snapshot: SnapshotDocument, facts: Facts) -> Iterator[Diagnostic]:
    for name, (step, site) in _needs(facts).items():
        if name not in snapshot.inputs:
            message = f"a first run now needs the input `{name}`, and the snapshot's graph did not"
            fix = f"give `{name}` a default, or change each caller before the deploy"
            place = site.hazard.location if site else None
            problem = reporting.problem(
                facts, missing_input.NAME, step, message, fix, key=name, location=place
            )
            yield replace(problem, kind="warning")
