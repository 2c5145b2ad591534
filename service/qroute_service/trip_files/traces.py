"""Gathers GPS fixes into trips."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qroute import Graph, Point, Trip
from qroute.formats.parsing.document import Document
from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates
from qroute_service.trip_files.entries import Entry, Skipped, TripFile
from qroute_service.trip_files.options import Options
from qroute_service.trip_files.times import DAY, Times


class Fixes(NamedTuple):
    """Columns, with a row for each fix."""

    lines: Indices
    trips: Indices
    """Numbered in the order of the file."""
    names: list[str | None]
    """Of each trip."""
    places: Coordinates
    times: Times | None
    faults: dict[int, str]


@dataclass(frozen=True, eq=False)
class Trace(Sequence[Point]):
    """Points that are made only when they are used, as a file may hold millions."""

    places: Coordinates
    on_globe: bool

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Point]:
        return map(Point.at, *self.places.T.tolist(), itertools.repeat(self.on_globe))

    def __getitem__(self, index: Any) -> Any:
        found = list(Trace(self.places[index].reshape(-1, 2), self.on_globe))
        return found if isinstance(index, slice) else found[0]


def is_on_globe(document: Document, graph: Graph) -> bool:
    if graph.geometry is None:
        raise document.error("it holds GPS fixes, but the graph has no positions")
    return graph.geometry.on_globe


def gathered(
    fixes: Fixes, document: Document, on_globe: bool, options: Options, origin: str
) -> TripFile:
    """Each trip's good fixes, in the order of their times. Its cost is the last minus the first."""
    times, faults = fixes.times, dict(fixes.faults)
    for row in np.flatnonzero(~fixes.places.any(axis=1)).tolist() if on_globe else ():
        faults.setdefault(row, "it is at 0, 0, where a receiver with no signal puts it")
    seconds = times.seconds if times else np.full(len(fixes.lines), np.nan)
    # A trace with no times at all can still be matched, in the order of the file.
    is_timed = np.bincount(fixes.trips, ~np.isnan(seconds), len(fixes.names)) > 0
    for row in np.flatnonzero(np.isnan(seconds) & is_timed[fixes.trips]).tolist():
        faults.setdefault(row, times.fault(row) if times else "")
    rows = np.delete(np.arange(len(seconds)), list(faults))
    rows = rows[np.lexsort((seconds[rows], fixes.trips[rows]))]
    bounds = fixes.trips[rows].searchsorted(np.arange(len(fixes.names) + 1)).tolist()
    places = fixes.places[rows]

    entries = []
    for number, first in zip(*np.unique(fixes.trips, return_index=True), strict=True):
        begin, end = bounds[number : number + 2]
        trip, fault = Trip(points=Trace(places[begin:end], on_globe)), None
        if end - begin < 2:
            fault = "it has fewer than two good fixes"
        elif times and is_timed[number]:
            trip.cost = cost = round(float(seconds[rows[end - 1]] - seconds[rows[begin]]), 6)
            trip.at = times.local(rows[begin])
            if times.kind == "dateless" and cost > DAY / 2:
                fault = "its times have no date, and may run past midnight"
        elif options.needs_costs:
            fault = times.fault(first) if times else "its fixes have no times"
        entries.append(
            Entry(document.name, int(fixes.lines[first]), fixes.names[number], trip, fault)
        )
    skipped = [Skipped(document.name, int(fixes.lines[row]), faults[row]) for row in sorted(faults)]
    notes = times.notes(options) if times else []
    return TripFile(entries, skipped, f"{len(rows):,} fixes {origin}", notes)
