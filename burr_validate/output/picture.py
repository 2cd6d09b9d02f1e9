"""The graph as a picture, with each problem marked on it.

Every mark is a word, a shape or a weight of line as well as a colour.
"""

import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import graphviz

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.graph import Arrow
from burr_validate.diagnostics.plain import printable
from burr_validate.diagnostics.summary import AppSummary

_FORMATS = ("svg", "png", "dot")
_NO_DOT = (
    "needs Graphviz's `dot` program, which was not found. Install it with `apt install graphviz`, "
    "`brew install graphviz` or `winget install graphviz` (see https://graphviz.org/download/), "
    "or write a .dot file, which needs nothing"
)
# Rules whose other action is the writer that the path should have gone through.
_MISSED_A_WRITER = ("read-before-write", "placeholder-read")

_INK = {"error": "#b3261e", "warning": "#9a6700"}
_FILL = {"error": "#fde7e5", "warning": "#fff4d1"}
_OTHER = {"color": "#1a5fb4", "fillcolor": "#e6effb", "style": "rounded,filled,dashed"}
_GREY = {"color": "gray60", "fontcolor": "gray45"}
_FRAME = {"label": "inside sub-graphs", "labelloc": "b", "fontname": "Helvetica", "fontsize": "11"}
_START = "(start)"
_START_AS_ACTION = "__start__"  # At fault when the router that picks the first action is.

_LINE_WIDTH = 60
_LONGEST_TEXT = 300


def picture(app: AppSummary) -> graphviz.Digraph:
    """The report's graph. Making it needs no `dot`; rendering it does."""
    graph_view = app.graph
    # Errors come last, so that their marks cover those of warnings.
    problems = sorted(app.problems, key=lambda problem: problem.kind == "error")
    arrows, taken = _witnessed(graph_view.arrows, problems)
    names = [
        *graph_view.actions,
        *graph_view.entries,
        *(end for arrow in arrows for end in arrow[:2]),
    ]
    names += [name for problem in problems for name in (*problem.path, problem.action)]
    ids = {name: _node_id(name, number) for number, name in enumerate(dict.fromkeys(names))}

    graph = graphviz.Digraph(
        "workflow",
        graph_attr={"bgcolor": "white", "pad": "0.2", "nodesep": "0.5"},
        node_attr={
            "shape": "box",
            "style": "rounded",
            "fontname": "Helvetica",
            "margin": "0.2,0.1",
        },
        edge_attr={"fontname": "Helvetica", "fontsize": "11"},
    )
    captions, looks = _marks(app, problems)
    frame = graphviz.Digraph("cluster_inner", graph_attr=_FRAME)
    inner = set(graph_view.inner)
    for name, node in ids.items():
        home = frame if name in inner else graph
        home.node(node, _label([name, *captions[name]]), **looks[name])
    if inner:
        graph.subgraph(frame)

    first = {problem.hops[0].action: problem for problem in problems if problem.hops}
    start = ids.get(_START_AS_ACTION, _START)
    if graph_view.entries and start == _START:
        graph.node(_START, "", shape="point", style="filled", width="0.15")
    for entry in graph_view.entries:
        graph.edge(start, ids[entry], **(_heavy(first[entry]) if entry in first else {}))
    unreachable = set(graph_view.unreachable)
    for arrow in arrows:
        look = {**_GREY, "style": "dotted"} if arrow.source in unreachable else {}
        if arrow in taken:
            look = _heavy(taken[arrow])
        label = _label([arrow.condition], margin="  ") if arrow.condition else None
        graph.edge(ids[arrow.source], ids[arrow.target], label, **look)
    return graph


