"""Straight pieces of lines on the unit square, boxed so that a tile reads only its own."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes
from qroute.graph.spatial import along_a_curve
from qroute_service.drawing.square import Square

BLOCK = 256


class Segments(NamedTuple):
    ends: NDArray[np.complex128]
    """Where each begins and ends, as x + iy. For a lone point, those are the same."""
    owners: Indices
    """The line of each."""
    low: Coordinates
    high: Coordinates
    """The corners of each block."""

    @classmethod
    def between(cls, tails: Coordinates, heads: Coordinates, owners: Indices) -> Self:
        known = np.flatnonzero(~np.isnan(tails[:, 0] + heads[:, 0]))
        order = known[along_a_curve(tails[known], bits=10)]
        ends = np.hstack([tails[order], heads[order]])
        corners, firsts = ends.reshape(-1, 2), np.arange(0, 2 * len(ends), 2 * BLOCK)
        low, high = np.minimum.reduceat(corners, firsts), np.maximum.reduceat(corners, firsts)
        return cls(ends.view(np.complex128), owners[order].astype(np.int32), low, high)

    @classmethod
    def of_lines(cls, shapes: Shapes, square: Square) -> Self:
        points, owners = square.placed(shapes.points), shapes.owners
        first = np.flatnonzero(owners[1:] == owners[:-1])
        return cls.between(points[first], points[first + 1], owners[first])

    @classmethod
    def of_points(cls, points: Coordinates, square: Square) -> Self:
        places = square.placed(points)
        return cls.between(places, places, np.arange(len(places)))

    @classmethod
    def of_cells(cls, cells: Coordinates, square: Square) -> Self:
        """A segment through the middle of each run of cells in a row, from side to side."""
        cells = cells[np.lexsort(cells.T)]
        is_first = (np.diff(cells, axis=0, prepend=np.nan) != (1, 0)).any(axis=1)
        half = np.array([0.5, 0])
        tails, heads = cells[is_first] - half, cells[np.roll(is_first, -1)] + half
        return cls.between(square.placed(tails), square.placed(heads), np.arange(len(tails)))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def inside(self, low: complex, high: complex) -> tuple[NDArray[np.complex128], Indices]:
        """The ends of what lies between these corners, and the owners."""
        meets = (self.low <= (high.real, high.imag)) & (self.high >= (low.real, low.imag))
        chosen = self._of_blocks(meets[:, 0] & meets[:, 1])
        ends = self.ends[chosen]
        tails, steps = ends[:, 0], ends[:, 1] - ends[:, 0]
        begin, end = np.zeros(len(ends)), np.ones(len(ends))
        for axis in (np.real, np.imag):
            step = np.where(axis(steps) == 0, 1e-30, axis(steps))
            a, b = axis(low - tails) / step, axis(high - tails) / step
            begin, end = np.maximum(begin, np.minimum(a, b)), np.minimum(end, np.maximum(a, b))
        cut = np.column_stack([tails + begin * steps, tails + end * steps])
        return cut[begin < end], self.owners[chosen[begin < end]]

    def nearest(self, place: Coordinates) -> int:
        """The segment that passes nearest. There must be one."""
        least = np.hypot(*np.maximum(np.maximum(self.low - place, place - self.high), 0).T)
        most = np.hypot(*np.maximum(place - self.low, self.high - place).T)
        chosen = self._of_blocks(least <= most.min())
        tails, heads = self.ends[chosen].T - complex(*place)
        steps = heads - tails
        shares = -(tails * steps.conj()).real / (np.abs(steps) ** 2 + 1e-300)
        return int(chosen[np.abs(tails + shares.clip(0, 1) * steps).argmin()])

    def _of_blocks(self, is_chosen: NDArray[np.bool_]) -> Indices:
        places = (BLOCK * np.flatnonzero(is_chosen)[:, None] + np.arange(BLOCK)).ravel()
        return places[places < len(self.ends)]
