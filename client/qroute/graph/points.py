"""Points on the globe or on a plane, and the distances between them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidRequest, quoted
from qroute.graph.labels import Label, as_label

EARTH_RADIUS = 6_371_008.8
"""In metres. The globe is taken for a sphere, which is within 0.6% of any true distance."""
LARGEST_COORDINATE = 1e100
DEFAULT_RADIUS = 1000.0
"""How far a point may be from an edge: in metres, or in the units of a plane."""

type Coordinates = NDArray[np.float64]
"""A row for each point: (x, y), or (longitude, latitude)."""


class GlobePoint(TypedDict):
    lat: float
    lon: float


class PlanePoint(TypedDict):
    x: float
    y: float


type JsonPoint = GlobePoint | PlanePoint


class Point:
    """`Point(lat=, lon=)` in degrees, or `Point(x=, y=)` on a plane. Immutable.

    On the globe, `x` is the longitude and `y` the latitude. On a plane, `lat` and `lon` are None.
    """

    __slots__ = ("_values",)
    _values: tuple[float, float, bool]

    def __init__(
        self,
        *,
        lat: float | None = None,
        lon: float | None = None,
        x: float | None = None,
        y: float | None = None,
    ) -> None:
        if x is None and y is None:
            self._values = _checked("lon", lon, 180), _checked("lat", lat, 90), True
        elif lat is None and lon is None:
            limit = LARGEST_COORDINATE
            self._values = _checked("x", x, limit), _checked("y", y, limit), False
        else:
            raise InvalidRequest("a point has lat and lon, or x and y, but not both")

    @classmethod
    def at(cls, x: float, y: float, on_globe: bool) -> Point:
        """From coordinates that need no check."""
        point = cls.__new__(cls)
        point._values = x, y, on_globe
        return point

    @property
    def x(self) -> float:
        return self._values[0]

    @property
    def y(self) -> float:
        return self._values[1]

    @property
    def on_globe(self) -> bool:
        return self._values[2]

    @property
    def lon(self) -> float | None:
        return self.x if self.on_globe else None

    @property
    def lat(self) -> float | None:
        return self.y if self.on_globe else None

    def to_dict(self) -> JsonPoint:
        x, y, on_globe = self._values
        return {"lat": y, "lon": x} if on_globe else {"x": x, "y": y}

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return {"type": "Point", "coordinates": [self.x, self.y]}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Point) and self._values == other._values

    def __hash__(self) -> int:
        return hash(self._values)

    def __repr__(self) -> str:
        return f"Point({', '.join(f'{name}={value}' for name, value in self.to_dict().items())})"


type Waypoint = Label | Point
"""A location that a route starts at, passes through or ends at."""


def _checked(name: str, value: Any, limit: float) -> float:
    is_number = type(value) is float or isinstance(value, Real | Decimal)
    if not is_number or type(value) is bool:
        fault = "missing" if value is None else f"{quoted(value)}, not a number"
        raise InvalidRequest(f"the {name} of a point is {fault}")
    if value != value or not -limit <= value <= limit:
        hint = "; are lat and lon swapped?" if name == "lat" and abs(value) <= 180 else ""
        raise InvalidRequest(
            f"the {name} of a point is {quoted(value)}, outside {-limit:g} to {limit:g}{hint}"
        )
    return float(value) + 0.0  # or -0.0 would make another job


def is_point(value: object) -> bool:
    """Whether it is meant as one. The only other object in JSON is a wide integer."""
    return type(value) is Point or (type(value) is dict and "integer" not in value)


def as_point(value: object) -> Point:
    """A `Point`, also from its JSON; or `InvalidRequest`."""
    if type(value) is Point:
        return value
    if not isinstance(value, Mapping) or value.keys() not in ({"lat", "lon"}, {"x", "y"}):
        raise InvalidRequest(f"{quoted(value)} is not a point, which has lat and lon, or x and y")
    return Point(**value)


def as_stop(value: object) -> Waypoint:
    """A point or a label. A bad point is `InvalidRequest`, and anything else `ValueError`."""
    if type(value) is Point or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    return as_point(value) if is_point(value) else as_label(value)


def rows_of(points: Sequence[Point]) -> NDArray[np.float64]:
    """For each point its x, its y, and 1 if it is on the globe."""
    values = itertools.chain.from_iterable([point._values for point in points])
    return np.fromiter(values, np.float64, 3 * len(points)).reshape(-1, 3)


def in_space(points: Coordinates, on_globe: bool) -> NDArray[np.float64]:
    """An (x, y, z) for each point. There the globe has neither a date line nor poles."""
    space = np.zeros((len(points), 3))
    if not on_globe:
        space[:, :2] = points
        return space
    lon, lat = np.radians(points).T
    ring = EARTH_RADIUS * np.cos(lat)
    space[:, 0], space[:, 1] = ring * np.cos(lon), ring * np.sin(lon)
    space[:, 2] = EARTH_RADIUS * np.sin(lat)
    return space


def step_lengths(points: Coordinates, on_globe: bool) -> NDArray[np.float64]:
    """The distance from each point to the next: in metres on the globe."""
    steps = points[1:] - points[:-1]
    if not on_globe:
        return np.hypot(steps[:, 0], steps[:, 1])
    squares, rings = np.sin(steps * (math.pi / 360)) ** 2, np.cos(np.radians(points[:, 1]))
    haversines = squares[:, 1] + rings[1:] * rings[:-1] * squares[:, 0]
    lengths: NDArray[np.float64] = 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversines, 1)))
    return lengths
