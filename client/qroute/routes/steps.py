"""One route, step by step. A step traverses an edge, or a fraction of one."""

from collections.abc import Iterable
from typing import NamedTuple

from qroute.graph import Label
from qroute.routes import geojson
from qroute.routes.path import FIRST_TURN_COLUMN
from qroute.routes.route_set import RouteSet


class Steps(NamedTuple):
    routes: RouteSet
    route_index: int

    def get_nodes(self) -> list[Label]:
        """Return the tail of each step's edge, and then the head of the last."""
        return self.routes.get_labels(self.route_index)

    def get_costs(self, weight: str, *, with_turns: bool = True) -> list[float]:
        """Return each step's part of its edge's `weight`, plus its turn cost if `with_turns`."""
        costs = self.routes.get_weights(self.route_index, weight)
        if adjustments := self.routes.get_adjustments(self.route_index):
            column = FIRST_TURN_COLUMN + self.routes.columns.weight_names.index(weight)
            for row in adjustments:
                step, fraction = int(row[0]), abs(row[2] - row[1])
                costs[step] = fraction * costs[step] if fraction else 0.0
                costs[step] += row[column] if with_turns else 0.0
        return costs

    def get_turn_costs(self, weight: str) -> list[float]:
        """Return the cost under `weight` of the turn into each step."""
        costs = [0.0] * (len(self.routes.get_entries(self.route_index)) - 1)
        column = FIRST_TURN_COLUMN + self.routes.columns.weight_names.index(weight)
        for row in self.routes.get_adjustments(self.route_index):
            costs[int(row[0])] = row[column]
        return costs

    def compute_total(self, weight: str) -> float:
        return sum_costs(self.get_costs(weight))

    def get_street_names(self, steps: Iterable[int] | None = None) -> list[str]:
        """Return the street name of `steps`, or of all. An unnamed edge gives ""."""
        entries = self.routes.get_entries(self.route_index)[:-1]
        if steps is None:
            return self.routes.columns.get_street_names(entries)
        if not entries:
            return ["" for _ in steps]
        return self.routes.columns.get_street_names([entries[step] for step in steps])

    def get_snaps(self) -> list[list[float]]:
        """Return a row of `RouteSet.snaps` for each waypoint; none if all are nodes."""
        snaps = self.routes.snaps
        return [] if snaps is None else snaps[self.route_index].tolist()

    def build_line(self) -> geojson.Line:
        """Return the geometry between the snapped start and the snapped goal.

        Raises:
            InvalidRequest: The graph has no positions.
        """
        routes, index = self
        if (shapes := routes.get_shapes(index)) is None:
            raise geojson.build_no_positions_error()
        fractions = [(int(row[0]), row[1], row[2]) for row in routes.get_adjustments(index)]
        waypoint_steps = [0, *routes.via, len(shapes.first) - 1]
        snapped = dict(zip(waypoint_steps, self.get_snaps(), strict=False))
        return geojson.join_shapes(shapes, fractions, snapped, routes.columns.is_geographic)


def sum_costs(costs: list[float]) -> float:
    """Sum from the goal backward, as every search does, so that totals agree to the last bit."""
    return sum(reversed(costs), 0.0)
