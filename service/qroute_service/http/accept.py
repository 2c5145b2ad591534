"""Chooses between JSON and GeoJSON by a request's `Accept` header."""

import functools
import re
from typing import NamedTuple

from starlette.requests import Request

JSON = "application/json"
GEOJSON = "application/geo+json"
VARY = {"Vary": "Accept"}

_QUALITY = re.compile(r";\s*q\s*=\s*(\d+\.?\d*|\.\d+)", re.ASCII)


class Accept(NamedTuple):
    prefers_geojson: bool
    takes_json: bool


class _Rank(NamedTuple):
    """Of two types with one quality, that which is named wins, and then that which comes first."""

    quality: float = 0.0
    exactness: int = 0
    earliness: int = 0


def accept_of(request: Request) -> Accept:
    """A caller that takes neither type is sent JSON."""
    return _parsed(",".join(request.headers.getlist("accept")))


@functools.lru_cache(maxsize=32)
def _parsed(header: str) -> Accept:
    ranges = header.lower().split(",")
    json, geojson = _rank(JSON, ranges), _rank(GEOJSON, ranges)
    prefers_geojson = geojson.quality > 0 and geojson > json
    return Accept(prefers_geojson, takes_json=json.quality > 0 or not prefers_geojson)


def _rank(media_type: str, ranges: list[str]) -> _Rank:
    """By the most exact range that covers the type, as in RFC 9110."""
    names = [text.partition(";")[0].strip() for text in ranges]
    for exactness, name in ((2, media_type), (1, "application/*"), (0, "*/*")):
        if name in names:
            quality = _QUALITY.search(ranges[at := names.index(name)])
            return _Rank(float(quality[1]) if quality else 1.0, exactness, -at)
    return _Rank()
