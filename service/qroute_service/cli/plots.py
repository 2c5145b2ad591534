"""What `--plot` does with the routes of an answer."""

import math
from collections.abc import Sequence
from pathlib import Path

from qroute import Graph, InvalidRequest, Point, Route
from qroute.errors import quoted
from qroute.queries import Answer, WithinQuery
from qroute_service.cli import directions, terminal
from qroute_service.cli.graph_argument import OpenGraph


def check(path: Path | None, *, has_answer: bool) -> None:
    if path is None:
        return
    if not has_answer:
        raise InvalidRequest("--plot draws one answer, so it goes with no --pairs or --no-wait")
    if path.suffix.lower() not in (".png", ".svg"):
        raise InvalidRequest(f"--plot writes .png or .svg, not {quoted(path.name)}")


def draw(opened: OpenGraph, answer: Answer, path: Path) -> None:
    from qroute_service import pictures

    value = answer.value()
    routes: list[Route] = value if isinstance(value, list) else [value]
    best = routes[0]
    with terminal.progress("Drawing"):
        # A name may have moved since; the hash is the version that the route is from.
        graph = opened.graph
        graph = opened.client.get_graph(best.graph_hash) if isinstance(graph, str) else graph
        if best.snaps or pictures.is_street_map(graph):
            points = [stop if isinstance(stop, Point) else None for stop in best.stops]
            captions = [directions.summary(route.totals) for route in routes]
            figure = pictures.draw_map(graph, routes, captions, points)
        else:
            within = opened.query(WithinQuery, start=best.stops[-1], budget=math.inf, inward=True)
            costs = opened.client.ask(graph, within, timeout=opened.service.patience).value()
            figure = pictures.draw_routes(graph, routes, costs)
        pictures.save(figure, path)


def draw_matches(graph: Graph, routes: Sequence[Route], fixes: Sequence[Point], path: Path) -> None:
    from qroute_service import pictures

    with terminal.progress("Drawing"):
        captions = [directions.summary(route.totals) for route in routes]
        pictures.save(pictures.draw_map(graph, routes, captions, fixes=fixes), path)
