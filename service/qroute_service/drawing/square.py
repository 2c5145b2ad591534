"""Puts a graph's coordinates on the unit square, which tiles divide. Its y runs down."""

import math
from typing import NamedTuple, Self

import numpy as np

from qroute.graph.points import Coordinates
from qroute_service.drawing import layout

POLE = math.degrees(math.atan(math.sinh(math.pi)))
"""The latitude at which Web Mercator ends."""


class Square(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    meridian: float | None = None
    """On the globe, which is in Web Mercator. Longitudes go past 180 to stay near this one."""

    @classmethod
    def of_globe(cls, points: Coordinates) -> Self:
        return cls(-180, POLE, 180, -POLE, layout.middle(points)[0])

    @classmethod
    def of_plane(cls, points: Coordinates, *, is_y_down: bool) -> Self:
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        x, y = ((low + high) / 2).tolist()
        half = 0.5 * float((high - low).max()) + is_y_down or max(abs(x), abs(y), 1)
        down = half if is_y_down else -half
        return cls(x - half, y - down, x + half, y + down)

    def placed(self, points: Coordinates) -> Coordinates:
        x, y = points.T
        if self.meridian is None:
            down = (y - self.top) / (self.bottom - self.top)
        else:
            x = x + 360 * np.round((self.meridian - x) / 360)
            down = 0.5 - np.arcsinh(np.tan(np.radians(y.clip(-POLE, POLE)))) / math.tau
        return np.column_stack([(x - self.left) / (self.right - self.left), down])

    def position(self, place: Coordinates) -> tuple[float, float]:
        """The inverse of `placed`, for one place."""
        across, down = place.tolist()
        x = self.left + across * (self.right - self.left)
        if self.meridian is None:
            return x, self.top + down * (self.bottom - self.top)
        return (x + 180) % 360 - 180, math.degrees(math.atan(math.sinh((0.5 - down) * math.tau)))
