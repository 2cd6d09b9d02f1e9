"""The graph as a picture: what each action does, where runs go, and each problem."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import graphviz

from burr_validate.diagnostics.graph import ActionView, Arrow, GraphView
from burr_validate.diagnostics.plain import printable
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.output.digest import grouped
from burr_validate.output.marks import Address, Look, Marks

_FORMATS = ("svg", "png", "dot")
_NO_DOT = (
    "needs Graphviz's `dot` program, which was not found. Install it with `apt install graphviz`, "
    "`brew install graphviz` or `winget install graphviz` (see https://graphviz.org/download/), "
    "or write a .dot file, which needs nothing"
)

_FONT = {"fontname": "Helvetica", "fontsize": "11"}
_GREY = {"color": "gray60", "fontcolor": "gray45"}
_UNREACHABLE = {**_GREY, "fillcolor": "gray95", "style": "rounded,filled,dotted", "penwidth": "1"}
_CLUSTER = {"style": "rounded,filled", "color": "gray55", "fillcolor": "#f4f6f8", "labeljust": "l"}
_END = {"shape": "oval", "style": "filled", "fillcolor": "gray85", "height": "0.3", "margin": "0"}
_ARROWS = {
    "edge": {},
    "choice": {"style": "dashed"},
    "send": {"style": "dashed", "arrowhead": "normalnormal"},
    "exit": {"style": "dashed", "constraint": "false"},
}
_PAUSES = {"before": "pauses before", "inside": "pauses at interrupt()", "after": "pauses after"}
_START_AS_ACTION = "__start__"  # At fault when the router that picks the first action is.
_END_AS_LABEL = "__end__"

_RULE = "\u2500" * 6  # Sets the name apart.
_LINE_WIDTH = 40
_LONGEST_TEXT = 300
_MOST_KEYS = 8
_MOST_TOOLS = 16


class _Ends(NamedTuple):
    """Where arrows meet an action. One that is a sub-graph has two nodes, in a cluster."""

    head: str
    tail: str
    cluster: str = ""


def picture(app: AppSummary) -> graphviz.Digraph:
    """The app's graph. Making it needs no `dot`; rendering it does."""
    return _Drawing(app).whole


