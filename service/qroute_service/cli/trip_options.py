"""The options of the commands that read files of trips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from qroute import Graph
from qroute.errors import counted
from qroute_service.cli import terminal
from qroute_service.cli.options import option
from qroute_service.trip_files import DateOrderNeeded, Entry, Options, Skipped, TripFile, read_trips

Accuracy = Annotated[
    float | None,
    option(help="The usual error of a GPS fix, in the units of --radius.", metavar="DISTANCE"),
]
Sheet = Annotated[str | None, option(help="Of a workbook.", panel="Trip files")]


def _column(help: str) -> Any:
    return option(help=help, panel="Trip files", metavar="HEADING")


@dataclass(frozen=True)
class TraceFiles:
    trip_column: Annotated[str | None, _column("Each trip's id.")] = None
    time_column: Annotated[str | None, _column("A fix's time, or a trip's start.")] = None

    def read(
        self, paths: Sequence[Path], graph: Graph, **more: Any
    ) -> tuple[list[Entry], list[Skipped]]:
        """Return the entries and the skipped GPS points of all `paths` together."""
        files = self.read_files(paths, graph, **more)
        entries = [entry for file in files for entry in file.entries]
        return entries, [point for file in files for point in file.skipped]

    def read_files(self, paths: Sequence[Path], graph: Graph, **more: Any) -> list[TripFile]:
        """Read them all before any is used, and say how each was understood."""
        options = Options(**vars(self), **more)
        files = []
        for path in paths:
            try:
                found = _read(path, graph, options)
            except DateOrderNeeded:
                if not terminal.can_ask():
                    raise
                question = f"Do the dates of {path.name} have the day before the month?"
                found = _read(path, graph, replace(options, day_first=terminal.confirm(question)))
            trips = counted(len(found.entries), "trip")
            terminal.say(f"Read {path.name}: {trips}; {found.origin}")
            for note in found.notes:
                terminal.say(f"{path.name}: {note}")
            files.append(found)
        return files


@dataclass(frozen=True)
class TripFiles(TraceFiles):
    nodes_column: Annotated[str | None, _column("Each trip's nodes.")] = None
    edges_column: Annotated[str | None, _column("Each trip's edge ids.")] = None
    timezone: Annotated[
        str | None,
        option(
            help="The local one, such as Europe/Lisbon, for epoch times and those with a zone.",
            panel="Trip files",
            metavar="ZONE",
        ),
    ] = None
    day_first: Annotated[
        bool | None,
        option("--day-first/--month-first", help="Of a date like 01/03/2027.", panel="Trip files"),
    ] = None


@dataclass(frozen=True)
class CostedTripFiles(TripFiles):
    cost_column: Annotated[str | None, _column("What each trip took.")] = None
    end_column: Annotated[str | None, _column("Each trip's end time, in place of a cost.")] = None


def _read(path: Path, graph: Graph, options: Options) -> TripFile:
    with terminal.progress(f"Reading {path.name}"):
        return read_trips(path, graph, options)
