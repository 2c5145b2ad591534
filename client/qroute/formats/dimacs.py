"""The `.gr` and `.co` files of the 9th DIMACS challenge."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges, check_declared
from qroute.formats.parsing.options import Options
from qroute.formats.parsing.records import read_records
from qroute.graph.adapters.drawings import placed
from qroute.graph.adapters.projections import WGS84
from qroute.graph.drawing import Drawing

_COMMENTS = r"\s*+(?:c.*\s*)*+"
_GRAPH_HEADER = re.compile(_COMMENTS + r"(?:p[ \t]+sp[ \t]+(\d{1,18})[ \t]+(\d{1,18})\b)?")
_POSITIONS_HEADER = re.compile(_COMMENTS + r"(p\s.*\n)?")


def read(document: Document, options: Options) -> Edges:
    header = _GRAPH_HEADER.match(document.text)
    assert header
    line = document.line_at(header.end())
    skip = line if header[1] else line - 1
    lines, sources, targets, weights = read_records(document, skip, "a SOURCE TARGET WEIGHT", "c")
    nodes = None
    if header[1]:
        count = int(header[1])
        check_declared(document, line, count, int(header[2]), len(lines))
        # The format counts from 1, but some programs write it from 0.
        nodes = np.arange(count) + int(sources.all() and targets.all())
    elif not len(lines):
        raise document.error("the file has no edges")

    edges = Edges.between(document, sources, targets, lines.item, nodes=nodes)
    if options.keeps_weights:
        edges = edges.weighted("arc lengths", weights)
    if companion := document.companion(".gr", ".co"):
        positions = _positions(companion, np.asarray(edges.labels))
        # The challenge gives longitude and latitude in millionths of a degree.
        extent = np.abs(positions).max(axis=0, initial=0) / 1e6
        on_globe = extent.max() > 1 and (extent <= (180, 90)).all()
        drawing = Drawing(positions / 1e6 if on_globe else positions)
        drawing, notes = placed(drawing, edges.sources, edges.targets, WGS84 if on_globe else None)
        edges = replace(edges, drawing=drawing, notes=notes)
    return replace(edges, directed=True)


def _positions(document: Document, nodes: NDArray[np.int64]) -> NDArray[np.float64]:
    """A position for each of the sorted `nodes`."""
    header = _POSITIONS_HEADER.match(document.text)
    assert header
    _, listed, x, y = read_records(document, document.line_at(header.end()) - 1, "v NODE X Y", "c")
    order = listed.argsort()
    positions = np.column_stack([x, y])[order]
    if not np.array_equal(listed[order], nodes) or not np.isfinite(positions).all():
        raise document.error(
            f"its {len(listed):,} positions are not one for each of the graph's "
            f"{len(nodes):,} nodes; mend this file or move it away"
        )
    return positions
