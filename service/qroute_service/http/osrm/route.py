"""`/route`: the route through the coordinates in order, or a few between two."""

import itertools
from typing import cast

from qroute import Route
from qroute.errors import no_route
from qroute.queries import AlternativesQuery, BatchQuery, RouteQuery, RoutesAnswer
from qroute.queries.route import MAX_VIA
from qroute_service.http.osrm.calls import Call, Document, Reply
from qroute_service.http.osrm.documents import route_document
from qroute_service.http.osrm.errors import Refusal, check_count, unsupported
from qroute_service.http.osrm.legs import Leg, turn_round

MAX_STOPS = 5000
LARGE_STOPS = 10
MAX_OVERLAP, MAX_STRETCH = 0.75, 1.25
"""Of an alternative: the share of its cost on an earlier route, and its cost over the best."""


async def route(call: Call) -> Reply:
    points, options = call.points, call.options
    start, goal = points[0], points[-1]
    check_count(len(points), 2, MAX_STOPS, "a route")
    if options.continue_straight == "false" and len(points) > 2:
        return await _leg_by_leg(call)
    if len(points) > MAX_VIA + 2:
        cause = f"without continue_straight=false, a route takes up to {MAX_VIA + 2} coordinates"
        raise Refusal("TooBig", cause)
    if options.alternatives and len(points) == 2:
        count = options.alternatives + 1
        several = AlternativesQuery(
            start=start, goal=goal, k=count, max_overlap=MAX_OVERLAP, radius=call.radius
        )
        found = (await call.ask(several)).value()
        good = [[each] for each in found if each.cost <= MAX_STRETCH * found[0].cost]
        return Reply.from_document(lambda: _document(call, good))
    query = RouteQuery(start=start, goal=goal, via=points[1:-1], radius=call.radius)
    whole = (await call.ask(query)).value()
    return Reply.from_document(lambda: _document(call, [whole.legs]), len(points) > LARGE_STOPS)


async def _leg_by_leg(call: Call) -> Reply:
    """Each leg begins with no heading, and so costs what a table says."""
    pairs = list(itertools.pairwise(call.points))
    answer = cast(RoutesAnswer, await call.ask(BatchQuery(pairs=pairs, radius=call.radius)))
    legs = [None] * len(pairs) if answer.unknown else answer.value()
    for leg, (start, goal) in zip(legs, pairs, strict=True):
        if leg is None:
            await call.check_snaps(range(len(call.points)))
            raise no_route(start, [goal])
    return Reply.from_document(
        lambda: _document(call, [cast(list[Route], legs)]), len(legs) > LARGE_STOPS
    )


def _document(call: Call, routes: list[list[Route]]) -> Document:
    """Each route is a list of its legs."""
    options, best = call.options, routes[0]
    snaps, names = [], []
    for leg in best:
        call.budget.checkpoint()
        start, goal = (snap[:3] for snap in leg.steps.get_snaps())
        first, last = leg.steps.get_street_names((0, -1))
        snaps.append(start)
        names.append(first)
    snaps.append(goal)
    names.append(last)
    call.check_radiuses(range(len(snaps)), (snap[2] for snap in snaps))
    detailed, documents = bool(options.annotations), []
    for legs in routes:
        # A cheapest route that turns at no stop is also the cheapest of those that may not.
        if options.continue_straight == "true" and turn_round(
            Leg.of(leg, with_segments=False) for leg in legs
        ):
            raise unsupported("continue_straight=true where the best route turns round at a stop")
        drawn = (Leg.of(leg, with_segments=detailed) for leg in legs)
        documents.append(route_document(drawn, legs[0], call))
    if options.skip_waypoints:
        return {"routes": documents}
    return {"routes": documents, "waypoints": call.waypoints(snaps, names)}
