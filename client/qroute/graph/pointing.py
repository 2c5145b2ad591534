"""Finds the edges and nodes that a caller names by label, by id or by pointing at them."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from qroute.cache import Cache
from qroute.errors import InvalidRequest, UnknownNode
from qroute.graph.geometry import Geometry
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.points import Point, as_point, is_point
from qroute.graph.references import find_edges, find_nodes
from qroute.graph.shapes import ranges
from qroute.graph.spatial import STACK, EdgeIndex, locate


class _IndexKey(NamedTuple):
    geometry: str

    def size(self, index: EdgeIndex) -> int:
        return index.nbytes


def geometry_for(graph: Graph, on_globe: bool) -> Geometry:
    """The graph's geometry; or `InvalidRequest`, if it has none for such a point."""
    if (geometry := graph.geometry) is None:
        raise InvalidRequest("the graph has no positions, so give nodes in place of points")
    if geometry.on_globe != on_globe:
        raise build_point_kind_error(geometry.on_globe)
    return geometry


def build_point_kind_error(is_geographic: bool) -> InvalidRequest:
    """Return the error for a point of the other kind than the graph's positions."""
    where = "the globe, so give lat and lon" if is_geographic else "a plane, so give x and y"
    return InvalidRequest(f"the graph lies on {where}")


def edge_index(graph: Graph, cache: Cache | None = None) -> EdgeIndex:
    """It depends on no weight or closure, so versions share it."""
    assert graph.geometry
    key = _IndexKey(graph.geometry.digest)
    index = (cache and cache.get(key)) or EdgeIndex.of(graph.topology, graph.geometry)
    if cache:
        cache.put(key, index)
    return index


def too_far(point: Point, radius: float, distance_from: Callable[[float, float], float]) -> str:
    """What to say of a point that has no edge within the radius."""
    distance, unit = distance_from(point.x, point.y), " m" * point.on_globe
    if distance == math.inf:
        return f"the graph has no open edge for {point} to join"
    shown = f"{distance:,.0f}" if distance >= 1000 else f"{distance:.4g}"
    message = f"{point} is {shown}{unit} from the nearest edge, past the radius of {radius:g}{unit}"
    if point.on_globe and abs(point.x) <= 90:
        swapped = distance_from(point.y, point.x)
        if swapped <= max(radius, distance / 100):
            return f"{message}; latitude and longitude look swapped"
    return message


class Finder:
    """A point names the nearest edge, closed or not, in both directions; or the nearer end of that.

    `check_deadline` is called before each point is snapped, and raises to abort the lookup.

    Raises:
        UnknownNode, InvalidRequest
    """

    def __init__(
        self,
        graph: Graph,
        radius: float,
        index_of: Callable[[Graph], EdgeIndex],
        check_deadline: Callable[[], object] = lambda: None,
    ) -> None:
        self.graph, self._radius, self._index_of = graph, radius, index_of
        self._check_deadline = check_deadline

    def on(self, graph: Graph) -> Finder:
        return Finder(graph, self._radius, self._index_of, self._check_deadline)

    def edges(self, refs: Sequence[Any], *, one_pair: bool = False) -> tuple[Indices, Indices]:
        """As `find_edges`."""
        named, pointed = _split(refs)
        if not len(pointed):
            return find_edges(self.graph.topology, refs, one_pair=one_pair)
        edges, which = self.edges([refs[i] for i in named], one_pair=one_pair)
        lines, distinct = np.unique(self._spots(refs, pointed)[0], return_index=True)
        first = self._index.lines.first
        counts = first[lines + 1] - first[lines]
        more = self._index.lines.edges[ranges(first[lines], counts)]
        return np.r_[edges, more], np.r_[named[which], pointed[distinct].repeat(counts)]

    def nodes(self, refs: Sequence[Any]) -> Indices:
        named, pointed = _split(refs)
        if not len(pointed):
            return find_nodes(self.graph.labels, refs)
        (lines, shares), topology = self._spots(refs, pointed), self.graph.topology
        first, edges, is_backward, _ = self._index.lines
        edges, at_target = edges[first[lines]], (shares > 0.5) != is_backward[first[lines]]
        ends = np.where(at_target, topology.targets[edges], topology.sources[edges])
        return np.concatenate([self.nodes([refs[i] for i in named]), ends])

    @cached_property
    def _index(self) -> EdgeIndex:
        return self._index_of(self.graph)

    def _spots(self, refs: Sequence[Any], pointed: Indices) -> tuple[Indices, Any]:
        points = [as_point(refs[i]) for i in pointed]
        for on_globe in {point.on_globe for point in points}:
            geometry_for(self.graph, on_globe)
        tree, grades = self._index.tree, bytes(len(self._index.lines.first))

        def find(x: float, y: float, radius: float = math.inf) -> tuple[float, ...]:
            self._check_deadline()
            return locate(tree, grades, 0, x, y, radius, [0] * STACK)

        found = np.array([find(point.x, point.y, self._radius) for point in points])
        if found[far := found[:, 0].argmin(), 0] < 0:
            raise UnknownNode(too_far(points[far], self._radius, lambda x, y: find(x, y)[-1]))
        return found[:, 0].astype(np.intp), found[:, 1]


def _split(refs: Sequence[Any]) -> tuple[Indices, Indices]:
    """The positions of the refs that are no points, and of those that are."""
    if not {Point, dict} & set(map(type, refs)):
        return np.arange(len(refs)), np.empty(0, np.intp)
    points = np.fromiter(map(is_point, refs), bool, len(refs))
    return np.flatnonzero(~points), np.flatnonzero(points)
