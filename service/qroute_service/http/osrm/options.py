"""Each service's options. One that would change the answer is either followed or refused."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from qroute.errors import listing, quoted
from qroute_service.http.osrm.errors import Refusal, unsupported

MAX_ALTERNATIVES = 3
ANNOTATIONS = ("duration", "distance", "weight", "speed", "nodes", "datasources")

type Reader = Callable[[str], Any]
"""Gives an option's value, or raises `ValueError` with what it takes."""


@dataclass
class Options:
    """With OSRM's defaults. An empty tuple stands for a list that was not given."""

    radiuses: tuple[float | None, ...] = ()
    generate_hints: bool = True
    skip_waypoints: bool = False
    annotations: tuple[str, ...] = ()
    geometries: str = "polyline"
    overview: str = "simplified"
    waypoints: tuple[int, ...] = ()
    alternatives: int = 0
    continue_straight: str = "default"
    sources: tuple[int, ...] = ()
    destinations: tuple[int, ...] = ()
    scale_factor: float = 1.0
    timestamps: tuple[int, ...] = ()
    gaps: str = "split"


class _Unsupported(Exception):
    """A value that OSRM knows, and that would change the answer."""


def _one_of(*words: str, refused: tuple[str, ...] = ()) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text in refused:
            raise _Unsupported
        if text not in words:
            raise ValueError(" or ".join(words))
        return text

    return read


def _each(read: Reader, separator: str = ";") -> Reader:
    def read_all(text: str) -> tuple[Any, ...]:
        items = text.split(separator)
        values = {item: read(item) for item in dict.fromkeys(items)}
        return tuple(map(values.__getitem__, items))

    return read_all


def _integer(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise ValueError("whole numbers")
    return int(text)


def _number(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise ValueError("numbers that are not negative")


def _flag(text: str) -> bool:
    return _one_of("true", "false")(text) == "true"


def _radius(text: str) -> float | None:
    return math.inf if text == "unlimited" else _number(text) if text else None


def _bearing(text: str) -> None:
    """A range of 180 degrees to each side is every direction."""
    if text and _each(_integer, ",")(text)[1:] != (180,):
        raise _Unsupported


def _indices(text: str) -> Any:
    return () if text == "all" else _each(_integer)(text)


def _alternatives(text: str) -> int:
    count = int(text == "true") if text in ("true", "false") else _integer(text)
    if count > MAX_ALTERNATIVES:
        raise Refusal("TooBig", f"{count} alternatives is past the limit of {MAX_ALTERNATIVES}")
    return count


def _annotations(text: str) -> Any:
    if text in ("true", "false"):
        return ANNOTATIONS if text == "true" else ()
    return _each(_one_of(*ANNOTATIONS), ",")(text)


def _only_one(text: str) -> None:
    if not (count := _integer(text)):
        raise Refusal("InvalidOptions", "number must be at least 1")
    if count > 1:
        raise _Unsupported


def _never(text: str) -> None:
    if text:
        raise _Unsupported


_GENERAL: dict[str, Reader] = {
    "radiuses": _each(_radius),
    "generate_hints": _flag,
    "skip_waypoints": _flag,
    "hints": _each(str),
    "bearings": _each(_bearing),
    "approaches": _each(_one_of("unrestricted", "", refused=("curb", "opposite"))),
    "snapping": _one_of("default", refused=("any",)),
    "exclude": _never,
}
_DRAWN = _GENERAL | {
    "annotations": _annotations,
    "geometries": _one_of("polyline", "polyline6", "geojson"),
    "overview": _one_of("simplified", "full", "false", "by_legs"),
    "steps": _one_of("false", refused=("true",)),
    "waypoints": _each(_integer),
}
_READERS: dict[str, dict[str, Reader]] = {
    "nearest": _GENERAL | {"number": _only_one},
    "route": _DRAWN
    | {"alternatives": _alternatives, "continue_straight": _one_of("default", "true", "false")},
    "table": _GENERAL
    | {
        "sources": _indices,
        "destinations": _indices,
        "annotations": _each(_one_of("duration", "distance"), ","),
        "scale_factor": _number,
        "fallback_speed": _never,
        "fallback_coordinate": _one_of("input", "snapped"),
    },
    "match": _DRAWN
    | {
        "timestamps": _each(_integer),
        "gaps": _one_of("split", "ignore"),
        "tidy": _one_of("false", refused=("true",)),
    },
}
_FOR_EACH_POINT = ("radiuses", "hints", "bearings", "approaches", "timestamps")
_OF_POINTS = ("sources", "destinations", "waypoints")


def read_options(service: str, text: str, count: int) -> Options:
    """For a request with so many coordinates. Raises `Refusal`."""
    readers, values = _READERS[service], {}
    for pair in filter(None, text.split("&")):
        name, _, given = pair.partition("=")
        if name not in readers:
            cause = f"{service} has no option {quoted(name)}; it has {listing(readers)}"
            raise Refusal("InvalidQuery", cause)
        try:
            value = readers[name](given)
        except ValueError as error:
            raise Refusal("InvalidQuery", f"{name} takes {error}, not {quoted(given)}") from None
        except _Unsupported:
            raise unsupported(f"{name}={quoted(given)[1:-1]}") from None
        if name in _FOR_EACH_POINT and len(value) != count:
            raise Refusal(
                "InvalidOptions", f"{name} has {len(value)} items for {count} coordinates"
            )
        if name in _OF_POINTS and max(value, default=0) >= count:
            cause = f"{name} has the index {max(value)}, and there are {count} coordinates"
            raise Refusal("InvalidOptions", cause)
        if name in Options.__dataclass_fields__:  # any other changes nothing
            values[name] = value
    options = Options(**values)
    if options.waypoints and options.waypoints != tuple(range(count)):
        raise unsupported("waypoints that leave a coordinate out")
    return options
