"""Random maps with turn rules, and their answers by a plain search that shares no code with qroute.

The search remembers the last few nodes of a walk, and looks up every rule that ends them.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import shapely
from hypothesis import strategies as st

from qroute import Graph, Point
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from qroute.graph.shapes import Shapes

NAMES = ("seconds", "metres")
MEMORY = 4
"""The nodes of the longest rule, less one."""


class Edge(NamedTuple):
    u: int
    v: int
    weights: dict
    id: int
    bends: tuple


class Way(NamedTuple):
    """One direction of an edge."""

    edge: Edge
    tail: int
    head: int
    line: tuple
    is_back: bool

    @property
    def key(self):
        return self.tail, self.head, self.is_back, self.edge.id


class Map(NamedTuple):
    places: list
    edges: list
    directed: bool
    rules: dict
    u_turn: dict
    junctions_only: bool = False

    @property
    def graph(self):
        graph = Graph.from_indices(
            range(len(self.places)),
            [edge.u for edge in self.edges],
            [edge.v for edge in self.edges],
            {name: [edge.weights[name] for edge in self.edges] for name in NAMES},
            directed=self.directed,
            ids=[edge.id for edge in self.edges],
            drawing=Drawing(
                self.places,
                shapes=Shapes.of(edge.bends for edge in self.edges),
                streets=Texts.of([street_of(edge.id) for edge in self.edges]),
            ),
        )
        return graph.with_turns(self.rules, self.u_turn, junctions_only=self.junctions_only)

    @property
    def ways(self):
        ways = []
        for edge in self.edges:
            line = (self.places[edge.u], *edge.bends, self.places[edge.v])
            ways.append(Way(edge, edge.u, edge.v, line, False))
            ways += [] if self.directed else [Way(edge, edge.v, edge.u, line[::-1], True)]
        return ways

    @property
    def has_turns(self):
        costs = (cost for each in (self.u_turn, *self.rules.values()) for cost in each.values())
        return self.junctions_only or any(costs)


def street_of(edge_id):
    return (None, "High Street", "Rue Émile")[edge_id // 2 % 3]


class Solver:
    """A stop is a node, or a `Point` that lies on the map already."""

    def __init__(self, map_, weight="seconds", avoid_nodes=(), avoid_edges=()):
        self.map, self.weight, self.closed_nodes = map_, weight, set(avoid_nodes)
        self.ways = [
            way
            for way in map_.ways
            if way.edge.id not in avoid_edges and way.edge.weights[weight] < math.inf
        ]

    def rule_cost(self, walk, weight):
        ending = (walk[-size:] for size in range(3, len(walk) + 1))
        return sum(self.map.rules.get(nodes, {}).get(weight, 0) for nodes in ending)

    def turn_cost(self, behind, head, weight=None):
        cost = self.rule_cost((*behind, head), weight or self.weight)
        if len(behind) < 2 or not behind[-2] == head != behind[-1]:
            return cost
        if self.map.junctions_only and weight is None and self._may_go_on(behind):
            return math.inf
        return cost + self.map.u_turn.get(weight or self.weight, 0)

    def _may_go_on(self, behind):
        """Whether the walk is neither at a junction nor at a dead end."""
        here = behind[-1]
        ends = {end for edge in self.map.edges if here in edge[:2] for end in edge[:2]}
        return len(ends - {here}) == 2 and any(
            way.tail == here
            and way.head not in (behind[-2], *self.closed_nodes)
            and self.rule_cost((*behind, way.head), self.weight) < math.inf
            for way in self.ways
        )

    def on(self, stop):
        """The node that a stop is, or else the share at which it lies on each way."""
        if not isinstance(stop, Point):
            return stop
        for node, place in enumerate(self.map.places):
            if math.dist(place, (stop.x, stop.y)) < 1e-9:
                return node
        lines = ((way, shapely.LineString(way.line)) for way in self.ways)
        spot = shapely.Point(stop.x, stop.y)
        return {
            way.key: line.project(spot, normalized=True)
            for way, line in lines
            if line.distance(spot) < 1e-9
        }

    def search(self, stops):
        """Yield (cost, stops passed, node or None), cheapest first."""
        stops, order, seen = list(map(self.on, stops)), itertools.count(), set()
        ways = {way.key: way for way in self.ways}
        heap = []

        def push(cost, *state):
            if cost < math.inf:
                heapq.heappush(heap, (cost, next(order), state))

        def begin(cost, passed, stop, unless=lambda way: False):
            for key, share in stop.items():
                if not unless(ways[key]):
                    push(cost, passed, key[:2], key, share)

        if isinstance(stops[0], dict):
            begin(0, 1, stops[0])
        else:
            push(0, 1, (stops[0],), None, 0)
        while heap:
            cost, _, state = heapq.heappop(heap)
            if state in seen:
                continue
            seen.add(state)
            passed, behind, key, share = state
            goal = stops[passed] if passed < len(stops) else None
            yield cost, passed, None if key else behind[-1]
            if key is None:
                if goal == behind[-1]:
                    push(cost, passed + 1, behind, None, 0)
                for onward, way in ways.items():
                    if way.tail == behind[-1]:
                        turn = self.turn_cost(behind, way.head)
                        push(cost + turn, passed, (*behind, way.head)[-MEMORY:], onward, 0)
                continue
            way = ways[key]
            weight = way.edge.weights[self.weight]
            if way.head not in self.closed_nodes:
                push(cost + (1 - share) * weight, passed, behind, None, 0)
            if isinstance(goal, dict) and goal.get(key, -1) >= share - 1e-12:
                there = cost + max(goal[key] - share, 0) * weight
                push(there, passed + 1, behind, key, goal[key])
                if not self.map.has_turns:
                    begin(there, passed + 1, goal)
                elif not self.map.junctions_only:
                    turn = self.map.u_turn.get(self.weight, 0)
                    begin(there + turn, passed + 1, goal, lambda other, w=way: other.line == w.line)

    def cost(self, *stops):
        done = (cost for cost, passed, _ in self.search(stops) if passed == len(stops))
        return next(done, math.inf)

    def within(self, start):
        costs = {}
        for cost, _, node in self.search([start]):
            if node is not None:
                costs.setdefault(node, cost)
        return costs

    def check(self, route, *stops):
        """The route is a walk through the stops, with the line, streets and sums of its edges."""
        assert route.stops == list(stops)
        on_map = [snap.point for snap in route.snaps]
        stops = [on_map.pop(0) if isinstance(stop, Point) else stop for stop in stops]
        assert not on_map
        assert math.isclose(sum(route.weights) + sum(route.turn_costs), route.cost, abs_tol=1e-9)
        assert route.totals[self.weight] == route.cost
        legs = list(zip(route.legs, itertools.pairwise(stops), strict=True))
        for name in NAMES:
            for parts in (route.legs, route.streets):
                total = sum(part.totals[name] for part in parts)
                assert math.isclose(total, route.totals[name], abs_tol=1e-9)
        names = [name for name, _ in itertools.groupby(map(street_of, route.edge_ids))]
        assert [street.name for street in route.streets] == names
        length = sum(self._check_leg(leg, *ends, len(legs) == 1) for leg, ends in legs)
        assert math.isclose(shapely.geometry.shape(route).length, length, abs_tol=1e-6)
        return stops

    def _check_leg(self, leg, start, goal, is_whole):
        line = shapely.geometry.shape(leg)
        for stop, end in zip((start, goal), (line.coords[0], line.coords[-1]), strict=True):
            place = (stop.x, stop.y) if isinstance(stop, Point) else self.map.places[stop]
            assert math.dist(place, end) < 1e-9
        start, goal = self.on(start), self.on(goal)
        nodes = [None] * isinstance(start, dict) + leg.nodes + [None] * isinstance(goal, dict)
        assert (nodes[0] in (None, start), nodes[-1] in (None, goal)) == (True, True)
        choices = []
        for (tail, head), id_ in zip(itertools.pairwise(nodes), leg.edge_ids, strict=True):
            ways = (way for way in self.ways if way.edge.id == id_)
            choices.append([w for w in ways if tail in (None, w.tail) and head in (None, w.head)])
            assert head not in self.closed_nodes
        walks = (self._sums(walk, start, goal) for walk in itertools.product(*choices))
        told = line.length, sum(leg.weights), *(leg.totals[name] for name in NAMES * is_whole)
        assert any(
            all(math.isclose(a, b, abs_tol=1e-6) for a, b in zip(sums, told, strict=False))
            for sums in walks
        )
        return line.length

    def _sums(self, walk, start, goal):
        """Its length, its weights alone, and each total."""
        length, plain, totals = 0, 0, dict.fromkeys(NAMES, 0)
        behind = (walk[0].tail,) if walk else ()
        for step, way in enumerate(walk):
            key = way.key
            begin = start[key] if step == 0 and isinstance(start, dict) else 0
            end = goal[key] if step == len(walk) - 1 and isinstance(goal, dict) else 1
            share = end - begin if abs(end - begin) > 1e-12 else 0
            length += share * shapely.LineString(way.line).length
            plain += share * way.edge.weights[self.weight]
            for name in NAMES:
                turn = self.turn_cost(behind, way.head, None if name == self.weight else name)
                totals[name] += turn + (share and share * way.edge.weights[name])
            behind = (*behind, way.head)[-MEMORY:]
        return length, plain, *totals.values()


def random_map(rng, nodes=8, edges=12, rules=4):
    """Mostly two-way streets, with some that are one-way, parallel, loops, barred or free."""
    count, directed = rng.randint(2, nodes), rng.random() < 0.7
    odd = rng.choice([0, 0, 0.15])

    def place():
        return rng.uniform(0, 100), rng.uniform(0, 100)

    def weights():
        rare = [0, 0, math.inf]
        return {
            name: rng.choice(rare) if rng.random() < odd else rng.randint(1, 9) for name in NAMES
        }

    def costs():
        return {name: rng.choice([0, 0.5, 3, 20, math.inf, math.inf]) for name in NAMES}

    places, found = [place() for _ in range(count)], []
    for number in range(rng.randint(1, edges)):
        u = number % count
        v = (u + rng.choice([1, 1, 1, 2, rng.randrange(count)])) % count
        bends = tuple(place() for _ in range(2 if u == v else rng.choice([0, 0, 1, 2])))
        found.append(Edge(u, v, weights(), len(found), bends))
        if directed and rng.random() < 0.75:
            found.append(Edge(v, u, weights(), len(found), bends[::-1]))
    plain = Map(places, found, directed, {}, {})
    if rng.random() < 0.2:
        return plain
    ruled, ways = {}, plain.ways
    for _ in range(rng.randint(0, rules)):
        walk = [rng.choice(ways).tail]
        for _ in range(rng.choice([2, 2, 2, 3, MEMORY])):
            walk += rng.sample(onward := [w.head for w in ways if w.tail == walk[-1]], bool(onward))
        ruled |= {tuple(walk): costs()} if len(walk) > 2 else {}
    u_turn = costs() if rng.random() < 0.7 else {}
    return Map(places, found, directed, ruled, u_turn, rng.random() < 0.3)


def random_stop(rng, map_):
    """A node; or a point anywhere, on an edge, or at a node."""
    kind, line = rng.random(), rng.choice(map_.ways[:3]).line
    if kind < 0.35:
        return rng.randrange(len(map_.places))
    if kind < 0.65:
        return Point(x=rng.uniform(-10, 110), y=rng.uniform(-10, 110))
    share = rng.choice([0, 1, 0.5, rng.random(), rng.random(), rng.random()])
    spot = shapely.LineString(line).interpolate(share, normalized=True)
    return Point(x=spot.x, y=spot.y)


seeds = st.integers(0, 2**32)
