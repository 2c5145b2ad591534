"""A table with a row for each trip."""

import math
import re

import numpy as np

from qroute import Graph, Trip
from qroute_service.coordinates import too_wide
from qroute_service.node_finder import NodeFinder
from qroute_service.trip_files import time_columns as when
from qroute_service.trip_files.costs import COST, MAYBE_COST, read_costs
from qroute_service.trip_files.entries import Entry, TripFile
from qroute_service.trip_files.options import Options
from qroute_service.trip_files.table import EDGES, EITHER, NODES, TRIP, Table
from qroute_service.trip_files.times import DAY, Times
from qroute_service.trip_files.ways import WayReader

_SOLVED_PAIRS = ["start", "goal", "cost", "nodes", "error"]


def read(table: Table, graph: Graph, options: Options) -> TripFile:
    sheet, count = table.sheet, len(table.sheet)
    readers = {
        "nodes": WayReader(graph.labels, NodeFinder.of(graph).known),
        "edges": WayReader(graph.topology.ids),
    }
    ways = _way_columns(table, readers)
    origins = [f"{role} from {table.title(column)}" for role, column in ways.items()]
    trips, faults = [Trip() for _ in range(count)], dict[int, str]()
    is_wide = table.are_too_wide
    for row, cells in zip(np.flatnonzero(is_wide).tolist(), sheet[is_wide], strict=True):
        faults[row] = too_wide(cells, table.header)
    for role, column in ways.items():
        for trip, cell in zip(trips, table.cells(column).to_pylist(), strict=True):
            setattr(trip, role, readers[role](cell))

    start = _time_column(table, "time", when.START, when.BARE_START, ways)
    starts = None if start is None else when.times_in(table, start, when.START_DATE)
    if options.needs_costs:
        costs, origin = _costs(table, start, starts, ways)
        origins.append(origin)
        for row, (trip, cost) in enumerate(zip(trips, costs, strict=True)):
            if isinstance(cost, str):
                faults.setdefault(row, cost)
            else:
                trip.cost = cost
    if start is not None and starts:
        origins.append(f"start times from {table.title(start)}")
        for row, trip in enumerate(trips):
            trip.at = starts.local(row)
        for row in np.flatnonzero(np.isnan(starts.seconds) & sheet.filled(start)).tolist():
            faults.setdefault(row, starts.fault(row))

    name = table.column("trip", table.matching(TRIP)[:1], table.matching("id|name")[:1])
    names = [""] * count if name is None else sheet.texts(name)
    entries = [
        Entry(sheet.document.name, line, names[row] or None, trips[row], faults.get(row))
        for row, line in enumerate(sheet.lines.tolist())
    ]
    return TripFile(entries, [], ", ".join(origins), starts.notes(options) if starts else [])


def _way_columns(table: Table, readers: dict[str, WayReader]) -> dict[str, int]:
    options = table.options
    is_named = options.nodes_column is not None or options.edges_column is not None
    found = {
        role: column
        for role, pattern in (("nodes", NODES), ("edges", EDGES))
        if (column := table.column(role, [] if is_named else table.matching(pattern))) is not None
    }
    if is_named:
        return found
    # A column with one number in each row may only count the nodes or edges.
    lists = {
        role: column
        for role, column in found.items()
        if any(len(readers[role](cell)) > 1 for cell in table.sheet.sample(column))
    }
    if lists or not (either := table.matching(EITHER)):
        return lists or found
    fits = [
        (role, column)
        for column in either
        for role, reader in readers.items()
        if 2 * sum(map(reader.knows, cells := table.sheet.sample(column))) >= len(cells)
    ]
    if len(fits) != 1:
        doubt = (
            "could hold nodes or edge ids" if fits else "has neither the graph's nodes nor its ids"
        )
        raise table.error(
            f"the column {table.title(either[0])} {doubt}; "
            "name it with --nodes-column or --edges-column"
        )
    return dict(fits)


def _time_column(
    table: Table, role: str, clear: str, bare: str, ways: dict[str, int]
) -> int | None:
    """A column called `start` may hold a node, and one called `time` a duration."""

    def is_time(column: int) -> bool:
        if table.header.cells[column] == table.options.cost_column:
            return False
        if "nodes" in ways and any(
            row.cell(column) in re.findall(r"\d+", row.cell(ways["nodes"]))
            for row in table.sheet.head[:9]
        ):
            return False
        is_duration = column in table.matching(MAYBE_COST) and not table.matching(COST)
        is_clock = when.holds_clocks(table, column) and not is_duration
        return is_clock or when.holds_instants(table, column)

    others = [bare, when.TIME, when.DATE] if role == "time" else [bare]
    doubtful = ([*filter(is_time, table.matching(pattern))] for pattern in others)
    return table.column(role, table.matching(clear), *doubtful)


def _costs(
    table: Table, start: int | None, starts: Times | None, ways: dict[str, int]
) -> tuple[list[float | str], str]:
    """Each row's cost or fault, and where they are from."""
    if table.options.end_column is None:
        own = [2] if table.headings[:5] == _SOLVED_PAIRS else []
        if (column := table.column("cost", own, table.matching(COST))) is not None:
            return read_costs(table, column), f"costs from {table.title(column)}"
    end = _time_column(table, "end", when.END, when.BARE_END, ways)
    if start is not None and starts and end is not None and starts.kind != "hourless":
        return _durations(table, starts, end), f"seconds until {table.title(end)}"
    if (
        column := table.column("cost", [i for i in table.matching(MAYBE_COST) if i != start])
    ) is None:
        raise table.error(
            "no column is known to hold what a trip took; name it with --cost-column, or those "
            "of its start and end with --time-column and --end-column"
        )
    if table.matching(when.DATE) and when.holds_clocks(table, column):
        raise table.error(
            f"{table.title(column)} could be a duration or a time of day; "
            "name the duration with --cost-column"
        )
    return read_costs(table, column), f"costs from {table.title(column)}"


def _durations(table: Table, starts: Times, end: int) -> list[float | str]:
    ends = when.times_in(table, end, when.END_DATE, when.START_DATE)
    kinds = {times.kind for times in (starts, ends) if not np.isnan(times.seconds).all()}
    if len(kinds) > 1 and not (starts.zone and starts.zone == ends.zone):
        hint = ", or give --timezone" * (kinds == {"local", "zoned"})
        raise table.error(f"the start and end times are of different kinds; write them alike{hint}")
    seconds = (ends.seconds - starts.seconds).round(6)
    if when.holds_clocks(table, end) and not table.matching(when.END_DATE):
        seconds[seconds < -DAY / 2] += DAY  # past midnight
    return [
        (starts if math.isnan(starts.seconds[row]) else ends).fault(row) if math.isnan(s) else s
        for row, s in enumerate(seconds.tolist())
    ]
