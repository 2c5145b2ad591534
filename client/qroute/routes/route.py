"""A route, as callers see it."""

import itertools
import math
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, NamedTuple, NotRequired, TypedDict, cast

from pydantic import Field

from qroute.errors import InvalidRequest
from qroute.graph import Label
from qroute.graph.json_labels import JsonId, JsonLabel, json_label
from qroute.graph.points import JsonPoint, Point, Waypoint
from qroute.routes import geojson
from qroute.routes.route_set import RouteSet
from qroute.routes.steps import Steps, sum_costs
from qroute.routes.trip import Trip

type Totals = Annotated[dict[str, float | None], Field(description="`null` if barred on the way.")]


class SnapDocument(TypedDict):
    point: JsonPoint
    distance: float


class StreetDocument(TypedDict):
    name: str | None
    totals: Totals


class LegDocument(TypedDict):
    nodes: list[JsonLabel]
    cost: float
    totals: Totals


class RouteDocument(LegDocument):
    weights: list[float]
    edge_ids: list[JsonId | None]
    legs: list[LegDocument]
    graph_hash: str
    turn_costs: NotRequired[Annotated[list[float], Field(description="If it pays for a turn.")]]
    snaps: NotRequired[Annotated[list[SnapDocument], Field(description="If a stop is a point.")]]
    stops: NotRequired[Annotated[list[JsonLabel | JsonPoint], Field(description="Likewise.")]]
    streets: NotRequired[Annotated[list[StreetDocument], Field(description="If edges have names.")]]


class Snap(NamedTuple):
    """The location at which a point joins the graph, and its distance from that point."""

    point: Point
    distance: float

    def to_dict(self) -> SnapDocument:
        return {"point": self.point.to_dict(), "distance": self.distance}


class Street(NamedTuple):
    """Consecutive edges with one `name`, or none. `totals` includes the turn into the first."""

    name: str | None
    totals: dict[str, float]


