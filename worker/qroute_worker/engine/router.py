"""The request pipeline."""

from qroute.errors import NoRoute, no_route
from qroute.queries import NearestQuery, RouteAnswer, RouteQuery
from qroute.queries.methods import SWEEP
from qroute_worker.engine.algorithms.legs import find_legs
from qroute_worker.engine.algorithms.selection import select_algorithm
from qroute_worker.engine.assembly.routes import assemble_route
from qroute_worker.engine.context import Context
from qroute_worker.engine.registry import handles
from qroute_worker.engine.snapping.snaps import snap_waypoints
from qroute_worker.engine.weighting.resolution import resolve_weighting


@handles(RouteQuery)
def find_route(query: RouteQuery, context: Context) -> RouteAnswer:
    """Return the cheapest route through the waypoints of `query`.

    Raises:
        UnknownNode: A waypoint is not a node, or has no edge within the radius.
        NoRoute: A waypoint is unreachable from the previous one.
    """
    weighting = resolve_weighting(query, context)
    snaps = snap_waypoints((query.start, *query.via, query.required_goal), weighting, context)
    algorithm = select_algorithm(weighting, context, query.method, None if query.via else snaps)
    legs = find_legs(algorithm, snaps)
    return assemble_route(legs, snaps.locations, weighting, context.graph)


@handles(NearestQuery)
def find_nearest(query: NearestQuery, context: Context) -> RouteAnswer:
    """Return the cheapest route from `query.start` to any of `query.goals`."""
    weighting = resolve_weighting(query, context)
    snaps = snap_waypoints((query.start, *query.goals), weighting, context)
    if not query.goals:
        raise NoRoute("there is no goal to reach")
    algorithm = select_algorithm(weighting, context, SWEEP, snaps)
    sources, targets = snaps.connect_waypoints(1)
    if not (path := algorithm.find_path(sources, targets)):
        raise no_route(query.start, query.goals)
    locations = snaps.locations
    if locations is not None:
        locations = locations[[0, 1 + targets["waypoint"][path.target_index]]]
    return assemble_route([path], locations, weighting, context.graph)