def save(app: AppSummary, path: str | os.PathLike[str]) -> None:
    """Writes the picture in the format that the suffix names, or raises ValueError."""
    file = Path(path)
    kind = file.suffix.lower().removeprefix(".")
    refusal = f"cannot write {printable(str(file))}"
    if kind not in _FORMATS:
        raise ValueError(f"{refusal}: a picture's name must end in .svg, .png or .dot")
    graph = picture(app)
    try:
        content = graph.source.encode() if kind == "dot" else graph.pipe(format=kind, quiet=True)
        file.write_bytes(content)
    except graphviz.ExecutableNotFound:
        raise ValueError(f"{refusal}: .{kind} {_NO_DOT}") from None
    except graphviz.CalledProcessError as error:
        said = printable(error.stderr.decode(errors="replace").strip())
        raise ValueError(f"{refusal}: Graphviz's `dot` failed: {said}") from None
    except OSError as error:
        raise ValueError(f"{refusal}: {error.strerror}") from None


def _witnessed(
    known: Iterable[Arrow], problems: Sequence[Diagnostic]
) -> tuple[list[Arrow], dict[Arrow, Diagnostic]]:
    """Every arrow to draw, and for those on a problem's path, the problem."""
    between: dict[tuple[str, str], list[Arrow]] = defaultdict(list)
    for arrow in dict.fromkeys(known):
        between[arrow.source, arrow.target].append(arrow)
    taken = {}
    for problem in problems:
        for before, hop in pairwise(problem.hops):
            step = Arrow(before.action, hop.action, hop.condition)
            parallel = between[step.source, step.target]
            if not parallel:  # A step that no transition makes, such as one into a sub-graph.
                parallel.append(step)
            taken[step if step in parallel else parallel[0]] = problem
    return [arrow for parallel in between.values() for arrow in parallel], taken


def _marks(
    app: AppSummary, problems: Sequence[Diagnostic]
) -> tuple[dict[str, dict[str, None]], dict[str, dict[str, str]]]:
    """For each action, the lines under its name and its attributes."""
    captions: dict[str, dict[str, None]] = defaultdict(dict)
    looks: dict[str, dict[str, str]] = defaultdict(dict)
    for problem in problems:
        for hop in problem.hops:
            looks[hop.action].update(color=_INK[problem.kind], penwidth="2")
    for problem in problems:
        for other in problem.related:
            if other.action != problem.action:
                captions[other.action][_role(problem, other.action)] = None
                looks[other.action].update(_OTHER, penwidth="2")
    for problem in problems:
        keys = f" {', '.join(problem.keys)}" if problem.keys else ""
        captions[problem.action][f"{problem.kind}[{problem.code}]{keys}"] = None
        looks[problem.action].update(
            color=_INK[problem.kind],
            fillcolor=_FILL[problem.kind],
            style="filled",
            penwidth="3",
        )
    for name in app.graph.unreachable:
        if not any("unreachable" in caption for caption in captions[name]):
            captions[name]["unreachable"] = None
        looks[name].update(_GREY, fillcolor="gray95", style="rounded,filled,dotted", penwidth="1")
    for name in app.graph.halts:
        looks[name]["peripheries"] = "2"
    return captions, looks


def _role(problem: Diagnostic, other: str) -> str:
    keys = ", ".join(problem.keys)
    if problem.code in _MISSED_A_WRITER and other not in problem.path:
        return f"skipped writer of {keys}"
    return f"also touches {keys}" if keys else f"involved in {problem.code}"


def _heavy(problem: Diagnostic) -> dict[str, str]:
    ink = _INK[problem.kind]
    return {"color": ink, "fontcolor": ink, "penwidth": "3", "weight": "10"}  # Weight straightens.


def _node_id(name: str, number: int) -> str:
    """The name itself where DOT has no other reading of it, such as a port after a colon."""
    return name if re.fullmatch(r"[A-Za-z_]\w{0,99}", name, re.ASCII) else f"node {number}"


def _label(texts: Iterable[str], margin: str = "") -> str:
    """The texts, one under another, with nothing left that Graphviz would take for markup."""
    lines = []
    for text in map(printable, texts):
        if len(text) > _LONGEST_TEXT:
            text = text[:_LONGEST_TEXT] + "..."
        lines += textwrap.wrap(text, _LINE_WIDTH, break_on_hyphens=False) or [text]
    escaped = (re.sub(r"&(?=#?\w*;)", "&amp;", line.replace("\\", "\\\\")) for line in lines)
    label: str = graphviz.nohtml("\\n".join(margin + line + margin for line in escaped))
    return label
