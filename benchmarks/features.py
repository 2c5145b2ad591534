"""A case of each feature, with new nodes every time: what to ask, and what the answer must be."""

from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from benchmarks.routingkit import routingkit
from qroute import Point

PACE = 2.0
"""A simulated trip costs this much for each unit of weight."""
TRIPS, FIXES = 100, 30


class Case(NamedTuple):
    command: str
    fields: dict
    """The query, as HTTP takes it."""
    read: Any = None
    """Takes what is checked out of the JSON answer."""
    expected: Any = None
    tolerance: float = 1e-9


_COST, _COSTS = itemgetter("cost"), itemgetter("costs")


class Features:
    def __init__(self, workload):
        self.workload, self.nodes, self.peer = workload, workload.nodes, routingkit(workload)
        self.budget = float(np.percentile(workload.scipy_table(*self.nodes(1))[0], 2))

    def by_title(self):
        """Those that change the graph come last."""
        on_a_map = {
            "route between points": self.between_points,
            "10 x 10 matrix of points": self.matrix_of_points,
            "snapping 10 points": self.snap,
            f"matching {FIXES} fixes": self.match,
        }
        return {
            "route": self.route,
            "via": self.via,
            "batch of 10": self.batch,
            "nearest of 10": self.nearest,
            "10 x 10 matrix": self.matrix,
            "within": self.within,
            "3 alternatives": self.alternatives,
            "train": self.train,
            **(on_a_map if self.workload.graph.geometry else {}),
            f"learning {TRIPS} trips": self.learn,
            f"forecasting {TRIPS} trips": self.forecast,
            "closing a node": self.close,
        }

    def route(self):
        a, b = self.nodes(2)
        return Case(
            "solve", {"kind": "route", "start": a, "goal": b}, _COST, self.peer.route((a, b))
        )

    def via(self):
        a, b, c = self.nodes(3)
        fields = {"kind": "route", "start": a, "via": [b], "goal": c}
        return Case("solve", fields, _COST, sum(self.peer.routes([(a, b), (b, c)])))

    def batch(self):
        goal, *starts = self.nodes(11)
        pairs = [[start, goal] for start in starts]
        fields, costs = {"kind": "batch", "pairs": pairs}, self.peer.routes(pairs)
        return Case("solve", fields, lambda answer: list(map(_COST, answer["routes"])), costs)

    def nearest(self):
        ends = self.nodes(11)
        fields = {"kind": "nearest", "start": ends[0], "goals": ends[1:]}
        return Case("nearest", fields, _COST, self.peer.nearest(ends))

    def matrix(self):
        starts, goals = self.nodes(10), self.nodes(10)
        fields = {"kind": "matrix", "starts": starts, "goals": goals}
        return Case("matrix", fields, _COSTS, self.peer.matrix(starts, goals))

    def within(self):
        [start], workload = self.nodes(1), self.workload
        costs = dijkstra(workload.forward, indices=workload.index(start), limit=self.budget)
        fields = {"kind": "within", "start": start, "budget": self.budget}
        return Case("within", fields, _COSTS, np.sort(costs[costs <= self.budget]))

    def alternatives(self):
        _, fields, _, cost, _ = self.route()
        fields |= {"kind": "alternatives"}
        return Case("alternatives", fields, lambda answer: answer["routes"][0]["cost"], cost)

    def train(self):
        return Case(
            "train", {"kind": "train", "goal": self.nodes(1)[0]}, itemgetter("converged"), 1
        )

    def between_points(self):
        case = self.route()
        ends = {end: self._point(case.fields[end]) for end in ("start", "goal")}
        return case._replace(fields=case.fields | ends, tolerance=1e-6)

    def matrix_of_points(self):
        case = self.matrix()
        sides = {side: list(map(self._point, case.fields[side])) for side in ("starts", "goals")}
        return case._replace(fields=case.fields | sides, tolerance=1e-6)

    def snap(self):
        points = list(map(self._point, self.nodes(10)))

        def spots(answer):
            return [list(snap["point"].values()) for snap in answer["snaps"]]

        expected = [list(point.values()) for point in points]
        return Case("snap", {"kind": "snap", "points": points}, spots, expected, 1e-6)

    def match(self):
        """A trace may fit a way beside the true one, so its cost is checked loosely."""
        nodes, cost = self._way()
        fields = {"kind": "match", "points": list(map(self._point, nodes))}
        return Case("match", fields, _COST, cost, 0.25)

    def learn(self):
        ways = [self._way() for _ in range(TRIPS)]
        trips = [{"nodes": nodes, "cost": PACE * cost} for nodes, cost in ways]
        return Case("learn", {"kind": "learn", "trips": trips}, itemgetter("used"), TRIPS)

    def forecast(self):
        trips = self.learn().fields["trips"]
        fields = {"kind": "forecast", "trips": [{"nodes": trip["nodes"]} for trip in trips]}
        costs = list(map(_COST, trips))
        return Case("forecast", fields, lambda a: list(map(_COST, a["forecasts"])), costs, 0.1)

    def close(self):
        return Case("update", {"close_nodes": self.nodes(1)})

    def _point(self, node):
        """Just where the node is, so that its costs are known."""
        graph = self.workload.graph
        place = graph.positions[self.workload.index(node)].tolist()
        return Point.at(*place, graph.geometry.on_globe).to_dict()

    def _way(self):
        """The first nodes of a shortest route, and the cost of those."""
        while len(nodes := self.peer.nodes(self.nodes(2))) < FIXES:
            pass
        return nodes[:FIXES], self.peer.route((nodes[0], nodes[FIXES - 1]))
