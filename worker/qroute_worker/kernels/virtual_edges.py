"""Virtual edges, which connect waypoints to the vertices of a search graph.

A *source* leads from a start to a vertex, and a *target* from a vertex to a goal. That of a point
is a fraction of an edge. That of a node has no edge and no cost.
"""

import itertools
import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.graph.labels import Indices
from qroute_worker.kernels.cost_model import (
    CostModel,
    get_edge_cost,
    get_traversal_cost,
    get_turn_cost,
    has_open_exit,
)
from qroute_worker.kernels.graph import (
    NO_ARC,
    NO_TURN,
    SearchGraph,
    count_vertices,
    find_arc,
    get_turn,
    get_vertex,
)
from qroute_worker.kernels.jit import (
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    MutableInt64s,
    UInt32s,
    declare_array,
    inline,
    inline_in_numba,
    noalloc_kernel,
    unchecked,
)

INSIDE_EDGE = -2
"""The node index of a waypoint that was snapped to the interior of an edge."""
SNAP_COLUMNS = 7
"""A snap is its x, y and distance; the requested x and y; its line; and its fraction of that."""
LINE_COLUMN, FRACTION_COLUMN = 5, 6


class VirtualEdge(NamedTuple):
    """One item of `VirtualEdges`."""

    waypoint: int
    """Its index among the starts, or among the goals."""
    vertex: int
    arc: int
    """The arc whose edge it runs along, or `NO_ARC`."""
    turn: int
    cost: float
    initial_cost: float
    """The part of `cost` that is paid before the edge."""
    begin: float
    end: float
    """The fractions of the edge between which it runs."""


VIRTUAL_EDGE = np.dtype(list(zip(VirtualEdge._fields, "iIiidddd", strict=True)), align=True)

type VirtualEdges = Annotated[NDArray[Any], declare_array(VIRTUAL_EDGE)]
type MutableVirtualEdges = Annotated[NDArray[Any], declare_array(VIRTUAL_EDGE, is_mutable=True)]


class LineEdges(NamedTuple):
    """The directions in which each line of a spatial index can be traversed."""

    first: Int64s
    edge: Int32s
    tail: UInt32s
    is_reversed: Int32s
    """Whether the edge's shape, read from `tail`, runs against the line."""
    end: Int32s
    """The fraction at which it is left: 1, but 0 for the reverse of an undirected self-loop."""


@inline
def _count_virtual_edges(graph: Any, lines: Any, node: int, line: int, is_target: bool) -> Any:
    """Return an upper bound that reads no weight, so that no weight can cause an overrun."""
    if node >= 0 and is_target:
        return count_vertices(graph, node)
    if node >= 0:
        return 1 + _count_expanded_arcs(graph, node)
    count = 0
    for index in range(lines.first[line], lines.first[line + 1] if node == INSIDE_EDGE else 0):
        count += count_vertices(graph, lines.tail[index]) if is_target else 1
    return count


@inline
def _count_expanded_arcs(graph: SearchGraph, node: int) -> Any:
    """In an edge-based graph, a start at a node also has a source for each edge that leaves it.

    The hierarchy can then omit the arcs of the vertices that have no incoming direction.
    """
    first = graph.first_out
    return np.int64(first[node + 1]) - np.int64(first[node]) if len(graph.node) else 0


@inline
def _write_edge(
    model: CostModel, item: Any, arc: Any, begin: float, end: float, is_target: bool
) -> None:
    """Fill in `item` as the part of `arc` between two fractions."""
    graph, tail = model.graph, model.graph.tail[arc]
    item.vertex = tail if is_target else graph.head[arc]
    item.arc = arc
    item.turn = get_turn(graph, arc)
    item.begin, item.end = begin, end
    item.initial_cost = get_turn_cost(model, arc, has_open_exit(model, tail))
    weight = get_edge_cost(model, graph.edge[arc]) if is_target else get_traversal_cost(model, arc)
    item.cost = item.initial_cost + abs(end - begin) * weight if weight < math.inf else math.inf


@inline
def _write_at_node(model: CostModel, node: int, is_target: bool, edges: Any, size: int) -> int:
    graph = model.graph
    for index in range(count_vertices(graph, node) if is_target else 1):
        item, size = edges[size], size + 1
        item.vertex, item.arc, item.turn = get_vertex(graph, node, index), NO_ARC, NO_TURN
        item.cost = item.initial_cost = item.begin = item.end = 0.0
    for index in range(0 if is_target else _count_expanded_arcs(graph, node)):
        _write_edge(model, edges[size], np.uint32(graph.first_out[node] + index), 0.0, 1.0, False)
        size += 1
    return size


@inline
def _write_on_line(
    model: CostModel, lines: Any, line: int, fraction: float, is_target: bool, edges: Any, size: int
) -> int:
    graph = model.graph
    for index in range(lines.first[line], lines.first[line + 1]):
        edge, tail, end = lines.edge[index], lines.tail[index], float(lines.end[index])
        snapped = 1 - fraction if lines.is_reversed[index] else fraction
        begin, end = (1 - end, snapped) if is_target else (snapped, end)
        if get_edge_cost(model, edge) != math.inf:
            for vertex_index in range(count_vertices(graph, tail) if is_target else 1):
                arc = find_arc(graph, get_vertex(graph, tail, vertex_index), edge)
                _write_edge(model, edges[size], arc, begin, end, is_target)
                size += 1
    return size


