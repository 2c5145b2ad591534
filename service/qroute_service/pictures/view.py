"""The part of a graph's geometry that a map shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qroute.graph.geometry import Geometry
from qroute.graph.labels import Indices
from qroute.graph.points import EARTH_RADIUS, Coordinates
from qroute.graph.shapes import Shapes
from qroute_service.drawing import layout

MIN_METRES = 400
MARGIN = 1.35


@dataclass(frozen=True)
class View:
    """A rectangle in flat coordinates, which on the globe are metres."""

    origin: tuple[float, float] | None
    """The longitude and latitude where the globe is flattened, or None on a plane."""
    low: Coordinates
    high: Coordinates

    @classmethod
    def around(cls, points: Coordinates, geometry: Geometry) -> Self:
        """These points with room round them, in a frame that is neither tall nor thin."""
        origin = layout.middle(points) if geometry.on_globe else None
        flat = layout.flattened(points, *origin) if origin else points
        least: float = MIN_METRES
        if not origin:
            spans = np.nanmax(geometry.positions, axis=0) - np.nanmin(geometry.positions, axis=0)
            least = 5 * spans.max() / np.sqrt(max(len(geometry.positions), 25)) or 1
        width, height = np.maximum(np.ptp(flat, axis=0) * MARGIN, least)
        half = np.array([max(width, height), max(height, width / 1.6)]) / 2
        centre = (flat.min(axis=0) + flat.max(axis=0)) / 2
        return cls(origin, centre - half, centre + half)

    @property
    def size(self) -> Coordinates:
        return self.high - self.low

    def flat(self, points: Coordinates) -> Coordinates:
        return layout.flattened(points, *self.origin) if self.origin else points

    def holds(self, flat: Coordinates) -> Indices:
        return np.flatnonzero(((self.low <= flat) & (flat <= self.high)).all(axis=1))

    def lines(self, shapes: Shapes) -> tuple[Shapes, Indices]:
        """Those of these lines that may show, made flat, and their numbers."""
        flat = Shapes(shapes.first, self.flat(shapes.points))
        low = np.minimum.reduceat(flat.points, flat.first[:-1])
        high = np.maximum.reduceat(flat.points, flat.first[:-1])
        shows = ((low <= self.high) & (high >= self.low)).all(axis=1)
        if self.origin:
            # One that crosses the far side of the globe would be drawn right across the map.
            half_way = np.pi * EARTH_RADIUS * np.cos(np.radians(self.origin[1]))
            shows &= high[:, 0] - low[:, 0] <= half_way
        return flat.take(shown := np.flatnonzero(shows)), shown
