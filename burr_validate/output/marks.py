"""How problems show in a picture. Each mark is a word, a shape or a weight as well as a colour."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.diagnostics.graph import GraphView

Address = tuple[str, ...]  # An action's name, after those of the actions that lead into its graph.
Look = dict[str, str]

_INK = {"error": "#b3261e", "warning": "#9a6700"}
_FILL = {"error": "#fde7e5", "warning": "#fff4d1"}
_OTHER = {"color": "#1a5fb4", "fillcolor": "#e6effb", "style": "rounded,filled,dashed"}


class Marks:
    def __init__(self, graph: GraphView, problems: Sequence[Diagnostic]) -> None:
        self._addresses = dict.fromkeys(_addresses(graph, ()))
        self.captions: dict[Address, dict[str, None]] = defaultdict(dict)
        self.looks: dict[Address, Look] = defaultdict(dict)
        # For the arrows into an action from another, or from "": each condition that a path takes.
        self.taken: dict[tuple[Address, str], dict[str, Look]] = defaultdict(dict)
        # Errors come last, so that their marks cover those of warnings.
        problems = sorted(problems, key=lambda problem: problem.kind == "error")
        for mark in (self._mark_path, self._mark_related, self._mark_fault):
            for problem in problems:
                mark(problem)

    @property
    def strays(self) -> list[str]:
        """The names at fault that no action has, such as a misspelt halt."""
        return [at[0] for at in self.captions if at not in self._addresses and len(at) == 1]

    def _address(self, hop: Hop) -> Address:
        if (stated := (*hop.within, hop.action)) in self._addresses:
            return stated
        return next((at for at in self._addresses if at[-1] == hop.action), stated)

    def _mark_path(self, problem: Diagnostic) -> None:
        ink = _INK[problem.kind]
        heavy = {"color": ink, "fontcolor": ink, "penwidth": "3", "weight": "10"}  # It straightens.
        for before, hop in pairwise((Hop(""), *problem.hops)):
            at = self._address(hop)
            self.looks[at].update(color=ink, penwidth="2")
            source = before.action if self._address(before)[:-1] == at[:-1] else ""
            self.taken[at, source][hop.condition] = heavy

    def _mark_related(self, problem: Diagnostic) -> None:
        for other in (each for each in problem.related if each.action != problem.action):
            keys = ", ".join(problem.keys)
            role = f"also touches {keys}" if keys else f"involved in {problem.code}"
            if problem.respelling and problem.effects:
                role = f"needs {problem.respelling.right}"
            elif problem.premises and keys and other.action not in problem.path:
                role = f"skipped writer of {keys}"
            self.captions[at := self._address(other)][role] = None
            self.looks[at].update(_OTHER, penwidth="2")

    def _mark_fault(self, problem: Diagnostic) -> None:
        own = [hop for hop in problem.hops if hop.action == problem.action]
        at = self._address(own[-1] if own else Hop(problem.action))
        keys = f" {', '.join(problem.keys)}" if problem.keys else ""
        self.captions[at][f"{problem.kind}[{problem.code}]{keys}"] = None
        ink, fill = _INK[problem.kind], _FILL[problem.kind]
        self.looks[at].update(color=ink, fillcolor=fill, style="filled", penwidth="3")


def _addresses(graph: GraphView, within: Address) -> Iterator[Address]:
    yield from ((*within, action.name) for action in graph.actions)
    for action in graph.actions:
        for inner in action.graphs:
            yield from _addresses(inner, (*within, action.name))
