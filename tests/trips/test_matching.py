"""Simulated traces, on a grid of streets that are 100 apart and on random maps."""

import contextlib
import itertools
import math
import random

import numpy as np
import pytest
import shapely

from qroute import Graph, InvalidRequest, MatchQuery, NoRoute, Point, Trip, UnknownNode
from qroute_worker import Engine
from tests.support.clients import named
from tests.support.maps import Solver, random_map

CORNERS = list(itertools.product(range(8), repeat=2))
BLOCKS = [((x, y), to) for x, y in CORNERS for to in ((x + 1, y), (x, y + 1)) if max(to) < 8]
BOTH_WAYS = [*BLOCKS, *(block[::-1] for block in BLOCKS)]
STAIRS = [(0, 1), (1, 1), (2, 1), (2, 2), (3, 2), (4, 2), (4, 3), (4, 4), (5, 4), (6, 4)]


def town(edges=BOTH_WAYS, **rules):
    positions = {(x, y): Point(x=100 * x, y=100 * y) for x, y in CORNERS}
    edges = [edge if len(edge) > 2 else (*edge, 10) for edge in edges]
    return Graph.from_edges(edges, directed=True, nodes=CORNERS, positions=positions, **rules)


def trace(corners, every=40, noise=5, seed=0):
    """From 30 past the first corner to 30 before the last."""
    line = shapely.LineString(100 * np.array(corners))
    along = np.append(np.arange(30, line.length - 30, every), line.length - 30)
    places = shapely.get_coordinates(shapely.line_interpolate_point(line, along))
    places += np.random.default_rng(seed).normal(0, noise, places.shape)
    return [Point(x=x, y=y) for x, y in places.tolist()]


@pytest.mark.parametrize("every", [3, 40, 100])
def test_a_noisy_trace_gives_the_way_it_went(service, every):
    for seed in range(5):
        route = service.match(town(), points := trace(STAIRS, every, seed=seed))
        assert (route.nodes, route.stops[0]) == (STAIRS[1:-1], points[0])
        assert route.cost == pytest.approx(shapely.geometry.shape(route).length / 10)
        assert route.cost == pytest.approx(84, abs=3)


@pytest.mark.parametrize("stray", [Point(x=400, y=700), Point(x=100, y=300), Point(x=9e4, y=0)])
def test_a_stray_fix_is_passed_over(service, stray):
    for at in (5, 12):
        points = trace(STAIRS)
        assert service.match(town(), [*points[:at], stray, *points[at:]]).nodes == STAIRS[1:-1]
    far = Point(x=-500, y=-500)
    assert service.match(town(), [far, *points, far]).nodes == STAIRS[1:-1]


@pytest.mark.parametrize("place", [(200, 100), (250, 200)])
def test_standing_still_adds_nothing(service, place):
    points, rng = trace(STAIRS), np.random.default_rng(0)
    at = np.argmin([math.dist(place, (point.x, point.y)) for point in points])
    points[at : at + 1] = [Point(x=x, y=y) for x, y in rng.normal(place, 8, (300, 2)).tolist()]
    route = service.match(town(), points)
    assert (route.nodes, route.cost) == (STAIRS[1:-1], pytest.approx(84, abs=3))


def test_far_fixes_are_joined_by_the_cheapest_route(service):
    quick = {*itertools.pairwise(STAIRS)}
    graph = town([(*edge, 3 if edge in quick else 10) for edge in BOTH_WAYS])
    ends = Point(x=30, y=100), Point(x=570, y=400)
    assert service.match(graph, ends).nodes == service.solve(graph, *ends).nodes == STAIRS[1:-1]


def test_one_way_streets_and_turn_rules_hold_but_closures_do_not(service):
    points, corner = trace(STAIRS, 150), ((1, 1), (2, 1), (2, 2))
    for graph, banned in (
        (town(turns={corner: math.inf}), corner),
        (town([edge for edge in BOTH_WAYS if edge != corner[1:]]), corner[1:]),
    ):
        nodes = service.match(graph, points).nodes
        assert banned not in zip(*(nodes[at:] for at in range(len(banned))), strict=False)
    with pytest.raises(NoRoute):
        service.match(town(BLOCKS), trace(STAIRS[::-1]))
    service.update(name := named(service, town()), close=[corner[1:]])
    assert service.match(name, trace(STAIRS)).nodes == STAIRS[1:-1]
    assert service.match(town(turns={corner: 7}), trace(STAIRS)).turn_costs[2] == 7


