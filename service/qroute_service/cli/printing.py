"""Answers as text, CSV or JSON."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qroute import Point, Route, Training, UnknownNode
from qroute.errors import counted
from qroute.graph import Label
from qroute.graph.labels import as_label, spelled
from qroute.graph.points import Waypoint, as_point
from qroute.queries import (
    Answer,
    ForecastAnswer,
    LearnAnswer,
    MatrixAnswer,
    Query,
    RouteAnswer,
    RoutesAnswer,
    SnapAnswer,
    SnapQuery,
    TrainingAnswer,
    WithinAnswer,
)
from qroute_service.cli import directions, terminal, trip_reports
from qroute_service.cli.lists import Pair
from qroute_service.cli.options import Answering
from qroute_service.node_finder import NodeFinder
from qroute_service.point_text import spelled_stop

MAX_PRINTED_NODES = 20
"""A training's matrices are printed only while a row fits on a line."""


def print_answer(
    answer: Answer, form: Answering, nodes: NodeFinder | None = None, query: Query | None = None
) -> None:
    """Print any answer. That of a job comes without its graph and its query."""
    describe = nodes.describe if nodes else spelled_stop
    if form.as_geojson:
        terminal.print_geojson(answer.geojson(lazily=True))
    elif form.as_json:
        terminal.print_json(answer.document())
    elif isinstance(answer, TrainingAnswer):
        _print_training(answer.value())
    elif isinstance(answer, LearnAnswer):
        trip_reports.print_learned(answer.value())
    elif isinstance(answer, ForecastAnswer):
        trip_reports.print_forecasts(itertools.count(), answer.build_lazy_document()["forecasts"])
    elif isinstance(answer, MatrixAnswer):
        terminal.print_csv(answer.build_lazy_document()["costs"])
    elif isinstance(answer, WithinAnswer):
        rows = ([_cell(node, nodes), cost] for node, cost in answer.value().items())
        terminal.print_csv([["node", "cost"], *rows])
    elif isinstance(answer, SnapAnswer):
        _print_snaps(answer, query.points if isinstance(query, SnapQuery) else None)
    elif routes := _routes_on_a_map(answer):
        for number, route in enumerate(routes):
            if number:
                terminal.show()
            directions.print_route(route, describe)
    else:
        document: Any = answer.document()
        for item in document.get("routes", [document]):
            _print_route(item, describe)


def _routes_on_a_map(answer: Answer) -> list[Route]:
    """Its routes, if it is all routes, and they have points or streets to tell of."""
    if not isinstance(answer, RouteAnswer | RoutesAnswer):
        return []
    try:
        value = answer.value()
    except UnknownNode:
        return []
    routes: list[Any] = value if isinstance(value, list) else [value]
    is_mapped = all(routes) and any({"snaps", "streets"} & r.to_dict().keys() for r in routes)
    return routes if is_mapped else []


def _print_snaps(answer: SnapAnswer, given: Sequence[Point] | None) -> None:
    def row(snap: Any) -> list[Any]:
        if "code" in snap:
            return [None, None, snap["detail"]]
        return [spelled_stop(as_point(snap["point"])), snap["distance"], None]

    header, rows = ["point", "distance", "error"], map(row, answer.build_lazy_document()["snaps"])
    if given is None:
        terminal.print_csv([header, *rows])
    else:
        terminal.print_csv([["given", *header]])
        terminal.print_csv([spelled_stop(p), *rest] for p, rest in zip(given, rows, strict=True))


def _print_route(route: dict[str, Any] | None, describe: Callable[[Label], str]) -> None:
    if route is None or "code" in route:
        terminal.show(route["detail"] if route else "no route")
        return
    edges = len(route["weights"])
    terminal.show(" -> ".join(map(describe, _nodes(route))))
    turns = f" ({sum(route['turn_costs']):.12g} for turns)" if "turn_costs" in route else ""
    terminal.show(f"cost {route['cost']:.12g}{turns}, {counted(edges, 'edge')}")
    if len(route["totals"]) > 1:
        terminal.show(f"totals: {_totals(route)}")
    for leg in route["legs"] if len(route["legs"]) > 1 else ():
        sums = _totals(leg) if len(leg["totals"]) > 1 else f"cost {leg['cost']:.12g}"
        terminal.show(f"leg {describe(_nodes(leg)[0])} to {describe(_nodes(leg)[-1])}: {sums}")


def _nodes(route: dict[str, Any]) -> list[Label]:
    return [node if type(node) in (int, str) else as_label(node) for node in route["nodes"]]


def _totals(route: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} barred" if total is None else f"{name} {total:.12g}"
        for name, total in route["totals"].items()
    )


def print_batch(
    pairs: Sequence[Pair],
    routes: Sequence[Any],
    nodes: NodeFinder,
    weights: Sequence[str],
) -> None:
    """A graph with several weights also gets a column for the total of each."""
    totals = weights if len(weights) > 1 else []

    def row(given: Pair, route: dict[str, Any] | None) -> list[Any]:
        pair = map(spelled_stop, given)
        if route is None or "code" in route:
            error = route["detail"] if route else "no route"
            return [*pair, None, None, error, *(None for _ in totals)]
        way = " -> ".join(map(nodes.spell, _nodes(route)))
        return [*pair, route["cost"], way, None, *map(route["totals"].get, totals)]

    usual = ["start", "goal", "cost", "nodes", "error"]
    terminal.print_csv([usual + [f"total {name}" if name in usual else name for name in totals]])
    terminal.print_csv(map(row, pairs, routes, strict=True))


def print_matrix(
    starts: Sequence[Waypoint], goals: Sequence[Waypoint], answer: Answer, nodes: NodeFinder
) -> None:
    rows = zip(starts, answer.build_lazy_document()["costs"], strict=True)
    terminal.print_csv([["start", *(_cell(goal, nodes) for goal in goals)]])
    terminal.print_csv([_cell(start, nodes), *costs] for start, costs in rows)


def _cell(label: Waypoint, nodes: NodeFinder | None) -> int | str:
    if isinstance(label, int):
        return label
    return nodes.spell(label) if nodes else spelled_stop(label)


def _print_training(training: Training) -> None:
    nodes = training.nodes
    if training.method == "sampling":
        if nodes is not None and len(nodes) <= MAX_PRINTED_NODES:
            _print_square("Reward matrix", nodes, training.reward_matrix())
            _print_square("Q matrix, scaled to 100", nodes, training.q_matrix(normalized=True))
        terminal.show(f"Score: {training.scores[-1] if training.scores else 0:.6g}")
    terminal.show(
        f"The table for goal {spelled_stop(training.goal)} is "
        f"{'proven optimal' if training.converged else 'not proven'} "
        f"after {training.steps:,} steps of {training.method}."
    )


def _print_square(title: str, nodes: list[Label], matrix: NDArray[np.float64]) -> None:
    labels = [spelled(node) for node in nodes]
    cells = [[f"{cell:.4g}" if math.isfinite(cell) else "" for cell in row] for row in matrix]
    terminal.show(title)
    rows = [[label, *row] for label, row in zip(labels, cells, strict=True)]
    terminal.print_table([["", *labels], *rows], str.rjust)
    terminal.show()
