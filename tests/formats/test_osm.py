"""The edges, shapes and weights of a map, from files as people have them."""

import bz2
import gzip
import subprocess
import sys
import zlib
from collections import Counter

import numpy as np
import pytest

from qroute import InvalidGraph, LimitExceeded, read_graph
from qroute.formats.osm import opl
from tests.support.osm import (
    STEP,
    STEP_METRES,
    edges_of,
    node,
    osm_xml,
    read_sketch,
    restriction,
    rules_of,
    way,
    weights_of,
    write_pbf,
)
from tests.support.public_data import public

#         3     4     5
#   1     2     6
NODES = node(1, 0, 0), node(2, 1, 0), node(3, 1, 1), node(4, 2, 1), node(5, 3, 1), node(6, 2, 0)
WAYS = (
    way(10, [1, 2, 3, 4, 5], "highway=residential, name=Rue d'Été,50% = a@b, ref=D1"),
    way(11, [4, 6], "highway=primary, oneway=yes, ref=D2"),
)
TOWN = (*NODES, *WAYS, restriction(1, "w10", "n4", "w11", "restriction=no_right_turn"))


def both_ways(*edges):
    return sorted([*edges, *((v, u, id_) for u, v, id_ in edges)])


def lines_of(graph):
    """Each edge's points, in steps."""
    edges = np.arange(graph.edge_count)
    first, points = graph.geometry.shapes(graph.topology, edges, edges < 0)
    lines = [line.tolist() for line in np.split((points / STEP).round(6), first[1:-1])]
    return dict(zip(edges_of(graph), lines, strict=True))


@pytest.fixture
def town(tmp_path):
    return read_sketch(tmp_path, *TOWN).graph


def test_a_chain_between_junctions_is_one_edge_with_its_shape(town):
    assert town.directed
    assert town.geometry.on_globe
    assert sorted(edges_of(town)) == sorted([*both_ways((1, 4, 10), (4, 5, 10)), (4, 6, 11)])
    lines = lines_of(town)
    assert lines[1, 4, 10] == [[0, 0], [1, 0], [1, 1], [2, 1]] == lines[4, 1, 10][::-1]
    assert weights_of(town, "metres")[4, 1, 10] == pytest.approx(3 * STEP_METRES)
    assert weights_of(town, "seconds")[4, 6, 11] == pytest.approx(STEP_METRES / (65 / 3.6))


def test_a_street_has_its_name_or_else_its_ref(town):
    ways = [id_ for *_, id_ in edges_of(town)]
    streets = set(zip(ways, town.streets.texts.listed(), strict=True))
    assert streets == {(10, "Rue d'Été,50% = a@b"), (11, "D2")}


def test_a_path_that_cars_cannot_use_makes_no_junction_for_them(tmp_path):
    elements = *NODES, way(10, [1, 2, 3]), way(11, [2, 6], "highway=footway")
    assert list(read_sketch(tmp_path, *elements).graph.labels) == [1, 3]
    assert list(read_sketch(tmp_path, *elements, profile="foot").graph.labels) == [1, 2, 3, 6]


@pytest.mark.parametrize(
    "ways",
    [
        [[1, 2, 3, 4, 6, 2]],
        [[2, 3, 4, 6, 2]],
        [[2, 3, 6, 2]],
        [[2, 3, 4], [4, 6, 2]],
        [[2, 6], [2, 3, 4, 6]],
        [[1, 2, 2, 3, 3]],
    ],
)
def test_no_two_chains_join_the_same_nodes(tmp_path, ways):
    graph = read_sketch(tmp_path, *NODES, *(way(*each) for each in enumerate(ways, 10))).graph
    pairs = Counter((u, v) for u, v, _ in edges_of(graph))
    assert set(pairs.values()) == {1}
    assert all(u != v for u, v in pairs)
    steps = sum(np.count_nonzero(np.diff(nodes)) for nodes in ways)
    assert sum(len(line) - 1 for line in lines_of(graph).values()) == 2 * steps


def test_a_gap_in_a_way_is_never_bridged(tmp_path):
    reading = read_sketch(tmp_path, *NODES, way(10, [97, 1, 2, 98, 3, 99, 4, 5]))
    assert sorted(edges_of(reading.graph)) == both_ways((1, 2, 10), (4, 5, 10))
    assert reading.notes == ("the parts of 1 way whose nodes are missing",)


