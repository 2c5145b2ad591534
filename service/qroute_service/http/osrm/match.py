"""`/match`: the routes that a GPS trace followed, and where each fix lies on them."""

import itertools
import statistics
from collections.abc import Sequence
from typing import cast

import numpy as np

from qroute import NoRoute, QRouteError, Route, UnknownNode
from qroute.graph.points import in_space, rows_of, step_lengths
from qroute.queries import MatchQuery, RouteAnswer
from qroute_service.http.osrm.calls import Call, Document, Reply
from qroute_service.http.osrm.documents import route_document
from qroute_service.http.osrm.errors import Refusal, check_count
from qroute_service.http.osrm.legs import Segments
from qroute_worker.kernels.spatial.lines import locate_trace_points

MAX_FIXES = 2000
MAX_POINTS, MAX_FIX_POINT_PAIRS = 500_000, 200_000_000
"""Of the lines of all matchings. `placed` takes one byte for each pair of a fix and a point."""
LARGE_FIXES, LARGE_EDGE_COUNT = 30, 2000
GAP_SECONDS, GAP_OVER_USUAL = 60, 5
"""A trace is split at a pause that is longer than both."""
USUAL_REACH, REACH_OVER_RADIUS = 50.0, 5
"""How far from the route a fix may lie: in metres, or by its own radius."""


async def match(call: Call) -> Reply:
    check_count(len(call.points), 2, MAX_FIXES, "a match")
    given = [radius for radius in call.options.radiuses if radius is not None]
    accuracy = min(max(statistics.median(given), 1.0), 1000.0) if given else None
    found: list[tuple[range, Route]] = []
    fault: QRouteError = NoRoute("no two fixes are close enough in time")
    edge_count = 0
    for fixes in _pieces(call):
        query = MatchQuery(points=call.points[fixes.start : fixes.stop], accuracy=accuracy)
        graph = found[0][1].graph_hash if found else call.graph
        try:
            answer = await call.send(graph, query)
            found.append((fixes, answer.value()))
        except (NoRoute, UnknownNode) as error:
            fault = error
        else:
            edge_count += len(cast(RouteAnswer, answer).routes.columns.labels) - 1
            _check_point_count(edge_count, len(call.points))  # Each edge has a point at least.
    if not found:
        raise Refusal("NoMatch", str(fault)) if isinstance(fault, NoRoute) else fault
    is_large = len(call.points) > LARGE_FIXES or edge_count > LARGE_EDGE_COUNT
    return Reply.from_document(lambda: _document(call, found), is_large)


def _check_point_count(point_count: int, fix_count: int) -> None:
    if point_count > (limit := min(MAX_POINTS, MAX_FIX_POINT_PAIRS // fix_count)):
        raise Refusal(
            "TooBig",
            f"the matched geometry exceeds the limit of {limit:,} points for a trace of "
            f"{fix_count:,} fixes; split the trace",
        )


def _pieces(call: Call) -> list[range]:
    pauses = [after - before for before, after in itertools.pairwise(call.options.timestamps)]
    if min(pauses, default=0) < 0:
        raise Refusal("InvalidValue", "timestamps must not decrease")
    cuts = []
    if pauses and call.options.gaps == "split":
        longest = max(GAP_SECONDS, GAP_OVER_USUAL * statistics.median_low(pauses))
        cuts = [at for at, pause in enumerate(pauses, 1) if pause > longest]
    pieces = itertools.starmap(range, itertools.pairwise([0, *cuts, len(call.points)]))
    return [piece for piece in pieces if len(piece) > 1]


def _document(call: Call, found: Sequence[tuple[range, Route]]) -> Document:
    tracepoints: list[Document | None] = [None] * len(call.points)
    matchings: list[Document] = []
    point_count = 0
    for fixes, route in found:
        call.budget.checkpoint()
        line = route.steps.build_line()
        _check_point_count(point_count := point_count + len(line.points), len(call.points))
        segments = Segments.of(route, line)
        places = _places(call, fixes, segments)
        if len(places) < 2:
            continue
        legs = list(segments.cut(list(places.values())))
        spots = np.array([leg.points[0] for leg in legs] + [legs[-1].points[-1]])
        given = rows_of([call.points[fix] for fix in places])[:, :2]
        misses = step_lengths(np.hstack([given, spots]).reshape(-1, 2), on_globe=True)[::2]
        steps = segments.steps.take(np.array(list(places.values()), np.intp), mode="clip")
        snaps, names = (
            np.column_stack([spots, misses]).tolist(),
            route.steps.get_street_names(steps.tolist()),
        )
        for at, (fix, waypoint) in enumerate(
            zip(places, call.waypoints(snaps, names), strict=True)
        ):
            tracepoints[fix] = waypoint | {"matchings_index": len(matchings), "waypoint_index": at}
        confidence = len(places) / len(fixes)
        matchings.append(route_document(legs, route, call) | {"confidence": confidence})
    if not matchings:
        raise Refusal("NoMatch", "no two fixes lie near the likeliest route")
    if call.options.skip_waypoints:
        return {"matchings": matchings}
    return {"matchings": matchings, "tracepoints": tracepoints}


def _places(call: Call, fixes: range, segments: Segments) -> dict[int, float]:
    """Of each fix that is no outlier. The first and the last are at the route's ends."""
    radiuses = call.options.radiuses[fixes.start : fixes.stop] or [None] * len(fixes)
    reaches = [USUAL_REACH if r is None else REACH_OVER_RADIUS * max(r, 1.0) for r in radiuses]
    trace = in_space(rows_of(call.points[fixes.start : fixes.stop])[:, :2], on_globe=True)
    line = in_space(segments.points, on_globe=True)
    places = locate_trace_points(line.ravel(), trace.ravel(), np.minimum(reaches, 1e7))
    if len(kept := np.flatnonzero(~np.isnan(places))):
        places[kept[0]], places[kept[-1]] = 0, len(segments.steps)
    return dict(zip((kept + fixes.start).tolist(), places[kept].tolist(), strict=True))
