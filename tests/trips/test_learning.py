"""What simulated trips teach a small graph, and which are left out."""

import base64
import contextlib
import itertools
import math
import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from qroute import (
    Graph,
    InvalidGraph,
    InvalidRequest,
    LearnQuery,
    LimitExceeded,
    NoRoute,
    Point,
    Trip,
    read_graph,
)
from qroute.packing import pack, unpack
from tests.support.clients import both_clients, connected, named
from tests.support.maps import random_map
from tests.support.public_data import ROOT

FLOOR = Graph.from_grid([[True] * 6] * 6, diagonal=False)
STREET = [("a", "b", 10, "ab"), ("b", "c", 10, "bc"), ("c", "d", 10, "cd")]
GOOD = Trip(nodes=["a", "b", "c"], cost=30)


def on_the_floor(count, time_of, noise=0.0, seed=0):
    """Walks that never turn back, and what they took."""
    rng, trips = random.Random(seed), []
    while len(trips) < count:
        nodes = [(rng.randrange(6), rng.randrange(6))]
        for dx, dy in rng.choices([(rng.choice([-1, 1]), 0), (0, rng.choice([-1, 1]))], k=7):
            if (step := (nodes[-1][0] + dx, nodes[-1][1] + dy)) in FLOOR:
                nodes.append(step)
        if len(nodes) > 1:
            cost = sum(itertools.starmap(time_of, itertools.pairwise(nodes)))
            trips.append(Trip(nodes=nodes, cost=cost * rng.lognormvariate(0, noise)))
    return trips


def slow_aisle(u, v):
    return 12 if u[0] == v[0] == 2 else 3


def learned(client, name):
    return client.get_graph(name).weight("learned").values


@both_clients
def test_routes_give_up_a_slow_aisle(server, flavour):
    with connected(flavour, server) as client:
        name = named(client, FLOOR)
        report = client.learn(name, iter(on_the_floor(1500, slow_aisle, 0.1)))
        assert (report.used, report.rejected) == (1500, [])
        assert report.error_before > 0.6 > 0.2 > report.error_after
        assert report.stretches[-1].error_after < report.stretches[0].error_after
        assert client.graph_info(name).hash == report.graph_hash
        assert client.graph_info(name).trips == 1500

        assert client.solve(name, (2, 0), (2, 5)).cost == 5
        route = client.solve(name, (2, 0), (2, 5), weight="learned")
        assert (route.totals["weight"], route.cost) == (7, pytest.approx(21, rel=0.1))
        [(cost, low, high)] = client.forecast(name, [route])
        assert cost == pytest.approx(route.cost)
        assert 0.7 * cost < low < cost < high < 1.4 * cost


def test_how_trips_are_batched_makes_no_difference(service):
    trips, whole, split = on_the_floor(260, slow_aisle, 0.2), *(named(service, FLOOR) for _ in "ab")
    service.learn(whole, trips)
    for begin, end in itertools.pairwise([0, 1, 2, 9, 10, 140, 201, 260]):
        service.learn(split, trips[begin:end])
    assert learned(service, split) == pytest.approx(learned(service, whole), rel=1e-5)


def test_the_errors_of_a_report_are_of_forecasts_made_beforehand(service):
    name, (*first, last) = named(service, FLOOR), on_the_floor(31, slow_aisle, 0.2)
    service.learn(name, first)
    [forecast], report = service.forecast(name, [last]), service.learn(name, [last])
    assert report.error_after == pytest.approx(abs(forecast.cost / last.cost - 1))
    assert report.error_before == pytest.approx(abs((len(last.nodes) - 1) / last.cost - 1))


