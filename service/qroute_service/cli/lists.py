"""Reads the files that list nodes or points, or pairs of those."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from qroute import InvalidRequest, Point, UnknownNode
from qroute.errors import counted
from qroute.formats import read_sheet
from qroute.formats.parsing.cells import Row
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.header import named_ends
from qroute.graph.points import Waypoint
from qroute.graph.weight_fields import heading
from qroute_service.cli import terminal
from qroute_service.coordinates import PointColumns, PointTable, as_request, node_column
from qroute_service.node_finder import NodeFinder
from qroute_service.point_text import parse_point

if TYPE_CHECKING:
    from qroute.formats.parsing.sheet import Sheet

type Pair = tuple[str | Point, str | Point]
"""A start and a goal. A node is still the text that was written."""

_NODE_HEADINGS = {
    *("node", "id", "name", "label", "vertex", "stop", "station", "location", "place"),
    *("depot", "customer", "city", "site", "x", "point"),
    *("start", "goal", "source", "target", "origin", "destination", "from", "to"),
}


def read_stops(path: Path, nodes: NodeFinder, encoding: str | None, role: str) -> list[Waypoint]:
    """The starts or the goals in a file, as `role` says."""

    def stop(text: str) -> Waypoint:
        is_text = "string" in nodes.kinds
        return nodes.point(text) or nodes.find(text if is_text else text.removesuffix(".0"))

    with as_request():
        table = PointTable.open(path, encoding)
        if table and not _holds_nodes(table, nodes, bool(_node_columns(table.header.cells, nodes))):
            return [*_points(table, table.one(_on_globe(table, nodes), role))]
    return _read_column(path, nodes, encoding, stop)


def read_points(path: Path, nodes: NodeFinder, encoding: str | None) -> list[Point]:
    with as_request():
        if table := PointTable.open(path, encoding):
            return _points(table, table.one(_on_globe(table, nodes)))
    return _read_column(path, nodes, encoding, parse_point)


def _holds_nodes(table: PointTable, nodes: NodeFinder, has_node_columns: bool) -> bool:
    """Whether a table that has coordinates is to be read by its nodes all the same.

    A column `id` or `name` is not enough: customer 7 is seldom node 7.
    """
    cells = table.header.cells
    if "string" in nodes.kinds and all(nodes.known(cell) is not None for cell in cells):
        return True  # no header at all, but nodes that are called x and y
    headings = list(map(heading, cells))
    if headings == ["x", "y"] and "tuple" in nodes.kinds:  # the two halves of a node, if it is one
        texts = (",".join(row.cells) for row in table.rows)
        return not nodes.graph.geometry or all(map(nodes.known, texts))
    says_node = any("node" in name.split("_") for name in headings)
    if says_node or not has_node_columns:
        return has_node_columns
    geometry = nodes.graph.geometry
    return not (geometry and table.fitting(geometry.on_globe))


def _on_globe(table: PointTable, nodes: NodeFinder) -> bool:
    if (geometry := nodes.graph.geometry) is None:
        cause = "the graph has no positions, so give nodes in place of points"
        raise table.sheet.error(cause, table.header)
    return geometry.on_globe


def _points(table: PointTable, columns: PointColumns) -> list[Point]:
    points = [columns.point(table.sheet, row) for row in table.rows]
    count = counted(len(points), "point")
    terminal.say(f"Read {Path(table.sheet.document.name).name}: {count} from {columns.title}")
    return points


def _read_column[T](
    path: Path, nodes: NodeFinder, encoding: str | None, read: Callable[[str], T]
) -> list[T]:
    """One stop on each line under an optional header, or the stops' column of a wider table."""
    with as_request():
        document = Document.open(path, encoding=encoding)
        is_text = document.suffix not in (".xlsx", ".parquet")
        # A whole line is the node, so that `3,4` and `St. Paul, North` need no quotes.
        rows = _lines(document, nodes) if is_text else []
        headings = re.split(r"[\t,;|]", rows[0].cells[0]) if rows else []
        if not is_text or (len(headings) > 1 and _node_columns(headings, nodes)):
            sheet = read_sheet(path, encoding)
            rows = list(sheet if is_text else sheet.without_titles())
        first = rows[0].cells if rows else [""]
        columns = _node_columns(first, nodes)
        if len(first) > 1 and len(columns) != 1:
            raise document.error(
                "call the one column of nodes 'node', or the columns of points 'lat' and 'lon'",
                rows[0].line,
            )
    is_words = "string" not in nodes.kinds and not re.search(r"\d", first[0])
    has_header = columns or (is_words and nodes.known(first[0]) is None)
    found = []
    for row in rows[bool(has_header) :]:
        try:
            found.append(read(row.cell(columns[0] if columns else 0)))
        except (UnknownNode, InvalidRequest) as error:
            cause = str(error)
            if re.fullmatch(r"([-+]?\d+[.,]\d+[\s,;]*){2}", row.cells[0]):
                cause += "; or begin the file with a header, such as lat,lon or lon,lat"
            raise type(error)(str(document.error(cause, row.line))) from None
    return found


