"""Adjacency matrices, in which the entry at a row and a column is the weight of an edge."""

from dataclasses import replace

import numpy as np

from qroute.errors import InvalidGraph
from qroute.formats.parsing.cells import numbers
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.matrix_layout import BLANK, Layout
from qroute.formats.parsing.nodes import composed, typed
from qroute.formats.parsing.options import Options
from qroute.formats.parsing.sheet import Sheet
from qroute.graph.canonical import edge_name


def read(sheet: Sheet, layout: Layout, options: Options) -> Edges:
    size, written = len(layout.body), layout.rows or layout.columns
    if written and not all(written):
        raise sheet.error("a row or a column of the matrix has no label")
    labels = (
        typed(written if options.exact_labels else composed(written)) if written else range(size)
    )

    cells = np.full((size, size), "", object)
    order = np.array(layout.column_order(sheet))
    for source, row in enumerate(layout.body):
        if len(row.cells) > size:
            cause = f"the row has {len(row.cells):,} entries, but there are {size:,} columns"
            raise sheet.error(cause, row)
        cells[source, order[: len(row.cells)]] = row.cells
    blanks = {cell for cell in set(cells.flat) if cell.lower() in BLANK}
    filled = ~np.fromiter(map(blanks.__contains__, cells.flat), bool).reshape(size, size)

    def fault(entry: int, cause: str) -> InvalidGraph:
        source, target = np.argwhere(filled)[entry].tolist()
        name = edge_name(labels[source], labels[target], directed=True)
        return sheet.error(f"the weight of {name} is {cause}", layout.body[source])

    values = np.full((size, size), np.nan)
    values[filled] = numbers(cells[filled].tolist(), sheet.usual_mark, fault)
    zeros, zero_is_weight = (values == 0) & ~np.eye(size, dtype=bool), np.isinf(values).any()
    halves = {np.tril(filled, -1).sum(), np.triu(filled, 1).sum()}
    has_gaps = not halves <= {0, size * (size - 1) // 2}
    if has_gaps and zeros.any() and not zero_is_weight:
        raise sheet.error(
            "the matrix has both zeros and empty cells, so a zero could be a free edge or none; "
            "write 'inf' wherever there is no edge"
        )
    # An empty row is skipped, which without labels would renumber the nodes below it.
    if has_gaps and not layout.rows and sheet.lines[-1] - sheet.lines[0] >= len(sheet):
        raise sheet.error("an empty row could be a node or a gap; label the rows, or remove it")

    sources, targets = np.nonzero((np.isfinite(values) & (values != 0)) | (zeros & zero_is_weight))
    edges = Edges(sheet.document, labels, sources, targets, lambda i: layout.body[sources[i]].line)
    weighted = edges.weighted("matrix entries", values[sources, targets])
    edges = weighted if options.keeps_weights else edges

    # A matrix shows its direction, unless it fills just one side, as tables of distances do.
    if options.directed is False or (options.directed is None and not edges.unmatched().any()):
        return edges.folded()
    is_on_both_sides = (sources < targets).any() and (sources > targets).any()
    return replace(edges, directed=True) if is_on_both_sides else edges
