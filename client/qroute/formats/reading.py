"""Recognises the format of a file, and reads it."""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from qroute.errors import InvalidGraph, quoted
from qroute.formats import metis, networkx_lists
from qroute.formats.parsing.binary import is_pbf
from qroute.formats.parsing.document import Document, blamed
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.options import Options, WeightChoice
from qroute.formats.parsing.xml import UTF_16
from qroute.graph import Graph

if TYPE_CHECKING:
    from qroute.formats.osm import Profile
    from qroute.formats.parsing.sheet import Sheet


class Reading(NamedTuple):
    """A graph, and how its file was understood."""

    graph: Graph
    format: str
    origins: tuple[str, ...]
    """Where each weight came from. Without any, hops are counted."""
    notes: tuple[str, ...]
    """What was skipped."""


class _Format(NamedTuple):
    title: str
    reader: str
    """It is imported when it is needed, as some need the `files` extra."""
    suffix: str | None
    opening: str | None = None
    options: tuple[str, ...] = ()
    """Those of `_NARROW_OPTIONS` that it takes."""


_NARROW_OPTIONS = {
    "source": "tables and lines",
    "target": "tables and lines",
    "header": "tables",
    "sheet": "tables",
    "layer": "GeoPackages and shapefiles",
}
_OF_TABLES = ("source", "target", "header", "sheet")
_OF_LAYERS = ("source", "target", "layer")
# A sign of GeoJSON, before any of node-link JSON.
_GEOJSON = (
    r'\{(?:(?!"(nodes|edges|links)"\s*:)[\s\S])*?'
    r'("features"\s*:\s*\[|"type"\s*:\s*"(FeatureCollection|(Multi)?LineString)")'
)

_FORMATS = {
    "osm": _Format("OpenStreetMap", "osm.read", ".osm", r"(<[?!][^>]*>\s*)*+<osm[\s>]"),
    "dimacs": _Format(
        "DIMACS", "dimacs.read", ".gr", r"(c\b.*+\s+)*+(p\s+sp\s|a( +\d+){2} +[\d.]+\s*$)"
    ),
    "graphml": _Format("GraphML", "graphml.read", ".graphml", r"<(\?xml|graphml|!)"),
    "gml": _Format("GML", "gml.read", ".gml", r"((#|creator|version).*+\s+)*+graph\s*\["),
    "geojson": _Format("GeoJSON", "geojson.read", ".geojson", _GEOJSON, ("source", "target")),
    "shp": _Format("shapefile", "shapefile.read", ".shp", options=_OF_LAYERS),
    "gpkg": _Format("GeoPackage", "geopackage.read", ".gpkg", options=_OF_LAYERS),
    "tntp": _Format("TNTP", "tntp.read", ".tntp", r"(~.*+\s+)*+<(NUMBER OF|FIRST THRU) "),
    "json": _Format("node-link JSON", "node_link.read", ".json", r'\{\s*"'),
    "d3": _Format("D3 JSON", "node_link.read", None),
    "mtx": _Format("Matrix Market", "matrix_market.read", ".mtx", r"%+MatrixMarket"),
    "map": _Format("Moving AI map", "grid.read", ".map", r"type\s+octile"),
    "adjlist": _Format(
        "adjacency list",
        "networkx_lists.read_neighbours",
        ".adjlist",
        networkx_lists.ADJACENCY_LIST,
    ),
    "edgelist": _Format(
        "NetworkX edge list", "networkx_lists.read_edges", None, networkx_lists.EDGE_LIST
    ),
    "metis": _Format("METIS", "metis.read", ".metis"),
}
FORMATS = (*_FORMATS, "matrix", "csv", "tsv", "xlsx", "parquet")
# These would pass for tables of words.
_UNSUPPORTED = {
    "Graphviz": r"(strict\s+)?(di)?graph\b.*\s*\{",
    "Pajek": r"\*(vertices|network)\b",
    "OpenStreetMap OPL": r"n-?\d+ (v\d+ d[VD] |(\S+ )*x-?[\d.]+ y-?[\d.]+\s)",
}


