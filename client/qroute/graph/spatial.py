"""Finds the spot on an edge that is nearest to a point.

Edges that run along the same points, as the two ways of a street do, are one *line*. The lines'
segments are sorted along a Hilbert curve and boxed in a binary tree.

An engine compiles `locate` with numba, and a light client runs it as it stands, so it keeps to what
both can do.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.graph.canonical import pair_keys
from qroute.graph.geometry import Geometry
from qroute.graph.labels import Indices
from qroute.graph.parts import Topology
from qroute.graph.points import EARTH_RADIUS, Coordinates, in_space, step_lengths
from qroute.graph.shapes import Shapes

LEAF = 4
"""The segments in a box that has no boxes in it."""
STACK = 64


class Lines(NamedTuple):
    first: NDArray[np.intp]
    """Line i has `edges[first[i] : first[i + 1]]`."""
    edges: NDArray[np.int32]
    is_backward: NDArray[np.bool_]
    """Whether each of those runs against its line."""
    has_rival: NDArray[np.bool_]
    """Whether another line joins the same two nodes."""

    @classmethod
    def of(cls, topology: Topology, geometry: Geometry) -> Lines:
        """Of the edges whose ends both have a position."""
        is_placed = ~np.isnan(geometry.positions[:, 0])
        edges = np.flatnonzero(is_placed[topology.sources] & is_placed[topology.targets])
        sources, targets = topology.sources[edges], topology.targets[edges]
        pairs, is_backward = pair_keys(sources, targets, directed=False), sources > targets
        prints = np.zeros(len(edges), np.uint64)
        if bends := geometry.bends:
            prints = bends.take(edges, is_backward).fingerprints()
            loops = np.flatnonzero(sources == targets)
            turned = bends.take(edges[loops], np.ones(len(loops), bool)).fingerprints()
            is_backward[loops] = turned < prints[loops]
            prints[loops] = np.minimum(turned, prints[loops])
        order = np.lexsort([prints, pairs]) if bends else pairs.argsort(kind="stable")
        pairs, prints = pairs[order], prints[order]
        is_new = np.ones(len(edges) + 1, bool)
        is_new[1:-1] = (pairs[1:] != pairs[:-1]) | (prints[1:] != prints[:-1])
        first = np.flatnonzero(is_new)
        is_shared = np.diff(pairs[first[:-1]], prepend=-1, append=-1) == 0
        has_rival = is_shared[1:] | is_shared[:-1]
        return cls(first, edges[order].astype(np.int32), is_backward[order], has_rival)


class Tree(NamedTuple):
    sphere: float
    """Its radius, or 0 for a plane."""
    vertices: NDArray[np.float64]
    """The x, y and z of each, line after line."""
    along: NDArray[np.float64]
    """The share of its line that lies before each vertex."""
    segments: NDArray[np.int32]
    """The first vertex of each."""
    lines: NDArray[np.int32]
    """Of each segment."""
    boxes: NDArray[np.float64]
    """The least and the greatest x, y and z of each. Box i holds the boxes 2i and 2i + 1."""

    @classmethod
    def of(cls, shapes: Shapes, on_globe: bool) -> Tree:
        """Axis by axis, so that it takes little more memory than it keeps."""
        along, segments, lines, lengths = _segments(shapes, on_globe)
        vertices = in_space(shapes.points, on_globe)
        order = along_a_curve(shapes.points[segments] + shapes.points[segments + 1])
        segments = segments[order]
        # The globe bulges over a chord.
        bulge = lengths[order] ** 2 / (8 * EARTH_RADIUS) if on_globe else 0.0
        leaves = 1 << max((len(segments) - 1) // LEAF, 0).bit_length()
        boxes = np.empty((2 * leaves, 2, 3))
        for at, axis in enumerate(vertices.T):
            a, b = axis[segments], axis[segments + 1]
            _bound(boxes[:, 0, at], np.minimum(a, b) - bulge, np.minimum, math.inf)
            _bound(boxes[:, 1, at], np.maximum(a, b) + bulge, np.maximum, -math.inf)
        sphere = EARTH_RADIUS * on_globe
        return cls(sphere, vertices.ravel(), along, segments, lines[order], boxes.ravel())


class EdgeIndex(NamedTuple):
    lines: Lines
    tree: Tree

    @classmethod
    def of(cls, topology: Topology, geometry: Geometry) -> EdgeIndex:
        lines = Lines.of(topology, geometry)
        edges, is_backward = lines.edges[lines.first[:-1]], lines.is_backward[lines.first[:-1]]
        shapes = geometry.shapes(topology, edges, is_backward)
        return cls(lines, Tree.of(shapes, geometry.on_globe))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.lines, *self.tree[1:]))


def _segments(shapes: Shapes, on_globe: bool) -> tuple[NDArray[Any], ...]:
    """`Tree.along`; and the first vertex, the line and the length of each segment."""
    owners, steps = shapes.owners.astype(np.int32), step_lengths(shapes.points, on_globe)
    is_segment = owners[1:] == owners[:-1]
    run = np.append(0.0, (steps * is_segment).cumsum())[: len(owners)]
    begins = run[shapes.first[:-1]]
    lengths = (run[shapes.first[1:] - 1] - begins)[owners]
    run -= begins[owners]
    segments = np.flatnonzero(is_segment).astype(np.int32)
    return (
        np.divide(run, lengths, run, where=lengths > 0),
        segments,
        owners[segments],
        steps[segments],
    )


def along_a_curve(points: Coordinates, bits: int = 20) -> Indices:
    """An order that keeps near points together: that of Hilbert's curve, with so many levels."""
    if len(points) < 2:
        return np.arange(len(points))
    scale = (2**bits - 1) / (max(map(np.ptp, points.T)) + 1e-200)
    x, y = (((axis - axis.min()) * scale).astype(np.int32) for axis in points.T)
    codes = np.zeros(len(points), np.int64)
    for bit in reversed(range(bits)):
        right, up = x >> bit & 1, y >> bit & 1
        codes = codes << 2 | 3 * right ^ up
        # The lower quarters are turned: x and y change places, and on the right are mirrored.
        change = (x ^ y ^ -right) & (up - 1)
        x, y = x ^ change, y ^ change
    return codes.argsort(kind="stable")


