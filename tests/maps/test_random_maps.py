"""Every query on random maps, with random turn rules and points, against a plain search."""

import itertools
import math
import os
import random

import numpy as np
import pytest
import shapely

from qroute import (
    AlternativesQuery,
    BatchQuery,
    MatrixQuery,
    NearestQuery,
    NoRoute,
    Point,
    PrepareQuery,
    RouteQuery,
    Sampling,
    SnapQuery,
    WithinQuery,
)
from qroute.packing import pack, unpack
from qroute.queries.answer import read_answer
from qroute_worker import Engine
from qroute_worker.engine.algorithms import dijkstra
from qroute_worker.engine.algorithms.algorithm import Algorithm
from qroute_worker.engine.algorithms.cch import CchQuery
from qroute_worker.kernels import path_pool
from tests.support.maps import NAMES, Solver, random_map, random_stop

SEEDS = [*range(int(os.environ.get("EXAMPLES", 60))), 420, 491]
"""The last two give a map of loops alone, and alternatives from a spot to itself."""


def near(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


class Case:
    def __init__(self, seed, is_prepared=False, **sizes):
        self.rng = rng = random.Random(seed)
        while True:
            self.map = random_map(rng, **sizes)
            self.options = {"weight": rng.choice(NAMES)}
            if rng.random() < 0.3:
                self.options["avoid_nodes"] = rng.sample(
                    range(len(self.map.places)), rng.randint(0, 1)
                )
                self.options["avoid_edges"] = [rng.choice(self.map.edges).id]
            self.solver = Solver(self.map, **self.options)
            if self.solver.ways:
                break
        self.graph, self.engine = self.map.graph, Engine()
        if is_prepared:
            self.engine.answer(self.graph, PrepareQuery(weight=self.options["weight"]))

    def stops(self, count):
        return [random_stop(self.rng, self.map) for _ in range(count)]

    def answer(self, kind, **fields):
        """As it comes out of Redis."""
        answer = self.engine.answer(self.graph, kind(**fields, **self.options))
        return read_answer(unpack(pack(answer.to_record())))

    def ask(self, kind, **fields):
        try:
            return self.answer(kind, **fields).value()
        except NoRoute:
            return None

    def spots(self, stops):
        snaps = iter(self.ask(SnapQuery, points=[s for s in stops if isinstance(s, Point)]))
        return [next(snaps).point if isinstance(stop, Point) else stop for stop in stops]

    def check(self, route, *stops):
        spots = self.spots(stops)
        assert (route.cost if route else math.inf) == near(self.solver.cost(*spots))
        assert route is None or self.solver.check(route, *stops) == spots


@pytest.fixture(params=["searched", "prepared"])
def cases(request):
    def iterate_cases(**sizes):
        for seed in SEEDS:
            print("seed", seed)
            yield Case(seed, request.param == "prepared", **sizes)

    return iterate_cases


def test_a_route_is_the_cheapest_that_obeys_the_rules(cases):
    for case in cases():
        for start, goal in itertools.product(case.stops(3), case.stops(2) * 2):
            case.check(case.ask(RouteQuery, start=start, goal=goal), start, goal)


def test_u_turns_far_from_any_rule_are_never_free(cases):
    for case in cases(nodes=30, edges=36, rules=3):
        nodes = range(len(case.map.places))
        cells = case.ask(MatrixQuery, starts=nodes, goals=nodes)
        for start, row in zip(nodes, cells.tolist(), strict=True):
            costs = case.solver.within(start)
            assert row == near([costs.get(goal, math.inf) for goal in nodes])


def test_via_minimises_the_whole_route(cases):
    for case in cases():
        for count in (3, 3, 4, 5):
            start, *via, goal = stops = case.stops(count)
            case.check(case.ask(RouteQuery, start=start, goal=goal, via=via), *stops)


@pytest.mark.parametrize("rows", ["from Q-tables", "from searches"])
def test_each_matrix_cell_is_its_route(cases, monkeypatch, rows):
    if rows == "from Q-tables":
        monkeypatch.setattr(CchQuery, "plan_matrix", Algorithm.plan_matrix)
    else:  # Otherwise no graph this small has searches of its own.
        monkeypatch.setattr(dijkstra, "WORTH_PREPARING_EDGES", 0)
        monkeypatch.setattr(dijkstra, "MAX_SETTLED_FRACTION", 1)
    for case in cases():
        starts, goals = (case.stops(case.rng.randint(1, 4)) for _ in range(2))
        other = NAMES[case.options["weight"] == NAMES[0]]
        costs = case.ask(MatrixQuery, starts=starts, goals=goals)
        totals = case.ask(MatrixQuery, starts=starts, goals=goals, total=other)
        for (i, start), (j, goal) in itertools.product(enumerate(starts), enumerate(goals)):
            assert costs[i, j] == near(case.solver.cost(*case.spots([start, goal])))
            found = case.ask(AlternativesQuery, start=start, goal=goal, k=12) or []
            tied = [route.totals[other] for route in found if route.cost == near(costs[i, j])]
            is_free = any(0 in edge.weights.values() for edge in case.map.edges)
            if len(tied) < 12 and not is_free:
                assert totals[i, j] in map(near, tied or [math.inf])


@pytest.mark.parametrize("min_paths_per_table", [0, math.inf])
def test_each_route_of_a_batch_is_right(cases, monkeypatch, min_paths_per_table):
    monkeypatch.setattr(path_pool, "MAX_UNSHARED_ENTRIES", 0)
    for algorithm in (Algorithm, CchQuery):
        monkeypatch.setattr(algorithm, "min_paths_per_table", min_paths_per_table)
    for case in cases():
        sides = [case.stops(case.rng.randint(1, 3)) for _ in range(2)]
        pairs = list(itertools.product(*sides))
        case.rng.shuffle(pairs)
        found = case.ask(BatchQuery, pairs=pairs)
        for route, pair in zip(found, pairs, strict=True):
            case.check(route, *pair)


def test_nearest_finds_the_cheapest_goal(cases):
    for case in cases():
        start, *goals = stops = case.stops(4)
        route, (spot, *spots) = case.ask(NearestQuery, start=start, goals=goals), case.spots(stops)
        costs = [case.solver.cost(spot, goal) for goal in spots]
        assert (route.cost if route else math.inf) == near(min(costs))
        if route:
            case.check(route, start, goals[goals.index(route.stops[-1])])


def test_within_gives_each_cheapest_arrival(cases):
    for case in cases():
        [start], budget = case.stops(1), case.rng.choice([2.25, 7.25, math.inf])
        [spot], nodes = case.spots([start]), range(len(case.map.places))
        for inward in (False, True):
            costs = {n: case.solver.cost(*[spot, n][:: 1 - 2 * inward]) for n in nodes}
            found = case.ask(WithinQuery, start=start, budget=budget, inward=inward)
            assert found == near({n: c for n, c in costs.items() if c <= budget and c < math.inf})
            assert list(found.values()) == sorted(found.values())


def test_the_edges_within_a_budget_are_the_spots_within_it(cases):
    for case in cases():
        [start], budget, inward = case.stops(1), case.rng.uniform(0, 12), case.rng.random() < 0.5
        answer = case.answer(WithinQuery, start=start, budget=budget, inward=inward, edges=True)
        lines = [shapely.geometry.shape(feature) for feature in answer.geojson()["features"]]
        reached, [spot] = shapely.MultiLineString(lines), case.spots([start])
        for way in case.solver.ways:
            probe = shapely.LineString(way.line).interpolate(case.rng.random(), normalized=True)
            cost = case.solver.cost(*[spot, Point(x=probe.x, y=probe.y)][:: 1 - 2 * inward])
            assert (reached.distance(probe) < 1e-9) == (cost <= budget)


def test_alternatives_are_distinct_legal_routes_from_the_cheapest_on(cases):
    for case in cases():
        start, goal = case.stops(2)
        for overlap in (None, 0.7):
            found = case.ask(AlternativesQuery, start=start, goal=goal, k=6, max_overlap=overlap)
            case.check(found and found[0], start, goal)
            for route in found or ():
                case.solver.check(route, start, goal)
            costs = [route.cost for route in found or ()]
            assert costs == near(sorted(costs))
            assert len({repr([r.edge_ids, r.geojson()]) for r in found or ()}) == len(costs)


def test_sampling_learns_routes_between_points():
    for case in (case for seed in SEEDS if not (case := Case(seed)).map.has_turns):
        start, goal = case.stops(2)
        method = Sampling(gamma=0.9)
        case.check(case.ask(RouteQuery, start=start, goal=goal, method=method), start, goal)


def test_a_point_joins_the_nearest_open_edge_if_all_are_connected():
    for case in map(Case, SEEDS):
        ways = [shapely.LineString(way.line) for way in case.solver.ways]
        points = [Point(x=x, y=y) for x, y in np.random.default_rng(0).uniform(-50, 150, (20, 2))]
        least = shapely.distance(
            shapely.MultiLineString(ways), shapely.points([(p.x, p.y) for p in points])
        )
        for point, gap in zip(points, least, strict=True):
            [snap] = case.ask(SnapQuery, points=[point], radius=gap * (1 + 1e-9))
            assert snap.distance == near(gap)
            assert math.dist((point.x, point.y), (snap.point.x, snap.point.y)) == near(gap)
