"""Many lines of points, held in two arrays."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates, step_lengths

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


def offsets(counts: ArrayLike) -> NDArray[np.int64]:
    """Where each of these runs begins, laid end to end, and where the last ends."""
    counts = np.asarray(counts, np.int64)
    first = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=first[1:])
    return first


def ranges(begins: Indices, counts: Indices) -> Indices:
    """`range(begin, begin + count)` for each, end to end."""
    first = offsets(counts)
    places: Indices = (begins - first[:-1]).repeat(counts) + np.arange(first[-1])
    return places


class Shapes(NamedTuple):
    first: NDArray[np.int64]
    """Line i is `points[first[i] : first[i + 1]]`, and may be empty."""
    points: Coordinates

    @classmethod
    def of(cls, lines: Iterable[Any]) -> Shapes:
        """Each line is rows that begin with x and y, or None."""
        rows = [np.asarray(() if line is None else line, np.float64) for line in lines]
        filled = [row[:, :2] for row in rows if len(row)]
        return cls(offsets(list(map(len, rows))), np.concatenate([np.empty((0, 2)), *filled]))

    @classmethod
    def empty(cls, count: int) -> Shapes:
        return cls(np.zeros(count + 1, np.int64), np.empty((0, 2)))

    @classmethod
    def straight(cls, positions: Coordinates, tails: Indices, heads: Indices) -> Shapes:
        ends = np.empty(2 * len(tails), np.intp)
        ends[::2], ends[1::2] = tails, heads
        return cls(np.arange(0, len(ends) + 1, 2), positions.take(ends, axis=0))

    @property
    def counts(self) -> NDArray[np.int64]:
        return self.first[1:] - self.first[:-1]

    @property
    def owners(self) -> Indices:
        """The line of each point."""
        return np.arange(len(self.first) - 1).repeat(self.counts)

    def take(self, lines: Indices, backward: NDArray[np.bool_] | None = None) -> Shapes:
        """These lines, of which some may be turned round. Line -1 is empty."""
        begins, ends = self.first.take(lines), self.first.take(lines + 1)
        counts = np.maximum(ends - begins, 0)
        first = offsets(counts)
        places = (begins - first[:-1]).repeat(counts) + np.arange(first[-1])
        if backward is not None:
            mirrored = (begins + ends - 1).repeat(counts) - places
            places = np.where(backward.repeat(counts), mirrored, places)
        return Shapes(first, self.points.take(places, axis=0))

    def bent(self, bends: Shapes) -> Shapes:
        """These lines, which have two points each, with more points between those."""
        first, counts = self.first + bends.first, bends.counts
        # A pair of floats moves several times sooner as one complex number.
        points, ends = np.empty(first[-1], np.complex128), self.points.view(np.complex128)[:, 0]
        points[first[:-1]], points[first[1:] - 1] = ends[::2], ends[1::2]
        inner = (self.first[:-1] + 1).repeat(counts) + np.arange(len(bends.points))
        points[inner] = bends.points.view(np.complex128)[:, 0]
        return Shapes(first, points.view(np.float64).reshape(-1, 2))

    def without_ends(self, begins: Coordinates, ends: Coordinates) -> Shapes:
        """Each line without a first or last point that is the one given for it."""
        lines, kept = np.flatnonzero(self.counts), np.ones(len(self.points), bool)
        for places, own in ((self.first[lines], begins), (self.first[lines + 1] - 1, ends)):
            kept[places] &= (self.points[places] != own[lines]).any(axis=1)
        return Shapes(offsets(kept)[self.first], self.points[kept])

    def lengths(self, on_globe: bool) -> NDArray[np.float64]:
        """Of each line: in metres on the globe."""
        owners, steps = self.owners, step_lengths(self.points, on_globe)
        steps[owners[1:] != owners[:-1]] = 0
        return np.bincount(owners[1:], steps, len(self.first) - 1).astype(np.float64)

    def fingerprints(self) -> NDArray[np.uint64]:
        """A number for each line, which only equal lines share."""
        mixed = ranges(np.ones_like(self.counts), self.counts).astype(np.uint64)
        for column, mixer in zip((*self.points.view(np.uint64).T, 0), _MIXERS, strict=True):
            mixed = (mixed ^ column) * mixer
            mixed ^= mixed >> np.uint64(29)
        sums = np.concatenate([np.zeros(1, np.uint64), mixed.cumsum()])
        return np.diff(sums[self.first])

    def cut(self, begins: NDArray[Any], ends: NDArray[Any], on_globe: bool) -> Shapes:
        """The part of each line between two shares of its length."""
        parts = np.flatnonzero((begins > 0) | (ends < 1))
        cut = Shapes.of(
            _part(self.points[self.first[i] : self.first[i + 1]], begins[i], ends[i], on_globe)
            for i in parts.tolist()
        )
        lines = np.arange(len(begins))
        lines[parts] = len(lines) + np.arange(len(parts))
        first = np.r_[self.first, self.first[-1] + cut.first[1:]]
        return Shapes(first, np.concatenate([self.points, cut.points])).take(lines)


def _part(points: Coordinates, begin: float, end: float, on_globe: bool) -> Coordinates:
    run = np.append(0.0, step_lengths(points, on_globe).cumsum())
    x, y, cuts = points[:, 0], points[:, 1], np.array([begin, end]) * run[-1]
    x = np.interp(cuts, run, np.unwrap(x, period=360) if on_globe else x)
    x = np.where(on_globe & (np.abs(x) > 180), x - np.copysign(360, x), x)
    first, last = np.column_stack([x, np.interp(cuts, run, y)])
    return np.vstack([first, points[(cuts[0] < run) & (run < cuts[1])], last])
