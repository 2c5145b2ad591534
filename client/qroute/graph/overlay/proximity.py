"""Finds the points and polylines of two maps that nearly coincide, with a uniform grid."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qroute.graph.labels import Indices
from qroute.graph.points import in_space
from qroute.graph.shapes import Shapes, offsets, ranges

type Floats = NDArray[np.float64]

MAX_BATCH_PAIRS = 500_000
"""Candidate pairs that are held in memory at once."""
MAX_CELL_POINTS = 500
"""A cell with more matches nothing, so that a heap of coincident points takes linear time."""
MIN_COSINE = 0.9
"""Of the angle between two segments of the same street."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def hash_rows(*columns: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row of the integer `columns`."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = (hashes + column.astype(np.uint64) + np.uint64(1)) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def find_near_pairs(old: Floats, new: Floats, radius: float) -> Iterator[tuple[Indices, Indices]]:
    """Yield batches of index pairs into the 3D points `old` and `new`, at most `radius` apart."""

    def get_cells(points: Floats) -> NDArray[np.int64]:
        return np.floor((points / (2 * radius)).clip(-(2**62), 2**62)).astype(np.int64)

    new_keys, first_cells = hash_rows(*get_cells(new).T), get_cells(old - radius)
    new_order = new_keys.argsort()
    new_keys = new_keys[new_order]
    # A sphere of `radius` lies within two cells on each axis.
    for offset in itertools.product((0, 1), repeat=3):
        old_keys = hash_rows(*(first_cells + offset).T)
        begins = new_keys.searchsorted(old_keys)
        counts = new_keys.searchsorted(old_keys, "right") - begins
        counts[counts > MAX_CELL_POINTS] = 0
        batch_numbers = counts.cumsum() // MAX_BATCH_PAIRS
        for batch in np.split(np.arange(len(old)), np.flatnonzero(np.diff(batch_numbers)) + 1):
            old_indices = batch.repeat(counts[batch])
            new_indices = new_order[ranges(begins[batch], counts[batch])]
            is_near = _measure_norms(old[old_indices] - new[new_indices]) <= radius
            yield old_indices[is_near], new_indices[is_near]


def match_points(old: Floats, new: Floats, tolerance: float) -> tuple[Indices, Indices]:
    """Return the index pairs within `tolerance` that are each other's only nearest point."""
    batches = find_near_pairs(old, new, tolerance)
    old_indices, new_indices = map(np.concatenate, zip(*batches, strict=True))
    distances = _measure_norms(old[old_indices] - new[new_indices])
    is_nearest = distances <= _get_pair_minima(distances, old_indices, new_indices)
    old_indices, new_indices = old_indices[is_nearest], new_indices[is_nearest]
    is_unique = np.bincount(old_indices)[old_indices] * np.bincount(new_indices)[new_indices] == 1
    return old_indices[is_unique], new_indices[is_unique]


class Overlaps(NamedTuple):
    """A row for each pair of an old and a new polyline that run along each other."""

    old: Indices
    new: Indices
    old_fractions: Floats
    """The length that they share, over that of the old polyline."""
    new_fractions: Floats

    def take_rows(self, rows: Indices | NDArray[np.bool_]) -> Overlaps:
        return Overlaps._make(column[rows] for column in self)


class _Segments(NamedTuple):
    starts: Floats
    vectors: Floats
    polylines: Indices

    @classmethod
    def from_shapes(cls, shapes: Shapes, is_geographic: bool) -> Self:
        points, owners = in_space(shapes.points, is_geographic), shapes.owners
        vectors = np.diff(points, axis=0)
        kept = np.flatnonzero((owners[1:] == owners[:-1]) & (_measure_norms(vectors) > 0))
        return cls(points[kept], vectors[kept], owners[kept])

    def subdivide_segments(self, max_length: float) -> _Segments:
        counts = np.ceil(_measure_norms(self.vectors) / max_length).astype(np.int64)
        parents = np.arange(len(counts)).repeat(counts)
        steps = np.arange(len(parents)) - offsets(counts)[parents]
        vectors = (self.vectors / counts[:, None])[parents]
        starts = self.starts[parents] + steps[:, None] * vectors
        return _Segments(starts, vectors, self.polylines[parents])

    def sum_lengths(self) -> Floats:
        """Return the length of each polyline."""
        return np.bincount(self.polylines, _measure_norms(self.vectors)).astype(np.float64)


