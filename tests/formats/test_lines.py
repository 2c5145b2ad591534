"""The rules for the lines of a map, through GeoJSON."""

import itertools
import json
import math
import random

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qroute import Graph, InvalidGraph, LimitExceeded
from qroute.formats import DirectionNeeded, Options, read_file
from tests.formats.drawn import by_ends, edges_of, metres, positions_of, projected

A, B, C, D, E = (7.0, 45.0), (7.001, 45.0), (7.004, 45.0), (7.001, 45.002), (7.002, 45.003)


def node(point):
    return tuple(round(value * 1e7) for value in point)


def feature(coordinates, kind="LineString", **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def collection(*features, crs=None):
    declared = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return json.dumps({"type": "FeatureCollection", **declared, "features": features})


GRID = list(itertools.product([7.0, 7.01, 7.03], [45.0, 45.02, 45.03]))


@given(st.lists(st.lists(st.sampled_from(GRID), min_size=2, max_size=6), min_size=1, max_size=5))
def test_random_lines_cost_what_their_segments_do(read, lines):
    lines.append(GRID[:2])
    segments, found = nx.Graph(), nx.MultiGraph()
    for u, v in itertools.chain(*map(itertools.pairwise, lines)):
        segments.add_edge(node(u), node(v), weight=metres(u, v))
    graph = read(collection(*map(feature, lines)))
    for edge in edges_of(graph):
        found.add_edge(edge.source, edge.target, weight=edge.weights["metres"])
        assert metres(*edge.shape) == pytest.approx(edge.weights["metres"])
    assert {node(line[0]) for line in lines if len(set(line)) > 1} <= set(found)
    for start, costs in nx.all_pairs_dijkstra_path_length(found):
        right = nx.single_source_dijkstra_path_length(segments, start)
        assert costs == pytest.approx({goal: right[goal] for goal in right if goal in found})
    assert not graph.directed


def test_a_line_is_cut_where_another_meets_it_and_its_weight_is_shared(read):
    lines = [feature([A, B, C], id=7, name="High St", minutes=8), feature([B, E, D], minutes=1)]
    graph = read(collection(*lines))
    assert (graph.weight_names, graph.geometry.on_globe) == (("minutes", "metres"), True)
    assert positions_of(graph) == {node(point): point for point in (A, B, C, D)}
    edges = by_ends(graph)
    for (u, v), minutes in {(A, B): 2, (B, C): 6}.items():
        weights = pytest.approx({"minutes": minutes, "metres": metres(u, v)})
        assert edges[node(u), node(v)][2:] == (weights, 7, "High St", [u, v])
    assert edges[node(B), node(D)][3:] == (None, None, [B, E, D])
    assert read(collection(*lines[::-1])) == graph


@pytest.mark.parametrize(
    ("weight", "names"),
    [
        (None, ("cost", "metres")),
        ("metres", ("metres",)),
        ("lanes", ("lanes", "metres")),
        (["metres", "cost"], ("metres", "cost")),
        (False, ("weight",)),
    ],
)
def test_metres_is_a_weight_beside_those_that_are_chosen(read, weight, names):
    assert read(collection(feature([A, B], cost=3, lanes=2)), weight=weight).weight_names == names


def test_other_numbers_are_no_weight_and_a_column_of_metres_is_believed(read):
    assert read(collection(feature([A, B], lanes=2))).weight_names == ("metres",)
    assert edges_of(read(collection(feature([A, B], Metres=5))))[0].weights == {"metres": 5}


@pytest.mark.parametrize(
    "said",
    [
        [{"oneway": "yes"}, {"oneway": -1}, {}],
        [{"oneway": True}, {"oneway": "-1"}, {"oneway": False}],
        [{"oneway": "F"}, {"oneway": "T"}, {"oneway": "B"}],
        [{"cost": a, "reverse_cost": b} for a, b in ((1, -1), (-1, 1), (1, 1))],
    ],
)
def test_columns_give_the_direction_of_every_piece(read, said):
    lines = [A, B, C], [B, E, D], [D, A]
    graph = read(collection(*(feature(line, **p) for line, p in zip(lines, said, strict=True))))
    shapes = [edge.shape for edge in edges_of(graph)]
    assert sorted(shapes) == sorted([[A, B], [B, C], [D, E, B], [D, A], [A, D]])


def test_two_streets_between_two_nodes_are_not_one_listed_both_ways(read):
    lines = feature([A, B], oneway=0), feature([B, D, A], oneway=0), feature([B, C], oneway=1)
    assert read(collection(*lines)).edge_count == 5
    assert read(collection(lines[0], feature([B, A], oneway=0), lines[2])).edge_count == 3


def test_a_two_way_ring_has_both_ways_round(read):
    graph = read(collection(feature([B, D, E, B], oneway="no"), feature([A, B], oneway="yes")))
    shapes = [edge.shape for edge in edges_of(graph)]
    assert sorted(shapes) == sorted([[A, B], [B, D, E, B], [B, E, D, B]])


def test_tags_that_few_lines_have_are_not_nodes(read):
    tagged = feature([A, B], source="survey", destination="Turin")
    assert node(A) in read(collection(tagged, feature([B, C]), feature([B, D], source="survey")))


def test_a_closed_line_closes_its_pieces(read):
    graph = read(collection(feature([A, B, C], closed=True), feature([B, D])))
    closed = [edges_of(graph)[edge].shape for edge in graph.closed_edges.values]
    assert closed == [[A, B], [B, C]]


def test_lines_meet_despite_heights_rounding_and_the_date_line(read):
    halves = [[(179.9, 0, 5), (180, 0)], [(-180, 0, 9, 1), (-179.9, 0)]]
    graph = read(collection(feature(halves, "MultiLineString"), feature([(-179.9 + 1e-9, 0), B])))
    assert (graph.node_count, graph.edge_count) == (4, 3)
    assert sorted(graph.weight().values)[:2] == pytest.approx([metres((0, 0), (0.1, 0))] * 2)


def test_columns_name_the_nodes_whichever_way_lines_are_drawn(read):
    rows = [("a", "b", [B, A]), ("b", "c", [B, C]), ("d", "b", [B, E, D]), ("x", "y", [E, C])]
    content = collection(*(feature(line, u=u, v=v) for u, v, line in rows))
    with pytest.raises(DirectionNeeded):
        read(content)
    graph = read(content, directed=True)
    assert positions_of(graph) == {"a": A, "b": B, "c": C, "d": D, "x": E, "y": C}
    assert by_ends(graph)["d", "b"].shape == [D, E, B]
    renamed = content.replace('"u"', '"p"').replace('"v"', '"q"')
    assert read(renamed, directed=True, source="p", target="q") == graph


def test_the_parts_of_a_line_between_named_nodes_are_one_edge(read):
    line = feature([[A, B], [D, E]], "MultiLineString", source=1.0, target=2) | {"id": "e1"}
    [edge] = edges_of(read(collection(line), directed=True))
    length = pytest.approx(metres(A, B) + metres(D, E))
    assert edge == (1, 2, {"metres": length}, "e1", None, [A, B, D, E])


@pytest.mark.parametrize("crs", ["urn:ogc:def:crs:EPSG::3857", "EPSG:32632", "EPSG:3035"])
def test_a_declared_system_is_converted(read, crs):
    [edge] = edges_of(read(collection(feature(projected([A, E], crs)), crs=crs)))
    assert edge.shape == [pytest.approx(point, abs=1e-7) for point in (A, E)]
    assert edge.weights["metres"] == pytest.approx(metres(A, E), abs=0.01)


def test_a_local_system_is_a_plane_in_its_own_unit(read):
    graph = read(collection(feature([(0, 0), (300, 400)]), crs='LOCAL_CS["x",UNIT["ft",0.3048]]'))
    assert not graph.geometry.on_globe
    assert graph.weight().values.tolist() == pytest.approx([152.4])


def test_what_is_not_a_line_is_skipped_and_said(tmp_path):
    others = [feature(A, "Point"), feature(B, "Point"), feature([A]), {"geometry": None}]
    (path := tmp_path / "a.json").write_text(collection(*others, feature([A, B])))
    reading = read_file(path, Options())
    assert (reading.format, reading.graph.edge_count) == ("GeoJSON", 1)
    assert reading.notes == (
        "2 features whose geometry is a Point",
        "1 feature whose geometry is a line of fewer than two points",
        "1 feature whose geometry is missing",
    )


def test_node_link_json_may_hold_geojson(read):
    link = {"source": 1, "target": 2, "geometry": feature([A, B])["geometry"]}
    content = json.dumps({"directed": True, "nodes": [{"id": 1}, {"id": 2}], "links": [link]})
    assert read(content, weight=False) == Graph.from_edges([(1, 2)], directed=True)


LINE = feature([A, B])
LINK = {"type": "link", "properties": {"href": "system.prj"}}
CROSS_STREETS = [feature([(x, 0), (x, 0.001)], **{"from": "1st", "to": "2nd"}) for x in range(3)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (collection(LINE)[:-9], "cut short"),
        (collection(), "no lines"),
        (collection(feature(A, "Point")), "no lines, only 1 feature whose geometry is a Point"),
        (collection(feature([A, A])), "no line has any length"),
        (collection(LINE, feature([A, (5e5, 4e6)])), "feature 2.*not longitude.*declare"),
        (collection(feature([(33, -111), (33, -112)])), "longitude first"),
        (collection(feature([A, (math.nan, 0)])), "not a position"),
        (collection(feature([A, (1e11, 1e11)]), crs="EPSG:32632"), "outside the file's"),
        (collection(feature([A, ("7", "45")])), "feature 1.*numbers"),
        (collection(LINE, crs="EPSG:1"), "unknown"),
        (collection(LINE, crs="+init=systems:1"), "another file"),
        (collection(LINE, crs="+proj=longlat +nadgrids=./shift.gsb"), "another file"),
        (json.dumps({"crs": LINK, "features": [LINE]}), "never followed"),
        (collection(feature([A, B], cost=1), feature([B, C])), "feature 2.*'cost'.*empty"),
        (collection(feature([A, B], cost=1, time=2)), "--weight"),
        (collection(feature([A, B], u=1, v=2), feature([B, C], u=2)), "feature 2.*no 'v'"),
        (collection(*CROSS_STREETS), "may not be nodes"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_faulty_file_names_the_cause(read, content, cause):
    with pytest.raises(InvalidGraph, match=cause):
        read(content, "a.geojson")


def test_the_pieces_count_against_the_limit(read, monkeypatch):
    monkeypatch.setenv("QROUTE_MAX_EDGES", "2")
    with pytest.raises(LimitExceeded, match="3 edges"):
        read(collection(feature([A, B, C]), feature([B, D])))


def test_any_value_anywhere_gives_a_graph_or_invalid_graph(read):
    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from slots(value[key])

    junk = [None, True, -1, 10**400, 1e300, math.inf, "", "x", "\ud800", [], [[]], [1], {}]
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        ends = rng.choice([{}, {"u": 1, "v": 2}])
        line = feature([[A, B], [B, C]], "MultiLineString", id=1, name="a", cost=2, **ends)
        root = json.loads(collection(line, feature([B, D], cost=1, **ends), crs="EPSG:4326"))
        holder, key = rng.choice(list(slots(root)))
        holder[key] = rng.choice(junk)
        try:
            outcomes.add(type(read(json.dumps(root), "a.geojson", directed=True)))
        except InvalidGraph:
            outcomes.add(InvalidGraph)
    assert outcomes == {Graph, InvalidGraph}
