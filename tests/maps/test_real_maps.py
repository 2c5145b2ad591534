"""Extracts of OpenStreetMap, against OSRM's answers on them."""

import csv
import functools

import numpy as np
import pytest
import shapely
from pyproj import Geod

from qroute import Point, read_graph
from tests.support.public_data import public


@functools.cache
def city(name, profile="car"):
    return read_graph(public(f"maps/{name}.osm.pbf"), profile=profile)


def pairs_in(name, column):
    with public(f"maps/{name}.csv").open() as file:
        rows = list(csv.DictReader(file))

    def point(row, end):
        return Point(lat=float(row[f"{end}_lat"]), lon=float(row[f"{end}_lon"]))

    pairs = [(point(row, "start"), point(row, "goal")) for row in rows]
    return pairs, np.array([float(row[column]) for row in rows])


@pytest.mark.parametrize(("name", "least"), [("monaco", 0.98), ("moscow", 0.9), ("andorra", 0.98)])
def test_the_shortest_routes_are_osrms(service, name, least):
    pairs, theirs = pairs_in(f"{name}.osrm", "shortest_metres")
    ours = [route.cost for route in service.solve_many(city(name), pairs, weight="metres")]
    assert (np.abs(ours - theirs) <= np.maximum(5, theirs / 100)).mean() >= least


@pytest.mark.parametrize("weight", ["seconds", "metres"])
def test_no_route_takes_a_banned_turn(service, weight):
    pairs, direct = pairs_in("moscow.banned", "direct_metres")
    routes = service.solve_many(city("moscow"), pairs, weight=weight)
    assert ([route.totals["metres"] for route in routes] > direct + 10).all()
    # Without the rules, most are taken. The rest also go against a one-way street.
    unruled = service.solve_many(city("moscow").with_turns(), pairs, weight="metres")
    assert np.isclose([route.cost for route in unruled], direct, 0.01, 1).mean() > 0.5


@pytest.mark.parametrize("profile", ["car", "bike", "foot"])
def test_each_line_is_as_long_as_its_route_and_each_cell_as_its_cost(service, profile):
    graph, pairs = city("monaco", profile), pairs_in("monaco.osrm", "shortest_metres")[0][:40]
    assert service.prepare(graph).prepared
    cells = service.matrix(graph, *zip(*pairs, strict=True)).diagonal()
    routes = service.solve_many(graph, pairs)
    assert cells == pytest.approx([route.cost if route else np.inf for route in routes], rel=1e-9)
    for route in filter(None, routes):
        line = shapely.geometry.shape(route)
        length = Geod(ellps="WGS84").geometry_length(line)
        assert route.totals["metres"] == pytest.approx(length, rel=0.004)
        assert [line.coords[0], line.coords[-1]] == [(s.point.x, s.point.y) for s in route.snaps]