def test_the_hour_scales_a_forecast(service):
    trips, monday = on_the_floor(1200, lambda u, v: 3, 0.05), datetime(2027, 3, 1)
    for number, trip in enumerate(trips):
        trip.at = monday + timedelta(hours=number)
        trip.cost *= 1.5 if trip.at.hour == 8 else 1
    service.learn(name := named(service, FLOOR), trips)
    route = service.solve(name, (0, 0), (5, 5), weight="learned")
    asked = [route, *(route.to_trip(at=monday.replace(hour=hour)) for hour in (8, 14))]
    costs = [forecast.cost for forecast in service.forecast(name, asked)]
    assert costs == pytest.approx([30.5, 45, 30], rel=0.07)


@pytest.mark.parametrize("first", [0, 1, 100, 300])
def test_a_wild_cost_wrecks_nothing(service, first):
    trips, clean, wild = on_the_floor(400, slow_aisle), *(named(service, FLOOR) for _ in "ab")
    service.learn(clean, trips)
    odd = [Trip(nodes=trips[0].nodes, cost=cost) for cost in (1e308, 5e-324, 1e6)]
    assert service.learn(wild, [*trips[:first], odd[0], *trips[first:], *odd]).used == 404
    assert np.abs(np.log(learned(service, wild) / learned(service, clean))).mean() < 0.1


def test_laps_of_one_edge_do_not_overshoot(service):
    name = named(service, Graph.from_edges(STREET))
    service.learn(name, [Trip(nodes=["c", "d"], cost=10)] * 200)
    service.learn(name, [Trip(nodes=["a", "b"] * 20 + ["a"], cost=40 * 20)])
    assert 15 < service.solve(name, "b", "a", weight="learned").cost < 20


BAD = {
    "no node 'z'": Trip(nodes=["a", "z"], cost=1),
    "no edge with the id 'zz'": Trip(edges=["ab", "zz"], cost=1),
    "gap: the graph has no edge a -> c": Trip(nodes=["a", "c"], cost=1),
    "gap: the graph has no edge b -> a": Trip(nodes=["b", "a"], cost=1),
    "gap: the edge with the id 'cd' does not follow 'ab'": Trip(edges=["ab", "cd"], cost=1),
    "no edge a -> b with the id 'bc'": Trip(nodes=["a", "b"], edges=["bc"], cost=1),
    "the edge d -> e is barred": Trip(nodes=["c", "d", "e"], cost=1),
    "the edge with the id 'de' is barred": Trip(edges=["de"], cost=1),
    "cost is 0, and not positive": Trip(edges=["ab"], cost=0),
    "cost is -3, and not positive": Trip(edges=["ab"], cost=-3),
    "cost is inf, and not finite": Trip(edges=["ab"], cost=math.inf),
    "cost is missing (NaN)": Trip(edges=["ab"], cost=math.nan),
    "cost is missing": Trip(edges=["ab"]),
    "cost is '12', not a number": Trip(edges=["ab"], cost="12"),
    "at is 'noon', not a time": Trip(edges=["ab"], cost=1, at="noon"),
    "goes nowhere": Trip(nodes=["a"], cost=1),
    "no nodes, edges or points": Trip(cost=1),
    "one edge fewer than nodes": Trip(nodes=["a", "b"], edges=["ab", "bc"], cost=1),
    "has no id": Trip(edges=[None], cost=1),
    "share 2 is not": Trip(nodes=["a", "b"], shares=[2], cost=1),
    "share 1000": Trip(nodes=["a", "b"], shares=[10**400], cost=1),
    "are 'ab', not a list": Trip(edges="ab", cost=1),
    "1.5 is not an integer": Trip(nodes=[1.5, 2], cost=1),
    "no positions": Trip(points=[Point(x=0, y=0)] * 2, cost=1),
    "is not a point": Trip(points=[(0, 0), (1, 1)], cost=1),
    "is not a trip": ("a", "b"),
}


