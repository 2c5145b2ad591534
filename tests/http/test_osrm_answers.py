"""What OSRM's API answers on a random grid of streets, checked with NetworkX and shapely."""

import itertools
import random

import networkx as nx
import numpy as np
import pytest
import shapely

from qroute import Graph, Point
from qroute.queries import MatrixAnswer, MatrixQuery
from qroute_worker import Engine
from qroute_worker.engine.algorithms import grouping
from qroute_worker.engine.runtime import Runtime
from qroute_worker.kernels.text import encode_rows_in_tenths
from tests.support.osm import STEP, STEP_METRES

SIDE = 12
BLOCKS = list(nx.grid_2d_graph(SIDE, SIDE).edges)


def middle(u, v):
    return (u[0] + v[0]) / 2, (u[1] + v[1]) / 2


def listed(places):
    return ";".join(f"{x * STEP:.7f},{y * STEP:.7f}" for x, y in places)


def grid(metres):
    """The graph, and the same for NetworkX without its positions."""
    rng, edges, streets = random.Random(1), [], nx.DiGraph()
    for block in BLOCKS:
        for u, v in (block, block[::-1]):
            weights = {"seconds": rng.uniform(10, 30), "metres": metres or STEP_METRES}
            edges.append((u, v, weights if metres else {"seconds": weights["seconds"]}))
            streets.add_edge(u, v, **weights)
    places = {u: Point(lon=u[0] * STEP, lat=u[1] * STEP) for u, _, _ in edges}
    return Graph.from_edges(edges, directed=True, positions=places), streets


def expected(streets, start, goal):
    """The seconds and metres between two nodes, or middles of blocks."""
    joined = streets.copy()
    for u, v, weights in streets.edges(data=True):
        half = {name: value / 2 for name, value in weights.items()}
        if middle(u, v) == start:
            joined.add_edge(start, v, **half)
        if middle(u, v) == goal:
            joined.add_edge(u, goal, **half)
    path = nx.dijkstra_path(joined, start, goal, "seconds")
    return [nx.path_weight(joined, path, name) for name in ("seconds", "metres")]


@pytest.fixture(scope="module", params=[150.0, None], ids=["given metres", "measured"])
def city(request, cluster):
    graph, streets = grid(request.param)
    return cluster.client().put_graph(graph), streets


def some_stops(count):
    rng = random.Random(count)
    return [rng.choice([middle(*block), block[0]]) for block in rng.sample(BLOCKS, count)]


def test_a_table_has_the_quickest_routes_and_their_lengths(http, city):
    (key, streets), stops, sources, goals = city, some_stops(6), [4, 0, 0, 2], [1, 2, 5]
    options = "annotations=distance,duration&sources=4;0;0;2&destinations=1;2;5"
    table = http.get(f"/table/v1/{key}/{listed(stops)}?{options}").json()
    cells = [[expected(streets, stops[u], stops[v]) for v in goals] for u in sources]
    np.testing.assert_allclose(
        np.dstack([table["durations"], table["distances"]]), cells, atol=0.051
    )
    for name, side in (("sources", sources), ("destinations", goals)):
        spots = [waypoint["location"] for waypoint in table[name]]
        np.testing.assert_allclose(spots, np.array(stops)[side] * STEP, atol=1e-9)


@pytest.mark.parametrize("straight", ["default", "false"])
def test_each_leg_is_the_quickest_and_its_segments_add_up(http, city, straight):
    (key, streets), stops = city, some_stops(5)
    options = f"continue_straight={straight}&annotations=true&overview=full&geometries=geojson"
    [route] = http.get(f"/route/v1/{key}/{listed(stops)}?{options}").json()["routes"]
    line = route["geometry"]["coordinates"]
    for leg, ends in zip(route["legs"], itertools.pairwise(stops), strict=True):
        sums = [sum(leg["annotation"][name]) for name in ("duration", "distance")]
        assert [leg["duration"], leg["distance"]] == pytest.approx(
            expected(streets, *ends), abs=0.051
        )
        assert sums == pytest.approx([leg["duration"], leg["distance"]], abs=0.5)
        count = len(leg["annotation"]["distance"])
        np.testing.assert_allclose([line[0], line[count]], np.array(ends) * STEP, atol=1e-9)
        np.testing.assert_allclose(
            np.array(leg["annotation"]["nodes"][1:-1]).reshape(-1, 2) * STEP,
            np.reshape(line[1:count], (-1, 2)),
        )
        line = line[count:]
    assert len(line) == 1


