"""Porto's real trips, and simulated trips and traces."""

import functools
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from qroute import Graph, NoRoute, Point, Trip
from qroute.graph.points import EARTH_RADIUS
from tests.support.clients import named
from tests.support.public_data import public

MONDAY = datetime(2027, 3, 1)


class Porto(NamedTuple):
    graph: Graph
    edges: list
    seconds: np.ndarray
    times: list

    @property
    def cut(self):
        """The first 80% are learned from, and the rest judge."""
        return int(0.8 * len(self.seconds))

    def trips(self, some, *, at=False, costs=None):
        costs = (self.seconds if costs is None else costs)[some].tolist()
        rows = zip(self.edges[some], costs, self.times[some], strict=True)
        return [Trip(edges=edges, cost=cost, at=time if at else None) for edges, cost, time in rows]

    def judged(self, client, name, *, at=False):
        """The mean relative error, the part inside the interval, and the ratio of the sums."""
        truth = self.seconds[self.cut :]
        forecasts = client.forecast(name, self.trips(slice(self.cut, None), at=at))
        cost, low, high = np.transpose(forecasts)
        is_inside = (low <= truth) & (truth <= high)
        return np.abs(cost / truth - 1).mean(), is_inside.mean(), cost.sum() / truth.sum()

    def corrupted(self, rng):
        """One cost in twenty is 3 to 60 times too large, or as much too small."""
        count = len(self.seconds)
        factors = np.geomspace(3, 60, 1000)[rng.integers(1000, size=count)]
        factors **= rng.choice([-1, 1], count)
        return self.seconds * np.where(rng.random(count) < 0.05, factors, 1)


@functools.cache
def porto():
    data = dict(np.load(public("trips/porto.npz")))
    weights = {name: data[name] for name in ("seconds", "metres")}
    ids = np.arange(len(data["sources"]))
    return Porto(
        Graph.from_arrays(data["sources"], data["targets"], weights, ids=ids),
        [edges.tolist() for edges in np.split(data["trip_edges"], data["trip_offsets"][1:-1])],
        data["trip_seconds"].astype(float),
        [MONDAY + timedelta(minutes=minute) for minute in data["trip_minute"].tolist()],
    )


def manhattan_regret(client, rng, *, obeys, count=20_000):
    """How much longer routes truly take than the best: by length, and after simulated trips.

    The true times are each edge's mean over the day. A trip reports them with log-normal noise of
    0.5 on each edge and 0.22 on the whole. A fleet that `obeys` takes the learned routes, and
    reports each thousand. Otherwise drivers go by length, which they misjudge by as much.
    """
    data = dict(np.load(public("trips/manhattan.npz")))
    u, v, metres = data["sources"], data["targets"], data["metres"].astype(float)
    hours, ids = (data["hourly_seconds"] > 0).sum(axis=1), np.arange(len(u))
    truth = data["hourly_seconds"].sum(axis=1) / hours.clip(1)
    truth[hours == 0] = (metres * np.median(truth / metres))[hours == 0]

    def routes(graph):
        pairs = rng.integers(len(data["lat"]), size=(1000, 2)).tolist()
        return [route for route in client.solve_many(graph, pairs) if route and route.edge_ids]

    def regret():
        found = routes(name)
        best = dijkstra(csr_array((truth, (u, v))), indices=[route.nodes[0] for route in found])
        least = [row[route.nodes[-1]] for row, route in zip(best, found, strict=True)]
        return sum(truth[route.edge_ids].sum() for route in found) / sum(least) - 1

    def driven(edges):
        times = truth[edges] * rng.lognormal(0, 0.5, len(edges))
        return Trip(edges=edges, cost=times.sum() * rng.lognormal(0, 0.22))

    name = named(client, Graph.from_arrays(u, v, {"metres": metres}, ids=ids))
    before = regret()
    while count:
        believed = Graph.from_arrays(u, v, metres * rng.lognormal(0, 0.5, len(u)), ids=ids)
        trips = [driven(route.edge_ids) for route in routes(name if obeys else believed)[:count]]
        count -= client.learn(name, trips).used
        client.update(name, default_weight="learned")
    return before, regret()


class Tracer:
    """Simulates GPS traces of routes on the globe, and judges lines against those."""

    def __init__(self, graph, rng):
        self.graph, self.rng = graph, rng
        lat = np.radians(graph.positions[:, 1].mean())
        self.scale = np.radians(EARTH_RADIUS) * np.array([np.cos(lat), 1])

    def line(self, coordinates):
        """In metres."""
        return shapely.LineString(np.array(coordinates) * self.scale)

    def line_of(self, route):
        return self.line(route.geojson()["geometry"]["coordinates"])

    def routes(self, client, count, shortest=1000):
        while count:
            ends = self.rng.integers(self.graph.node_count, size=2)
            try:
                route = client.solve(self.graph, *(self.graph.labels[end] for end in ends))
            except NoRoute:
                continue
            if route.totals["metres"] > shortest:
                count -= 1
                yield route

    def trace(self, line, every=100, noise=10):
        along = np.append(np.arange(0, line.length, every), line.length)
        places = shapely.get_coordinates(shapely.line_interpolate_point(line, along))
        return self.points(places + self.rng.normal(0, noise, places.shape))

    def points(self, places):
        return [Point(lon=x, lat=y) for x, y in (places / self.scale).tolist()]


def overlap(truth, found):
    """The length of the true line that was found, and what the found one has besides."""
    if found is None or found.is_empty:
        return 0, 0
    shared = truth.intersection(found.buffer(0.5)).length
    return shared, max(found.length - shared, 0)
