"""Prepares a GPS trace for matching: estimates its noise, and finds nearby lines and outliers."""

import math
from collections.abc import Callable

import numpy as np

from qroute.errors import UnknownNode
from qroute.graph.labels import Indices
from qroute.graph.pointing import too_far
from qroute.graph.points import Point, in_space
from qroute.graph.spatial import Tree
from qroute_worker.engine.snapping.snapper import Snapper
from qroute_worker.kernels.jit import Floats, Int32s
from qroute_worker.kernels.matching.candidates import LINES_PER_POINT, find_near_lines, thin_points
from qroute_worker.kernels.matching.state import MIN_NOISE, Trace
from qroute_worker.kernels.spatial.snapping import SegmentTree

BEAM = 15.0
POINTS_PER_CHECKPOINT = 128
"""With a large radius, the lookup of one point may visit every segment."""
OUTLIER_PENALTY, SPIKE_PENALTY = 20.0, 5.0
"""For skipping a point; and for skipping one that lies far from both of its neighbors."""


class TraceBuilder:
    def __init__(self, snapper: Snapper, accuracy: float) -> None:
        self._snapper, self._accuracy = snapper, accuracy
        self._tree, self._line_of = _split_curved_lines(snapper.spatial_index.edges.tree)
        self.nbytes = 5 * self._tree.lines.nbytes

    def copy_grades(self) -> Int32s:
        """Return an array for one thread to pass to `build_trace`, which writes to it."""
        return self._snapper.grades[self._line_of[:-1]]

    def build_trace(
        self,
        points: Floats,
        accuracy: float | None,
        radius: float,
        grades: Int32s,
        checkpoint: Callable[[], None],
    ) -> tuple[Indices, Floats, Trace]:
        """Return the indices of the points that are kept, their snaps, and the `Trace`.

        Raises:
            UnknownNode: No point is near an edge.
        """
        tree = self._tree
        space, noise = in_space(points[:, :2], bool(tree.sphere)), accuracy or self._accuracy
        # On a plane, the edge lengths say little about the noise.
        if accuracy is None and not tree.sphere:
            distances = np.empty(len(points))
            for begin in range(0, len(points), POINTS_PER_CHECKPOINT):
                checkpoint()
                chunk = slice(begin, begin + POINTS_PER_CHECKPOINT)
                distances[chunk] = self._snapper.measure_distances(points[chunk], 5 * noise)
            noise = max(distances.max(initial=0, where=distances < math.inf) / 2, noise / 10)
            noise = min(noise, self._accuracy) if distances.min() < math.inf else self._accuracy
        noise, slot_count = max(noise, MIN_NOISE), LINES_PER_POINT * len(points)
        line_buffer, snap_buffer = np.empty(slot_count, np.int32), np.empty((slot_count, 4))
        for may_grow in (accuracy is None, False):
            kept = np.empty(len(points), np.intp)
            kept = kept[: thin_points(space.ravel(), 2.5 * noise, kept)]
            search_radius = min(5 * noise, radius)
            lines = line_buffer[: LINES_PER_POINT * len(kept)]
            snaps = snap_buffer[: LINES_PER_POINT * len(kept)]
            for begin in range(0, len(kept), POINTS_PER_CHECKPOINT):
                checkpoint()
                coordinates = points[kept[begin : begin + POINTS_PER_CHECKPOINT], :2].ravel()
                chunk = slice(
                    LINES_PER_POINT * begin, LINES_PER_POINT * (begin + POINTS_PER_CHECKPOINT)
                )
                find_near_lines(
                    tree, grades, coordinates, search_radius, lines[chunk], snaps[chunk].ravel()
                )
                lines[chunk] = self._line_of[lines[chunk]]
            observed_noise = 1.5 * compute_median(snaps[::LINES_PER_POINT, 3])
            if not (may_grow and len(kept) > 4 and 1.5 * noise < observed_noise < math.inf):
                break
            noise = min(observed_noise, 3 * noise)
        if lines.max() < 0:
            first = too_far(row_to_point(points[0]), search_radius, self._snapper.measure_distance)
            limit = "five times the accuracy" if search_radius < radius else "the radius"
            raise UnknownNode(f"no fix is within {limit} of an edge: {first}")

        space = space[kept]
        gaps = np.linalg.norm(space[1:] - space[:-1], axis=1)
        spacing, penalties = compute_median(gaps), np.full(len(kept), OUTLIER_PENALTY)
        around = gaps[1:] + gaps[:-1]
        detours = around - np.linalg.norm(space[2:] - space[:-2], axis=1)
        penalties[1:-1][(around > 2.4 * spacing + 3 * noise) & (detours > 5 * noise)] = (
            SPIKE_PENALTY
        )
        slots = lines, snaps.ravel()
        length_scale = max(3 * noise, spacing / 3)
        return (
            kept,
            snaps,
            Trace(*slots, space.ravel(), penalties, noise, spacing, length_scale, BEAM),
        )


def _split_curved_lines(tree: Tree) -> tuple[SegmentTree, Int32s]:
    """Begin a new line after each quarter turn, since a hairpin passes a point twice.

    Also returns the original line of each piece, followed by -1.
    """
    order = tree.segments.argsort()
    vertices, begins, lines = tree.vertices.reshape(-1, 3), tree.segments[order], tree.lines[order]
    steps = vertices[begins + 1] - vertices[begins]
    steps /= np.linalg.norm(steps, axis=1, keepdims=True).clip(1e-300)
    angles = np.arccos(np.einsum("ij,ij->i", steps[1:], steps[:-1]).clip(-1, 1))
    is_new = np.ones(len(lines), bool)
    is_new[1:] = (np.diff(angles.cumsum() // (math.pi / 2), prepend=0) > 0) | (np.diff(lines) > 0)
    pieces = np.empty(len(lines), np.int32)
    pieces[order] = is_new.cumsum() - 1
    return SegmentTree(*tree)._replace(lines=pieces), np.append(lines[is_new], np.int32(-1))


def compute_median(values: Floats) -> float:
    """Return the upper median. On a few values, `np.median` takes many times as long."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def row_to_point(row: Floats) -> Point:
    return Point.at(row.item(0), row.item(1), bool(row[2]))
