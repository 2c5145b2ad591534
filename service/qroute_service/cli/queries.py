"""The commands that ask about a graph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from qroute import InvalidRequest, NotConverged, UnknownNode
from qroute.graph.points import Point, Waypoint
from qroute.queries import (
    AlternativesQuery,
    Answer,
    BatchQuery,
    MatrixQuery,
    NearestQuery,
    Query,
    RouteQuery,
    SnapQuery,
    TrainQuery,
    WithinQuery,
)
from qroute_service.cli import lists, plots, printing, terminal
from qroute_service.cli.command import after_output, failure
from qroute_service.cli.graph_argument import OpenGraph, QueryOptions, is_file, open_graph
from qroute_service.cli.options import Answering, Learning, option
from qroute_service.node_finder import meanings
from qroute_service.point_text import parse_point

GraphArgument = Annotated[
    str, typer.Argument(metavar="GRAPH", help="A file, or the hash or name of a stored graph.")
]
Start = Annotated[str | None, option(help="A node, geo:LAT,LON or xy:X,Y.", metavar="STOP")]
Goal = Annotated[str | None, option(help="As --start. Default: the name's goal.", metavar="STOP")]
Starts = Annotated[list[str] | None, option("--start", help="Repeat for each.", metavar="STOP")]
Goals = Annotated[list[str] | None, option("--goal", help="Repeat for each.", metavar="STOP")]
StartsFile = Annotated[
    Path | None, option("--starts", help="A file of nodes, or a table of lat and lon.")
]
GoalsFile = Annotated[
    Path | None, option("--goals", help="A file of nodes, or a table of lat and lon.")
]
Plot = Annotated[Path | None, option(help="Draw it to a .png or .svg file.")]
NoWait = Annotated[bool, option("--no-wait", help="Submit the job, and print its id.")]


@dataclass(frozen=True)
class RouteOptions:
    """The options of `solve` and `submit` that say which routes are wanted."""

    start: Start = None
    goal: Goal = None
    via: Annotated[
        list[str] | None, option(help="Pass this stop; repeat, in order.", metavar="STOP")
    ] = None
    pairs: Annotated[Path | None, option(help="Answer each start and goal of a CSV file.")] = None

    def __post_init__(self) -> None:
        if self.pairs and sum(value is not None for value in vars(self).values()) > 1:
            raise InvalidRequest("--pairs goes with no --start, --goal or --via")

    def query(self, opened: OpenGraph, learning: Learning) -> RouteQuery:
        return opened.query(
            RouteQuery,
            start=opened.stop(self.start, "start"),
            goal=opened.stop(self.goal, "goal"),
            method=learning.chosen(),
            via=[opened.nodes.stop(text) for text in self.via or ()],
        )


def solve(
    graph: GraphArgument,
    wanted: RouteOptions,
    options: QueryOptions,
    learning: Learning,
    service: Answering,
    plot: Plot = None,
    no_wait: NoWait = False,
) -> None:
    """Find a shortest route."""
    plots.check(plot, has_answer=not (no_wait or wanted.pairs))
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        if wanted.pairs:
            _solve_pairs(opened, wanted.pairs, learning, no_wait)
            return
        query = wanted.query(opened, learning)
        _run(opened, query, "Solving", no_wait, plot)


def submit(
    graph: GraphArgument,
    wanted: RouteOptions,
    options: QueryOptions,
    learning: Learning,
    service: Answering,
) -> None:
    """Queue a route, and print the job's id."""
    solve(graph, wanted, options, learning, service, no_wait=True)


def result(
    job: Annotated[str, typer.Argument(metavar="JOB", help="The id that `submit` printed.")],
    service: Answering,
) -> None:
    """Wait for the answer of a job."""
    with service.client() as client, terminal.progress("Waiting") as on_progress:
        answer = client.job(job).answer(on_progress=on_progress)
    printing.print_answer(answer, service)


def train(
    graph: GraphArgument,
    options: QueryOptions,
    learning: Learning,
    service: Answering,
    goal: Goal = None,
    plot: Plot = None,
    no_wait: NoWait = False,
) -> None:
    """Learn the table of a goal, and show what was learned."""
    _refuse_geojson(service, "a training")
    plots.check(plot, has_answer=not no_wait)
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        query = opened.query(TrainQuery, goal=opened.stop(goal, "goal"), method=learning.chosen())
        answer = _run(opened, query, "Training", no_wait)
    if answer is None:
        return
    training = answer.value()
    with after_output():
        if plot:
            from qroute_service import pictures

            pictures.save(pictures.draw_training(training), plot)
        if not training.converged:
            raise NotConverged(training.reason)


def nearest(
    graph: GraphArgument,
    options: QueryOptions,
    service: Answering,
    start: Start = None,
    goals: Goals = None,
    goals_file: GoalsFile = None,
    plot: Plot = None,
    no_wait: NoWait = False,
) -> None:
    """Find a shortest route to the cheapest of several goals."""
    plots.check(plot, has_answer=not no_wait)
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        ends = _several(opened, goals, goals_file, "goal")
        query = opened.query(NearestQuery, start=opened.stop(start, "start"), goals=ends)
        _run(opened, query, "Solving", no_wait, plot)