def find_overlaps(old: Shapes, new: Shapes, is_geographic: bool, tolerance: float) -> Overlaps:
    """Pair polylines that share at least half of the shorter one, in the same direction.

    A segment pairs only with its nearest counterparts within `tolerance`, so a parallel street
    does not take its neighbour's place.
    """
    old_segments, new_segments = (_Segments.from_shapes(s, is_geographic) for s in (old, new))
    if not (len(old_segments.starts) and len(new_segments.starts)):
        return Overlaps(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0))
    lengths = _measure_norms(np.r_[old_segments.vectors, new_segments.vectors])
    max_length = max(np.median(lengths), lengths.mean() / 4)  # at most five times the segments
    old_segments, new_segments = (
        s.subdivide_segments(max_length) for s in (old_segments, new_segments)
    )

    old_centers, new_centers = (s.starts + s.vectors / 2 for s in (old_segments, new_segments))
    batches = (
        _measure_overlaps(old_segments, new_segments, *pairs, tolerance)
        for pairs in find_near_pairs(old_centers, new_centers, max_length + tolerance)
    )
    old_indices, new_indices, shared, distances = map(np.concatenate, zip(*batches, strict=True))
    minima = _get_pair_minima(distances, old_indices, new_indices)
    is_nearest = distances <= 2 * minima + tolerance / 5

    keys = old_segments.polylines[old_indices] << 32 | new_segments.polylines[new_indices]
    keys, groups = np.unique(keys[is_nearest], return_inverse=True)
    shared = np.bincount(groups, shared[is_nearest])
    old_polylines, new_polylines = keys >> 32, keys & 0xFFFFFFFF
    old_fractions = (shared / old_segments.sum_lengths()[old_polylines]).clip(max=1)
    new_fractions = (shared / new_segments.sum_lengths()[new_polylines]).clip(max=1)
    overlaps = Overlaps(old_polylines, new_polylines, old_fractions, new_fractions)
    return overlaps.take_rows(np.maximum(old_fractions, new_fractions) >= 0.5)


def _measure_overlaps(
    old: _Segments, new: _Segments, old_indices: Indices, new_indices: Indices, tolerance: float
) -> tuple[Indices, Indices, Floats, Floats]:
    """Return the segment pairs that overlap, with their shared length and lateral distance."""
    old_lengths, new_vectors = _measure_norms(old.vectors[old_indices]), new.vectors[new_indices]
    directions = old.vectors[old_indices] / old_lengths[:, None]
    displacements = new.starts[new_indices] - old.starts[old_indices]
    begins, spans = np.vecdot(displacements, directions), np.vecdot(new_vectors, directions)
    lows, highs = begins.clip(min=0), np.minimum(begins + spans, old_lengths)
    shared, centers = highs - lows, (lows + highs) / 2
    with np.errstate(all="ignore"):
        displacements += new_vectors * ((centers - begins) / spans)[:, None]
        distances = _measure_norms(displacements - directions * centers[:, None])
    kept = (
        (spans >= MIN_COSINE * _measure_norms(new_vectors))
        & (shared > 0.01 * np.minimum(old_lengths, spans))
        & (distances <= tolerance)
    )
    return old_indices[kept], new_indices[kept], shared[kept], distances[kept]


def _get_pair_minima(distances: Floats, old_indices: Indices, new_indices: Indices) -> Floats:
    """Return, for each pair, the least distance among the pairs that share a member with it."""
    pair_minima = distances
    for indices in (old_indices, new_indices):
        minima = np.full(indices.max(initial=0) + 1, np.inf)
        np.minimum.at(minima, indices, distances)
        pair_minima = np.minimum(pair_minima, minima[indices])
    return pair_minima


def _measure_norms(vectors: Floats) -> Floats:
    norms: Floats = np.sqrt(np.vecdot(vectors, vectors))
    return norms
