"""Snaps points to the nearest line of a spatial index, preferring large components."""

import math
from typing import NamedTuple

import numpy as np

from qroute.graph import spatial
from qroute_worker.kernels.jit import (
    Bools,
    Floats,
    Int32s,
    Int64s,
    MutableFloats,
    MutableInt32s,
    MutableInt64s,
    UInt32s,
    inline,
    kernel,
    unchecked,
)
from qroute_worker.kernels.virtual_edges import (
    FRACTION_COLUMN,
    INSIDE_EDGE,
    LINE_COLUMN,
    SNAP_COLUMNS,
)

CLOSED, SMALL_COMPONENT, ROUTABLE = range(3)
"""The grades of a line."""
UNKNOWN_NODE = -1

locate_point = inline(spatial.locate)


class SegmentTree(NamedTuple):
    """`spatial.Tree`, with the annotations that kernels need."""

    sphere: float
    vertices: Floats
    along: Floats
    segments: Int32s
    lines: Int32s
    boxes: Floats


@unchecked
@kernel
def snap_points(
    tree: SegmentTree,
    line_ends: UInt32s,
    grades: Int32s,
    points: Floats,
    indices: Int64s,
    radius: float,
    nodes: MutableInt64s,
    snaps: MutableFloats,
) -> bool:
    """Write the node and the snap of the `points` at `indices`, which are rows of `rows_of`.

    A row of NaN is skipped. `line_ends` has the two nodes of each line. Returns False if a point is
    geographic and the tree is planar, or the reverse.
    """
    stack = np.empty(spatial.STACK, np.intp)
    for index in indices:
        x, y, is_geographic = points[3 * index], points[3 * index + 1], points[3 * index + 2]
        snap = snaps[SNAP_COLUMNS * index : SNAP_COLUMNS * (index + 1)]
        if math.isnan(x):
            snap[:] = math.nan
            continue
        if bool(is_geographic) != bool(tree.sphere):
            return False
        for grade in (ROUTABLE, SMALL_COMPONENT):
            found = locate_point(tree, grades, grade, x, y, radius, stack)
            if found[0] >= 0:
                break
        line, fraction, snap[0], snap[1], snap[2] = found
        snap[3], snap[4], snap[LINE_COLUMN], snap[FRACTION_COLUMN] = x, y, line, fraction
        if line < 0:
            nodes[index] = UNKNOWN_NODE
        elif 0 < fraction < 1:
            nodes[index] = INSIDE_EDGE
        else:
            nodes[index] = line_ends[2 * line + (fraction >= 1)]
    return True


@kernel
def grade_lines(is_routable: Bools, weights: Floats, first: Int64s, edges: Int32s) -> MutableInt32s:
    """Return the best grade among each line's edges, `edges[first[line] : first[line + 1]]`."""
    grades = np.full(len(first) - 1, CLOSED, np.int32)
    for line in range(len(grades)):
        for edge in edges[first[line] : first[line + 1]]:
            if weights[edge] != math.inf:
                grades[line] = max(grades[line], ROUTABLE if is_routable[edge] else SMALL_COMPONENT)
    return grades