def test_no_road_is_invented_across_a_gap(service):
    river = [(u, v) for u, v in BOTH_WAYS if {u[0], v[0]} != {3, 4}]
    bridge = [((3, 7), (4, 7)), ((4, 7), (3, 7))]
    for edges in (river, river + bridge):
        with pytest.raises(NoRoute, match=r"passes fix 9, Point\(x=390"):
            service.match(town(edges), trace([(0, 1), (7, 1)], noise=0))


def test_a_robot_may_turn_round_within_an_aisle_but_a_car_may_not(service):
    ends = {"a": Point(x=0, y=0), "b": Point(x=1000, y=0)}
    aisle = Graph.from_edges([("a", "b", 100)], positions=ends, u_turn=3)
    points = [Point(x=x, y=1) for x in (100, 200, 300, 400, 500, 400, 300, 200)]
    route = service.match(aisle, points, accuracy=5)
    assert (route.nodes, [leg.cost for leg in route.legs]) == ([], pytest.approx([40, 33]))
    assert np.allclose(route.geojson()["geometry"]["coordinates"], [[100, 0], [500, 0], [200, 0]])
    with pytest.raises(NoRoute):
        service.match(aisle.with_turns(junctions_only=True), points, accuracy=5)


def test_traces_teach_as_their_routes_do(service):
    traces = [trace(STAIRS[at : at + 4], seed=at) for at in range(6)]
    by_points, by_routes = named(service, town()), named(service, town())
    still, lost = [Point(x=50, y=1)] * 5, [Point(x=-900, y=0)] * 5
    report = service.learn(by_points, [Trip(points=p, cost=99) for p in [*traces, still, lost]])
    assert [index for index, _ in report.rejected] == [6, 7]
    service.learn(by_routes, [service.match(by_routes, p).to_trip(cost=99) for p in traces])
    assert service.graph_info(by_routes).hash == report.graph_hash


def test_what_is_no_trace_is_refused(service):
    with pytest.raises(InvalidRequest, match="two fixes"):
        service.match(town(), [Point(x=0, y=0)])
    with pytest.raises(InvalidRequest, match="a plane"):
        service.match(town(), [Point(lat=0, lon=0)] * 2)
    with pytest.raises(UnknownNode, match="900 from the nearest edge"):
        service.match(town(), [Point(x=-900, y=0)] * 2)


def test_any_match_is_a_legal_route_with_the_right_line_and_sums():
    engine, matched = Engine(), 0
    for rng in map(random.Random, range(150)):
        map_ = random_map(rng)
        solver, graph = Solver(map_), map_.graph
        points = [
            Point(x=rng.uniform(0, 99), y=rng.uniform(0, 99)) for _ in range(rng.randint(2, 9))
        ]
        with contextlib.suppress(NoRoute, UnknownNode):
            query = MatchQuery(points=points, accuracy=rng.choice([3, 10, 30]))
            route = engine.answer(graph, query).value()
            spots = solver.check(route, *route.stops)
            assert solver.cost(*spots) <= route.cost + 1e-9 < math.inf
            matched += 1
    assert matched > 50


def test_exact_fixes_are_not_lost_among_long_edges(service):
    corners = [(0, 0), (1000, 0), (1000, 100), (0, 100)]
    positions = {corner: Point(x=corner[0], y=corner[1]) for corner in corners}
    sides = [(a, b, math.dist(a, b)) for a, b in itertools.pairwise([*corners, corners[0]])]
    points = trace([(7, 0), (10, 0), (10, 1), (7, 1)], every=20, noise=0)
    route = service.match(Graph.from_edges(sides, positions=positions), points)
    assert (route.nodes, route.cost) == (corners[1:3], pytest.approx(640))


def test_a_trace_on_an_edge_that_only_learned_bars_is_left_out(service):
    trips = [Trip(points=trace(part), cost=99) for part in (STAIRS[:4], STAIRS[5:])]
    service.learn(name := named(service, town()), trips)
    service.update(name, weights={(STAIRS[1], STAIRS[2]): {"learned": math.inf}})
    assert service.learn(name, trips).rejected == [(0, "it takes an edge that is barred")]
    assert np.isfinite(service.get_graph(name).weight("learned").values).sum() == len(BOTH_WAYS) - 1
