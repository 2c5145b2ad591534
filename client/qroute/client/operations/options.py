"""The clients' keyword options, for editors and type checkers. Query models validate them."""

from collections.abc import Iterable
from typing import TypedDict

from qroute.graph import Label
from qroute.graph.points import Point, Waypoint
from qroute.queries.methods import Method


class Options(TypedDict, total=False):
    weight: str | None
    avoid_nodes: Iterable[Waypoint]
    avoid_edges: Iterable[tuple[Label, Label] | int | str | Point]
    radius: float


class MethodOptions(Options, total=False):
    method: Method


class RouteOptions(MethodOptions, total=False):
    via: Iterable[Waypoint]


class MatrixOptions(Options, total=False):
    total: str | None


class WithinOptions(Options, total=False):
    inward: bool


class AlternativesOptions(Options, total=False):
    max_overlap: float | None


class MatchOptions(Options, total=False):
    accuracy: float | None


class TripOptions(TypedDict, total=False):
    weight: str | None
    radius: float
    accuracy: float | None