def test_a_street_across_the_date_line_is_short(tmp_path):
    nodes = node(1, 179_999.5, 0), node(2, -179_999.5, 0)
    graph = read_sketch(tmp_path, *nodes, way(10, [1, 2])).graph
    assert graph.weight("metres").values == pytest.approx([STEP_METRES] * 2)


@pytest.mark.parametrize(
    ("weight", "names"),
    [
        (None, ("seconds", "metres")),
        ("metres", ("metres", "seconds")),
        (["metres", "seconds"], ("metres", "seconds")),
        (["metres"], ("metres",)),
    ],
)
def test_weights_are_picked_and_keep_their_names(tmp_path, town, weight, names):
    graph = read_sketch(tmp_path, *TOWN, weight=weight).graph
    assert graph.weight_names == names
    assert all(weights_of(graph, name) == weights_of(town, name) for name in names)


def test_hops_are_counted_under_the_same_bans(tmp_path, town):
    graph = read_sketch(tmp_path, *TOWN, weight=False).graph
    assert set(graph.weight().values) == {1}
    assert rules_of(graph) == rules_of(town) == {(1, 4, 6): np.inf}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "km"}, "no weight named 'km'; there is 'seconds', 'metres'"),
        ({"profile": "car.lua"}, "no profile 'car.lua'; there is 'car', 'bike', 'foot'"),
        ({"directed": False}, "leave out --undirected"),
    ],
)
def test_options_that_do_not_apply_are_refused(tmp_path, options, message):
    with pytest.raises(InvalidGraph, match=message):
        read_sketch(tmp_path, *TOWN, **options)


def test_every_packing_gives_the_same_graph(read, tmp_path, town):
    text = osm_xml(*TOWN)
    assert read(gzip.compress(text.encode()), "map.osm.gz") == town
    assert read(bz2.compress(text.encode()), "map.osm.bz2") == town
    assert read(text.encode("cp1252"), "map.osm", encoding="cp1252") == town
    assert read_graph(write_pbf(tmp_path / "map.osm.pbf", text)) == town


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_order_and_repeats_do_not_matter(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(opl, "_BLOCK_BYTES", block_bytes)
    elements = *TOWN, node(7, 4, 1, "barrier=bollard"), node(8, 5, 1), way(12, [5, 7, 8])
    bare = node(7, 4, 1), way(12, [5, 7, 8], "")
    expected = read_sketch(tmp_path, *elements).graph
    assert (5, 7, 8) in rules_of(expected)
    assert read_sketch(tmp_path, *elements[::-1], *elements, *bare).graph == expected


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_the_newest_version_counts(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(opl, "_BLOCK_BYTES", block_bytes)
    newer = node(1, -1, 0, version=2), way(11, [4, 6], "building=yes", version=2)
    graph = read_sketch(tmp_path, *newer, *NODES, *WAYS).graph
    assert weights_of(graph, "metres") == pytest.approx(
        dict.fromkeys(both_ways((1, 5, 10)), 5 * STEP_METRES)
    )


def test_a_josm_save_has_new_and_deleted_elements(tmp_path):
    gone = {"action": "delete", "visible": "true"}
    graph = read_sketch(
        tmp_path,
        *NODES,
        node(-1, 0, 1, action="modify"),
        node(7, 4, 1, **gone),
        way(10, [1, 2]),
        way(11, [2, 6], **gone),
        way(12, [5, 7]),
        way(-5, [1, -1], action="modify"),
        restriction(-9, "w-5", "n1", "w10", "restriction=no_left_turn"),
        restriction(9, "w10", "n1", "w-5", "restriction=no_right_turn", **gone),
    ).graph
    assert sorted(edges_of(graph)) == both_ways((1, 2, 10), (1, -1, -5))
    assert set(rules_of(graph)) == {(-1, 1, 2)}


def test_ways_may_give_the_positions_of_their_nodes(tmp_path):
    points = '<nd ref="1" lat="0" lon="-0.001"/><nd ref="2" lat="0.002" lon="0"/><nd ref="3"/>'
    element = f'<way id="10">{points}<tag k="highway" v="primary"/></way>'
    assert lines_of(read_sketch(tmp_path, element).graph)[1, 2, 10] == [[-1, 0], [0, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (osm_xml(), "no roads for the profile 'car'"),
        (osm_xml(*NODES, way(10, [1, 2], "highway=steps")), "no roads for the profile 'car'"),
        (osm_xml(*WAYS), "roads, but not their nodes"),
        (osm_xml(way(10, [1]), *NODES), "roads, but not their nodes"),
        (osm_xml(*TOWN)[:-8], "damaged or cut short"),
        (osm_xml(*TOWN, '<node id="x"/>'), "damaged or cut short.*illegal id"),
        (osm_xml('<way id="1"><nd ref="1" lat="99" lon="0"/></way>'), "invalid location"),
        (osm_xml(*TOWN, "<remark> runtime error: Query timed out</remark>"), "Overpass cut"),
    ],
)
def test_a_faulty_file_says_what_is_wrong(read, text, message):
    with pytest.raises(InvalidGraph, match=f"map.osm: .*{message}"):
        read(text, "map.osm")


def test_a_pbf_file_that_is_cut_or_damaged_says_so(read, tmp_path):
    data = write_pbf(tmp_path / "map.osm.pbf", osm_xml(*TOWN)).read_bytes()
    last_frame = data.rindex(b"\n\x07OSMData") - 4
    for faulty in (data[:-1], data[: last_frame + 2], data[:-9] + bytes(9)):
        with pytest.raises(InvalidGraph, match=r"map\.osm\.pbf: the file is damaged or cut short"):
            read(faulty, "map.osm.pbf")


def test_a_pbf_file_that_expands_too_far_is_refused(read, tmp_path):
    def varint(number):
        return (
            bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])
        )

    packed = zlib.compress(bytes(30 << 20))
    blob = b"\x10" + varint(30 << 20) + b"\x1a" + varint(len(packed)) + packed
    header = b"\n\x07OSMData\x18" + varint(len(blob))
    data = write_pbf(tmp_path / "map.osm.pbf", osm_xml(*TOWN)).read_bytes()
    with pytest.raises(InvalidGraph, match="expands more than 100 times"):
        read(data + len(header).to_bytes(4) + header + blob, "map.osm.pbf")


