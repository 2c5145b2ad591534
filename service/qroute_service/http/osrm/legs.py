"""A route's legs, and the segments between the points of their lines."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute import Route
from qroute.graph.json_labels import json_label
from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates, step_lengths
from qroute.graph.weights import METRES
from qroute.routes.geojson import Line
from qroute_service.http.osrm.durations import select_duration_weight

NO_NODE = 0
"""Stands for a bend, which has no label."""


class Segments(NamedTuple):
    """Each has the share of its edge's weights that it has of the length."""

    points: Coordinates
    steps: Indices
    costs: NDArray[np.float64]
    turn_costs: NDArray[np.float64]
    """Both have two rows: the durations, and the minimized weight."""
    metres: NDArray[np.float64]
    nodes: list[Any]
    """Of each point. For a spot, the node beyond it."""

    @classmethod
    def of(cls, route: Route, line: Line) -> Segments:
        """`line` is that of `route`."""
        points, steps = _placed(line.points), line.steps
        lengths = step_lengths(points, on_globe=True)
        shares = (lengths + 1e-12) / np.bincount(steps, lengths + 1e-12)[steps]
        begins_step = np.diff(steps, prepend=-1) > 0

        def spread(values: list[float], by: NDArray[Any]) -> NDArray[np.float64]:
            return _scale_costs(np.array(values or [0.0])[steps], by)

        routes = route.steps.routes
        if METRES in routes.columns.weight_names:
            lengths = spread(route.steps.get_costs(METRES), shares)
        labels = list(map(json_label, route.steps.get_nodes()))
        ends = zip(steps.tolist(), begins_step.tolist(), strict=True)
        nodes = [labels[step] if begins else NO_NODE for step, begins in ends] + labels[-1:]
        costs, turn_costs = np.empty((2, 2, len(steps)))
        for row, weight in enumerate(
            (select_duration_weight(routes.columns.weight_names), routes.weight)
        ):
            values = route.steps.get_costs(weight, with_turns=False)
            turn_values = route.steps.get_turn_costs(weight)
            costs[row], turn_costs[row] = spread(values, shares), spread(turn_values, begins_step)
        return cls(points, steps, costs, turn_costs, lengths, nodes)

    def spot(self, place: float) -> tuple[int, Coordinates]:
        """The segment and the position at a *place*: the number of a segment, plus a share."""
        at = min(int(place), len(self.steps) - 1)
        begin, end = self.points[at : at + 2]
        spot = begin + (place - at) * ((end - begin + 180) % 360 - 180)
        return at, ((spot + 180) % 360 - 180).round(10)

    def between(self, begin: float, end: float) -> Segments:
        """The part between two places. A turn is paid on leaving its node."""
        (first, start), (last, goal) = self.spot(begin), self.spot(end)
        last -= last == end > begin
        some, numbers = slice(first, last + 1), np.arange(first, last + 1)
        shares = np.minimum(numbers + 1, end) - np.maximum(numbers, begin)
        return Segments(
            np.vstack([start, self.points[first + 1 : last + 1], goal]),
            self.steps[some],
            _scale_costs(self.costs[:, some], shares),
            _scale_costs(self.turn_costs[:, some], (begin <= numbers) & (numbers < end)),
            _scale_costs(self.metres[some], shares),
            self.nodes[first : last + 2],
        )

    def cut(self, places: list[float]) -> Iterator[Leg]:
        for part in itertools.starmap(self.between, itertools.pairwise(places)):
            duration, cost = (part.costs.sum(axis=1) + part.turn_costs.sum(axis=1)).tolist()
            yield Leg(duration, cost, float(part.metres.sum()), part.points, part)


class Leg(NamedTuple):
    duration: float
    cost: float
    metres: float
    points: Coordinates
    segments: Segments | None

    @classmethod
    def of(cls, route: Route, *, with_segments: bool) -> Leg:
        steps = route.steps
        points = _placed((line := steps.build_line()).points)
        if METRES in steps.routes.columns.weight_names:
            metres = steps.compute_total(METRES)
        else:
            metres = float(step_lengths(points, on_globe=True).sum())
        weight = select_duration_weight(steps.routes.columns.weight_names)
        duration = route.cost if weight == steps.routes.weight else steps.compute_total(weight)
        segments = Segments.of(route, line) if with_segments else None
        return cls(duration, route.cost, metres, points, segments)


def turn_round(legs: Iterator[Leg]) -> bool:
    """Whether any of them sets out along the segment by which the one before it came."""
    all_moves = (np.diff(leg.points.view(np.complex128)[:, 0]) for leg in legs)
    moves = (kept for some in all_moves if len(kept := some[np.abs(some) > 1e-9]))
    angles = (np.angle(-after[0] / before[-1]) for before, after in itertools.pairwise(moves))
    return any(abs(angle) < 0.01 for angle in angles)


def _scale_costs(costs: NDArray[np.float64], shares: NDArray[Any]) -> NDArray[np.float64]:
    """Return `costs * shares`, with 0 for a share of 0 even if the cost is infinite."""
    scaled: NDArray[np.float64] = np.multiply(
        costs, shares, np.zeros(costs.shape), where=shares > 0
    )
    return scaled


def _placed(points: Coordinates) -> Coordinates:
    """A node that has no position takes that of the point before it."""
    flat = points.ravel()
    if math.isnan(flat.dot(flat)):  # the quickest test for any
        return points[np.maximum.accumulate(np.arange(len(points)) * ~np.isnan(points[:, 0]))]
    return points
