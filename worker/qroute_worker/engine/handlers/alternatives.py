"""Handles an `AlternativesQuery`."""

import numpy as np

from qroute.queries import AlternativesQuery, RoutesAnswer
from qroute.routes import Paths
from qroute_worker.engine.algorithms.alternatives import find_alternatives
from qroute_worker.engine.algorithms.selection import select_algorithm
from qroute_worker.engine.assembly.routes import assemble_routes
from qroute_worker.engine.context import Context
from qroute_worker.engine.registry import handles
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting


@handles(AlternativesQuery)
def answer_alternatives(query: AlternativesQuery, context: Context) -> RoutesAnswer:
    weighting = resolve_weighting(query, context)
    snaps = snap_waypoints((query.start, query.required_goal), weighting, context)
    algorithm = select_algorithm(weighting, context, bulk_search_count=1)
    paths = find_alternatives(algorithm, snaps, query.k, query.max_overlap)
    routes = assemble_routes(
        Paths.from_paths(paths), snaps, np.array([[0, 1]] * len(paths)), context.graph
    )
    return RoutesAnswer([routes], np.arange(len(paths)), {})