def test_limits_count_the_graph_and_bound_the_points(tmp_path, monkeypatch):
    monkeypatch.setenv("QROUTE_MAX_NODES", "4")
    assert read_sketch(tmp_path, *TOWN).graph.node_count == 4
    monkeypatch.setenv("QROUTE_MAX_EDGES", "4")
    with pytest.raises(LimitExceeded, match="5 edges"):
        read_sketch(tmp_path, *TOWN)
    with pytest.raises(LimitExceeded, match="too many points"):
        read_sketch(tmp_path, way(10, range(101_000)))


def test_profiles_need_no_osmium(tmp_path):
    (tmp_path / "map.osm").write_text(osm_xml(*TOWN), encoding="utf-8")
    script = (
        "import sys; sys.modules['osmium'] = None; import qroute;"
        "from qroute.formats.osm import BIKE; qroute.read_graph(sys.argv[1], profile=BIKE)"
    )
    command = [sys.executable, "-c", script, tmp_path / "map.osm"]
    assert (
        "reading this needs osmium" in subprocess.run(command, capture_output=True).stderr.decode()
    )


@pytest.mark.parametrize("profile", ["car", "bike", "foot"])
@pytest.mark.parametrize(
    ("city", "centre"),
    [("monaco", (7.42, 43.74)), ("moscow", (37.6, 55.81)), ("andorra", (1.55, 42.53))],
)
def test_public_extracts_read(city, centre, profile):
    graph = read_graph(public(f"maps/{city}.osm.pbf"), profile=profile)
    assert graph.edge_count > 1000
    assert np.median(graph.positions, axis=0) == pytest.approx(centre, abs=0.05)
    assert np.isfinite(graph.weight("seconds").values).all()
    lines = lines_of(graph)
    assert all(
        lines.get((v, u, id_), line[::-1]) == line[::-1] for (u, v, id_), line in lines.items()
    )
    if city == "moscow" and profile != "foot":
        assert len(rules_of(graph, "metres")) > 50
