"""Points as people type them: `geo:LAT,LON`, by RFC 5870, and `xy:X,Y` on a plane."""

import re

import numpy as np

from qroute import InvalidRequest, Point
from qroute.errors import quoted
from qroute.graph.labels import spelled
from qroute.graph.points import Waypoint

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
_SCHEME = re.compile(r"\s*(geo|xy):", re.I)
# Phones add a zoom, as in `?z=17`. With `?q=` the place is elsewhere, so that is refused.
_GEO = re.compile(rf"\s*geo:{_NUMBER},{_NUMBER}(?:,{_NUMBER})?(;[^?]*)?(?:\?z=[\d.]+\s*)?", re.I)
_XY = re.compile(rf"\s*xy:{_NUMBER},{_NUMBER}", re.I)
_BARE = re.compile(rf"\s*[(\[]?{_NUMBER}[,; ]{_NUMBER}[)\]]?\s*", re.I)


def is_point_text(text: str) -> bool:
    """Whether it is meant as a point, well formed or not."""
    return bool(_SCHEME.match(text))


def parse_point(text: str) -> Point:
    """An altitude and an uncertainty are passed over. Raises `InvalidRequest`."""
    plain = text.replace("\N{MINUS SIGN}", "-")
    try:
        if match := _XY.fullmatch(plain):
            return Point(x=float(match[1]), y=float(match[2]))
        if not (match := _GEO.fullmatch(plain)) or re.search(r";\s*[-+\d]", match[4] or ""):
            raise InvalidRequest(
                "write geo:LAT,LON in decimal degrees, as in geo:43.73,7.42, or xy:X,Y on a plane"
            )
        for crs in re.findall(r";\s*crs\s*=([^;]*)", match[4] or "", re.I):
            if crs.strip().lower() != "wgs84":
                raise InvalidRequest(f"its crs is {quoted(crs)}, and only wgs84 is known")
        return Point(lat=float(match[1]), lon=float(match[2]))
    except InvalidRequest as error:
        raise InvalidRequest(f"{quoted(text)} is not a point: {error}") from None


def with_scheme(text: str, on_globe: bool) -> str | None:
    """How to write two bare numbers as a point, if that is what the text is."""
    match = _BARE.fullmatch(text)
    return f"{'geo' if on_globe else 'xy'}:{match[1]},{match[2]}" if match else None


def spelled_stop(stop: Waypoint) -> str:
    """A node as it prints, or text that `parse_point` reads back as the same point."""
    if not isinstance(stop, Point):
        return spelled(stop)
    x, y = (np.format_float_positional(value, trim="-") for value in (stop.x, stop.y))
    return f"geo:{y},{x}" if stop.on_globe else f"xy:{x},{y}"
