"""`/nearest`: where a coordinate joins the network."""

from typing import cast

from qroute.graph.json_labels import json_label
from qroute.queries import SnapAnswer, SnapQuery
from qroute_service.http.osrm.calls import Call, Reply
from qroute_service.http.osrm.errors import check_count, no_segment


async def nearest(call: Call) -> Reply:
    check_count(len(call.points), 1, 1, "nearest")
    query = SnapQuery(points=call.points, radius=call.radius, with_edges=True)
    answer = cast(SnapAnswer, await call.ask(query))
    for at, cause in answer.unknown:
        raise no_segment(at, cause)
    [waypoint] = call.waypoints(answer.snaps.tolist(), answer.streets or ())
    waypoint["nodes"] = list(map(json_label, answer.ends or ()))
    return Reply.from_document(
        lambda: {} if call.options.skip_waypoints else {"waypoints": [waypoint]}
    )
