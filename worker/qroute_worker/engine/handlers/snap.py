"""Handles a `SnapQuery`."""

from dataclasses import replace

import numpy as np

from qroute.graph.labels import listed
from qroute.queries import SnapAnswer, SnapQuery
from qroute_worker.engine.context import Context
from qroute_worker.engine.registry import handles
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting
from qroute_worker.kernels.spatial.snapping import UNKNOWN_NODE


@handles(SnapQuery)
def answer_snap(query: SnapQuery, context: Context) -> SnapAnswer:
    graph, weighting, unknown = context.graph, resolve_weighting(query, context), []
    snaps = snap_waypoints(query.points, weighting, context, allows_unknown=True)
    for index in np.flatnonzero(snaps.nodes == UNKNOWN_NODE).tolist():
        context.runtime.checkpoint()
        unknown.append((index, str(snaps.build_unknown_error(index, context))))
    rows = np.empty((0, 3)) if snaps.locations is None else snaps.locations[:, :3].copy()
    answer = SnapAnswer(graph.hash, rows, bool(graph.geometry and graph.geometry.on_globe), unknown)
    if not (query.with_edges and query.points) or unknown:
        return answer
    edges = snaps.get_nearest_edges()
    ends = np.column_stack([graph.topology.sources[edges], graph.topology.targets[edges]])
    return replace(
        answer, streets=graph.streets_of(edges), ends=listed(graph.labels.take(ends.ravel()))
    )
