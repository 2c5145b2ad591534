"""Positions, shapes and names from attributes, as OSMnx gives them, and from DIMACS."""

import json

import networkx as nx
import pyproj
import pytest
import shapely

from qroute import Graph, InvalidGraph, read_graph
from qroute.formats import Options, read_file
from tests.formats.drawn import by_ends, positions_of, projected

A, BEND, CORNER, B, C = (7.0, 45.0), (7.0, 45.001), (7.002, 45.001), (7.002, 45.0), (7.003, 45.0)


def streets(crs="epsg:4326", kind=nx.MultiDiGraph, line=(A, BEND, CORNER, B)):
    graph = kind(crs=crs)
    for node, (x, y) in zip((30, 20, 10), projected([A, B, C], crs), strict=True):
        graph.add_node(node, x=x, y=y)
    geometry = shapely.LineString(projected(line, crs))
    graph.add_edge(30, 20, length=3.0, geometry=geometry, name=["Queen's Rd", "Mill Lane"])
    graph.add_edge(20, 10, length=1.0, name="High St")
    return graph


def saved(graph):
    """OSMnx saves every value as text."""
    graph = graph.copy()
    for values in (graph.graph, *graph.nodes.values(), *graph.edges.values()):
        values.update({key: str(value) for key, value in values.items()})
    return "\n".join(nx.generate_graphml(graph))


@pytest.fixture(params=["in memory", "saved"])
def convert(request, read):
    return (lambda graph: read(saved(graph))) if request.param == "saved" else Graph.from_networkx


@pytest.mark.parametrize("crs", ["epsg:4326", pyproj.CRS(32632), "+proj=utm +zone=32 +datum=WGS84"])
def test_an_osmnx_graph_keeps_its_shapes_and_names(convert, crs):
    graph = convert(streets(crs))
    edges = by_ends(graph)
    assert graph.geometry.on_globe
    assert edges[30, 20].shape == [pytest.approx(p, abs=1e-9) for p in (A, BEND, CORNER, B)]
    assert edges[20, 10].shape == [pytest.approx(p, abs=1e-9) for p in (B, C)]
    assert (edges[30, 20].street, edges[20, 10].street) == ("Mill Lane / Queen's Rd", "High St")


@pytest.mark.parametrize("way", [1, -1])
def test_an_undirected_edge_may_be_drawn_either_way(convert, way):
    graph = convert(streets(kind=nx.MultiGraph, line=(A, BEND, CORNER, B)[::way]))
    assert by_ends(graph)[20, 30].shape == [B, CORNER, BEND, A]


def test_a_networkx_graph_with_no_crs_is_only_its_edges():
    graph = streets()
    del graph.graph["crs"]
    assert Graph.from_networkx(graph) == Graph.from_edges([(30, 20, 3), (20, 10, 1)], directed=True)


@pytest.mark.parametrize(
    "geometry",
    ["LINESTRING (7 45, 7)", "LINESTRING (0 0, 1 1)", "LINESTRING (7 45, 1e999 0, 7 45)"],
)
def test_a_faulty_shape_is_a_straight_line(convert, geometry):
    graph = streets()
    graph.edges[30, 20, 0]["geometry"] = geometry
    assert by_ends(convert(graph))[30, 20].shape == [A, B]


def test_an_unknown_system_leaves_a_plane_and_a_note(tmp_path):
    (path := tmp_path / "a.graphml").write_text(saved(streets()).replace("epsg:4326", "ours"))
    reading = read_file(path, Options())
    assert (reading.graph.geometry.on_globe, positions_of(reading.graph)[30]) == (False, A)
    assert "'ours' is unknown" in reading.notes[0]


@pytest.mark.parametrize(
    ("nodes", "on_globe", "positions"),
    [
        ([{"Longitude": 7, "Latitude": 45}, {"x": 1, "y": 2}], True, {0: (7, 45)}),
        ([{"lon": 7, "lat": 45}, {"lon": 999, "lat": 999}], True, {0: (7, 45)}),
        ([{"lon": 5e5, "lat": 4e6}, {"lon": "?", "lat": 1}], False, {0: (5e5, 4e6)}),
        ([{"x": 7, "y": 45}, {"pos": [1, 2]}], False, {0: (7, 45), 1: (1, 2)}),
        ([{"x": 7, "y": 45}, {"x": 1e200, "y": 0}], False, {0: (7, 45)}),
    ],
)
def test_only_longitude_and_latitude_are_on_the_globe(read, nodes, on_globe, positions):
    links = [{"source": 0, "target": 1}]
    graph = read(json.dumps({"directed": True, "nodes": nodes, "links": links}))
    assert (graph.geometry.on_globe, positions_of(graph)) == (on_globe, positions)


def test_names_without_positions_are_not_streets(read):
    link = {"source": 0, "target": 1, "name": "High St"}
    plain = Graph.from_edges([(0, 1)], directed=True)
    assert read(json.dumps({"nodes": [{}, {}], "links": [link]}), directed=True) == plain
    assert read("source,target,name\n0,1,High St", directed=True) == plain


@pytest.mark.parametrize(
    ("written", "on_globe", "position"),
    [("-73500000 41000000", True, (-73.5, 41)), ("30 40", False, (30, 40))],
)
def test_dimacs_positions_in_millionths_are_degrees(tmp_path, written, on_globe, position):
    (tmp_path / "a.gr").write_text("p sp 2 1\na 1 2 5\n")
    (tmp_path / "a.co").write_text(f"v 1 {written}\nv 2 0 0\n")
    graph = read_graph(tmp_path / "a.gr")
    assert (graph.geometry.on_globe, positions_of(graph)[1]) == (on_globe, position)


@pytest.mark.parametrize("ending", ["", '<node id="'])
def test_graphml_that_is_cut_short_says_so(read, ending):
    with pytest.raises(InvalidGraph, match="cut short"):
        read(f'<graphml><graph><node id="a"/>{ending}')
