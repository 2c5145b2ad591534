"""The command that finds the routes that GPS traces followed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from qroute import InvalidRequest
from qroute.queries import Answer, MatchQuery
from qroute.queries.answer import ErrorAnswer
from qroute.routes import geojson
from qroute_service.cli import plots, printing, terminal, trip_reports
from qroute_service.cli.command import after_output
from qroute_service.cli.graph_argument import OpenGraph, QueryOptions, open_graph
from qroute_service.cli.options import Answering
from qroute_service.cli.queries import GraphArgument, NoWait, Plot
from qroute_service.cli.trip_options import Accuracy, TraceFiles
from qroute_service.trip_files import Entry


def match(
    graph: GraphArgument,
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="GPX, or a table with a row for each GPS fix.")
    ],
    files: TraceFiles,
    options: QueryOptions,
    service: Answering,
    accuracy: Accuracy = None,
    plot: Plot = None,
    no_wait: NoWait = False,
) -> None:
    """Find the route that each GPS trace of a file followed."""
    plots.check(plot, has_answer=not no_wait)
    sheet = None
    if not graph.lower().endswith(".xlsx"):
        sheet, options = options.sheet, replace(options, sheet=None)
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        entries, skipped = files.read(
            [path],
            opened.nodes.graph,
            needs_costs=False,
            needs_hours=False,
            sheet=sheet,
            encoding=options.encoding,
        )
        if entries[0].trip.points is None:
            raise InvalidRequest(f"{path.name} lists nodes or edges, and match takes GPS fixes")
        trip_reports.say_skipped(skipped)
        if no_wait:
            if len(entries) > 1:
                raise InvalidRequest(f"--no-wait takes one trace, and there are {len(entries):,}")
            opened.submit(_query(opened, entries[0], accuracy))
            return
        if len(entries) == 1:
            answers = [opened.ask(_query(opened, entries[0], accuracy), "Matching")]
            printing.print_answer(answers[0], service, opened.nodes)
        else:
            answers = _matched(opened, entries, accuracy)
            _print_each(opened, entries, answers)
        with after_output():
            if plot and (routes := [a.value() for a in answers if not isinstance(a, ErrorAnswer)]):
                fixes = [point for entry in entries for point in entry.trip.points or ()]
                plots.draw_matches(opened.nodes.graph, routes, fixes, plot)
            for entry, answer in zip(entries, answers, strict=True):
                if isinstance(answer, ErrorAnswer):
                    raise type(answer.error)(f"{trip_reports.place_of(entry)}: {answer.error}")


def _query(opened: OpenGraph, entry: Entry, accuracy: float | None) -> MatchQuery:
    if entry.fault:
        raise InvalidRequest(f"{trip_reports.place_of(entry)}: {entry.fault}")
    return opened.query(MatchQuery, points=entry.trip.points, accuracy=accuracy)


def _matched(opened: OpenGraph, entries: Sequence[Entry], accuracy: float | None) -> list[Answer]:
    """A trace that has no route gets its error for an answer."""

    def answer(entry: Entry) -> Answer:
        if entry.fault:
            return ErrorAnswer.from_error(InvalidRequest(entry.fault))
        query = _query(opened, entry, accuracy)
        return opened.client.ask(opened.graph, query, timeout=opened.service.patience)

    answers: list[Answer] = []
    with terminal.progress("Matching") as move:
        for entry in entries:
            answers.append(answer(entry))
            if move:
                move(len(answers), len(entries))
    return answers


def _print_each(opened: OpenGraph, entries: Sequence[Entry], answers: Sequence[Answer]) -> None:
    service = opened.service
    items: list[dict[str, Any]] = []
    for entry, answer in zip(entries, answers, strict=True):
        name = {"trip": entry.name or trip_reports.place_of(entry)}
        error = answer.error if isinstance(answer, ErrorAnswer) else None
        fault = {"code": error.code, "detail": str(error)} if error else None
        if service.as_geojson:
            feature = geojson.build_feature(None, fault) if fault else answer.geojson()
            items.append(feature | {"properties": name | feature["properties"]})
        elif service.as_json:
            items.append(name | dict(fault or answer.document()))
        else:
            if entry is not entries[0]:
                terminal.show()
            terminal.show(f"{name['trip']}: {error or ''}".rstrip())
            if not error:
                printing.print_answer(answer, service, opened.nodes)
    if service.as_geojson:
        terminal.print_geojson(geojson.build_collection(items))
    elif service.as_json:
        terminal.print_json({"routes": items})