def test_a_bad_trip_is_left_out_with_its_reason(service):
    graph = Graph.from_edges([*STREET, ("d", "e", math.inf, "de")], directed=True)
    name, clean = named(service, graph), named(service, graph)
    report = service.learn(name, [trip for bad in BAD.values() for trip in (GOOD, bad)])
    assert [index for index, _ in report.rejected] == list(range(1, 2 * len(BAD), 2))
    assert [
        why for why, (_, told) in zip(BAD, report.rejected, strict=True) if why not in told
    ] == []
    assert report.graph_hash == service.learn(clean, [GOOD] * len(BAD)).graph_hash
    assert learned(service, name)[-1] == math.inf
    with pytest.raises(InvalidRequest, match=r"trip 1: .*no node 'z'"):
        service.forecast(name, [GOOD, BAD["no node 'z'"]])


def test_a_batch_with_no_good_trip_changes_nothing(service):
    name = named(service, graph := Graph.from_edges(STREET))
    for trips in ([], [Trip(edges=[7], cost=1)]):
        report = service.learn(name, trips)
        assert (report.used, report.error_after, report.graph_hash) == (0, None, graph.hash)
    with pytest.raises(InvalidRequest, match="no trips yet"):
        service.forecast(name, [GOOD])


def test_a_closed_edge_still_learns_and_a_free_one_gets_a_cost(service):
    name = named(service, Graph.from_edges([*STREET, ("d", "e", 0, "de")]))
    service.update(name, close=["ab"], close_nodes=["c"], reason="works")
    assert service.learn(name, [GOOD, Trip(edges=["de"], cost=timedelta(seconds=2))]).used == 2
    assert (learned(service, name) > 0).all()
    assert [closure.reasons for closure in service.closures(name)] == [["works"]] * 2


def test_a_shared_id_is_resolved_by_continuity(service):
    name = named(service, town := read_graph(ROOT / "examples/town.osm"))
    service.learn(name, [Trip(nodes=[1, 2, 3], cost=60)])
    ways = {(10, 11): [1, 2, 3], (11, 10): [3, 2, 1], (13, 14, 14, 15): [3, 6, 5, 4, 1]}
    ways[13, 14, 15] = ways[13, 14, 14, 15]
    by_id = service.forecast(name, [Trip(edges=ids) for ids in ways])
    assert by_id == service.forecast(name, [Trip(nodes=nodes) for nodes in ways.values()])
    report = service.learn(name, [Trip(edges=ids, cost=30) for ids in ([10], [12, 14])])
    assert [reason for _, reason in report.rejected] == [
        "its edge ids fit more than one way, so give its nodes"
    ] * 2
    assert service.get_graph(name).weight("seconds").digest == town.weight("seconds").digest


def test_nodes_alone_mean_the_cheapest_edge(service):
    name = named(service, Graph.from_edges([("a", "b", 50, "far"), *STREET]))
    service.learn(name, [GOOD])
    asked = [Trip(nodes=["b", "a"]), Trip(edges=["ab"]), Trip(edges=["far"])]
    by_nodes, near, far = service.forecast(name, asked)
    assert by_nodes == near < far


def test_the_forecast_of_any_route_is_its_learned_cost(service):
    """With its turn costs, which `learned` takes from the given weight, and its parts of edges."""
    for rng in map(random.Random, range(25)):
        map_ = random_map(rng)
        name, nodes = named(service, map_.graph), range(len(map_.places))
        routes = filter(None, service.solve_many(name, itertools.product(nodes, nodes)))
        if not service.learn(name, [r.to_trip(cost=3 * r.cost + 1) for r in routes]).used:
            continue
        for _ in range(6):
            start, via, goal = (Point(x=rng.uniform(0, 99), y=rng.uniform(0, 99)) for _ in "abc")
            with contextlib.suppress(NoRoute):
                route = service.solve(name, start, goal, via=[via], weight="learned")
                # A trip cannot say that it turned round in a loop, or short of a rule.
                goes_on = len(route.to_trip().edges or ()) < len(route.edge_ids)
                if all(edge.u != edge.v for edge in map_.edges) and (goes_on or not map_.rules):
                    assert service.forecast(name, [route])[0].cost == pytest.approx(route.cost)


