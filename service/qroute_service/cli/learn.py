"""The command that learns from files of trips."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from qroute import Client, Conflict, InvalidRequest, QRouteError, Unavailable, WaitTimeout
from qroute.errors import counted, quoted
from qroute.graph.estimates import LEARNED
from qroute.graph.points import DEFAULT_RADIUS
from qroute_service.cli import plots, terminal, trip_reports
from qroute_service.cli.command import after_output
from qroute_service.cli.graph_argument import is_file, submit
from qroute_service.cli.options import Asking, Encoding, Radius, option
from qroute_service.cli.queries import NoWait
from qroute_service.cli.trip_options import Accuracy, CostedTripFiles, Sheet
from qroute_service.learning import LearnOptions, LearnPlan

Name = Annotated[str, typer.Argument(metavar="NAME", help="The name of a stored graph.")]


def learn(
    name: Name,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="A row for each trip or each GPS fix, or GPX."),
    ],
    files: CostedTripFiles,
    service: Asking,
    weight: Annotated[
        str | None, option(help="The one to begin from. Default: the first.", metavar="NAME")
    ] = None,
    accuracy: Accuracy = None,
    radius: Radius = DEFAULT_RADIUS,
    request_id: Annotated[
        str | None,
        option(help="Trips count once for each id. Default: from the file.", metavar="ID"),
    ] = None,
    plot: Annotated[Path | None, option(help="Draw the error to a .png or .svg file.")] = None,
    no_wait: NoWait = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Learn the weight `learned` from what trips really took."""
    plots.check(plot, has_answer=not no_wait)
    refuse_file(name)
    with service.client() as client:
        graph = client.get_graph(name)
        plan = LearnPlan(
            files.read_files(paths, graph, sheet=sheet, encoding=encoding),
            LearnOptions(weight, accuracy, radius),
            request_id or None,
            single_batch=no_wait,
        )
        entries = plan.entries
        if no_wait and plan.batches[0].entry_indices:
            trip_reports.say_skipped(plan.skipped)
            faults = [(trip_reports.place_of(each), each.fault) for each in entries if each.fault]
            for line in trip_reports.left_out(faults, "trip"):
                terminal.say(line)
            submit(client, name, plan.batches[0].query, service)
            return
        trip_count_before = client.graph_info(name).trips
        _send_batches(client, name, plan, request_id)
        report, already_learned = plan.join_reports(trip_count_before, client.graph_info(name))
    if service.as_json:
        terminal.print_json(plan.build_document(report, already_learned))
    else:
        if report.used or not already_learned:
            trip_reports.print_learned(report, lambda index: trip_reports.place_of(entries[index]))
        if already_learned:
            terminal.show(
                f"Already learned, not counted again: {counted(already_learned, 'trip')}."
            )
        trip_reports.say_skipped(plan.skipped)
    with after_output():
        if not (report.used or already_learned):
            raise InvalidRequest("no trip could be used, so nothing was learned")
        if graph.weight_names[0] != LEARNED:
            terminal.say(
                f"To route by it, give --weight {LEARNED}, "
                f"or run: qroute update {shlex.quote(name)} --default-weight {LEARNED}"
            )
        if plot and report.used:
            from qroute_service import pictures

            pictures.save(pictures.draw_errors(report.stretches), plot)


def refuse_file(name: str) -> None:
    if is_file(name):
        raise InvalidRequest(
            f"{quoted(name)} is a file, which has nowhere to keep what is learned; store it "
            "in a Redis with `qroute graphs put FILE --name NAME`, then `qroute learn NAME TRIPS`"
        )


def _send_batches(client: Client, name: str, plan: LearnPlan, request_id: str | None) -> None:
    """Send the batches of `plan` in order. If that is interrupted, say how to resume."""
    sent_count, total = 0, sum(len(batch.entry_indices) for batch in plan.batches)
    try:
        with terminal.progress("Learning") as move:

            def on_progress(part: int, whole: int) -> None:
                if move:
                    move(sent_count + len(batch.entry_indices) * part // max(whole, 1), total)

            for batch in plan.iterate_pending():
                on_progress(0, 1)
                try:
                    answer = client.ask(name, batch.query, on_progress=on_progress)
                    plan.record_report(batch, answer.value())
                except Conflict as conflict:
                    plan.record_conflict(batch, conflict)
                sent_count += len(batch.entry_indices)
    except (KeyboardInterrupt, QRouteError) as error:
        if sent_count or isinstance(error, KeyboardInterrupt | WaitTimeout | Unavailable):
            terminal.say(
                f"Stopped after {sent_count:,} of {total:,} trips, and one more batch may yet "
                "count. To finish with no trip counted twice, repeat the command"
                + (f" with --request-id {shlex.quote(request_id)}" if request_id else "")
            )
        raise
