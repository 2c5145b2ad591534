"""Points on small maps whose answers can be worked out by hand."""

import itertools
import json
import math
import pickle
import random

import geopandas
import numpy as np
import pytest
import shapely
from pyproj import Geod

from qroute import Graph, InvalidGraph, InvalidRequest, NoRoute, Point, UnknownNode, read_graph
from qroute.graph.points import EARTH_RADIUS
from tests.support.clients import both_clients, connected
from tests.support.maps import random_map
from tests.support.public_data import ROOT

SPHERE = Geod(a=EARTH_RADIUS, b=EARTH_RADIUS)


def xy(x, y):
    return Point(x=x, y=y)


def plane(edges, directed=True, **places):
    positions = {node: xy(*place) for node, place in places.items()}
    return Graph.from_edges(edges, directed=directed, positions=positions)


CORNERS = {"a": (0, 0), "b": (100, 0), "c": (100, 10), "d": (0, 10)}
DUAL = plane([("a", "b", 100), ("b", "c", 10), ("c", "d", 100), ("d", "a", 10)], **CORNERS)


def test_two_points_on_a_one_way_street(service):
    along = service.solve(DUAL, xy(20, -3), xy(70, 4))
    assert (along.cost, along.nodes) == (pytest.approx(50), [])
    assert along.snaps == [(xy(20, 0), 3), (xy(70, 0), 4)]
    against = service.solve(DUAL, xy(70, 4), xy(20, -3))
    assert (against.cost, against.nodes) == (pytest.approx(170), ["b", "c", "d", "a"])
    line = [[70, 0], [100, 0], [100, 10], [0, 10], [0, 0], [20, 0]]
    assert against.geojson()["geometry"] == {"type": "LineString", "coordinates": line}
    assert service.solve(DUAL, xy(20, 1), xy(20, 1)).cost == 0


def test_a_point_takes_its_own_side_of_a_dual_carriageway(service):
    assert service.solve(DUAL, xy(30, 4), xy(30, 6)).cost == pytest.approx(150)
    assert service.solve(DUAL, xy(30, 6), xy(30, 4)).cost == pytest.approx(70)


def test_a_point_skips_what_is_closed_or_barred(service):
    assert service.snap(DUAL, [xy(30, 4)], avoid_edges=[("a", "b")]) == [(xy(30, 10), 6)]
    assert service.snap(DUAL, [xy(30, 4)], avoid_edges=[xy(50, 1)]) == [(xy(30, 10), 6)]
    edges = [("a", "b", {"van": 1, "lorry": math.inf}), ("b", "c", {"van": 1, "lorry": 1})]
    both = plane(edges, False, a=(0, 0), b=(100, 0), c=(100, 10))
    assert service.snap(both, [xy(90, 2)]) == [(xy(90, 0), 2)]
    assert service.snap(both, [xy(90, 2)], weight="lorry") == [(xy(100, 2), 10)]


def test_a_point_skips_a_scrap_unless_nothing_else_is_near(service):
    street = [(a, b, 10) for a, b in itertools.pairwise("abcdef")]
    places = {node: (10 * at, 0) for at, node in enumerate("abcdef")}
    graph = plane([*street, ("x", "y", 10)], False, **places, x=(0, 30), y=(10, 30))
    assert service.snap(graph, [xy(5, 29)]) == [(xy(5, 0), 29)]
    assert service.snap(graph, [xy(5, 29)], radius=20) == [(xy(5, 30), 1)]
    with pytest.raises(NoRoute):
        service.solve(graph, xy(5, 29), "f", radius=20)


def test_a_point_that_a_closure_shuts_in_stays_there(service):
    positions = {node: xy(10 * node, 0) for node in range(13)}
    aisle = Graph.from_edges([(n, n + 1, 10) for n in range(12)], positions=positions)
    assert service.solve(aisle, xy(5, 0), xy(25, 0), avoid_edges=[(3, 4)]).cost == 20
    with pytest.raises(NoRoute):
        service.solve(aisle, xy(5, 0), 12, avoid_edges=[(3, 4)])


def test_a_road_behind_a_gate_is_a_scrap_but_a_one_way_exit_is_none(service):
    street = list(itertools.pairwise("abcdefghi"))
    positions = {node: xy(10 * at, 0) for at, node in enumerate("abcdefghi")} | {"z": xy(0, 50)}
    graph = Graph.from_edges(
        [*street, *((v, u) for u, v in street), ("a", "z")],
        directed=True,
        positions=positions,
        turns={("g", "h", "i"): math.inf, ("i", "h", "g"): math.inf},
    )
    assert service.snap(graph, [xy(78, 0), xy(1, 40)]) == [(xy(70, 0), 8), (xy(0, 40), 1)]


def test_a_route_crosses_the_date_line(service):
    ends = {"west": Point(lat=-16.8, lon=179.99), "east": Point(lat=-16.8, lon=-179.99)}
    graph = Graph.from_edges([("west", "east", 100)], positions=ends)
    route = service.solve(graph, Point(lat=-16.801, lon=179.995), Point(lat=-16.8, lon=-179.995))
    assert route.cost == pytest.approx(50, abs=0.001)
    assert route.snaps[0].distance == pytest.approx(111.2, abs=0.1)
    line = shapely.geometry.shape(route)
    assert [(part.coords[0][0], part.coords[-1][0]) for part in line.geoms] == [
        pytest.approx((179.995, 180)),
        pytest.approx((-180, -179.995)),
    ]