def test_turn_costs_are_not_learned(service):
    graph = Graph.from_edges(STREET, turns={("a", "b", "c"): 100}, u_turn=50)
    trips = [["a", "b", "c"], ["c", "b", "a"], ["c", "d", "c"]]
    trips = [Trip(nodes=n, cost=cost) for n, cost in zip(trips, (140, 40, 90), strict=True)]
    service.learn(name := named(service, graph), trips * 30)
    assert learned(service, name) == pytest.approx([20] * 3, rel=0.02)
    assert service.solve(name, "a", "c", weight="learned").turn_costs == [0, 100]


def test_what_cannot_be_learned_is_refused(service):
    with pytest.raises(LimitExceeded, match="100,000 trips"):
        service.learn("any", itertools.repeat(GOOD))
    with pytest.raises(LimitExceeded, match="10,000,000 edges"):
        service.learn("any", [Trip(edges=np.zeros(10**6, int))] * 11)
    with pytest.raises(InvalidRequest, match="give the graph's name"):
        service.learn(FLOOR, [GOOD])
    with pytest.raises(InvalidGraph, match="rename it"):
        service.learn(named(service, Graph.from_edges([("a", "b", {"learned": 1})])), [GOOD])
    name = named(service, Graph.from_edges([("a", "b", {"km": 1, "euros": 2})]))
    service.learn(name, [Trip(nodes=["a", "b"], cost=3)], weight="euros")
    with pytest.raises(InvalidRequest, match="began from the weight 'euros'"):
        service.learn(name, [], weight="km")


@pytest.mark.parametrize(
    "damage",
    [
        {"edges counts": np.array([9], np.int8)},
        {"edges": np.array([5], np.int8)},
        {"hours": np.array([999], np.int16)},
        {"costs": np.zeros((1, 1))},
        {"faults": [[4, "why"]]},
    ],
)
def test_columns_that_do_not_fit_together_are_refused(damage):
    packed = LearnQuery(trips=[Trip(edges=["ab"], cost=1)]).trips.to_dict()["packed"]
    record = unpack(base64.b64decode(packed))
    assert len(LearnQuery(trips={"packed": packed}).trips) == 1
    with pytest.raises(InvalidRequest, match="give a list of trips"):
        LearnQuery(trips={"packed": base64.b64encode(pack(record | damage)).decode()})


@pytest.mark.parametrize("others", [None, datetime(2027, 3, 1, 14)])
def test_an_hour_without_trips_changes_nothing_however_the_others_differ(service, others):
    name, rush = named(service, Graph.from_edges(STREET)), datetime(2027, 3, 1, 8)
    slow, quick = Trip(edges=["ab"], cost=30, at=rush), Trip(edges=["ab"], cost=20, at=others)
    service.learn(name, [slow, quick] * 1500)
    asked = [Trip(edges=["ab"], at=at) for at in (rush, None, np.datetime64("2027-03-01T20:00"))]
    at_eight, any_time, evening = service.forecast(name, asked)
    assert (at_eight.cost, any_time.cost) == pytest.approx((30, math.sqrt(600)), rel=0.02)
    assert evening == any_time
    [saturday] = service.forecast(name, [Trip(edges=["ab"], at=rush + timedelta(days=5))])
    assert saturday.cost == at_eight.cost


@pytest.mark.parametrize(("count", "factor"), [(1, 1e9), (5, 1e9), (10, 1e-3), (250, 1000)])
def test_wild_costs_that_come_first_are_outvoted(service, count, factor):
    trips, name = on_the_floor(900, lambda u, v: 3), named(service, FLOOR)
    for trip in trips[:count]:
        trip.cost *= factor
    service.learn(name, trips)
    assert np.abs(np.log(learned(service, name) / 3)).mean() < 0.1


def test_a_first_trip_sets_the_unit(service):
    name = named(service, Graph.from_edges([("a", "b"), ("b", "c")]))
    service.learn(name, [Trip(nodes=["a", "b", "c"], cost=np.timedelta64(312 * 10**9, "ns"))])
    assert service.forecast(name, [GOOD])[0].cost == pytest.approx(312)
