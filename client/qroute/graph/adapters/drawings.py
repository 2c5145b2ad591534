"""Finds positions, shapes and names in attributes, as OSMnx and others give them.

A graph is of use without these, so whatever is faulty is left out and never refused.
"""

import ast
import contextlib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, counted
from qroute.graph.adapters.projections import WGS84, Located, located
from qroute.graph.drawing import Drawing
from qroute.graph.labels import Indices
from qroute.graph.names import Texts
from qroute.graph.points import Coordinates, in_space
from qroute.graph.shapes import Shapes, offsets
from qroute.graph.weight_fields import heading

type Attributes = Sequence[Mapping[Any, Any]]

_DEGREES = [("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("long", "lat")]
_STREETS = ("name", "street", "street_name", "streetname", "road_name", "fullname", "full_name")
_WKT_LINE = re.compile(r"\s*(?:SRID=\d+;)?(?:MULTI)?LINESTRING\s*Z?M?\s*\((.*)\)\s*", re.I | re.S)
_LIST_OF_TEXTS = re.compile(r"""\[['"].{0,2000}['"]\]""")


class Drawn(NamedTuple):
    drawing: Drawing
    notes: tuple[str, ...]
    """What was left out. Each completes "Skipped ..."."""


def attribute_drawing(
    nodes: Attributes, edges: Attributes, sources: Indices, targets: Indices, crs: Any = None
) -> Drawn:
    """What the attributes tell. `crs` is the system of `x` and `y`, and of an edge's `geometry`."""
    lowered = [{str(key).lower(): value for key, value in node.items()} for node in nodes]
    names = Texts.of([_name(node) for node in lowered])
    positions = _coordinates(((n.get("x"), n.get("y")), n.get("pos")) for n in lowered)
    if not crs or np.isnan(positions).all():
        degrees = _coordinates(((n.get(x), n.get(y)) for x, y in _DEGREES) for n in lowered)
        crs = None
        if not np.isnan(degrees).all():
            positions, crs = degrees, WGS84
    if np.isnan(positions).all():
        return Drawn(Drawing(names=names), ())
    shapes = shapes_of(edge.get("geometry") for edge in edges)
    street = street_field(dict.fromkeys(key for edge in edges for key in edge))
    streets = street_names([edge.get(street) for edge in edges]) if street else None
    return placed(Drawing(positions, False, names, shapes, streets), sources, targets, crs)


def placed(drawing: Drawing, sources: Indices, targets: Indices, crs: Any = None) -> Drawn:
    """A drawing whose coordinates are in `crs`, as a graph can hold it.

    It stays on a plane if that system is unusable, or most positions do not fit it. Each shape is
    turned to run from its edge's source.
    """
    assert drawing.positions is not None
    count, shapes = len(drawing.positions), drawing.shapes or Shapes.empty(len(sources))
    given, notes = np.concatenate([drawing.positions, shapes.points]), []
    known = ~np.isnan(drawing.positions).any(axis=1)
    try:
        found = located(given, crs)
        if found.on_globe and 2 * found.valid[:count].sum() < known.sum():
            raise InvalidGraph("most positions are out of range")
    except InvalidGraph as error:
        found = Located(given, on_globe=False)
        notes.append(f"placing the nodes on the globe, as {error}")
    points = np.where(found.valid[:, None], found.points, np.nan)
    positions, shapes = points[:count], shapes._replace(points=points[count:])
    if lost := int((known & np.isnan(positions[:, 0])).sum()):
        notes.append(f"{counted(lost, 'position')} out of range")

    drawing = drawing._replace(positions=positions, on_globe=found.on_globe, shapes=None)
    if len(shapes.points):
        ends = positions[sources], positions[targets]
        along, against = end_gaps(shapes, *ends, found.on_globe).sum(axis=1)
        fits = np.minimum(along, against) <= shapes.lengths(found.on_globe)
        are_placed = ~np.isnan(ends[0] + ends[1])[:, 0]
        if astray := int(np.count_nonzero(shapes.counts[~fits & are_placed])):
            notes.append(f"{counted(astray, 'shape')} far from the nodes of the edge")
        kept = Shapes(offsets(shapes.counts * fits), shapes.points[fits[shapes.owners]])
        drawing = drawing._replace(shapes=kept.take(np.arange(len(sources)), against < along))
    return Drawn(drawing, tuple(notes))


def end_gaps(
    shapes: Shapes, begins: Coordinates, ends: Coordinates, on_globe: bool
) -> NDArray[np.float64]:
    """How far each line is from its two nodes, as it runs and if turned round: `[way, node, line]`.

    It is NaN for an empty line, or a node with no position.
    """
    lines = np.flatnonzero(shapes.counts)
    tips = np.full((2, len(begins), 3), np.nan)
    for tip, places in zip(tips, (shapes.first[lines], shapes.first[lines + 1] - 1), strict=True):
        tip[lines] = in_space(shapes.points[places], on_globe)
    nodes = np.array([in_space(begins, on_globe), in_space(ends, on_globe)])
    return np.array([np.linalg.norm(way - nodes, axis=2) for way in (tips, tips[::-1])])


def shapes_of(geometries: Iterable[Any]) -> Shapes:
    """From WKT or shapely's lines. Anything else is an empty line."""
    return Shapes.of(map(_line, geometries))


def street_field(names: Iterable[Any]) -> str | None:
    """The one among these names of fields that holds the names of streets."""
    by_heading = {heading(name): name for name in names if isinstance(name, str)}
    return next((by_heading[name] for name in _STREETS if name in by_heading), None)


def street_names(values: Sequence[Any]) -> Texts:
    """OSMnx gives an edge that joins several streets a list of names, in no order."""
    return Texts.of(list(map(_street, values)))


def _street(value: Any) -> str | None:
    if isinstance(value, str) and _LIST_OF_TEXTS.fullmatch(value):
        with contextlib.suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            value = ast.literal_eval(value)
    if isinstance(value, list | tuple):
        return " / ".join(sorted({name for name in value if isinstance(name, str)}))
    # pandas writes "nan" for no name.
    return value if isinstance(value, str) and value != "nan" else None


def _name(node: Mapping[str, Any]) -> str | None:
    names = (value for key, value in node.items() if key in ("label", "name"))
    return next((name for name in names if isinstance(name, str) and name), None)


def _coordinates(rows: Iterable[Iterable[Any]]) -> Coordinates:
    """For each row, the first of its pairs that is two finite numbers; or NaN."""
    return np.array(list(map(_first_pair, rows)), np.float64).reshape(-1, 2)


def _first_pair(pairs: Iterable[Any]) -> tuple[float, float]:
    for pair in pairs:
        if isinstance(pair, tuple | list) and len(pair) >= 2 and pair[0] is not None:
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                x, y = float(pair[0]), float(pair[1])
                if math.isfinite(x + y):
                    return x, y
    return math.nan, math.nan


def _line(geometry: Any) -> Any:
    if getattr(geometry, "geom_type", None) == "LineString":
        return geometry.coords
    if isinstance(geometry, str) and (wkt := _WKT_LINE.fullmatch(geometry)):
        points = wkt[1].replace("(", " ").replace(")", " ").split(",")
        with contextlib.suppress(ValueError):
            return [(float(x), float(y)) for x, y, *_ in map(str.split, points)]
    return None
