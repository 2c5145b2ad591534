"""Nodes, points and edges as a map shows them: what each is called, and where it is."""

from collections import Counter
from typing import Annotated, Any, TypedDict

import numpy as np
from pydantic import Field

from qroute import Graph, InvalidRequest, Point
from qroute.graph.json_labels import JsonLabel, json_label
from qroute.graph.points import Coordinates, JsonPoint
from qroute_service.drawing.plan import Plan
from qroute_service.node_finder import NodeFinder, meanings

Position = tuple[float, float]
"""Longitude and latitude, or x and y."""


class Place(TypedDict):
    stop: Annotated[JsonLabel | JsonPoint, Field(description="As a query takes it.")]
    text: Annotated[str, Field(description="As a person types it.")]
    name: str | None
    position: Position | None


class NearbyEdge(TypedDict):
    edges: Annotated[
        list[tuple[JsonLabel, JsonLabel] | JsonPoint],
        Field(description="As an update takes them: all that are drawn as this line."),
    ]
    ends: tuple[str, str]
    is_one_way: bool
    street: str | None
    line: list[Position]


class Nearby(TypedDict):
    node: Place
    edge: Annotated[NearbyEdge | None, Field(description="A grid's are not drawn.")]


def _position(point: Coordinates) -> Position | None:
    return None if np.isnan(point[0]) else (float(point[0]), float(point[1]))


class Places:
    """Of a graph that may have no plan, and then nothing has a position."""

    def __init__(self, graph: Graph, plan: Plan | None) -> None:
        self._graph, self._plan, self._finder = graph, plan, NodeFinder.of(graph)

    def node(self, node: int, name: str | None = None) -> Place:
        graph, label = self._graph, self._graph.labels[node]
        if name is None and graph.node_names:
            name = graph.node_names.texts.distinct[graph.node_names.texts.codes[node]] or None
        where = _position(self._plan.geometry.positions[node]) if self._plan else None
        text = self._finder.spell(label)
        return {"stop": json_label(label), "text": text, "name": name, "position": where}

    def meant(self, text: str) -> Place:
        """As on the command line. Raises `UnknownNode` or `InvalidRequest`."""
        stop = self._finder.stop(text)
        if not isinstance(stop, Point):
            return self.node(self._graph.labels.index(stop))
        where = (stop.x, stop.y) if self._graph.geometry else None
        text = self._finder.spell(stop)
        return {"stop": stop.to_dict(), "text": text, "name": None, "position": where}

    def spelt(self, text: str) -> Place | None:
        """The same for a label or a point alone, which needs no look at every name."""
        is_label = any(label in self._graph.labels for label in meanings(text))
        try:
            return self.meant(text) if is_label or self._finder.point(text) else None
        except InvalidRequest:
            return None

    def street(self, edge: int) -> str | None:
        streets = self._graph.streets
        return streets.texts.distinct[streets.texts.codes[edge]] or None if streets else None

    def ends(self, edge: int) -> str:
        source, target = (place["name"] or place["text"] for place in self._ends(edge))
        return f"{source} {'→' if self._graph.directed else '—'} {target}"

    def middle(self, edge: int) -> Position | None:
        return _position(self._plan.middles(np.array([edge]))[0]) if self._plan else None

    def has_parallel_line(self, edge: int) -> bool:
        """Return whether a street of another shape joins the nodes of `edge`, in any direction."""
        if not (self._plan and self._plan.lines):
            return False
        first, edges, _, has_parallel = self._plan.lines
        lines = first.searchsorted(np.flatnonzero(edges == edge), side="right") - 1
        return bool(has_parallel[lines].any())

    def find_distinguishing_point(self, edge: int) -> JsonPoint | None:
        """Return a point on `edge` and off its parallel edges, or None if no shape differs."""
        plan = self._plan
        if not (plan and self.has_parallel_line(edge)):
            return None
        vertices = plan.square.placed(plan.shapes(np.array([edge])).points)
        midpoints = (vertices[:-1] + vertices[1:]) / 2
        lengths = np.hypot(*np.diff(vertices, axis=0).T)
        # Parallel streets may overlap in part, so prefer a segment that only this one has.
        sources, targets = plan.topology.sources, plan.topology.targets
        u, v = sources[edge], targets[edge]
        is_parallel = (sources == u) & (targets == v) | (sources == v) & (targets == u)
        shapes = plan.shapes(np.flatnonzero(is_parallel))
        others = plan.square.placed(shapes.points)
        other_midpoints = ((others[:-1] + others[1:]) / 2)[np.diff(shapes.owners) == 0]
        overlaps = Counter(map(tuple, other_midpoints.tolist()))
        overlap_counts = [overlaps[x, y] for x, y in midpoints.tolist()]
        # The coordinates break ties, so that both directions of a street give the same point.
        best = np.lexsort([*midpoints.T, -lengths, overlap_counts, lengths == 0])[0]
        return Point.at(*plan.square.position(midpoints[best]), plan.kind == "globe").to_dict()

    def near(self, x: float, y: float) -> Nearby:
        plan = self._plan
        assert plan
        [place] = plan.square.placed(np.array([[x, y]]))
        gaps = plan.square.placed(plan.geometry.positions) - place
        node = self.node(int(np.nanargmin(np.einsum("ij,ij->i", gaps, gaps))))
        has_lines = plan.lines and len(plan.segments.ends)
        return {"node": node, "edge": self._line(plan, place) if has_lines else None}

    def _line(self, plan: Plan, place: Coordinates) -> NearbyEdge:
        assert plan.lines
        segment = plan.segments.nearest(place)
        edges = plan.edges_of(line := plan.segments.owners[segment])
        ends = [self._ends(edge) for edge in edges.tolist()]
        named: list[Any] = list({u["text"]: (u["stop"], v["stop"]) for u, v in ends}.values())
        if plan.lines.has_rival[line]:  # its ends would also name another street
            middle = plan.segments.ends[segment].view(np.float64).reshape(2, 2).mean(axis=0)
            named = [Point.at(*plan.square.position(middle), plan.kind == "globe").to_dict()]
        return {
            "edges": named,
            "ends": (ends[0][0]["text"], ends[0][1]["text"]),
            "is_one_way": self._graph.directed and len({u["text"] for u, _ in ends}) == 1,
            "street": self.street(edges[0]),
            "line": plan.shapes(edges[:1]).points.tolist(),
        }

    def _ends(self, edge: int) -> tuple[Place, Place]:
        topology = self._graph.topology
        return self.node(int(topology.sources[edge])), self.node(int(topology.targets[edge]))
