"""Makes edges of the lines of a map, whichever kind of file they came from."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import counted, listing, quoted
from qroute.formats.parsing import junctions
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.fields import Field, described, edge_ids, streets_in
from qroute.formats.parsing.header import named_ends
from qroute.formats.parsing.options import Options, named
from qroute.graph.adapters.drawings import end_gaps
from qroute.graph.adapters.projections import Located, located
from qroute.graph.drawing import Drawing
from qroute.graph.labels import Indices
from qroute.graph.shapes import Shapes, offsets
from qroute.graph.weight_fields import SAMPLE_SIZE, heading, is_weight_name
from qroute.graph.weights import METRES

type Geometry = tuple[bytes, ...] | str
"""The parts of a line, each x, y, x, y ... as little-endian doubles; or the kind of any other."""
POINT_BYTES = 16
NO_GEOMETRY = "missing"


class Features(NamedTuple):
    geometries: Sequence[Geometry]
    columns: Mapping[str, Callable[[], list[Any]]]
    """Each fetches a value for every feature, and is called only if its column is used."""
    crs: str | None


class _Lines(NamedTuple):
    shapes: Shapes
    features: Indices
    """Of each line. The parts of a feature are in a row."""
    on_globe: bool
    unit: float

    @property
    def metres(self) -> NDArray[np.float64]:
        return self.shapes.lengths(self.on_globe) * self.unit


def line_edges(document: Document, features: Features, options: Options) -> Edges:
    """An edge for each feature if columns name its nodes, or else for each piece of a line."""
    document.limits.check_size(edges=len(features.geometries))
    lines, notes = _lines(document, features)
    if ends := _node_columns(document, features, lines, options):
        edges, rows, metres = _named_edges(document, features, lines, ends, options)
    else:
        edges, rows, metres = _pieces(document, lines)
    shares = _shares(metres, rows)
    fields = [_field(features, name, rows, shares) for name in features.columns if name not in ends]
    drawing = edges.drawing._replace(streets=streets_in(fields))
    edges = replace(edges, ids=edge_ids(fields), drawing=drawing, notes=notes)
    origin = "the lines' lengths" + " on a plane" * (not lines.on_globe)
    lengths = Field(METRES, origin, (), list, lambda: metres)
    edges = described(edges, fields, options, lengths=lengths)
    if options.weight is None and not ends:
        edges = _unless_lengths_are_stale(edges)
    # Which way a street was drawn means nothing, but `from` and `to` may.
    return replace(edges, directed=False) if edges.directed is None and not ends else edges


def _unless_lengths_are_stale(edges: Edges) -> Edges:
    """Make `metres` the default, in place of a column of lengths that fits the lines in no unit.

    GIS programs leave such a column as it was when lines are split or redrawn.
    """
    name, given = next(iter(edges.weights.items()))
    if {"length", "len"}.isdisjoint(heading(name).split("_")):
        return edges
    metres = np.asarray(edges.weights[METRES])
    with np.errstate(all="ignore"):
        errors = np.log2(given / metres)
    errors = errors[np.isfinite(errors)]
    if len(errors) < SAMPLE_SIZE or np.mean(np.abs(errors - np.median(errors)) > 1) < 0.25:
        return edges
    note = f"the column {quoted(name)} as the default weight, as it does not fit the lines"
    weights = {METRES: metres} | dict(edges.weights)
    return replace(edges, weights=weights, origins=edges.origins[::-1], notes=(*edges.notes, note))


def _lines(document: Document, features: Features) -> tuple[_Lines, tuple[str, ...]]:
    """Those that have two points or more, and notes on the features that have no such line."""
    parts, owners, skipped = [], [], Counter[str]()
    for feature, geometry in enumerate(features.geometries):
        if isinstance(geometry, str):
            skipped[geometry] += 1
        elif usable := [part for part in geometry if len(part) > POINT_BYTES]:
            parts += usable
            owners += [feature] * len(usable)
        else:
            skipped["a line of fewer than two points"] += 1
    notes = tuple(f"{counted(n, 'feature')} whose geometry is {why}" for why, n in skipped.items())
    if not parts:
        others = f", only {' and '.join(notes)}" if notes else ""
        raise document.error(f"the file has no lines{others}; a network is made of LineStrings")
    first = offsets([len(part) // POINT_BYTES for part in parts])
    points = np.frombuffer(b"".join(parts), "<f8").reshape(-1, 2)
    found = located(points, features.crs)
    if not (valid := found.valid & (np.abs(found.points) < junctions.LARGEST).all(axis=1)).all():
        at = int(valid.argmin())
        feature = owners[first.searchsorted(at, "right") - 1]
        raise document.error(_out_of_range(points[at], found, at), _place(feature))
    if not found.on_globe:
        notes += ("placing the lines on the globe, as their coordinate system is missing or local",)
    return _Lines(Shapes(first, found.points), np.array(owners), found.on_globe, found.unit), notes


def _out_of_range(point: NDArray[np.float64], found: Located, at: int) -> str:
    x, y = point.tolist()
    if not found.on_globe or not math.isfinite(x + y):
        return f"({x:g}, {y:g}) is not a position, or is too large for one"
    if not np.array_equal(point, found.points[at]):
        return f"({x:g}, {y:g}) is outside the file's coordinate system; declare the right one"
    swapped = "put the longitude first, or " * (abs(x) <= 90 and abs(y) <= 180)
    return (
        f"({x:g}, {y:g}) is not longitude and latitude; {swapped}declare the coordinate system, "
        'as GeoJSON does with "crs": {"type": "name", "properties": {"name": "EPSG:3857"}}'
    )


def _node_columns(
    document: Document, features: Features, lines: _Lines, options: Options
) -> list[str]:
    """The two that name the ends of each line, or none."""
    names, given = list(features.columns), (options.source, options.target)
    places = [named(name, names, "column") for name in given if name is not None]
    ends = places if len(set(places)) == 2 else named_ends(names, *given)
    if places and not ends:
        raise document.error(
            f"the columns are {listing(names)}; name two with --source and --target "
            "(source=, target=)"
        )
    columns = [names[end] for end in ends or ()]
    # pgRouting leaves them empty until it builds a topology, and a few streets of OpenStreetMap
    # have tags called `source` and `destination`.
    filled = [list(map(bool, _field(features, name, lines.features).texts())) for name in columns]
    return columns if places or (columns and np.all(filled, axis=0).mean() >= 0.5) else []


def _pieces(document: Document, lines: _Lines) -> tuple[Edges, Indices, NDArray[np.float64]]:
    """The edges between shared vertices, with the feature and the length of each."""
    cut = junctions.cut(lines.shapes, lines.on_globe)
    if not len(cut.lines):
        raise document.error("no line has any length")
    document.limits.check_size(nodes=len(cut.labels), edges=len(cut.lines))
    rows = lines.features[cut.lines]
    edges = Edges(
        document,
        cut.labels,
        cut.sources,
        cut.targets,
        lambda edge: _place(rows[edge]),
        drawing=Drawing(cut.positions, lines.on_globe, shapes=cut.shapes),
    )
    return edges, rows, lines._replace(shapes=cut.shapes).metres


def _named_edges(
    document: Document, features: Features, lines: _Lines, ends: list[str], options: Options
) -> tuple[Edges, Indices, NDArray[np.float64]]:
    """The edges between the nodes that columns name, with the feature and the length of each."""
    rows, first_parts = np.unique(lines.features, return_index=True)
    metres = np.add.reduceat(lines.metres, first_parts)
    shapes = lines.shapes._replace(first=lines.shapes.first[np.r_[first_parts, -1]])
    sources, targets = columns = [_field(features, name, rows).texts() for name in ends]
    for name, cells in zip(ends, columns, strict=True):
        if "" in cells:
            cause = f"the line has no {quoted(name)}; give every line both of its nodes"
            raise document.error(cause, _place(rows[cells.index("")]))
    edges = Edges.between(
        document, sources, targets, lambda edge: _place(rows[edge]), exact=options.exact_labels
    )
    positions, shapes = junctions.anchored(shapes, edges.sources, edges.targets, lines.on_globe)
    gaps = end_gaps(shapes, positions[edges.sources], positions[edges.targets], lines.on_globe)
    astray = gaps[0].max(axis=0) * lines.unit > metres
    if options.source is options.target is None and 4 * astray.sum() > len(rows):
        raise document.error(
            f"lines that share a name in {listing(ends)} end far apart, so those may not be "
            "nodes; rename the columns if they are not, or else pass --source and --target "
            "(source=, target=)",
            _place(rows[astray.argmax()]),
        )
    return replace(edges, drawing=Drawing(positions, lines.on_globe, shapes=shapes)), rows, metres


def _shares(metres: NDArray[np.float64], rows: Indices) -> NDArray[np.float64]:
    """Each edge's part of its feature. None is 0, which would undo a bar or a negative cost."""
    lengths = np.maximum(metres, 1e-12)
    return lengths / np.bincount(rows, lengths)[rows]


def _field(
    features: Features, name: str, rows: Indices, shares: NDArray[np.float64] | float = 1.0
) -> Field:
    @cache
    def values() -> list[Any]:
        return list(map(features.columns[name]().__getitem__, rows.tolist()))

    def floats() -> NDArray[np.float64] | None:
        try:
            numbers = (
                np.array(values(), float) if set(map(type, values())) <= {int, float} else None
            )
        except OverflowError:
            return None
        return None if numbers is None or np.isnan(numbers).any() else numbers

    filled = filter(None, map(_text, values() if is_weight_name(name) else ()))
    sample = list(itertools.islice(filled, SAMPLE_SIZE))
    origin = f"column {quoted(name)}"
    return Field(name, origin, sample, lambda: list(map(_text, values())), floats, shares=shares)


def _text(value: Any) -> str:
    """A value as a table would hold it. GIS programs keep many whole numbers as floats."""
    if type(value) is float:
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _place(feature: int) -> str:
    return f"feature {feature + 1}"
