"""Tables with a row for each edge: plain lists, and those of Gephi, SNAP, pgRouting and LDBC."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qroute.errors import quoted
from qroute.formats import gmns
from qroute.formats.parsing.edges import Edges, check_declared
from qroute.formats.parsing.fields import ID_HEADINGS, Field, described, edge_ids
from qroute.formats.parsing.header import Header, find_header
from qroute.formats.parsing.options import Options
from qroute.formats.parsing.sheet import Sheet
from qroute.graph.weight_fields import heading

_STATED_SIZE = re.compile(r"Nodes: \d+\s+Edges: (\d{1,18})")
_ARROWS = {"-", "--", "->", "-->", "<-", "<->", "=>", ">", "→"}


def read(sheet: Sheet, options: Options) -> Edges:
    header, document = find_header(sheet, options), sheet.document
    sheet = sheet[sheet.lines.searchsorted(header.line, "right") :]
    if header.is_named:
        sheet = sheet.without(header.names)  # tables that were joined end to end repeat it
    if not len(sheet):
        raise sheet.error("the file has a header, but no edges")
    document.limits.check_size(edges=len(sheet))
    if not header.is_named and not options.weight and options.format != "edgelist":
        _check_is_not_neighbours(sheet)
    _check_rows(sheet, header)

    for line, [text] in sheet.comments:
        # SNAP counts some edges once and lists them twice, so only too few is a fault.
        if (size := _STATED_SIZE.match(text)) and len(sheet) < int(size[1]):
            check_declared(document, line, 0, int(size[1]), len(sheet))

    # A Graphalytics `.e` file has its nodes in a `.v` file.
    nodes = listed.text.split() if (listed := document.companion(".e", ".v")) else None
    ends = header.source, header.target
    with ThreadPoolExecutor(2) as pool:
        sources, targets = pool.map(sheet.integers, ends)
    between = partial(Edges.between, document, place=sheet.lines.item, exact=options.exact_labels)
    if nodes:
        edges = between(*map(sheet.texts, ends), nodes=nodes)
    elif sources is None or targets is None:
        distinct, codes = sheet.sorted_codes(*ends)
        edges = between(*codes.reshape(2, -1), among=distinct)
    else:
        edges = between(sources, targets)

    others = [
        column
        for column, name in enumerate(header.names)
        if column not in ends and (name or column)
    ]
    fields = [_field(sheet, header, column) for column in others]
    edges = replace(edges, directed=sheet.directed, ids=_ids(sheet, others, fields))
    if [heading(header.names[end]) for end in ends if header.is_named] == gmns.ENDS:
        edges = gmns.with_tables_beside(edges, fields)
    return described(edges, fields, options, not header.is_named)


def _field(sheet: Sheet, header: Header, column: int) -> Field:
    name = header.names[column]
    origin = f"column {quoted(name) if header.is_named else name}"
    texts, floats = partial(sheet.texts, column), partial(sheet.floats, column)
    return Field(name, origin, sheet.sample(column), texts, floats, sheet.usual_mark)


def _ids(sheet: Sheet, columns: list[int], fields: list[Field]) -> NDArray[Any] | None:
    for column, field in zip(columns, fields, strict=True):
        if heading(field.name) in ID_HEADINGS:
            return edge_ids([field]) if (integers := sheet.integers(column)) is None else integers
    return None


def _check_rows(sheet: Sheet, header: Header) -> None:
    width = len(header.names)
    if np.any(beyond := [sheet.filled(column) for column in range(width, sheet.width)]):
        [row] = sheet[np.any(beyond, axis=0)][:1]
        raise sheet.error(
            f"the row has {len(row.cells)} cells, but the table has {width} columns; "
            f"put quotes around a cell that holds {quoted(sheet.delimiter)}",
            row,
        )
    for end, column in (("source", header.source), ("target", header.target)):
        if not (filled := sheet.filled(column)).all():
            [row] = sheet[~filled][:1]
            raise sheet.error(f"the row {quoted(row.cells)} has no {end}", row)
    for row in sheet.head:
        if row.cell(header.target) in _ARROWS and not header.is_named:
            raise sheet.error(
                f"{quoted(row.cell(header.target))} is not a node; remove the arrows", row
            )


def _check_is_not_neighbours(sheet: Sheet) -> None:
    """In an adjacency list no node begins two rows, and the cells after it are nodes too."""
    rows = [row.cells for row in sheet.head]
    firsts, width = {cells[0] for cells in rows}, max(map(len, rows))
    if width < 3 or len(firsts) < len(rows):
        return
    if short := next((row for row in sheet.head if len(row.cells) < width), None):
        cause = f"the row {quoted(short.cells)} is shorter than others, so a cell is missing, or"
    elif any("adjlist" in text or "adjacency list" in text.lower() for _, [text] in sheet.comments):
        cause = "by its comment,"
    elif not any(character.isdigit() for cells in rows for character in cells[2]):
        cause = "the third column holds no weights, so it may be that"
    elif (
        sheet.directed is None
        and all(len(firsts & set(cells)) == width for cells in rows)
        and 3 * len({cells[2] for cells in rows}) > 2 * len(rows)
    ):
        cause = "every cell is a node, so it may be that"
    else:
        return
    raise sheet.error(
        f"{cause} this is an adjacency list; pass --format adjlist or metis if it is, "
        "or --format edgelist (format=)",
        short,
    )