@unchecked
@noalloc_kernel
def write_virtual_edges(
    model: CostModel,
    lines: LineEdges,
    nodes: Int64s,
    snaps: Floats,
    start_count: int,
    max_size: int,
    edges: MutableVirtualEdges,
) -> tuple[int, int]:
    """Write the sources of the first `start_count` waypoints, and then the targets of the others.

    Returns the number of sources and the total. If `edges` is too short, it returns -1 and the
    required length, which is counted only until it exceeds `max_size`.
    """
    size = 0
    for index, node in enumerate(nodes):
        line = int(snaps[SNAP_COLUMNS * index + LINE_COLUMN]) if node == INSIDE_EDGE else 0
        size += _count_virtual_edges(model.graph, lines, node, line, index >= start_count)
        if size > max_size:
            break
    if size > len(edges):
        return -1, size
    size = source_count = 0
    for index, node in enumerate(nodes):
        is_target, begin = index >= start_count, size
        if node >= 0:
            size = _write_at_node(model, node, is_target, edges, size)
        elif node == INSIDE_EDGE:
            snap = snaps[SNAP_COLUMNS * index :]
            line, fraction = int(snap[LINE_COLUMN]), snap[FRACTION_COLUMN]
            size = _write_on_line(model, lines, line, fraction, is_target, edges, size)
        for written in range(begin, size):
            edges[written].waypoint = index - start_count if is_target else index
        source_count = source_count if is_target else size
    return source_count, size


@inline
def find_direct_path(model: CostModel, sources: Any, targets: Any) -> Any:
    """Return the cost, source and target of the cheapest path that stays inside one edge."""
    min_cost, best_source, best_target = math.inf, -1, -1
    for source_index in range(len(sources)):
        source = sources[source_index]
        for target_index in range(len(targets) if source.begin else 0):
            target = targets[target_index]
            fraction = (target.end - source.begin) * (source.end - target.begin)
            if target.arc == source.arc and source.end != target.begin and fraction >= 0:
                edge = model.graph.edge[source.arc]
                cost = source.initial_cost + fraction * get_edge_cost(model, edge)
                if cost < min_cost:
                    min_cost, best_source, best_target = cost, source_index, target_index
    return min_cost, best_source, best_target


class WaypointEdges(NamedTuple):
    """The virtual edges of many waypoints."""

    first: Int64s
    """Waypoint i has `edges[first[i] : first[i + 1]]`, which is never empty."""
    edges: VirtualEdges

    @classmethod
    def from_edges(cls, edges: VirtualEdges) -> WaypointEdges:
        waypoint_count = edges[-1].item()[0] + 1 if len(edges) else 0
        return cls(edges["waypoint"].searchsorted(np.arange(waypoint_count + 1, dtype="i")), edges)

    @property
    def waypoint_count(self) -> int:
        return len(self.first) - 1

    def select_waypoint(self, index: int) -> VirtualEdges:
        return self.edges[self.first[index] : self.first[index + 1]]

    def reduce_costs(self, vertex_costs: Floats, sums: Floats | None = None) -> Floats:
        """Return each waypoint's minimum cost, given the cost at each virtual edge's vertex.

        With `sums`, which has an item for each virtual edge, return that of the cheapest instead.
        """
        costs, first = vertex_costs + self.edges["cost"], self.first
        minima: Floats = (
            costs if len(costs) < len(first) else np.minimum.reduceat(costs, first[:-1])
        )
        if sums is None:
            return minima
        cheapest = np.flatnonzero(costs == minima.repeat(np.diff(first)))
        return np.where(
            minima < math.inf, sums[cheapest[cheapest.searchsorted(first[:-1])]], math.inf
        )


@inline_in_numba
def get_waypoint_edges(waypoints: WaypointEdges, index: int) -> Any:
    return waypoints.edges[waypoints.first[index] : waypoints.first[index + 1]]


@unchecked
@noalloc_kernel
def find_direct_paths(
    model: CostModel,
    starts: WaypointEdges,
    rows: Int64s,
    goals: WaypointEdges,
    columns: Int64s,
    costs: MutableFloats,
    chosen: MutableInt64s,
) -> None:
    """For each row and column, write the direct cost, and its source and target in `chosen`."""
    for cell, (row, column) in enumerate(zip(rows, columns)):  # noqa: B905
        sources, targets = get_waypoint_edges(starts, row), get_waypoint_edges(goals, column)
        costs[cell], source, target = find_direct_path(model, sources, targets)
        chosen[2 * cell] = starts.first[row] + max(source, 0)
        chosen[2 * cell + 1] = goals.first[column] + max(target, 0)


class Seeds(NamedTuple):
    """Where a one-directional search begins or ends: distinct vertices, sorted by finite cost."""

    vertices: UInt32s
    costs: Floats

    @classmethod
    def from_vertices(cls, vertices: Indices | list[int]) -> Seeds:
        return cls(np.array(vertices, np.uint32), np.zeros(len(vertices)))

    @classmethod
    def from_edges(cls, edges: VirtualEdges) -> Seeds:
        chosen = select_cheapest_edges(edges)
        return cls(edges["vertex"].take(chosen), edges["cost"].take(chosen))


def select_cheapest_edges(edges: VirtualEdges) -> list[int]:
    """Return the index of the virtual edge that gives each of `Seeds.from_edges` its cost."""
    indices: dict[int, int] = {}
    columns = edges["cost"].tolist(), edges["vertex"].tolist(), itertools.count()
    for cost, vertex, index in sorted(zip(*columns, strict=False)):
        if cost < math.inf:
            indices.setdefault(vertex, index)
    return list(indices.values())
