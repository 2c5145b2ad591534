"""Lines as GeoJSON (RFC 7946). A planar graph's coordinates are written unchanged."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidRequest
from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates, step_lengths
from qroute.graph.shapes import Shapes

type GeoJson = dict[str, Any]


def build_no_positions_error() -> InvalidRequest:
    return InvalidRequest("GeoJSON needs positions, and the graph has none for these nodes")


def build_feature(geometry: GeoJson | None, properties: Mapping[str, Any]) -> GeoJson:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def build_collection(features: Iterable[GeoJson]) -> GeoJson:
    return {"type": "FeatureCollection", "features": features}


def build_line_string(points: Coordinates, is_geographic: bool) -> GeoJson:
    """Return the geometry of `points` without its NaN rows, split where it crosses the
    antimeridian.
    """
    if not (span := points[:, 0].max() - points[:, 0].min()) >= 0:
        if len(points := points[~np.isnan(points[:, 0])]) < 2:
            raise build_no_positions_error()
        return build_line_string(points, is_geographic)
    pieces = (
        _split_at_antimeridian(points.tolist())
        if is_geographic and span > 180
        else [points.tolist()]
    )
    if len(pieces) == 1:
        return {"type": "LineString", "coordinates": pieces[0]}
    return {"type": "MultiLineString", "coordinates": pieces}


def _split_at_antimeridian(points: list[list[float]]) -> list[list[list[float]]]:
    pieces = [points[:1]]
    for lon, lat in points[1:]:
        last_lon, last_lat = pieces[-1][-1]
        if abs(lon - last_lon) > 180:
            side = 180.0 if last_lon > 0 else -180.0
            fraction = (side - last_lon) / ((lon + 2 * side - last_lon) or 1)
            crossing = last_lat + fraction * (lat - last_lat)
            pieces[-1].append([side, crossing])
            pieces.append([[-side, crossing]])
        pieces[-1].append([lon, lat])
    return [piece for piece in pieces if piece.count(piece[0]) < len(piece)] or pieces[:1]


class Line(NamedTuple):
    points: Coordinates
    edges: Shapes
    """The whole edge of each step."""
    is_kept: NDArray[np.bool_]
    """For each point of `edges`, whether it is one of `points`."""

    @property
    def steps(self) -> Indices:
        """The step that each segment between two `points` belongs to."""
        return self.edges.owners[self.is_kept][1:]


def join_shapes(
    steps: Shapes,
    fractions: Iterable[tuple[int, float, float]],
    snapped_points: Mapping[int, Sequence[float]],
    is_geographic: bool,
) -> Line:
    """Return the line through consecutive edges.

    Args:
        steps: The shape of each step's whole edge.
        fractions: A step, and the fractions of its edge at which it begins and ends.
        snapped_points: The x and y of each waypoint, by the number of steps before it.
    """
    first, points = steps.first, steps.points.copy()
    is_kept = np.ones(len(points), bool)
    is_kept[first[1:-1]] = False
    for step, begin, end in fractions:
        piece = points[first[step] : first[step + 1]]
        if begin > end:
            piece[:], begin, end = piece[::-1], 1 - begin, 1 - end
        if len(piece) > 2:
            cumulative = step_lengths(piece, is_geographic).cumsum()
            distances, length = cumulative[:-1], cumulative.item(-1)
            is_inside = (begin * length < distances) & (distances < end * length)
            is_kept[first[step] + 1 : first[step + 1] - 1] = is_inside
        if begin > 0:
            piece[0] = snapped_points[step][:2]
        if end < 1:
            piece[-1] = snapped_points[step + 1][:2]
    return Line(points.compress(is_kept, axis=0), steps, is_kept)
