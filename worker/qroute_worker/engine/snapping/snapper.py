"""Snaps points to the nearest edge that is open under a weighting, and not in a small component."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qroute.graph.pointing import build_point_kind_error
from qroute.graph.spatial import along_a_curve
from qroute_worker.engine.context import Context
from qroute_worker.engine.snapping.spatial_index import (
    SpatialIndex,
    get_spatial_index,
    get_spatial_index_key,
)
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.cost_model import compute_arc_costs
from qroute_worker.kernels.jit import Floats, Int32s, MutableInt64s
from qroute_worker.kernels.spatial.components import mark_routable_edges
from qroute_worker.kernels.spatial.snapping import ROUTABLE, grade_lines, snap_points
from qroute_worker.kernels.virtual_edges import SNAP_COLUMNS

MIN_POINTS_TO_SORT = 2000
SEGMENTS_PER_CHECKPOINT = 20_000_000
"""In the worst case, snapping one point visits every segment."""


class Snapper(NamedTuple):
    spatial_index: SpatialIndex
    grades: Int32s
    """Of each line."""

    @property
    def nbytes(self) -> int:
        return self.grades.nbytes

    def snap_rows(
        self, points: Floats, radius: float, nodes: MutableInt64s, checkpoint: Callable[[], None]
    ) -> Floats:
        """Return the snap of each row of `points`, as `rows_of` gives them, and write its node.

        Raises:
            InvalidRequest: A point is geographic and the graph is planar, or the reverse.
        """
        index = self.spatial_index
        snaps = np.empty((len(points), SNAP_COLUMNS))
        order = np.arange(len(points))
        tree: Any = index.edges.tree
        if len(points) > MIN_POINTS_TO_SORT:  # Neighbors then read the same boxes, from the cache.
            order = along_a_curve(np.nan_to_num(points[:, :2]), bits=7).astype(np.intp, copy=False)
        chunk_size = 1 + SEGMENTS_PER_CHECKPOINT // (1 + len(tree.segments))
        for begin in range(0, len(points), chunk_size):
            checkpoint()
            arguments = (
                points.ravel(),
                order[begin : begin + chunk_size],
                radius,
                nodes,
                snaps.ravel(),
            )
            if not snap_points(tree, index.line_ends, self.grades, *arguments):
                raise build_point_kind_error(bool(tree.sphere))
        return snaps

    def measure_distances(self, points: Floats, radius: float) -> Floats:
        """Return the distance from each of `points` to its snap, or infinity beyond `radius`."""
        return self.snap_rows(points, radius, np.empty(len(points), np.intp), lambda: None)[:, 2]

    def measure_distance(self, x: float, y: float) -> float:
        """Return the distance to the nearest open edge, in any component."""
        snapper = self._replace(grades=np.where(self.grades, ROUTABLE, self.grades))
        point = np.array([[x, y, bool(self.spatial_index.edges.tree.sphere)]])
        return snapper.measure_distances(point, math.inf).item()


def get_snapper(weighting: Weighting, context: Context) -> Snapper:
    index_key = get_spatial_index_key(context.graph)
    return context.get_artifact(
        ("snapper", index_key, weighting.edges_digest),
        lambda: _build_snapper(weighting, context),
        [index_key],
        is_cached=weighting.base is None or weighting.base.edges_digest == weighting.edges_digest,
    )


def _build_snapper(weighting: Weighting, context: Context) -> Snapper:
    # Closures create no small components, or an enclosed point would snap to beyond them.
    model, index = weighting.remove_closures().model, get_spatial_index(context)
    is_routable = context.get_artifact(
        ("routable edges", weighting.weights_digest),
        lambda: mark_routable_edges(
            model.graph, compute_arc_costs(model, False), len(model.edge_weights)
        ),
    )
    first, edges, *_ = index.edges.lines
    return Snapper(index, grade_lines(is_routable, weighting.compute_edge_costs(), first, edges))