def matrix(
    graph: GraphArgument,
    options: QueryOptions,
    service: Answering,
    starts: Starts = None,
    goals: Goals = None,
    starts_file: StartsFile = None,
    goals_file: GoalsFile = None,
    total: Annotated[
        str | None, option(help="Print this weight's sum along each route.", metavar="NAME")
    ] = None,
    no_wait: NoWait = False,
) -> None:
    """Print the cost from each start to each goal, as CSV. An empty cell has no route."""
    _refuse_geojson(service, "a matrix")
    if total is not None and is_file(graph):
        if not options.weight:
            raise InvalidRequest("--total on a file also needs --weight, for the column to go by")
        total = None if options.weight == [total] else total
        options = options.with_weight(total)
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        query = opened.query(
            MatrixQuery,
            starts=_several(opened, starts, starts_file, "start"),
            goals=_several(opened, goals, goals_file, "goal"),
            total=total,
        )
        if no_wait or service.as_json:
            _run(opened, query, "Solving", no_wait)
        else:
            answer = opened.ask(query, "Solving")
            printing.print_matrix(query.starts, query.goals, answer, opened.nodes)


def within(
    graph: GraphArgument,
    options: QueryOptions,
    service: Answering,
    budget: Annotated[float, option(help="The largest cost.")],
    start: Start = None,
    inward: Annotated[bool, option("--inward", help="Count the way to the start.")] = False,
    no_wait: NoWait = False,
) -> None:
    """List every node within a cost of the start, as CSV; or the edges, as GeoJSON."""
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        query = opened.query(
            WithinQuery,
            start=opened.stop(start, "start"),
            budget=budget,
            inward=inward,
            edges=service.as_geojson,
        )
        _run(opened, query, "Searching", no_wait)


def alternatives(
    graph: GraphArgument,
    options: QueryOptions,
    service: Answering,
    start: Start = None,
    goal: Goal = None,
    k: Annotated[int, option("-k", "--k", help="How many. Default: 3.")] = 3,
    max_overlap: Annotated[
        float | None, option(help="The part of its cost, 0 to 1, that a route may share.")
    ] = None,
    plot: Plot = None,
    no_wait: NoWait = False,
) -> None:
    """Find the cheapest loop-free routes."""
    plots.check(plot, has_answer=not no_wait)
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        query = opened.query(
            AlternativesQuery,
            start=opened.stop(start, "start"),
            goal=opened.stop(goal, "goal"),
            k=k,
            max_overlap=max_overlap,
        )
        _run(opened, query, "Searching", no_wait, plot)


def snap(
    graph: GraphArgument,
    options: QueryOptions,
    service: Answering,
    points: Annotated[
        list[str] | None,
        option("--point", help="geo:LAT,LON or xy:X,Y. Repeat for each.", metavar="POINT"),
    ] = None,
    points_file: Annotated[
        Path | None, option("--points", help="A file of points, or a table of lat and lon.")
    ] = None,
    no_wait: NoWait = False,
) -> None:
    """Print where each point joins the network, and how far away that is, as CSV."""
    if not (points or points_file):
        raise InvalidRequest("give --point for each point, or --points with a file")
    given = list(map(parse_point, points or ()))
    with open_graph(graph, options, service, wait=not no_wait) as opened:
        if points_file:
            given += lists.read_points(points_file, opened.nodes, options.encoding)
        answer = _run(opened, opened.query(SnapQuery, points=given), "Snapping", no_wait)
    with after_output():
        if answer:
            answer.value()


def _refuse_geojson(service: Answering, answer: str) -> None:
    if service.as_geojson:
        raise InvalidRequest(f"{answer} has no shape, so it cannot be GeoJSON; use --json")


def _run(
    opened: OpenGraph, query: Query, work: str, no_wait: bool, plot: Path | None = None
) -> Answer | None:
    """Print the answer, draw its routes if that is wanted, and return it; or submit the query."""
    if no_wait:
        opened.submit(query)
        return None
    answer = opened.ask(query, work)
    printing.print_answer(answer, opened.service, opened.nodes, query)
    with after_output():
        if plot:
            plots.draw(opened, answer, plot)
    return answer


def _several(
    opened: OpenGraph, texts: list[str] | None, path: Path | None, role: str
) -> list[Waypoint]:
    if not (texts or path):
        raise InvalidRequest(f"give --{role} for each {role}, or --{role}s with a file")
    typed = [opened.nodes.stop(text) for text in texts or ()]
    listed = lists.read_stops(path, opened.nodes, opened.options.encoding, role) if path else []
    return typed + listed


def _solve_pairs(opened: OpenGraph, path: Path, learning: Learning, no_wait: bool) -> None:
    nodes = opened.nodes
    pairs = lists.read_pairs(path, nodes, opened.options.encoding)
    # An unknown node goes through as typed, so that its row alone is reported.
    texts = {cell for pair in pairs for cell in pair if isinstance(cell, str)}
    labels = {t: meanings(t)[0] if (node := nodes.known(t)) is None else node for t in texts}
    query = opened.query(
        BatchQuery,
        pairs=[[c if isinstance(c, Point) else labels[c] for c in pair] for pair in pairs],
        method=learning.chosen(),
    )
    if no_wait:
        opened.submit(query)
        return
    answer = opened.ask(query, "Solving")
    document = answer.document()
    if opened.service.as_geojson:
        terminal.print_geojson(answer.geojson(lazily=True))
    elif opened.service.as_json:
        terminal.print_json(document)
    else:
        printing.print_batch(pairs, document["routes"], nodes, opened.weight_names)
    try:
        for pair, route in zip(pairs, document["routes"], strict=True):
            if route and "code" in route:
                for text in (cell for cell in pair if isinstance(cell, str)):
                    nodes.checked(text)  # for its hint
                raise UnknownNode(route["detail"])
    except UnknownNode as error:
        raise failure(UnknownNode(f"{path.name}: {error}")) from None