def read_graph(
    path: str | os.PathLike[str],
    *,
    directed: bool | None = None,
    weight: WeightChoice = None,
    source: str | None = None,
    target: str | None = None,
    format: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
    exact_labels: bool = False,
    profile: str | Profile | None = None,
) -> Graph:
    """Read a graph file, plain or in an archive. `docs/files.md` lists the formats.

    Args:
        directed: Whether edges are one-way. This overrides the file.
        weight: The column or attribute that holds the weight; a list of them, for weights of
            those names; or False to count hops.
        source, target: The columns of an edge table or a map where edges begin and end.
        format: One of `FORMATS`, where the file does not show it.
        header: Whether the first row of a table is a header.
        encoding: That of the text, if it is not UTF-8.
        sheet: The sheet of a workbook.
        layer: The layer of a GeoPackage, or the shapefile in an archive of several.
        exact_labels: Take each spelling for a node of its own, even `2.0` beside `2`, or `NA`.
        profile: Who travels on an OpenStreetMap extract: `car`, the default, `bike`, `foot`, or
            a `Profile` of your own.

    Raises:
        DirectionNeeded: The file gives no direction, and the costs depend on it.
        InvalidGraph: The file is unreadable, faulty or ambiguous.
        LimitExceeded: The graph is past the limits in the settings.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    return read_file(path, Options(**options)).graph


def read_file(
    path: str | os.PathLike[str], options: Options | None = None, *, name: str | None = None
) -> Reading:
    """As `read_graph`, and also say how the file was understood.

    The `name` of an upload stands for the path, in messages and in the choice of format. No file
    beside an upload is opened.
    """
    options = options or Options()
    document = Document.open(Path(path), name, options.encoding, companions=name is None)
    with blamed(document.name), _extras():
        title, edges = _find_edges(document, options)
        return Reading(edges.graph(options.directed), title, edges.origins, edges.notes)


def read_sheet(path: str | os.PathLike[str], encoding: str | None = None) -> Sheet:
    """Open a table of anything, with the tolerance that tables of edges get."""
    from qroute.formats.tables import open_sheet

    document = Document.open(Path(path), encoding=encoding)
    with blamed(document.name):
        return open_sheet(document, Options())


def _find_edges(document: Document, options: Options) -> tuple[str, Edges]:
    known = _recognise(document, options)
    if options.profile is not None and known != _FORMATS["osm"]:
        raise document.error("--profile is for OpenStreetMap, but this is not")
    for option, use in _NARROW_OPTIONS.items():
        is_taken = option in (known.options if known else _OF_TABLES)
        if not is_taken and getattr(options, option) not in (None, False):
            kind = known.title if known else "a table"
            raise document.error(f"--{option} is for {use}, but this is {kind}")
    if known is None:
        from qroute.formats import tables

        return tables.read(document, options)
    module, function = known.reader.split(".")
    read = getattr(importlib.import_module(f"qroute.formats.{module}"), function)
    return known.title, read(document, options)


def _recognise(document: Document, options: Options) -> _Format | None:
    """The format that is given, that the file begins like, or that it is named for; or a table."""
    if options.format not in (None, *FORMATS):
        raise InvalidGraph(
            f"there is no format {quoted(options.format)}; there is {', '.join(FORMATS)}"
        )
    if options.format not in (None, "edgelist"):
        return _FORMATS.get(options.format)
    if document.data.startswith((b"PK\3\4", b"PAR1\x15")):
        return None
    if is_pbf(document.data):
        return _FORMATS["osm"]
    if document.data.startswith(b"\0\0'\n") or document.suffix in (".shp", ".shx", ".dbf"):
        return _FORMATS["shp"]
    if re.match(rb"(?s)SQLite format 3\0.{52}GP", document.data) or document.suffix == ".gpkg":
        return _FORMATS["gpkg"]
    if re.match(UTF_16, document.data):
        return _FORMATS["graphml"]
    opening = document.opening.lstrip()
    for title, pattern in _UNSUPPORTED.items():
        if re.match(pattern, opening[:200], re.I):
            raise InvalidGraph(f"{title} files are not supported; export GraphML or an edge table")
    formats = [_FORMATS[options.format]] if options.format else _FORMATS.values()
    by_content = [f for f in formats if f.opening and re.match(f.opening, opening, re.I | re.M)]
    by_name = [f for f in formats if f.suffix == document.suffix]
    is_open = (options.format, options.header, options.source) == (None, None, None)
    if not by_content and is_open and metis.is_metis(document):
        return _FORMATS["metis"]
    return next(iter(by_content + by_name), None)


@contextlib.contextmanager
def _extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = "maps" if error.name in ("osmium", "pyogrio", "pyproj") else "files"
        raise InvalidGraph(
            f"reading this needs {error.name}, which is in the `{extra}` extra of qroute-client; "
            f"install that with pip install './client[{extra}]'"
        ) from None
