"""Published networks are read, and their routes compared with those of NetworkX."""

import csv
import itertools
import math
import random

import geopandas
import networkx as nx
import pytest
import shapely

from qroute import Point, read_graph
from qroute.formats import Options, read_file
from tests.formats.drawn import metres
from tests.support.public_data import public


def label(point):
    return round(point[0] * 1e7), round(point[1] * 1e7)


def assert_costs(client, graph, expected, nodes):
    rows = [nx.single_source_dijkstra_path_length(expected, node) for node in nodes]
    costs = [row.get(node, math.inf) for row in rows for node in nodes]
    assert client.matrix(graph, nodes, nodes).ravel().tolist() == pytest.approx(costs, rel=1e-5)


@pytest.mark.parametrize("name", ["geodanet_streets.zip", "path_finder_network.geojson"])
def test_lines_route_by_their_length_between_nodes_and_between_points(service, name):
    path, rng, expected = public(f"files/{name}"), random.Random(0), nx.Graph()
    lines = geopandas.read_file(path).to_crs(4326).geometry
    steps = [step for line in lines for step in itertools.pairwise(p[:2] for p in line.coords)]
    expected.add_weighted_edges_from((label(a), label(b), metres(a, b)) for a, b in steps)
    graph = read_graph(path)
    assert_costs(service, graph, expected, rng.sample(list(graph.labels), 15))

    joined, stops = max(nx.connected_components(expected), key=len), []
    for stop, step in enumerate(rng.sample([s for s in steps if label(s[0]) in joined], 2)):
        lon, lat = (a + (b - a) / 3 for a, b in zip(*step, strict=True))
        expected.add_weighted_edges_from((stop, label(p), metres(p, (lon, lat))) for p in step)
        stops.append(Point(lat=lat, lon=lon))
    route, length = service.solve(graph, *stops), nx.dijkstra_path_length(expected, 0, 1)
    drawn = metres(*shapely.geometry.shape(route).coords)
    assert [route.cost, drawn] == pytest.approx([length, length], abs=0.1)


def test_lengths_that_belong_to_other_lines_are_not_the_default():
    """This file has the right lengths, in feet, but in another order than its lines."""
    path = public("files/geodanet_streets.zip")
    graph, _, origins, [note] = read_file(path, Options())
    assert (graph.weight_names, origins[0]) == (("metres", "Length"), "the lines' lengths")
    assert "'Length'" in note
    feet = graph.weight("Length").values.sum()
    assert graph.weight().values.sum() == pytest.approx(0.3048 * feet, rel=0.001)
    assert read_graph(path, weight="Length").weight_names == ("Length", "metres")


def test_lengths_that_fit_in_another_unit_are_the_default(tmp_path):
    streets = geopandas.read_file(public("files/geodanet_streets.zip"))
    streets.assign(Length=streets.length).to_file(tmp_path / "streets.gpkg")
    assert read_graph(tmp_path / "streets.gpkg").weight_names == ("Length", "metres")


def test_osmnx_shapes_are_as_long_as_it_says(service):
    path = public("files/network.graphml")
    graph, expected = read_graph(path), nx.read_graphml(path, int, force_multigraph=True)
    for *_, edge in expected.edges(data=True):
        edge["weight"] = float(edge["length"])
    assert_costs(service, graph, expected, list(expected))
    start, *goals = max(nx.strongly_connected_components(expected), key=len)
    for route in service.solve_many(graph, [(start, goal) for goal in goals]):
        assert metres(*shapely.geometry.shape(route).coords) == pytest.approx(route.cost, abs=0.01)


def test_gmns_links_run_as_each_says(service):
    path, expected = public("files/gmns_arlington/link.csv"), nx.MultiDiGraph()
    for link in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
        ends = int(link["from_node_id"]), int(link["to_node_id"])
        for way in [ends] if link["directed"] == "1" else [ends, ends[::-1]]:
            expected.add_edge(*way, weight=float(link["length"]))
    graph = read_graph(path)
    assert_costs(service, graph, expected, list(expected))
    route = service.solve(graph, Point(x=322754, y=4698346), Point(x=322989, y=4698062))
    assert [street.name for street in route.streets] == ["Minuteman Bikeway", "Mass. Ave"]