class _Drawing:
    def __init__(self, app: AppSummary) -> None:
        self.whole = graphviz.Digraph(
            "workflow",
            graph_attr={"bgcolor": "white", "pad": "0.2", "nodesep": "0.4", "compound": "true"},
            node_attr={"shape": "box", "style": "rounded,filled", "fillcolor": "white", **_FONT},
            edge_attr={**_FONT, "fontsize": "10", "color": "gray30"},
        )
        self._marks, self._ids = Marks(app.graph, app.problems), set[str]()
        self._arrows: list[tuple[Address, GraphView, dict[str, _Ends], dict[str, _Ends]]] = []
        strays = (ActionView(name) for name in self._marks.strays if name != _START_AS_ACTION)
        self._graph(self.whole, app.graph._replace(actions=(*app.graph.actions, *strays)), (), {})
        for each in self._arrows:  # An edge that is stated in a cluster pulls its ends into it.
            self._draw_arrows(*each)

    def _id(self, name: str) -> str:
        """The name itself where it is free, and DOT has no other reading of it, such as a port."""
        is_plain = re.fullmatch(r"[A-Za-z_]\w{0,99}|\((start|end)\)", name, re.ASCII)
        free = name if is_plain and name not in self._ids else f"node {len(self._ids)}"
        self._ids.add(free)
        return free

    def _graph(
        self, into: graphviz.Digraph, graph: GraphView, within: Address, outer: dict[str, _Ends]
    ) -> _Ends:
        ends: dict[str, _Ends] = {}
        start, end = self._id("(start)"), self._id("(end)")
        if captions := self._marks.captions.get(at := (*within, _START_AS_ACTION)):
            into.node(start, _label([_START_AS_ACTION, *captions]), **self._marks.looks[at])
        elif within or any(not arrow.source for arrow in graph.arrows):
            into.node(start, "", shape="point", fillcolor="black", width="0.15")
        for action in graph.actions:
            ends[action.name] = self._action(into, action, (*within, action.name), ends)
        if has_end := any(not arrow.target for arrow in graph.arrows):
            into.node(end, "END", **_END)
        ends[""] = _Ends(end, start)
        self._arrows.append((within, graph, ends, outer))
        return _Ends(start, end if has_end else start)

    def _action(
        self, into: graphviz.Digraph, action: ActionView, at: Address, beside: dict[str, _Ends]
    ) -> _Ends:
        captions, look = list(self._marks.captions.get(at, ())), dict(self._marks.looks.get(at, {}))
        if action.is_unreachable:
            captions += ["unreachable"] * all("unreachable" not in each for each in captions)
            look |= _UNREACHABLE
        heading = [action.name, *captions, *(_PAUSES[each] for each in action.pauses)]
        if action.is_graph and len(action.graphs) == 1:
            return self._cluster(into, action.graphs[0], at, beside, heading, look)
        look |= {"peripheries": "2"} if action.pauses else {}
        into.node(node := self._id(action.name), _label(heading, _facts(action)), **look)
        for graph in action.graphs:
            inner = self._cluster(into, graph, at, beside, [graph.name or action.name], {})
            self.whole.edge(
                node, inner.head, " runs", lhead=inner.cluster, style="dotted", minlen="2"
            )
        return _Ends(node, node)

    def _cluster(
        self,
        into: graphviz.Digraph,
        graph: GraphView,
        at: Address,
        beside: dict[str, _Ends],
        heading: Sequence[str],
        look: Look,
    ) -> _Ends:
        name = f"cluster_{self._id(heading[0])}"
        attributes = {**_CLUSTER, **_FONT, "fontname": "Helvetica-Bold", "penwidth": "1", **look}
        frame = graphviz.Digraph(name, graph_attr={**attributes, "label": _label(heading)})
        ends = self._graph(frame, graph, at, beside)
        into.subgraph(frame)
        return ends._replace(cluster=name)

    def _draw_arrows(
        self, within: Address, graph: GraphView, ends: dict[str, _Ends], outer: dict[str, _Ends]
    ) -> None:
        idle = {action.name for action in graph.actions if action.is_unreachable}
        for alike in grouped(graph.arrows, lambda arrow: (*arrow[:2], arrow.kind == "exit")):
            source, target, _, kind = alike[0]
            tail, head = ends[source], (outer if kind == "exit" else ends).get(target)
            if head is None:
                continue
            borders = {"ltail": tail.cluster, "lhead": head.cluster} if source != target else {}
            common = {name: cluster for name, cluster in borders.items() if cluster}
            common |= {"minlen": "2"} if "lhead" in common else {}  # Room for the cluster's name.
            common |= {**_GREY, "style": "dotted"} if source in idle else {}
            for arrows, look in self._by_look(alike, (*within, target)):
                texts = list(dict.fromkeys(filter(None, map(_condition, arrows))))
                label = _label(texts, margin="  ") if texts else None
                self.whole.edge(
                    tail.tail, head.head, label, **_ARROWS[arrows[0].kind] | common | look
                )

    def _by_look(self, alike: list[Arrow], target: Address) -> Iterator[tuple[list[Arrow], Look]]:
        """Arrows between the same actions are one, apart from those on a problem's path."""
        heavy = {}
        for condition, look in self._marks.taken.get((target, alike[0].source), {}).items():
            heavy[next((each for each in alike if each.condition == condition), alike[0])] = look
        yield from (([arrow], look) for arrow, look in heavy.items())
        if rest := [arrow for arrow in alike if arrow not in heavy]:
            yield rest, {}


def _facts(action: ActionView) -> Iterator[str]:
    for label, names, most in (
        ("reads", action.reads, _MOST_KEYS),
        ("writes", action.writes, _MOST_KEYS),
        ("routes on", action.routes_on, _MOST_KEYS),
        ("tools", action.tools, _MOST_TOOLS),
    ):
        if names:
            more = f" and {len(names) - most} more" * (len(names) > most)
            yield f"{label}: {', '.join(names[:most])}{more}"


def _condition(arrow: Arrow) -> str:
    """A label that only repeats where the arrow leads is left out."""
    if arrow.kind == "send":
        return "Send"
    parts = arrow.condition.split(", ")
    return "" if (arrow.target or _END_AS_LABEL) in parts else arrow.condition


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


def _label(centred: Iterable[str], left: Iterable[str] = (), margin: str = "") -> str:
    """The texts, one under another, with nothing left that Graphviz would take for markup."""
    text = "\\n".join(margin + line + margin for line in _lines(centred, ""))
    if rest := "".join(f"{line}\\l" for line in _lines(left, "    ")):
        text += f"\\n{_RULE}\\n{rest}"
    label: str = graphviz.nohtml(text)
    return label


def _lines(texts: Iterable[str], indent: str) -> Iterator[str]:
    for text in map(printable, texts):
        if len(text) > _LONGEST_TEXT:
            text = text[:_LONGEST_TEXT] + "..."
        width = _LINE_WIDTH if indent else _LINE_WIDTH * 3 // 2
        wrapped = textwrap.wrap(text, width, break_on_hyphens=False, subsequent_indent=indent)
        for line in wrapped or [text]:
            yield re.sub(r"&(?=#?\w*;)", "&amp;", line.replace("\\", "\\\\"))
