"""Handles a `WithinQuery`, which always runs Dijkstra's algorithm up to its budget."""

from qroute.queries import WithinAnswer, WithinQuery
from qroute_worker.engine.algorithms.dijkstra import Dijkstra
from qroute_worker.engine.assembly.isochrone import assemble_isochrone
from qroute_worker.engine.context import Context
from qroute_worker.engine.registry import handles
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting


@handles(WithinQuery)
def answer_within(query: WithinQuery, context: Context) -> WithinAnswer:
    weighting = resolve_weighting(query, context)
    sources, targets = snap_waypoints([query.start], weighting, context).connect_waypoints(
        int(not query.inward)
    )
    origins = targets if query.inward else sources
    vertices, costs = Dijkstra(weighting, context).find_reachable(
        origins, query.budget, not query.inward
    )
    return assemble_isochrone(query, vertices, costs, origins, weighting, context)
