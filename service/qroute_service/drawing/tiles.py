"""Cuts a tile from a layer, with no more detail than a screen shows at that zoom."""

from typing import Annotated, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from qroute.graph.labels import Indices
from qroute.graph.names import Texts
from qroute_service.drawing.segments import Segments

SIZE = 2048
MARGIN = 160
"""What lies this far outside is sent too, since a thick line or a cell reaches in."""
MAX_SEGMENTS = 50_000
MAX_LABELS = 80
LEAST_LABELLED = 50
MARK_SPACING = 32
_BITS = 12


class Strokes(TypedDict):
    level: int
    one_way: bool
    segments: Annotated[list[int], Field(description="x, y, x, y for each, end to end.")]


class StreetLabel(TypedDict):
    name: str
    segment: list[int]


class TileDocument(TypedDict):
    """Its coordinates run from 0 to `size`, from the top left corner."""

    size: int
    cell: Annotated[float, Field(description="If not 0, a segment is a row of cells this high.")]
    strokes: list[Strokes]
    marks: Annotated[list[int], Field(description="x, y for each.")]
    streets: list[StreetLabel]


class Tile(NamedTuple):
    z: int
    x: int
    y: int

    def cut(self, segments: Segments) -> tuple[NDArray[np.float64], Indices]:
        """In the tile's coordinates."""
        corner, margin, count = complex(self.x, self.y), MARGIN / SIZE * (1 + 1j), 2**self.z
        ends, owners = segments.inside(
            (corner - margin) / count, (corner + 1 + 1j + margin) / count
        )
        return ((ends * count - corner) * SIZE).view(np.float64), owners


class Layer(NamedTuple):
    """Its columns have an item for each line of its segments."""

    segments: Segments
    levels: Indices | None = None
    is_one_way: NDArray[np.bool_] | None = None
    streets: Texts | None = None
    marks: Segments | None = None
    cell: float = 0

    @property
    def nbytes(self) -> int:
        held = (self.segments, self.levels, self.is_one_way, self.streets and self.streets.codes)
        return sum(each.nbytes for each in (*held, self.marks) if each is not None)

    def tile(self, tile: Tile) -> TileDocument:
        ends, owners = tile.cut(self.segments)
        styles = np.zeros(len(owners), np.int64)
        if self.levels is not None:
            styles += 2 * self.levels[owners]
        if self.is_one_way is not None:
            styles += self.is_one_way[owners]
        return {
            "size": SIZE,
            "cell": self.cell * 2**tile.z * SIZE,
            "strokes": _strokes(ends, styles),
            "marks": _marks(tile.cut(self.marks)[0][:, :2]) if self.marks else [],
            "streets": _labels(ends, self.streets, owners) if self.streets else [],
        }


def _strokes(ends: NDArray[np.float64], styles: Indices) -> list[Strokes]:
    """Ends snap to a lattice, coarser until few enough segments are left. Lines stay whole."""
    for step in (1, 2, 4, 8):
        snapped = np.rint((ends + MARGIN) / step).astype(np.int64) * step
        tails, heads = (snapped[:, at] << _BITS | snapped[:, at + 1] for at in (0, 2))
        if np.count_nonzero(shows := tails != heads) <= MAX_SEGMENTS:
            break
    keys = np.sort((styles << 4 * _BITS | tails << 2 * _BITS | heads)[shows])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    keys = keys[:: len(keys) // (2 * MAX_SEGMENTS) + 1]  # a tangle of long edges is a blot anyway
    rows = (keys[:, None] >> _BITS * np.arange(3, -1, -1) & 2**_BITS - 1) - MARGIN
    styles = keys >> 4 * _BITS
    return [
        {
            "level": style // 2,
            "one_way": bool(style % 2),
            "segments": rows[styles == style].ravel().tolist(),
        }
        for style in np.unique(styles).tolist()
    ]


def _marks(points: NDArray[np.float64]) -> list[int]:
    """One of any that would hide each other."""
    boxes = (points // MARK_SPACING) @ (1, SIZE)
    kept = np.rint(points[np.unique(boxes, return_index=True)[1]])
    marks: list[int] = kept.astype(int).ravel().tolist()
    return marks


def _labels(ends: NDArray[np.float64], streets: Texts, owners: Indices) -> list[StreetLabel]:
    """For each street its longest segment, and the longest of those first."""
    lengths, codes = np.hypot(*(ends[:, 2:] - ends[:, :2]).T), streets.codes[owners]
    middles = np.abs(ends[:, :2] + ends[:, 2:] - SIZE).max(axis=1) / SIZE
    # One by the rim would leave no room for the name.
    scores = np.where(codes > 0, lengths * np.where(middles < 0.7, 1, 0.5), 0)
    order = np.flatnonzero(scores >= LEAST_LABELLED)
    order = order[(-scores[order]).argsort()]
    chosen = order[np.sort(np.unique(codes[order], return_index=True)[1])[:MAX_LABELS]]
    return [
        {"name": streets.distinct[code], "segment": segment}
        for code, segment in zip(
            codes[chosen].tolist(), np.rint(ends[chosen]).astype(int).tolist(), strict=True
        )
    ]