def _bound(side: NDArray[Any], values: NDArray[Any], outer: np.ufunc, none: float) -> None:
    """Fill in one side of every box, from that of each segment."""
    level, firsts = len(side) // 2, np.arange(0, len(values), LEAF)
    side[:] = none
    side[level : level + len(firsts)] = outer.reduceat(values, firsts)
    while level := level // 2:
        children = side[2 * level : 4 * level]
        side[level : 2 * level] = outer(children[::2], children[1::2])


def locate(
    tree: Any, grades: Any, least_grade: int, x: float, y: float, radius: float, stack: Any
) -> tuple[int, float, float, float, float]:
    """The nearest spot within `radius` on a line of at least that grade.

    Returns the line, or -1; the share of it before the spot; the spot's x and y; and the distance.
    """
    sphere, vertices, along, segments, lines, boxes = tree
    z = 0.0
    if sphere:
        lon, lat = math.radians(x), math.radians(y)
        ring = sphere * math.cos(lat)
        x, y, z = ring * math.cos(lon), ring * math.sin(lon), sphere * math.sin(lat)
        radius = 2 * sphere * math.sin(radius / (2 * sphere)) if radius < 3 * sphere else math.inf

    def gap(box: int) -> Any:
        dx = max(boxes[6 * box] - x, x - boxes[6 * box + 3], 0.0)
        dy = max(boxes[6 * box + 1] - y, y - boxes[6 * box + 4], 0.0)
        dz = max(boxes[6 * box + 2] - z, z - boxes[6 * box + 5], 0.0)
        bound = dx * dx + dy * dy + dz * dz
        if sphere and bound > 2 * sphere * sphere:
            # In the opposite hemisphere, chords vary less than the boxes are thick, so `bound`
            # prunes little. The squared chords to a point and to its antipode sum to the squared
            # diameter, so the corner farthest from the antipode gives a tighter one.
            dx = max(boxes[6 * box + 3] + x, -x - boxes[6 * box])
            dy = max(boxes[6 * box + 4] + y, -y - boxes[6 * box + 1])
            dz = max(boxes[6 * box + 5] + z, -z - boxes[6 * box + 2])
            return max(bound, 4 * sphere * sphere - (dx * dx + dy * dy + dz * dz))
        return bound

    least, found, leaves = radius * radius * (1 + 1e-12) + 1e-300, -1, len(boxes) // 12
    share = spot_x = spot_y = spot_z = half = height = 0.0
    stack[0], size = 1, 1
    while size:
        size -= 1
        box = stack[size]
        if not gap(box) < least:
            continue
        while box < leaves:
            left, right = gap(2 * box), gap(2 * box + 1)
            if max(left, right) < least:
                stack[size], size = 2 * box + (left <= right), size + 1
            box = 2 * box + (left > right) if min(left, right) < least else 4 * leaves
        for i in range(LEAF * (box - leaves), min(LEAF * (box - leaves + 1), len(segments))):
            if grades[lines[i]] < least_grade:
                continue
            at = 3 * int(segments[i])
            ax, ay, az = vertices[at], vertices[at + 1], vertices[at + 2]
            dx, dy, dz = vertices[at + 3] - ax, vertices[at + 4] - ay, vertices[at + 5] - az
            mx, my, mz = ax + dx / 2, ay + dy / 2, az + dz / 2
            square, middle = dx * dx + dy * dy + dz * dz, mx * mx + my * my + mz * mz
            t = ((x - mx) * dx + (y - my) * dy + (z - mz) * dz) / square if square else 0.0
            if sphere:  # as seen from the centre
                t *= middle / max(x * mx + y * my + z * mz, 1.0)
            t = min(max(t + 0.5, 0.0), 1.0)
            # A spot that only rounding parts from a vertex is on it.
            slack = 1e-8 if sphere else 1e-24 * (middle + square)
            if min(t, 1 - t) ** 2 * square <= slack:
                t, at = (0.0, at) if t < 0.5 else (1.0, at + 3)
                px, py, pz = vertices[at], vertices[at + 1], vertices[at + 2]
            else:
                px, py, pz = ax + t * dx, ay + t * dy, az + t * dz
                scale = sphere / math.sqrt(px * px + py * py + pz * pz + 1e-300) if sphere else 1.0
                px, py, pz = scale * px, scale * py, scale * pz
            distance = (x - px) ** 2 + (y - py) ** 2 + (z - pz) ** 2
            if distance < least:
                least, found, share, spot_x, spot_y, spot_z = distance, i, t, px, py, pz
                half, height = math.sqrt(square) / 2, math.sqrt(middle)
    if found < 0:
        return -1, 0.0, math.nan, math.nan, math.inf

    distance = math.sqrt(least)
    if sphere:
        distance = 2 * sphere * math.asin(min(distance / (2 * sphere), 1.0))
        if 0 < share < 1:
            share = 0.5 + math.atan2((2 * share - 1) * half, height) / math.atan2(half, height) / 2
        lon, lat = math.atan2(spot_y, spot_x), math.atan2(spot_z, math.hypot(spot_x, spot_y))
        spot_x = round(math.degrees(lon) * 1e10) / 1e10
        spot_y = round(math.degrees(lat) * 1e10) / 1e10
    before, after = along[segments[found]], along[segments[found] + 1]
    share = after if share == 1 else before + share * (after - before)
    return int(lines[found]), share, spot_x, spot_y, distance