@pytest.mark.parametrize(("lon", "lat", "spread"), [(7, 43, 0.01), (180, 0, 1), (0, 89.5, 0.5)])
def test_a_spot_is_the_nearest_on_the_globe(service, lon, lat, spread):
    rng = np.random.default_rng(0)

    def scattered(count):
        places = rng.uniform(-spread, spread, (count, 2)) * (300 if lat > 80 else 1, 1) + (lon, lat)
        return [Point(lon=(x + 180) % 360 - 180, lat=y) for x, y in places.tolist()]

    nodes, points = scattered(30), scattered(2500)
    graph = Graph.from_edges(itertools.pairwise(range(30)), positions=enumerate(nodes))
    steps = (
        SPHERE.npts(a.x, a.y, b.x, b.y, 2000, initial_idx=0, terminus_idx=0)
        for a, b in itertools.pairwise(nodes)
    )
    x, y = np.concatenate(list(steps)).T
    snaps = service.snap(graph, points, radius=math.inf)
    for point, (spot, distance) in list(zip(points, snaps, strict=True))[::250]:
        gaps = SPHERE.inv(x, y, np.full_like(x, point.x), np.full_like(y, point.y))[2]
        assert gaps.min() - 100 * spread <= distance <= gaps.min() + 1e-3
        assert SPHERE.inv(spot.x, spot.y, point.x, point.y)[2] == pytest.approx(distance, abs=1e-3)


def test_a_far_point_is_refused_with_its_distance(service):
    town = read_graph(ROOT / "examples/town.osm")
    with pytest.raises(UnknownNode, match=r"is 1,112 m from .* radius of 1000 m$"):
        service.solve(town, Point(lat=51.99, lon=4.002), 3)
    assert service.solve(town, Point(lat=51.99, lon=4.002), 3, radius=1200).nodes == [2, 3]
    with pytest.raises(UnknownNode, match="latitude and longitude look swapped"):
        service.matrix(town, [1], [Point(lat=4.002, lon=52.001)])


@pytest.mark.parametrize(
    ("graph", "point", "cause"),
    [
        (Graph.from_edges([("a", "b")]), xy(0, 0), "no positions"),
        (DUAL, Point(lat=0, lon=0), "a plane, so give x and y"),
    ],
)
def test_a_point_must_suit_the_graph(service, graph, point, cause):
    for ask in (service.solve, lambda *given: service.nearest(*given[:2], [given[2]])):
        with pytest.raises(InvalidRequest, match=cause):
            ask(graph, "a", point)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"lat": 120, "lon": 40}, "swapped"),
        ({"lat": 1}, "lon of a point is missing"),
        ({"lat": math.nan, "lon": 1}, "lat of a point is nan"),
        ({"x": "1", "y": 2}, "not a number"),
        ({"x": 1, "lat": 2}, "not both"),
    ],
)
def test_a_bad_point_names_its_fault(fields, cause):
    with pytest.raises(InvalidRequest, match=cause):
        Point(**fields)


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        ({"z": xy(0, 0)}, "no node 'z'"),
        ({"a": (1, 2)}, "not a point"),
        ({"a": xy(0, 0), "b": Point(lat=0, lon=0)}, "all have lat and lon, or"),
    ],
)
def test_bad_positions_make_no_graph(positions, cause):
    with pytest.raises(InvalidGraph, match=cause):
        Graph.from_edges([("a", "b")], positions=positions)


@both_clients
def test_a_stored_map_keeps_its_shapes_names_and_rules(server, flavour):
    town = read_graph(ROOT / "examples/town.osm")
    with connected(flavour, server) as client:
        key = client.put_graph(town)
    with connected(flavour, server) as client:
        assert client.get_graph(key).hash == town.hash
        route = client.solve(key, Point(lat=52, lon=4.002), Point(lat=52.0021, lon=4.006))
    assert [street.name for street in route.streets] == [
        "High Street",
        "The Crescent",
        "Park Avenue",
    ]
    assert [4.009, 52.0005] in route.geojson()["geometry"]["coordinates"]


def test_other_libraries_take_a_route(service):
    routes = [service.solve(DUAL, "a", goal) for goal in ("c", xy(50, 10), "a")]
    frame = geopandas.GeoDataFrame.from_features(routes)
    assert frame["cost"].tolist() == frame.length.tolist() == [110, 160, 0]
    for route in routes:
        assert (
            json.loads(json.dumps(route.geojson())) == pickle.loads(pickle.dumps(route)).geojson()
        )
    bare = service.solve(Graph.from_edges([("a", "b")]), "a", "b")
    assert not hasattr(bare, "__geo_interface__")
    with pytest.raises(InvalidRequest, match="needs positions"):
        bare.geojson()


def test_the_hash_of_a_map_follows_its_parts_and_not_their_order():
    for rng in map(random.Random, range(40)):
        map_ = random_map(rng)
        edges, rules = (rng.sample(each, len(each)) for each in (map_.edges, [*map_.rules.items()]))
        assert map_._replace(edges=edges, rules=dict(rules)).graph.hash == map_.graph.hash
        others = [
            map_._replace(places=[(1, 2), *map_.places[1:]]),
            map_._replace(edges=[edges[0]._replace(bends=((1, 2),)), *edges[1:]]),
            map_._replace(u_turn={"seconds": 1234}),
        ]
        assert len({each.graph.hash for each in (map_, *others)}) == 4
