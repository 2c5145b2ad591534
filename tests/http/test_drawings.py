"""The operations that a map needs, checked against shapely and against the graphs themselves."""

import math
import uuid

import numpy as np
import pytest
import shapely

from qroute import Graph, Point, read_graph
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from qroute.graph.shapes import Shapes
from qroute.settings import Settings
from qroute_service.drawing import tiles
from qroute_service.drawing.atlas import Atlas
from qroute_service.drawing.outline import outline
from qroute_service.drawing.tiles import Tile
from tests.support.public_data import ROOT


@pytest.fixture
def atlas():
    return Atlas(Settings())


def scattered(seed, nodes=1500):
    """Mostly short edges between places in a square of side 1, and a few long ones."""
    rng = np.random.default_rng(seed)
    places = np.vstack([[[0, 0], [1, 1]], rng.random((nodes, 2))])
    near = shapely.STRtree(points := shapely.points(places)).query_nearest(points, exclusive=True)
    ends = np.hstack([near, rng.integers(nodes, size=(2, 10))])
    graph = Graph.from_indices(range(len(places)), *ends, directed=True, drawing=Drawing(places))
    return graph, shapely.linestrings(places[ends.T])


def drawn(tile):
    segments = [np.reshape(each["segments"], (-1, 2, 2)) for each in tile["strokes"]]
    return shapely.multilinestrings(np.concatenate(segments))


@pytest.mark.parametrize("tile", [Tile(0, 0, 0), Tile(2, 1, 3), Tile(3, 4, 2)])
def test_a_tile_has_what_lies_in_it_and_nothing_else(atlas, tile):
    graph, lines = scattered(tile.z)
    cut = drawn(atlas.layer(graph, "graph").tile(tile))
    corner, scale = np.array([tile.x, tile.y]), 2**tile.z
    lines = shapely.transform(lines, lambda p: ((p * [1, -1] + [0, 1]) * scale - corner) * 2048)
    frame = (-tiles.MARGIN,) * 2 + (tiles.SIZE + tiles.MARGIN,) * 2
    expected = shapely.clip_by_rect(shapely.multilinestrings(lines), *frame)
    long_ones = [line for line in shapely.get_parts(expected) if line.length > 2]
    assert shapely.covers(expected.buffer(1), cut)
    assert shapely.covers(cut.buffer(1), long_ones).all()


@pytest.mark.parametrize("ends", [(0, 1), (1, 0)])
def test_a_one_way_street_is_marked_and_drawn_its_way(atlas, ends):
    places = dict(enumerate([Point(x=0, y=0), Point(x=9, y=0), Point(x=0, y=9)]))
    graph = Graph.from_edges([ends, (0, 2), (2, 0)], directed=True, positions=places)
    strokes = atlas.layer(graph, "graph").tile(Tile(0, 0, 0))["strokes"]
    moves = {each["one_way"]: np.diff(np.reshape(each["segments"], (2, 2)).T) for each in strokes}
    assert np.sign(moves[True]).ravel().tolist() == [ends[1] - ends[0], 0]
    assert moves[False][0] == 0


def test_a_crowded_tile_is_bounded_and_its_lines_stay_whole(atlas, monkeypatch):
    monkeypatch.setattr(tiles, "MAX_SEGMENTS", 1000)
    turns = np.linspace(0, 2 * np.pi, 20_000)
    places, nodes = np.c_[np.cos(turns), np.sin(turns)], np.arange(len(turns))
    ring = Graph.from_indices(nodes, nodes[1:], nodes[:-1], directed=False, drawing=Drawing(places))
    cut = drawn(atlas.layer(ring, "graph").tile(Tile(0, 0, 0)))
    assert len(cut.geoms) < 1100
    assert shapely.line_merge(cut).is_ring


def test_the_nearest_edge_is_shapelys(atlas):
    graph, lines = scattered(7)
    for x, y in np.random.default_rng(0).normal(0.5, 0.5, (50, 2)).tolist():
        nearby, point = atlas.places(graph).near(x, y), shapely.Point(x, y)
        gap = shapely.LineString(nearby["edge"]["line"]).distance(point)
        assert gap == pytest.approx(shapely.distance(lines, point).min())
        assert nearby["node"]["stop"] == np.hypot(*(graph.positions - [x, y]).T).argmin()


