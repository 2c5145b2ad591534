"""Converts coordinates to longitude and latitude, from the system that a source declares."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, quoted
from qroute.graph.points import LARGEST_COORDINATE, Coordinates

WGS84 = "EPSG:4326"

_WGS84 = re.compile(
    r"(\+init=|urn:ogc:def:crs:)?(epsg:+4326|ogc:(1\.3)?:?crs84)|\{'init': 'epsg:4326'\}", re.I
)
# PROJ opens the files that a definition names. JSON could hide a name in escapes.
_NAMES_A_FILE = re.compile(
    r"""init\s*=(?!epsg:\d+(\s|$))|grids\s*=(?!@null([\s"]|$))|(file|model)\s*=
    |PARAMETERFILE|PROJ4_GRIDS|\{""",
    re.I | re.X,
)


class Located(NamedTuple):
    points: Coordinates
    on_globe: bool
    unit: float = 1.0
    """The metres in one unit of a plane, where that is declared."""

    @property
    def valid(self) -> NDArray[np.bool_]:
        """Which of the points could be positions."""
        largest = (180, 90) if self.on_globe else LARGEST_COORDINATE
        return np.asarray((np.abs(self.points) <= largest).all(axis=1))


def located(points: Coordinates, crs: Any) -> Located:
    """The points on the globe; or as they are, on a plane, if `crs` is None or a local system.

    `crs` is a code, WKT, a PROJ string or pyproj's `CRS`. It is never fetched from anywhere.

    Raises:
        InvalidGraph: The system is unknown, or cannot be converted.
    """
    if crs is None:
        return Located(points, on_globe=False)
    text = crs.to_wkt() if hasattr(crs, "to_wkt") else str(crs).strip()
    text = f"EPSG:{text}" if text.isdecimal() else text
    if _WGS84.fullmatch(text):
        return Located(points, on_globe=True)
    if _NAMES_A_FILE.search(text):
        raise _unusable(text, "could refer to another file")

    import pyproj
    from pyproj.network import is_network_enabled, set_network_enabled  # type: ignore[attr-defined]

    was_online = is_network_enabled()
    set_network_enabled(False)
    try:
        system = pyproj.CRS(text.removeprefix("+init="))
        if system.is_engineering:  # GDAL gives an unknown unit as 0
            return Located(points, False, system.axis_info[0].unit_conversion_factor or 1.0)
        if not (system.is_geographic or system.is_projected):
            raise _unusable(text, "is not that of a map")
        transformer = pyproj.Transformer.from_crs(system, WGS84, always_xy=True)
        return Located(np.column_stack(transformer.transform(*points.T)), on_globe=True)
    except pyproj.exceptions.ProjError, UnicodeError:
        raise _unusable(text, "is unknown, or cannot be converted to degrees") from None
    finally:
        set_network_enabled(was_online)


def _unusable(text: str, fault: str) -> InvalidGraph:
    return InvalidGraph(
        f"the coordinate system {quoted(text)} {fault}; declare one with an EPSG code"
    )
