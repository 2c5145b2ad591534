"""Prepares the points of a GPS trace: thins those of a standstill, and finds nearby lines."""

import math
from typing import Any

import numpy as np

from qroute.graph import spatial
from qroute_worker.kernels.jit import (
    Floats,
    MutableFloats,
    MutableInt32s,
    MutableInt64s,
    inline,
    kernel,
    noalloc_kernel,
)
from qroute_worker.kernels.spatial.snapping import (
    CLOSED,
    SMALL_COMPONENT,
    SegmentTree,
    locate_point,
)

LINES_PER_POINT = 10
"""Here, each piece of a curved line counts as one line."""


@inline
def _get_squared_distance(space: Any, i: int, x: float, y: float, z: float) -> Any:
    return (space[3 * i] - x) ** 2 + (space[3 * i + 1] - y) ** 2 + (space[3 * i + 2] - z) ** 2


@noalloc_kernel
def thin_points(space: Floats, radius: float, kept: MutableInt64s) -> int:
    """Keep both ends, and the central point of each cluster within `radius`. Return the count."""
    last, size, begin = len(kept) - 1, 1, 1
    kept[0] = 0
    while begin < last:
        x, y, z, end = space[3 * begin], space[3 * begin + 1], space[3 * begin + 2], begin + 1
        while end < last:
            # A single point slightly outside the radius does not end a standstill.
            square = _get_squared_distance(space, end, x, y, z)
            next_square = _get_squared_distance(space, end + 1, x, y, z)
            if min(square, max(square / 4, next_square)) >= radius * radius:
                break
            weight = 1 / (end + 1 - begin)
            x, y = x + weight * (space[3 * end] - x), y + weight * (space[3 * end + 1] - y)
            z, end = z + weight * (space[3 * end + 2] - z), end + 1
        kept[size] = begin
        for i in range(begin + 1, end):
            if _get_squared_distance(space, i, x, y, z) < _get_squared_distance(
                space, kept[size], x, y, z
            ):
                kept[size] = i
        size, begin = size + 1, end
    kept[size] = last
    return size + 1


@kernel
def find_near_lines(
    tree: SegmentTree,
    grades: MutableInt32s,
    points: Floats,
    radius: float,
    lines: MutableInt32s,
    snaps: MutableFloats,
) -> None:
    """Fill `lines` with `LINES_PER_POINT` for each x and y in `points`: nearest first, then -1.

    For each line, `snaps` gets the fraction, x, y and distance, or infinity for -1.
    """
    stack = np.empty(spatial.STACK, np.intp)
    lines[:], snaps[:] = -1, math.inf
    for i in range(len(points) // 2):
        for slot in range(LINES_PER_POINT * i, LINES_PER_POINT * (i + 1)):
            found = locate_point(
                tree, grades, SMALL_COMPONENT, points[2 * i], points[2 * i + 1], radius, stack
            )
            if found[0] < 0:
                break
            lines[slot], snaps[4 * slot], snaps[4 * slot + 1] = found[:3]
            snaps[4 * slot + 2], snaps[4 * slot + 3] = found[3:]
            grades[lines[slot]] = CLOSED
        for line in lines[LINES_PER_POINT * i : LINES_PER_POINT * (i + 1)]:
            if line >= 0:
                grades[line] = SMALL_COMPONENT
