"""GeoJSON lines.

GDAL would fetch a `crs` that is a link, and picks its driver by what the text holds, so this
reads the JSON itself.
"""

import itertools
import operator
import struct
from collections.abc import Callable
from typing import Any

from qroute.errors import quoted
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.lines import NO_GEOMETRY, Features, Geometry, line_edges
from qroute.formats.parsing.options import Options
from qroute.graph.adapters.projections import WGS84

_X_AND_Y = operator.itemgetter(0, 1)
_LINES = ("LineString", "MultiLineString")
_OTHER_KINDS = ("Point", "MultiPoint", "Polygon", "MultiPolygon", "GeometryCollection")


def read(document: Document, options: Options) -> Edges:
    root = document.json(object_hook=_packed)
    members = root.get("features", [root]) if isinstance(root, dict) else [root]
    if not isinstance(members, list):
        raise document.error("'features' is not a list")
    geometries, rows = [], []
    for number, member in enumerate(members, 1):
        try:
            geometry, properties = _feature(member)
        except ValueError as error:
            raise document.error(str(error), f"feature {number}") from None
        geometries.append(geometry)
        rows.append(properties)

    def column(name: str) -> Callable[[], list[Any]]:
        return lambda: [row.get(name) for row in rows]

    columns = {name: column(name) for name in dict.fromkeys(itertools.chain.from_iterable(rows))}
    crs = root.get("crs") if isinstance(root, dict) else None
    return line_edges(document, Features(geometries, columns, _system(document, crs)), options)


def _packed(member: dict[str, Any]) -> dict[str, Any]:
    """A line as bytes, as soon as it is parsed: its lists of floats take far more memory."""
    if (kind := member.get("type")) not in _LINES:
        return member
    try:
        parts = [member["coordinates"]] if kind == "LineString" else member["coordinates"]
        flat = itertools.chain.from_iterable
        packed = [struct.pack(f"<{2 * len(part)}d", *flat(map(_X_AND_Y, part))) for part in parts]
    except LookupError, TypeError, struct.error:
        return member
    member["coordinates"] = tuple(packed)
    return member


def _feature(member: Any) -> tuple[Geometry, dict[str, Any]]:
    """Its geometry and its properties. A bare geometry is a feature with none."""
    if not isinstance(member, dict) or not ("geometry" in member or "properties" in member):
        return _geometry(member), {}
    properties = member.get("properties") or {}
    if not isinstance(properties, dict):
        raise ValueError(f"its properties are {quoted(properties)}, not an object")
    if "id" in member:
        properties.setdefault("id", member["id"])
    return _geometry(member.get("geometry")), properties


def _geometry(member: Any) -> Geometry:
    if member is None:
        return NO_GEOMETRY
    kind = member.get("type") if isinstance(member, dict) else None
    if kind in _OTHER_KINDS:
        return f"a {kind}"
    if kind in _LINES:
        if type(parts := member.get("coordinates")) is tuple:
            return parts
        raise ValueError(f"the coordinates of its {kind} are not lists of two or more numbers")
    raise ValueError(f"{quoted(member)} is not a GeoJSON feature or geometry")


def _system(document: Document, crs: Any) -> str:
    """RFC 7946 allows only WGS 84, but GIS programs still declare others as was done before it."""
    match crs:
        case None:
            return WGS84
        case str(name) | {"properties": {"name": str(name)}}:
            return name
        case {"type": "EPSG" | "epsg", "properties": {"code": code}}:
            return f"EPSG:{code}"
    raise document.error(
        "its 'crs' names no system, and a link is never followed; "
        'write {"type": "name", "properties": {"name": "EPSG:3857"}}, with the right code'
    )
