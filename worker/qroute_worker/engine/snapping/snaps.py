"""The snapped waypoints of one request, and their virtual edges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidRequest, UnknownNode
from qroute.graph import Label
from qroute.graph.expansion import check_expansion_limit, get_expansion_limit
from qroute.graph.labels import MIN_VECTORIZED_COUNT, Indices
from qroute.graph.pointing import geometry_for, too_far
from qroute.graph.points import Point, Waypoint, rows_of
from qroute_worker.engine.context import Context
from qroute_worker.engine.snapping.snapper import Snapper, get_snapper
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.jit import Floats, Int64s
from qroute_worker.kernels.spatial.snapping import UNKNOWN_NODE
from qroute_worker.kernels.virtual_edges import (
    FRACTION_COLUMN,
    INSIDE_EDGE,
    LINE_COLUMN,
    VIRTUAL_EDGE,
    LineEdges,
    VirtualEdges,
    write_virtual_edges,
)

MAX_PARALLEL_EDGES = 10_000
"""At one point. Connecting a route to them takes quadratic time, with no checkpoint."""
SECONDS_PER_WAYPOINT = 2e-6
_INITIAL_EDGE_CAPACITY = 48
_NO_POINT = Point.at(math.nan, math.nan, False)
_NO_LOCATIONS = np.empty(0)
_NO_LINES = LineEdges(np.zeros(1, np.intp), *(np.empty(0, dtype) for dtype in "iIii"))


@dataclass(slots=True)
class Snaps:
    """Where each of `waypoints` joins the search graph, under `weighting`."""

    waypoints: Sequence[Waypoint]
    weighting: Weighting
    nodes: Int64s
    """The node of each waypoint, `INSIDE_EDGE` or `UNKNOWN_NODE`."""
    snapper: Snapper | None = None
    locations: Floats | None = None
    """If any waypoint is a point, a row of `SNAP_COLUMNS` for each. That of a node is NaN."""

    def select_waypoints(self, indices: Indices | list[int]) -> Snaps:
        """Return the snaps at `indices`, for their virtual edges. They have no `waypoints`."""
        locations = None if self.locations is None else self.locations.take(indices, axis=0)
        return Snaps((), self.weighting, self.nodes.take(indices), self.snapper, locations)

    def get_lines(self) -> Indices:
        """Return the line of each waypoint that lies inside an edge, and -1 for the others."""
        if self.locations is None:
            return np.full(len(self.nodes), -1)
        return np.where(self.nodes == INSIDE_EDGE, self.locations[:, LINE_COLUMN], -1).astype(
            np.intp
        )

    def get_identities(self) -> NDArray[Any]:
        """Return a sortable value for each waypoint, which is equal for equal snaps."""
        if self.locations is None:
            return self.nodes
        lines, fractions = self.locations[:, LINE_COLUMN], self.locations[:, FRACTION_COLUMN]
        return np.where(self.nodes == INSIDE_EDGE, lines + 1j * fractions, self.nodes)

    def get_nearest_edges(self) -> list[int]:
        """Return an edge of each point's line. Raises `InvalidRequest` if a waypoint is a node."""
        if (
            not self.snapper
            or self.locations is None
            or not self.locations[:, LINE_COLUMN].min() >= 0
        ):
            raise InvalidRequest("only points have snaps, so give no nodes")
        first, edges, *_ = self.snapper.spatial_index.edges.lines
        nearest: list[int] = edges[first[self.locations[:, LINE_COLUMN].astype(np.intp)]].tolist()
        return nearest

    def build_unknown_error(self, index: int, context: Context) -> UnknownNode:
        if self.snapper and isinstance(point := self.waypoints[index], Point):
            return UnknownNode(too_far(point, context.radius, self.snapper.measure_distance))
        return context.graph.labels.unknown(cast(Label, self.waypoints[index]))

    def connect_waypoints(self, start_count: int) -> tuple[VirtualEdges, VirtualEdges]:
        """Return the sources of the first `start_count` waypoints, and the targets of the others.

        Raises:
            LimitExceeded: Hubs or parallel edges make them too many.
        """
        model, lines, locations = self.weighting.model, _NO_LINES, _NO_LOCATIONS
        if self.snapper and self.locations is not None:
            lines, locations = self.snapper.spatial_index.line_edges, self.locations.ravel()
            if self.snapper.spatial_index.max_edges_per_line > MAX_PARALLEL_EDGES:
                self._check_parallel_edges(self.snapper.spatial_index.edges.lines.first)
        edges, limit = np.empty(_INITIAL_EDGE_CAPACITY, VIRTUAL_EDGE), _INITIAL_EDGE_CAPACITY
        source_count, size = write_virtual_edges(
            model, lines, self.nodes, locations, start_count, limit, edges
        )
        if source_count < 0:
            # One waypoint has at most about as many as the search graph has arcs.
            limit = max(get_expansion_limit(len(self.nodes)), 2 * len(model.graph.head))
            write = partial(
                write_virtual_edges, model, lines, self.nodes, locations, start_count, limit
            )
            check_expansion_limit(
                size := write(edges)[1],
                limit,
                "connections between the stops and the graph",
                "give fewer stops on parallel edges and at nodes of high degree",
            )
            source_count, size = write(edges := np.empty(size, VIRTUAL_EDGE))
        return edges[:source_count], edges[source_count:size]

    def _check_parallel_edges(self, first_edge: Indices) -> None:
        lines = self.get_lines()
        edge_count = int(np.diff(first_edge)[lines[lines >= 0]].max(initial=0))
        remedy = "give a node instead of the point"
        check_expansion_limit(edge_count, MAX_PARALLEL_EDGES, "parallel edges at a point", remedy)


def snap_waypoints(
    waypoints: Sequence[Waypoint],
    weighting: Weighting,
    context: Context,
    allows_unknown: bool = False,
) -> Snaps:
    """Look up each node of `waypoints`, and snap each point to the nearest routable edge.

    Raises:
        UnknownNode: Unless `allows_unknown`, a waypoint is no node, or has no nearby edge.
        InvalidRequest: The graph has no positions for such points.
    """
    graph, runtime = context.graph, context.runtime
    labels: Any = graph.topology.labels
    has_points = Point in map(type, waypoints)
    if has_points or len(waypoints) >= MIN_VECTORIZED_COUNT:
        runtime.check_estimate(SECONDS_PER_WAYPOINT * len(waypoints))
    if has_points:
        geometry_for(graph, bool(graph.geometry and graph.geometry.on_globe))
        nodes = np.array([0 if type(each) is Point else labels.find(each) for each in waypoints])
        points = rows_of([each if type(each) is Point else _NO_POINT for each in waypoints])
        snapper = get_snapper(weighting, context)
        snaps = Snaps(
            waypoints,
            weighting,
            nodes,
            snapper,
            snapper.snap_rows(points, context.radius, nodes, runtime.checkpoint),
        )
    elif len(waypoints) < MIN_VECTORIZED_COUNT:
        snaps = Snaps(waypoints, weighting, labels.find_all(waypoints))
    else:
        nodes = np.concatenate(
            [*map(labels.find_all, runtime.iterate_chunks(waypoints))], dtype=np.intp
        )
        snaps = Snaps(waypoints, weighting, nodes)
    if not allows_unknown and UNKNOWN_NODE in (indices := snaps.nodes.tolist()):
        raise snaps.build_unknown_error(indices.index(UNKNOWN_NODE), context)
    return snaps