class Route:
    """A route and its cost. Its lists are the caller's own: changing them changes no cache."""

    def __init__(self, routes: RouteSet, index: int) -> None:
        self._routes = routes
        self._index = index

    @property
    def cost(self) -> float:
        """The sum of `weights` and `turn_costs`."""
        return float(self._routes.paths.costs[self._index])

    @property
    def graph_hash(self) -> str:
        """The version of the graph that this route is from."""
        return self._routes.columns.graph_hash

    @property
    def steps(self) -> Steps:
        """The route edge by edge, for details that the other properties omit."""
        return Steps(self._routes, self._index)

    @cached_property
    def nodes(self) -> list[Label]:
        """The nodes that it passes, from start to goal. A waypoint inside an edge is not one."""
        nodes = self._routes.get_labels(self._index)
        if len(self._routes.paths.adjustments):
            for step in sorted(self._find_interior_waypoints(), reverse=True):
                del nodes[step]
        return nodes

    @cached_property
    def weights(self) -> list[float]:
        """The minimized weight of each edge, scaled to the fraction that the route traverses."""
        return self.steps.get_costs(self._routes.weight, with_turns=False)

    @cached_property
    def turn_costs(self) -> list[float]:
        """The cost of the turn into each edge."""
        return self.steps.get_turn_costs(self._routes.weight)

    @cached_property
    def edge_ids(self) -> list[int | str | None]:
        """The id of each edge, or None for an edge without one."""
        return self._routes.get_edge_ids(self._index)

    @property
    def totals(self) -> dict[str, float]:
        """The sum of each of the graph's weights, with turn costs. It may be infinite."""
        return {
            name: self.cost if name == self._routes.weight else self.steps.compute_total(name)
            for name in self._routes.columns.weight_names
        }

    @property
    def legs(self) -> list[Route]:
        """A route from each stop to the next. Without `via`, that is this route alone."""
        if not (routes := self._routes).via:
            return [self]
        costs = self.steps.get_costs(routes.weight)
        return [
            Route(routes.select_leg(leg, begin, end, sum_costs(costs[begin:end])), 0)
            for leg, (begin, end) in enumerate(itertools.pairwise([0, *routes.via, len(costs)]))
        ]

    @property
    def snaps(self) -> list[Snap]:
        """The snap of each stop that was given as a point, in order."""
        is_geographic = self._routes.columns.is_geographic
        return [
            Snap(Point.at(x, y, is_geographic), distance)
            for x, y, distance, _, _ in self.steps.get_snaps()
            if not math.isnan(distance)
        ]

    @property
    def stops(self) -> list[Waypoint]:
        """The start, each `via` stop and the goal, as given. Of `nearest`, the chosen goal."""
        nodes = self.steps.get_nodes()
        stops: list[Waypoint] = [nodes[step] for step in (0, *self._routes.via, -1)]
        for index, (*_, x, y) in enumerate(self.steps.get_snaps()):
            if not math.isnan(x):
                stops[index] = Point.at(x, y, self._routes.columns.is_geographic)
        return stops

    @property
    def streets(self) -> list[Street]:
        """Each sequence of consecutive edges that have one name."""
        costs = {name: self.steps.get_costs(name) for name in self._routes.columns.weight_names}
        streets, end = [], 0
        for street, steps in itertools.groupby(self.steps.get_street_names()):
            begin, end = end, end + len(list(steps))
            totals = {name: sum_costs(values[begin:end]) for name, values in costs.items()}
            streets.append(Street(street or None, totals))
        return streets

    def geojson(self) -> geojson.GeoJson:
        """A Feature: its line from start to goal, with `cost`, `totals` and `graph_hash`.

        Raises:
            InvalidRequest: The graph has no positions.
        """
        return geojson.build_feature(
            geojson.build_line_string(
                self.steps.build_line().points, self._routes.columns.is_geographic
            ),
            {
                "cost": self.cost,
                "totals": _encode_totals(self.totals),
                "graph_hash": self.graph_hash,
            },
        )

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """As `geojson`, for shapely and GeoPandas."""
        try:
            return self.geojson()
        except InvalidRequest as error:
            raise AttributeError(error) from None

    def to_trip(self, *, cost: float | timedelta | None = None, at: datetime | None = None) -> Trip:
        """Return this route as a trip: with its `cost` for `learn`, or its time for `forecast`."""
        nodes, ids = self.steps.get_nodes(), list(self.edge_ids)
        shares, interior = [1.0] * len(ids), self._find_interior_waypoints()
        for step, begin, end, *_ in self._routes.get_adjustments(self._index):
            shares[int(step)] = abs(end - begin)
        for step in sorted(interior - {0, len(ids)}, reverse=True):
            if nodes[step - 1] == nodes[step]:  # Both steps are on one edge, with no U-turn.
                shares[step - 1] = min(shares[step - 1] + shares[step], 1.0)
                del nodes[step], ids[step], shares[step]
        edges = None if ids.count(None) == len(ids) else ids
        return Trip(nodes=nodes, edges=edges, shares=shares if interior else None, cost=cost, at=at)

    def to_dict(self) -> RouteDocument:
        """Return the object that `--json` and HTTP print."""
        routes, columns = self._routes, self._routes.detach_graph()
        document = cast(RouteDocument, self._build_leg_document())
        document["weights"] = self.weights
        document["edge_ids"] = self._encode_labels(self.edge_ids)
        document["legs"] = [leg._build_leg_document() for leg in self.legs]
        document["graph_hash"] = columns.graph_hash
        if len(routes.paths.adjustments) and any(self.turn_costs):
            document["turn_costs"] = self.turn_costs
        if routes.snaps is not None and (snaps := self.snaps):
            document["snaps"] = [snap.to_dict() for snap in snaps]
            document["stops"] = [
                stop.to_dict() if isinstance(stop, Point) else json_label(stop)
                for stop in self.stops
            ]
        if columns.streets:
            document["streets"] = [
                {"name": name, "totals": _encode_totals(totals)} for name, totals in self.streets
            ]
        return document

    def _build_leg_document(self) -> LegDocument:
        nodes = self._encode_labels(self.nodes)
        return {"nodes": nodes, "cost": self.cost, "totals": _encode_totals(self.totals)}

    def _encode_labels(self, labels: list[Any]) -> list[Any]:
        return list(map(json_label, labels)) if self._routes.has_wide_integers else labels

    def _find_interior_waypoints(self) -> set[int]:
        """Return the number of steps before each waypoint that lies inside an edge."""
        rows = self._routes.get_adjustments(self._index)
        return {int(row[0]) + side for row in rows for side in (0, 1) if row[1 + side] % 1}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Route) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.graph_hash, self.cost))

    def __repr__(self) -> str:
        return f"Route(nodes={self.nodes!r}, cost={self.cost!r})"


def _encode_totals(totals: dict[str, float]) -> dict[str, float | None]:
    return {name: None if total == math.inf else total for name, total in totals.items()}
