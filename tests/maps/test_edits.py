"""Updates of maps: by point, by an id that spans a street, and of turn rules."""

import itertools
import math
import random

import pytest

from qroute import (
    Graph,
    InvalidGraph,
    InvalidRequest,
    NoRoute,
    Point,
    Sampling,
    UnknownNode,
    read_graph,
)
from qroute.graph.edits import Changes
from tests.support.clients import named
from tests.support.edits import edited
from tests.support.maps import NAMES, Edge, Solver, random_map
from tests.support.public_data import ROOT

TOWN = read_graph(ROOT / "examples/town.osm")
ON_CHURCH_ROAD = Point(lat=52.001, lon=4.0041)
PARK_AVENUE = 14
SQUARE = [("a", "b", {"seconds": 1, "metres": 10}), ("b", "c", {"seconds": 1, "metres": 10})]
SQUARE += [("a", "d", {"seconds": 3, "metres": 30}), ("d", "c", {"seconds": 3, "metres": 30})]


def test_a_point_closes_and_reopens_both_ways_of_its_street(service):
    name = named(service, TOWN)
    service.update(name, close=[ON_CHURCH_ROAD])
    assert sorted(closure.edge for closure in service.closures(name)) == [(2, 5), (5, 2)]
    assert 12 not in service.solve(name, 2, 5).edge_ids + service.solve(name, 5, 2).edge_ids
    assert service.update(name, reopen=[ON_CHURCH_ROAD]) == TOWN.hash
    service.update(name, weights={ON_CHURCH_ROAD: 7})
    assert service.solve(name, 2, 5).cost == service.solve(name, 5, 2).cost == 7
    with pytest.raises(UnknownNode, match="past the radius of 5 m"):
        service.update(name, close=[ON_CHURCH_ROAD], radius=5)


def test_an_id_covers_its_whole_street_except_for_a_weight(service):
    name = named(service, TOWN)
    assert service.solve(name, 6, 1, weight="metres").edge_ids == [PARK_AVENUE, PARK_AVENUE, 15]
    around = service.solve(name, 6, 1, weight="metres", avoid_edges=[PARK_AVENUE]).edge_ids
    assert around == [13, 11, 10]
    service.update(name, close=[PARK_AVENUE])
    assert len(service.closures(name)) == 4
    assert service.update(name, reopen=[PARK_AVENUE]) == TOWN.hash
    with pytest.raises(InvalidRequest, match="14"):
        service.update(name, weights={PARK_AVENUE: 5})
    service.update(name, remove=[PARK_AVENUE])
    assert service.graph_info(name).edge_count == TOWN.edge_count - 4
    assert service.solve(name, 6, 1, weight="metres").edge_ids == around


def test_a_turn_rule_is_added_and_removed(service):
    graph = Graph.from_edges(SQUARE)
    name = named(service, graph)

    def costs():
        return [service.solve(name, "a", "c", weight=weight).cost for weight in NAMES]

    service.update(name, turns={("a", "b", "c"): 3})
    assert costs() == [5, 20]
    assert service.solve(name, "c", "a").cost == 2
    service.update(name, turns={("a", "b", "c"): math.inf})
    assert costs() == [6, 60]
    service.update(name, turns={("a", "d", "c"): math.inf})
    with pytest.raises(NoRoute):
        service.solve(name, "a", "c")
    assert service.update(name, remove_turns=[("a", "b", "c"), ("a", "d", "c")]) == graph.hash
    service.update(name, u_turn=4)
    assert service.solve(name, "a", "a", via=["b"]).cost == 6


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"turns": {("a", "b"): 1}}, InvalidGraph, "3 to 100 nodes"),
        ({"turns": {("a", "c", "b"): 1}}, InvalidGraph, "needs the edge a - c"),
        ({"turns": {("a", "b", "z"): 1}}, UnknownNode, "no node 'z'"),
        ({"turns": {("a", "b", "c"): -1}}, InvalidGraph, "negative"),
        ({"turns": {("a", "b", "c"): {"euros": 1}}}, InvalidRequest, "euros"),
        ({"turns": {("a", "b", Point(x=0, y=0)): 1}}, InvalidRequest, "only a node will do"),
        ({"remove_turns": [("a", "b", "c")]}, InvalidRequest, "no turn rule"),
        ({"close": [Point(x=0, y=0)]}, InvalidRequest, "no positions"),
    ],
)
def test_a_bad_change_names_its_fault(changes, error, cause):
    with pytest.raises(error, match=cause):
        edited(Graph.from_edges(SQUARE), Changes(**changes))


@pytest.mark.parametrize("rules", [{"turns": {("a", "b", "c"): 9}}, {"u_turn": 1}])
def test_sampling_refuses_turn_rules(service, rules):
    graph, method = Graph.from_edges(SQUARE, **rules), Sampling()
    for ask in (
        lambda: service.solve(graph, "a", "c", method=method),
        lambda: service.solve(graph, "a", "c", via=["d"], method=method),
        lambda: service.solve_many(graph, [("a", "c")], method=method),
        lambda: service.train(graph, "c", method=method),
    ):
        with pytest.raises(InvalidRequest, match="cannot follow this graph's turn rules"):
            ask()


def test_a_light_client_never_walks_a_table_past_a_rule(service):
    graph = Graph.from_edges([*SQUARE, *((n, "a", SQUARE[0][2]) for n in range(12))], u_turn=1)
    key = service.put_graph(graph.with_turns({("a", "b", "c"): math.inf}))
    service.train(key, "c")
    assert {service.solve(key, start, "c").cost for start in range(12)} == {7}


def test_adding_and_removing_edges_keeps_shapes_names_and_rules(service):
    for rng in map(random.Random, range(15)):
        map_ = random_map(rng)
        gone, count = rng.choice(map_.edges), len(map_.places)
        new = Edge(rng.randrange(count), count, dict.fromkeys(NAMES, 2), 600, ())
        name = named(service, map_.graph)
        service.update(name, remove=[gone.id], add=[new[:4]], positions={count: Point(x=1, y=2)})
        edges = [*(edge for edge in map_.edges if edge != gone), new]
        solver = Solver(map_._replace(places=[*map_.places, (1, 2)], edges=edges))
        pairs = [(start, goal) for start in range(count + 1) for goal in range(count + 1)]
        for route, pair in zip(service.solve_many(name, pairs), pairs, strict=True):
            assert (route.cost if route else math.inf) == pytest.approx(solver.cost(*pair))
            assert route is None or solver.check(route, *pair)


@pytest.mark.parametrize("directed", [True, False])
def test_a_closure_follows_a_street_that_a_new_junction_splits(service, directed):
    def street(*nodes):
        pairs = list(itertools.pairwise(nodes))
        both = pairs + [(v, u) for u, v in pairs if directed]
        return Graph.from_edges([(u, v, 1, "high") for u, v in both], directed=directed)

    name = named(service, street(1, 2, 4, 5))
    service.update(name, close=[(2, 4)], reason="roadworks")
    service.put_graph(street(1, 2, 3, 4, 5), name, on_dropped=pytest.fail)
    closures = [(closure.edge, closure.reasons) for closure in service.closures(name)]
    assert closures == [((2, 3), ["roadworks"]), ((3, 4), ["roadworks"])]
