"""The `.map` grids of the Moving AI benchmarks."""

import itertools
import re

import numpy as np

from qroute.errors import quoted
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.options import Options
from qroute.graph import Graph

_HEADER = re.compile(
    r"\s*type\s+octile\s+((?:(?:height|width)\s+\d{1,18}\s+){2})map\b", re.IGNORECASE
)
_PASSABLE = b".GS"
_UNKNOWN_TERRAIN = re.compile(r"[^.GS@OTW]")


def read(document: Document, options: Options) -> Edges:
    header = _HEADER.match(document.text)
    size = dict(re.findall(r"(\w+)\s+(\d+)", header[1].lower())) if header else {}
    if not header or len(size) != 2:
        raise document.error("a map begins with 'type octile', 'height N', 'width N' and 'map'", 1)
    height, width = int(size["height"]), int(size["width"])

    rows = []
    for line, row in itertools.islice(document.lines(), document.line_at(header.end()), None):
        if not row:
            continue
        if unknown := _UNKNOWN_TERRAIN.search(row):
            raise document.error(f"{quoted(unknown[0])} is not a kind of terrain", line)
        if len(row) != width:
            raise document.error(
                f"the row has {len(row):,} cells, but the width is {width:,}", line
            )
        rows.append(row)
    if len(rows) != height:
        raise document.error(f"the map has {len(rows):,} rows, but the height is {height:,}")

    terrain = np.frombuffer("".join(rows).encode(), np.uint8).reshape(height, width)
    grid = Graph.from_grid(np.isin(terrain, list(_PASSABLE)))
    cells = grid.labels.take(np.arange(grid.node_count))
    ends = grid.topology.sources, grid.topology.targets
    edges = Edges(document, cells, *ends, lambda _: None, directed=False)
    if options.keeps_weights:
        edges = edges.weighted("step lengths", grid.weight().values)
    return edges.mirrored() if options.directed else edges
