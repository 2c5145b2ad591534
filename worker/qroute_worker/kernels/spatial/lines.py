"""Simplifies a route's line, and locates the points of a GPS trace along it."""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.jit import Floats, inline, kernel, unchecked


@unchecked
@kernel
def simplify_line(points: Floats, detail: float) -> Any:
    """Douglas-Peucker simplification of `points`, which are interleaved longitudes and latitudes.

    No dropped point lies farther from the result than `detail` times the line's extent.
    """
    count, x_scale = len(points) // 2, math.cos(math.radians(points[1]))
    west, south, east, north = points[0], points[1], points[0], points[1]
    for i in range(count):
        west, east = min(west, points[2 * i]), max(east, points[2 * i])
        south, north = min(south, points[2 * i + 1]), max(north, points[2 * i + 1])
    width = east - west if east - west < 180 else 0.0  # Otherwise it crosses the antimeridian.
    max_square = (detail * max(x_scale * width, north - south)) ** 2

    kept, ends = np.empty(len(points)), np.empty(count, np.intp)
    kept[0], kept[1], ends[0] = points[0], points[1], count - 1
    begin, size, pending = 0, 2, 1
    while pending:
        end, x, y = ends[pending - 1], points[2 * begin], points[2 * begin + 1]
        dx, dy = x_scale * (points[2 * end] - x), points[2 * end + 1] - y
        inverse, farthest_square, farthest = 1 / (dx * dx + dy * dy + 1e-300), max_square, 0
        for i in range(np.uint64(begin + 1), np.uint64(end)):
            px, py = x_scale * (points[i + i] - x), points[i + i + np.uint64(1)] - y
            fraction = min(max((px * dx + py * dy) * inverse, 0.0), 1.0)
            square = (px - fraction * dx) ** 2 + (py - fraction * dy) ** 2
            if square > farthest_square:
                farthest_square, farthest = square, int(np.int64(i))
        if farthest:
            ends[pending], pending = farthest, pending + 1
        else:
            kept[size], kept[size + 1] = points[2 * end], points[2 * end + 1]
            begin, size, pending = end, size + 2, pending - 1
    return kept[:size]


@inline
def _project_point(line: Any, segment: int, points: Any, point: int) -> tuple[float, float]:
    """Return the fraction of `segment` before its nearest location, and the squared distance."""
    along = length = square = 0.0
    for axis in range(3):
        origin = line[3 * segment + axis]
        direction, offset = line[3 * segment + 3 + axis] - origin, points[3 * point + axis] - origin
        along = along + direction * offset
        length = length + direction * direction
        square = square + offset * offset
    fraction = min(max(along / length, 0.0), 1.0) if length else 0.0
    return fraction, square - fraction * (2 * along - fraction * length)


@kernel
def locate_trace_points(line: Floats, points: Floats, radii: Floats) -> Any:
    """Return each point's position on `line`: a segment plus a fraction, or NaN beyond its radius.

    Both arrays have an x, y and z for each point. Among the assignments that keep the points in
    order, this minimizes the sum of squared distances, each capped at its item of `radii`.
    """
    count, segments = len(radii), len(line) // 3 - 1
    min_scores, improves = np.zeros(segments), np.empty((count, segments), np.bool_)
    for point in range(count):
        best = math.inf
        for segment in range(segments):
            score = min_scores[segment] + min(
                _project_point(line, segment, points, point)[1], radii[point] ** 2
            )
            improves[point, segment] = score < best
            min_scores[segment] = best = min(best, score)

    positions, segment, next_position = np.empty(count), segments - 1, math.inf
    for point in range(count - 1, -1, -1):
        while segment and not improves[point, segment]:
            segment -= 1
        fraction, square = _project_point(line, segment, points, point)
        if square <= radii[point] ** 2:
            positions[point] = next_position = min(segment + fraction, next_position)
        else:
            positions[point] = math.nan
    return positions