def test_the_cells_of_a_grid_are_its_nodes(atlas):
    floor = np.random.default_rng(1).random((9, 14)) < 0.7
    floor[0, 0] = floor[-1, -1] = True
    graph = Graph.from_grid(floor)
    tile, (left, top, *_) = (
        atlas.layer(graph, "graph").tile(Tile(0, 0, 0)),
        atlas.plan(graph).square,
    )
    painted = np.zeros_like(floor)
    for x, y, end, _ in np.reshape(tile["strokes"][0]["segments"], (-1, 4)) / tile["cell"]:
        painted[round(y + top), round(x + left + 0.5) : round(end + left + 0.5)] = True
    assert (painted == floor).all()


def test_a_map_across_the_date_line_is_in_one_piece(atlas):
    positions = {1: Point(lat=-17, lon=179.9), 2: Point(lat=-17.1, lon=-179.9)}
    graph = Graph.from_edges([(1, 2)], positions=positions)
    left, _, right, _ = outline(graph, atlas.plan(graph), atlas.places(graph))["bounds"]
    assert right - left == pytest.approx(0.2 / 360)


@pytest.mark.parametrize(
    "graph",
    [
        Graph.from_edges([], nodes=["alone"]),
        Graph.from_edges([(1, 1)]),
        Graph.from_grid([[1]]),
        Graph.from_edges([(1, 2), (2, 3)], positions={1: Point(x=5, y=5)}),
        Graph.from_edges([(1, 2, 0)], positions=dict.fromkeys([1, 2], Point(lat=90, lon=0))),
        Graph.from_edges([(1, 2, math.inf)], positions={n: Point(lat=n, lon=0) for n in (1, 2)}),
    ],
)
def test_a_graph_with_next_to_nothing_is_drawn(http, cluster, graph):
    cluster.client().put_graph(graph, name := uuid.uuid4().hex)
    cluster.client().update(name, close_nodes=[graph.labels[0]])
    paths = [f"tiles/{layer}/0/0/0" for layer in ("graph", "closures", "slowness")]
    for path in (*paths, "closures", "slowness", "nearby", "outline"):
        reply = http.get(f"/v1/map/{path}/{name}", params={"x": 0, "y": 0})
        assert reply.is_success, reply.text
    assert np.isfinite([*reply.json()["bounds"], *reply.json()["square"]]).all()


def test_a_street_is_named_apart_from_another_between_the_same_nodes(http, cluster):
    shapes, streets = Shapes.of([[], [], [[5, 5]]]), Texts.of(["Straight", "Straight", "Bent"])
    drawing = Drawing(np.array([[0.0, 0], [10, 0]]), False, None, shapes, streets)
    graph = Graph.from_indices([1, 2], [0, 1, 0], [1, 0, 1], directed=True, drawing=drawing)
    cluster.client().put_graph(graph, name := uuid.uuid4().hex)
    edge = http.get(f"/v1/map/nearby/{name}", params={"x": 5, "y": 4}).json()["edge"]
    assert (edge["street"], edge["is_one_way"]) == ("Bent", True)
    http.patch(f"/v1/graphs/{name}", json={"close": edge["edges"]}).raise_for_status()
    [closure] = http.get(f"/v1/map/closures/{name}").json()["closures"]
    assert (closure["name"], closure["position"]) == ("Bent", [5, 5])


def test_a_search_ranks_whole_names_first_and_passes_over_case_and_accents(atlas):
    graph = Graph.from_edges([], nodes=["Neumünster", "Bad Münster", "Münsterland", "Münster", 7])
    found = [place["text"] for place in atlas.search(graph, " MUNSTER")]
    assert found == ["Münster", "Münsterland", "Bad Münster", "Neumünster"]
    assert [place["stop"] for place in atlas.search(graph, "7")] == [7]
    assert atlas.search(graph, "") == atlas.search(graph, "geo:") == []
    [crescent] = atlas.search(read_graph(ROOT / "examples/town.osm"), "cresc")
    assert (crescent["name"], crescent["stop"] in (3, 6)) == ("The Crescent", True)


def test_only_the_page_is_open_and_only_its_own_files(http):
    policy = http.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert not [word for word in ("unsafe", "http", "*") if word in policy]
    assert http.get("/web/%2e%2e/__init__.py").status_code == 404
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert http.get("/", headers=link).is_success
    assert http.get("/v1/graphs", headers=link).status_code == 403
    assert http.get("/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    assert http.get("/", headers={"Host": "evil.example"}).status_code == 403


def test_an_example_never_replaces_a_graph_of_its_name(http, cluster):
    own = cluster.client().put_graph(Graph.from_edges([(1, 2)]), "example-warehouse")
    assert http.post("/v1/examples/example-warehouse").json() == {"hash": own}
    assert http.post("/v1/examples/moon").json()["code"] == "unknown_graph"