def test_the_default_shape_keeps_just_the_corners(http, city):
    path = f"/route/v1/{city[0]}/{listed([(0.5, 0), (11, 10.5)])}?geometries=geojson"
    simple, full = (
        shapely.geometry.shape(http.get(path + more).json()["routes"][0]["geometry"])
        for more in ("", "&overview=full")
    )
    assert simple.equals_exact(full.simplify(1e-9), 1e-12)
    assert len(simple.coords) < len(full.coords)


def test_alternatives_follow_the_quickest_and_differ(http, city):
    (key, streets), ends = city, [(0.5, 0), (11, 10.5)]
    routes = http.get(f"/route/v1/{key}/{listed(ends)}?alternatives=2").json()["routes"]
    durations = [route["duration"] for route in routes]
    assert durations[0] == pytest.approx(expected(streets, *ends)[0], abs=0.051)
    assert durations == sorted(durations)
    assert len({route["geometry"] for route in routes}) == 3


def test_nearest_names_the_ends_of_its_edge(http, city):
    [spot] = http.get(f"/nearest/v1/{city[0]}/{listed([(2.4, 3.1)])}").json()["waypoints"]
    assert sorted(spot["nodes"]) == [[2, 3], [3, 3]]
    assert spot["distance"] == pytest.approx(STEP_METRES / 10)


def test_each_fix_is_placed_in_turn_on_a_route_that_doubles_back(http, city):
    spots = [(x, 2) for x in (1.3, 1.8, 2.3, 2.8, 3.3, 3.8, 3.4, 2.7, 2.2, 1.7, 1.2)]
    fixes = [(x, y + 0.05) for x, y in spots]
    fixes.insert(3, (2.5, 8.5))
    reply = http.get(f"/match/v1/{city[0]}/{listed(fixes)}").json()
    [matching], placed = reply["matchings"], reply["tracepoints"]
    assert placed.pop(3) is None
    assert [each["waypoint_index"] for each in placed] == list(range(len(spots)))
    np.testing.assert_allclose(
        [each["location"] for each in placed], np.array(spots) * STEP, atol=1e-8
    )
    assert [each["distance"] for each in placed] == pytest.approx(
        [0.05 * STEP_METRES] * 11, abs=0.01
    )
    block = city[1][0, 0][1, 0]["metres"]
    lengths = [block * abs(a[0] - b[0]) for a, b in itertools.pairwise(spots)]
    assert [leg["distance"] for leg in matching["legs"]] == pytest.approx(lengths, abs=0.06)
    assert matching["confidence"] == 11 / 12


def test_a_long_pause_splits_a_trace(http, city):
    fixes = listed([(1.3, 2), (1.8, 2), (2.3, 2), (3.3, 2), (3.8, 2)])
    path = f"/match/v1/{city[0]}/{fixes}?timestamps=0;5;10;900;905&gaps="
    for gaps, indices in (("split", [0, 0, 0, 1, 1]), ("ignore", [0] * 5)):
        placed = http.get(path + gaps).json()["tracepoints"]
        assert [each["matchings_index"] for each in placed] == indices


def test_split_table_keeps_its_snaps_and_metres(monkeypatch):
    monkeypatch.setattr(grouping, "SUBTASK_SECONDS", 1e-5)
    graph, engine, runtime = grid(None)[0], Engine(), Runtime()
    points = [Point(lon=x * STEP, lat=y * STEP) for x, y in some_stops(7)]
    query = MatrixQuery(starts=points, goals=points[:4] * 2, with_metres=True, with_snaps=True)
    runtime.may_split = True
    metadata, subtasks = engine.execute_query(graph, query, runtime)
    results = [engine.answer(graph, subtask).to_record() for subtask in subtasks]
    merged = MatrixAnswer.merge_subtasks(metadata, results)
    np.testing.assert_equal(merged.to_record(), engine.answer(graph, query).to_record())


def test_tenths_are_written_as_python_would():
    for cell in (0, 0.04, 0.96, 9.99, 99.96, 1234.56, 999.999, 1e14):
        text = encode_rows_in_tenths(np.array([cell, np.inf, np.inf, cell]), 2).tobytes().decode()
        assert text == f"[[{cell:.1f},null],[null,{cell:.1f}]]"
    assert not len(encode_rows_in_tenths(np.array([1e300]), 1))
