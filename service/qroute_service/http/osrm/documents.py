"""OSRM's route object, with its legs, geometry and annotations."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from qroute import Route
from qroute.graph.points import Coordinates
from qroute.graph.weights import METRES, SECONDS
from qroute_service.http.osrm.calls import Call, Document, encode_json
from qroute_service.http.osrm.durations import select_duration_weight
from qroute_service.http.osrm.legs import Leg, Segments
from qroute_service.http.osrm.options import Options
from qroute_worker.kernels.spatial.lines import simplify_line
from qroute_worker.kernels.text import MAX_VALUE_IN_TENTHS, encode_polyline

DETAIL = 1 / 3000
"""Of a leg's extent: less than a pixel, when it fills a screen."""
_SCALES = {"polyline": 1e5, "polyline6": 1e6}
_TENTHS, _UNROUNDED = 1, 400
"""The `ndigits` of `round`."""


def route_document(legs: Iterable[Leg], source: Route, call: Call) -> Document:
    """`source` tells of the weights. Seconds are given in tenths, and unknown units as they are.

    Each of `legs` is encoded as it arrives, so memory is proportional to the encoded response.
    """
    routes, options = source.steps.routes, call.options
    duration_digits = _TENTHS if SECONDS in routes.columns.weight_names else _UNROUNDED
    has_known_unit = routes.weight in (METRES, select_duration_weight(routes.columns.weight_names))
    digits = duration_digits, duration_digits if has_known_unit else _UNROUNDED
    duration = cost = metres = 0.0
    encoded_legs, encoded_line, last_point = [], bytearray(), None
    for leg in legs:
        call.budget.checkpoint()
        duration, cost, metres = duration + leg.duration, cost + leg.cost, metres + leg.metres
        document = _sums(leg.duration, leg.cost, leg.metres, digits)
        document["summary"], document["steps"] = "", ()
        if options.annotations and leg.segments:
            document["annotation"] = _annotation(leg.segments, options, routes.weight, digits)
        if options.overview != "false":
            encoded_points = _encode_points(leg.points, last_point, options)
            if options.overview == "by_legs":
                document["geometry"] = _build_geometry(encoded_points, options)
            else:
                call.budget.add_route_bytes(len(encoded_points))
                encoded_line += encoded_points
                last_point = leg.points[-1]
        encoded_legs.append(msgspec.Raw(encoded_leg := encode_json(document)))
        call.budget.add_route_bytes(len(encoded_leg))
    whole = _sums(duration, cost, metres, digits)
    whole["weight_name"], whole["legs"] = routes.weight, encoded_legs
    if options.overview in ("simplified", "full"):
        whole["geometry"] = _build_geometry(encoded_line, options)
    return whole


def _sums(duration: float, cost: float, metres: float, digits: tuple[int, int]) -> Document:
    return {
        "duration": round(duration, digits[0]),
        "weight": round(cost, digits[1]),
        "distance": round(metres, 1),
    }


def _encode_points(points: Coordinates, last_point: Coordinates | None, options: Options) -> bytes:
    """Encode one leg's `points`. If they continue a line at `last_point`, omit the first."""
    line = points.ravel()
    if options.overview == "simplified":
        line = simplify_line(line, DETAIL)
    if options.geometries == "geojson":
        if last_point is None:
            return encode_json(line.reshape(-1, 2).tolist())[1:-1]
        return b"," + encode_json(line[2:].reshape(-1, 2).tolist())[1:-1]
    scale, prefix_size = _SCALES[options.geometries], 0
    if last_point is not None:  # A polyline holds differences from the previous point.
        line, prefix_size = np.append(last_point, line[2:]), len(encode_polyline(last_point, scale))
    encoded: bytes = encode_polyline(line, scale)[prefix_size:].tobytes()
    return encoded


def _build_geometry(encoded_points: bytes | bytearray, options: Options) -> Any:
    if options.geometries == "geojson":
        return {
            "type": "LineString",
            "coordinates": msgspec.Raw(b"".join([b"[", encoded_points, b"]"])),
        }
    return encoded_points.decode()


def _annotation(
    segments: Segments, options: Options, weight: str, digits: tuple[int, int]
) -> Document:
    """As in OSRM, the costs of turns are left out."""
    (durations, costs), metres = segments.costs, segments.metres
    columns: dict[str, Callable[[], list[Any]]] = {
        "duration": lambda: _round_all(durations, digits[0]),
        "weight": lambda: _round_all(costs, digits[1]),
        "distance": lambda: metres.round(6).tolist(),
        "speed": lambda: _round_all(_compute_speeds(metres, durations), digits[0]),
        "nodes": lambda: segments.nodes,
        "datasources": lambda: [0] * len(metres),
    }
    annotation: Document = {name: columns[name]() for name in dict.fromkeys(options.annotations)}
    if "datasources" in annotation:
        annotation["metadata"] = {"datasource_names": [weight]}
    return annotation


def _compute_speeds(metres: NDArray[Any], durations: NDArray[Any]) -> NDArray[Any]:
    speeds: NDArray[Any] = np.divide(metres, durations, np.zeros(len(metres)), where=durations > 0)
    return speeds


def _round_all(values: NDArray[np.float64], digits: int) -> list[float]:
    if digits == _TENTHS:
        tenths = np.minimum(values, MAX_VALUE_IN_TENTHS).round(digits)
        values = np.where(values < MAX_VALUE_IN_TENTHS, tenths, values)
    rounded: list[float] = values.tolist()
    return rounded
