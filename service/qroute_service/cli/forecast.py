"""The command that forecasts trips, or the route between two stops."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from qroute import InvalidRequest
from qroute.errors import quoted
from qroute.graph.estimates import LEARNED
from qroute.graph.points import DEFAULT_RADIUS
from qroute.queries import ForecastQuery, RouteQuery
from qroute_service import batches, trip_files
from qroute_service.cli import printing, terminal, trip_reports
from qroute_service.cli.command import failure
from qroute_service.cli.graph_argument import OpenGraph, QueryOptions, open_graph
from qroute_service.cli.graphs import Stored
from qroute_service.cli.learn import refuse_file
from qroute_service.cli.options import Answering, Asking, Encoding, Radius, option
from qroute_service.cli.queries import Goal, NoWait, Start
from qroute_service.cli.trip_options import Accuracy, Sheet, TripFiles
from qroute_service.trip_files import Entry


def forecast(
    graph: Stored,
    files: TripFiles,
    service: Asking,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Trips, as for learn. They need no cost."),
    ] = None,
    start: Start = None,
    goal: Goal = None,
    via: Annotated[
        list[str] | None, option(help="Pass this stop; repeat, in order.", metavar="STOP")
    ] = None,
    at: Annotated[
        str | None,
        option(help="When each begins, by the local clock: 2027-03-01T08:15.", metavar="TIME"),
    ] = None,
    weight: Annotated[
        str | None, option(help="To choose the route by. Default: learned.", metavar="NAME")
    ] = None,
    accuracy: Accuracy = None,
    radius: Radius = DEFAULT_RADIUS,
    no_wait: NoWait = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Print what each trip will cost, with a 90% interval, as CSV; or the same for one route."""
    refuse_file(graph)
    if bool(paths) == any(each is not None for each in (start, goal, via, weight)):
        raise InvalidRequest("give either a file of trips, or a route by --start and --goal")
    time = None if at is None else _local_time(at, files.timezone)
    options = QueryOptions(weight=[weight or LEARNED], radius=radius)
    with open_graph(graph, options, Answering(**vars(service)), wait=not no_wait) as opened:
        if LEARNED not in opened.weight_names:
            raise InvalidRequest(
                "the graph has learned from no trips yet; run `qroute learn` first"
            )
        if not paths:
            stops = {"start": opened.stop(start, "start"), "goal": opened.stop(goal, "goal")}
            query = opened.query(RouteQuery, **stops, via=list(map(opened.nodes.stop, via or ())))
            _forecast_route(opened, query, time, no_wait)
            return
        entries, skipped = files.read(
            paths,
            opened.nodes.graph,
            needs_costs=False,
            needs_hours=time is None,
            sheet=sheet,
            encoding=encoding,
        )
        trip_reports.say_skipped(skipped)
        if time:
            entries = [entry._replace(trip=replace(entry.trip, at=time)) for entry in entries]
        _forecast_trips(opened, entries, no_wait, accuracy=accuracy, radius=radius)


def _local_time(text: str, timezone: str | None) -> datetime:
    try:
        time = datetime.fromisoformat(text if ":" in text else "")  # a date would pass for midnight
    except ValueError:
        raise InvalidRequest(
            f"--at is {quoted(text)}, not a time such as 2027-03-01T08:15"
        ) from None
    if time.tzinfo is None:
        return time
    if (zone := trip_files.Options(timezone=timezone).zone) is None:
        raise InvalidRequest("--at is by the local clock; leave its zone out, or give --timezone")
    return time.astimezone(zone).replace(tzinfo=None)


def _forecast_route(
    opened: OpenGraph, wanted: RouteQuery, at: datetime | None, no_wait: bool
) -> None:
    solved = opened.ask(wanted, "Solving")
    query = ForecastQuery(trips=[solved.value().to_trip(at=at)])
    if no_wait:
        opened.submit(query)
        return
    answer = opened.ask(query, "Forecasting")
    [(cost, low, high)] = answer.value()
    if opened.service.as_json:
        terminal.print_json({**answer.document(), "route": solved.document()})
        return
    printing.print_answer(solved, opened.service, opened.nodes)
    when = f" on {at:%A at %H:%M}" if at else ""
    terminal.show(f"forecast{when}: {cost:.5g}, and {low:.5g} to {high:.5g} nine times in ten")


def _forecast_trips(opened: OpenGraph, entries: list[Entry], no_wait: bool, **fields: Any) -> None:
    if no_wait:
        for entry in entries:
            if entry.fault:  # the job's rows would no longer be the file's
                raise InvalidRequest(f"{trip_reports.place_of(entry)}: {entry.fault}")
        opened.submit(ForecastQuery(trips=[entry.trip for entry in entries], **fields))
        return
    rows: list[dict[str, Any]] = [{"code": InvalidRequest.code, "detail": e.fault} for e in entries]
    for places in batches.divided(entries):
        query = ForecastQuery(trips=[entries[place].trip for place in places], **fields)
        document = opened.ask(query, "Forecasting").document()
        for place, row in zip(places, document["forecasts"], strict=True):
            rows[place] = row
    names = [entry.name or trip_reports.place_of(entry) for entry in entries]
    if opened.service.as_json:
        named = [{"trip": name, **row} for name, row in zip(names, rows, strict=True)]
        terminal.print_json({**document, "forecasts": named})
    else:
        trip_reports.print_forecasts(names, rows)
    for entry, row in zip(entries, rows, strict=True):
        if "code" in row:
            raise failure(InvalidRequest(f"{trip_reports.place_of(entry)}: {row['detail']}"))