def _lines(document: Document, nodes: NodeFinder) -> list[Row]:
    """Without comments, which fill a line or follow a node."""
    rows = []
    for line, text in document.lines():
        if "#" in text and nodes.known(text.rstrip(",;")) is None:
            text = re.split(r"(?:^|\s+)#", text)[0]
        if text := text.rstrip(",;"):
            rows.append(Row(line, [text]))
    return rows


def _node_columns(cells: list[str], nodes: NodeFinder) -> list[int]:
    """Those whose heading is made of words for nodes; `node` alone, if there is one."""
    if len(cells) == 2 and not cells[0].strip('"'):
        return [1]  # after the index that pandas and R write
    if [cell.lower() for cell in cells] == ["x", "y"]:
        return []  # the two halves of a tuple
    words = [
        {word.removesuffix("s") for word in heading(cell.strip('" ')).split("_")} for cell in cells
    ]
    columns = [
        i
        for i, each in enumerate(words)
        if each <= _NODE_HEADINGS and nodes.known(cells[i]) is None
    ]
    return [i for i in columns if "node" in words[i]] or columns


def read_pairs(path: Path, nodes: NodeFinder, encoding: str | None) -> list[Pair]:
    """The start and goal of each row: the only two columns, or those that a header names."""
    with as_request():
        table = PointTable.open(path, encoding)
        if table and not _holds_nodes(table, nodes, bool(named_ends(table.header.cells))):
            starts, goals = (_ends(table, nodes, role) for role in ("start", "goal"))
            return list(zip(starts, goals, strict=True))
        sheet = read_sheet(path, encoding).without_titles()
        rows = list(sheet)
        ends = named_ends(rows[0].cells, None, None) if rows else None
        if ends and "string" in nodes.kinds:
            header = [nodes.known(rows[0].cell(end)) for end in ends]
            if None not in header:
                raise sheet.error(
                    "this row could be the header or a pair of nodes; "
                    "begin the file with a header that names no node, such as origin,destination",
                    rows[0],
                )
        width = len(rows.pop(0).cells) if ends else 2
        start, goal = ends or (0, 1)
        for row in rows:
            if len(row.cells) > width or not (row.cell(start) and row.cell(goal)):
                raise sheet.error(
                    "a row needs one start and one goal; name their columns start and goal, "
                    "or start_lat, start_lon, goal_lat and goal_lon, "
                    "and put quotes round a node or point that has a comma",
                    row,
                )
        return [(_end(sheet, row, start, nodes), _end(sheet, row, goal, nodes)) for row in rows]


def _ends(table: PointTable, nodes: NodeFinder, role: str) -> Sequence[str | Point]:
    """The starts or the goals. Where those of one side are points, the others may be nodes."""
    if columns := table.of_role(_on_globe(table, nodes), role):
        return _points(table, columns)
    ends = named_ends(table.header.cells)
    if (column := ends[role == "goal"] if ends else node_column(table.header, role)) is None:
        raise table.sheet.error(
            f"no columns are known to hold the {role}; call them {role}_lat and {role}_lon, "
            f"or {role}_x and {role}_y, or {role} for a node",
            table.header,
        )
    return [_end(table.sheet, row, column, nodes) for row in table.rows]


def _end(sheet: Sheet, row: Row, column: int, nodes: NodeFinder) -> str | Point:
    try:
        return nodes.point(row.cell(column)) or row.cell(column)
    except InvalidRequest as error:
        raise sheet.error(str(error), row) from None
