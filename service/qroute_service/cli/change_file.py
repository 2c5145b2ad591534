"""Reads a table of changes, one a row."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from qroute import Graph
from qroute.errors import quoted
from qroute.formats import read_sheet
from qroute.formats.parsing.cells import Row, decimal_mark, is_quantity, number
from qroute.formats.parsing.header import named_ends
from qroute.graph.weight_fields import heading
from qroute.graph.weights import UNNAMED, unknown_weight
from qroute_service.coordinates import PointTable, as_request
from qroute_service.point_text import is_point_text, spelled_stop

if TYPE_CHECKING:
    from qroute.formats.parsing.sheet import Sheet

EDGE_ACTIONS = ("close", "reopen", "remove", "weight", "add")
NODE_ACTIONS = ("close_node", "reopen_node")
_TURN_ACTIONS = ("turn", "remove_turn")
_ACTIONS = (*EDGE_ACTIONS, *NODE_ACTIONS, *_TURN_ACTIONS, "u_turn", "position")
_COSTS = {"weight": "the new weight", "turn": "the cost", "u_turn": "the cost"}
_COLUMNS = ("action", "source", "via", "target", "id", "node", "point")


class Change(NamedTuple):
    """One change as it was typed."""

    action: str
    source: str = ""
    target: str = ""
    weight: float | dict[str, float] | None = None
    id: str = ""
    via: str = ""
    """The nodes of a turn between its source and its target."""
    point: str = ""
    place: str = ""
    """The file and line, as the opening of a message."""


def read_changes(path: Path, encoding: str | None, graph: Graph) -> list[Change]:
    """Rows under a header of `action`, any other of `_COLUMNS`, weights, and coordinates."""
    weight_names = graph.weight_names
    with as_request():
        sheet = read_sheet(path, encoding).without_titles()
        header, *rows = list(sheet) or [Row(1, [])]
        names = [heading(name) for name in header.cells]
        if ends := named_ends(header.cells, None, None):
            names[ends[0]], names[ends[1]] = "source", "target"
        if "action" not in names or len(set(names)) < len(names):
            raise sheet.error(
                "the header must name each column once: action, source, target, weight, id", header
            )
        if "reason" in names:
            advice = "an update has one reason; give it as --reason, and remove the column"
            raise sheet.error(f"{advice} or rename it", header)
        weights = _weight_columns(header, names, weight_names)
        table = PointTable.under(sheet, header, rows)
        coordinates = (
            {column for axes in table.axes for column in (axes.x, axes.y)} if table else ()
        )
        if weight_names != (UNNAMED,):
            for column, name in enumerate(names):
                is_unread = column not in {*weights, *coordinates} and name not in _COLUMNS
                if is_unread and any(is_quantity(row.cell(column)) for row in rows):
                    cause = unknown_weight(header.cells[column], weight_names)
                    raise sheet.error(f"{cause}; rename the column, or remove it", header)
        cells = (row.cell(column) for row in rows for column in weights)
        mark = decimal_mark(cells, sheet.usual_mark)
        return [
            _row(sheet, row, names, _weights(sheet, row, weights, mark), point)
            for row, point in zip(rows, _points(table, rows, names, graph), strict=True)
        ]


def _points(table: PointTable | None, rows: list[Row], names: list[str], graph: Graph) -> list[str]:
    """What the coordinates of each row say, as text. A graph without positions may gain some."""
    if table is None:
        return [""] * len(rows)
    actions = {heading(row.cell(names.index("action"))) for row in rows}
    if graph.geometry:
        on_globe = graph.geometry.on_globe
    elif "position" in actions or not {"source", "id", "node"} & set(names):
        on_globe = any(axes.are_degrees for axes in table.axes)
    else:
        return [""] * len(rows)
    columns = table.one(on_globe)
    return [
        "" if columns.are_empty(r) else spelled_stop(columns.point(table.sheet, r)) for r in rows
    ]


def _weights(sheet: Sheet, row: Row, columns: dict[int, str], mark: str | None) -> dict[str, float]:
    """They take no unit, since that of the stored graph is not known."""
    filled = [(name, cell) for column, name in columns.items() if (cell := row.cell(column))]
    if len(dict(filled)) < len(filled):
        raise sheet.error("two columns give the same weight", row)
    try:
        return {name: number(cell, mark) for name, cell in filled}
    except ValueError as error:
        raise sheet.error(f"the weight is {error}", row) from None


def _weight_columns(header: Row, names: list[str], weight_names: Sequence[str]) -> dict[int, str]:
    """The weight that each column sets, for those that do. `weight` is the default one."""
    known = {UNNAMED: weight_names[0]} | {heading(name): name for name in weight_names}
    return {
        column: written if written in weight_names else known[name]
        for column, (written, name) in enumerate(zip(header.cells, names, strict=True))
        if name in known and name not in _COLUMNS
    }


def _row(sheet: Sheet, row: Row, names: list[str], weight: dict[str, float], point: str) -> Change:
    if len(row.cells) > len(names):
        raise sheet.error(f"the row has {len(row.cells)} cells, but the header {len(names)}", row)
    cells = dict.fromkeys(_COLUMNS, "") | {name: row.cell(i) for i, name in enumerate(names)}
    action = heading(cells["action"])
    if action not in _ACTIONS:
        actions = ", ".join(_ACTIONS)
        raise sheet.error(f"the action {quoted(cells['action'])} is none of {actions}", row)
    source, target, point = cells["source"], cells["target"], cells["point"] or point
    if action in (*NODE_ACTIONS, "position"):
        source = cells["node"] or source
    if action in NODE_ACTIONS:
        source = source or point
    elif action in EDGE_ACTIONS and is_point_text(source) and not target:
        source, point = "", source
    place = str(sheet.error("", row))
    change = Change(action, source, target, weight or None, cells["id"], cells["via"], point, place)
    if fault := _naming_fault(change) or _weight_fault(change):
        raise sheet.error(fault, row)
    return change


def _naming_fault(change: Change) -> str | None:
    action, source, target = change.action, change.source, change.target
    if action in (*NODE_ACTIONS, "position"):
        if not source or target:
            return f"{action} needs one node, in the column node or source"
        if action == "position" and not change.point:
            return "position needs a point, in the columns lat and lon, or x and y"
    elif action in _TURN_ACTIONS:
        if not (source and change.via and target):
            return f"{action} needs a source, a via and a target"
    elif action == "u_turn":
        if source or target or change.via:
            return "u_turn holds everywhere and takes no node; for one place, use turn"
    elif action != "add" and change.id:
        if source or target:
            return "give the edge as a source and a target, or as an id; not both"
        if change.point:
            return "give the edge as a point or as an id, not both; rename a column of other ids"
    elif action == "add" or source or target:
        if not (source and target):
            return f"{action} needs a source and a target"
    elif not change.point:
        return f"{action} needs a source and a target, an id, or a point"
    return None


def _weight_fault(change: Change) -> str | None:
    if change.action in _COSTS:
        missing = f"{_COSTS[change.action]} is missing from the column weight"
        return None if change.weight else missing
    if change.weight and change.action != "add":
        return f"{change.action} takes no weight; change it in a row of its own"
    return None
