"""Reads `/{service}/v1/{profile}/{coordinates}[.json]?{options}`."""

import itertools
import re
from typing import NamedTuple
from urllib.parse import unquote

from qroute import Point
from qroute.errors import quoted
from qroute_service.http.osrm.errors import Refusal, unsupported

_NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_PAIR = rf"{_NUMBER},{_NUMBER}"
# A polyline may hold a bare question mark, so the path and the query are read as one.
_REST = re.compile(
    rf"(?:({_PAIR}(?:;{_PAIR})*+)|polyline(6?)\(([?-~]+)\))(?:\.?(json|flatbuffers))?(?:\?(.*))?",
    re.ASCII | re.DOTALL,
)
_CHUNKS = re.compile(r"[_-~]{0,6}[?-^]")


class Url(NamedTuple):
    service: str
    graph: str
    points: list[Point]
    options: str


def read_url(path: bytes, query: bytes) -> Url:
    """Both are as they were sent. Raises `Refusal` or `InvalidRequest`."""
    parts = (path + b"?" + query).decode(errors="replace").split("/", 4)
    if len(parts) < 5 or not parts[3]:
        raise Refusal("InvalidUrl", "the URL is /{service}/v1/{graph}/{coordinates}")
    _, service, version, graph, rest = parts
    if version != "v1":
        raise Refusal("InvalidVersion", f"the version is v1, not {quoted(version)}")
    if not (found := _REST.fullmatch(rest := unquote(rest))):
        forms = "longitude,latitude;longitude,latitude or polyline(...) or polyline6(...)"
        raise Refusal("InvalidQuery", f"coordinates are {forms}, not {quoted(rest.rstrip('?'))}")
    listed, is_fine, polyline, suffix, options = found.groups()
    if suffix == "flatbuffers":
        raise unsupported("the format flatbuffers")
    if listed:
        values = list(map(float, listed.replace(";", ",").split(",")))
        lons, lats = values[::2], values[1::2]
    else:
        lons, lats = _decoded(polyline, 1e6 if is_fine else 1e5)
    return Url(service, unquote(graph), _points(lons, lats), (options or "").removesuffix("?"))


def _decoded(polyline: str, scale: float) -> tuple[list[float], list[float]]:
    chunks, changes = _CHUNKS.findall(polyline), []
    if len(chunks) % 2 or sum(map(len, chunks)) < len(polyline):
        raise Refusal("InvalidQuery", f"the polyline {quoted(polyline)} is malformed")
    for chunk in chunks:
        bits = 0
        for letter in reversed(chunk):
            bits = bits << 5 | (ord(letter) - 63) & 31
        changes.append(~(bits >> 1) if bits & 1 else bits >> 1)
    lats, lons = ([n / scale for n in itertools.accumulate(changes[at::2])] for at in (0, 1))
    return lons, lats


def _points(lons: list[float], lats: list[float]) -> list[Point]:
    if max(map(abs, lons)) <= 180 and max(map(abs, lats)) <= 90:
        return list(map(Point.at, lons, lats, itertools.repeat(True)))
    return [Point(lon=lon, lat=lat) for lon, lat in zip(lons, lats, strict=True)]  # to say which
