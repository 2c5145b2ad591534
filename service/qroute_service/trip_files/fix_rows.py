"""A table with a row for each GPS fix."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qroute import Graph, InvalidRequest
from qroute.graph.points import LARGEST_COORDINATE, Coordinates
from qroute_service.coordinates import PointColumns
from qroute_service.trip_files import time_columns as when
from qroute_service.trip_files.entries import TripFile
from qroute_service.trip_files.options import Options
from qroute_service.trip_files.table import TRIP, Table
from qroute_service.trip_files.traces import Fixes, gathered, is_on_globe

_VEHICLE = r"(vehicle|device|taxi|car|truck|bus|robot|driver|unit|tracker)(id|no|number|name)?"


def read(table: Table, graph: Graph, options: Options) -> TripFile:
    assert table.points
    sheet = table.sheet
    on_globe = is_on_globe(sheet.document, graph)
    columns = table.points.one(on_globe)
    places, faults = _places(table, columns)
    origins = [f"from {columns.title}"]

    time = table.column("time", *map(table.matching, (when.TIME, when.DATE, "seconds|elapsed")))
    times = None if time is None else when.times_in(table, time)
    if options.needs_costs and (times is None or times.kind == "hourless"):
        raise table.error("no column is known to hold each fix's time; name it with --time-column")
    if time is not None:
        origins.append(f"times from {table.title(time)}")

    trips, names = np.zeros(len(sheet), np.intp), list[str | None]([None])
    if keys := _trip_columns(table):
        origins.append(f"trips by {' and '.join(map(table.title, keys))}")
        for row in np.flatnonzero(~sheet.filled(keys[-1])).tolist():
            faults.setdefault(row, "it names no trip")
        trips, names = _numbered(table, keys)
    else:
        origins.append("all one trip (or give --trip-column)")
    fixes = Fixes(sheet.lines, trips, names, places, times, faults)
    found = gathered(fixes, sheet.document, on_globe, options, ", ".join(origins))
    return found._replace(entries=[e for e in found.entries if e.name or not keys])


def _trip_columns(table: Table) -> list[int]:
    """The trip's, after the vehicle's if each vehicle numbers its own trips."""

    def count(*columns: int) -> int:
        return len(_numbered(table, list(columns))[1])

    vehicles = [column for column in table.matching(_VEHICLE) if count(column) > 1][:1]
    # An `id` that differs in every row is that of the fix.
    ids = [i for i in table.matching("id|name|route(id)?") if count(i) < len(table.sheet)]
    if (trip := table.column("trip", table.matching(TRIP), ids)) is not None:
        return [*vehicles, trip] if vehicles and count(*vehicles, trip) > count(trip) else [trip]
    if vehicles:
        raise table.error(
            f"no column is known to tell trips apart; name it with --trip-column, which may be "
            f"{table.title(vehicles[0])} if each made one trip"
        )
    return []


def _numbered(table: Table, columns: list[int]) -> tuple[NDArray[np.intp], list[str | None]]:
    cells = [table.cells(column) for column in columns]
    keys = pc.if_else(pc.equal(cells[-1], ""), "", pc.binary_join_element_wise(*cells, "/"))
    coded = keys.combine_chunks().dictionary_encode()
    return coded.indices.to_numpy().astype(np.intp), coded.dictionary.to_pylist()


def _places(table: Table, columns: PointColumns) -> tuple[Coordinates, dict[int, str]]:
    """Plain numbers are read all at once, and only the other rows one by one."""
    mark = None if columns.on_globe else columns.mark or ""
    places = np.column_stack([_plain(table.cells(i), mark) for i in (columns.x, columns.y)])
    limits = (180, 90) if columns.on_globe else LARGEST_COORDINATE
    is_odd = ~(np.abs(places) <= limits).all(axis=1) | table.are_too_wide
    faults = {}
    for row, cells in zip(np.flatnonzero(is_odd).tolist(), table.sheet[is_odd], strict=True):
        try:
            point = columns.read(cells)
            places[row] = point.x, point.y
        except InvalidRequest as error:
            faults[row] = "it has no coordinates" if columns.are_empty(cells) else str(error)
    return places, faults


def _plain(cells: pa.ChunkedArray, mark: str | None) -> NDArray[np.float64]:
    """NaN for a cell that is no plain number with this decimal mark, or with either for None."""
    fraction = "" if mark == "" else rf"([{mark or '.,'}]\d+)?"
    cells = pc.if_else(pc.match_substring_regex(cells, rf"^-?\d+{fraction}$"), cells, "nan")
    return np.asarray(pc.replace_substring(cells, ",", ".").cast("f8").to_numpy())
